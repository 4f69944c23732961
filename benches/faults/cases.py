"""A set's folder, and the list of its cases."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class Case:
    name: str
    bug: str
    hangs: bool
    build: str
    # The program that holds it. Cases share programs, since nvcc is slow to start.
    unit: str
    full_dump: bool
    with_host_core: bool
    traits: list[str]


@dataclass(frozen=True)
class Folder:
    root: Path

    @property
    def sources(self) -> Path:
        return self.root / "src"

    def results(self, case: Case) -> Path:
        return self.root / "cases" / case.name

    def answer(self, case: Case) -> Path:
        return self.results(case) / "answer.json"

    def gpu_dump(self, case: Case) -> Path:
        return self.results(case) / "gpu.nvcudmp.xz"

    def host_core(self, case: Case) -> Path:
        return self.results(case) / "host.core.xz"

    def output(self, case: Case) -> Path:
        return self.results(case) / "output.txt"

    def why_no_dump(self, case: Case) -> Path:
        return self.results(case) / "no-dump.txt"

    def write_cases(self, seed: int, cases: list[Case]) -> None:
        (self.root / "cases.json").write_text(
            json.dumps({"seed": seed, "cases": [asdict(case) for case in cases]}, indent=1)
        )

    def read_cases(self) -> list[Case]:
        return [Case(**fields) for fields in json.loads((self.root / "cases.json").read_text())["cases"]]
