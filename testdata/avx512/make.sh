#!/bin/bash
# Remakes the cores in this folder. Needs a processor with AVX-512, a writable /src, and a kernel.core_pattern of "core".
set -euo pipefail
here=$(dirname "$(realpath "$0")")
mkdir -p /src
cd /src
cp "$here/vectors.c" .
gcc -g -O2 -mavx512f -static -nostdlib -fno-stack-protector -Wl,--build-id vectors.c -o vectors
ulimit -Sc unlimited
env -i ./vectors || mv core plain.core
env -i ./vectors x || mv core handler.core
for file in vectors plain.core handler.core; do
    zstd -19 --quiet --force $file -o "$here/$file.zst"
    chmod 644 "$here/$file.zst"
done
