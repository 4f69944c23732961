"""Another bug that ends in the kernel of decode.py: a row beyond its table."""

import engine
import torch


def prefill() -> None:
    positions = torch.ones(2 << 20, 32).cuda()  # allocated
    state = torch.zeros(32).cuda()
    engine.add_row(state, positions, 1 << 29)  # launch
    torch.cuda.synchronize()


if __name__ == "__main__":
    prefill()
