"""Kernels that hang. The bug is in block `odd_block` alone, unless it is in code that all blocks run."""

from dataclasses import dataclass, field
from random import Random
from typing import Literal

from source import MARK, Program, program_text, when

WAITS = ["wait_bare", "wait_bare", "wait_timed", "wait_sleeping"]
PipelineBug = Literal["short_copy", "skipped_copy", "warp_exits", "warp_leaves_loop", "count_too_high", "first_parity"]


@dataclass(frozen=True)
class Hang:
    name: str
    trait: str
    threads: int
    body: list[str]
    # The threads that wait at the barrier which holds up the others, or that fail it.
    guilty: list[range]
    causes: list[str]
    less_specific: list[str] = field(default_factory=list)
    figure: int | None = None
    in_all_blocks: bool = False
    # Whether some stuck thread watches the clock. If none does, a spare block must.
    keeps_time: bool = False
    steps: int = 8


def _program(rng: Random, hang: Hang) -> Program:
    blocks = rng.randint(2, 8)
    odd_block = rng.randrange(blocks)
    stuck = range(blocks) if hang.in_all_blocks else [odd_block]
    lines = [
        f"__global__ void {hang.name}(const float* in, float* out, int* flags, int steps, int odd_block) {{",
        *when(not hang.keeps_time, "if (blockIdx.x == gridDim.x - 1) return keep_time();"),
        "int warp = threadIdx.x / 32;",
        "bool odd = blockIdx.x == odd_block;",
        "float sum = 0;",
        *hang.body,
        "out[blockIdx.x * blockDim.x + threadIdx.x] = sum;",
        "}",
        "",
        "void run(Trial& trial) {",
        "Answer& answer = trial.answer;",
        "answer.line = FAULT_LINE;",
        f"answer.grid = {blocks + (not hang.keeps_time)};",
        f"answer.block = {hang.threads};",
        *(f'answer.causes.insert("{code}");' for code in hang.causes + hang.less_specific),
        *(f'answer.less_specific.insert("{code}");' for code in hang.less_specific),
        *when(hang.figure, f"answer.figure = {hang.figure};"),
        *(f"answer.blame({block}, {threads.start}, {len(threads)});" for block in stuck for threads in hang.guilty),
        "float* in = trial.memory.array<float>(1 << 18);",
        f"float* out = trial.memory.array<float>({blocks * hang.threads});",
        f"int* flags = trial.memory.mirror<int>({blocks}).device;",
        f"trial.load({hang.name});",
        "trial.write_answer();",
        f"{hang.name}<<<answer.grid, answer.block>>>(in, out, flags, {hang.steps}, {odd_block});",
        "trial.dump_hang();",
        "}",
    ]
    return Program(program_text(lines), (hang.trait, "timed_wait" if hang.keeps_time else "spare_block"))


def _warps(first: int, count: int = 1) -> range:
    return range(first * 32, (first + count) * 32)


