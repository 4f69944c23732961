#!/bin/bash
# Remakes the dumps in OUTDIR, with a log of each program's output. NAMEs limit it to those dumps, and JOBS runs so many at once.
# Needs an sm_90 GPU with 24 GiB free, nvcc, and the right to write to /src (or $BUILD_DIR), the path that the dumps record.
# `buffers` needs CCCL 3.5: copy its headers to /src/cccl, and set NVCC_PREPEND_FLAGS=-I/src/cccl.
# Make `pair` and `host-pointer-light` in separate calls. They need a kernel.core_pattern that names a plain file starting with "core".
set -euo pipefail
[ $# -ge 1 ] || { echo "usage: $0 OUTDIR [NAME...]" >&2; exit 2; }
mkdir -p "$1"
out=$(realpath "$1")
shift
wanted=" $* "
build_dir=${BUILD_DIR:-/src}
mkdir -p "$build_dir"
cp "$(dirname "$0")"/src/* "$build_dir"
cd "$build_dir"

light=skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory

# NAME, program, its mode. A NAME that ends in -light has no memory, and one in -shared only shared memory.
dumps="
illegal-G                           faults-G          illegal
illegal-lineinfo                    faults-lineinfo   illegal
illegal-plain-light                 faults-plain      illegal
assert-G                            faults-G          assert
assert-lineinfo-light               faults-lineinfo   assert
misaligned-lineinfo                 faults-lineinfo   misaligned
shared-lineinfo                     faults-lineinfo   shared
trap-lineinfo                       faults-lineinfo   trap
hang-lineinfo                       faults-lineinfo   hang
hang-G                              faults-G          hang
verbose-trap-O0                     load_cubin-plain  verbose_trap.cubin
atom-lineinfo-light                 memory-lineinfo   atom
red-lineinfo-light                  memory-lineinfo   red
null-lineinfo-light                 memory-lineinfo   null
null-G-light                        memory-G          null
predicated-lineinfo-light           memory-lineinfo   predicated
skipped-lineinfo-light              memory-lineinfo   skipped
most-lineinfo-light                 memory-lineinfo   most
high-half-lineinfo-light            memory-lineinfo   high
vector-lineinfo-light               memory-lineinfo   vector
chase-lineinfo-light                memory-lineinfo   chase
overwritten-lineinfo-light          memory-lineinfo   overwritten
returned-lineinfo-light             memory-lineinfo   returned
returned-G                          memory-G          returned
volume-lineinfo-light               memory-lineinfo   volume
struct-lineinfo-light               memory-lineinfo   struct
async-lineinfo-light                memory-lineinfo   async
global-lineinfo-light               memory-lineinfo   global
streams-lineinfo-light              memory-lineinfo   streams
stack-lineinfo-light                control-lineinfo  stack
stack-G                             control-G         stack
barrier-lineinfo-light              control-lineinfo  barrier
call-lineinfo-light                 control-lineinfo  call
shared-lane-lineinfo-light          control-lineinfo  shared
assert-row-lineinfo-light           asserts-lineinfo  row
assert-col-lineinfo-light           asserts-lineinfo  col
assert-col-lineinfo                 asserts-lineinfo  col
assert-callee-lineinfo-light        asserts-lineinfo  callee
assert-callee-G-light               asserts-G         callee
assert-callee-rdc-light             asserts-rdc       callee
cluster-range-lineinfo-light        cluster-lineinfo  range
cluster-rank-lineinfo-light         cluster-lineinfo  rank
cluster-departed-lineinfo-light     cluster-lineinfo  departed
bulk-unmapped-lineinfo-light        bulk-lineinfo     unmapped
reduce-lineinfo-light               reduce-lineinfo   -
permute-lineinfo-light              permute-lineinfo  -
member-pointer-G-light              members-G         pointer
member-index-G-light                members-G         index
types-G                             types-G           -
types-G-light                       types-G           -
values-G                            values-G          -
buffers-G                           buffers-G         -
buffers-lineinfo                    buffers-lineinfo  -
heap-lineinfo-light                 objects-lineinfo  heap
mixed-lineinfo                      objects-lineinfo  mixed
negative-bin-lineinfo-light         grids-lineinfo    binsneg
negative-bin-G                      grids-G           binsneg
skewed-lineinfo-light               more-lineinfo     copy4
early-lineinfo-light                more-lineinfo     early
local-G                             grids-G           local
shuffle-G                           grids-G           shuffle
inlined-second-lineinfo-light       inlined-lineinfo  u3
inlined-row-lineinfo-light          inlined-lineinfo  row
table-before-lineinfo-light         embedding-lineinfo eight_wide,4096,padded,-1,44
table-beyond-lineinfo-light         embedding-lineinfo lookup,4096,single,200000000,67
table-before-G-light                embedding-G       lookup,20480,padded,-50000000,107
table-farthest-G-light              embedding-G       bag,100,zipf,421600,60
table-half-lineinfo-light           embedding-lineinfo bag,20480,padded,-100000,125
table-overflow-lineinfo-light       embedding-lineinfo narrow,4096,padded,60000000,107
table-guarded-lineinfo-light        embedding-lineinfo unpadded,2,zipf,3008192,94
freed-part-lineinfo-light           strays-lineinfo   batch_freed,0,43,1024
leaves-early-lineinfo-light         strays-lineinfo   leaves_early,40524288,21,1
tail-lineinfo-light                 strays-lineinfo   tail,0,37,8
packed-lineinfo-light               strays-lineinfo   packed,20,86
recursive-lineinfo-light            strays-lineinfo   recursive,68719476736,93
recursive-rdc-light                 strays-rdc        recursive,1073741824,29
recursive-G-light                   strays-G          recursive,1073741824,76
switch-lineinfo-light               switches-lineinfo store_case,-300000000,20
switch-G-light                      switches-G        before_switch,68719476736,49
stall-ballot-lineinfo-light         stalls-lineinfo   ballot,8,27
stall-shuffle-lineinfo-light        stalls-lineinfo   shuffle,8,27
wrappers-G                          wrappers-G        -
tensor-rows-lineinfo-light          tensors-lineinfo  rows
tensor-rows-G-light                 tensors-G         rows
tensor-memory-lineinfo-light        tensors-lineinfo  memory
tensor-memory-lineinfo              tensors-lineinfo  memory
tensor-freed-lineinfo-light         tensors-lineinfo  freed
tensor-first-lineinfo-light         tensors-lineinfo  first
tensor-second-lineinfo-light        tensors-lineinfo  second
tensor-ring-lineinfo-light          tensors-lineinfo  ring,1
tensor-ring-last-lineinfo-light     tensors-lineinfo  ring,3
tensor-store-lineinfo-light         tensors-lineinfo  store
tensor-add-lineinfo-light           tensors-lineinfo  add
bulk-store-lineinfo-light           tensors-lineinfo  out
bulk-overflow-lineinfo-light        tensors-lineinfo  strided
wait-bytes-lineinfo-shared          barriers-lineinfo bytes,1536
wait-bytes-lineinfo-light           barriers-lineinfo bytes,1536
wait-bytes-G-shared                 barriers-G        bytes,1536
wait-quit-lineinfo-shared           barriers-lineinfo quit
wait-phase-lineinfo-shared          barriers-lineinfo phase
wait-elsewhere-lineinfo-shared      barriers-lineinfo elsewhere
wait-miscounted-lineinfo-shared     barriers-lineinfo miscounted
wait-named-lineinfo-light           barriers-lineinfo named,0
wait-joined-lineinfo-light          barriers-lineinfo named,1
wait-registers-lineinfo-light       barriers-lineinfo registers
wait-crossed-lineinfo-light         barriers-lineinfo crossed
wait-busy-lineinfo-shared           barriers-lineinfo busy
overflow-signed-lineinfo-light      causes-lineinfo   signed,1
overflow-signed-G-light             causes-G          signed,1
overflow-unsigned-lineinfo-light    causes-lineinfo   unsigned,1
overflow-loop-lineinfo-light        causes-lineinfo   loop,1
negative-lineinfo-light             causes-lineinfo   negative,1
long-lineinfo-light                 causes-lineinfo   long,1
index-lineinfo-light                causes-lineinfo   index,1
below-lineinfo-light                causes-lineinfo   below,1
below-zeros-lineinfo-light          causes-lineinfo   below,0
pool-lineinfo-light                 causes-lineinfo   pool,1
scatter-lineinfo-light              causes-lineinfo   scatter,1
host-heap-lineinfo-light            causes-lineinfo   heap
stride-lost-lineinfo-light          strides-lineinfo  lost
offset-lineinfo-light               strides-lineinfo  shuffled
host-pointer-light                  causes-lineinfo   heap
freed-lineinfo-light                causes-lineinfo   freed,1
assert-message-lineinfo-light       causes-lineinfo   message
assert-thread-lineinfo-light        causes-lineinfo   thread
assert-id-lineinfo-light            causes-lineinfo   id
assert-id-lineinfo                  causes-lineinfo   id
assert-crowded-lineinfo-light       causes-lineinfo   crowded
assert-packaged-lineinfo-light      packaged-lineinfo -
pair                                pair-host         -
"

selected() {
  while read -r name rest; do
    if [[ -n $name && ($wanted == "  " || $wanted == *" $name "*) ]]; then echo "$name $rest"; fi
  done <<<"$dumps"
}

compile() {
  local source=${1%-*} arch=sm_90 flags=()
  [[ ! $source =~ cluster|bulk|tensors|barriers ]] || arch=sm_90a
  case ${1##*-} in
    G) flags=(-G) ;;
    lineinfo) flags=(-lineinfo) ;;
    rdc) flags=(-lineinfo -rdc=true) ;;
    host) flags=(-lineinfo -g -cudart shared) ;;
  esac
  nvcc -std=c++17 --extended-lambda -arch=$arch "${flags[@]}" -o "$1" "$source.cu"
}

dump() {
  local name=$1 program=$2 mode=$3
  local vars=("LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}" CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 "CUDA_COREDUMP_FILE=$name.nvcudmp")
  [[ $name != *-light ]] || vars+=("CUDA_COREDUMP_GENERATION_FLAGS=$light")
  [[ $name != *-shared ]] || vars+=("CUDA_COREDUMP_GENERATION_FLAGS=${light/skip_shared_memory,/}")
  local hangs= trigger=$name.pipe
  [[ $mode != hang && ! $program =~ stalls|barriers ]] || hangs=1
  [ -z "$hangs" ] || vars+=(CUDA_ENABLE_USER_TRIGGERED_COREDUMP=1 "CUDA_COREDUMP_PIPE=$trigger")
  rm -f "$trigger"
  (
    if [ "$name" = pair ]; then
      ulimit -Sc unlimited
      ulimit -Ss 8192
      echo 0x11 >/proc/self/coredump_filter
    elif [ "$name" = host-pointer-light ]; then
      # Only the list of mappings is wanted.
      ulimit -Sc unlimited
      echo 0 >/proc/self/coredump_filter
    else
      ulimit -Sc 0
    fi
    exec timeout 60 env -i "${vars[@]}" "./$program" "$mode"
  ) >"$out/$name.log" 2>&1 </dev/null &
  if [ -n "$hangs" ]; then
    for _ in {1..100}; do [ -p "$trigger" ] || sleep 0.1; done
    sleep 2
    echo dump | timeout 10 tee "$trigger" >/dev/null || true
  fi
  wait $! 2>/dev/null || true
  mv "$name.nvcudmp" "$out" || echo "$name: no dump" >&2
}

for program in $(selected | awk '{print $2}' | sort -u); do compile "$program" & done
wait
if command -v "${CLANG:-clang-22}" >/dev/null; then
  "${CLANG:-clang-22}" -x cuda --cuda-device-only --cuda-gpu-arch=sm_90 -nocudainc -nocudalib -g -O0 -c -o verbose_trap.cubin verbose_trap.cu
fi

while read -r name program mode; do
  echo "$name"
  dump "$name" "$program" "$mode" &
  while (($(jobs -rp | wc -l) >= ${JOBS:-1})); do wait -n || true; done
done < <(selected)
wait

if [[ $wanted == "  " || $wanted == *" descriptors "* ]]; then
  compile descriptors-plain
  ./descriptors-plain >"$out/descriptors.tsv"
fi

if [ -f "$out/host-pointer-light.nvcudmp" ]; then
  mv core* "$out/host-pointer.core" || echo "host-pointer-light: no host core" >&2
fi

if [ -f "$out/pair.nvcudmp" ]; then
  cp pair-host "$out"
  cp "$(ldd pair-host | awk '$1 == "libc.so.6" {print $3}')" "$out"
  mv core* "$out/pair.core" || echo "pair: no host core" >&2
fi

if command -v zstd >/dev/null; then
  find "$out" -maxdepth 1 -type f ! -name '*.log' ! -name '*.tsv' ! -name '*.zst' -exec zstd -19 -q -f --rm {} +
fi
