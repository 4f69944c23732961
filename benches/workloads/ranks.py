"""So many ranks, of which all wait for each other but rank 7, which waits for its data."""

import os
import sys
import threading
import time


def all_reduce() -> None:
    threading.Event().wait()


def next_batch() -> None:
    time.sleep(999)


def step(rank: int) -> None:
    threading.Thread(target=time.sleep, args=(999,), daemon=True).start()
    if rank == 7:
        next_batch()
    all_reduce()


if "RANK" in os.environ:
    step(int(os.environ["RANK"]))
for number in range(int(sys.argv[1])):
    os.posix_spawn(sys.executable, sys.orig_argv, {"RANK": str(number)})
os.wait()
