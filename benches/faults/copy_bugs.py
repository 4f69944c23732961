"""Bugs in copies by the tensor memory accelerator (TMA): through a tensor map, and of plain bytes."""

from dataclasses import dataclass
from random import Random

from source import MARK, Program, program_text, when

TENSOR_TYPES = [("FLOAT16", 2), ("BFLOAT16", 2), ("FLOAT32", 4), ("UINT8", 1)]


@dataclass(frozen=True)
class Copy:
    """Each block copies `tiles` tiles. `position` says where tile `t` is, for the kernel and the replay alike."""

    stores: bool
    blocks: int
    tiles: int
    tile_bytes: int
    parameters: str
    arguments: str
    position: list[str]
    instruction: str
    setup: list[str]
    observation: str
    traits: tuple[str, ...]
    small_memory: bool


def _program(rng: Random, copy: Copy) -> Program:
    threads = rng.choice([32, 128, 128, 160, 256])
    issuer = rng.choice([0, 0, threads - 32, rng.randrange(threads)])
    if copy.stores:
        step = [
            f"for (int i = threadIdx.x; i < {copy.tile_bytes // 4}; i += blockDim.x) tile[i] = sum += t;",
            "fence_async();",
            "__syncthreads();",
            f"if (threadIdx.x == {issuer}) {{",
            *copy.position,
            copy.instruction + MARK,
            "await_stores();",
            "}",
        ]
    else:
        step = [
            f"if (threadIdx.x == {issuer}) {{",
            *copy.position,
            f"barrier_expect(&full, {copy.tile_bytes});",
            copy.instruction + MARK,
            "}",
            f"{rng.choice(['wait_timed', 'wait_sleeping'])}(&full, t & 1);",
            f"for (int i = threadIdx.x; i < {copy.tile_bytes // 4}; i += blockDim.x) sum += tile[i];",
        ]
    lines = [
        f"__global__ void copy_tiles({copy.parameters}, float* out, int tiles) {{",
        f"__shared__ alignas(1024) float tile[{copy.tile_bytes // 4}];",
        *when(
            not copy.stores,
            "__shared__ uint64_t full;",
            "if (threadIdx.x == 0) barrier_init(&full, 1);",
            "fence_async();",
        ),
        "__syncthreads();",
        "int block = blockIdx.x;",
        "float sum = 0;",
        "for (int t = 0; t < tiles; t++) {",
        *step,
        "__syncthreads();",
        "}",
        "out[blockIdx.x * blockDim.x + threadIdx.x] = sum;",
        "}",
        "",
        "void run(Trial& trial) {",
        "Memory& memory = trial.memory;",
        "Answer& answer = trial.answer;",
        "answer.line = FAULT_LINE;",
        f"answer.grid = {copy.blocks};",
        f"answer.block = {threads};",
        "trial.load(copy_tiles);",
        f"float* out = memory.array<float>({copy.blocks * threads});",
        *copy.setup,
        "Observer observer(memory, answer);",
        f"for (int block = 0, tiles = {copy.tiles}; block < {copy.blocks}; block++) {{",
        f"observer.thread = {{block, {issuer}}};",
        "for (int t = 0; t < tiles; t++) {",
        *copy.position,
        copy.observation,
        "}",
        "}",
        "if (answer.guilty.empty()) return;",
        "trial.write_answer();",
        f"copy_tiles<<<answer.grid, answer.block>>>({copy.arguments}, out, {copy.tiles});",
        "trial.await_fault();",
        "}",
    ]
    traits = ("store" if copy.stores else "load", *copy.traits)
    return Program(program_text(lines), traits, small_memory=copy.small_memory)


