"""Packs a set into a few archives of bounded size, each of which unpacks by itself."""

import gzip
import io
import tarfile
from pathlib import Path

from cases import Folder

VOLUME_BYTES = 15_000_000
TOTAL_BYTES = 60_000_000


def _member(folder: Folder, path: Path) -> bytes:
    """One file as a gzip member. Members in a row are one gzip file, so their sizes add up to a volume's."""
    with tarfile.open(fileobj=io.BytesIO(), mode="w") as archive:
        header = archive.gettarinfo(path, str(path.relative_to(folder.root)))
    content = path.read_bytes()
    return gzip.compress(header.tobuf(tarfile.GNU_FORMAT) + content + bytes(-len(content) % tarfile.BLOCKSIZE), 6)


def pack(folder: Folder, output: Path) -> list[Path]:
    """Gives the files that did not fit. Host cores are the first to be left out, and then the largest dumps."""
    ending = gzip.compress(bytes(2 * tarfile.BLOCKSIZE))
    files = [path for path in folder.root.rglob("*") if path.is_file()]
    files.sort(key=lambda path: (path.name.endswith(".core.xz"), path.suffix == ".xz", path.stat().st_size))
    volumes, left_out = [bytearray()], []
    for path in files:
        member = _member(folder, path)
        size = len(member) + len(ending)
        if size > VOLUME_BYTES or sum(len(volume) + len(ending) for volume in volumes) + size > TOTAL_BYTES:
            left_out.append(path)
            continue
        if len(volumes[-1]) + size > VOLUME_BYTES:
            volumes.append(bytearray())
        volumes[-1] += member
    output.mkdir(parents=True, exist_ok=True)
    for number, volume in enumerate(volumes, 1):
        (output / f"faults-{number}.tar.gz").write_bytes(volume + ending)
    return left_out
