#!/usr/bin/env bash
# Fuzzes the named targets, or all, for SECONDS_EACH (600) each. It needs `cargo install --locked cargo-fuzz`.
set -euo pipefail
cd "$(dirname "$0")/.."
python3 fuzz/seed.py
for target in ${*:-$(cargo fuzz list)}; do
    # The parsers are safe Rust, so overflow checks find more than a sanitizer would.
    cargo fuzz run --sanitizer none --debug-assertions --codegen-units 16 "$target" -- \
        -max_total_time="${SECONDS_EACH:-600}" -timeout=10 -rss_limit_mb=2048
done
