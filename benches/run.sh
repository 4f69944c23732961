#!/usr/bin/env bash
# Installs the peers, builds the workloads and prints the table of docs/speed.md.
# Arguments choose among: small large print pytorch gpu ranks batch sparse run. With --no-growth the tenfold workloads are left out.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
cargo bench --locked --bench peers -- "$@"
