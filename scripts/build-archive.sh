#!/usr/bin/env bash
# Usage: build-archive.sh WHEEL. Writes a .tar.gz of the wheel's binary beside it, and prints its path.
# The binary writes its own manual pages and completions, so the wheel must be for this machine.
set -euo pipefail
checkout=$(dirname "$0")/..
wheel=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 -m zipfile --extract "$wheel" "$scratch/wheel"
IFS=- read -r _ version _ <<<"$(basename "$wheel")"
name=cudacore-$version-$(uname -m)-linux
root=$scratch/$name
install -D "$scratch"/wheel/*.data/scripts/cudacore "$root/cudacore"
cp "$checkout"/{LICENSE,README.md,CHANGELOG.md} "$root"
mkdir "$root"/{man,completions}
"$root/cudacore" man "$root/man" >&2
"$root/cudacore" completions bash >"$root/completions/cudacore.bash"
"$root/cudacore" completions fish >"$root/completions/cudacore.fish"
"$root/cudacore" completions zsh >"$root/completions/_cudacore"

archive=$(dirname "$wheel")/$name.tar.gz
tar --create --gzip --file "$archive" --directory "$scratch" --sort=name --owner=0 --group=0 --numeric-owner "$name"
echo "$archive"
