"""Makes instruction forms that the compiler did not emit, and asks nvdisasm what they mean."""

import re
import struct
import subprocess

import listing

NOP = 0x000FC000000000000000000000007918
CARRIER_LENGTH = 8000
CARRIER = f""".version 8.0
.target sm_70
.entry carrier() {{ {"pmevent 1;" * CARRIER_LENGTH} }}
"""
# These would cut the carrier's straight line short.
CONTROL_OPCODES = range(0x141, 0x15D)


def variants(word, count, random):
    """Flips a few bits of `word`, mostly among the modifiers."""
    bits = [12, 15, 38, 39, 53, 56, 62, 63, 64, 67, 70, 71] + 2 * list(range(72, 92))
    # nvdisasm for sm_80 to sm_89 shows descriptors only with this bit.
    bits.append(101)
    for _ in range(count):
        yield word ^ sum({1 << random.choice(bits) for _ in range(random.randint(1, 3))})


def operand_forms(word):
    """The same operation with each choice of operands, with and without a uniform register."""
    operation = word & ~(7 << 9 | 1 << 91)
    return [operation | form << 9 | uniform << 91 for form in range(1, 8) for uniform in (0, 1)]


def every_opcode():
    """Each opcode, with R4, P1 and P2 in the usual destination fields and P0 as its guard."""
    operands = NOP >> 64 << 64 | 4 << 16 | 8 << 24 | 1 << 81 | 2 << 84
    return [operands | uniform << 91 | opcode for opcode in range(4096) for uniform in (0, 1)]


def valid(nvdisasm, target, words, scratch):
    """Keeps the words that nvdisasm accepts and can name in full."""
    path = scratch / "words.bin"
    while words:
        path.write_bytes(b"".join(word.to_bytes(16, "little") for word in words))
        result = subprocess.run([nvdisasm, "-b", f"SM{target}", "-ndf", path], capture_output=True, text=True)
        if result.returncode == 0:
            lines = re.findall(r"/\*([0-9a-f]{4,})\*/(.*);", result.stdout)
            return [words[int(at, 16) // 16] for at, text in lines if not re.search(r"INVALID|\?\?\?|__", text)]
        refused = {int(at, 16) // 16 for at in re.findall(r"at address 0x([0-9a-f]+)", result.stderr)}
        if not refused:
            raise SystemExit(result.stderr)
        words = [word for index, word in enumerate(words) if index not in refused]
    return []


def code_offset(image):
    (table,) = struct.unpack_from("<Q", image, 0x28)
    (count,) = struct.unpack_from("<H", image, 0x3C)
    headers = (struct.unpack_from("<IIQQQ", image, table + 64 * index) for index in range(count))
    return next(offset for _, _, flags, _, offset in headers if flags & 4)


def disassemble(ptxas, nvdisasm, target, words, scratch):
    """Life ranges need a cubin, so the words are written over the code of a long kernel."""
    words = valid(nvdisasm, target, [word for word in words if word & 0x1FF not in CONTROL_OPCODES], scratch)
    source, cubin = scratch / "carrier.ptx", scratch / "carrier.cubin"
    source.write_text(CARRIER)
    subprocess.run([ptxas, f"-arch=sm_{target}", source, "-o", cubin], check=True)
    image = cubin.read_bytes()
    start = code_offset(image)
    for first in range(0, len(words), CARRIER_LENGTH):
        batch = words[first : first + CARRIER_LENGTH]
        code = b"".join(word.to_bytes(16, "little") for word in batch)
        cubin.write_bytes(image[:start] + code + image[start + len(code) :])
        for section in listing.sections(nvdisasm, cubin):
            yield from section[: len(batch)]
