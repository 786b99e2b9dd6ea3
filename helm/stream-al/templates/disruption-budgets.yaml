{{- if .Values.disruptionBudget.enabled }}
{{- range $component := include "stream-al.components" . | splitList " " }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "stream-al.metadata" (list $ $component) | nindent 2 }}
spec:
  maxUnavailable: {{ $.Values.disruptionBudget.maxUnavailable }}
  {{- /* No pod is ready while Kafka is away, and that must not hold up a node's drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "stream-al.selector" (list $ $component) | nindent 6 }}
{{- end }}
{{- end }}