def _pipeline(rng: Random, bug: PipelineBug) -> Program:
    """One thread loads tiles into a ring of stages, and the other warps consume them."""
    consumers, stages, tile_bytes = rng.choice([2, 3, 4, 8]), rng.randint(1, 4), rng.choice([1024, 2048, 4096, 8192])
    producer = rng.choice([0, consumers])
    first_consumer = 1 if producer == 0 else 0
    quitter = first_consumer + rng.randrange(consumers)
    per_warp, wait = rng.choice([1, 32]), rng.choice(WAITS)
    bad_step = rng.randint(0, 6)
    lacks_bytes = bug in ("short_copy", "skipped_copy")
    # With bytes missing near the end, the producer finishes and only the consumers are left.
    steps = bad_step + (rng.choice([1, stages + 2]) if lacks_bytes else stages + rng.randint(1, 4))
    missing_bytes = tile_bytes // 2 if bug == "skipped_copy" else 16 * rng.randrange(1, tile_bytes // 16)
    now, source, half = f"odd && t == {bad_step}", f"in + t * {tile_bytes // 4}", tile_bytes // 2
    loads = [f"bulk_load(tile[stage], {source}, {tile_bytes}, &full[stage]);"]
    if bug == "short_copy":
        loads = [
            f"bulk_load(tile[stage], {source}, {now} ? {tile_bytes - missing_bytes} : {tile_bytes}, &full[stage]);"
        ]
    if bug == "skipped_copy":
        loads = [
            f"bulk_load(tile[stage], {source}, {half}, &full[stage]);",
            f"if (!({now})) bulk_load(tile[stage] + {half // 4}, {source}, {half}, &full[stage]);",
        ]
    await_empty = f"{wait}(&empty[stage], (t / {stages} & 1) ^ {int(bug != 'first_parity')});"
    body = [
        f"__shared__ alignas(128) float tile[{stages}][{tile_bytes // 4}];",
        f"__shared__ uint64_t full[{stages}], empty[{stages}];",
        f"if (threadIdx.x < {stages}) {{",
        "barrier_init(&full[threadIdx.x], 1);",
        f"barrier_init(&empty[threadIdx.x], {(consumers + (bug == 'count_too_high')) * per_warp});",
        "}",
        "fence_async();",
        "__syncthreads();",
        f"if (warp == {producer}) {{",
        "for (int t = 0; t < steps && threadIdx.x % 32 == 0; t++) {",
        f"int stage = t % {stages};",
        await_empty + MARK * (not lacks_bytes),
        f"barrier_expect(&full[stage], {tile_bytes});",
        *loads,
        "}",
        "} else {",
        "for (int t = 0; t < steps; t++) {",
        f"int stage = t % {stages};",
        f"{wait}(&full[stage], t / {stages} & 1);" + MARK * lacks_bytes,
        *when(bug == "warp_exits", f"if ({now} && warp == {quitter}) return;"),
        *when(bug == "warp_leaves_loop", f"if ({now} && warp == {quitter}) break;"),
        f"for (int i = threadIdx.x % 32; i < {tile_bytes // 4}; i += 32) sum += tile[stage][i];",
        *when(per_warp == 1, "__syncwarp();"),
        "if (threadIdx.x % 32 == 0) " * (per_warp == 1) + "barrier_arrive(&empty[stage]);",
        "}",
        "}",
        *when(bug == "warp_leaves_loop" or rng.random() < 0.3, "__syncthreads();"),
    ]
    issuer, all_consumers = range(producer * 32, producer * 32 + 1), _warps(first_consumer, consumers)
    less_specific, figure = [], per_warp
    if lacks_bytes:
        guilty, causes, figure = [issuer, all_consumers], ["missing_bytes"], missing_bytes
    elif bug == "first_parity":
        guilty, causes, figure = [issuer, all_consumers], ["wrong_phase"], 0
        less_specific = ["deadlock", "missing_arrivals"]
    elif bug == "count_too_high":
        guilty, causes = [_warps(producer)], ["missing_arrivals"]
    else:
        guilty, causes = [issuer, _warps(quitter)], ["missing_arrivals", *when(bug == "warp_leaves_loop", "deadlock")]
    hang = Hang(
        name="pipeline",
        trait=bug,
        threads=(consumers + 1) * 32,
        body=body,
        guilty=guilty,
        causes=causes,
        less_specific=less_specific,
        figure=figure or None,
        in_all_blocks=bug in ("count_too_high", "first_parity"),
        keeps_time=wait != "wait_bare",
        steps=steps,
    )
    return _program(rng, hang)


def missing_bytes(rng: Random) -> Program:
    return _pipeline(rng, rng.choice(["short_copy", "skipped_copy"]))


def missing_arrivals(rng: Random) -> Program:
    return _pipeline(rng, rng.choice(["warp_exits", "warp_leaves_loop", "count_too_high"]))


def wrong_phase(rng: Random) -> Program:
    """The producer starts with the wrong parity, or a warp forgets to flip its own."""
    if rng.random() < 0.4:
        return _pipeline(rng, "first_parity")
    warps, wait = rng.choice([2, 4, 8]), rng.choice(WAITS)
    forgetful = rng.randrange(warps)
    body = [
        f"__shared__ float tile[{warps * 32}];",
        "__shared__ uint64_t ready;",
        "if (threadIdx.x == 0) barrier_init(&ready, blockDim.x);",
        "__syncthreads();",
        "unsigned parity = 0;",
        "for (int t = 0; t < steps; t++) {",
        "tile[threadIdx.x] = in[t * blockDim.x + threadIdx.x];",
        "barrier_arrive(&ready);",
        "int busy = __syncthreads_count(sum > 0);",
        f"{wait}(&ready, parity);{MARK}",
        "sum += tile[threadIdx.x ^ 32] + busy;",
        "__syncthreads();",
        f"if (odd && warp == {forgetful} && t == {rng.randint(0, 5)}) continue;",
        "parity ^= 1;",
        "}",
    ]
    hang = Hang(
        name="exchange",
        trait="stale_parity",
        threads=warps * 32,
        body=body,
        # The other warps are the ones that have yet to arrive in the phase that it waits for.
        guilty=[_warps(0, warps)],
        causes=["wrong_phase"],
        less_specific=["deadlock", "missing_arrivals"],
        keeps_time=wait != "wait_bare",
    )
    return _program(rng, hang)


