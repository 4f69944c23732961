"""Compiles a set's programs with nvcc."""

import os
import subprocess
from concurrent.futures import Executor, Future
from pathlib import Path

from cases import Case, Folder

BUILD_FLAGS = {"lineinfo": ["-O3", "-lineinfo"], "plain": ["-O3"], "debug": ["-O1", "-G"]}
# The replay needs signed arithmetic to wrap on the host, as it does in the GPU's instructions.
COMMON_FLAGS = ["-std=c++17", "-arch=sm_90", "-w", "-Xcompiler", "-fwrapv"]
SECONDS_PER_COMPILE = 300


class BuildError(Exception):
    pass


def nvcc() -> str:
    return os.environ.get("NVCC", "nvcc")


def _compile(folder: Folder, arguments: list[str], output: Path) -> Path:
    command = [nvcc(), *COMMON_FLAGS, *arguments, "-o", str(output)]
    try:
        result = subprocess.run(
            command, cwd=folder.sources, capture_output=True, text=True, timeout=SECONDS_PER_COMPILE, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise BuildError(f"{output.name}: {error}") from error
    if result.returncode:
        raise BuildError(f"{output.name} does not compile:\n{result.stderr}")
    return output


def start_builds(folder: Folder, cases: list[Case], output: Path, pool: Executor) -> dict[str, Future[Path]]:
    """Gives each unit's program, in the order in which the cases need them."""
    runtime = [
        pool.submit(_compile, folder, ["-O2", "-c", source.name], output / f"{source.stem}.o")
        for source in sorted(folder.sources.glob("*.cpp"))
    ]

    def build(unit: str, flags: list[str]) -> Path:
        code = _compile(folder, [*flags, "-c", f"{unit}.cu"], output / f"{unit}.o")
        return _compile(folder, [str(code), *(str(part.result()) for part in runtime)], output / unit)

    builds = {case.unit: case.build for case in cases}
    return {unit: pool.submit(build, unit, BUILD_FLAGS[kind]) for unit, kind in builds.items()}
