"""Writes a plan as a kernel, its host twin, and the code that launches it."""

import re
from dataclasses import dataclass
from math import prod
from random import Random

from access_plan import PAGE_ROWS, Plan
from source import MARK, Program, program_text, when

KERNEL_NAMES = {
    "load": "gather",
    "ldg": "lookup",
    "store": "scatter",
    "update": "accumulate",
    "atomic": "histogram",
    "ticket": "enqueue",
    "cp_async": "prefetch",
}
FLAT_THREAD = "(threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x"
FLAT_BLOCK = "(blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x"
# What a kernel does after its accesses. Unless something keeps a warp alive, it can exit before its store faults.
ENDINGS = {
    "none": [],
    "shuffle": ["for (int step = 16; step; step /= 2) sum += __shfl_down_sync(__activemask(), sum, step);"],
    "barrier": ["__syncthreads();"],
    "fence": ["__threadfence();"],
    "iterate": ["for (int step = 0; step < 3000; step++) sum = sum * 0.5f + __cosf(sum);"],
}


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str
    on_device: str
    on_host: str


def _value(type_name: str, name: str, value: object) -> Parameter:
    return Parameter(type_name, name, str(value), str(value))


def _mirrored(type_name: str, name: str) -> Parameter:
    return Parameter(type_name, name, f"{name}.device", f"{name}.host")


