# One machine, one broker, no TLS and no ACLs: for trying comity. See docs/deploying.md.
name: comity

x-comity: &comity
  build: {context: .., dockerfile: deploy/Dockerfile}
  environment:
    COMITY_KAFKA: kafka:19092
    COMITY_METRICS_PORT: "9464"
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *comity
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    topics: {condition: service_completed_successfully}
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import http.client as h, os; c = h.HTTPConnection("127.0.0.1", int(os.environ["COMITY_METRICS_PORT"])); c.request("GET", "/readyz"); exit(c.getresponse().status != 200)
    interval: 5s
    timeout: 3s
    start_period: 60s

x-agent: &agent
  <<: *comity
  profiles: [example]
  restart: unless-stopped
  depends_on:
    topics: {condition: service_completed_successfully}

x-deal: &deal ../examples/consortium/deal.yaml:/example/deal.yaml:ro

services:
  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_TRANSACTION_ABORT_TIMED_OUT_TRANSACTION_CLEANUP_INTERVAL_MS: "1000"
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]
      interval: 10s
      timeout: 30s
      start_period: 60s

  topics:
    <<: *comity
    command: [topics]
    depends_on:
      kafka: {condition: service_healthy}

  coordinator:
    <<: *service
    command: [coordinator]

  resolver:
    <<: *service
    command: [resolver]

  gateway:
    <<: *service
    command: [gateway, --host, 0.0.0.0]
    ports: ["127.0.0.1:8080:8080"]
    volumes: ["gateway:/var/tmp"] # its copy of the journal, which /tmp would keep in memory
    environment:
      COMITY_KAFKA: kafka:19092
      COMITY_METRICS_PORT: "8080" # where the health check looks

  # The five-party example. Each agent is given the deal, and no playbook but its own.
  example:
    <<: *comity
    profiles: [example]
    command: [open, /example/deal.yaml, --wait]
    volumes: [*deal]
    depends_on:
      coordinator: {condition: service_healthy}
      resolver: {condition: service_healthy}
      carmaker: {condition: service_started}
      recycler: {condition: service_started}
      utility: {condition: service_started}
      university: {condition: service_started}
      startup: {condition: service_started}

  carmaker:
    <<: *agent
    command: [agent, /example/deal.yaml, --party, carmaker, --playbook, /example/playbook.yaml,
      --deals, any, --attempts, any]
    volumes: [*deal, "../examples/consortium/carmaker.yaml:/example/playbook.yaml:ro"]

  recycler:
    <<: *agent
    command: [agent, /example/deal.yaml, --party, recycler, --playbook, /example/playbook.yaml,
      --deals, any, --attempts, any]
    volumes: [*deal, "../examples/consortium/recycler.yaml:/example/playbook.yaml:ro"]

  utility:
    <<: *agent
    command: [agent, /example/deal.yaml, --party, utility, --playbook, /example/playbook.yaml,
      --deals, any, --attempts, any]
    volumes: [*deal, "../examples/consortium/utility.yaml:/example/playbook.yaml:ro"]

  university:
    <<: *agent
    command: [agent, /example/deal.yaml, --party, university, --playbook, /example/playbook.yaml,
      --deals, any, --attempts, any]
    volumes: [*deal, "../examples/consortium/university.yaml:/example/playbook.yaml:ro"]

  startup:
    <<: *agent
    command: [agent, /example/deal.yaml, --party, startup, --playbook, /example/playbook.yaml,
      --deals, any, --attempts, any]
    volumes: [*deal, "../examples/consortium/startup.yaml:/example/playbook.yaml:ro"]

volumes:
  kafka:
  gateway:
