"""Compiles and runs jobs, each within a time limit."""

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

JOBS = Path(__file__).resolve().parent / "jobs"
SECONDS_PER_COMPILE = 60


class JobError(Exception):
    pass


def seconds_until(deadline: float) -> float:
    return max(0, deadline - time.monotonic())


def compile_cuda(source: Path, flags: Sequence[str], program: Path) -> Path:
    command = [os.environ.get("NVCC", "nvcc"), "-std=c++17", "-arch=sm_90", str(source), *flags, "-o", str(program)]
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=SECONDS_PER_COMPILE, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise JobError(f"{source.name}: {error}") from error
    if result.returncode:
        raise JobError(f"{source.name} does not compile:\n{result.stderr}")
    return program


def kill_group(leader: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def run(command: Sequence[str], log: Path, seconds: float, variables: Mapping[str, str]) -> int | None:
    """Gives the status, or None if the time ran out."""
    with log.open("w") as output:
        process = subprocess.Popen(
            command,
            cwd=log.parent,
            env={**os.environ, **variables},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return process.wait(seconds)
    except subprocess.TimeoutExpired:
        return None
    finally:
        if process.poll() is None:
            kill_group(process.pid)
            process.wait()


def lines_of(path: Path) -> list[str]:
    return path.read_text(errors="replace").splitlines() if path.exists() else []
