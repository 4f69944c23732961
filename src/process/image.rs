//! A program, library, JIT object or GPU code object, as it was loaded.

use std::ops::Range;
use std::path::PathBuf;

use super::Runtime;
use super::assurance::Assurance;
use crate::address::{Address, Linked};
use crate::dump::elf::{PT_INTERP, PT_LOAD, Segment};
use crate::symbols::paths::file_name;
use crate::symbols::{FileProblem, Found, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Program,
    Library,
    /// An object that a JIT compiler made.
    Jit,
    Gpu,
}

pub struct Image {
    pub path: PathBuf,
    pub kind: ImageKind,
    pub runtime: Option<Runtime>,
    /// What the loader added to every linked address.
    pub bias: u64,
    pub ranges: Vec<Range<u64>>,
    /// Empty if neither the dump nor a file has the headers.
    pub segments: Vec<Segment>,
    pub build_id: Option<Vec<u8>>,
    pub found: Found,
    pub assurance: Assurance,
}

impl Image {
    pub fn new(path: PathBuf, kind: ImageKind, bias: u64, segments: Vec<Segment>) -> Self {
        let loads = segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let ranges = loads.map(|load| {
            let start = load.address.wrapping_add(bias);
            start..start.saturating_add(load.memory_size)
        });
        let runtime = if kind == ImageKind::Library { Runtime::of_library(&path) } else { None };
        let (ranges, found) = (ranges.collect(), Found::default());
        Self { path, kind, runtime, bias, ranges, segments, build_id: None, found, assurance: Assurance::Proven }
    }

    /// Makes any doubt of its file a problem, unless there is a worse one.
    pub(super) fn note_doubt(&mut self) {
        if let (Assurance::Doubtful(why), None | Some(FileProblem::Unverified { .. })) =
            (self.assurance, &self.found.problem)
        {
            let path = self.found.file.as_ref().unwrap_or(&self.path).clone();
            self.found.problem = Some(FileProblem::Unverified { path, why });
        }
    }

    pub fn name(&self) -> String {
        file_name(&self.path)
    }

    pub fn module(&self) -> Option<&Module> {
        self.found.module.as_deref()
    }

    pub fn linked(&self, address: Address) -> Linked {
        Linked(address.0.wrapping_sub(self.bias))
    }

    /// The address that a disassembler shows for the file. In an object, each section starts at 0.
    pub fn listed(&self, address: Address) -> u64 {
        if self.kind == ImageKind::Jit {
            // A return address may lie just past its section.
            let sections = self.segments.iter().filter(|section| section.executable());
            return sections.filter_map(|section| address.0.checked_sub(section.address)).min().unwrap_or(0);
        }
        let linked = self.linked(address);
        self.module().map_or(linked.0, |module| module.listed_address(linked))
    }

    pub fn loaded(&self, address: Linked) -> Address {
        Address(address.0.wrapping_add(self.bias))
    }

    pub fn start(&self) -> Address {
        Address(self.ranges.iter().map(|range| range.start).min().unwrap_or(self.bias))
    }

    pub fn segment(&self, kind: u32) -> Option<&Segment> {
        self.segments.iter().find(|segment| segment.kind == kind)
    }

    pub fn is_code(&self, address: Address) -> bool {
        let linked = self.linked(address).0;
        let holds = |segment: &Segment| segment.kind == PT_LOAD && segment.executable() && segment.contains(linked);
        self.segments.is_empty() || self.segments.iter().any(holds)
    }

    /// Whether the C library is linked into it.
    pub fn is_static_program(&self) -> bool {
        self.kind == ImageKind::Program && !self.segments.is_empty() && self.segment(PT_INTERP).is_none()
    }

    pub fn is_gpu_runtime(&self) -> bool {
        self.runtime == Some(Runtime::Gpu)
    }

    pub fn is_c_runtime(&self) -> bool {
        self.runtime == Some(Runtime::C)
    }

    pub fn is_cpp_runtime(&self) -> bool {
        self.runtime == Some(Runtime::Cpp)
    }

    pub fn is_runtime(&self) -> bool {
        self.runtime.is_some()
    }
}
