{{/* Short enough for the longest suffix to fit in 63 characters. */}}
{{- define "stream-al.name" -}}
{{- contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) | trunc 53 | trimSuffix "-" }}
{{- end }}

{{- define "stream-al.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list $ COMPONENT). */}}
{{- define "stream-al.selector" -}}
app.kubernetes.io/name: {{ (first .).Chart.Name }}
app.kubernetes.io/instance: {{ (first .).Release.Name | quote }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ SUFFIX), and may be followed by further labels. */}}
{{- define "stream-al.metadata" -}}
name: {{ include "stream-al.name" (first .) }}-{{ last . }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "stream-al.labels" (first .) | nindent 2 }}
  app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* For splitList. */}}
{{- define "stream-al.components" -}}
service{{ if .Values.console.enabled }} console{{ end }}
{{- end }}

{{/* Tells this release's series from another's in one Prometheus. */}}
{{- define "stream-al.job" -}}
{{ .Release.Namespace }}/{{ include "stream-al.name" . }}
{{- end }}

{{- define "stream-al.tokenSecret" -}}
{{ .Values.console.existingSecret | default (printf "%s-token" (include "stream-al.name" .)) }}
{{- end }}
