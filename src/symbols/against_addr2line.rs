//! Our inline chains and lines against addr2line's, at both ends of the line-table rows of real programs.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use gimli::{EndianSlice, LittleEndian};

use super::{Module, sections};
use crate::address::Linked;
use crate::dump::elf::Elf;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// What both readers say of one function at an address.
#[derive(Debug, PartialEq)]
struct Frame {
    /// The offset of the function's DWARF entry in its unit.
    entry: Option<usize>,
    /// The linkage name, or else the plain one.
    name: Option<String>,
    file: Option<String>,
    line: Option<u32>,
}

fn our_frames(module: &Module, address: u64) -> Vec<Frame> {
    let frames = module.frames_at(Linked(address));
    let count = frames.len();
    let comparable = frames.into_iter().enumerate().map(|(index, frame)| {
        assert_eq!(frame.inlined, index + 1 < count, "all but the last frame at {address:#x} are inlined");
        let function = frame.scope.map(|scope| scope.function);
        Frame {
            entry: function.map(|function| function.offset().0),
            name: function.and_then(|function| function.linkage_name().or_else(|| function.name())),
            line: frame.source.as_ref().and_then(|source| source.line),
            file: frame.source.map(|source| source.file),
        }
    });
    comparable.collect()
}

fn their_frames(context: &addr2line::Context<Slice<'_>>, address: u64) -> Vec<Frame> {
    let mut found = context.find_frames(address).skip_all_loads().unwrap();
    let mut frames = Vec::new();
    while let Some(frame) = found.next().unwrap() {
        frames.push(Frame {
            entry: frame.dw_die_offset.map(|offset| offset.0),
            name: frame.function.map(|function| function.raw_name().unwrap().into_owned()),
            line: frame.location.as_ref().and_then(|location| location.line),
            file: frame.location.and_then(|location| location.file).map(without_dots),
        });
    }
    frames
}

/// We resolve `.` and `..` in paths on purpose, and addr2line leaves them.
fn without_dots(path: &str) -> String {
    let mut kept = Vec::new();
    for part in path.split('/') {
        match part {
            "." => {}
            ".." if kept.last().is_some_and(|last| !matches!(*last, "" | "..")) => drop(kept.pop()),
            _ => kept.push(part),
        }
    }
    kept.join("/")
}

/// How much was compared.
#[derive(Debug, Default)]
struct Coverage {
    functions: usize,
    addresses: usize,
    /// Addresses that lie in an inlined call.
    inlined_chains: usize,
    longest_chain: usize,
}

impl Coverage {
    /// Compares the units whose compilation folder starts with `compiled_in`.
    /// Of each range of their code, it takes the first row and then every `step`th.
    fn compare(&mut self, name: &str, program: Vec<u8>, compiled_in: &str, step: usize) {
        let elf = Elf::parse(program.into()).unwrap();
        let module = Module::embedded(name.to_owned(), elf.clone());
        let sections = gimli::DwarfSections::load(|id| sections::load(&elf, id.name())).unwrap();
        let dwarf = || sections.borrow(|section| Slice::new(section, LittleEndian));
        let context = addr2line::Context::from_dwarf(dwarf()).unwrap();

        let mut functions = HashSet::new();
        for (unit, range) in code_ranges(&dwarf(), compiled_in) {
            for (start, size, _) in context.find_location_range(range.begin, range.end).unwrap().step_by(step) {
                for address in [start, start + size - 1].into_iter().take(size as usize) {
                    let (ours, theirs) = (our_frames(&module, address), their_frames(&context, address));
                    assert_eq!(ours, theirs, "at {address:#x} in {name}; ours are on the left");
                    functions.extend(ours.last().and_then(|outermost| Some((unit, outermost.entry?))));
                    self.addresses += 1;
                    self.inlined_chains += usize::from(ours.len() > 1);
                    self.longest_chain = self.longest_chain.max(ours.len());
                }
            }
        }
        self.functions += functions.len();
    }

    fn of_packed(programs: impl IntoIterator<Item = PathBuf>) -> Self {
        let mut coverage = Self::default();
        for path in programs {
            let program = zstd::decode_all(fs::File::open(&path).unwrap()).unwrap();
            coverage.compare(&path.to_string_lossy(), program, "", 1);
        }
        coverage
    }

    #[track_caller]
    fn assert_at_least(&self, functions: usize, inlined_chains: usize, longest_chain: usize) {
        println!("{self:?}");
        assert!(
            self.functions >= functions && self.inlined_chains >= inlined_chains && self.longest_chain >= longest_chain,
            "too little was compared: {self:?}"
        );
    }
}

/// Each range of code with the offset of its unit.
fn code_ranges(dwarf: &gimli::Dwarf<Slice<'_>>, compiled_in: &str) -> Vec<(usize, gimli::Range)> {
    let mut code = Vec::new();
    for header in dwarf.units() {
        let unit = dwarf.unit(header.unwrap()).unwrap();
        if !unit.comp_dir.map_or(&[][..], |folder| folder.slice()).starts_with(compiled_in.as_bytes()) {
            continue;
        }
        let mut ranges = dwarf.unit_ranges(&unit).unwrap();
        while let Some(range) = ranges.next().unwrap() {
            // The linker leaves the functions that it discarded at address 0 or 1.
            if range.begin > 1 {
                code.push((unit.header.offset().0, range));
            }
        }
    }
    code
}

fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata").join(path)
}

#[test]
fn programs_from_gcc() {
    let programs = ["classes", "containers", "handles", "plain", "views", "wrappers"];
    Coverage::of_packed(programs.map(|name| testdata(&format!("host/{name}.zst")))).assert_at_least(3000, 500, 3);
}

#[test]
fn programs_from_clang() {
    let programs = ["containers-libc++", "deaths", "pointers-cccl2", "solver", "wrappers-cccl2"];
    Coverage::of_packed(programs.map(|name| testdata(&format!("host/{name}.zst")))).assert_at_least(1800, 10, 2);
}

#[test]
fn programs_for_aarch64() {
    let programs = ["app", "libpart.so", "stacks", "traps"];
    Coverage::of_packed(programs.map(|name| testdata(&format!("aarch64/{name}.zst")))).assert_at_least(25, 8, 3);
}

#[test]
fn optimised_code_for_amd_gpus() {
    let objects = fs::read_dir(testdata("amd/objects")).unwrap().map(|entry| entry.unwrap().path());
    let optimised = objects.filter(|path| path.to_string_lossy().ends_with("-O2.co.zst"));
    Coverage::of_packed(optimised).assert_at_least(100, 80, 4);
}

/// The standard library comes optimised whatever the profile, and is the most deeply inlined code at hand.
/// Taking every row of it would cost a quarter of a minute.
#[test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no DWARF")]
fn the_rust_standard_library_in_this_test() {
    let mut coverage = Coverage::default();
    coverage.compare("this test", fs::read(std::env::current_exe().unwrap()).unwrap(), "/rustc/", 8);
    coverage.assert_at_least(500, 5000, 10);
}
