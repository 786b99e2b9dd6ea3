{{- $history := .Values.console.history | default dict }}
{{- if and .Values.console.enabled $history.persistent }}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "stream-al.metadata" (list . "history") | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with $history.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests: { storage: {{ $history.size | default "5Gi" | quote }} }
{{- if gt (int .Values.console.replicas) 1 }}
{{- fail "console.history.persistent needs console.replicas=1: only one node can mount the volume" }}
{{- end }}
{{- end }}
