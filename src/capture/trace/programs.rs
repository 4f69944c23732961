//! The programs that being traced would disturb.

use std::collections::HashMap;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::{FileExt, MetadataExt};

use memchr::memmem;

use super::start::Start;
use crate::address::Address;
use crate::bytes::{Bytes, Fields};
use crate::capture::procfs::{Environment, Task};
use crate::dump::elf::Elf;
use crate::dump::linux::Auxiliary;

/// Parts of the names that a program imports.
const TRACING_IMPORTS: [&str; 3] = ["ptrace\0", "libunwind-ptrace", "libdw.so"];
const LEAK_CHECK_IMPORTS: [&str; 4] = ["libasan.so", "liblsan.so", "libclang_rt.asan", "__asan_init"];
/// Those that are static, or trace from a module that they load later.
const TRACERS: [&str; 6] = ["py-spy", "pystack", "austin", "rbspy", "dlv", "strace"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Nothing,
    /// It may trace other threads, and a thread can have only one tracer.
    Tracing,
    /// The kernel withholds a set-user-ID program's privileges from it if it is traced when it starts.
    Privileges,
    /// Its file cannot be read, so it may be such a program.
    Unknown,
}

#[derive(Clone, Copy, Default)]
struct Traits {
    traces: bool,
    checks_leaks: bool,
    has_capabilities: bool,
}

/// By each file's device, inode and time of change.
#[derive(Default)]
pub struct Programs(HashMap<(u64, u64, i64, i64), Traits>);

impl Programs {
    pub fn need_of(&mut self, process: Task, start: &Start) -> Need {
        let file = match fs::metadata(process.path("exe")) {
            Ok(file) => file,
            Err(error) if error.kind() == std::io::ErrorKind::PermissionDenied => return Need::Unknown,
            Err(_) => return Need::Nothing,
        };
        let key = (file.dev(), file.ino(), file.ctime(), file.ctime_nsec());
        let traits = *self.0.entry(key).or_insert_with(|| traits_of(process));
        if lacks_privileges(process, &file, traits) {
            return Need::Privileges;
        }
        // As in `python -m pystack`.
        let mut names =
            start.words.split(|&byte| byte == 0).take(3).filter_map(|word| word.rsplit(|&byte| byte == b'/').next());
        let is_tracer = traits.traces || names.any(|name| TRACERS.iter().any(|tracer| tracer.as_bytes() == name));
        if is_tracer || checks_leaks(&start.environment, traits) { Need::Tracing } else { Need::Nothing }
    }
}

fn program_file(process: Task) -> Option<Elf> {
    Elf::parse(Bytes::map(&File::open(process.path("exe")).ok()?).ok()?)
}

fn section_has(program: &Elf, section: &str, parts: &[&str]) -> bool {
    let contents = program.contents_of(section).unwrap_or_default();
    parts.iter().any(|part| memmem::find(&contents, part.as_bytes()).is_some())
}

fn traits_of(process: Task) -> Traits {
    let has_capabilities = rustix::fs::getxattr(process.path("exe"), "security.capability", &mut [0; 64]).is_ok();
    let Some(program) = program_file(process) else { return Traits { has_capabilities, ..Traits::default() } };
    let is_static = program.section_named(".dynstr").is_none();
    // A sanitizer that is linked in starts from this section, which few other programs have.
    let starts_early = program.section_named(".preinit_array").is_some();
    Traits {
        traces: section_has(&program, ".dynstr", &TRACING_IMPORTS) && !starts_early
            || is_static && section_has(&program, ".strtab", &["\0ptrace\0"]),
        checks_leaks: section_has(&program, ".dynstr", &LEAK_CHECK_IMPORTS)
            || starts_early && section_has(&program, ".rodata", &["LeakSanitizer"]),
        has_capabilities,
    }
}

/// LeakSanitizer stops its own threads by tracing them.
fn checks_leaks(environment: &Environment, traits: Traits) -> bool {
    // A folder's name says nothing, and that of the recorder has `libasan` in it.
    let preloaded = environment.get("LD_PRELOAD").unwrap_or_default().to_string_lossy().into_owned();
    let mut names = preloaded.split([':', ' ']).filter_map(|path| path.rsplit('/').next());
    let is_preloaded = names.any(|name| name.contains("asan") || name.contains("lsan"));
    let is_off = || ["ASAN_OPTIONS", "LSAN_OPTIONS"].iter().any(|name| environment.mentions(name, &["detect_leaks=0"]));
    (traits.checks_leaks || is_preloaded) && !is_off()
}

fn lacks_privileges(process: Task, file: &Metadata, traits: Traits) -> bool {
    let (sets_user, sets_group) = (file.mode() & libc::S_ISUID != 0, file.mode() & libc::S_ISGID != 0);
    if !(sets_user || sets_group || traits.has_capabilities) {
        return false;
    }
    let status = process.status();
    let effective = |name: &str| status.numbers(name).get(1).copied();
    let has_none = status.field("CapPrm").is_some_and(|mask| mask.bytes().all(|digit| digit == b'0'));
    status.field("NoNewPrivs") != Some("1")
        && (sets_user && effective("Uid") != Some(file.uid())
            || sets_group && effective("Gid") != Some(file.gid())
            || traits.has_capabilities && has_none)
}

/// The arguments of an `execve` that starts this program again. It must not have run yet.
pub fn restart_arguments(process: Task, stack_pointer: Address) -> Option<[u64; 3]> {
    let path = Auxiliary::ExecutableName.find_in(&process.read("auxv"))?;
    let mut count = [0; 8];
    File::open(process.path("mem")).ok()?.read_exact_at(&mut count, stack_pointer.0).ok()?;
    let arguments = stack_pointer.plus(8);
    Some([path, arguments.0, arguments.plus((count.u64_at(0)? + 1) * 8).0])
}

/// doctest takes any tracer for a debugger, and then runs a breakpoint after each failed check.
pub fn breaks_for_any_tracer(thread: Task) -> bool {
    let has = |program: &Elf, text| section_has(program, ".rodata", &[text]);
    program_file(thread).is_some_and(|program| has(&program, "[doctest]") && has(&program, "/proc/self/status"))
}
