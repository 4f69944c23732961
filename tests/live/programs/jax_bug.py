"""Runs a compiled function on memory that is gone."""

import ctypes
import mmap

import jax
import numpy

SIZE = 1 << 24


def main() -> None:
    memory = mmap.mmap(-1, SIZE)
    values = jax.device_put(numpy.frombuffer(memory, numpy.float32), may_alias=True)
    step = jax.jit(lambda x: x * 2 + 1)
    step(values).block_until_ready()
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(values.unsafe_buffer_pointer()), SIZE, 0)
    step(values).block_until_ready()  # in main


main()
