#!/usr/bin/env bash
# shellcheck source-path=SCRIPTDIR
set -euo pipefail

usage() {
  cat <<'END'
Kafka, Triton, Milvus and PostgreSQL as local processes, in a network namespace that has only loopback.

  stack.sh up [SERVER...] install what is missing, start what is not running, wait until all answer
  stack.sh run CMD...     run a command where it can reach the servers, with their addresses in STACK_*
  stack.sh status         list the servers; fails unless all answer
  stack.sh stop SERVER    stop kafka, triton, milvus or postgres, keeping its data
  stack.sh kill SERVER    the same with SIGKILL, as in a crash
  stack.sh start SERVER   start it again
  stack.sh down           stop everything and remove the data, keeping the installs

  STACK_CACHE             installs (default ~/.cache/offermatch-stack; /var/cache/offermatch-stack for root)
  STACK_DATA              data and logs (default: a folder under /var/tmp for each user and checkout)
  STACK_PYTHON            the Python, 3.11 to 3.13, that installs Triton and Milvus (default python3)
  STACK_TRITON_MODELS     a folder of models to copy into Triton's repository before Triton starts
  STACK_SECURE            if set when the data folder is made: TLS and passwords, with throw-away files in $STACK_KEYS
  STACK_TIMEOUT           seconds that a server may take to answer (default 180)
END
}

HERE=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
SERVERS=(kafka triton milvus postgres)

source "$HERE/lib/checks.sh"
source "$HERE/lib/folders.sh"
source "$HERE/lib/process.sh"
source "$HERE/lib/namespace.sh"
source "$HERE/lib/server.sh"
source "$HERE/lib/keys.sh"
source "$HERE/servers/kafka.sh"
source "$HERE/servers/triton.sh"
source "$HERE/servers/milvus.sh"
source "$HERE/servers/postgres.sh"

up() {
  (($#)) || set -- "${SERVERS[@]}"
  require_servers "$@"
  claim_data
  [[ -z ${STACK_SECURE:-} ]] || make_keys
  if ! is_running namespace; then
    # Servers that outlived the namespace's holder are in a network that nobody can enter.
    in_parallel stop_server "${SERVERS[@]}"
    namespace_start
  fi
  in_parallel start_server "$@"
}

down() {
  [[ -e $DATA ]] || return 0
  claim_data
  # The data is about to go, so nothing is gained by a clean shutdown.
  in_parallel end_process "${SERVERS[@]}" namespace
  rm -rf "$DATA"
}

run() {
  require_up
  export STACK_KAFKA=127.0.0.1:9092
  export STACK_TRITON=127.0.0.1:8001
  export STACK_MILVUS=http://127.0.0.1:19530
  export STACK_POSTGRES=postgresql://offermatch@127.0.0.1:5432/offermatch
  export STACK_TRITON_REPOSITORY=$TRITON_REPOSITORY
  if is_secure; then
    export STACK_KEYS=$KEYS STACK_KAFKA=127.0.0.1:9094 STACK_MILVUS=https://127.0.0.1:19530
  fi
  # So that the command can stop and start this stack's servers from any folder.
  export STACK_DATA=$DATA STACK_CACHE=$CACHE
  exec_in_namespace "$@"
}

status() {
  local server state pid failed=0
  for server in "${SERVERS[@]}"; do
    if ! pid=$(pid_of "$server"); then
      state=stopped pid=- failed=1
    elif "${server}_ready" &>/dev/null; then
      state=ready
    else
      state=not-answering failed=1
    fi
    printf '%-9s %-14s %-8s %s\n' "$server" "$state" "$pid" "$(log_of "$server")"
  done
  return "$failed"
}

require_up() {
  is_running namespace || die "the stack is not up: run '$0 up' first"
}

require_servers() {
  local name
  for name; do
    [[ $name != *' '* && " ${SERVERS[*]} " == *" $name "* ]] ||
      die "no server is called '$name': choose from ${SERVERS[*]}"
  done
}

case "${1:-}:$#" in
  down:1 | status:1) "$1" ;;
  run:1) die "run needs a command" ;;
  up:* | run:*) "$@" ;;
  start:2 | stop:2 | kill:2)
    require_servers "$2"
    require_up
    claim_data
    "$1_server" "$2"
    ;;
  help:1 | -h:1 | --help:1) usage ;;
  *) usage >&2 && exit 2 ;;
esac
