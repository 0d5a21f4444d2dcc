# shellcheck shell=bash
# The full Milvus server, standalone with embedded etcd, from the last wheel that shipped it.

MILVUS_VERSION=2.3.5
MILVUS_HOME=$CACHE/milvus-$MILVUS_VERSION

milvus_install() { install_once "$MILVUS_HOME" bin/milvus milvus_download; }

milvus_download() {
  need_x86 Milvus
  need_python
  local wheel=$MILVUS_HOME/wheel
  "$PYTHON" -m venv "$MILVUS_HOME/venv"
  "$MILVUS_HOME/venv/bin/python" -m pip install --no-deps --target "$wheel" "milvus==$MILVUS_VERSION"
  # The wheel's launcher would unpack the binaries again for every new data folder.
  PYTHONPATH=$wheel "$MILVUS_HOME/venv/bin/python" -c \
    'import sys, milvus; milvus._initialize_data_files(sys.argv[1])' "$MILVUS_HOME"
  # Every {{ name: default }} takes its default. Those without one are paths, set at start.
  sed -E 's/\{\{[^:}]*(: *([^ }]*))? *\}\}/\2/' "$wheel/milvus/data/config.yaml.template" >"$MILVUS_HOME/milvus.yaml"
  rm -rf "$wheel" "$MILVUS_HOME/venv"
}

milvus_start() {
  local configs=$DATA/milvus/configs
  mkdir -p "$configs"
  cp "$MILVUS_HOME/milvus.yaml" "$configs/milvus.yaml"
  printf '%s\n' --logtostderr=true --minloglevel=1 >"$configs/glog.conf"
  # Variables override milvus.yaml. Consistency and indexing keep their defaults,
  # so that tests meet the delays that production does.
  local settings=(
    DEPLOY_MODE=STANDALONE METRICS_PORT=9091 LOG_LEVEL=warn ETCD_LOG_LEVEL=warn COMMON_GRACEFULSTOPTIMEOUT=5
    ETCD_DATA_DIR="$DATA/milvus/etcd" ROCKSMQ_PATH="$DATA/milvus/rocksmq" LOCALSTORAGE_PATH="$DATA/milvus/data"
    ETCD_CONFIG_PATH="$HERE/../milvus/etcd.yaml"
    ROOTCOORD_DMLCHANNELNUM=4 # each of the default 16 ticks five times a second, even when idle
    DATACOORD_SEGMENT_SEALPROPORTION=0.05 # a segment that still grows is searched twenty times as slowly
    QUERYNODE_SEGCORE_INTERIMINDEX_NPROBE=48 # and by default misses more
  )
  # With TLS, the REST service cannot share the port. The user root starts with Milvus's default password.
  ! is_secure || settings+=(
    COMMON_SECURITY_TLSMODE=1 COMMON_SECURITY_AUTHORIZATIONENABLED=true PROXY_HTTP_ENABLED=false
    TLS_SERVERPEMPATH="$KEYS/server.pem" TLS_SERVERKEYPATH="$KEYS/server.key" TLS_CAPEMPATH="$KEYS/ca.pem"
    QUOTAANDLIMITS_LIMITS_NQ=10 QUOTAANDLIMITS_LIMITS_TOPK=1024 # small searches only, as on a managed service
  )
  # Its own /run, since it locks a file there, which would keep a second stack from starting.
  detach milvus "${PRIVATE_FOLDER[@]}" /run env --chdir="$DATA/milvus" LD_LIBRARY_PATH="$MILVUS_HOME/bin" \
    "${settings[@]}" "$MILVUS_HOME/bin/milvus" run standalone
}

# /healthz passes while the components are still registering, so ask for real work too.
milvus_ready() {
  http_ok 9091 /healthz || return
  if is_secure; then ask 19530 '' 0; else http_ok 19530 /v1/vector/collections; fi
}
