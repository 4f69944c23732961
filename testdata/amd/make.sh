#!/bin/sh
# Rebuilds objects/, host/, facts.json and opcodes.txt.zst. See README.md.
# usage: make.sh CUDA_INCLUDE   (the folder that holds cuda_runtime.h and cccl/)
set -eu

include=$(cd "${1:?usage: make.sh CUDA_INCLUDE}" && pwd -P)
here=$(cd "$(dirname "$0")" && pwd -P)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/objects" "$work/host"
cd "$here/src"

# An empty environment and mapped paths keep the build machine out of the output.
clang() {
    env -i PATH=/usr/bin:/bin clang-22 -ffile-prefix-map="$here/src=/src" \
        -ffile-prefix-map="$include=/usr/local/cuda/include" "$@"
}

hip() {
    clang -x hip -std=c++20 -g -nogpuinc -nogpulib -fuse-cuid=none "$@"
}

# object NAME SOURCE TARGET LEVEL [FLAG...]
object() {
    name=$1 source=$2 target=$3 level=$4
    shift 4
    hip --offload-arch="$target" --offload-device-only --no-gpu-bundle-output "-$level" "$@" \
        "$source" -o "$work/objects/$name-$target-$level.co"
}

# program NAME [FLAG...]: two translation units, so two bundles, of three targets each.
program() {
    name=$1
    shift
    for unit in pair traps; do
        hip --offload-arch=gfx90a,gfx942,gfx1030 -O2 "$@" -c "$unit.hip" -o "$work/$unit.o"
    done
    clang -O2 -fuse-ld=lld -Wl,--build-id,--allow-multiple-definition \
        host.c "$work/pair.o" "$work/traps.o" -o "$work/host/$name"
}

for target in gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1200 gfx1250; do
    for level in O0 O2; do
        object traps traps.hip "$target" "$level"
        object calls calls.hip "$target" "$level"
        object values values.hip "$target" "$level" -isystem "$include" -isystem "$include/cccl"
    done
    object faults faults.hip "$target" O2
    # clang 22.1.8 crashes on gfx1100 when an optimised function ends in a trap.
    if [ "$target" != gfx1100 ]; then
        object merged pair.hip "$target" O2
        object adjacent pair.hip "$target" O2 -mllvm -enable-tail-merge=false
    fi
done
for target in gfx90a gfx1100; do
    clang --target=amdgcn-amd-amdhsa -mcpu="$target" rules.s -o "$work/objects/rules-$target-O0.co"
done
for target in gfx90a gfx1200; do
    object pointers pointers.hip "$target" O0
done
for target in gfx1030 gfx1200; do
    object faults64 faults.hip "$target" O2 -mwavefrontsize64
done
object wide wide.hip gfx1250 O2
program plain
program compressed --offload-compress

python3 "$here/facts.py" "$work" >"$here/facts.json"
python3 "$here/opcodes.py" >"$work/opcodes.txt"
zstd -q -19 -f "$work/opcodes.txt" -o "$here/opcodes.txt.zst"
for folder in objects host; do
    rm -rf "${here:?}/$folder"
    mkdir "$here/$folder"
    zstd -q -19 --output-dir-flat "$here/$folder" "$work/$folder"/*
    chmod 644 "$here/$folder"/*
done
