# shellcheck shell=bash
# The network namespace. Milvus listens on every interface whatever its settings, so it gets none but loopback.

# What 'ip link set lo up' does (SIOCSIFFLAGS with IFF_UP), without needing iproute2.
LOOPBACK_UP='import fcntl, socket, struct; fcntl.ioctl(socket.socket(), 0x8914, struct.pack("16sH22x", b"lo", 1))'

# An idle process holds the namespace, so that it outlives any one server.
namespace_start() {
  need unshare util-linux
  need nsenter util-linux
  need setpriv util-linux
  need "$PYTHON" python3
  local python refusal probe=(unshare --net --pid --fork --mount-proc)
  ((EUID == 0)) || probe+=(--map-current-user)
  refusal=$("${probe[@]}" true 2>&1) ||
    die "cannot make namespaces ($refusal): run as root (in a container, with CAP_SYS_ADMIN and CAP_NET_ADMIN)," \
      "or allow unprivileged user namespaces"
  python=$("$PYTHON" -c 'import sys; print(sys.executable)')
  rm -f "$DATA/pids/namespace.ready"
  # It drops its capabilities, or an ordinary user's commands could not look at its namespaces from inside.
  # shellcheck disable=SC2016 # The inner shell expands these.
  detach namespace bash -c '"$1" -c "$2" && touch "$3" && exec setpriv --inh-caps=-all sleep infinity' - \
    "$python" "$LOOPBACK_UP" "$DATA/pids/namespace.ready"
  until [[ -e $DATA/pids/namespace.ready ]]; do
    is_running namespace || die_with_log "the network namespace could not be set up" "$(log_of namespace)"
    sleep 0.05
  done
}

# Replaces this shell with the command. Fails rather than run it outside.
exec_in_namespace() {
  local pid
  pid=$(pid_of namespace) || die "the network namespace is gone: run '$0 up'"
  if [[ /proc/self/ns/net -ef /proc/$pid/ns/net ]]; then
    exec "$@"
  elif ((EUID == 0)); then
    exec nsenter --target "$pid" --net -- "$@"
  else
    exec nsenter --target "$pid" --net --user --preserve-credentials -- "$@"
  fi
}

in_namespace() { (exec_in_namespace "$@"); }

# ask PORT REQUEST BYTES: prints the start of a server's reply. REQUEST may hold backslash escapes.
ask() {
  # shellcheck disable=SC2016 # The inner shell expands these.
  in_namespace timeout 5 bash -c 'exec 3<>"/dev/tcp/127.0.0.1/$1" && printf %b "$2" >&3 && head -c "$3" <&3' - "$@"
}

# http_ok PORT PATH
http_ok() {
  [[ $(ask "$1" "GET $2 HTTP/1.0\r\n\r\n" 12) == HTTP/1.?' 200' ]]
}
