"""A CUDA graph that outlives one of its tensors."""

import torch


def decode():
    positions = torch.ones(4096, 4096).cuda()  # allocated
    state = torch.zeros(4096).cuda()
    step = torch.cuda.CUDAGraph()
    with torch.cuda.graph(step):
        state.add_(positions[2048])  # captured
    del positions
    torch.cuda.empty_cache()  # freed
    step.replay()  # launch
    torch.cuda.synchronize()


if __name__ == "__main__":
    decode()
