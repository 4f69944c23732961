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
        printf "%s " "-isystem $folder -ffile-prefix-map=$folder=/usr/local/cuda/include${folder##*/include}"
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

# snapshot NAME COMMAND...
snapshot() {
    env -i "${@:2}" &
    sleep 1
    gdb -nx -q -batch -p $! -ex 'gcore core' -ex kill >/dev/null 2>&1
    keep core "$1.core"
}

# Each line is a program, then the command that builds it.
cxx="-std=c++20 -g $link"
programs="
solver             clang++-22 $cxx $cccl3 solver.cpp pool.cpp runtime.cpp
deaths             clang-22 -g -fsanitize=signed-integer-overflow -fsanitize-trap=all -Wl,--build-id deaths.c
plain              gcc -g -Wl,--build-id plain.c
classes            g++ $cxx classes.cpp elsewhere.cpp
pointers           g++ $cxx $cccl3 pointers.cpp runtime.cpp
handles            g++ $cxx $cccl3 handles.cpp runtime.cpp
views              g++ $cxx $cccl3 views.cpp runtime.cpp
wrappers           g++ $cxx $cccl3 wrappers.cpp
pointers-cccl2     clang++-22 $cxx $cccl2 pointers.cpp runtime.cpp
views-cccl2        clang++-22 $cxx $cccl2 views.cpp
wrappers-cccl2     clang++-22 $cxx $cccl2 wrappers.cpp
containers         g++ $cxx containers.cpp
containers-libc++  clang++-22 $cxx -stdlib=libc++ containers.cpp -l:libc++abi.a
garbage            g++ $cxx $cccl3 garbage.cpp
search             g++ $cxx $cccl3 search.cpp runtime.cpp
"

while read -r program command; do
    [[ -n $program && ($# = 0 || " $* " = *" $program "*) ]] || continue
    $command -o "$program"
    keep "$program"
    case $program in
    solver) crash solver ./solver --steps 4 ;;
    handles) crash handles ./handles && crash handles-reassigned ./handles again ;;
    deaths)
        for mode in overflow segv assert abort; do
            crash $mode ./deaths $mode
        done
        snapshot snapshot ./deaths wait
        ;;
    *) crash "$program" "./$program" ;;
    esac
done <<<"$programs"

for library in libc.so.6 ld-linux-x86-64.so.2; do
    keep "/usr/lib/x86_64-linux-gnu/$library" "$library"
done
