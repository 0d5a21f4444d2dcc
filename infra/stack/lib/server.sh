# shellcheck shell=bash
# The life of a server. Each file in servers/ defines:
#   NAME_install   makes sure that the server is installed
#   NAME_start     prepares $DATA/NAME, keeping what is there, and detaches the server
#   NAME_ready     succeeds if the server answers a request

start_server() {
  local name=$1 timeout=${STACK_TIMEOUT:-180} deadline
  if ! is_running "$name"; then
    "${name}_install"
    mkdir -p "$DATA/$name"
    # A fresh log, so that a failure is explained by this attempt.
    [[ ! -e $(log_of "$name") ]] || mv "$(log_of "$name")" "$(log_of "$name").previous"
    "${name}_start"
  fi
  deadline=$((SECONDS + timeout))
  until "${name}_ready" &>/dev/null; do
    is_running "$name" || die_with_log "$name exited before it answered" "$(log_of "$name")"
    ((SECONDS < deadline)) || die_with_log "$name did not answer in $timeout seconds" "$(log_of "$name")"
    sleep 0.3
  done
  say "$name is ready"
}

stop_server() {
  local signal=TERM
  # On TERM, PostgreSQL waits for its clients to leave.
  [[ $1 != postgres ]] || signal=INT
  signal_and_wait "$1" "$signal" 15 || end_process "$1"
}

kill_server() { end_process "$1"; }

# install_once FOLDER PROGRAM FUNCTION: has FUNCTION fill FOLDER, unless an earlier call finished.
# The marker is a link to PROGRAM, so an install whose interpreter has since been removed is made again.
install_once() {
  local folder=$1 program=$2 fill=$3
  mkdir -p "$CACHE"
  (
    flock 8 # Other checkouts share the cache.
    [[ ! -e $folder/.installed ]] || exit 0
    say "installing ${folder##*/}"
    rm -rf "$folder"
    mkdir "$folder"
    : >"$folder.log"
    logged "installing ${folder##*/} failed" "$folder.log" "$fill"
    ln -s "$program" "$folder/.installed"
  ) 8>"$folder.lock"
}

# logged FAILURE_MESSAGE LOG COMMAND...
logged() {
  local message=$1 log=$2
  shift 2
  # Run as a job, since a function called on the left of || would carry on past its errors.
  "$@" &>>"$log" &
  wait $! || die_with_log "$message" "$log"
}
