"""Runs jobs under the recorder, and says where the outcome differs from the known one."""

import json
import shutil
import sys
import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

from cases import BUILDS, LAUNCHES, Case
from processes import JobError, compile_cuda, lines_of, run, seconds_until
from verdict import Json, certainties, differences

SECONDS_PER_JOB = 45
SECONDS_TO_START_A_JOB = 3
SECONDS_PER_REPORT = 15
BUILD_FLAGS = ["-O1", "-g", "-lineinfo", "-lcuda"]
OUTPUT_LINES, REPORT_LINES = 8, 24


@dataclass(frozen=True)
class Checker:
    cudacore: Path
    folder: Path
    programs: dict[str, Future[Path]]
    deadline: float

    def check(self, case: Case) -> tuple[bool, str]:
        """Gives whether the case passed, and the text to print."""
        folder = self.folder / case.name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        start = time.monotonic()
        try:
            passed, verdict = True, self._judge(case, folder)
        except JobError as error:
            passed, verdict = False, f"DIFFERS: {error}"
        lines = [f"{case.name:<24}{time.monotonic() - start:5.1f} s  {verdict}"]
        if not passed:
            details = lines_of(folder / "output.txt")[-OUTPUT_LINES:] + lines_of(folder / "report.txt")[:REPORT_LINES]
            lines += [f"    {line}" for line in details]
        return passed, "\n".join(lines)

    def _judge(self, case: Case, folder: Path) -> str:
        status = self._run(case, folder)
        if case.fault is None:
            if status:
                raise JobError(f"status {status}")
            if left := sorted(path.name for path in (folder / "dumps").glob("*")):
                raise JobError(f"left {', '.join(left)}")
            return "ok"
        if not status:
            raise JobError("did not fault")
        crash = self._crash(folder, status)
        if found := differences(case, case.fault, crash):
            raise JobError("; ".join(found))
        return f"ok ({certainties(crash)})"

    def _run(self, case: Case, folder: Path) -> int:
        program = [str(self.programs[case.build].result())] if case.build else [sys.executable, str(case.source)]
        seconds = min(SECONDS_PER_JOB, seconds_until(self.deadline))
        if seconds < SECONDS_TO_START_A_JOB:
            raise JobError("not run within the time limit")
        options = ["--record", "--dump-dir", str(folder / "dumps"), "--output", str(folder / "report.txt")]
        command = [str(self.cudacore), "run", *options, "--", *program, case.function]
        status = run(command, folder / "output.txt", seconds, case.variables)
        if status is None:
            raise JobError("timed out")
        return status

    def _crash(self, folder: Path, status: int) -> Json:
        report, log = folder / "report.json", folder / "batch.txt"
        command = [str(self.cudacore), "batch", str(folder / "dumps"), "--format", "json", "--output", str(report)]
        run(command, log, SECONDS_PER_REPORT, {})
        try:
            groups = json.loads(report.read_text())["groups"]
        except (OSError, json.JSONDecodeError) as error:
            raise JobError(f"status {status}, and no report: {' '.join(lines_of(log)[:2])}") from error
        if len(groups) != 1:
            raise JobError(f"status {status}, and {len(groups)} groups of crashes")
        crash: Json = groups[0]["example"]["crash"]
        if not crash.get("gpu"):
            raise JobError(f"no GPU dump: {crash.get('summary')}")
        return crash


def check(cudacore: Path, cases: list[Case], seconds: float, jobs: int, keep: Path | None) -> bool:
    deadline = time.monotonic() + seconds
    failed = []
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        programs = {
            build: pool.submit(compile_cuda, LAUNCHES, BUILD_FLAGS + flags, folder / f"launches-{build}")
            for build, flags in BUILDS.items()
            if any(case.build == build for case in cases)
        }
        checker = Checker(cudacore, folder, programs, deadline)
        names = {pool.submit(checker.check, case): case.name for case in cases}
        for outcome in as_completed(names):
            passed, text = outcome.result()
            print(text, flush=True)
            if not passed:
                failed.append(names[outcome])
    print(f"{len(cases) - len(failed)} of {len(cases)} jobs are ok")
    if failed:
        print("To run the others again: --only", *sorted(failed))
    return not failed
