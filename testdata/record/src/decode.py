"""A CUDA graph that outlives one of its tensors."""

import engine
import torch


def decode() -> None:
    positions = torch.ones(2 << 20, 32).cuda()  # allocated
    state = torch.zeros(32).cuda()
    engine.add_row(state, positions, 16)
    step = engine.Graph()
    with step.capture():
        engine.add_row(state, positions, 1 << 20)  # captured
    del positions
    torch.cuda.empty_cache()  # freed
    step.replay()  # launch
    torch.cuda.synchronize()


if __name__ == "__main__":
    decode()
