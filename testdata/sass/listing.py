"""Reads a cubin's instructions, and the registers that each assigns, from nvdisasm's listing."""

import re
import subprocess
from dataclasses import dataclass

FIRST_HALF = re.compile(r"\s+/\*([0-9a-f]{4,})\*/\s+(.*?)\s*;\s*/\* 0x([0-9a-f]{16}) \*/")
SECOND_HALF = re.compile(r"\s+/\* 0x([0-9a-f]{16}) \*/")
LABEL = re.compile(r"(\S+):(\s|$)")
PREFIXES = {"GPR": "R", "PRED": "P", "UGPR": "UR", "UPRED": "UP"}


@dataclass
class Instruction:
    address: int
    text: str
    word: int
    assigned: str | None = None

    def line(self, sm):
        # What a call clobbers is a fact about its callee.
        assigned = "-" if "CALL" in self.text else self.assigned
        return f"{sm}\t{self.word:032x}\t{self.text}\t{assigned}"


def register_columns(header):
    """Maps each column of the life-range chart to a register. Numbers are written downwards."""
    columns, start = {}, 0
    for title in header[0].split("|"):
        for column in range(start, start + len(title)):
            digits = "".join(row[column] for row in header[1:]).strip()
            if digits.isdigit():
                columns[column] = PREFIXES[title.strip()] + str(int(digits))
        start += len(title) + 1
    return columns


def with_distances(code, labels):
    """Replaces each local label by its distance from the instruction: `(+0x40)."""
    for instruction in code:
        text = re.sub(r"\s*\(\*.*\*\)", "", instruction.text)
        target = re.search(r"`\((\S+)\)$", text)
        if target and target[1] in labels and ".ABS" not in text:
            text = f"{text[:target.start()]}`({labels[target[1]] - instruction.address:+#x})"
        instruction.text = " ".join(text.split())
    return code


def sections(nvdisasm, cubin):
    """Yields the list of instructions of each code section."""
    command = [nvdisasm, "-c", "-hex", "-plr", "-lrm", "narrow", cubin]
    code, labels, pending, header, columns = [], {}, [], [], {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            line, _, chart = line.partition("// |")
            if line.startswith("\t.section"):
                yield with_distances(code, labels)
                code, labels, pending = [], {}, []
            elif "GPR" in chart or header:
                header.append(chart)
                if "#" in chart:
                    header, columns = [], register_columns(header)
            elif match := FIRST_HALF.match(line):
                code.append(Instruction(int(match[1], 16), match[2], int(match[3], 16)))
                labels.update((label, code[-1].address) for label in pending)
                pending = []
            # Unreachable instructions are listed as bare hex, which is no part of the one before.
            elif (match := SECOND_HALF.match(line)) and code[-1].assigned is None:
                code[-1].word |= int(match[1], 16) << 64
                marks = re.finditer(r"[\^x]", chart)
                code[-1].assigned = ",".join(columns[mark.start()] for mark in marks) or "-"
            elif match := LABEL.match(line):
                pending.append(match[1])
    if process.returncode:
        raise SystemExit(f"nvdisasm failed on {cubin}")
    yield with_distances(code, labels)
