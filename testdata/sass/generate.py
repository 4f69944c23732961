#!/usr/bin/env python3
"""Remakes the .tsv fixtures beside this file. See README.md."""

import argparse
import random
import re
import subprocess
from pathlib import Path

import listing
import mutants

HERE = Path(__file__).resolve().parent
TARGETS = ["70", "75", "80", "86", "89", "90", "90a", "100a", "120a"]
ASSERT_LINES = [1001, 70002]
MEMORY = re.compile(r"(U?LD|ST|ATOM|RED)(?!UX)")
INTEGER = re.compile(r"U?(IADD|IMAD|LEA|SHF|LOP3|SEL|V?IMNMX|VIADD|ISETP|PRMT|SGXT)")
KEPT_MUTANTS = 900
LONGEST_LINE = 140


def number(target):
    return int(target.rstrip("a"))


def tool(options, target, name):
    """CUDA 13 dropped sm_70."""
    return getattr(options, f"old_{name}") if number(target) < 75 else name


def build(options, target, source, flag):
    cubin = options.work / f"{target}-{source}{flag}.cubin"
    if cubin.exists():
        return cubin
    nvcc = ["nvcc", "-w", f"-DSM={number(target)}", flag, HERE / f"{source}.cu"]
    if number(target) >= 75:
        subprocess.run([*nvcc, "-cubin", f"-arch=sm_{target}", "-o", cubin], check=True)
        return cubin
    ptx = cubin.with_suffix(".ptx")
    subprocess.run([*nvcc, "-ptx", "-arch=compute_75", "-o", ptx], check=True)
    ptx.write_text(re.sub(r"\.version .*\n\.target sm_75", f".version 8.8\n.target sm_{target}", ptx.read_text()))
    debug = ["-g"] if flag == "-G" else []
    subprocess.run([options.old_ptxas, f"-arch=sm_{target}", *debug, ptx, "-o", cubin], check=True)
    return cubin


def assert_blocks(sm, code):
    """The instructions from the last jump before each assert's call. They are in source order."""
    if not any(item.word >> 32 & 0xFFFFFFFF == ASSERT_LINES[1] for item in code):
        return
    calls = [index for index, item in enumerate(code) if "CALL.ABS" in item.text]
    for line, call in zip(ASSERT_LINES, calls):
        start = max(index for index in range(call) if "BRA" in code[index].text)
        yield "\n".join([f"# line {line}", *(item.line(sm) for item in code[start : call + 1])])


def survey(options, target):
    """Writes every compiled line, mutated line and assert of one target into the work folder."""
    sm, nvdisasm = number(target), tool(options, target, "nvdisasm")
    builds = [("kernels", "-O3")]
    builds += [("kernels", "-G")] if target not in ("89", "90") else []
    builds += [("library", "-O3")] if target in ("75", "80", "90a", "100a", "120a") else []
    compiled, seeds, asserts = {}, {}, []
    for source, flag in builds:
        for code in listing.sections(nvdisasm, build(options, target, source, flag)):
            # One assert is enough of the long unoptimised ones.
            asserts += list(assert_blocks(sm, code))[: 1 if flag == "-G" else 2]
            for item in code:
                compiled[item.line(sm)] = None
                seeds.setdefault((item.word & 0xFFF, item.word >> 91 & 1), item)
    words, generator = mutants.every_opcode(), random.Random(sm)
    for seed in seeds.values():
        words += mutants.variants(seed.word, 120 if "[" in seed.text else 30, generator)
        if "[" in seed.text:
            for sibling in mutants.operand_forms(seed.word):
                words += mutants.variants(sibling, 25, generator)
    ptxas = tool(options, target, "ptxas")
    mutated = mutants.disassemble(ptxas, nvdisasm, target, list(dict.fromkeys(words)), options.work)
    write(options.work / f"{target}.mutated", [item.line(sm) for item in mutated])
    write(options.work / f"{target}.asserts", asserts)
    write(options.work / f"{target}.compiled", compiled)


def form(line):
    """Lines of one form take the same path through a decoder, so one stands for all."""
    sm, word, text, assigned = line.split("\t")
    name, _, operands = re.sub(r"^@\S+ ", "", text).partition(" ")
    opcode, results = int(word, 16) & 0xFFF, re.sub(r"\d", "", assigned)
    generation = {"86": "80", "89": "80"}.get(sm, sm)
    if MEMORY.match(name):
        sizes = re.findall(r"\.[USBF]*(\d[\dx]*|ZFILL)", name)
        shape = re.sub(r"\+?-?0x\w+|(?<=[RP])(\d+|Z)", "", operands[operands.find("[") :])
        return generation, opcode, str(sizes), re.sub(r", R", "", shape)
    if re.match(r"UTMA|UBLK|SYNCS|ARRIVES", name):
        return generation, opcode, name
    if INTEGER.match(name):
        return "120" if generation == "120" else "90", opcode, re.sub(r"\.(EQ|NE|LE|GT)", "", name), re.sub(r"[^-~]", "", operands)
    if "CALL" in name or 0x141 <= opcode & 0x1FF <= 0x15C:
        return generation, opcode, name, "(-" in operands
    if re.match(r"U?MOV|BAR|CS2R", name) or re.search("RZ, RZ, ", operands) and re.match("IMAD|HFMA2", name):
        return generation, opcode, results, "-" in operands
    return {"70": "75", "80": "90", "100": "90"}.get(generation, generation), opcode & 0x1FF, results


def one_of_each_form(lines, seen):
    for line in lines:
        if form(line) not in seen and len(line) < LONGEST_LINE:
            seen.add(form(line))
            yield line


def write(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path, help="folder for cubins and the full corpus; finished targets are reused")
    parser.add_argument("--old-ptxas", required=True, help="ptxas of CUDA 12.9")
    parser.add_argument("--old-nvdisasm", required=True, help="nvdisasm of CUDA 12.9")
    parser.add_argument("--only", choices=TARGETS, help="survey this target and stop")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    if options.only:
        return survey(options, options.only)
    for target in TARGETS:
        if not (options.work / f"{target}.compiled").exists():
            survey(options, target)

    def gather(kind, targets=TARGETS):
        return [line for target in targets for line in (options.work / f"{target}.{kind}").read_text().splitlines()]

    compiled, mutated, seen = gather("compiled"), gather("mutated"), set()
    write(options.work / "compiled.tsv", compiled)
    write(options.work / "mutated.tsv", mutated)
    # Shuffled, so that the lines that are kept have varied registers, guards and offsets.
    generator = random.Random(0)
    generator.shuffle(compiled)
    generator.shuffle(mutated)
    write(HERE / "compiled.tsv", sorted(one_of_each_form(compiled, seen)))
    write(HERE / "mutated.tsv", sorted(generator.sample(list(one_of_each_form(mutated, seen)), KEPT_MUTANTS)))
    write(HERE / "asserts.tsv", gather("asserts", ["70", "80", "90a", "100a", "120a"]))


if __name__ == "__main__":
    main()