class AccessProgram:
    """Draws what the plan leaves open, all of which leaves the bug as it is."""

    def __init__(self, rng: Random, plan: Plan) -> None:
        self.plan = plan
        self.shape = plan.shape
        self.name = KERNEL_NAMES[plan.operation]
        self.data_seed = rng.getrandbits(32)
        self.id_type = rng.choice(["int", "int", "long"]) if plan.index == "long" else "int"
        self.helper = rng.choice(["", "", "", "__forceinline__", "__forceinline__", "__noinline__"])
        self.constant_stride = plan.stride == 1 or rng.random() < 0.25
        self.row_pointer = (
            bool(self.shape.cols) and plan.key != "sharded" and not plan.offset_is_int and rng.random() < 0.3
        )
        self.holds_data = rng.random() < 0.8
        self.weighted = rng.random() < 0.4
        self.restrict = " __restrict__" if rng.random() < 0.4 else ""
        self.branch_period = rng.choice([2, 3, 5])
        self.part_count = len(plan.neighbours) + 1
        only_writes = plan.operation in ("store", "atomic")
        endings = ["fence", "fence", "iterate", "iterate", "barrier"] if only_writes else ["none", "none", *ENDINGS]
        self.ending = rng.choice(
            [name for name in endings if not self.shape.library_call or name not in ("shuffle", "barrier")]
        )
        self.elementwise = not only_writes and not self.shape.library_call and rng.random() < 0.4

    def render(self) -> Program:
        plan = self.plan
        traits = (
            self.shape.name,
            plan.index,
            plan.element.moved,
            plan.operation,
            plan.key,
            plan.base,
            f"guard_{plan.guard}",
        )
        lines = [*self._helper(), *self._device_code(), "", *self._twin(), "", *self._run()]
        small = plan.table_bytes < 8 << 20 and "distant" not in plan.neighbours
        return Program(program_text(lines), traits, bool(self.shape.library_call), small)

    def _parameters(self) -> list[Parameter]:
        plan, scalar = self.plan, self.plan.element.scalar
        parameters = [_value("float*", "out", "out")]
        if plan.base == "pointer_list":
            parameters.append(_mirrored(f"{scalar}* const*", "parts"))
        elif plan.base != "shared":
            parameters.append(_value(self._table_type() + self.restrict * (plan.base == "parameter"), "table", "table"))
        if plan.has_ids:
            parameters.append(_mirrored(f"const {self.id_type}*", "ids"))
        if plan.guard == "mask":
            parameters.append(_mirrored("const bool*", "mask"))
        if self.weighted:
            parameters.append(_value("const float*", "weights", "weights"))
        sizes = {
            "rows": self.shape.rows,
            "cols": self.shape.cols,
            "stride": None if self.constant_stride else plan.stride,
            "shift": plan.shift,
            "table_rows": plan.table_rows if plan.asserts else None,
        }
        parameters += [_value(plan.index, name, size) for name, size in sizes.items() if size]
        if plan.key == "sharded":
            parameters.append(_value("long", "shard_start", plan.shift * plan.stride))
        return parameters

    def _table_type(self) -> str:
        return "const " * (self.plan.operation in ("load", "ldg", "cp_async")) + self.plan.element.scalar + "*"

    def _signature(self) -> str:
        if self.plan.base == "descriptor":
            return "const Arguments* arguments"
        if self.plan.base == "struct":
            return "Arguments arguments"
        return ", ".join(f"{parameter.type} {parameter.name}" for parameter in self._parameters())

    def _unpacking(self) -> list[str]:
        member = {"struct": "arguments.", "descriptor": "arguments->"}.get(self.plan.base)
        return [f"auto {each.name} = {member}{each.name};" for each in self._parameters() if member]

    def _offset_terms(self) -> tuple[str, str | None]:
        stride = self.plan.stride if self.constant_stride else "stride"
        lanes = self.plan.element.lanes
        column = "col" if lanes == 1 else f"col * {lanes}"
        return "key" if stride == 1 else f"key * {stride}", column if self.shape.cols else None

    def _offset(self) -> tuple[list[str], str]:
        """The statements that prepare the offset, and its expression."""
        offset = " + ".join(term for term in self._offset_terms() if term)
        if self.plan.offset_is_int:
            return [f"int offset = {offset};"], "offset"
        return [], offset + " - shard_start" * (self.plan.key == "sharded")

    def _access(self) -> list[str]:
        """Device statements that touch the table, and leave a float in `value`."""
        element, (lines, offset) = self.plan.element, self._offset()
        place = f"table[{offset}]"
        if self.row_pointer:
            start, column = self._offset_terms()
            lines, place = [f"auto* line = table + {start};"], f"line[{column}]"
        if element.lanes > 1:
            place = f"*reinterpret_cast<{self._table_type().replace(element.scalar, element.moved)}>(&{place})"
        address = place[1:] if element.lanes > 1 else f"&{place}"
        total = " + ".join(f"got.{part}" for part in "xyzw"[: element.lanes]) if element.lanes > 1 else "got"
        new = f"{element.scalar}(value)"
        if element.lanes > 1:
            new = f"make_{element.moved}({', '.join([new] * element.lanes)})"
        used = f"value *= {total};"
        return (
            lines
            + {
                "load": [f"{element.moved} got = {place};{MARK}", used],
                "ldg": [f"{element.moved} got = __ldg({address});{MARK}", used],
                "store": [f"{place} = {new};{MARK}"],
                "update": [f"{place} += {new};{MARK}"],
                "atomic": [f"atomicAdd({address}, {new});{MARK}"],
                "ticket": [f"{element.moved} got = atomicAdd({address}, {new});{MARK}", used],
                "cp_async": [
                    f"__shared__ {element.moved} staged[{prod(self.shape.block)}];",
                    f"copy_async<{element.bytes}>(&staged[{FLAT_THREAD}], {address});{MARK}",
                    "await_copies();",
                    f"{element.moved} got = staged[{FLAT_THREAD}];",
                    used,
                ],
            }[self.plan.operation]
        )

    def _marked_access(self) -> list[str]:
        return [line.removesuffix(MARK) if self.plan.asserts else line for line in self._access()]

    def _helper_parameters(self) -> dict[str, str]:
        index = self.plan.index
        types = {
            "table": self._table_type(),
            "key": index,
            "stride": index,
            "col": index,
            "shard_start": "long",
            "value": "float",
        }
        text = " ".join(self._access())
        return {name: type_name for name, type_name in types.items() if re.search(rf"\b{name}\b", text)}

    def _helper(self) -> list[str]:
        signature = ", ".join(f"{type_name} {name}" for name, type_name in self._helper_parameters().items())
        opening = f"__device__ {self.helper} float {self.name}_one({signature}) {{"
        return when(self.helper, opening, *self._marked_access(), "return value;", "}", "")

    def _device_step(self) -> list[str]:
        call = f"value = {self.name}_one({', '.join(self._helper_parameters())});"
        slot = "row * cols + col" if self.shape.cols else "row"
        return [
            *when(self.plan.asserts, f"assert(key >= 0 && key < table_rows);{MARK}"),
            f"float value = {'weights[row] + 1' if self.weighted else 'row + 2'};",
            *([call] if self.helper else self._marked_access()),
            f"out[{slot}] = value;" if self.elementwise else "sum += value;",
        ]

    def _twin_step(self) -> list[str]:
        plan, (lines, offset) = self.plan, self._offset()
        if self.row_pointer:
            offset = "long({}) + long({})".format(*self._offset_terms())
        if plan.base == "shared":
            size = plan.element.bytes
            return [*lines, f"self.observer.shared_access(long({offset}) * {size}, {size}, {plan.table_bytes});"]
        return [
            *when(plan.asserts, "if (key < 0 || key >= table_rows) return self.observer.fail_assertion();"),
            *lines,
            f"self.observer.access(table, {offset}, {plan.element.bytes});",
        ]

    def _loop(self, step: list[str], otherwise: list[str]) -> list[str]:
        """The control flow and index arithmetic that the kernel and its twin share."""
        plan = self.plan
        key = {
            "direct": "row",
            "loaded": "id",
            "paged": f"id * {PAGE_ROWS} + row % {PAGE_ROWS}",
            "lagged": "row - shift",
            "sharded": "row + shift",
        }[plan.key]
        skipped = (plan.bad_rows[0] + 1) % self.branch_period
        condition = {"mask": "mask[row]", "padding": "id != -1", "branch": f"row % {self.branch_period} != {skipped}"}
        body = [
            f"{plan.index} key = {key};",
            *when(plan.base == "pointer_list", f"{self._table_type()} table = parts[row % {self.part_count}];"),
            *step,
        ]
        if plan.guard != "none":
            body = [f"if ({condition[plan.guard]}) {{", *body, *when(plan.guard == "branch", *otherwise), "}"]
        slot = f"row / {PAGE_ROWS}" if plan.key == "paged" else "row"
        closing = ["}" for line in self.shape.opening if line.endswith("{")]
        return [*self.shape.opening, *when(plan.has_ids, f"{plan.index} id = ids[{slot}];"), *body, *closing]

    def _device_code(self) -> list[str]:
        plan = self.plan
        members = [f"{parameter.type} {parameter.name};" for parameter in self._parameters()]
        struct = when(self._unpacking(), "struct Arguments {", *members, "};", "")
        loop = self._loop(self._device_step(), ["} else {", "sum -= sqrtf(row);"])
        work = [*self._unpacking(), "float sum = 0;", *loop, *ENDINGS[self.ending]]
        if self.shape.library_call:
            return [
                *struct,
                "struct Functor {",
                "Arguments arguments;",
                "Owner* owners;",
                "__device__ float operator()(int item) const {",
                "if (owners) return note_owner(owners[item]);",
                *work,
                "return out[item] = sum;",
                "}",
                "};",
            ]
        threads = prod(self.shape.block)
        if plan.base == "shared":
            count = plan.table_rows * plan.stride
            work = [
                f"__shared__ {plan.element.scalar} table[{count}];",
                f"for (int i = {FLAT_THREAD}; i < {count}; i += {threads}) table[i] = i;",
                "__syncthreads();",
                *work,
                "__syncthreads();",
                f"sum += table[threadIdx.x % {count}];",
            ]
        result = f"out[({FLAT_BLOCK}) * {threads} + {FLAT_THREAD}]"
        if self.shape.block[1] == 1:
            result = "out[blockIdx.x * blockDim.x + threadIdx.x]"
        has_result = not self.elementwise or self.ending != "none" or plan.base == "shared"
        return [
            *struct,
            f"__global__ void {self.name}({self._signature()}) {{",
            *work,
            *when(has_result, f"{result} = sum;"),
            "}",
        ]

    def _twin(self) -> list[str]:
        loop = [line for line in self._loop(self._twin_step(), []) if not line.startswith("#pragma")]
        widths = {"int": "typename Self::i32", "unsigned": "typename Self::u32"}
        loop = [re.sub(r"\b(int|unsigned)(?= \w+ =)", lambda match: widths[match[1]], line) for line in loop]
        item = ", int item" if self.shape.library_call else ""
        return [
            f"template <class Self> void twin(Self self, {self._signature()}{item}) {{",
            "auto [threadIdx, blockIdx, blockDim, gridDim] = self.position;",
            *self._unpacking(),
            *loop,
            "}",
        ]

    def _inputs(self) -> list[str]:
        plan, rows = self.plan, self.shape.rows
        slots = max(self.shape.threads, rows * (self.shape.cols or 1))
        lines = when(self.holds_data, "memory.holds_data = true;")
        lines += [f"float* out = memory.array<float>({slots});"]
        lines += when(self.weighted, f"float* weights = memory.array<float>({rows});")
        if plan.guard == "mask":
            lines += [
                f"auto mask = memory.mirror<bool>({rows});",
                f"for (int i = 0; i < {rows}; i++) mask.host[i] = scramble({self.data_seed + 1}, i) % 4 != 0;",
                *(f"mask.host[{row}] = true;" for row in plan.bad_rows),
            ]
        if not plan.has_ids:
            return lines
        choices = (plan.id_limit or plan.table_rows // plan.rows_per_id) // plan.id_step
        each = f"for (int i = 0; i < {rows}; i++)"
        lines += [
            f"auto ids = memory.mirror<{self.id_type}>({rows});",
            f"{each} ids.host[i] = scramble({self.data_seed}, i) % {choices} * {plan.id_step};",
            *when(plan.guard == "padding", f"{each} if (scramble({self.data_seed + 1}, i) % 5 == 0) ids.host[i] = -1;"),
            # Rows that are masked out keep stale ids, which look guilty and are not.
            *when(
                plan.guard == "mask" and plan.key == "loaded", f"{each} if (!mask.host[i]) ids.host[i] = 0x7f7f7f7f;"
            ),
        ]
        if plan.bad_ids:
            lines.append(f"answer.figure = trial.by_attempt<long>({{{', '.join(map(str, plan.bad_ids))}}});")
            lines += [f"ids.host[{row // plan.rows_per_id}] = *answer.figure;" for row in plan.bad_rows]
        return lines

    def _table(self) -> list[str]:
        """The table comes last, so that later allocations do not fill the holes around it."""
        plan, scalar = self.plan, self.plan.element.scalar
        if plan.base == "shared":
            return []
        count = plan.table_rows * plan.stride
        places = ", ".join(f"Place::{place}" for place in plan.places)
        table = [f"{scalar}* table = memory.array<{scalar}>({count}, trial.by_attempt({{{places}}}));", *plan.sabotage]
        if plan.base != "pointer_list":
            return table
        bad = plan.bad_rows[0] % self.part_count
        return [
            f"auto parts = memory.mirror<{scalar}*>({self.part_count});",
            *(
                f"parts.host[{(bad + distance) % self.part_count}] = memory.array<{scalar}>({count}, Place::{place});"
                for distance, place in enumerate(plan.neighbours, 1)
            ),
            *table,
            f"parts.host[{bad}] = table;",
        ]

    def _run(self) -> list[str]:
        plan, shape = self.plan, self.shape
        device = ", ".join(parameter.on_device for parameter in self._parameters())
        host = ", ".join(parameter.on_host for parameter in self._parameters())
        before, after = [], []
        if self._unpacking():
            after = [f"Arguments on_device{{{device}}}, on_host{{{host}}};"]
            device, host = "on_device", "on_host"
        if plan.base == "descriptor":
            before = ["auto arguments = memory.mirror<Arguments>(1);"]
            after.append("*arguments.host = on_device;")
            device, host = "arguments.device", "&on_host"
        if shape.library_call:
            before = [
                "thrust::counting_iterator<int> first(0);",
                f"auto launch = [&](Functor functor) {{ {shape.library_call}; }};",
                f"Owner* owners = memory.array<Owner>({shape.rows});",
                "launch({{}, owners});",
                f"Items items = items_by_thread(owners, {shape.rows}, answer);",
            ]
            twin = "for (int item : items[self.observer.thread]) twin(self, on_host, item);"
            launch = "launch({on_device, nullptr});"
        else:
            before += [f"answer.grid = dim3{shape.grid};", f"answer.block = dim3{shape.block};"]
            twin, launch = f"twin(self, {host});", f"{self.name}<<<answer.grid, answer.block>>>({device});"
        return [
            "void run(Trial& trial) {",
            "Memory& memory = trial.memory;",
            "Answer& answer = trial.answer;",
            "answer.line = FAULT_LINE;",
            *(f'answer.less_specific.insert("{code}");' for code in plan.less_specific),
            *when(not shape.library_call, f"trial.load({self.name});"),
            *self._inputs(),
            *before,
            *self._table(),
            *after,
            f"if (!replay(memory, answer, [&](auto self) {{ {twin} }})) return;",
            "trial.write_answer();",
            launch,
            "trial.await_fault();",
            "}",
        ]
