"""Judges one report against one answer."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

Json = dict[str, Any]
# The block's number in the grid and the thread's in the block, both counted with x fastest.
ThreadId = tuple[int, int]
# A shared address may be given as an offset or as a generic address. They agree in these low bits.
SHARED_WINDOW = 1 << 24
ADDRESS_SPACE = 1 << 64


class Grade(Enum):
    RIGHT = "right"
    LESS_SPECIFIC = "less specific"
    UNKNOWN = "unknown"
    WRONG = "wrong"


@dataclass(frozen=True)
class Verdict:
    grade: Grade
    reason: str = ""


def _number(index: list[int], size: list[int]) -> int:
    return (index[2] * size[1] + index[1]) * size[0] + index[0]


def _threads(ranges: list[Json], answer: Json) -> list[ThreadId]:
    return [
        (_number(each["block"], answer["grid"]), thread)
        for each in ranges
        for thread in range(_number(each["first"], answer["block"]), _number(each["last"], answer["block"]) + 1)
    ]


def _touches(runs: list[tuple[str, int, int]], address: int, answer: Json) -> bool:
    modulus = SHARED_WINDOW if answer["in_shared_memory"] else ADDRESS_SPACE
    return any(
        (address - int(first, 16) - step * position) % modulus < answer["access_bytes"]
        for first, step, count in runs
        for position in range(count)
    )


def judge_thread(crash: Json, answer: Json, hangs: bool) -> Verdict:
    gpu = crash.get("gpu") or {}
    truth = {(each["block"], each["thread"]): each["addresses"] for each in answer["guilty"]}
    named = _threads(gpu.get("guilty", []), answer)
    if hangs and gpu.get("block") is not None:
        block = _number(gpu["block"], answer["grid"])
        if all(block != stuck for stuck, _ in truth):
            return Verdict(Grade.WRONG, f"block {block} is not stuck")
    if not named:
        suspects, evidence = _threads(gpu.get("suspects", []), answer), gpu.get("evidence") or ""
        if suspects and truth.keys().isdisjoint(suspects) and "exited" not in evidence:
            return Verdict(Grade.WRONG, "no suspect is guilty")
        return Verdict(Grade.UNKNOWN, evidence)
    if innocent := [thread for thread in named if thread not in truth]:
        block, thread = innocent[0]
        return Verdict(
            Grade.WRONG, f"{len(innocent)} of {len(named)} named are innocent, first block {block}, thread {thread}"
        )
    if hangs and gpu.get("block") is None:
        return Verdict(Grade.WRONG, "threads are named, and no block")
    address = crash.get("address")
    if address is not None and not hangs and not _touches(truth[named[0]], int(address, 16), answer):
        return Verdict(Grade.WRONG, f"{address} is no bad address of the first thread named")
    return Verdict(Grade.RIGHT)


def judge_cause(crash: Json, answer: Json, has_host_core: bool) -> Verdict:
    why = crash.get("why")
    if why is None or why["code"] == "unmapped":
        return Verdict(Grade.UNKNOWN)
    code, causes = why["code"], answer["causes"]
    reason = f"said {code}; true: {', '.join(causes)}"
    if code not in causes:
        return Verdict(Grade.WRONG, reason)
    if code in answer["less_specific"] or (code == "bad_pointer" and has_host_core and "host_pointer" in causes):
        return Verdict(Grade.LESS_SPECIFIC, reason)
    return Verdict(Grade.RIGHT)


def states_figure(crash: Json, answer: Json) -> bool | None:
    """Whether the cause's text holds the key figure as a whole decimal number. None if the case has no figure."""
    if answer["figure"] is None:
        return None
    text = (crash.get("why") or {}).get("text", "").replace("\N{MINUS SIGN}", "-")
    return str(answer["figure"]) in re.findall(r"(?<![\w.])-?\d+(?!\w|\.\d)", text)
