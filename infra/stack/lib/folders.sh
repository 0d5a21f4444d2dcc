# shellcheck shell=bash
# Where the installs and the run's data live.

if ((EUID == 0)); then
  # PostgreSQL runs as another user, who cannot enter root's home.
  CACHE=/var/cache/offermatch-stack
else
  CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/offermatch-stack
fi
CACHE=$(realpath -m "${STACK_CACHE:-$CACHE}")

# Each checkout gets its own stack; in separate namespaces their ports do not clash.
DATA=$(realpath -ms "${STACK_DATA:-/var/tmp/offermatch-stack-$EUID-$(cksum <<<"$HERE" | cut -d' ' -f1)}")

log_of() { echo "$DATA/logs/$1.log"; }

# Makes the data folder, and holds its lock until the script ends.
claim_data() {
  need flock util-linux
  umask 022
  mkdir -p "$DATA"
  [[ -O $DATA && ! -L $DATA ]] || die "$DATA is a link or another user's folder: set STACK_DATA to a new folder"
  # 'down' removes the folder, so never adopt one that holds someone's files.
  [[ -e $DATA/.offermatch-stack || -z $(ls -A "$DATA") ]] ||
    die "$DATA holds files that are not the stack's: set STACK_DATA to a new folder"
  exec 9>"$DATA/.offermatch-stack"
  flock 9
  mkdir -p "$DATA/logs" "$DATA/pids"
}
