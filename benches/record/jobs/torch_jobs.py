"""Healthy and crashing PyTorch jobs. A comment at the end of a line marks what the report must say of that line.

The crashing ones run their kernels once beforehand: the driver can give up its dump while it loads a module.
"""

import multiprocessing
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import torch

from entry import assert_recorded, run_one_of

LARGE, SMALL = 64 << 20, 1024


def _count_on_gpu(times: int = 100) -> None:
    x = torch.zeros(SMALL, device="cuda")
    for _ in range(times):
        x.add_(1)
    assert x.cpu().tolist() == [times] * SMALL
    assert_recorded()


def _count_on_cpu() -> None:
    assert torch.ones(SMALL).sum().item() == SMALL


def _in_forked_children(work: Callable[[], None]) -> None:
    children = [multiprocessing.get_context("fork").Process(target=work) for _ in range(2)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0, 0]


def _sum_from_loader() -> None:
    rows = torch.utils.data.TensorDataset(torch.arange(256))
    loader = torch.utils.data.DataLoader(rows, 32, num_workers=2, pin_memory=True, multiprocessing_context="fork")
    assert sum(batch.cuda(non_blocking=True).sum().item() for (batch,) in loader) == sum(range(256))


def fork_after() -> None:
    _count_on_gpu()
    _sum_from_loader()
    _in_forked_children(_count_on_cpu)
    _count_on_gpu()


def fork_before() -> None:
    _in_forked_children(_count_on_gpu)
    _sum_from_loader()


def threads() -> None:
    together = threading.Barrier(16, timeout=20)

    def work() -> None:
        with torch.cuda.stream(torch.cuda.Stream()):
            together.wait()
            _count_on_gpu(1000)

    _count_on_gpu()
    with ThreadPoolExecutor(together.parties) as pool:
        for worker in [pool.submit(work) for _ in range(together.parties)]:
            worker.result()


def profiler() -> None:
    _count_on_gpu()
    activities = [torch.profiler.ProfilerActivity.CPU, torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities) as profile:
        _count_on_gpu(100)
    on_gpu = [event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA]
    kernels = sum("elementwise_kernel" in event.name for event in on_gpu)
    # The profiler drops the first few if the GPU's clock is behind the host's.
    assert kernels >= 50, f"the profiler saw {kernels} of 101 kernels"
    _count_on_gpu()


def graphs() -> None:
    x = torch.zeros(SMALL, device="cuda")
    for _ in range(3):
        step = torch.cuda.CUDAGraph()
        with torch.cuda.graph(step):
            x.add_(torch.ones_like(x))
        for _ in range(100):
            step.replay()
        torch.cuda.synchronize()
    assert x.cpu().tolist() == [300] * SMALL


def _borrow_middle(owner: torch.Tensor) -> torch.Tensor:
    """A view that does not keep its memory alive. The edges of a freed block may stay mapped, or be reused."""
    pointer = owner[LARGE // 2 :].data_ptr()
    interface = {"data": (pointer, False), "shape": (SMALL,), "typestr": "<f4", "version": 2}
    return torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")


def expandable() -> None:
    state = torch.zeros(SMALL, device="cuda")
    bias = torch.ones(LARGE, device="cuda")  # allocated
    state.add_(bias[:SMALL])
    step = torch.cuda.CUDAGraph()
    with torch.cuda.graph(step):
        state.add_(bias[:SMALL])  # captured
    del bias
    torch.cuda.empty_cache()  # freed
    step.replay()  # launch
    torch.cuda.synchronize()


def malloc_async() -> None:
    state = torch.zeros(SMALL, device="cuda")
    cache = torch.ones(LARGE, device="cuda")  # allocated
    stale = _borrow_middle(cache)
    state.add_(stale)
    del cache  # freed
    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    state.add_(stale)  # launch
    torch.cuda.synchronize()


def backward() -> None:
    weights = torch.ones(SMALL, device="cuda", requires_grad=True)
    for index in (0, 1 << 30):
        ids = torch.arange(64, device="cuda")
        loss = weights.gather(0, ids).sum()
        # Autograd does not notice a change through `.data`.
        ids.data[9] = index
        weights.grad = None
        loss.backward()  # launch
        torch.cuda.synchronize()


def second_thread() -> None:
    state = torch.zeros(SMALL, device="cuda")
    cache = torch.ones(LARGE, device="cuda")  # allocated
    stale = _borrow_middle(cache)
    state.add_(stale)
    torch.cuda.synchronize()
    del cache
    torch.cuda.empty_cache()  # freed

    def work() -> None:
        state.add_(stale)  # launch

    worker = threading.Thread(target=work)
    worker.start()
    worker.join()
    torch.cuda.synchronize()


if __name__ == "__main__":
    run_one_of(fork_after, fork_before, threads, profiler, graphs, expandable, malloc_async, backward, second_thread)
