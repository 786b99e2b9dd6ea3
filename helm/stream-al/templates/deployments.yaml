{{- range $component := include "stream-al.components" . | splitList " " }}
{{- $own := get $.Values $component }}
{{- $this := list $ $component }}
{{- $secretFiles := include "stream-al.secretFiles" $this | fromYaml }}
{{- $persistent := and (eq $component "console") ($own.history | default dict).persistent }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "stream-al.metadata" $this | nindent 2 }}
spec:
  {{- if not (and (eq $component "service") $.Values.autoscaling.enabled) }}
  replicas: {{ $own.replicas }}
  {{- end }}
  {{- if $persistent }}
  {{- /* A new pod on another node would wait for the old one's volume, so the old one ends first. */}}
  strategy:
    rollingUpdate: { maxSurge: 0, maxUnavailable: 1 }
  {{- end }}
  selector:
    matchLabels:
      {{- include "stream-al.selector" $this | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "stream-al.selector" $this | fromYaml) $.Values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* The config is read once, so a change must restart the pods. */}}
        {{- merge (dict "checksum/config" (sha256sum $.Values.config)) $.Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      {{- /* A Service named stream-al would inject STREAM_AL_PORT=tcp://... */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        {{- toYaml $.Values.podSecurityContext | nindent 8 }}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- pick $.Values "nodeSelector" "tolerations" "affinity" | toYaml | nindent 6 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "stream-al.selector" $this | nindent 14 }}
      containers:
        - name: {{ $component }}
          image: "{{ $.Values.image.repository }}:{{ $.Values.image.tag | default $.Chart.AppVersion }}"
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            {{- if eq $component "service" }}
            - run
            {{- else }}
            - console
            {{- if $own.behindProxy }}
            - --behind-proxy
            {{- if $.Values.ingress.enabled }}
            - --allowed-hosts={{ $.Values.ingress.host }}
            {{- end }}
            {{- end }}
            {{- if not $own.hideSuggestions }}
            - --no-hide-suggestions
            {{- end }}
            {{- end }}
          env:
            {{- include "stream-al.env" $ | nindent 12 }}
            {{- range $setting, $_ := $secretFiles }}
            - name: STREAM_AL_{{ $setting | upper | replace "-" "_" }}
              value: /etc/stream-al/secrets/{{ $setting }}
            {{- end }}
            {{- if eq $component "console" }}
            - { name: STREAM_AL_HISTORY_DIR, value: /var/lib/stream-al }
            {{- end }}
            {{- with $own.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          ports:
            - { name: http, containerPort: 8000 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 90
          {{- /* /healthz stays well while Kafka is away, as a restart would not help. */}}
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 20
            timeoutSeconds: 10
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml $own.resources | nindent 12 }}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tmp, mountPath: /tmp }
            {{- if eq $component "console" }}
            - { name: history, mountPath: /var/lib/stream-al }
            {{- end }}
            - { name: config, mountPath: /etc/stream-al/config, readOnly: true }
            {{- if $secretFiles }}
            - { name: secrets, mountPath: /etc/stream-al/secrets, readOnly: true }
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: { sizeLimit: 1Gi }
        {{- if $persistent }}
        - name: history
          persistentVolumeClaim: { claimName: {{ include "stream-al.name" $ }}-history }
        {{- else if eq $component "console" }}
        - name: history
          emptyDir: {}
        {{- end }}
        - name: config
          configMap: { name: {{ include "stream-al.name" $ }}-config }
        {{- with $secretFiles }}
        - name: secrets
          projected:
            defaultMode: 288 # 0440
            sources:
              {{- range $setting, $source := . }}
              - secret:
                  name: {{ $source.secret | quote }}
                  items: [{ key: {{ $source.key | quote }}, path: {{ $setting }} }]
              {{- end }}
        {{- end }}
{{- end }}
