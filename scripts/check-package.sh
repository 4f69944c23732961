#!/usr/bin/env bash
# Installs cudacore outside the checkout, from its package and from a git URL, and runs each on a real core.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# Unoptimised, and sharing the checkout's built dependencies, this takes seconds.
install() { cargo install --quiet --locked --debug --target-dir "$checkout/target" --root "$scratch/$1" "${@:2}"; }

cargo package --quiet --locked --allow-dirty --no-verify --target-dir "$scratch/target"
tar -xf "$scratch"/target/package/cudacore-*.crate -C "$scratch"
cp -r testdata/host "$scratch"
cd "$scratch"
install from-package --path cudacore-*/
CARGO_NET_GIT_FETCH_WITH_CLI=true install from-git --git "file://$checkout" cudacore
for root in from-package from-git; do
    "$root/bin/cudacore" show host/solver.core.zst | grep -F 'check negative: Value must be non-negative!'
done
