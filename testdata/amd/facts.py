"""Prints facts.json: what LLVM's own tools say about the files that make.sh built."""

import json
import re
import subprocess
import sys
from pathlib import Path


def llvm(tool, *arguments):
    command = [f"llvm-{tool}-22", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def disassemble(path):
    """Each function's symbol, with its instructions as (address, text)."""
    functions = {}
    for line in llvm("objdump", "-d", path).splitlines():
        if label := re.fullmatch(r"[0-9a-f]+ <(.+)>:", line):
            code = functions.setdefault(label[1], [])
        elif instruction := re.match(r"\t(.+?)\s*// ([0-9A-F]+):", line):
            code.append((int(instruction[2], 16), instruction[1]))
    return functions


def debug_entries(path):
    """The DWARF tree, as the text that llvm-dwarfdump prints for each attribute."""
    stack = [{"depth": -1, "children": []}]
    for line in llvm("dwarfdump", "--debug-info", path).splitlines():
        if tag := re.match(r"0x[0-9a-f]+:( +)DW_TAG_(\w+)", line):
            entry = {"depth": len(tag[1]), "tag": tag[2], "children": []}
            while stack[-1]["depth"] >= entry["depth"]:
                stack.pop()
            stack[-1]["children"].append(entry)
            stack.append(entry)
        elif attribute := re.match(r" +DW_AT_(\w+)\t(.*)", line):
            key = attribute[1]
            entry[key] = attribute[2]
        elif re.match(r" +\[0x", line):
            entry[key] += "\n" + line
    return stack[0]["children"][0]["children"]


def name_of(entry):
    name = re.search(r'"(.*)"', entry.get("name") or entry["abstract_origin"])[1]
    if mangled := re.match(r"_Z(\d+)(.*)", name):
        return mangled[2][: int(mangled[1])]
    return name


def place(location, pc):
    """A frame offset, a list of VGPRs, or None for a variable that is dead at pc."""
    if "loclist" in location:
        ranges = re.findall(r"\[(0x\w+), (0x\w+)\): (.*)", location)
        location = "".join(text for low, high, text in ranges if int(low, 16) <= pc < int(high, 16))
    if offset := re.search(r"DW_OP_fbreg \+(\d+)", location):
        return int(offset[1])
    # llvm-dwarfdump names the wave64 registers only, and prints the others as DWARF numbers.
    registers = re.findall(r"DW_OP_bregx (?:VGPR(\d+)|(0x[67ef]\w\w))", location)
    wave32 = [*range(0x600, 0x800), *range(0xE00, 0x1000)]
    return [int(named) if named else wave32.index(int(number, 16)) for named, number in registers] or None


def variables(entry, pc, owner=None):
    if entry["tag"] in ("subprogram", "inlined_subroutine"):
        owner = name_of(entry)
    for child in entry["children"]:
        if child["tag"] in ("variable", "formal_parameter"):
            yield f"{owner}.{name_of(child)}", place(child.get("location", ""), pc)
        else:
            yield from variables(child, pc, owner)


def site(path, entry, pc, back=0):
    """The frames and variables at pc. A return address is looked up one byte back."""
    answer = llvm("symbolizer", "--output-style=JSON", "--functions=short", f"--obj={path}", pc - back)
    frames = [[frame["FunctionName"], frame["Line"]] for frame in json.loads(answer)[0]["Symbol"]]
    return {"pc": pc, "frames": frames, "variables": dict(variables(entry, pc - back))}


def first_number(pattern, text):
    found = re.search(pattern, text, re.MULTILINE)
    return found and int(found[1], 0)


FRAME_INSTRUCTION = re.compile(
    r"s_(mov|movk|add|addk|and|andn2|and_not1)(_co)?_[ib]32 .*\bs3[234]\b"
    r"|s_x?or_saveexec_b.* -1$|s_mov_b\d+ exec"
    r"|v_(write|read)lane_b32 .*\b(s3[0-4]|v40, s(0|4|16)|v44, s[04]|s[04], v4[04])\b"
    r"|(buffer|scratch)_(store|load)_(dword|b32) .*\bv4\d\b.*\bs3[23]\b"
    r"|v_accvgpr_(write|read)_b32 .*\bv4\d\b"
)


def frame_code(code):
    """The instructions that build the frame in the first block, and those that undo it before the first return."""
    blocks = [[]]
    for address, text in code:
        blocks[-1].append((address, text))
        if re.match(r"s_(c?branch|set_?pc|endpgm)", text):
            blocks.append([])
    returning = [block for block in blocks[1:] if block and re.match(r"s_set_?pc", block[-1][1])]
    return [[step for step in block if FRAME_INSTRUCTION.match(step[1])] for block in (blocks[0], (returning + [[]])[0])]


def function_facts(path, entry, code):
    steps = [(instruction, address, after) for (address, instruction), (after, _) in zip(code, code[1:] + [(0, "")])]

    def sites(pattern, after=False, back=0):
        found = (step for step in steps if re.match(pattern, step[0]))
        return [site(path, entry, end if after else start, back) for _, start, end in found]

    prologue, epilogue = frame_code(code)
    facts = {
        "entry": code[0][0],
        "frame_base": first_number(r"SGPR(\d+)", entry.get("frame_base", "")),
        "prologue": prologue,
        "epilogue": epilogue,
        "traps": sites(r"s_trap 2"),
        "after_halts": sites(r"s_sethalt", after=True),
        "returns": sites(r"s_swap_?pc", after=True, back=1),
    }
    if name_of(entry) == "load_kernel":
        facts["after_loads"] = sites(r"(flat|global)_load", after=True)[-1:]
    if path.name.startswith("faults"):
        kinds = {"accesses": r"(flat|global)_(load|store|atomic)", "waits": r"s_waitcnt vmcnt|s_wait_loadcnt|s_sleep"}
        addresses = {kind: [{"pc": at} for at, text in code if re.match(start, text)] for kind, start in kinds.items()}
        return {"entry": code[0][0]} | addresses
    return facts


def kernel_facts(notes, symbol):
    kernel = next((text for text in re.split(r"\n  - ", notes) if f" {symbol}.kd" in text), None)
    if kernel is None:
        return {}
    arguments = re.findall(r"\.offset: +(\d+)\s+\.size: +(\d+)\s+\.value_kind: +(?!hidden)\w", kernel)
    return {"arguments": [[int(offset), int(size)] for offset, size in arguments]}


def object_facts(path):
    listing = (line.split() for line in llvm("nm", "--defined-only", path).splitlines())
    symbols = {name: int(address, 16) for address, _, name in listing}
    notes = llvm("readelf", "--notes", path)
    code = disassemble(path)
    if path.name.startswith("rules"):
        return {name: {"address": address} for name, address in symbols.items()}
    facts = {name: {"address": symbols[name]} for name in ("device_counter", "limits") if name in symbols}
    if "__assert_fail" in symbols:
        facts["assertion"] = {"address": path.read_bytes().index(b"depth != 0\0")}
    for entry in debug_entries(path):
        if entry["tag"] == "subprogram" and "low_pc" in entry:
            symbol = entry.get("linkage_name", entry["name"]).strip('(")')
            function = function_facts(path, entry, code[symbol]) | kernel_facts(notes, symbol)
            function["descriptor"] = symbols.get(f"{symbol}.kd")
            facts[name_of(entry)] = {key: value for key, value in function.items() if value not in (None, [])}
    return facts


def main(work):
    """One line for each function, so that a rebuild gives a readable diff."""
    blocks = []
    for path in sorted(Path(work, "objects").iterdir()):
        lines = [f'  "{name}": {json.dumps(facts)}' for name, facts in object_facts(path).items()]
        blocks.append(f'"{path.stem}": {{\n' + ",\n".join(lines) + "\n}")
    print("{\n" + ",\n".join(blocks) + "\n}")


main(sys.argv[1])
