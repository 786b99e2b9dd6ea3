# docs/guides/deployment.md walks through an installation.

image:
  # No public image exists. Build docker/Dockerfile, and push it where the cluster can pull it.
  repository: stream-al
  tag: "" # Empty: the chart's appVersion.
  pullPolicy: IfNotPresent
  pullSecrets: [] # [{name: my-registry}]

# The text of stream-al's TOML config file: --set-file config=plant.toml
# Keep secrets out of it. The values under `kafka` outrank it.
config: ""

kafka:
  bootstrapServers: "" # HOST:PORT,HOST:PORT. Empty: kafka:9092. Required if `config` names other brokers.
  topicPrefix: "" # Empty: as `config` says, or stream-al.
  sasl:
    enabled: false
    mechanism: SCRAM-SHA-512 # Or SCRAM-SHA-256, PLAIN, or OAUTHBEARER with oauth_token_url in `config`.
    username: ""
    existingSecret: "" # Holds the password.
    passwordKey: password
  tls:
    enabled: false
    caSecret: "" # Holds the certificates to trust. Empty: the image's.
    caKey: ca.crt
    clientSecret: "" # Holds this client's certificate and its key, where the brokers ask for one.
    certKey: tls.crt
    keyKey: tls.key

# `stream-al run`. Replicas beyond the number of partitions, 6 by default, idle.
service:
  replicas: 2
  resources:
    requests: { cpu: 250m, memory: 512Mi }
    limits: { memory: 2Gi }
  extraEnv: []

# `stream-al console`.
console:
  enabled: true
  replicas: 1
  resources:
    requests: { cpu: 50m, memory: 256Mi }
    limits: { memory: 1Gi }
  extraEnv: []
  hideSuggestions: true
  # The local copy of the verdicts, from which reports are made. It needs no backup.
  history:
    # False: each new pod builds it again from the topics. True: a volume keeps it, for one replica.
    persistent: false
    size: 5Gi # About 1 GB for a million cases.
    storageClass: "" # Empty: the cluster's default.
  # Holds the token. Empty: the chart makes one, and keeps it across `helm upgrade`.
  # Name one where `helm template` renders the chart, as in Argo CD: each rendering makes a new token.
  existingSecret: ""
  tokenKey: token
  # No token: a proxy does the sign-in. Let networkPolicy.consoleFrom admit that proxy alone.
  behindProxy: false
  allowAnyPod: false # Accept behindProxy without networkPolicy, as where a service mesh keeps pods out.

# For the pods of both.
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile: { type: RuntimeDefault }

disruptionBudget:
  enabled: true
  maxUnavailable: 1

# For the console.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  allowPlainHttp: false # Accept an ingress without tlsSecret, as where a load balancer ends TLS.
  annotations: {}

networkPolicy:
  enabled: false
  # NetworkPolicy peers. The default is every pod of this namespace; an empty list admits nobody.
  consoleFrom: [{ podSelector: {} }]
  metricsFrom: [{ podSelector: {} }]
  # Egress rules for the brokers. Empty: the ports of the bootstrap servers, at any address.
  kafkaEgress: []
  # Those for the schema registry and the OAuth server. Empty: the ports of their addresses
  # in `config` or extraEnv, at any address. Set it if a Service maps such a port to another.
  httpEgress: []

# These two need the Prometheus Operator. Their labels are those that your Prometheus selects.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}
  runbookUrl: docs/guides/monitoring.md # Where your people can read that page.

# A ConfigMap for Grafana's dashboard sidecar.
dashboard:
  enabled: false
  labels: { grafana_dashboard: "1" }

# Scales the service by its lag, in place of service.replicas. It needs KEDA and serviceMonitor.
autoscaling:
  enabled: false
  prometheusUrl: ""
  minReplicas: 2
  maxReplicas: 6
  lagPerReplica: 10000
