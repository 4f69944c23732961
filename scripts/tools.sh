# Installs the compilers, headers and peer debuggers that the live suite and the benchmarks use, on Debian 12.
# It needs micromamba on PATH. Source it with bash, since it also sets CUDACORE_TOOLS.

# shellcheck source=scripts/installers.sh
source "$(dirname "${BASH_SOURCE[0]}")/installers.sh"

packages=(
    g++ gdb gdb-multiarch elfutils libc6-dbg dwz binutils musl-tools
    clang-22 clang-tools-22 lld-22 llvm-22 libc++-22-dev libc++abi-22-dev libclang-rt-22-dev
    g++-aarch64-linux-gnu qemu-user zstd lz4 xz-utils python3 python3-pip chromium time strace jq
    gfortran flang-22 bolt-22 patchelf libomp-22-dev libgoogle-glog-dev libabsl-dev libgoogle-perftools-dev libjemalloc-dev libmimalloc2.0
    libgtest-dev catch2
)
as_root=$([ "$(id -u)" = 0 ] || echo sudo)
if [ "$(dpkg-query -W -f '${db:Status-Status}\n' "${packages[@]}" 2>&1 | sort -u)" != installed ]; then
    $as_root apt-get update -qq
    $as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${packages[@]}"
fi

from_pypi cccl3 'nvidia-cuda-cccl==13.3.5.*' 'nvidia-cuda-runtime==13.5.*' 'nvidia-cuda-crt==13.5.*'
from_pypi cccl2 'nvidia-cuda-cccl-cu12==12.9.*' 'nvidia-cuda-runtime-cu12==12.9.*' 'nvidia-cuda-nvcc-cu12==12.9.*'
from_pypi py-spy 'py-spy==0.4.*'
from_pypi pystack 'pystack==1.7.*'
once jax python3 -m pip install --quiet --target "$CUDACORE_TOOLS/jax" 'jax==0.10.*'
once auditwheel python3 -m pip install --quiet --target "$CUDACORE_TOOLS/auditwheel" 'auditwheel==6.8.*'
once linters python3 -m pip install --quiet --target "$CUDACORE_TOOLS/linters" 'ruff==0.17.*' 'mypy==2.5.*'

# Only its headers are wanted, and not the ROCm that it depends on.
unpack_hip() {
    $as_root apt-get update -qq
    mkdir -p "$CUDACORE_TOOLS/hip"
    (cd "$CUDACORE_TOOLS/hip" && apt-get download -qq libamdhip64-dev && dpkg --extract ./*.deb .)
}
once hip unpack_hip

from_conda cuda cuda-nvcc cuda-gdb cuda-nvdisasm cuda-cuobjdump cuda-cudart-dev cuda-version=13.2
from_conda old-glibc sysroot_linux-64=2.17
from_conda glibc2.28 sysroot_linux-64=2.28
from_conda actionlint actionlint
from_conda shellcheck shellcheck=0.11
from_conda torch python=3.12 pytorch-cpu=2.7 'libblas=*=*openblas' numpy pytest pybind11
for version in 3.10 3.11 3.12 3.13 3.14 3.15; do
    from_conda "python$version" "python=$version"
done
for version in 3.13 3.14; do
    from_conda "python${version}t" "python-freethreading=$version"
done
for version in 3.10 3.12 3.14; do
    from_conda "python$version-aarch64" --platform linux-aarch64 "python=$version"
done