def tensor_copy(rng: Random) -> Program:
    """The tensor map overstates its tensor, or outlives it."""
    stores, freed, batched, map_in_memory = (rng.random() < share for share in (0.3, 0.35, 0.35, 0.15))
    type_name, size = rng.choice(TENSOR_TYPES)
    box_width, box_rows = rng.choice([64, 128]) // size, rng.choice([16, 32, 64])
    blocks, tiles = rng.randint(3, 12), rng.randint(1, 6)
    width = box_width * rng.choice([8, 32, 128])
    rows_per_block = box_rows * rng.choice([1, 4, 32])
    block_bytes = rows_per_block * width * size
    blocks_allocated = blocks if freed else rng.randint(blocks // 2, blocks - 1)
    claimed = blocks * rng.choice([1, 1, 64]) if not freed else blocks
    if batched:
        sizes, box = f"{width}, {rows_per_block}, {claimed}", f"{box_width}, {box_rows}, 1"
        position = f"int x = t * {box_width}, y = {rows_per_block - box_rows}, z = block;"
        coordinates, row = "x, y, z", f"long(z) * {rows_per_block} + y"
    else:
        sizes, box = f"{width}, {claimed * rows_per_block}", f"{box_width}, {box_rows}"
        position = f"int x = t * {box_width}, y = block * {rows_per_block};"
        coordinates, row = "x, y", "long(y)"
    swizzle = rng.choice(["NONE", f"{box_width * size}B"])
    description = f"CU_TENSOR_MAP_DATA_TYPE_{type_name}, {size}, {{{sizes}}}, {{{box}}}"
    offset = f"(({row}) * {width} + x) * {size}"
    pointer = "map" if map_in_memory else "&map"
    places = f"Place::{rng.choice(['plain', 'plain', 'pool'])}, Place::segment_end"
    setup = [
        *when(map_in_memory, "auto stored = memory.mirror<CUtensorMap>(1);"),
        f"char* tensor = memory.array<char>({blocks_allocated * block_bytes}, trial.by_attempt({{{places}}}));",
        f"CUtensorMap map = tensor_map(tensor, {description}, CU_TENSOR_MAP_SWIZZLE_{swizzle});",
        *when(map_in_memory, "memcpy(stored.host, &map, sizeof map);"),
        *when(freed, "memory.release(tensor);"),
    ]
    copy = Copy(
        stores=stores,
        blocks=blocks,
        tiles=tiles,
        tile_bytes=box_width * box_rows * size,
        parameters="const CUtensorMap* map" if map_in_memory else "const __grid_constant__ CUtensorMap map",
        arguments="stored.device" if map_in_memory else "map",
        position=[position],
        instruction=f"tensor_store({pointer}, tile, {coordinates});"
        if stores
        else f"tensor_load(tile, {pointer}, &full, {coordinates});",
        setup=setup,
        observation=f"observer.copy(tensor, {offset}, {box_width * size}, {box_rows}, {width * size});",
        traits=(
            "freed" if freed else "overstated",
            "3d" if batched else "2d",
            "map_in_memory" if map_in_memory else "map_in_parameter",
        ),
        small_memory=blocks * block_bytes < 8 << 20,
    )
    return _program(rng, copy)


def bulk_copy(rng: Random) -> Program:
    """The stride is too large, a page number is stale, or the buffer was freed."""
    stores, bug = rng.random() < 0.3, rng.choice(["stride", "page", "page", "freed"])
    blocks, tiles, tile_bytes = rng.randint(3, 12), rng.randint(1, 6), rng.choice([512, 2048, 4096, 16_384])
    pages = blocks * tiles * rng.choice([1, 50])
    place = "trial.by_attempt({Place::plain, Place::segment_end})"
    setup = [f"char* buffer = memory.array<char>({pages * tile_bytes}, {place});"]
    if bug == "page":
        setup = [
            f"auto table = memory.mirror<int>({blocks * tiles});",
            "int* pages = table.host;",
            f"for (int i = 0; i < {blocks * tiles}; i++) pages[i] = scramble({rng.getrandbits(32)}, i) % {pages};",
            f"answer.figure = trial.by_attempt<long>({{{pages + rng.randint(10_000, 9_000_000)}, {pages}}});",
            f"pages[{rng.randrange(blocks * tiles)}] = *answer.figure;",
            *setup,
        ]
        parameter, argument, offset = (
            "const int* pages",
            "table.device",
            f"long(pages[block * tiles + t]) * {tile_bytes}",
        )
    else:
        stride = (
            tiles * tile_bytes * (rng.choice([4, 1024, 2**18]) * pages // (blocks * tiles) if bug == "stride" else 1)
        )
        setup += [f"long stride = {stride};", *when(bug == "freed", "memory.release(buffer);")]
        parameter, argument, offset = "long stride", "stride", f"block * stride + t * {tile_bytes}"
    copy = Copy(
        stores=stores,
        blocks=blocks,
        tiles=tiles,
        tile_bytes=tile_bytes,
        parameters=f"char* buffer, {parameter}",
        arguments=f"buffer, {argument}",
        position=[f"long offset = {offset};"],
        instruction=f"bulk_store(buffer + offset, tile, {tile_bytes});"
        if stores
        else f"bulk_load(tile, buffer + offset, {tile_bytes}, &full);",
        setup=setup,
        observation=f"observer.copy(buffer, offset, {tile_bytes});",
        traits=(bug,),
        small_memory=pages * tile_bytes < 8 << 20,
    )
    return _program(rng, copy)
