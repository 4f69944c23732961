#!/usr/bin/env bash
# The GitHub Action. action.yml passes its inputs as CUDACORE_INPUT_* variables, and uploads the folders that this names.
set -euo pipefail

refuse() {
    echo "::error title=cudacore::$1"
    exit 2
}
output() { echo "$1=$2" >>"$GITHUB_OUTPUT"; }

[[ $CUDACORE_INPUT_PASS_KNOWN =~ ^(true|false)$ ]] || refuse "pass-known must be true or false"
[[ $CUDACORE_INPUT_UPLOAD_DUMPS =~ ^(true|false)$ ]] || refuse "upload-dumps must be true or false"
[[ $CUDACORE_INPUT_FAIL_ON =~ ^(new|any|never)$ ]] || refuse "fail-on must be new, any or never"
[[ -n $CUDACORE_INPUT_RUN$CUDACORE_INPUT_DUMPS && (-z $CUDACORE_INPUT_RUN || -z $CUDACORE_INPUT_DUMPS) ]] || refuse "give either run or dumps"
[[ -n $CUDACORE_INPUT_RUN || $CUDACORE_INPUT_TIMEOUT$CUDACORE_INPUT_DUMP_DIR$CUDACORE_INPUT_PASS_KNOWN = false ]] ||
    refuse "timeout, dump-dir and pass-known go with run, and not with dumps"

scratch=$(mktemp -d "$RUNNER_TEMP/cudacore.XXXXXX")
reports=$scratch/report
mkdir "$reports"

options=()
for extension in json html md xml txt; do
    options+=(--output "$reports/crashes.$extension")
done
[ "$CUDACORE_INPUT_FAIL_ON" = never ] || options+=(--fail-on "$CUDACORE_INPUT_FAIL_ON")
while read -r baseline; do
    if [ -e "$baseline" ]; then
        options+=(--baseline "$baseline")
        has_baseline=true
    elif [ -n "$baseline" ]; then
        # A project has none on its first day, and a missing one can only make the gate stricter.
        echo "::warning title=cudacore::the baseline $baseline does not exist, so its crashes count as new"
    fi
done <<<"$CUDACORE_INPUT_BASELINE"
[[ $CUDACORE_INPUT_PASS_KNOWN = false || -z ${has_baseline-} ]] || options+=(--pass-known)
[ -z "$CUDACORE_INPUT_TIMEOUT" ] || options+=(--timeout "$CUDACORE_INPUT_TIMEOUT")
# xargs splits at white space and honours quotes, but expands nothing.
xargs -r printf '%s\0' <<<"$CUDACORE_INPUT_ARGS" >"$scratch/args" || refuse "args has an unmatched quote"
while IFS= read -r -d '' word; do
    options+=("$word")
done <"$scratch/args"

if [ -n "$CUDACORE_INPUT_WHEEL" ] || ! command -v cudacore >/dev/null; then
    python3 -m pip install --quiet --no-deps --target "$scratch/tool" -- "${CUDACORE_INPUT_WHEEL:-$GITHUB_ACTION_PATH}" ||
        refuse "cannot install cudacore; give a wheel for this machine, or put cudacore on PATH"
    PATH=$scratch/tool/bin:$PATH
    echo "$scratch/tool/bin" >>"$GITHUB_PATH"
fi

if [ -n "$CUDACORE_INPUT_RUN" ]; then
    dumps=${CUDACORE_INPUT_DUMP_DIR:-$scratch/dumps}
    printf '%s\n' "$CUDACORE_INPUT_RUN" >"$scratch/run.sh"
    # The shell and flags of a workflow's own `shell: bash`.
    words=(run "${options[@]}" --dump-dir "$dumps" -- bash --noprofile --norc -eo pipefail "$scratch/run.sh")
else
    dumps=$CUDACORE_INPUT_DUMPS
    words=(batch "${options[@]}" -- "$dumps")
fi
# A runner cancels a step by a signal to this script alone. With job control, cudacore and its job get a group to pass it to.
set -m
cudacore "${words[@]}" &
group=$!
set +m
trap 'kill -INT -- -$group || true' INT
trap 'kill -TERM -- -$group || true' TERM
# A signal ends a wait early.
while kill -0 $group 2>/dev/null; do wait $group || true; done
status=0
wait $group || status=$?

output status "$status"
if [ ! -s "$reports/crashes.json" ]; then
    echo "::error title=cudacore::no report was written; the log says why"
    exit $((status ? status : 2))
fi
dumps=$(realpath -m -- "$dumps")
output report-dir "$reports"
output dump-dir "$dumps"
[ "$CUDACORE_INPUT_UPLOAD_DUMPS" = false ] || output dumps-to-upload "$dumps"
# A GPU container may have no jq. Only a group's own fields are indented by six spaces and have these values.
output crashes "$(awk '/^      "count": / { sum += $2 } END { print sum + 0 }' "$reports/crashes.json")"
output new-groups "$(awk '/^      "status": "new"/ { sum++ } END { print sum + 0 }' "$reports/crashes.json")"

# A crashed program's strings must not be taken for workflow commands.
token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')
printf '::stop-commands::%s\n%s\n::%s::\n' "$token" "$(cat "$reports/crashes.txt")" "$token"

# GitHub drops a step's whole summary past 1 MiB. The report alone fits, but the command may have written there too.
echo >>"$GITHUB_STEP_SUMMARY"
if (($(cat "$GITHUB_STEP_SUMMARY" "$reports/crashes.md" | wc -c) <= 1024 * 1024)); then
    cat "$reports/crashes.md" >>"$GITHUB_STEP_SUMMARY"
else
    printf '%s\nThe report does not fit here. It is in the log.\n' "$(head -n 1 "$reports/crashes.md")" >>"$GITHUB_STEP_SUMMARY"
fi
exit "$status"
