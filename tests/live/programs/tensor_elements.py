"""Prints parts of tensors and arrays as `EXPRESSION = VALUE`, and aborts."""

import os

import numpy
import torch

cube = torch.arange(-12, 12).reshape(2, 3, 4)
turned = cube.to(torch.int16).permute(2, 0, 1)[1:]
deep = torch.arange(64, dtype=torch.uint8).reshape(2, 2, 2, 2, 2, 2).mul(4)
reals = [torch.tensor([0.1, -2.5, float("inf"), float("nan")], dtype=it) for it in (torch.half, torch.bfloat16)]
batch = {"mask": cube[0] > -7, "loss": torch.tensor(0.3), "wide": torch.tensor([1e-300], dtype=torch.float64)}
spread = torch.tensor([7, -8], dtype=torch.int32).expand(3, 2)
grid = numpy.arange(12, dtype=numpy.float32).reshape(3, 4).T[::-1]
large = numpy.array([2**64 - 1], numpy.uint64)
long = torch.arange(1 << 24, dtype=torch.int32)
swapped, nowhere = numpy.ones(2, ">i4"), torch.empty(5, device="meta")[1:]
masked, square = numpy.ma.array([1, 2], mask=[0, 1]), numpy.matrix([[1, 2]])
negated = torch.tensor([1 + 2j]).conj().imag
with torch.inference_mode():
    inferred = torch.ones(2)

EXPRESSIONS = """cube[...] cube[1] cube[-1,2,-4] cube[1][2][3] cube[:,1] cube[0,1:,:-1] cube[0,-9:9,2:1] cube[5:]
turned[:] deep[1,0,1,:,1] reals[0][:] reals[1][:] batch['mask'][1] batch['loss'][...] batch['wide'][0] spread[:]
grid[:] grid[1,2] grid[1:3][0] large[0] long[8000000] inferred[:]"""
for expression in EXPRESSIONS.split():
    print(expression, "=", eval(expression).tolist(), flush=True)
os.abort()
