"""Starts the job that the command line names."""

import sys
from collections.abc import Callable
from pathlib import Path


def assert_recorded() -> None:
    """Otherwise a recorder that never loads would pass every healthy job."""
    assert ".record" in Path("/proc/self/maps").read_text(), "this process has no record"


def run_one_of(*jobs: Callable[[], None]) -> None:
    {job.__name__: job for job in jobs}[sys.argv[1]]()
    assert_recorded()
