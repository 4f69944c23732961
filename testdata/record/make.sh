#!/bin/bash
# Remakes the GPU dumps and records in OUTDIR, with a log of each run. CASEs limit it to those, and JOBS runs so many at once.
# Needs an sm_90 GPU, nvcc, PyTorch with Triton, and the right to write to /src (or $BUILD_DIR), the path that the dumps record.
# Without a zstd command, the dumps and the program are left for `zstd -19 --rm` elsewhere.
set -euo pipefail
[ $# -ge 2 ] || { echo "usage: $0 CUDACORE OUTDIR [CASE...]" >&2; exit 2; }
cudacore=$(realpath "$1")
mkdir -p "$2"
out=$(realpath "$2")
shift 2
build_dir=${BUILD_DIR:-/src}
mkdir -p "$build_dir"
cp -r "$(dirname "$0")"/src/* "$build_dir"
cd "$build_dir"

nvcc -std=c++17 -arch=sm_90 -O1 -g -lineinfo -cudart shared -Xcompiler "-fdebug-prefix-map=$PWD=/src" -o launches launches.cu -lcuda
nvcc -arch=sm_90 -lineinfo -cudart shared -o batches batches.cu
cp launches "$out"
cases=("$@")
[ $# -gt 0 ] || mapfile -t cases < <(printf '%s\n' decode prefill pages sweep batches; ./launches)

record() {
  local name=$1 dumps=dumps/$1 command=(./launches "$1")
  [ ! -f "$name.py" ] || command=(python3 "$name.py")
  [ ! -f "$name.cu" ] || command=("./$name")
  # Nothing else of this environment may end up in the files.
  local vars=("PATH=$PATH" "HOME=$PWD" "PYTHONPATH=$PWD/site-packages" "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}")
  [ -z "${TRITON_LIBCUDA_PATH:-}" ] || vars+=("TRITON_LIBCUDA_PATH=$TRITON_LIBCUDA_PATH")
  rm -rf "$dumps"
  rm -f "$out/$name".{nvcudmp,nvcudmp.zst,record.zst}
  timeout -k 5 60 env -i "${vars[@]}" "$cudacore" run --record --dump-dir "$dumps" -- "${command[@]}" \
    >"$out/$name.log" 2>&1 </dev/null || true
  mv "$dumps"/*.nvcudmp "$out/$name.nvcudmp" 2>/dev/null || echo "$name: no dump" >&2
  mv "$dumps"/*.record.zst "$out/$name.record.zst" 2>/dev/null || echo "$name: no record" >&2
}

for name in "${cases[@]}"; do
  echo "$name"
  record "$name" &
  while (($(jobs -rp | wc -l) >= ${JOBS:-1})); do wait -n || true; done
done
wait

if command -v zstd >/dev/null; then
  find "$out" -maxdepth 1 -type f \( -name '*.nvcudmp' -o -name launches \) -exec zstd -19 -T0 -q -f --rm {} +
fi

for name in "${cases[@]}"; do
  [[ -f $out/$name.record.zst && (-f $out/$name.nvcudmp || -f $out/$name.nvcudmp.zst) ]] || exit 1
done
