image: { repository: registry.example/stream-al, tag: "7", pullSecrets: [{ name: registry }] }
config: |
  lead = "fill"
  budget = ["5%", "20/8h"]

  [streams."Linie 7 {{ süd }}"]
  warm_up = 3
kafka:
  bootstrapServers: kafka-0:9093,kafka-1:9094
  topicPrefix: plant
  sasl: { enabled: true, mechanism: PLAIN, username: plant, existingSecret: kafka-user }
  tls: { enabled: true, caSecret: kafka-ca, clientSecret: kafka-client }
service: { extraEnv: [{ name: STREAM_AL_PARTITIONS, value: "2" }] }
console: { hideSuggestions: false, history: { persistent: true, storageClass: fast }, extraEnv: [{ name: STREAM_AL_PARTITIONS, value: "2" }] }
podAnnotations: { owner: maintenance }
podLabels: { team: maintenance }
nodeSelector: { site: north }
tolerations: [{ key: plant, operator: Exists }]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{ matchExpressions: [{ key: site, operator: Exists }] }]
disruptionBudget: { maxUnavailable: 50% }
ingress: { enabled: true, className: traefik, host: labels.example, tlsSecret: labels-tls, annotations: { a: b } }
networkPolicy:
  enabled: true
  consoleFrom: [{ namespaceSelector: { matchLabels: { kubernetes.io/metadata.name: ingress } } }]
  kafkaEgress: [{ to: [{ podSelector: { matchLabels: { app: kafka } } }] }]
serviceMonitor: { enabled: true, labels: { release: monitoring } }
prometheusRule: { enabled: true, labels: { release: monitoring }, runbookUrl: "https://wiki.example/stream-al" }
dashboard: { enabled: true }
autoscaling: { enabled: true, prometheusUrl: "http://prometheus:9090", lagPerReplica: 2000000 }
