"""Parks a thread in each way that Python can be entered, writes faulthandler's view of them, and crashes."""

import _thread
import asyncio
import ctypes
import faulthandler
import os
import sys
import threading
from collections.abc import Callable, Iterator

ready, signal_ready = os.pipe()
gate = _thread.allocate_lock()


def park() -> int:
    # One line, so that the thread is at it whenever the main thread looks.
    return os.write(signal_ready, b"x") + gate.acquire()


def numbers() -> Iterator[int]:
    yield 1
    yield park()


def delegating() -> Iterator[int]:
    yield from numbers()


def in_generator() -> None:
    sum(delegating())


async def fetch() -> None:
    await asyncio.sleep(0)
    park()


async def serve() -> None:
    await fetch()


def in_coroutine() -> None:
    asyncio.run(serve())


def by_key(item: int) -> int:
    compare = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(lambda _a, _b: park())
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, compare)
    return item


def in_callback() -> None:
    sorted([1], key=by_key)


class Schicht:
    def __init__(self, is_last: bool) -> None:
        if is_last:
            self.größe()

    def größe(self) -> None:
        park()


def in_constructor() -> None:
    # The interpreter specialises a call that it has often made.
    for count in range(5000):
        Schicht(count == 4999)


def descend(depth: int) -> int:
    return descend(depth - 1) if depth else park()


def crash(address: int) -> None:
    with open("faulthandler.txt", "w") as log:
        (faulthandler.dump_traceback(log), ctypes.string_at(address))  # type: ignore[func-returns-value]  # in crash


def main() -> None:
    gate.acquire()
    bodies: list[Callable[[], object]] = [in_generator, in_coroutine, in_callback, in_constructor, lambda: descend(20)]
    for body in bodies:
        threading.Thread(target=body, daemon=True).start()
        os.read(ready, 1)
    if "damage" in sys.argv:
        # The length of the name of the function in which all other threads are.
        ctypes.c_ssize_t.from_address(id(park.__code__.co_name) + object.__basicsize__).value = -1
    crash(8)


main()
