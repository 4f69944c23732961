"""Runs a set's cases on a GPU, and keeps their answers and dumps."""

import contextlib
import lzma
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from pathlib import Path

from build import BuildError, start_builds
from cases import Case, Folder

# What `cudacore run` asks for: shared memory is kept, since barriers live there.
LIGHT_DUMP = "skip_nonrelocated_elf_images,skip_global_memory,skip_local_memory,skip_constbank_memory"
# A host core holds the environment, so a case gets no more of it than it needs.
INHERITED_VARIABLES = ("PATH", "LD_LIBRARY_PATH", "CUDA_VISIBLE_DEVICES")
# Less than the kernels' own limit, whose trap would leave a dump of its own.
SECONDS_PER_CASE = 18
SECONDS_TO_START_A_CASE = 5
# A bad address can lie in the driver's own memory, which no query shows. So a case that leaves no dump runs once more,
# from the attempt that moves its table away from the neighbours.
FIRST_ATTEMPTS = (0, 2)


def _environment(case: Case, scratch: Path) -> dict[str, str]:
    variables = {name: os.environ[name] for name in INHERITED_VARIABLES if name in os.environ}
    if case.with_host_core:
        return variables
    variables |= {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_FILE": str(scratch / "gpu.nvcudmp")}
    if not case.full_dump:
        variables["CUDA_COREDUMP_GENERATION_FLAGS"] = LIGHT_DUMP
    if case.hangs:
        variables |= {"CUDA_ENABLE_USER_TRIGGERED_COREDUMP": "1", "CUDA_COREDUMP_PIPE": str(scratch / "pipe")}
    return variables


def _is_whole(dump: Path) -> bool:
    """The driver writes the section table last, and can give up before it."""
    with dump.open("rb") as file:
        table = int.from_bytes(file.read(48)[40:], "little")
    return 0 < table < dump.stat().st_size


def _compress(source: Path, target: Path) -> None:
    with source.open("rb") as plain, lzma.open(target, "wb", preset=2) as packed:
        shutil.copyfileobj(plain, packed)


@dataclass(frozen=True)
class Collector:
    folder: Folder
    cudacore: Path
    programs: dict[str, Future[Path]]
    deadline: float
    waiting: list[Case]
    lock: threading.Lock = field(default_factory=threading.Lock)

    def work(self) -> None:
        while case := self._next_case():
            self._collect(case)

    def _next_case(self) -> Case | None:
        """The first case whose program is built, so that a slow compile does not leave the GPU idle."""
        with self.lock:
            if not self.waiting:
                return None
            wait({self.programs[case.unit] for case in self.waiting}, self.deadline - time.monotonic(), FIRST_COMPLETED)
            case = next((case for case in self.waiting if self.programs[case.unit].done()), self.waiting[0])
            self.waiting.remove(case)
            return case

    def _collect(self, case: Case) -> None:
        self.folder.results(case).mkdir(parents=True, exist_ok=True)
        start = time.monotonic()
        try:
            program = self.programs[case.unit].result(timeout=0)
            for attempt in FIRST_ATTEMPTS:
                if not (
                    failure := self._dump(case, [str(program), case.name, str(self.folder.answer(case)), str(attempt)])
                ):
                    break
        except BuildError as error:
            failure = str(error)
        except TimeoutError:
            failure = "not compiled within the time limit"
        if failure:
            self.folder.why_no_dump(case).write_text(failure + "\n")
        print(f"{case.name}: {failure or 'dumped'} ({time.monotonic() - start:.1f} s)", flush=True)

    def _dump(self, case: Case, command: list[str]) -> str | None:
        """Gives the reason if there is no dump."""
        seconds = min(SECONDS_PER_CASE, self.deadline - time.monotonic())
        if seconds < SECONDS_TO_START_A_CASE:
            return "not run within the time limit"
        self.folder.answer(case).unlink(missing_ok=True)
        with tempfile.TemporaryDirectory() as directory:
            scratch = Path(directory)
            status = self._run(case, command, scratch, seconds)
            dumps = [dump for dump in scratch.glob("*.nvcudmp") if _is_whole(dump)]
            if not dumps and status is None:
                return "timed out"
            if not dumps:
                output = self.folder.output(case).read_text(errors="replace").strip().splitlines()
                return f"status {status}: {output[-1] if output else 'no output'}"
            if not self.folder.answer(case).exists():
                return "faulted before it wrote its answer"
            _compress(dumps[0], self.folder.gpu_dump(case))
            for core in scratch.glob("*.core"):
                _compress(core, self.folder.host_core(case))
        return None

    def _run(self, case: Case, command: list[str], scratch: Path, seconds: float) -> int | None:
        if case.with_host_core:
            command = [str(self.cudacore), "run", "--dump-dir", str(scratch), "--", *command]
        with self.folder.output(case).open("a") as output:
            process = subprocess.Popen(
                command,
                cwd=scratch,
                env=_environment(case, scratch),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        try:
            return process.wait(seconds)
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return None


def collect(folder: Folder, cudacore: Path, jobs: int, seconds: float) -> None:
    """Cases that already have a dump are kept, so a second call tries only the others."""
    deadline = time.monotonic() + seconds
    resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
    all_cases = folder.read_cases()
    cases = [case for case in all_cases if not folder.gpu_dump(case).exists()]
    for case in cases:
        shutil.rmtree(folder.results(case), ignore_errors=True)
    with tempfile.TemporaryDirectory() as binaries, ThreadPoolExecutor(os.cpu_count()) as compilers:
        collector = Collector(folder, cudacore, start_builds(folder, cases, Path(binaries), compilers), deadline, cases)
        with ThreadPoolExecutor(jobs) as runners:
            for worker in [runners.submit(collector.work) for _ in range(jobs)]:
                worker.result()
        compilers.shutdown(cancel_futures=True)
    print(f"{sum(folder.gpu_dump(case).exists() for case in all_cases)} of {len(all_cases)} cases have a dump")
