#!/usr/bin/env bash
# Installs a wheel of the last commit outside the checkout, with no pins, and runs it: wheel.sh [PYTHON]
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"${1:-python3}" -m venv venv
venv/bin/pip wheel --quiet --no-deps --wheel-dir wheels "git+file://$checkout"
venv/bin/pip install --quiet --no-compile wheels/*.whl
venv/bin/offermatch demo | grep -c MATCH
printf '{"shop": "%s", "offer_id": "1", "title": "Brandwerk DX-540T cordless drill"}\n' a b > feed.jsonl
venv/bin/offermatch match feed.jsonl --out out | grep '1 match, 1 new'
