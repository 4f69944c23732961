"""Prints every opcode of the encodings that the decoder tells apart, as llvm-mc disassembles it."""

import re
import struct
import subprocess

TARGETS = ["gfx900", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"]
LITERAL = 0x12345


def scalar(generation):
    """An opcode that lacks an operand needs zero in its field, so each comes with fewer and fewer."""
    for op in range(128):
        yield [[0xBF800000 | op << 16 | value] for value in (0xFFF9, 0)]
        yield [[0xBF800000 | op << 16 | value] for value in (0xC07F if generation < 11 else 0xFC07, 0)]
        yield [[0xBF800000 | op << 16]]
        yield [[0xBF001810 | op << 16], [0xBF000110 | op << 16]]
    for op in range(96):
        yield [[0x80281810 | op << 23], [0x80001810 | op << 23], [0x80281810 | op << 23, LITERAL]]
        yield [[0x8028FFC3 | op << 23, LITERAL]]
    for op in range(29):
        yield [[0xB028FFF0 | op << 23], [0xB000FFF0 | op << 23, LITERAL]]
    for op in range(256):
        yield [[0xBE800000 | op << 8 | fields] for fields in (0x280010, 0x280000, 0x10)]


def vector(generation):
    three = 0xD0000000 if generation == 9 else 0xD4000000
    sources = [0x110 | 0x18 << 9 | 0x120 << 18, 0x110 | 0x118 << 9 | 0x20 << 18, 0x110 | 0x118 << 9 | 0x120 << 18]
    sources += [0x110 | 0x18 << 9, 0x10 | 0x85 << 9, 0x110 | 0x118 << 9, 0x110, 0]
    for op in range(256):
        yield [[0x7E000000 | op << 9 | fields] for fields in (0xA8 << 17 | 0x110, 0x28 << 17 | 0x110, 0)]
        yield [[0x7C003110 | op << 17]]
        yield [[0x7C0030F9 | op << 17, 0x0606A810]]
    for op in range(62):
        yield [[0x01503110 | op << 25], [0x01503110 | op << 25, LITERAL]]
        yield [[0x015030FA | op << 25, 0xFF00E410]]
    for op in range(896 if generation == 9 else 1024):
        for results in ((0x28, 0x7E, 0), (0x3028,)):
            yield [[three | op << 16 | result, second] for result in results for second in sources]
    add3, add = {9: (0x1FF, 0x119), 10: (0x36D, 0x30F)}.get(generation, (0x255, 0x300))
    if generation > 9:
        yield [[three | add3 << 16 | 0x28, 0x10 | 0x85 << 9 | 0xFF << 18, LITERAL]]
    yield [[three | add << 16 | 0xB028, sources[3]]]
    for op in range(128):
        packed = 0xD3800000 if generation == 9 else 0xCC000000
        halves = ((0x4000, 3 << 27), (0, 0))
        yield [[packed | op << 16 | 0x28 | high, second | top] for high, top in halves for second in sources]
    for selectors in range(4 if generation == 9 else 0):
        yield [[0xD3B34028 | selectors << 11, 0x18002010]]
    for op in range(32 if generation > 10 else 0):
        yield [[0xCA000010 | op << 17, 0x28280111 | second << 17] for second in (0x19, 0)]
        yield [[0xC8100110 | op % 16 << 22 | index << 9, 0x28280085] for index in (0x18, 0)]


def memory(generation):
    null = {9: 0x7F, 10: 0x7D}.get(generation, 0x7C)
    for op in range(128):
        for segment, base, offset in ((0, 0 if generation == 9 else null, 0x7F0), (1, 0x18, 8), (2, null, 8), (2, 0x18, -16)):
            for returns in (0, 1):
                shapes = [(0x28, 0x20), (0x28, 0), (0, 0x20), (0, 0)]
                if generation == 12:
                    first = 0xEC000000 | segment << 24 | op << 14 | base
                    yield [[first, to | returns << 20 | data << 23, 0x10 | offset % 2**24 << 8] for to, data in shapes]
                    continue
                flags = segment << 16 | returns << 14 if generation == 11 else segment << 14 | returns << 16
                first = 0xDC000000 | op << 18 | flags | offset % (2**12 if generation == 10 else 2**13)
                yield [[first, 0x10 | data << 8 | base << 16 | to << 24] for to, data in shapes]
    for op in range(256):
        if generation == 9:
            yield [[0xC0020C08 | op << 18, 0x1FFFF0], [0xC0020C08 | op << 18, 0x10], [0xC0000C00 | op << 18, 0]]
            yield [[0xC0000C08 | op << 18, 0x18]]
            yield [[0xC0024C08 | op << 18, 0x18 << 25 | 0x10]]
        elif generation < 12 or op < 64:
            first = 0xF4000C08 | op << (13 if generation == 12 else 18)
            yield [[first, null << 25 | (0xFFFFF0 if generation == 12 else 0x1FFFF0)], [first & ~0x3F, 0]]
            yield [[first, 0x18 << 25 | 0x10]]
        first = 0xD8000000 | op << (17 if generation == 9 else 18)
        yield [[first, to | rest] for to in (0x28 << 24, 0) for rest in (0x201810, 0x1810, 0x10, 0)]
        if generation == 12:
            yield [[0xC4000018 | op << 14, 0x40902028, 0x10]]
        elif op < 128 or generation == 11:
            yield [[0xE0004000 | op << 18, 0x18042800]]


def disassemble(target, words):
    """The text of each, or None. A marker between them keeps the answers apart."""
    marker = [0xB0000000]
    blocks = (struct.pack(f"<{len(block)}I", *block) for each in words for block in (each, marker))
    source = "".join("[" + ",".join(map(hex, block)) + "]\n" for block in blocks)
    command = ["llvm-mc-22", "--disassemble", "--triple=amdgcn", f"--mcpu={target}"]
    output = subprocess.run(command, input=source, capture_output=True, text=True, check=False).stdout
    answers = [part.strip() for part in output.replace("\t.text\n", "").split("s_movk_i32 s0, 0x0")[:-1]]
    assert len(answers) == len(words), target
    return [None if re.search(r"^$|\n|nvalid|/\*", answer) else answer for answer in answers]


def main():
    for target in TARGETS:
        generation = int(target[3:-2])
        choices = [choice for encoding in (scalar, vector, memory) for choice in encoding(generation)]
        texts = iter(disassemble(target, [words for choice in choices for words in choice]))
        lines = {}
        for choice in choices:
            valid = [(words, text) for words, text in zip(choice, texts) if text]
            for words, text in valid[:1]:
                # A later choice with the same text has stray bits.
                lines.setdefault(text, " ".join(f"{word:08X}" for word in words))
        for text, words in lines.items():
            print(f"{target} {words} | {text}")


main()
