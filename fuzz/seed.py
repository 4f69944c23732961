#!/usr/bin/env python3
"""Fills fuzz/corpus with seeds from the test data. It needs zstd, and `core_pattern` set to `core`."""
import re
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

root = Path(__file__).resolve().parent.parent
data = root / "testdata"
CUBIN_SECTION = 0x80000007


def unpacked(path):
    return subprocess.check_output(["zstd", "-dc", path])


def seed(target, name, contents):
    folder = root / "fuzz/corpus" / target
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(contents)


def sections(elf):
    table, count = struct.unpack_from("<Q", elf, 40)[0], struct.unpack_from("<H", elf, 60)[0]
    for index in range(count):
        _, kind, _, _, offset, size = struct.unpack_from("<IIQQQQ", elf, table + index * 64)
        yield kind, elf[offset : offset + size]


for name in ["solver", "assert", "snapshot"]:
    core = unpacked(data / f"host/{name}.core.zst")
    seed("core_notes", name, core)
    seed("core_notes", name + "-notes", core[:20000])
seed("amd_save_areas", "trap", unpacked(data / "amd/trap.core.zst"))
for path in data.glob("nvidia/*-light.nvcudmp.zst"):
    dump = unpacked(path)
    if len(dump) < 400000:
        seed("nvidia_tables", path.stem, dump)
    cubins = [contents for kind, contents in sections(dump) if kind == CUBIN_SECTION and b".debug_line" in contents]
    for cubin in cubins:
        if len(cubin) < 100000:
            seed("line_programs", str(len(cubin)), cubin)
for case in range(5):
    seed("records", str(case), bytes([case]) + bytes(48))
for case in range(6):
    seed("kernel_code", str(case), bytes([case]) + bytes(24))
seed("python_heaps", "unchanged", bytes(24))
with tempfile.TemporaryDirectory() as scratch:
    job = [sys.executable, root / "tests/live/programs/python_values.py"]
    subprocess.run(["bash", "-c", 'ulimit -c unlimited; exec env -i HF_TOKEN=s3cr3t "$@"', "-", *job], cwd=scratch, check=False)
    shutil.move(next(Path(scratch).glob("core*")), root / "fuzz/corpus/python.core")
    for version in "45":
        source = root / "tests/live/programs/two_bugs.c"
        subprocess.run(["cc", "-O2", f"-gdwarf-{version}", source, "-o", "program"], cwd=scratch, check=True)
        seed("line_programs", f"host-{version}", Path(scratch, "program").read_bytes())
for name in ["plain", "compressed"]:
    for kind, contents in sections(unpacked(data / f"amd/host/{name}.zst")):
        if contents.startswith((b"CCOB", b"__CLANG_OFFLOAD_BUNDLE__")):
            seed("bundles", name, contents)
for path in data.glob("host/src/*.cpp"):
    for index, expression in enumerate(re.findall(r"// expect (.*?) =>", path.read_text())):
        seed("expressions", f"{path.stem}-{index}", expression.encode())
for index, expression in enumerate(
    [
        "/x *(@shared int *)0x400@3",
        "rows[blockIdx.x * 4 + threadIdx.x] >> 3 ? $R4.64 : -1.5f",
        "static_cast<__half>(param0[1] / 3) + sizeof(float4)",
        "ptype/o plan",
        "zipped[-1]",
        "[-1, :, 2:-5][...][:, 7]",
    ]
):
    seed("expressions", f"gpu-{index}", expression.encode())
for path in data.glob("reports/*.json"):
    seed("saved_reports", path.name, path.read_bytes())
