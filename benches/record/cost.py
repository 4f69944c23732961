"""Times jobs without the recorder, with it, and under compute-sanitizer.

A job takes `UNITS [ROUNDS]`. It warms up, prints `ready PID`, and then prints `round SECONDS_PER_UNIT` for each round.
Without ROUNDS it runs one for each line of input, so two live processes can take turns and share any drift.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from memory import Memory, recorder_memory
from processes import JOBS, JobError, compile_cuda, kill_group, lines_of, run, seconds_until

CPUS = 4
MEMORY_GOAL = "32 MB"
SANITIZER_ROUNDS = 3


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    goal: str
    pairs: int
    # The first lap of the record's ring faults each of its pages in, which a long job does not notice.
    unmeasured_rounds: int
    rounds: int
    # Launches or steps in a round.
    units: int
    sanitizer_units: int
    sanitizer_seconds: float


WORKLOADS = [
    Workload("cuda", "CUDA C++, a tiny launch", "1.10", 5, 7, 30, 10000, 500, 15),
    Workload("torch", "PyTorch, a tiny launch", "1.10", 3, 14, 30, 5000, 500, 30),
    Workload("training", "PyTorch, a training step", "1.01", 3, 0, 8, 5, 1, 40),
    Workload("starved", "The same, with the GPU waiting for the host", "1.10", 2, 15, 20, 5, 1, 30),
]


@dataclass
class Result:
    workload: Workload
    command: list[str]
    # The median round of each process.
    plain: list[float] = field(default_factory=list)
    recorded: list[float] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    sanitizer: str = "not run"


@dataclass
class Job:
    process: subprocess.Popen[str]
    log: Path
    deadline: float
    rounds: list[float] = field(default_factory=list)

    def read(self, word: str) -> str:
        assert self.process.stdout
        for line in self.process.stdout:
            if line.startswith(f"{word} "):
                return str(line.split()[1])
        reason = "ended early" if seconds_until(self.deadline) else "ran out of time"
        raise JobError("\n    ".join([f"the {self.log.stem} job {reason}", *lines_of(self.log)[-12:]]))

    def run_round(self) -> None:
        assert self.process.stdin
        # If the job has died, `read` says why.
        with contextlib.suppress(BrokenPipeError):
            os.write(self.process.stdin.fileno(), b"\n")
        self.rounds.append(float(self.read("round")))


@contextlib.contextmanager
def _start(command: list[str], log: Path, deadline: float) -> Iterator[Job]:
    with log.open("w") as errors:
        process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, text=True, start_new_session=True
        )
    limit = threading.Timer(seconds_until(deadline), kill_group, [process.pid])
    limit.start()
    try:
        yield Job(process, log, deadline)
        process.communicate()
    finally:
        limit.cancel()
        if process.poll() is None:
            kill_group(process.pid)
            process.wait()


def _measure_pair(cudacore: Path, result: Result, folder: Path, deadline: float) -> None:
    def start(name: str, *options: str) -> contextlib.AbstractContextManager[Job]:
        wrapper = [str(cudacore), "run", *options, "--dump-dir", str(folder / name), "--"]
        return _start([*wrapper, *result.command, str(result.workload.units)], folder / f"{name}.log", deadline)

    with start("plain") as plain, start("recorded", "--record") as recorded:
        plain.read("ready")
        pid = recorded.read("ready")
        for number in range(result.workload.unmeasured_rounds + result.workload.rounds):
            for job in (plain, recorded) if number % 2 else (recorded, plain):
                job.run_round()
        memory = recorder_memory(Path(f"/proc/{pid}/smaps").read_text())
    if not memory.mapped:
        raise JobError("the recorder is not in the job's memory")
    result.plain.append(median(plain.rounds[-result.workload.rounds :]))
    result.recorded.append(median(recorded.rounds[-result.workload.rounds :]))
    result.memory = max(result.memory, memory)


def _under_sanitizer(result: Result, log: Path, deadline: float) -> str:
    seconds = min(result.workload.sanitizer_seconds, seconds_until(deadline))
    job = [*result.command, str(result.workload.sanitizer_units), str(SANITIZER_ROUNDS)]
    try:
        status = run(["compute-sanitizer", "--tool", "memcheck", *job], log, seconds, {})
    except FileNotFoundError:
        return "not installed"
    lines = lines_of(log)
    rounds = [float(line.split()[1]) for line in lines if line.startswith("round ")]
    # On a GPU that it refuses, the sanitizer still runs the job, and the job fails.
    if status or (status == 0 and not rounds):
        print(f"{result.workload.name}: compute-sanitizer failed", *lines[:8], sep="\n    ", file=sys.stderr)
        return "failed"
    if not rounds:
        return f"no round within {seconds:.0f} s"
    return f"{_time(median(rounds))} ({median(rounds) / median(result.plain):.1f}×)"


def _time(seconds: float) -> str:
    if seconds < 1e-3:
        return f"{seconds * 1e6:.3f} µs"
    return f"{seconds * 1e3:.2f} ms" if seconds < 1 else f"{seconds:.2f} s"


def _spread(times: list[float]) -> str:
    return f"{(max(times) - min(times)) / median(times):.1%} over {len(times)}"


def _table(results: list[Result]) -> str:
    columns = ["Job", "Plain", "Recorded", "Ratio", "Goal", "Spread of plain runs", "compute-sanitizer"]
    columns += ["Recorder, mapped", "Resident", "Goal"]
    rows = [
        [
            each.workload.title,
            _time(median(each.plain)),
            _time(median(each.recorded)),
            f"{median(each.recorded) / median(each.plain):.3f}",
            each.workload.goal,
            _spread(each.plain),
            each.sanitizer,
            f"{each.memory.mapped / 1e6:.1f} MB",
            f"{each.memory.resident / 1e6:.1f} MB",
            MEMORY_GOAL,
        ]
        for each in results
    ]
    return "\n".join("| " + " | ".join(cells) + " |" for cells in [columns, ["---"] * len(columns), *rows])


def _command(workload: Workload, folder: Path) -> list[str]:
    if workload.name == "cuda":
        return [str(compile_cuda(JOBS / "timed.cu", ["-O2", "-g"], folder / "timed"))]
    return [sys.executable, str(JOBS / "timed.py"), workload.name]


def cost(cudacore: Path, workloads: list[Workload], seconds: float, with_sanitizer: bool) -> bool:
    """Gives whether every job could be measured. One that fails does not stop the others."""
    deadline = time.monotonic() + seconds
    # Every job inherits this.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-CPUS:])
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        results = [Result(workload, _command(workload, folder)) for workload in workloads]
        for result in results:
            try:
                for _ in range(result.workload.pairs):
                    _measure_pair(cudacore, result, folder, deadline)
                    times = f"{_time(result.plain[-1])} plain, {_time(result.recorded[-1])} recorded"
                    print(f"{result.workload.name}: {times}", file=sys.stderr)
            except JobError as error:
                print(f"{result.workload.name}: {error}", file=sys.stderr)
        measured = [result for result in results if result.plain]
        if with_sanitizer:
            for result in measured:
                result.sanitizer = _under_sanitizer(result, folder / "sanitizer.log", deadline)
    print(_table(measured))
    return all(len(result.plain) == result.workload.pairs for result in results)
