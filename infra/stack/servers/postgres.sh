# shellcheck shell=bash
# PostgreSQL: the system's binaries if it has them, else conda-forge's. The system's own cluster is never touched.

POSTGRES_VERSION=16.14
POSTGRES_HOME=$CACHE/postgres-$POSTGRES_VERSION

# PostgreSQL refuses to run as root.
POSTGRES_USER=(env)
((EUID != 0)) || POSTGRES_USER=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

# Prints the folder of the server's programs. Debian keeps them off PATH.
postgres_programs() {
  local initdb
  for initdb in /usr/lib/postgresql/*/bin/initdb "$(command -v initdb)"; do
    if [[ -x $initdb ]]; then
      dirname "$(realpath "$initdb")"
      return
    fi
  done
  echo "$POSTGRES_HOME/env/bin"
}

postgres_install() {
  [[ $(postgres_programs) != "$POSTGRES_HOME"/* ]] || install_once "$POSTGRES_HOME" env/bin/postgres postgres_download
}

postgres_download() {
  command -v micromamba >/dev/null ||
    die "PostgreSQL is missing: install it (Debian, Ubuntu: apt-get install postgresql), or micromamba to fetch it"
  micromamba create --yes --prefix "$POSTGRES_HOME/env" --override-channels --channel conda-forge \
    "postgresql=$POSTGRES_VERSION"
}

postgres_start() {
  local programs cluster=$DATA/postgres/cluster
  programs=$(postgres_programs)
  ((EUID != 0)) || chown nobody "$DATA/postgres"
  "${POSTGRES_USER[@]}" test -w "$DATA/postgres" -a -x "$programs/postgres" ||
    die "postgres runs as the user 'nobody', who cannot reach $DATA or $programs:" \
      "set STACK_DATA and STACK_CACHE to folders whose parents anyone may enter"
  [[ -d $cluster ]] || logged "creating the postgres cluster failed" "$(log_of postgres)" postgres_create "$programs" "$cluster"
  # No Unix socket, which would be reachable from outside the namespace; and no /dev/shm files to leak.
  detach postgres "${POSTGRES_USER[@]}" "$programs/postgres" -D "$cluster" -p 5432 \
    -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c dynamic_shared_memory_type=mmap
}

# Built under another name, so that an interrupted attempt is not taken for a cluster.
postgres_create() {
  local programs=$1 cluster=$2
  cd "$DATA/postgres" || return
  rm -rf "$cluster.new"
  "${POSTGRES_USER[@]}" "$programs/initdb" -D "$cluster.new" --username=postgres --auth=trust \
    --encoding=UTF8 --locale=C.UTF-8 --no-sync
  "${POSTGRES_USER[@]}" "$programs/postgres" --single -D "$cluster.new" -c exit_on_error=on postgres <<'END'
CREATE ROLE offermatch LOGIN CREATEDB
CREATE DATABASE offermatch OWNER offermatch
END
  ! is_secure || postgres_secure "$programs" "$cluster.new"
  mv "$cluster.new" "$cluster"
}

postgres_secure() {
  local programs=$1 cluster=$2
  "${POSTGRES_USER[@]}" "$programs/postgres" --single -D "$cluster" -c exit_on_error=on postgres \
    <<<"ALTER ROLE offermatch PASSWORD '$(<"$KEYS/password")'"
  install -m 600 "$KEYS/server.key" "$cluster/server.key"
  install -m 600 "$KEYS/server.pem" "$cluster/server.crt"
  chown --reference="$cluster" "$cluster"/server.{key,crt}
  echo 'ssl = on' >>"$cluster/postgresql.conf"
  echo 'hostssl all all 127.0.0.1/32 scram-sha-256' >"$cluster/pg_hba.conf"
}

postgres_ready() {
  in_namespace "$(postgres_programs)/pg_isready" --host=127.0.0.1 --port=5432 --username=offermatch --dbname=offermatch
}
