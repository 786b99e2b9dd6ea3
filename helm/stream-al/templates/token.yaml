{{- with .Values.console }}
{{- if and .enabled .behindProxy (not $.Values.networkPolicy.enabled) (not .allowAnyPod) }}
{{- fail "with console.behindProxy, any pod could give labels: set networkPolicy.enabled and networkPolicy.consoleFrom, or console.allowAnyPod if something else keeps pods out" }}
{{- end }}
{{- if and .enabled (not .behindProxy) (not .existingSecret) }}
{{- $installed := lookup "v1" "Secret" $.Release.Namespace (include "stream-al.tokenSecret" $) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "stream-al.metadata" (list $ "token") | nindent 2 }}
data:
  {{ .tokenKey | quote }}: {{ dig "data" .tokenKey (randAlphaNum 32 | b64enc) $installed | quote }}
{{- end }}
{{- end }}
