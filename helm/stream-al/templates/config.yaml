apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "stream-al.metadata" (list . "config") | nindent 2 }}
data:
  {{- dict "config.toml" .Values.config | toYaml | nindent 2 }}
