#!/usr/bin/env bash
# Builds the wheel, the archive and the source package as a release does, but unoptimised, and tries each as a user would.
set -euo pipefail
cd "$(dirname "$0")/.."
source scripts/tools.sh
checkout=$PWD
target=$(realpath -m "${CARGO_TARGET_DIR:-target}")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
fail() {
    echo "$1" >&2
    exit 1
}

# Another linker rebuilds every dependency, hence a folder of its own and the quickest settings.
CARGO_INCREMENTAL=0 scripts/build-wheel.sh --quiet --out "$scratch" --target-dir "$target/wheel" \
    --config profile.dev.debug=false --config 'profile.dev.package."*".opt-level=0'
wheel=$(echo "$scratch"/*.whl)
audit=$(PYTHONPATH="$CUDACORE_TOOLS/auditwheel" python3 -m auditwheel show "$wheel" | tr '\n' ' ')
[[ $audit =~ consistent\ with\ the\ following\ platform\ tag:\ \"manylinux_2_([0-9]+)_ && ${BASH_REMATCH[1]} -le 28 ]] || fail "$audit"
scripts/test-release.sh "$wheel" "$(scripts/build-archive.sh "$wheel")"

python3 -m zipfile --extract "$wheel" "$scratch/wheel"
binary=$(echo "$scratch"/wheel/*.data/scripts/cudacore)
chmod +x "$binary"
! grep -rlF -e "$checkout/" -e "${CARGO_HOME:-$HOME/.cargo}/" "$scratch/wheel" || fail "the wheel names this machine's folders"
old=$CUDACORE_TOOLS/glibc2.28/x86_64-conda-linux-gnu/sysroot/lib64
scripts/smoke-test.sh "$old/ld-linux-x86-64.so.2" --inhibit-cache --library-path "$old" "$binary"

# Zig links the recorder too, and the live suite sees only the system linker's.
cd "$scratch"
cp "$checkout"/tests/live/record/programs/*.[ch] .
zstd -qd "$checkout/testdata/nvidia/freed-lineinfo-light.nvcudmp.zst" -o add.dump
compile() { gcc -rdynamic -I"$CUDACORE_TOOLS/cuda/targets/x86_64-linux/include" "$@"; }
compile libcuda.c -shared -fPIC -Wl,-Bsymbolic,-soname,libcuda.so.1 -o libcuda.so.1
compile -g memory.c ./libcuda.so.1 -o memory
! LD_LIBRARY_PATH=. "$binary" run --record --output recorded.txt -- ./memory device || fail "the job did not fault"
grep -q "freed.* memory.c:$(grep -n 'in device: freed' memory.c | cut -d: -f1)\b" recorded.txt || fail "$(cat recorded.txt)"

# The action installs a wheel that it is given, and otherwise its own source with pip.
act() {
    mkdir "$1"
    local name status=0
    local -a inputs=()
    while read -r name; do inputs+=("$name="); done < <(grep -o 'CUDACORE_INPUT_[A-Z_]*' "$checkout/action.yml")
    env "${inputs[@]}" CUDACORE_INPUT_{PASS_KNOWN,UPLOAD_DUMPS}=false CUDACORE_INPUT_FAIL_ON=new CUDACORE_INPUT_RUN='kill -SEGV $$' \
        RUNNER_TEMP="$PWD/$1" GITHUB_{OUTPUT,STEP_SUMMARY}="$PWD/$1/summary" GITHUB_PATH="$PWD/$1/path" "${@:2}" \
        "$checkout/scripts/action.sh" >"$1/log" 2>&1 || status=$?
    [ "$status" = 139 ] || fail "$(cat "$1/log")"
    "$checkout/scripts/smoke-test.sh" "$(cat "$1/path")/cudacore"
}
act from-wheel CUDACORE_INPUT_WHEEL="$wheel"

(cd "$checkout" && "$CUDACORE_TOOLS/maturin/bin/maturin" sdist --out "$scratch/sdist")
# With old file times, Cargo would take the checkout's build for this one.
tar --extract --touch --file sdist/*.tar.gz --directory sdist --strip-components=1
[ ! -e sdist/testdata ] || fail "the source package holds testdata"
# Sharing the checkout's built dependencies, this compiles only cudacore itself.
act from-source CUDACORE_INPUT_WHEEL="$PWD/sdist" CARGO_TARGET_DIR="$target" MATURIN_PEP517_ARGS='--profile dev'

# What the loader and an unwinder see of a binary's recorder, less addresses. Zig adds an old-style hash table.
recorder_of() {
    # shellcheck disable=SC2016 # The job's shell expands it.
    env -u LD_PRELOAD "$1" run --record --output /dev/null -- sh -c 'cp "$LD_PRELOAD" recorder.so'
    readelf --wide --dynamic recorder.so | awk '/^ 0x/ && $2 != "(HASH)" { $1 = ""; print /FLAGS|NEEDED/ ? $0 : $2 }'
    readelf --wide --segments recorder.so | awk '$2 ~ /^0x/ { $2 = $3 = $4 = $5 = $6 = ""; print }'
    readelf --wide --dyn-syms recorder.so | awk '$1 ~ /[0-9]:/ { print $4, $5, $7 == "UND", $8 }' | sort
    readelf --notes recorder.so | grep -o NT_GNU_BUILD_ID
}
recorder_of "$(cat from-source/path)/cudacore" >system.txt
recorder_of "$binary" >zig.txt
diff system.txt zig.txt || fail "the wheel's recorder differs from the system linker's"
