{{- if .Values.prometheusRule.enabled }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "prometheusRule needs serviceMonitor.enabled, whose job it selects" }}
{{- end }}
{{- $series := printf "{namespace=%q,job=%q}" .Release.Namespace (include "stream-al.job" .) }}
{{- $rules := .Files.Get "files/alerts.yml" | replace `{job="stream-al"}` $series }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "stream-al.metadata" (list . "alerts") | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- $rules | replace "docs/guides/monitoring.md" .Values.prometheusRule.runbookUrl | nindent 2 }}
{{- end }}
