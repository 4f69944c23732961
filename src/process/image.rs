//! A program, library or GPU code object, as it was loaded.

use std::ops::Range;
use std::path::PathBuf;

use crate::address::{Address, Linked};
use crate::dump::elf::{PT_INTERP, PT_LOAD, Segment};
use crate::symbols::paths::file_name;
use crate::symbols::{Found, Module};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageKind {
    Program,
    Library,
    Gpu,
}

pub struct Image {
    pub path: PathBuf,
    pub kind: ImageKind,
    /// What the loader added to every linked address.
    pub bias: u64,
    pub ranges: Vec<Range<u64>>,
    /// Empty if neither the dump nor a file has the headers.
    pub segments: Vec<Segment>,
    pub build_id: Option<Vec<u8>>,
    pub found: Found,
}

impl Image {
    pub fn new(path: PathBuf, kind: ImageKind, bias: u64, segments: Vec<Segment>) -> Self {
        let loads = segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let ranges = loads.map(|load| {
            let start = load.address.wrapping_add(bias);
            start..start.saturating_add(load.memory_size)
        });
        Self { path, kind, bias, ranges: ranges.collect(), segments, build_id: None, found: Found::default() }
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

    /// The address that a disassembler shows for the file. In a cubin, each kernel starts at 0.
    pub fn listed(&self, address: Address) -> u64 {
        let linked = self.linked(address);
        let text = self.module().and_then(|module| module.cubin()?.text_at(linked));
        linked.0 - text.map_or(0, |text| text.start.0)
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

    fn is_named(&self, stems: &[&str]) -> bool {
        let name = self.path.file_name().unwrap_or_default().as_encoded_bytes();
        let rest = |stem: &&str| name.strip_prefix(stem.as_bytes());
        self.kind == ImageKind::Library && stems.iter().filter_map(rest).any(|rest| matches!(rest, [b'.' | b'-', ..]))
    }

    pub fn is_gpu_runtime(&self) -> bool {
        self.is_named(&[
            "libcuda",
            "libcudart",
            "libcudadebugger",
            "libnvidia",
            "libamdhip64",
            "libhsa",
            "libhsakmt",
            "librocprofiler",
        ])
    }

    pub fn is_c_runtime(&self) -> bool {
        self.is_named(&["libc", "ld", "libpthread", "libm", "libdl", "librt", "linux"])
    }

    pub fn is_cpp_runtime(&self) -> bool {
        self.is_named(&["libstdc++", "libc++", "libc++abi", "libgcc_s", "libunwind"])
    }

    pub fn is_runtime(&self) -> bool {
        self.is_c_runtime()
            || self.is_cpp_runtime()
            || self.is_gpu_runtime()
            || self.is_named(&["libgomp", "libomp", "libasan", "libubsan", "libtsan", "libclang_rt"])
    }
}
