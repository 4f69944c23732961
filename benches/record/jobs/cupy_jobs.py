"""A healthy and a crashing CuPy job. A comment at the end of a line marks what the report must say of that line."""

import cupy
import numpy

from entry import run_one_of

FETCH = """
extern "C" __global__ void fetch(const float* x, long long first, float* out) {
  out[threadIdx.x] = x[first + threadIdx.x];
}
"""


def arrays() -> None:
    x = cupy.arange(1024, dtype=cupy.float32) * 2
    out = cupy.empty(32, cupy.float32)
    cupy.RawKernel(FETCH, "fetch")((1,), (32,), (x, numpy.int64(100), out))
    assert out.tolist() == list(range(200, 264, 2))
    del x, out
    cupy.get_default_memory_pool().free_all_blocks()


def overrun() -> None:
    fetch = cupy.RawKernel(FETCH, "fetch", options=("-lineinfo",))
    out = cupy.empty(32, cupy.float32)
    x = cupy.zeros(16 << 20, cupy.float32)  # allocated
    fetch((1,), (32,), (x, numpy.int64(16 << 30), out))  # launch
    cupy.cuda.Device().synchronize()


if __name__ == "__main__":
    run_one_of(arrays, overrun)
