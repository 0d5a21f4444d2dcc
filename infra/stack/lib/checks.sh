# shellcheck shell=bash
# Messages, and checks of what the machine must have.

PYTHON=${STACK_PYTHON:-python3}

say() { echo "stack: $*" >&2; }

die() {
  say "$@"
  exit 1
}

# need COMMAND DEBIAN_PACKAGE
need() {
  command -v "$1" >/dev/null || die "'$1' is missing: install it (Debian, Ubuntu: apt-get install $2)"
}

need_python() {
  need "$PYTHON" python3
  "$PYTHON" -c 'import ensurepip' 2>/dev/null ||
    die "$PYTHON cannot make a virtual environment (Debian, Ubuntu: apt-get install python3-venv)"
}

need_x86() {
  [[ $(uname -m) == x86_64 ]] || die "$1 is set up for x86-64 only, and this machine is $(uname -m)"
}
