"""Overruns a tensor. PyTorch's CPU build makes the tensors, and their records are then changed to say `cuda:0`."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

import torch

# The launch in tail-lineinfo-light: tail<<<2, 64>>>(IN, OUT, FIRST), which faults at IN + 16 MiB.
IN, OUT, FIRST = 0x7F0B16800000, 0x7F0B11E00000, 4194267
CPU, CUDA = b"\x00\xff", b"\x01\x00"

driver = ctypes.CDLL("libcuda.so.1")
driver.stand_in_function.restype = c_void_p


def allocate(address: int, size: int) -> None:
    driver.stand_in_place(c_uint64(address))
    assert driver.cuMemAlloc_v2(byref(c_uint64()), c_size_t(size)) == 0  # in allocate


def on_gpu(tensor: torch.Tensor, address: int) -> torch.Tensor:
    storage = tensor.untyped_storage()._cdata
    c_uint64.from_address(storage + 16).value = address
    # Each record has its device after a known word: the storage's deleter, and the tensor's count and type.
    fields = ctypes.string_at(tensor._cdata, 256)
    for device in (storage + 40, tensor._cdata + fields.rindex(tensor.numel().to_bytes(8, "little")) + 10):
        assert ctypes.string_at(device, 2) == CPU
        ctypes.memmove(device, CUDA, 2)
    return tensor


class Layer(torch.nn.Module):
    def __init__(self, rows: int) -> None:
        super().__init__()
        self.register_buffer("weight", torch.empty(rows, 1024))
        on_gpu(self.weight, IN)


def main(rows: int) -> None:
    assert driver.cuInit(0) == 0
    allocate(IN, 16 << 20)
    allocate(OUT, 4096)
    layers, result = [Layer(rows)], on_gpu(torch.empty(2, 64), OUT)
    values = (c_uint64 * 3)(IN, OUT, FIRST)
    parameters = (c_void_p * 3)(*(ctypes.addressof(values) + 8 * index for index in range(3)))
    tail = c_void_p(driver.stand_in_function(b"_Z4tailPKfPfl", 3))
    assert driver.cuLaunchKernel(tail, 2, 1, 1, 64, 1, 1, 0, None, parameters, None) == 0  # in main
    driver.stand_in_fault(b"tail.dump")
    driver.cuCtxSynchronize()
    print(layers, result)


main(int(sys.argv[1]))
