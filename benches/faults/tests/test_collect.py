"""The collector, with shell scripts in place of compiled cases."""

import contextlib
import io
import lzma
import tempfile
import time
import unittest
from concurrent.futures import Future
from pathlib import Path
from unittest import mock

import collect
from cases import Case, Folder

CASE = Case(
    "case", "overrun", hangs=False, build="plain", unit="unit", full_dump=False, with_host_core=False, traits=[]
)
# An ELF header whose section table is at byte 64, and that table.
DUMP = bytes(40) + (64).to_bytes(8, "little") + bytes(80)


class Collecting(unittest.TestCase):
    def collect(self, script: str, seconds: float = 60) -> Folder:
        folder = Folder(Path(self.enterContext(tempfile.TemporaryDirectory())))
        (folder.root / "dump").write_bytes(DUMP)
        program = folder.root / "program"
        program.write_text(f'#!/bin/sh\ncd "{folder.root}"\necho "$3" > "$2"\n{script}\n')
        program.chmod(0o755)
        built: Future[Path] = Future()
        built.set_result(program)
        with contextlib.redirect_stdout(io.StringIO()):
            collect.Collector(folder, Path("unused"), {"unit": built}, time.monotonic() + seconds, [CASE]).work()
        return folder

    def why_no_dump(self, script: str, seconds: float = 60) -> str:
        folder = self.collect(script, seconds)
        self.assertFalse(folder.gpu_dump(CASE).exists())
        return folder.why_no_dump(CASE).read_text().strip()

    def test_a_second_run_gives_both_the_dump_and_the_answer(self) -> None:
        folder = self.collect('[ "$3" = 0 ] || cp dump "$CUDA_COREDUMP_FILE"')
        self.assertEqual(lzma.decompress(folder.gpu_dump(CASE).read_bytes()), DUMP)
        self.assertEqual(folder.answer(CASE).read_text(), "2\n")
        self.assertFalse(folder.why_no_dump(CASE).exists())

    def test_a_cut_dump_is_no_dump(self) -> None:
        script = 'head -c 60 dump > "$CUDA_COREDUMP_FILE"; echo gave up; exit 3'
        self.assertEqual(self.why_no_dump(script), "status 3: gave up")

    def test_the_time_limits_are_kept(self) -> None:
        with (
            mock.patch.object(collect, "SECONDS_PER_CASE", 0.2),
            mock.patch.object(collect, "SECONDS_TO_START_A_CASE", 0.1),
        ):
            self.assertEqual(self.why_no_dump("sleep 30"), "timed out")
        self.assertEqual(self.why_no_dump("exit 0", seconds=0), "not run within the time limit")
