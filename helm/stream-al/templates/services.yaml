{{- range $component := include "stream-al.components" . | splitList " " }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "stream-al.metadata" (list $ $component) | nindent 2 }}
spec:
  selector:
    {{- include "stream-al.selector" (list $ $component) | nindent 4 }}
  ports:
    - { name: http, port: {{ eq $component "console" | ternary 8080 8000 }}, targetPort: http }
{{- end }}
