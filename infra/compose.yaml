# Everything on one host. docs/deployment.md has the steps.
name: offermatch

x-offermatch: &offermatch
  image: offermatch:0.1.0
  pull_policy: never
  init: true
  read_only: true
  tmpfs: ["/tmp:mode=1777"]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["data:/data"]

x-settings: &settings
  OFFERMATCH_KAFKA: kafka:19092
  OFFERMATCH_TRITON: triton:8001
  OFFERMATCH_MILVUS: http://milvus:19530
  OFFERMATCH_MILVUS_TOKEN: root:${MILVUS_PASSWORD:?see docs/deployment.md}
  OFFERMATCH_CATALOG: postgresql://offermatch@postgres/offermatch
  PGPASSWORD: ${POSTGRES_PASSWORD:?see docs/deployment.md}
  OFFERMATCH_MODEL: ${MODEL:-}
  # /tmp is memory here, and is emptied at each restart.
  NUMBA_CACHE_DIR: /data/cache/numba
  XDG_CACHE_HOME: /data/cache

x-servers: &servers
  kafka: {condition: service_healthy}
  postgres: {condition: service_healthy}
  milvus: {condition: service_healthy}
  triton-repository: {condition: service_completed_successfully}

x-triton: &triton
  restart: unless-stopped
  shm_size: 1gb # the Python backend passes tensors through it
  volumes: ["triton:/srv/triton:ro"]
  # It stays up beside a model that fails, so that triton-repository can replace that model, or report its error.
  command:
    - tritonserver
    - --model-repository=/srv/triton
    - --model-control-mode=explicit
    - --load-model=*
    - --exit-on-error=false
    - --strict-readiness=false
    - --http-address=127.0.0.1
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:8000/v2/health/ready"]
    interval: 10s
    start_period: 2m

services:
  worker:
    <<: *offermatch
    command: [worker, --metrics, "0.0.0.0:9464"]
    environment: *settings
    depends_on: *servers
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:9464/readyz')"]
      interval: 10s
      start_period: 2m

  serve:
    <<: *offermatch
    command: [serve, --host, 0.0.0.0]
    environment:
      <<: *settings
      OFFERMATCH_REVIEWERS: /data/reviewers.json
    depends_on: *servers
    restart: unless-stopped
    stop_grace_period: 30s
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 2m

  # Its build is also the image of the two above.
  triton-repository:
    <<: *offermatch
    build: {context: .., dockerfile: infra/images/offermatch.Dockerfile}
    command: [triton-repository, --out, /srv/triton, --load]
    environment: *settings # which networks it writes depends on them
    volumes: ["data:/data", "triton:/srv/triton"]
    depends_on:
      triton: {condition: service_healthy, required: false}
      triton-gpu: {condition: service_healthy, required: false}

  triton:
    <<: *triton
    profiles: ["", cpu] # the empty name is active when no profile is given
    build: {context: images, dockerfile: triton.Dockerfile}

  triton-gpu:
    <<: *triton
    profiles: [gpu]
    build:
      context: images
      dockerfile: triton.Dockerfile
      args: {RUNTIME: onnxruntime-gpu}
    networks:
      default: {aliases: [triton]}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    volumes: ["kafka:/var/lib/kafka/data"]
    ports: ["127.0.0.1:9092:9092"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-cluster.sh, cluster-id, --bootstrap-server, "kafka:19092"]
      interval: 30s
      start_period: 1m

  postgres:
    image: postgres:17.6
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: offermatch
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deployment.md}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP: the server that sets the database up answers on the socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, offermatch]
      interval: 10s
      start_period: 1m

  milvus:
    image: milvusdb/milvus:v2.6.9
    command: [milvus, run, standalone]
    restart: unless-stopped
    security_opt: ["seccomp:unconfined"] # as in Milvus's own standalone script
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /etc/offermatch/etcd.yaml
      COMMON_STORAGETYPE: local
      DATACOORD_SEGMENT_SEALPROPORTION: "0.05" # a segment that still grows is searched far more slowly
      QUERYNODE_SEGCORE_INTERIMINDEX_NPROBE: "48" # and by default misses more
      COMMON_SECURITY_AUTHORIZATIONENABLED: "true"
      COMMON_SECURITY_DEFAULTROOTPASSWORD: ${MILVUS_PASSWORD:?see docs/deployment.md}
    volumes: ["milvus:/var/lib/milvus", "./milvus:/etc/offermatch:ro"]
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:9091/healthz"]
      interval: 10s
      start_period: 2m

  prometheus:
    image: prom/prometheus:v3.5.0
    command: [--config.file=/etc/offermatch/prometheus.yaml, --storage.tsdb.path=/prometheus]
    restart: unless-stopped
    volumes: ["./prometheus:/etc/offermatch:ro", "prometheus:/prometheus"]
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?see docs/deployment.md}
      GF_PATHS_PROVISIONING: /etc/offermatch/dashboards/provisioning
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/offermatch/dashboards/pipeline.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes: ["../dashboards:/etc/offermatch/dashboards:ro", "grafana:/var/lib/grafana"]
    ports: ["127.0.0.1:3000:3000"]

volumes:
  data:
  triton:
  kafka:
  postgres:
  milvus:
  prometheus:
  grafana:
