"""The commands, on a set whose dumps are the reports that a stand-in for cudacore prints."""

import json
import subprocess
import sys
import tarfile
import tempfile
import unittest
from pathlib import Path
from random import Random
from unittest import mock

import pack
from cases import Case, Folder
from generate import MIX, generate
from tests.test_verdict import answer, because, threads

TOOL = Path(__file__).parent.parent


class Commands(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.folder = Folder(self.scratch / "set")
        self.cases = generate(self.folder, seed=7, count=3)

    def add_dump(self, case: Case, content: bytes) -> None:
        self.folder.results(case).mkdir(parents=True, exist_ok=True)
        self.folder.answer(case).write_text(json.dumps(answer()))
        self.folder.gpu_dump(case).write_bytes(content)

    def score(self, *crashes: object) -> subprocess.CompletedProcess[str]:
        for case, crash in zip(self.cases, crashes, strict=False):
            self.add_dump(case, json.dumps({"crash": crash}).encode() if crash else b"")
        cudacore = self.scratch / "cudacore"
        cudacore.write_text('#!/bin/sh\nexec cat "$4"\n')
        cudacore.chmod(0o755)
        command = [sys.executable, "-B", str(TOOL), "score", str(self.folder.root), str(cudacore)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_unknown_and_right_pass_and_a_missing_dump_is_listed(self) -> None:
        result = self.score({"gpu": {}}, {"gpu": {"guilty": threads(9, 9), "rule": "far"}} | because("past_end"))
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn("| all | 2 | 1 | 1 | 0 | 1 | 0 | 1 | 0 |", result.stdout)
        self.assertIn("| far | 1 | 1 | 0 | 0 | 1 | 0 | 0 | 0 |", result.stdout)
        self.assertIn(f"## Thread unknown (1)\n\n- `{self.cases[0].name}`", result.stdout)
        self.assertIn(f"## No dump (1)\n\n- `{self.cases[2].name}`", result.stdout)

    def test_a_wrong_thread_a_wrong_cause_and_no_report_each_fail(self) -> None:
        for crash in ({"gpu": {"guilty": threads(0, 0)}}, because("null"), None):
            result = self.score(crash)
            self.assertEqual(result.returncode, 1, crash)
            self.assertIn(f" wrong (1)\n\n- `{self.cases[0].name}`", result.stdout)

    def test_a_set_without_dumps_is_an_error(self) -> None:
        result = self.score()
        self.assertEqual(result.returncode, 2)
        self.assertIn("has no dumps", result.stderr)

    def test_volumes_keep_their_size_and_a_host_core_is_left_out_first(self) -> None:
        for case in self.cases:
            self.add_dump(case, Random(case.name).randbytes(100_000))
        core = self.folder.host_core(self.cases[0])
        core.write_bytes(Random(0).randbytes(90_000))
        with mock.patch.multiple(pack, VOLUME_BYTES=150_000, TOTAL_BYTES=380_000):
            self.assertEqual(pack.pack(self.folder, self.scratch / "packed"), [core])
        unpacked: dict[str, bytes] = {}
        for volume in (self.scratch / "packed").iterdir():
            self.assertLessEqual(volume.stat().st_size, 150_000)
            with tarfile.open(volume) as archive:
                unpacked |= {each.name: file.read() for each in archive if (file := archive.extractfile(each))}
        files = [path for path in self.folder.root.rglob("*") if path.is_file() and path != core]
        self.assertEqual(unpacked, {str(path.relative_to(self.folder.root)): path.read_bytes() for path in files})

    def test_the_seed_decides_the_code(self) -> None:
        def kernels(name: str, seed: int) -> list[str]:
            folder = Folder(self.scratch / name)
            cases = generate(folder, seed, count=100)
            return [(folder.sources / f"{case.name}.cu").read_text().partition("void run")[0] for case in cases]

        first = kernels("first", 1)
        self.assertEqual(first, kernels("again", 1))
        self.assertGreater(len(set(kernels("other", 2)) - set(first)), 90)

    def test_a_hundred_cases_have_the_shares_of_the_mix(self) -> None:
        bugs = [case.bug for case in generate(Folder(self.scratch / "hundred"), seed=1, count=100)]
        self.assertEqual({name: bugs.count(name) for name in bugs}, {bug.name: bug.percent for bug in MIX})
