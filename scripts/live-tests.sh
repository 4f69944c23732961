#!/usr/bin/env bash
# Installs the live suite's tools, then runs the fault generator's tests and the suite. Arguments go to cargo's test runner.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
NVCC="$CUDACORE_TOOLS/cuda/bin/nvcc" python3 -B -m unittest discover --start-directory benches/faults
cargo test --locked --test live -- "$@"
