# shellcheck shell=bash
# Detached processes, known by their recorded ids.
#
# Each is the first process of a PID namespace of its own, so the kernel ends all its descendants with it,
# even those that leave its process group, as PostgreSQL's do.

# A prefix for a detached command: PRIVATE_FOLDER FOLDER COMMAND... sees an empty FOLDER that goes when it ends.
# shellcheck disable=SC2016 # The inner shell expands these.
PRIVATE_FOLDER=(bash -c 'mount --no-mtab -t tmpfs tmpfs "$1" && exec "${@:2}"' -)

# detach NAME COMMAND...: returns once the process is recorded. Output goes to NAME's log.
detach() {
  local name=$1 fd launcher
  shift
  local isolate=(unshare --pid --ipc --fork)
  ((EUID == 0)) || isolate+=(--map-current-user --keep-caps)
  # The holder makes the network namespace; every other process joins it.
  local enter=exec_in_namespace
  [[ $name != namespace ]] || enter='exec' isolate+=(--net)
  rm -f "$DATA/pids/$name"
  (
    # An inherited pipe would hang whoever reads our output, and an inherited lock would never be freed.
    for fd in "/proc/$BASHPID/fd/"*; do
      fd=${fd##*/}
      ((fd <= 2)) || exec {fd}>&-
    done
    cd "$DATA" || exit
    # A bare environment, since Milvus reads any variable as a setting and Python reads several.
    "$enter" setsid env -i PATH="$PATH" HOME="$DATA" LANG=C.UTF-8 \
      "${isolate[@]}" bash "$HERE/lib/launch.sh" "$DATA/pids/$name" "$@"
  ) </dev/null &>>"$(log_of "$name")" &
  launcher=$!
  disown
  until [[ -e $DATA/pids/$name ]]; do
    [[ -e /proc/$launcher || -e $DATA/pids/$name ]] || die_with_log "$name could not be launched" "$(log_of "$name")"
    sleep 0.05
  done
}

# Prints NAME's process id, or fails if that process is gone. The boot and start time expose a reused id.
pid_of() {
  local pid started boot stat
  {
    read -r pid started boot <"$DATA/pids/$1" && read -r stat <"/proc/$pid/stat"
  } 2>/dev/null || return 1
  read -ra stat <<<"${stat##*) }"
  [[ ${stat[19]} == "$started" && $boot == "$(</proc/sys/kernel/random/boot_id)" ]] || return 1
  # A zombie with threads left still holds its ports and files.
  [[ ${stat[0]} != Z || ${stat[17]} -gt 1 ]] && echo "$pid"
}

is_running() { pid_of "$1" >/dev/null; }

# signal_and_wait NAME SIGNAL SECONDS: fails if the process is still there.
signal_and_wait() {
  local pid deadline=$((SECONDS + $3))
  pid=$(pid_of "$1") || return 0
  kill -s "$2" "$pid" 2>/dev/null || true
  while is_running "$1"; do
    ((SECONDS < deadline)) || return 1
    sleep 0.1
  done
}

end_process() {
  signal_and_wait "$1" KILL 30 || die "$1 (process $(pid_of "$1")) does not end"
}

# in_parallel FUNCTION ARGUMENT...: one call for each argument. Waits for all, and fails if any did.
in_parallel() {
  local action=$1 argument pid pids=() failed=0
  shift
  for argument; do
    "$action" "$argument" &
    pids+=($!)
  done
  for pid in "${pids[@]}"; do
    wait "$pid" || failed=1
  done
  return "$failed"
}

# die_with_log MESSAGE LOG
die_with_log() {
  local excerpt
  # After a Go panic the last lines are only stack frames; the cause comes before them.
  excerpt=$(sed '/^panic: /q' "$2" | tail -n 15 | cut -c1-300 | sed 's/^/    /')
  die "$1. From its log, $2:"$'\n'"$excerpt"
}
