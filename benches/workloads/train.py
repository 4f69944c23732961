"""A training step that ends in a bad read inside PyTorch. The argument scales its layers and its loader's threads."""

import ctypes
import mmap
import sys
import threading

import torch


def load_batches(wanted: threading.Event) -> None:
    wanted.wait()


def unreadable(rows: int, columns: int) -> torch.Tensor:
    tensor = torch.frombuffer(mmap.mmap(-1, 4 * rows * columns), dtype=torch.float32)
    ctypes.CDLL(None).mprotect(ctypes.c_void_p(tensor.data_ptr()), tensor.nbytes, 0)
    return tensor.view(rows, columns)


def train(scale: int) -> None:
    torch.manual_seed(0)
    torch.set_num_threads(4)
    for _ in range(2 * scale):
        threading.Thread(target=load_batches, args=(threading.Event(),), daemon=True).start()
    model = torch.nn.Sequential(torch.nn.ReLU(), *(torch.nn.Linear(1024, 1024) for _ in range(4 * scale)))
    optimizer = torch.optim.Adam(model.parameters())
    for batch in [torch.randn(8, 1024), unreadable(8, 1024)]:
        model(batch).square().mean().backward()
        optimizer.step()


train(int(sys.argv[1]))
