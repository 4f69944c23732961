# Functions that install a tool into its own folder under CUDACORE_TOOLS. Source it with bash.

export CUDACORE_TOOLS="${CUDACORE_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/cudacore-tools}"

# Runs an installer unless an earlier run of it finished.
once() {
    local folder="$CUDACORE_TOOLS/$1"
    shift
    [ -e "$folder/.installed" ] && return
    rm -rf "$folder"
    "$@"
    touch "$folder/.installed"
}
from_pypi() {
    once "$1" python3 -m pip install --quiet --no-deps --target "$CUDACORE_TOOLS/$1" "${@:2}"
}
from_conda() {
    once "$1" micromamba create --quiet --yes --prefix "$CUDACORE_TOOLS/$1" --channel conda-forge "${@:2}"
}
