//! The variables that make GPU drivers and sanitizers leave something to report.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use memchr::memmem;

use crate::bytes::Bytes;

/// The variable that marks a run's processes, and so the kernel's cores of them.
pub const MARK: &str = "CUDACORE_RUN";
/// Those that name a GPU's dump.
pub const DUMP_NAMES: [&str; 2] = ["CUDA_COREDUMP_FILE", "HSA_COREDUMP_PATTERN"];
pub const TRIGGER: &str = "CUDA_COREDUMP_PIPE";

const FLAGS: &str = "CUDA_COREDUMP_GENERATION_FLAGS";
const LIGHTWEIGHT: &str = "CUDA_ENABLE_LIGHTWEIGHT_COREDUMP";
/// Shared memory stays, since barriers live there. Driver 580 gives up if it is to keep constant banks alone.
const LIGHT_FLAGS: [&str; 4] =
    ["skip_nonrelocated_elf_images", "skip_global_memory", "skip_local_memory", "skip_constbank_memory"];
/// Every process warns of a flag that its driver does not know.
const NEWER_LIGHT_FLAGS: [&str; 1] = ["skip_tensor_memory"];

const ABORT: &str = "abort_on_error=1:disable_coredump=0";
const HALT_AND_ABORT: &str = "halt_on_error=1:abort_on_error=1:disable_coredump=0";
const SANITIZERS: [(&str, &str); 5] = [
    ("ASAN_OPTIONS", ABORT),
    ("LSAN_OPTIONS", ABORT),
    ("MSAN_OPTIONS", ABORT),
    ("TSAN_OPTIONS", HALT_AND_ABORT),
    ("UBSAN_OPTIONS", HALT_AND_ABORT),
];

/// What the command gets. A variable that the user has set keeps its value.
pub struct Variables(pub Vec<(&'static str, OsString)>);

impl Variables {
    /// Dumps' paths start with `stem`. With `pipes`, a folder, dumps can be asked for.
    pub fn new(stem: &Path, full: bool, pipes: Option<&Path>) -> Self {
        let mut wanted: Vec<(_, OsString)> = vec![
            ("CUDA_ENABLE_COREDUMP_ON_EXCEPTION", "1".into()),
            (DUMP_NAMES[0], stem.with_added_extension("%p.%h.nvcudmp").into()),
            (DUMP_NAMES[1], stem.with_added_extension("%p.gpucore").into()),
            // Without it, an AMD dump does not say which workgroup a wave belongs to.
            ("HSA_ENABLE_DEBUG", "1".into()),
        ];
        if !full {
            wanted.push(("HSA_ENABLE_LIGHTWEIGHT_COREDUMP", "1".into()));
        }
        if !full && env::var_os(FLAGS).is_none() && env::var_os(LIGHTWEIGHT).is_none_or(|value| value != "0") {
            wanted.push(light_dump(cuda_driver().as_deref()));
        }
        if let Some(folder) = pipes {
            wanted.push(("CUDA_ENABLE_USER_TRIGGERED_COREDUMP", "1".into()));
            wanted.push((TRIGGER, folder.join("trigger.%p").into()));
        }
        let wanted = wanted.into_iter().map(|(name, value)| (name, env::var_os(name).unwrap_or(value)));
        let mark = (MARK, stem.file_name().unwrap_or_default().to_owned());
        Self(wanted.chain(sanitizer_options()).chain([mark]).collect())
    }

    pub fn get(&self, variable: &str) -> Option<&OsStr> {
        self.0.iter().find(|(name, _)| *name == variable).map(|(_, value)| value.as_os_str())
    }
}

/// A driver's library holds the names of the flags that it knows, so no list of versions is needed.
fn light_dump(driver: Option<&[u8]>) -> (&'static str, OsString) {
    let Some(driver) = driver else { return (FLAGS, LIGHT_FLAGS.join(",").into()) };
    let known: Vec<_> = LIGHT_FLAGS.into_iter().chain(NEWER_LIGHT_FLAGS).filter(|flag| names(driver, flag)).collect();
    if known.is_empty() { (LIGHTWEIGHT, "1".into()) } else { (FLAGS, known.join(",").into()) }
}

fn names(library: &[u8], word: &str) -> bool {
    memmem::find(library, word.as_bytes()).is_some()
}

/// The library that the loader would take, other than the toolkit's stub.
fn cuda_driver() -> Option<Bytes> {
    const NAME: &str = "libcuda.so.1";
    let (search_path, cache) = (env::var_os("LD_LIBRARY_PATH"), fs::read("/etc/ld.so.cache").unwrap_or_default());
    let on_path = search_path.iter().flat_map(env::split_paths).map(|folder| folder.join(NAME));
    let cached = cache.split(|&byte| byte == 0).map(|path| Path::new(OsStr::from_bytes(path)));
    let cached = cached.filter(|path| path.is_absolute() && path.ends_with(NAME)).map(PathBuf::from);
    let mut libraries = on_path.chain(cached).filter_map(|path| Bytes::map(&File::open(path).ok()?).ok());
    libraries.find(|library| names(library, "libcudadebugger") || names(library, DUMP_NAMES[0]))
}

/// A sanitizer exits after its report, unless it is told to abort.
fn sanitizer_options() -> Vec<(&'static str, OsString)> {
    let own = |name: &str| env::var_os(name).unwrap_or_default();
    let chooses_ending = |name: &str| {
        let options = own(name).to_string_lossy().into_owned();
        let is_set = |option| options.split([' ', ',', ':', '\t', '\n']).any(|word| word == option);
        ["abort_on_error=0", "abort_on_error=false", "halt_on_error=0", "halt_on_error=false"].into_iter().any(is_set)
            || options.contains("exitcode=")
    };
    // AddressSanitizer also reads the variables of the two that it includes, and those win.
    let is_left_alone = |name: &str| {
        chooses_ending(name) || ["LSAN_OPTIONS", "UBSAN_OPTIONS"].contains(&name) && chooses_ending("ASAN_OPTIONS")
    };
    let wanted = SANITIZERS.into_iter().filter(|(name, _)| !is_left_alone(name));
    wanted.map(|(name, ours)| (name, [ours.into(), own(name)].join(OsStr::new(":")))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_driver_is_asked_for_a_light_dump_in_its_own_words() {
        let of_550 = "skip_nonrelocated_elf_images,skip_global_memory,skip_local_memory";
        let of_580 = &format!("{of_550},skip_constbank_memory");
        let newest = &format!("{of_580},skip_tensor_memory");
        for flags in [of_550, of_580, newest] {
            let library = format!("skip_shared_memory\0skip_abort\0{}", flags.replace(',', "\0"));
            assert_eq!(light_dump(Some(library.as_bytes())), (FLAGS, flags.into()));
        }
        assert_eq!(light_dump(Some(b"CUDA_COREDUMP_FILE\0")), (LIGHTWEIGHT, "1".into()));
        assert_eq!(light_dump(None), (FLAGS, of_580.into()));
    }
}
