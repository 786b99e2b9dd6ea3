{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "stream-al.metadata" (list . "dashboard") | nindent 2 }}
    {{- with .Values.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  stream-al.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
