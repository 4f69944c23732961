#!/bin/bash
# Remakes the cores and programs in this folder. NAMEs limit it to those programs.
# Needs root, a kernel.core_pattern of "core", and what scripts/live-tests.sh installs.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
tools=${CUDACORE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/cudacore-tools}

# Everything happens in a private /src with an empty environment, so no file records this machine.
if [ "${1:-}" != --inside ]; then
    mkdir -p /src
    exec unshare --mount env -i PATH=/usr/bin:/bin CUDACORE_TOOLS="$tools" "$here/make.sh" --inside "$@"
fi
shift
mount -t tmpfs none /src
cp -r "$here"/src/* /src
cd /src
ulimit -Sc unlimited

headers() {
    for folder; do
        echo "-isystem $folder -ffile-prefix-map=$folder=/usr/local/cuda/include${folder##*/include}"
    done
}
cccl3=$(headers "$tools"/cccl3/nvidia/cu13/include{,/cccl})
cccl2=$(headers "$tools"/cccl2/nvidia/{cuda_cccl,cuda_runtime,cuda_nvcc}/include)
# With the C++ runtime linked in, only the C library has to be kept beside the cores.
link="-static-libstdc++ -static-libgcc -Wl,--build-id,--as-needed,--gc-sections"

keep() {
    zstd -19 --quiet --force "$1" -o "$here/${2:-$1}.zst"
    chmod 644 "$here/${2:-$1}.zst"
}

# crash NAME COMMAND...
crash() {
    rm -f core
    { env -i "${@:2}" || true; } 2>/dev/null
    keep core "$1.core"
}

make_solver() {
    clang++-22 -std=c++20 -g $cccl3 solver.cpp pool.cpp runtime.cpp $link -o solver
    crash solver ./solver --steps 4
}

make_deaths() {
    clang-22 -g -fsanitize=signed-integer-overflow -fsanitize-trap=all -Wl,--build-id deaths.c -o deaths
    for mode in overflow segv assert abort; do
        crash $mode ./deaths $mode
    done
    env -i ./deaths wait &
    sleep 1
    gdb -nx -q -batch -p $! -ex 'gcore core' -ex kill >/dev/null 2>&1
    keep core snapshot.core
}

for program in ${@:-solver deaths}; do
    "make_$program"
    keep "$program"
done
for library in libc.so.6 ld-linux-x86-64.so.2; do
    keep "/usr/lib/x86_64-linux-gnu/$library" "$library"
done
