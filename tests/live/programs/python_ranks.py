"""Four ranks, of which one goes astray. The first argument says how they are started, and the second what it does."""

import ctypes
import multiprocessing
import os
import sys
import time
from multiprocessing.synchronize import Barrier


def meet(barrier: Barrier) -> None:
    barrier.wait()  # in meet


def plain(rank: int, barrier: Barrier) -> None:
    if rank == 2:
        meet(multiprocessing.Barrier(2))
    meet(barrier)


def distributed(rank: int) -> None:
    import torch
    import torch.distributed as dist

    dist.init_process_group("gloo", init_method=f"file://{os.getcwd()}/store", rank=rank, world_size=4)
    other, values = dist.new_group(), torch.ones(4)
    if rank == 2 and sys.argv[2] == "sleep":
        time.sleep(999)  # in sleep
    if rank == 2 and sys.argv[2] == "elsewhere":
        dist.all_reduce(values, group=other)  # in elsewhere
    if rank == 2 and sys.argv[2] == "crash":
        ctypes.string_at(8)  # in crash
    dist.all_reduce(values)  # in all_reduce


def main() -> None:
    if sys.argv[1] == "torchrun":
        distributed(int(os.environ["RANK"]))
    elif sys.argv[1] == "spawn":
        import torch.multiprocessing

        torch.multiprocessing.spawn(distributed, nprocs=4)
    else:
        barrier = multiprocessing.Barrier(4)
        ranks = [multiprocessing.Process(target=plain, args=(rank, barrier)) for rank in range(4)]
        for rank in ranks:
            rank.start()
        for rank in ranks:
            rank.join()


if __name__ == "__main__":
    main()
