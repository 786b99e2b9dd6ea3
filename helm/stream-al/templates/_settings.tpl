{{/* The settings that come from Secrets, each as a file. Takes (list $ COMPONENT). */}}
{{- define "stream-al.secretFiles" -}}
{{- $root := first . }}
{{- with $root.Values.kafka.sasl }}
{{- if .enabled }}
sasl-password-file:
  secret: {{ required "SASL needs kafka.sasl.existingSecret" .existingSecret | quote }}
  key: {{ .passwordKey | quote }}
{{- end }}
{{- end }}
{{- with $root.Values.kafka.tls }}
{{- if and (or .caSecret .clientSecret) (not .enabled) }}
{{- fail "certificates need kafka.tls.enabled" }}
{{- end }}
{{- if .caSecret }}
tls-ca-file: { secret: {{ .caSecret | quote }}, key: {{ .caKey | quote }} }
{{- end }}
{{- if .clientSecret }}
tls-cert-file: { secret: {{ .clientSecret | quote }}, key: {{ .certKey | quote }} }
tls-key-file: { secret: {{ .clientSecret | quote }}, key: {{ .keyKey | quote }} }
{{- end }}
{{- end }}
{{- if and (eq (last .) "console") (not $root.Values.console.behindProxy) }}
console-token-file:
  secret: {{ include "stream-al.tokenSecret" $root | quote }}
  key: {{ $root.Values.console.tokenKey | quote }}
{{- end }}
{{- end }}

{{/* The default must not outrank the config: the pods would wait for brokers that nobody has named. */}}
{{- define "stream-al.brokers" -}}
{{- $setting := regexFind `(?m)^[^#\n]*bootstrap.servers[^#\n]*` .Values.config }}
{{- if and $setting (not .Values.kafka.bootstrapServers) (not (regexMatch `["']kafka:9092["']` $setting)) }}
{{- fail "the chart does not use bootstrap_servers from the config: name the brokers in kafka.bootstrapServers" }}
{{- end }}
{{- .Values.kafka.bootstrapServers | default "kafka:9092" }}
{{- end }}

{{/* Variables and not flags, so that `kubectl exec ... stream-al state` has them too. */}}
{{- define "stream-al.env" -}}
{{- $kafka := .Values.kafka -}}
- name: STREAM_AL_CONFIG
  value: /etc/stream-al/config/config.toml
- name: STREAM_AL_BOOTSTRAP_SERVERS
  value: {{ include "stream-al.brokers" . | quote }}
{{- with $kafka.topicPrefix }}
- name: STREAM_AL_TOPIC_PREFIX
  value: {{ . | quote }}
{{- end }}
{{- if or $kafka.sasl.enabled $kafka.tls.enabled }}
- name: STREAM_AL_SECURITY_PROTOCOL
  value: {{ if $kafka.sasl.enabled }}SASL_{{ end }}{{ $kafka.tls.enabled | ternary "SSL" "PLAINTEXT" }}
{{- end }}
{{- if $kafka.sasl.enabled }}
- name: STREAM_AL_SASL_MECHANISM
  value: {{ $kafka.sasl.mechanism }}
- name: STREAM_AL_SASL_USERNAME
  value: {{ required "SASL needs kafka.sasl.username" $kafka.sasl.username | quote }}
{{- end }}
{{- end }}

{{/* The ports of the OAuth server and, for the service, of the schema registry. Takes (list $ COMPONENT). */}}
{{- define "stream-al.httpPorts" -}}
{{- $values := (first .).Values }}
{{- $names := eq (last .) "service" | ternary "(oauth.token.url|schema.registry.url)" "oauth.token.url" }}
{{- $config := regexReplaceAll `(?m)(^|\s)#.*$` $values.config "" }}
{{- $settings := regexFindAll (printf `%s["']?\s*=([\[\s,]|"[^"]*"|'[^']*')*` $names) $config -1 }}
{{- range (index $values (last .)).extraEnv }}
{{- if regexMatch (printf "(?i)^STREAM_AL_%s$" $names) .name }}
{{- if .valueFrom }}
{{- fail (printf "the chart cannot see the address in %s: allow it in networkPolicy.httpEgress" .name) }}
{{- end }}
{{- $settings = append $settings (.value | default "") }}
{{- end }}
{{- end }}
{{- range regexFindAll `https?://[^/\s,"']+` (join " " $settings | lower) -1 }}
{{- print " " (regexFind ":[0-9]+$" . | trimPrefix ":" | default (hasPrefix "https" . | ternary 443 80)) }}
{{- end }}
{{- end }}
