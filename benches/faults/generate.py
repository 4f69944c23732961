"""Draws a set of cases from the mix, and writes their sources."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from random import Random

import access_bugs
import copy_bugs
import hang_bugs
from access_plan import Plan
from access_program import AccessProgram
from cases import Case, Folder
from source import Program

CASES_PER_UNIT = 12
# Each library call instantiates kernels that are slow to compile.
LIBRARY_CASES_PER_UNIT = 4


@dataclass(frozen=True)
class Bug:
    name: str
    percent: int
    draw: Callable[[Random], Program]
    hangs: bool = False


def _access(plan: Callable[[Random], Plan], percent: int) -> Bug:
    return Bug(plan.__name__, percent, lambda rng: AccessProgram(rng, plan(rng)).render())


def _hang(draw: Callable[[Random], Program], percent: int) -> Bug:
    return Bug(draw.__name__, percent, draw, hangs=True)


MIX = [
    _access(access_bugs.bad_index, 13),
    _access(access_bugs.signed_overflow, 10),
    _access(access_bugs.unsigned_overflow, 4),
    _access(access_bugs.negative_index, 6),
    _access(access_bugs.overrun, 10),
    _access(access_bugs.null_pointer, 4),
    _access(access_bugs.misaligned, 4),
    _access(access_bugs.freed_pointer, 5),
    _access(access_bugs.host_pointer, 4),
    _access(access_bugs.wild_pointer, 1),
    _access(access_bugs.shared_overrun, 4),
    _access(access_bugs.failed_assert, 5),
    _access(access_bugs.far_good_pointers, 3),
    _access(access_bugs.good_negative_offsets, 3),
    Bug("tensor_copy", 6, copy_bugs.tensor_copy),
    Bug("bulk_copy", 3, copy_bugs.bulk_copy),
    _hang(hang_bugs.missing_bytes, 3),
    _hang(hang_bugs.missing_arrivals, 4),
    _hang(hang_bugs.wrong_phase, 2),
    _hang(hang_bugs.named_barrier, 2),
    _hang(hang_bugs.deadlock, 2),
    _hang(hang_bugs.spin, 2),
]


def _bugs(count: int) -> list[Bug]:
    """Every bug once, and then in their shares. So a set that is cut short keeps the mix."""
    drawn: Counter[str] = Counter()
    bugs = []
    for _ in range(count):
        bugs.append(min(MIX, key=lambda bug: drawn[bug.name] / bug.percent))
        drawn[bugs[-1].name] += 1
    return bugs


def _unit_source(names: list[str], uses_library: bool) -> str:
    lines = [
        "#include <cstring>",
        '#include "device.cuh"',
        f'#include "{"library.cuh" if uses_library else "trial.h"}"',
    ]
    for name in names:
        lines += [f"namespace {name} {{", f'#include "{name}.cu"', "}"]
    lines += ["int main(int argc, char** argv) {", "  return run_named_case(argc, argv, {"]
    lines += [f'    {{"{name}", {name}::run}},' for name in names]
    return "\n".join([*lines, "  });", "}", ""])


def generate(folder: Folder, seed: int, count: int) -> list[Case]:
    shutil.copytree(Path(__file__).parent / "runtime", folder.sources)
    cases = []
    counts: Counter[str] = Counter()
    units: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for number, bug in enumerate(_bugs(count)):
        rng = Random(f"{seed}/{number}")
        name, program = f"{bug.name}_{number:03}", bug.draw(rng)
        (folder.sources / f"{name}.cu").write_text(program.text)
        build = rng.choices(["lineinfo", "plain", "debug"], [72, 16, 12])[0]
        family = f"{build}-library" if program.uses_library else build
        unit = f"{family}-{counts[family] // (LIBRARY_CASES_PER_UNIT if program.uses_library else CASES_PER_UNIT)}"
        counts[family] += 1
        units[unit, program.uses_library].append(name)
        # A few other faults get a host core too, where it could tempt a false claim of a host pointer.
        with_host_core = bug.name == "host_pointer" or (not bug.hangs and rng.random() < 0.02)
        full_dump = program.small_memory and not with_host_core and rng.random() < 0.08
        cases.append(Case(name, bug.name, bug.hangs, build, unit, full_dump, with_host_core, list(program.traits)))
    for (unit, uses_library), names in units.items():
        (folder.sources / f"{unit}.cu").write_text(_unit_source(names, uses_library))
    folder.write_cases(seed, cases)
    return cases
