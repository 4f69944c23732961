#!/usr/bin/env bash
# Installs cudacore with Cargo from a git URL, and tries it. check-wheel.sh builds the files that Cargo packages.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Unoptimised, and sharing the checkout's built dependencies, this takes seconds.
CARGO_NET_GIT_FETCH_WITH_CLI=true cargo install --quiet --locked --debug --target-dir target --root "$scratch" --git "file://$PWD" cudacore
scripts/smoke-test.sh "$scratch/bin/cudacore"
