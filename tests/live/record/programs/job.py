"""Frees memory and then launches on it, through ctypes. It takes how many other stacks launch first, and a mode."""

import ctypes
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p
from typing import Any

# The launch in freed-lineinfo-light: add<<<1, 32>>>(X, OUT), which faults at X.
X, OUT = 0x7F44E6000000, 0x7F4501E00000

driver = ctypes.CDLL("libcuda.so.1")
driver.stand_in_function.restype = c_void_p
add = c_void_p(driver.stand_in_function(b"_Z3addPKfPf", 2))


def allocate(address: int) -> c_uint64:
    start = c_uint64()
    driver.stand_in_place(c_uint64(address))
    assert driver.cuMemAlloc_v2(byref(start), c_size_t(32 << 20)) == 0  # in allocate
    return start


def release(start: c_uint64) -> None:
    assert driver.cuMemFree_v2(start) == 0  # in release


def launch(address: int) -> None:
    values = (c_uint64 * 2)(address, OUT)
    parameters = (c_void_p * 2)(ctypes.addressof(values), ctypes.addressof(values) + 8)
    assert driver.cuLaunchKernel(add, 1, 1, 1, 32, 1, 1, 0, None, parameters, None) == 0  # in launch


def generate(count: int) -> None:
    """Long names fill the store of stacks sooner. Each function is freed, so the next may get its address."""
    for number in range(count):
        name = f"generated_{number}_{'x' * 100}"
        source = f"def {name}(): launch(X + 4)\n{name}()"
        scope = {"launch": launch, "X": X}
        exec(compile(source, f"{name}.py", "exec"), scope)  # noqa: S102
        scope.clear()


def namesakes() -> None:
    """Their names and files differ only in the middle, and each takes the address of the last. The 30th is guilty."""
    release(allocate(X))
    for number in range(11, 31):
        name = f"op{number}_forward"
        scope: dict[str, Any] = {"launch": launch}
        exec(compile(f"def {name}(x): launch(x)", f"/ops/{number}/kernel.py", "exec"), scope)  # noqa: S102
        scope[name](X if number == 30 else X + 4)
        scope.clear()


def two_callers() -> None:
    release(allocate(X))
    launch(X)  # in two_callers
    for _ in range(100):
        launch(X)


def step() -> None:
    release(allocate(X))
    launch(X)  # in step


def main() -> None:
    assert driver.cuInit(0) == 0
    allocate(OUT)
    generate(int(sys.argv[1]))
    globals()[sys.argv[2]]()  # in main
    driver.stand_in_fault(b"add.dump")
    driver.cuCtxSynchronize()


main()
