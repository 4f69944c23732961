#!/usr/bin/env bash
# Installs the live suite's tools, then runs it. Arguments go to the test runner.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
cargo test --locked --test live -- "$@"
