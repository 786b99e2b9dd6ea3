{{- $policy := .Values.networkPolicy }}
{{- if $policy.enabled }}
{{- range $component := include "stream-al.components" . | splitList " " }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "stream-al.metadata" (list $ $component) | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "stream-al.selector" (list $ $component) | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- /* A rule without peers would admit everyone. */}}
  {{- with eq $component "console" | ternary $policy.consoleFrom $policy.metricsFrom }}
  ingress:
    - ports: [{ port: http }]
      from:
        {{- toYaml . | nindent 8 }}
  {{- end }}
  egress:
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    {{- with $policy.kafkaEgress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    - ports:
        {{- range regexFindAll ":[0-9]+," (print (include "stream-al.brokers" $) ",") -1 | uniq }}
        - port: {{ trimAll ":," . }}
        {{- end }}
    {{- end }}
    {{- with $policy.httpEgress }}
    {{- toYaml . | nindent 4 }}
    {{- else }}
    {{- with include "stream-al.httpPorts" (list $ $component) | trim }}
    - ports:
        {{- range splitList " " . | uniq }}
        - port: {{ . }}
        {{- end }}
    {{- end }}
    {{- end }}
{{- end }}
{{- end }}
