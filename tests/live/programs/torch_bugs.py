"""Bugs that end inside PyTorch. The first argument names one."""

import ctypes
import mmap
import sys

import torch

SIZE = 1 << 24


def with_hole(start: int) -> torch.Tensor:
    """A tensor of which one half cannot be read."""
    tensor = torch.frombuffer(mmap.mmap(-1, SIZE), dtype=torch.float32)
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(tensor.data_ptr() + start), SIZE // 2, 0)
    return tensor


def add() -> None:
    # The calling thread takes the first half, and a worker the second.
    torch.set_num_threads(2)
    values = with_hole(SIZE // 2 if sys.argv[2] == "worker" else 0)
    weights = torch.zeros(4, 3, dtype=torch.bfloat16)[1:]
    deep, nowhere = torch.zeros(1, 2, 1, 2, 1, 2, dtype=torch.int64), torch.empty(5, device="meta")
    layer = torch.nn.Linear(2, 7)
    print(weights.data_ptr(), flush=True)
    print(values + 1, deep, nowhere, layer)  # in add


def sine() -> None:
    torch.sin(with_hole(0))  # in sine


globals()[sys.argv[1]]()
