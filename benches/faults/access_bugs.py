"""Bugs in loads, stores and atomics. Each function draws a correct kernel and breaks it."""

from random import Random

import shapes
from access_plan import BYTE, DOUBLE, FLOAT, INT, PAGE_ROWS, SHORT, VECTORS, Plan, draw_plan
from source import round_up

SIGNED = ("int", "long")
# What stale memory holds: a memset's pattern, the bits of 1.0f, a sentinel, and any other bits.
GARBAGE = [0x7F7F7F7F, 0x3F800000, 0x7FFFFFFF, 0x4B1D52C7]
STACK_BYTES = 256 << 10


def signed_overflow(rng: Random) -> Plan:
    """The table has more than 2^31 elements, and the offset is an int."""
    indices = ("int", "int", "int", "unsigned", "long")
    plan = draw_plan(rng, shapes.ALL, ["direct", "loaded", "paged"], indices, [BYTE, SHORT, SHORT, FLOAT])
    plan.offset_is_int = plan.index != "int"
    elements = int(2**31 * rng.uniform(1.02, 1.3))
    if plan.has_ids:
        plan.stride = max(plan.stride, rng.choice([128, 576, 4096]))
        plan.table_rows = round_up(elements // plan.stride, PAGE_ROWS)
        # With few ids, chance alone may put none of them past 2^31.
        if plan.shape.rows // plan.rows_per_id < 400 or rng.random() < 0.4:
            plan.id_limit = 2**31 // plan.stride // plan.rows_per_id
            plan.bad_ids = [rng.randrange(plan.id_limit + 1, plan.table_rows // plan.rows_per_id)]
    else:
        plan.stride = round_up(elements // (plan.shape.rows - 1), 64)
        plan.bad_rows = [plan.shape.rows - 1]
    return plan


def unsigned_overflow(rng: Random) -> Plan:
    """An unsigned row goes below zero, or a shard's offset in the whole tensor passes 2^32."""
    plan = draw_plan(rng, shapes.ALL, ["lagged", "sharded"], ("unsigned",))
    if plan.key == "lagged":
        plan.shift, plan.bad_rows = rng.randint(1, 3), [0]
        plan.less_specific = ["past_end"]
    else:
        plan.stride = max(plan.stride, 64)
        plan.shift = 2**32 // plan.stride - rng.randrange(plan.shape.rows // 2, plan.shape.rows - 2)
        plan.bad_rows = [plan.shape.rows - 1]
    return plan


def negative_index(rng: Random) -> Plan:
    """A padding id or a halo goes below zero, and nothing wraps."""
    plan = draw_plan(rng, shapes.ALL, ["loaded", "loaded", "paged", "lagged"], SIGNED)
    plan.places.append("segment_start")
    if plan.key == "lagged":
        plan.shift, plan.bad_rows = rng.randint(1, 3), [0]
        return plan
    if plan.guard == "padding":
        plan.guard = "none"
    lowest = (2**31 - 1) // (plan.stride * plan.rows_per_id if plan.index == "int" else 1)
    near, far = rng.choice([1, 1, 100]), rng.randint(lowest // 50, lowest - 1)
    plan.bad_ids = [-near, -near, -near, -far] if rng.random() < 0.5 else [-far, -far, -near]
    return plan


def _too_large_ids(rng: Random, plan: Plan) -> list[int]:
    count = plan.table_rows // plan.rows_per_id
    just_past = count + rng.choice([0, 0, 1, 3, 40])
    largest = (2**31 - 1) // (1 if plan.index == "long" else plan.stride * plan.rows_per_id)
    far = rng.randint(min(count * 2, largest - 1), largest)
    first = rng.choice([just_past, far, far, rng.choice(GARBAGE)])
    return [first, first, just_past]


def bad_index(rng: Random) -> Plan:
    """A few loaded ids are too large."""
    plan = draw_plan(rng, shapes.ALL, ["loaded", "loaded", "loaded", "paged"])
    plan.bad_ids = _too_large_ids(rng, plan)
    plan.places.append("segment_end")
    if plan.table_bytes < 64 << 20 and not plan.shape.library_call and rng.random() < 0.25:
        plan.base = "pointer_list"
    return plan


def overrun(rng: Random) -> Plan:
    """The table has fewer rows than the kernel is told."""
    plan = draw_plan(rng, shapes.ALL, ["direct"])
    rows = plan.shape.rows
    if rng.random() < 0.4:
        # A column of a wide matrix, so that the overrun is longer than a page.
        plan.stride = max(plan.stride, round_up(rng.choice([16, 100, 900]) * 2**20 // rows // plan.element.bytes, 32))
    plan.table_rows = rng.choice([rows - 1, rows - rng.randint(2, 5), rows // 2, rows // 4, rows * 9 // 10])
    plan.bad_rows = [rows - 1]
    plan.places.append("segment_end")
    return plan


def _with_bad_base(rng: Random) -> Plan:
    plan = draw_plan(rng, shapes.ALL, ["direct", "direct", "loaded", "paged"], largest_table=256 << 20)
    if not plan.shape.library_call and rng.random() < 0.35:
        plan.base = "pointer_list"
    return plan


def null_pointer(rng: Random) -> Plan:
    plan = _with_bad_base(rng)
    plan.sabotage = ["table = nullptr;"]
    return plan


def freed_pointer(rng: Random) -> Plan:
    plan = _with_bad_base(rng)
    plan.places.append("segment_start")
    plan.sabotage = ["memory.release(table);"]
    return plan


def host_pointer(rng: Random) -> Plan:
    plan = _with_bad_base(rng)
    plan.places = ["host_stack" if plan.table_bytes <= STACK_BYTES and rng.random() < 0.4 else "host_heap"]
    return plan


def wild_pointer(rng: Random) -> Plan:
    """The pointer went through an int, or was never set."""
    plan = _with_bad_base(rng)
    bits = rng.choice(["uint64_t(int(uint64_t(table)))", f"{rng.getrandbits(54) << 8:#x}ul"])
    plan.sabotage = [f"table = reinterpret_cast<{plan.element.scalar}*>({bits});"]
    return plan


def misaligned(rng: Random) -> Plan:
    """A vector access meets an odd pitch, a sliced array, or an odd offset in a packed buffer."""
    plan = draw_plan(rng, shapes.ALL, ["direct", "direct", "loaded"], elements=VECTORS, largest_table=256 << 20)
    if plan.key == "loaded":
        width = plan.stride
        plan.id_limit, plan.table_rows = plan.table_rows * width, (plan.table_rows + 2) * width
        plan.stride, plan.id_step = 1, plan.element.lanes
        plan.bad_ids = [rng.randrange(plan.id_limit) | 1]
    elif rng.random() < 0.5:
        plan.stride += 1
        plan.bad_rows = [1]
    else:
        plan.table_rows += 1
        plan.sabotage = ["table += 1;"]
    return plan


def shared_overrun(rng: Random) -> Plan:
    """A bin is out of range, or a tile has too few rows."""
    makers: list[shapes.ShapeMaker] = [
        shapes.flat,
        shapes.grid_stride,
        shapes.unrolled,
        shapes.tiled_2d,
        shapes.divided,
    ]
    plan = draw_plan(rng, makers, ["loaded", "loaded", "direct"], SIGNED, [FLOAT, FLOAT, INT, DOUBLE])
    plan.base = "shared"
    plan.operation = rng.choice(["load", "store", "update", "atomic", "atomic"])
    if plan.key == "direct" and plan.shape.rows < 20_000:
        plan.stride = max(plan.stride, 16_384 // plan.element.bytes // plan.shape.rows + 1)
        plan.table_rows = min(plan.shape.rows // rng.choice([2, 4]), 32_768 // plan.element.bytes // plan.stride)
        plan.bad_rows = [plan.shape.rows - 1]
        return plan
    plan.key = "loaded"
    row_bytes = plan.stride * plan.element.bytes
    plan.table_rows = max(rng.choice([1024, 4096, 16_384]) // row_bytes, 2)
    beyond = rng.randint(2048, 400_000) // row_bytes + 2
    plan.bad_ids = [-beyond if rng.random() < 0.2 else plan.table_rows + beyond]
    return plan


def failed_assert(rng: Random) -> Plan:
    plan = draw_plan(rng, shapes.ALL, ["loaded"], SIGNED, largest_table=256 << 20)
    plan.asserts = True
    plan.bad_ids = [rng.choice([plan.table_rows, plan.table_rows + rng.randint(1, 5000), -100])]
    return plan


def far_good_pointers(rng: Random) -> Plan:
    """Beside the bad lane, others follow good pointers to memory far from every parameter."""
    plan = draw_plan(rng, shapes.ROW_PER_LANE, ["loaded"], largest_table=4 << 20)
    plan.base = "pointer_list"
    plan.neighbours = ["plain"] * rng.choice([2, 6, 13]) + rng.sample(["pinned", "pool", "distant"], rng.randint(1, 2))
    if rng.random() < 0.5:
        plan.places = ["segment_start"]
        plan.sabotage = ["memory.release(table);"]
    else:
        plan.places = ["plain", "segment_end"]
        plan.bad_ids = _too_large_ids(rng, plan)
    return plan


def good_negative_offsets(rng: Random) -> Plan:
    """The pointer is deep in its array. A few lanes rightly reach far back from it, while another passes the end."""
    plan = draw_plan(rng, shapes.ROW_PER_LANE, ["loaded"], ("long",))
    plan.guard = rng.choice(["none", "none", "padding"])
    row_bytes = plan.stride * plan.element.scalar_bytes
    plan.table_rows = min(rng.choice([64, 512, 3000, 6000]) * 2**20 // row_bytes, 2**31 - 2**20)
    ahead = rng.choice([plan.table_rows // 2, plan.table_rows // 100, 64])
    behind = plan.table_rows - ahead
    bad_row = rng.randrange(plan.shape.rows)
    plan.bad_rows, plan.id_limit = [bad_row], min(ahead, 1000)
    plan.bad_ids = [ahead + rng.choice([0, 5, 4 * 2**20 // row_bytes]), ahead + 1]
    plan.places.append("segment_end")
    plan.sabotage = [f"table += {behind * plan.stride}l;"]
    for distance in rng.sample([1, 2, 3], rng.randint(1, 3)):
        if (row := bad_row ^ distance) < plan.shape.rows:
            plan.sabotage.append(f"ids.host[{row}] = {rng.randrange(100) - behind};")
    return plan
