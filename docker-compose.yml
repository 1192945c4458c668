# A cluster to try on one machine: nothing is replicated, and the services trust whoever can reach them.
# See docs/cluster.md.
name: eddy

x-server: &server
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  environment:
    EDDY_STORE: esdb://eventstore:2113?tls=false
    EDDY_KAFKA: kafka:19092
    EDDY_HISTORY: postgres://eddy:eddy@postgres:5432/eddy
    # Without a key, one of the servers prints one the first time.
    EDDY_API_KEY: ${EDDY_API_KEY:-}
    EDDY_ENCRYPTION_KEY: ${EDDY_ENCRYPTION_KEY:-}
    EDDY_HANDLERS: ${EDDY_HANDLERS:-}
    EDDY_KAFKA_TOPICS: ${EDDY_KAFKA_TOPICS:-}
    EDDY_KAFKA_EVENT_TOPICS: ${EDDY_KAFKA_EVENT_TOPICS:-}
  volumes:
    - ${EDDY_PROJECT:-./examples}:/project:ro
  depends_on:
    eventstore: { condition: service_healthy }
    kafka: { condition: service_healthy }
    postgres: { condition: service_healthy }

x-patience: &patience
  interval: 5s
  timeout: 10s
  retries: 24

services:
  server-1:
    <<: *server
    ports: ['127.0.0.1:4700:4700']

  server-2:
    <<: *server
    ports: ['127.0.0.1:4701:4700']

  eventstore:
    image: docker.eventstore.com/eventstore/eventstoredb-ee:24.10
    restart: unless-stopped
    environment:
      EVENTSTORE_CLUSTER_SIZE: 1
      EVENTSTORE_INSECURE: 'true'
    ports: ['127.0.0.1:2113:2113']
    volumes: ['eventstore:/var/lib/eventstore']
    healthcheck:
      <<: *patience
      test: curl --fail --silent http://127.0.0.1:2113/health/live

  kafka:
    image: apache/kafka:4.1.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    ports: ['127.0.0.1:9092:9092']
    volumes: ['kafka:/var/lib/kafka/data']
    healthcheck:
      <<: *patience
      test: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:19092 --list

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: eddy
      POSTGRES_PASSWORD: eddy
    ports: ['127.0.0.1:5432:5432']
    volumes: ['postgres:/var/lib/postgresql/data']
    healthcheck:
      <<: *patience
      test: pg_isready --host 127.0.0.1 --username eddy

volumes:
  eventstore:
  kafka:
  postgres:
