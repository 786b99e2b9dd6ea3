# A whole plant to try out on one machine: docker compose --file docker/compose.yaml up --build
# End it with `down`: lines that were only stopped would start again in their own past.
# It has one broker and no TLS, so its ports are published on loopback only.
name: stream-al

x-stream-al: &stream-al
  build:
    context: ..
    dockerfile: docker/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["./stream-al.toml:/etc/stream-al/config.toml:ro"]
  depends_on:
    kafka: { condition: service_healthy }

x-line: &line
  <<: *stream-al
  healthcheck: { disable: true } # A simulator has no port.

services:
  kafka:
    image: apache/kafka:4.1.2
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_LISTENERS: CONTAINERS://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: CONTAINERS://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: CONTAINERS:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # With the defaults, which expect three brokers, no transaction could start.
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 20s
      start_period: 60s

  service:
    <<: *stream-al
    command: [run, --config, /etc/stream-al/config.toml]
    ports: ["127.0.0.1:8000:8000"]

  console:
    <<: *stream-al
    command: [console, --config, /etc/stream-al/config.toml, --history-dir, /var/lib/stream-al]
    volumes: ["./stream-al.toml:/etc/stream-al/config.toml:ro", "history:/var/lib/stream-al"]
    ports: ["127.0.0.1:8080:8000"]
    environment:
      STREAM_AL_CONSOLE_TOKEN: ${STREAM_AL_CONSOLE_TOKEN:-only-for-trying-out}

  # A simulated operator answers for this line.
  line-1:
    <<: *line
    command: [simulate, --config, /etc/stream-al/config.toml, --stream=line-1, --speed=30, --oracle]

  # You answer for this one, in the console.
  line-2:
    <<: *line
    command: [simulate, --config, /etc/stream-al/config.toml, --stream=line-2, --speed=30, --seed=2]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["../deploy/prometheus:/etc/prometheus:ro"]

  grafana:
    image: grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    volumes:
      - ../deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ../deploy/grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stream-al.json
      # Anyone may look, and there is no administrator with a well-known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      # No calls to the internet.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"

volumes:
  history: # The console's copy of the verdicts. The topics can fill it again.
