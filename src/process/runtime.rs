//! The libraries that every program of its kind loads, and that are never the user's own.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    C,
    Cpp,
    Gpu,
    OpenMp,
    Sanitizer,
    /// Fortran's or Rust's.
    Language,
    Allocator,
    /// One through which failed checks end the program.
    Checks,
}

/// By the part of a file's name before its first `.` or `-`. That may go on with `_` and a variant for the last two.
const LIBRARIES: [(Runtime, &[&str]); 8] = [
    (Runtime::C, &["libc", "ld", "libpthread", "libm", "libdl", "librt", "linux"]),
    (Runtime::Cpp, &["libstdc++", "libc++", "libc++abi", "libgcc_s", "libunwind"]),
    (
        Runtime::Gpu,
        &[
            "libcuda",
            "libcudacore",
            "libcudart",
            "libcudadebugger",
            "libnvidia",
            "libamdhip64",
            "libhsa",
            "libhsakmt",
            "librocprofiler",
        ],
    ),
    (Runtime::OpenMp, &["libgomp", "libomp", "libiomp5"]),
    (Runtime::Sanitizer, &["libasan", "liblsan", "libubsan", "libtsan", "libclang_rt"]),
    (Runtime::Language, &["libgfortran", "libstd"]),
    (Runtime::Allocator, &["libtcmalloc", "libjemalloc", "libmimalloc", "libtbbmalloc", "libhoard", "libsnmallocshim"]),
    (Runtime::Checks, &["libglog", "libglogd", "libabsl"]),
];

impl Runtime {
    pub fn of_library(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let (stem, _) = name.split_once(['.', '-'])?;
        let family = stem.split('_').next()?;
        let is_named = |(runtime, stems): &&(Self, &[&str])| {
            stems.contains(if matches!(runtime, Self::Allocator | Self::Checks) { &family } else { &stem })
        };
        LIBRARIES.iter().find(is_named).map(|&(runtime, _)| runtime)
    }
}
