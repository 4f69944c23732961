#!/usr/bin/env bash
# Lints and type-checks the Python jobs that the live suite crashes, and the GPU benchmarks.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
# gdb_stacks.py runs inside GDB, whose module has no types.
mapfile -t jobs < <(ls tests/live/programs/*.py tests/live/record/programs/*.py benches/workloads/*.py | grep -v gdb_stacks)
"$CUDACORE_TOOLS/linters/bin/ruff" check --quiet --no-cache --line-length 120 "${jobs[@]}"
PYTHONPATH="$CUDACORE_TOOLS/linters" python3 -m mypy --cache-dir /dev/null --disallow-untyped-defs --ignore-missing-imports "${jobs[@]}"
"$CUDACORE_TOOLS/linters/bin/ruff" check --quiet --no-cache --line-length 120 --extend-select E501 --config 'src=["benches/faults"]' benches/faults
PYTHONPATH="$CUDACORE_TOOLS/linters" python3 -m mypy --cache-dir /dev/null --strict benches/faults
"$CUDACORE_TOOLS/linters/bin/ruff" check --quiet --no-cache --line-length 120 --extend-select E501 --config 'src=["benches/record","benches/record/jobs"]' benches/record testdata/record
PYTHONPATH="$CUDACORE_TOOLS/linters" python3 -m mypy --cache-dir /dev/null --strict --ignore-missing-imports benches/record
PYTHONPATH="$CUDACORE_TOOLS/linters" python3 -m mypy --cache-dir /dev/null --disallow-untyped-defs --ignore-missing-imports testdata/record/src/{,site-packages/}*.py