def named_barrier(rng: Random) -> Program:
    """A group of warps has a barrier of its own. One leaves it, or its count is too high."""
    group, others, barrier = rng.choice([2, 3, 4]), rng.choice([1, 2, 4]), rng.randint(1, 15)
    bug = rng.choice(["warp_exits", "warp_leaves_loop", "count_too_high"])
    leave = {"warp_exits": "return", "warp_leaves_loop": "break"}.get(bug)
    count = (group if leave else group + others) * 32
    body = [
        f"__shared__ float partial[{group * 32}];",
        f"if (warp < {group}) {{",
        "for (int t = 0; t < steps; t++) {",
        *when(leave, f"if (odd && warp == {rng.randrange(group)} && t == {rng.randint(0, 5)}) {leave};"),
        "partial[threadIdx.x] = in[t * blockDim.x + threadIdx.x];",
        f"named_sync({barrier}, {count});{MARK}",
        f"sum += partial[(threadIdx.x + 32) % {group * 32}];",
        f"named_sync({barrier}, {count});",
        "}",
        "} else {",
        "for (int t = 0; t < steps; t++) sum += in[t * blockDim.x + threadIdx.x];",
        "}",
        "__syncthreads();",
    ]
    hang = Hang(
        name="group_sum",
        trait=bug,
        threads=(group + others) * 32,
        body=body,
        guilty=[_warps(0, count // 32)],
        causes=["missing_arrivals", *when(bug != "warp_exits", "deadlock")],
        figure=32 if leave else others * 32,
        in_all_blocks=not leave,
    )
    return _program(rng, hang)


def deadlock(rng: Random) -> Program:
    """Two groups hand a tile back and forth. At one step, each waits before it signals."""
    group, wait = rng.choice([1, 2, 4]), rng.choice(["named", "named", *WAITS])
    threads = group * 64
    if wait == "named":
        filled, drained = rng.sample(range(1, 16), 2)
        setup = []
        signal_filled, await_filled = f"named_arrive({filled}, {threads});", f"named_sync({filled}, {threads});"
        signal_drained, await_drained = f"named_arrive({drained}, {threads});", f"named_sync({drained}, {threads});"
    else:
        setup = [
            "__shared__ uint64_t filled, drained;",
            f"if (threadIdx.x == 0) barrier_init(&filled, {group * 32}), barrier_init(&drained, {group * 32});",
            "__syncthreads();",
        ]
        signal_filled, await_filled = "barrier_arrive(&filled);", f"{wait}(&filled, t & 1);"
        signal_drained, await_drained = "barrier_arrive(&drained);", f"{wait}(&drained, t & 1);"
    body = [
        f"__shared__ float tile[{group * 32}];",
        *setup,
        "for (int t = 0; t < steps; t++) {",
        f"if (warp < {group}) {{",
        f"if (odd && t == {rng.randint(0, 5)}) {await_drained}{MARK}",
        "tile[threadIdx.x] = in[t * blockDim.x + threadIdx.x];",
        signal_filled,
        await_drained,
        "} else {",
        await_filled,
        f"sum += tile[threadIdx.x - {group * 32}];",
        signal_drained,
        "}",
        "}",
    ]
    hang = Hang(
        name="ping_pong",
        trait="named_barriers" if wait == "named" else "mbarriers",
        threads=threads,
        body=body,
        guilty=[range(threads)],
        causes=["deadlock"],
        less_specific=["missing_arrivals"],
        keeps_time=wait in ("wait_timed", "wait_sleeping"),
    )
    return _program(rng, hang)


def spin(rng: Random) -> Program:
    """Threads poll a flag that is never set, or is set only after the barrier which they keep the rest at."""
    warps, shared, timed = rng.choice([2, 4, 8]), rng.random() < 0.5, rng.random() < 0.5
    spinner = rng.randrange(1, warps)
    pollers = rng.choice([f"warp == {spinner}", f"threadIdx.x == {spinner * 32}"])
    unset = rng.choice(["*(volatile int*)flag == 0", "atomicAdd(flag, 0) == 0"])
    set_late = rng.random() < 0.5
    pause = when(rng.random() < 0.4, "__nanosleep(100);")
    body = [
        *when(shared, "__shared__ int ready;", "if (threadIdx.x == 0) ready = 0;", "__syncthreads();"),
        f"int* flag = {'&ready' if shared else 'flags + blockIdx.x'};",
        "sum = in[threadIdx.x];",
        "if (threadIdx.x == 0 && !odd) atomicExch(flag, 1);",
        f"if ({pollers}) {{",
        *when(timed, "uint64_t start = nanoseconds();"),
        f"while ({unset}) {{{MARK}",
        *pause,
        *when(timed, "trap_if_overdue(start);"),
        "}",
        "}",
        "__syncthreads();",
        *when(set_late, "if (threadIdx.x == 0 && odd) atomicExch(flag, 1);"),
    ]
    hang = Hang(
        name="await_flag",
        trait="shared_flag" if shared else "global_flag",
        threads=warps * 32,
        body=body,
        guilty=[range(warps * 32)],
        causes=["spin", *when(set_late, "deadlock")],
        less_specific=["missing_arrivals"],
        keeps_time=timed,
    )
    return _program(rng, hang)
