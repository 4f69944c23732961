"""Finds the recorder's memory among a process's mappings."""

import re
from dataclasses import dataclass

MAPPING = re.compile(r"([0-9a-f]+)-([0-9a-f]+) \S+ \S+ \S+ \S+ *(.*)")


@dataclass(frozen=True, order=True)
class Memory:
    resident: int = 0
    mapped: int = 0


def recorder_memory(smaps: str) -> Memory:
    total = {"Rss:": 0, "Size:": 0}
    counts, named_end = False, None
    for line in smaps.splitlines():
        if mapping := MAPPING.fullmatch(line):
            start, end, name = mapping.groups()
            is_named = "cudacore-recorder" in name or ".record" in name
            # What follows those two has no name. The kernel may merge a neighbour into it, so this is a bound.
            counts = is_named or (not name and start == named_end)
            named_end = end if is_named else None
        elif counts and (words := line.split())[0] in total:
            total[words[0]] += int(words[1]) * 1024
    return Memory(total["Rss:"], total["Size:"])
