"""Runs cudacore on each dump of a set, and judges its reports."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from cases import Case, Folder
from verdict import Grade, Verdict, judge_cause, judge_thread, states_figure

SECONDS_PER_REPORT = 120


class ScoreError(Exception):
    pass


@dataclass(frozen=True)
class Score:
    case: Case
    rule: str
    thread: Verdict
    cause: Verdict
    states_figure: bool | None


@dataclass(frozen=True)
class Scores:
    scored: list[Score]
    # Why each of the other cases has no dump, by name.
    without_dump: dict[str, str]

    @property
    def has_wrong_answer(self) -> bool:
        return any(Grade.WRONG in (each.thread.grade, each.cause.grade) for each in self.scored)


def _without_report(case: Case, has_figure: bool, reason: str) -> Score:
    """Failing on a whole dump counts as wrong, or a build that reads nothing would pass."""
    verdict = Verdict(Grade.WRONG, f"no report: {reason}")
    return Score(case, "(no report)", verdict, verdict, False if has_figure else None)


def _score_case(folder: Folder, cudacore: Path, case: Case) -> Score:
    answer = json.loads(folder.answer(case).read_text())
    dumps = [path for path in (folder.host_core(case), folder.gpu_dump(case)) if path.exists()]
    command = [str(cudacore), "show", "--format", "json", *map(str, dumps)]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_PER_REPORT, check=False)
    except subprocess.TimeoutExpired:
        return _without_report(case, answer["figure"] is not None, "timed out")
    try:
        crash = json.loads(result.stdout)["crash"]
    except json.JSONDecodeError:
        return _without_report(case, answer["figure"] is not None, " ".join(result.stderr.split()))
    return Score(
        case,
        (crash.get("gpu") or {}).get("rule") or "(none)",
        judge_thread(crash, answer, case.hangs),
        judge_cause(crash, answer, folder.host_core(case).exists()),
        states_figure(crash, answer),
    )


def _why_no_dump(folder: Folder, case: Case) -> str:
    note = folder.why_no_dump(case)
    return note.read_text().splitlines()[0] if note.exists() else "not collected, or not unpacked"


def score(folder: Folder, cudacore: Path) -> Scores:
    cases = folder.read_cases()
    dumped = [case for case in cases if folder.gpu_dump(case).exists()]
    if not dumped:
        raise ScoreError(f"{folder.root} has no dumps")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        scored = list(pool.map(lambda case: _score_case(folder, cudacore, case), dumped))
    return Scores(scored, {case.name: _why_no_dump(folder, case) for case in cases if case not in dumped})
