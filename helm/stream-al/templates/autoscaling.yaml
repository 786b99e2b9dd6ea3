{{- with .Values.autoscaling }}
{{- if .enabled }}
{{- if not $.Values.serviceMonitor.enabled }}
{{- fail "autoscaling needs serviceMonitor.enabled, whose job it selects" }}
{{- end }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}
{{- fail "autoscaling.minReplicas is above autoscaling.maxReplicas" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  {{- include "stream-al.metadata" (list $ "lag") | nindent 2 }}
spec:
  scaleTargetRef:
    name: {{ include "stream-al.name" $ }}-service
  minReplicaCount: {{ .minReplicas }}
  maxReplicaCount: {{ .maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      name: {{ include "stream-al.name" $ }}-lag
      {{- /* Each change moves streams and restores them, so a short burst should not cause one. */}}
      behavior:
        scaleUp: { stabilizationWindowSeconds: 120 }
        scaleDown: { stabilizationWindowSeconds: 900 }
  triggers:
    {{- /* The service's own figure covers every topic that it reads, and needs no Kafka password. */}}
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling needs autoscaling.prometheusUrl" .prometheusUrl | quote }}
        query: sum(stream_al_consumer_lag{job="{{ include "stream-al.job" $ }}"})
        threshold: {{ int .lagPerReplica | quote }}
        {{- /* No figure, as while all replicas restore, must not pass for no lag and scale them down. */}}
        ignoreNullValues: "false"
{{- end }}
{{- end }}
