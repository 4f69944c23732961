"""A healthy and a crashing JAX job. A comment at the end of a line marks what the report must say of that line."""

import cupy
import jax

from entry import run_one_of

BYTES = 256 << 20


def jit() -> None:
    assert jax.default_backend() == "gpu"
    step = jax.jit(lambda x: jax.lax.fori_loop(0, 10, lambda _, y: y + y.min(), x) / 1024)
    x = jax.numpy.ones(1024)
    for _ in range(100):
        x = step(x)
    assert x.tolist() == [1] * 1024


def borrowed() -> None:
    """XLA clamps every index, so the fault needs memory that JAX does not own."""
    assert jax.default_backend() == "gpu"
    pointer = cupy.cuda.runtime.malloc(BYTES)  # allocated
    middle = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(pointer, BYTES, None, 0), BYTES // 2)
    x = jax.dlpack.from_dlpack(cupy.ndarray((1024,), cupy.float32, middle))
    assert x.unsafe_buffer_pointer() == middle.ptr, "JAX made a copy"
    double = jax.jit(lambda x: x * 2)
    double(x).block_until_ready()
    cupy.cuda.runtime.free(pointer)  # freed
    double(x).block_until_ready()  # launch


if __name__ == "__main__":
    run_one_of(jit, borrowed)
