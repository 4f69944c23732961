"""A kernel's loop runs on past the end of a tensor that the script's top level made."""

import torch
import triton
import triton.language as tl


@triton.jit
def fill(values: tl.tensor, count: tl.tensor) -> None:
    for start in range(0, count, 32):
        tl.store(values + start + tl.arange(0, 32), 1.0)


values = torch.empty(32 << 20, device="cuda")  # allocated
fill[(1,)](values[-4096:], 1 << 24, num_warps=1)  # launch
torch.cuda.synchronize()
