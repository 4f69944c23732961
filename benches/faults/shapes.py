"""The ways in which a kernel deals rows and columns out to its threads."""

from collections.abc import Callable
from dataclasses import dataclass
from math import prod
from random import Random

Dim3 = tuple[int, int, int]
GLOBAL_X = "blockIdx.x * blockDim.x + threadIdx.x"


@dataclass(frozen=True)
class Shape:
    """`opening` defines `row`, and `col` if there are columns. It leaves its braces open."""

    name: str
    grid: Dim3
    block: Dim3
    rows: int
    cols: int | None
    opening: list[str]
    library_call: str | None = None

    @property
    def threads(self) -> int:
        return prod(self.grid) * prod(self.block)


def _launch(rng: Random) -> tuple[int, int]:
    # A dump takes time for each resident thread, so few grids are large.
    blocks = rng.randint(100, 200) if rng.random() < 0.02 else rng.randint(1, 10)
    return blocks, rng.choice([32, 64, 64, 96, 128, 128, 256])


def _bounded(rng: Random, inside: str, outside: str) -> str:
    return rng.choice([f"if ({inside}) {{", f"if ({outside}) return;"])


def flat(rng: Random, index: str) -> Shape:
    blocks, threads = _launch(rng)
    opening = [f"{index} row = {GLOBAL_X};", _bounded(rng, "row < rows", "row >= rows")]
    return Shape("flat", (blocks, 1, 1), (threads, 1, 1), blocks * threads - rng.randrange(20), None, opening)


def grid_stride(rng: Random, index: str) -> Shape:
    blocks, threads = _launch(rng)
    rows = min(blocks * threads * rng.choice([2, 5, 16, 100]), 200_000) + rng.randrange(threads)
    opening = [f"for ({index} row = {GLOBAL_X}; row < rows; row += gridDim.x * blockDim.x) {{"]
    return Shape("grid_stride", (blocks, 1, 1), (threads, 1, 1), rows, None, opening)


def unrolled(rng: Random, index: str) -> Shape:
    blocks, threads = _launch(rng)
    items = rng.choice([2, 4, 8])
    striped = f"(blockIdx.x * {items} + item) * {threads} + threadIdx.x"
    blocked = f"({GLOBAL_X}) * {items} + item"
    opening = [
        "#pragma unroll",
        f"for (int item = 0; item < {items}; item++) {{",
        f"{index} row = {rng.choice([striped, blocked])};",
    ]
    rows = blocks * threads * items
    if rng.random() < 0.6:
        opening.append("if (row < rows) {")
        rows -= rng.randrange(30)
    return Shape("unrolled", (blocks, 1, 1), (threads, 1, 1), rows, None, opening)


def tiled_2d(rng: Random, index: str) -> Shape:
    width, height = rng.choice([(16, 16), (32, 4), (8, 8), (32, 8), (16, 4)])
    across, down = rng.randint(1, 3), rng.randint(2, 5)
    opening = [
        f"{index} col = {GLOBAL_X};",
        f"{index} row = blockIdx.y * blockDim.y + threadIdx.y;",
        _bounded(rng, "row < rows && col < cols", "row >= rows || col >= cols"),
    ]
    rows, cols = down * height - rng.randrange(3), across * width - rng.randrange(4)
    return Shape("tiled_2d", (across, down, 1), (width, height, 1), rows, cols, opening)


def tiled_3d(rng: Random, index: str) -> Shape:
    block = rng.choice([(8, 4, 4), (4, 4, 4), (16, 2, 2), (32, 2, 2)])
    grid = (rng.randint(1, 2), rng.randint(1, 3), rng.randint(2, 3))
    cols, height, depth = (blocks * threads for blocks, threads in zip(grid, block, strict=True))
    opening = [
        f"{index} col = {GLOBAL_X};",
        f"{index} y = blockIdx.y * blockDim.y + threadIdx.y;",
        f"{index} z = blockIdx.z * blockDim.z + threadIdx.z;",
        f"{index} row = z * {height} + y;",
        _bounded(rng, "row < rows && col < cols", "row >= rows || col >= cols"),
    ]
    return Shape("tiled_3d", grid, block, height * depth, cols - rng.randrange(2), opening)


def warp_per_row(rng: Random, index: str) -> Shape:
    blocks, threads = rng.randint(4, 10), rng.choice([64, 128, 256])
    opening = [
        f"{index} row = ({GLOBAL_X}) / 32;",
        _bounded(rng, "row < rows", "row >= rows"),
        f"for ({index} col = threadIdx.x % 32; col < cols; col += 32) {{",
    ]
    cols = rng.choice([24, 64, 80, 128, 768])
    return Shape("warp_per_row", (blocks, 1, 1), (threads, 1, 1), blocks * threads // 32, cols, opening)


def block_per_row(rng: Random, index: str) -> Shape:
    blocks, threads = rng.randint(8, 24), rng.choice([32, 64, 128])
    opening = [f"{index} row = blockIdx.x;", f"for ({index} col = threadIdx.x; col < cols; col += blockDim.x) {{"]
    cols = rng.choice([64, 100, 512, 1024, 4096])
    return Shape("block_per_row", (blocks, 1, 1), (threads, 1, 1), blocks, cols, opening)


def thread_per_row(rng: Random, index: str) -> Shape:
    outer = flat(rng, index)
    opening = [*outer.opening, f"for ({index} col = 0; col < cols; col++) {{"]
    return Shape("thread_per_row", outer.grid, outer.block, outer.rows, rng.choice([3, 4, 8, 17, 32]), opening)


def divided(rng: Random, index: str) -> Shape:
    blocks, threads = rng.randint(4, 10), rng.choice([128, 256])
    cols = rng.choice([3, 4, 8, 12, 16, 48])
    opening = [
        f"{index} element = {GLOBAL_X};",
        f"{index} row = element / cols;",
        f"{index} col = element % cols;",
        _bounded(rng, "row < rows", "row >= rows"),
    ]
    return Shape("divided", (blocks, 1, 1), (threads, 1, 1), blocks * threads // cols, cols, opening)


LIBRARY_CALLS = {
    "thrust_for_each": "thrust::for_each_n(thrust::device, first, {rows}, functor)",
    "thrust_transform": "thrust::transform(thrust::device, first, first + {rows}, out, functor)",
    "thrust_reduce": (
        "thrust::transform_reduce(thrust::device, first, first + {rows}, functor, 0.f, cuda::std::plus<>())"
    ),
    "cub_for": "cub::DeviceFor::Bulk({rows}, functor)",
}


def library(rng: Random, index: str) -> Shape:
    name, call = rng.choice(list(LIBRARY_CALLS.items()))
    rows = rng.randint(500, 5000)
    return Shape(name, (1, 1, 1), (1, 1, 1), rows, None, [f"{index} row = item;"], call.format(rows=rows))


ShapeMaker = Callable[[Random, str], Shape]
# In these, the lanes of a warp have different rows.
ROW_PER_LANE: list[ShapeMaker] = [flat, flat, grid_stride, grid_stride, unrolled, thread_per_row, divided]
OWN_KERNELS: list[ShapeMaker] = [
    *ROW_PER_LANE,
    tiled_2d,
    tiled_2d,
    tiled_3d,
    warp_per_row,
    block_per_row,
    block_per_row,
]
ALL: list[ShapeMaker] = [*OWN_KERNELS, library]
