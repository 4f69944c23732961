"""The text of one generated case."""

from dataclasses import dataclass

# Marks the line that faults or waits. The case's own answer refers to it as FAULT_LINE.
MARK = "  // fails here"


@dataclass(frozen=True)
class Program:
    """C++ that defines `void run(Trial&)`, and what the collector must know of it."""

    text: str
    traits: tuple[str, ...]
    uses_library: bool = False
    small_memory: bool = True


def program_text(lines: list[str]) -> str:
    """Indents lines by their braces, and fills in FAULT_LINE."""
    indented, depth = [], 0
    for line in "\n".join(lines).split("\n"):
        line = line.strip()
        code = line.removesuffix(MARK)
        depth -= code.startswith("}")
        indented.append("  " * depth + line if line else "")
        depth += code.endswith("{")
    (marked,) = (number for number, line in enumerate(indented, 1) if line.endswith(MARK))
    return "\n".join(indented).replace("FAULT_LINE", str(marked)) + "\n"


def when(condition: object, *lines: str) -> list[str]:
    return list(lines) if condition else []


def round_up(value: int, multiple: int) -> int:
    return -(-value // multiple) * multiple
