#!/usr/bin/env bash
# Puts what tests the deployment files into build/tools/bin. Nothing is installed on the system, and no service starts.
set -euo pipefail
tools=$(realpath -m "$(dirname "$0")/../build/tools")
export PATH=$tools/bin:$PATH
mkdir -p "$tools"
cd "$tools"

has() { for each; do command -v "$each" >/dev/null || return; done; }

if ! has kustomize docker-compose; then
  has micromamba || { echo "Put kustomize and docker-compose on PATH, or micromamba to fetch them." >&2 && exit 1; }
  micromamba create --quiet --yes --prefix "$tools/conda" --override-channels --channel conda-forge \
    kustomize=5.8.1 docker-compose=5.5.1
  mkdir -p bin && ln -sf ../conda/bin/{kustomize,docker-compose} bin/
fi

if ! has prometheus promtool; then
  has apt-get || { echo "Put prometheus and promtool on PATH." >&2 && exit 1; }
  # Unpacked, since installing the package would start a server on every interface.
  apt-get download prometheus || { apt-get update -qq && apt-get download prometheus; }
  ! apt-cache show promtool 2>/dev/null | grep -q ^Package || apt-get download promtool # split off in Debian 13
  for package in ./*.deb; do dpkg-deb --extract "$package" debian && rm "$package"; done
  mkdir -p bin && ln -sf ../debian/usr/bin/{prometheus,promtool} bin/
fi
