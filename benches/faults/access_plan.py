"""A kernel that reads or writes a table. It is correct until a bug changes it."""

from dataclasses import dataclass, field
from random import Random
from typing import Literal

from shapes import Shape, ShapeMaker
from source import round_up

Operation = Literal["load", "ldg", "store", "update", "atomic", "ticket", "cp_async"]
Key = Literal["direct", "loaded", "paged", "lagged", "sharded"]
Base = Literal["parameter", "struct", "descriptor", "pointer_list", "shared"]
Guard = Literal["none", "mask", "padding", "branch"]

PAGE_ROWS = 16


@dataclass(frozen=True)
class Element:
    """The table's type, and how many of it one access moves."""

    scalar: str
    scalar_bytes: int
    lanes: int = 1

    @property
    def moved(self) -> str:
        return self.scalar if self.lanes == 1 else f"{self.scalar}{self.lanes}"

    @property
    def bytes(self) -> int:
        return self.scalar_bytes * self.lanes


FLOAT, INT, DOUBLE = Element("float", 4), Element("int", 4), Element("double", 8)
BYTE, SHORT = Element("uint8_t", 1), Element("short", 2)
VECTORS = [Element("float", 4, 4), Element("float", 4, 2), Element("int", 4, 4), Element("double", 8, 2)]
ELEMENTS = [FLOAT] * 5 + [INT, INT, DOUBLE, BYTE, SHORT, SHORT, *VECTORS]


@dataclass
class Plan:
    shape: Shape
    index: str
    element: Element
    operation: Operation
    key: Key
    base: Base
    guard: Guard
    stride: int
    table_rows: int
    # The guard lets these rows through.
    bad_rows: list[int]
    # Where the table is put, at each attempt.
    places: list[str]
    # The id of the bad rows, at each attempt.
    bad_ids: list[int] = field(default_factory=list)
    # Good ids are the multiples of `id_step` below this, or below `table_rows`.
    id_limit: int | None = None
    id_step: int = 1
    # How far a lagged key is behind its row, or a sharded one ahead.
    shift: int = 0
    offset_is_int: bool = False
    asserts: bool = False
    # Host statements that run once `table` is allocated.
    sabotage: list[str] = field(default_factory=list)
    # Where the other arrays of a pointer list are put.
    neighbours: list[str] = field(default_factory=lambda: ["plain"] * 3)
    less_specific: list[str] = field(default_factory=list)

    @property
    def has_ids(self) -> bool:
        return self.key in ("loaded", "paged")

    @property
    def rows_per_id(self) -> int:
        return PAGE_ROWS if self.key == "paged" else 1

    @property
    def table_bytes(self) -> int:
        return self.table_rows * self.stride * self.element.scalar_bytes


def _operations(element: Element, shape: Shape) -> list[Operation]:
    operations: list[Operation] = ["load", "load", "load", "load", "load", "ldg", "store", "store"]
    if element.lanes == 1:
        operations.append("update")
    if element in (FLOAT, INT, DOUBLE):
        operations += ["atomic", "atomic", "ticket"]
    if element.bytes >= 4 and not shape.library_call:
        operations.append("cp_async")
    return operations


def draw_plan(
    rng: Random,
    shapes: list[ShapeMaker],
    keys: list[Key],
    indices: tuple[str, ...] = ("int", "int", "long", "long", "unsigned"),
    elements: list[Element] = ELEMENTS,
    largest_table: int = 4 << 30,
) -> Plan:
    index, element, key = rng.choice(indices), rng.choice(elements), rng.choice(keys)
    shape = rng.choice(shapes)(rng, index)
    width = (shape.cols or rng.choice([1, 1, 1, 3, 16])) * element.lanes
    stride = rng.choice([width, round_up(width, 32)]) if shape.cols else width
    guards: list[Guard] = ["none", "none", "none", "mask", "branch"]
    table_rows = shape.rows
    if key in ("loaded", "paged"):
        if index != "unsigned":
            guards.append("padding")
        wanted_bytes = int(2 ** rng.uniform(12, largest_table.bit_length() - 1))
        elements_that_fit = min(wanted_bytes // element.scalar_bytes, 2**30)
        table_rows = round_up(max(elements_that_fit // stride, 1), PAGE_ROWS)
    own_bases: list[Base] = ["parameter", "parameter", "parameter", "parameter", "struct", "struct", "descriptor"]
    bases: list[Base] = ["struct"] if shape.library_call else own_bases
    return Plan(
        shape=shape,
        index=index,
        element=element,
        operation=rng.choice(_operations(element, shape)),
        key=key,
        base=rng.choice(bases),
        guard=rng.choice(guards),
        stride=stride,
        table_rows=table_rows,
        bad_rows=rng.sample(range(shape.rows), rng.choice([1, 1, 1, 2, 3])),
        places=[rng.choice(["plain", "plain", "plain", "pool"])],
    )
