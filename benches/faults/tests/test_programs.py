"""Compiles a case of each bug with nvcc, and has each work out its answer over a stand-in for CUDA."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from build import nvcc, start_builds
from cases import Case, Folder
from generate import MIX, generate
from verdict import Json

# A cause that the replay must find for each bug, whatever was drawn.
EXPECTED_CAUSES = {
    "signed_overflow": "index_overflow",
    "unsigned_overflow": "index_overflow",
    "negative_index": "before_start",
    "overrun": "past_end",
    "null_pointer": "null",
    "misaligned": "misaligned",
    "freed_pointer": "freed",
    "host_pointer": "host_pointer",
    "wild_pointer": "bad_pointer",
    "failed_assert": "assertion",
    "good_negative_offsets": "past_end",
}


def _build_stand_in(output: Path) -> Path:
    source = Path(__file__).with_name("stand_in_cuda.cpp")
    flags = ["-shared", "-cudart", "none", "-Xcompiler", "-fPIC"]
    subprocess.run([nvcc(), *flags, str(source), "-o", str(output)], check=True)
    return output


def _answer(case: Case, program: Path, stand_in: Path) -> Json:
    path = program.with_name(f"{case.name}.json")
    command = [str(program), case.name, str(path), "0"]
    toolkit = Path(shutil.which(nvcc()) or nvcc()).parent.parent
    libraries = f"{toolkit / 'lib'}:{toolkit / 'lib64'}"
    # The launch then fails. No GPU is visible, in case the machine has one.
    variables = {"LD_PRELOAD": str(stand_in), "CUDA_VISIBLE_DEVICES": "", "LD_LIBRARY_PATH": libraries}
    result = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, timeout=60, check=False
    )
    if not path.exists():
        raise AssertionError(f"{case.name} wrote no answer: {result.stderr}")
    answer: Json = json.loads(path.read_text())
    return answer


class Programs(unittest.TestCase):
    answers: dict[str, Json]
    sources: dict[str, list[str]]

    @classmethod
    def setUpClass(cls) -> None:
        scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        folder = Folder(scratch / "set")
        cases = generate(folder, seed=1, count=len(MIX))
        # Thrust needs a GPU to say which thread has which item, so such a case is only compiled.
        more = Folder(scratch / "more")
        library_case = next(case for case in generate(more, seed=1, count=200) if "library" in case.unit)
        with (
            mock.patch.dict(os.environ, NVCC_APPEND_FLAGS="-cudart shared"),
            ThreadPoolExecutor(os.cpu_count()) as pool,
        ):
            programs = {unit: build.result() for unit, build in start_builds(folder, cases, folder.root, pool).items()}
            start_builds(more, [library_case], more.root, pool)[library_case.unit].result()
        stand_in = _build_stand_in(scratch / "stand_in.so")
        cls.answers = {case.bug: _answer(case, programs[case.unit], stand_in) for case in cases}
        cls.sources = {case.bug: (folder.sources / f"{case.name}.cu").read_text().splitlines() for case in cases}

    def test_each_bug_has_guilty_threads_and_its_line(self) -> None:
        for bug in MIX:
            answer = self.answers[bug.name]
            self.assertTrue(answer["guilty"] and answer["causes"], bug.name)
            self.assertIn("// fails here", self.sources[bug.name][answer["line"] - 1], bug.name)

    def test_the_replay_finds_the_cause_that_was_planted(self) -> None:
        for bug, cause in EXPECTED_CAUSES.items():
            self.assertIn(cause, self.answers[bug]["causes"], bug)

    def test_a_negative_index_is_no_overflow(self) -> None:
        self.assertEqual(self.answers["negative_index"]["causes"], ["before_start"])

    def test_lanes_that_rightly_reach_back_are_innocent(self) -> None:
        answer = self.answers["good_negative_offsets"]
        table = answer["arrays"][-1]
        for thread in answer["guilty"]:
            self.assertGreaterEqual(int(thread["addresses"][0][0], 16), int(table["start"], 16) + table["bytes"])
