#!/usr/bin/env bash
# Tries a built cudacore on a real core and a real crash, outside the checkout and with no Rust. It needs a C compiler.
# The arguments are the command that starts it, with absolute paths.
set -euo pipefail
checkout=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
cp "$checkout"/testdata/host/{solver.core,solver,libc.so.6,ld-linux-x86-64.so.2}.zst "$checkout/tests/live/programs/two_bugs.c" .
cc -g two_bugs.c -o app

launcher=("$@")
# expect STATUS TEXT ARGUMENTS...
expect() {
    local status=0
    env -i PATH=/nonexistent "${launcher[@]}" "${@:3}" >log 2>&1 || status=$?
    if [ "$status" != "$1" ] || ! grep -qF -- "$2" log; then
        cat log
        echo "\`cudacore ${*:3}\` exited with $status, and should give $1 and \`$2\`"
        exit 1
    fi >&2
}

expect 0 "cudacore $(sed -n 's/^version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")" --version
expect 0 'check negative: Value must be non-negative!' show solver.core.zst
expect 0 'check_value at solver.cpp:4' show solver.core.zst
expect 139 'SIGSEGV in update at two_bugs.c:5' run -- ./app second
expect 139 'SIGSEGV in update at two_bugs.c:4' run --record -- ./app first
# The loader only warns of a library that it cannot preload.
expect 0 cudacore-before-libasan run --record -- /bin/cat /proc/self/maps
