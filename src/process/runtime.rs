//! The libraries that every program of its kind loads, and that are never the user's own.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runtime {
    C,
    Cpp,
    Gpu,
    OpenMp,
    Sanitizer,
}

/// By the part of a file's name before its first `.` or `-`.
const LIBRARIES: [(Runtime, &[&str]); 5] = [
    (Runtime::C, &["libc", "ld", "libpthread", "libm", "libdl", "librt", "linux"]),
    (Runtime::Cpp, &["libstdc++", "libc++", "libc++abi", "libgcc_s", "libunwind"]),
    (
        Runtime::Gpu,
        &[
            "libcuda",
            "libcudart",
            "libcudadebugger",
            "libnvidia",
            "libamdhip64",
            "libhsa",
            "libhsakmt",
            "librocprofiler",
        ],
    ),
    (Runtime::OpenMp, &["libgomp", "libomp"]),
    (Runtime::Sanitizer, &["libasan", "liblsan", "libubsan", "libtsan", "libclang_rt"]),
];

impl Runtime {
    pub fn of_library(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy();
        let (stem, _) = name.split_once(['.', '-'])?;
        LIBRARIES.iter().find(|(_, stems)| stems.contains(&stem)).map(|&(runtime, _)| runtime)
    }
}
