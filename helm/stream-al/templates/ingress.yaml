{{- with .Values.ingress }}
{{- if .enabled }}
{{- if not $.Values.console.enabled }}
{{- fail "the ingress needs console.enabled" }}
{{- end }}
{{- if not (or .tlsSecret .allowPlainHttp) }}
{{- fail "the ingress would carry the sign-in in the clear: set ingress.tlsSecret, or ingress.allowPlainHttp if TLS ends before it" }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "stream-al.metadata" (list $ "console") | nindent 2 }}
  annotations:
    {{- toYaml .annotations | nindent 4 }}
spec:
  {{- with .className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- if .tlsSecret }}
  tls:
    - hosts: [{{ .host | quote }}]
      secretName: {{ .tlsSecret | quote }}
  {{- end }}
  rules:
    - host: {{ required "the ingress needs ingress.host" .host | quote }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ include "stream-al.name" $ }}-console
                port: { name: http }
{{- end }}
{{- end }}
