"""Compares a report's `crash` with what a case expects."""

from pathlib import Path
from typing import Any

from cases import Case, Fault

Json = dict[str, Any]


def _place(frame: Json) -> str:
    return f"{Path(frame.get('file') or '?').name}:{frame.get('line')}"


def differences(case: Case, fault: Fault, crash: Json) -> list[str]:
    found: list[str] = []
    marked = case.marked_lines()

    def compare(what: str, actual: str | None, expected: str | None) -> None:
        if actual != expected:
            found.append(f"{what} is {actual or 'none'}, not {expected or 'none'}")

    def compare_places(marker: str, *frames: Json | None) -> None:
        actual = {_place(frame) for frame in frames if frame}
        expected = {f"{case.source.name}:{line}" for line in marked[marker]}
        compare(marker, " and ".join(sorted(actual)), " and ".join(sorted(expected)))

    launch, allocation, why = (crash.get(key) or {} for key in ("launch", "allocation", "why"))
    compare_places("launch", launch, *launch.get("others") or [])
    compare_places("captured", launch.get("captured"))
    compare_places("allocated", allocation.get("allocated"))
    compare_places("freed", allocation.get("freed"))
    compare("kind", allocation.get("kind"), fault.kind)
    if fault.cause:
        compare("cause", why.get("code"), fault.cause)
    elif why.get("code") == "freed":
        found.append("cause is freed, but nothing was")
    named = {tensor["name"] for tensor in crash["gpu"]["tensors"]}
    found += [f"tensor {name} is not named" for name in fault.tensors if name not in named]
    if len(marked["launch"]) > 1 and launch.get("certainty") == "proven":
        found.append("one of two equal launches is called proven")
    return found


def certainties(crash: Json) -> str:
    launch, why, gpu = (crash.get(key) or {} for key in ("launch", "why", "gpu"))
    cause = f"{why.get('code')} {why.get('certainty')}" if why else "no cause"
    return f"{cause}, launch {launch.get('certainty')}, thread {gpu.get('certainty')}"
