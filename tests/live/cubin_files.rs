//! The files of a kernel's lines, where ptxas leaves a change of file out of its line table.

use std::collections::BTreeSet;
use std::fs;

use crate::dump_file::{DumpFile, LANES, MULTIPROCESSORS, RELOCATED_IMAGE, WARPS, number, put};
use crate::lab::{Lab, tool};
use crate::support::{self, list};

/// Each starts at its own hundred of lines, so that a line tells its file.
const FILES: [&str; 3] = ["kernel.cu", "library.cuh", "steps.inc"];
const LIBRARY: &str = "\
__device__ __forceinline__ float fetch(const float* from, int at) {
  return from[at] * 2;
}
__device__ __noinline__ float pair(const float* from, int at) {
  float first = fetch(from, at);
  return first + from[2 * at];
}
";
const STEPS: &str = "\
  to[1] = fetch(from, 7);
  to[2] = 4;
  to[3] = fetch(from, 9);
";

/// Gives the code addresses, as the driver does. Returns those of its instructions.
fn load(cubin: &mut [u8]) -> Vec<u64> {
    const EXECUTABLE: u64 = 4;
    const SYMBOLS: u64 = 2;
    const RELOCATIONS: u64 = 4;
    let (table, count) = (number(cubin, 40, 8) as usize, number(cubin, 60, 2) as usize);
    let field = |cubin: &[u8], section: usize, offset, size| number(cubin, table + 64 * section + offset, size);
    let entries = |cubin: &[u8], kind| -> Vec<(usize, usize)> {
        let of_section = |section| {
            let start = field(cubin, section, 24, 8) as usize;
            (start..start + field(cubin, section, 32, 8) as usize).step_by(24).map(move |entry| (section, entry))
        };
        (0..count).filter(|&section| field(cubin, section, 4, 4) == kind).flat_map(of_section).collect()
    };
    let mut instructions = Vec::new();
    for section in 0..count {
        if field(cubin, section, 8, 8) & EXECUTABLE != 0 {
            let start = 0x7f00_0000_0000 + ((section as u64) << 16);
            put(cubin, table + 64 * section + 16, 8, start);
            instructions.extend((start..start + field(cubin, section, 32, 8)).step_by(16));
        }
    }
    let symbols = entries(cubin, SYMBOLS);
    for &(_, symbol) in &symbols {
        let start = field(cubin, number(cubin, symbol + 6, 2) as usize, 16, 8);
        put(cubin, symbol + 8, 8, start + number(cubin, symbol + 8, 8));
    }
    for (section, relocation) in entries(cubin, RELOCATIONS) {
        let changed = field(cubin, section, 44, 4) as usize;
        if field(cubin, changed, 8, 8) & EXECUTABLE == 0 {
            let symbol = symbols[number(cubin, relocation + 12, 4) as usize].1;
            let place = field(cubin, changed, 24, 8) + number(cubin, relocation, 8);
            put(cubin, place as usize, 8, number(cubin, symbol + 8, 8) + number(cubin, relocation + 16, 8));
        }
    }
    instructions
}

/// Each function with each of its lines, or with 0 where no file is given. A line in the wrong file fails the test.
fn lines_of(kernel: &str, flags: &str) -> BTreeSet<(String, u64)> {
    let lab = Lab::new();
    for (hundreds, text) in [kernel, LIBRARY, STEPS].into_iter().enumerate() {
        lab.write(FILES[hundreds], "\n".repeat(100 * hundreds) + text);
    }
    lab.run(&format!("{} -arch=sm_90 -lineinfo {flags} -cubin kernel.cu", tool("cuda/bin/nvcc").display()));
    let mut cubin = fs::read(lab.path("kernel.cubin")).unwrap();
    let instructions = load(&mut cubin);

    // Each of the dump's 256 lanes is put at an instruction.
    let mut dump = DumpFile::read("reduce-lineinfo-light");
    dump.all(RELOCATED_IMAGE).last().unwrap().contents = cubin;
    dump.rows(MULTIPROCESSORS).for_each(|row| put(row, 8, 4, 0));
    dump.rows(WARPS).for_each(|row| put(row, 24, 4, 0));
    for (lane, &address) in dump.rows(LANES).zip(instructions.iter().cycle()) {
        put(lane, 0, 8, address);
        put(lane, 32, 4, 0);
    }
    let report = support::json(&[&"show", &lab.write("dump", dump.bytes())]);
    let frames = list(&report["threads"]).iter().flat_map(|thread| list(&thread["frames"]));
    let checked = frames.filter(|frame| frame["function"] != "atomicAdd").map(|frame| {
        let line = frame["line"].as_u64().unwrap_or(0);
        let file = frame["file"].as_str().map(|file| file.rsplit('/').next().unwrap());
        assert_eq!(file, (line != 0).then_some(FILES[line as usize / 100]), "{flags}: {frame}");
        (frame["function"].as_str().unwrap_or("?").to_owned(), line)
    });
    checked.collect()
}

#[track_caller]
fn assert_has(lines: &BTreeSet<(String, u64)>, expected: &[(&str, u64)]) {
    for &(function, line) in expected {
        assert!(lines.contains(&(function.to_owned(), line)), "{function}:{line} is not in {lines:?}");
    }
}

#[test]
fn a_headers_function_and_an_included_body_keep_their_files() {
    let kernel = "\
#include \"library.cuh\"
__global__ void sum(const float* from, float* to) {
  to[0] = pair(from, threadIdx.x);
#include \"steps.inc\"
  to[4] = fetch(from, 19);
}
";
    for flags in ["", "-rdc=true"] {
        let lines = lines_of(kernel, flags);
        assert_has(&lines, &[("sum", 3), ("sum", 201), ("sum", 203), ("sum", 5), ("fetch", 102), ("pair", 106)]);
        assert!(lines.iter().all(|(_, line)| *line != 0), "{lines:?}");
    }
}

/// No row of the table names the header, and `pair` could as well be in the kernel's file.
#[test]
fn a_file_that_cannot_be_told_is_left_out() {
    let kernel = "\
#include \"library.cuh\"
__global__ void sum(const float* from, float* to) {
  to[0] = pair(from, threadIdx.x);
}
";
    assert_has(&lines_of(kernel, ""), &[("sum", 3), ("pair", 0), ("fetch", 0)]);
}

#[test]
fn a_function_beside_its_kernel_keeps_its_lines() {
    let kernel = format!(
        "{LIBRARY}__global__ void sum(const float* from, float* to) {{\n  atomicAdd(to, pair(from, threadIdx.x));\n}}\n"
    );
    assert_has(&lines_of(&kernel, ""), &[("sum", 9), ("pair", 5), ("fetch", 2)]);
}
