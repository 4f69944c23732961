#!/usr/bin/env bash
# Usage: test-release.sh WHEEL ARCHIVE. Installs each as a user would, outside the checkout, and tries it.
set -euo pipefail
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
smoke_test=$(dirname "$0")/smoke-test.sh

python3 -m venv "$scratch/venv"
env -i PATH="$scratch/venv/bin" pip install --quiet --disable-pip-version-check --no-index "$1"
"$smoke_test" "$scratch/venv/bin/cudacore"

tar --extract --file "$2" --directory "$scratch" --strip-components=1
"$smoke_test" "$scratch/cudacore"
grep -q '^\.TH' "$scratch/man/cudacore-run.1"
bash -c 'source "$1" && complete -p cudacore' bash "$scratch/completions/cudacore.bash" >/dev/null
