#!/usr/bin/env bash
# Builds a manylinux_2_28 wheel. It needs Rust and pip. Arguments go to `maturin build`, such as `--release --out dist`.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/installers.sh
# Zig compiles and links against glibc 2.28, whichever glibc this machine has.
from_pypi maturin 'maturin==1.17.*' 'ziglang==0.17.*'
export PYTHONPATH="$CUDACORE_TOOLS/maturin"

# Panics and asserts name source files, and would give away the builder's folders.
cargo_home=${CARGO_HOME:-$HOME/.cargo}
printf -v CARGO_ENCODED_RUSTFLAGS -- '--remap-path-prefix=%s=cargo\x1f--remap-path-prefix=%s=rust' "$cargo_home" "$(rustc --print sysroot)"
export CARGO_ENCODED_RUSTFLAGS
# Otherwise the machine's own liblzma is linked, where it has one.
export LZMA_API_STATIC=1

exec "$CUDACORE_TOOLS/maturin/bin/maturin" build --zig --compatibility manylinux_2_28 --auditwheel check "$@"
