# shellcheck shell=bash
# Throw-away certificates and a password, for a stack that asks for them.

KEYS=$DATA/keys

is_secure() { [[ -e $KEYS/password ]]; }

make_keys() {
  ! is_secure || return 0
  [[ ! -e $DATA/pids/namespace ]] || die "this stack was made without STACK_SECURE: run '$0 down' first"
  need openssl openssl
  mkdir -p "$KEYS"
  chmod 700 "$KEYS"
  logged "making certificates failed" "$(log_of keys)" write_keys
}

write_keys() {
  cd "$KEYS" || return
  local name new=(openssl req -x509 -newkey rsa:2048 -nodes -days 7)
  # No server's certificate comes from the stranger.
  for name in ca stranger; do
    "${new[@]}" -subj "/CN=$name" -keyout "$name.key" -out "$name.pem"
  done
  for name in server client; do
    "${new[@]}" -subj "/CN=$name" -keyout "$name.key" -out "$name.pem" -CA ca.pem -CAkey ca.key \
      -addext basicConstraints=CA:FALSE -addext subjectAltName=IP:127.0.0.1
  done
  cat server.key server.pem >keystore.pem
  openssl rand -hex 12 >password
}
