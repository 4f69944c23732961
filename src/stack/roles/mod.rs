//! What a frame is: whose code, and to what end. It is decided here, once, and nothing later classifies a name.

pub mod algorithms;
mod matching;
mod table;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::code::trap_message;
use crate::address::Address;
use crate::process::{Image, ImageKind, Runtime};
use crate::python::{Owner, Ownership, is_framework};
use crate::symbols::CodeFrame;
use crate::symbols::dwarf::SourceLine;
use matching::Meanings;
use table::Meaning;

/// The part that a frame plays.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Role {
    /// The program's own code.
    Own,
    /// A function that is named as if it only ended the program on its caller's behalf, such as `die` or glog's `Fail`.
    CheckHelper,
    /// Code of the standard library, CCCL or a toolkit that was compiled into the program; of glog, Abseil or PyTorch; or of an installed Python package.
    Library,
    /// CPython's own C code.
    Interpreter,
    /// The C, C++, Fortran, OpenMP or a sanitizer's runtime.
    Runtime,
    /// A runtime's function on the way from a failure to its signal, such as `__assert_fail`.
    AbortPath,
    /// `malloc` and its kin.
    Allocator,
    /// A call that blocks.
    Wait,
    /// A GPU's runtime or driver.
    GpuCall,
    /// The frame in which clang records a trap's message.
    TrapMessage,
    /// The kernel's frame between a signal handler and what it interrupted.
    SignalReturn,
    /// Its address is in no known code.
    #[default]
    Unknown,
}

/// What a function blocks on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Wait {
    /// A call of the MPI library.
    Mpi,
    /// A GPU's work.
    Synchronize,
    /// A barrier.
    Barrier,
    /// Another thread's end.
    Join,
    /// A condition variable.
    Condition,
    /// A mutex or a read-write lock.
    Mutex,
    /// A semaphore.
    Semaphore,
    /// Time.
    Sleep,
    /// A signal.
    Signal,
    /// Any of several files.
    Poll,
    /// Data or a connection, which may be there already.
    Input,
    /// A child process.
    Child,
    /// Something that its name does not tell, as with a bare futex.
    Other,
    /// Perhaps nothing: the call can block, but mostly returns at once.
    Possible,
}

/// A runtime's function that tells how a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routine {
    Abort,
    Raise,
    AssertFail,
    AssertPerror,
    /// Prints the message for either of those.
    PrintAssert,
    /// A check of libstdc++'s own.
    LibraryAssert,
    /// Reports what libstdc++'s debug mode found.
    DebugModeError,
    /// Prints one of libc++'s own messages, and aborts.
    VerboseAbort,
    /// Every Rust panic passes through it.
    Panic,
    /// Prints one of glibc's own messages, and aborts.
    FatalMessage,
    StackSmashed,
    Allocate,
    Throw,
    Rethrow,
    /// Throws the standard exception that its name ends with.
    ThrowStandard,
    ResumeUnwinding,
    /// Ends the process for an exception that reached a `noexcept` function.
    Noexcept,
    Terminate,
    RunTerminateHandler,
    PureVirtual,
    DeletedVirtual,
    DestroyThread,
    AssignThread,
    Sanitizer(Sanitizer),
    /// Has no caller.
    ThreadStart,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestRunner {
    GoogleTest,
    Catch2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sanitizer {
    Address,
    Leak,
    Thread,
    Memory,
    UndefinedBehavior,
}

impl Routine {
    /// For a function that is known only as the target of a call.
    pub fn named(function: &str) -> Option<Self> {
        Meanings::of(function, None).routine()
    }

    /// `None` where it does not change the role that its owner gives it.
    fn role(self) -> Option<Role> {
        match self {
            Self::Abort | Self::Raise | Self::FatalMessage | Self::StackSmashed => Some(Role::AbortPath),
            Self::AssertFail | Self::AssertPerror | Self::PrintAssert | Self::LibraryAssert => Some(Role::AbortPath),
            Self::Throw | Self::Rethrow | Self::ThrowStandard | Self::Noexcept => Some(Role::AbortPath),
            Self::Terminate | Self::RunTerminateHandler => Some(Role::AbortPath),
            Self::PureVirtual | Self::DeletedVirtual => Some(Role::AbortPath),
            Self::DebugModeError | Self::VerboseAbort | Self::Panic => Some(Role::AbortPath),
            Self::Allocate => Some(Role::Allocator),
            Self::ResumeUnwinding | Self::DestroyThread | Self::AssignThread => None,
            Self::Sanitizer(_) | Self::ThreadStart => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Classification {
    pub own: bool,
    pub role: Role,
    pub routine: Option<Routine>,
    pub wait: Option<Wait>,
}

impl Classification {
    pub const fn foreign(role: Role) -> Self {
        Self { own: false, role, routine: None, wait: None }
    }
}

/// What a frame of the role `SignalReturn` is called.
pub const SIGNAL_FRAME: &str = "<signal handler called>";
/// The calls by which `__clang_call_terminate` is known where it has no name.
pub const NOEXCEPT_HELPER_CALLS: [&str; 2] = ["__cxa_begin_catch", "std::terminate"];

/// `pc` is inside the frame's instruction.
pub fn classify(
    code: &CodeFrame<'_>,
    image: Option<&Image>,
    pc: Address,
    ownership: Option<&Ownership>,
) -> Classification {
    let Some(image) = image.filter(|image| image.kind == ImageKind::Gpu || image.is_code(pc)) else {
        return Classification::foreign(Role::Unknown);
    };
    let function = code.function.as_deref().unwrap_or_default();
    let meanings = Meanings::of(function, code.source.as_ref().map(|source| source.file.as_str()));
    // No runtime is linked into JIT code, whose names may look reserved: Numba's start with `__main__`.
    let is_compiled_here = code.source.is_some() || image.kind == ImageKind::Jit;
    let owner = owner_by_library(image.runtime).or_else(|| owner_by_name(&meanings, is_compiled_here));
    let allocator = || (meanings.has(Meaning::AllocatorSymbol) && has_allocator(image)).then_some(Role::Allocator);
    let linked_in = || (code.source.is_none() && is_in_static_c_library(image, pc)).then_some(Role::Runtime);
    let found = with_owner(function, &meanings, owner.or_else(allocator).or_else(linked_in));
    match ownership.map_or(Owner::User, |ownership| owner_of_code(code, image, &meanings, ownership)) {
        Owner::Interpreter if image.runtime.is_none() => {
            Classification { routine: found.routine, ..Classification::foreign(Role::Interpreter) }
        }
        Owner::Package if found.own => disowned(found),
        _ => found,
    }
}

/// A package's names say as little as the program's own: `at::select` waits for nothing.
fn disowned(found: Classification) -> Classification {
    Classification { own: false, role: if found.role == Role::Own { Role::Library } else { found.role }, ..found }
}

/// A framework's headers and an embedded interpreter are compiled into the user's own files.
fn owner_of_code(code: &CodeFrame<'_>, image: &Image, meanings: &Meanings, ownership: &Ownership) -> Owner {
    let is_installed = |source: &SourceLine| {
        let is_header = meanings.has(Meaning::FrameworkHeader) && !ownership.is_claimed(source.file.as_ref());
        is_header || ownership.runs_python() && ownership.of_source(&source.file) == Owner::Package
    };
    let is_frameworks = || meanings.has(Meaning::Framework) && !ownership.is_claimed(&image.path);
    match ownership.of_image(image) {
        Owner::User
            if ownership.runs_python() && image.kind == ImageKind::Program && meanings.has(Meaning::PythonApi) =>
        {
            Owner::Interpreter
        }
        Owner::User if code.source.as_ref().map_or_else(is_frameworks, is_installed) => Owner::Package,
        owner => owner,
    }
}

/// The operator that PyTorch's dispatcher is entered for: `at::_ops::add_Tensor::call` gives `aten::add`.
pub fn operator(function: &str) -> Option<String> {
    let name = function.strip_prefix("at::_ops::")?.strip_suffix("::call")?;
    let overload = name.match_indices('_').find(|&(at, _)| name[at + 1..].starts_with(char::is_uppercase));
    Some(format!("aten::{}", overload.map_or(name, |(at, _)| &name[..at])))
}

/// Whether a function or an exception's type is that of a library through which ranks communicate.
pub fn is_communication(name: &str) -> bool {
    Meanings::of(name, None).has(Meaning::Communication)
}

pub fn is_exit(function: &str) -> bool {
    Meanings::of(function, None).has(Meaning::Exits)
}

pub fn test_runner(function: &str) -> Option<TestRunner> {
    Meanings::of(function, None)
        .iter()
        .find_map(|it| if let Meaning::RunsTests(runner) = it { Some(runner) } else { None })
}

/// Whether an image is one of the allocators that replace the C library's, or has one linked in.
pub fn has_allocator(image: &Image) -> bool {
    const MARKS: [&str; 6] =
        ["tc_malloc", "TCMallocInternalMalloc", "mallctl", "je_arena_new", "_rjem_je_arena_new", "mi_malloc"];
    match image.runtime {
        Some(runtime) => runtime == Runtime::Allocator,
        None => image.module().is_some_and(|module| MARKS.iter().any(|mark| module.symbols().named(mark).is_some())),
    }
}

pub fn is_allocator_entry(function: &str) -> bool {
    Meanings::of(function, None).has(Meaning::AllocatorEntry)
}

/// Whether a kernel comes ready built with a framework or a vendor's library, so that its user cannot add debug info.
pub fn is_prebuilt_kernel(kernel: &str) -> bool {
    let meanings = Meanings::of(kernel, None);
    meanings.has(Meaning::Framework) || meanings.has(Meaning::VendorKernel)
}

pub fn is_check_library(function: &str) -> bool {
    Meanings::of(function, None).has(Meaning::CheckLibrary)
}

/// For a frame of a saved report, which says whether the frame is the program's own.
pub fn classify_saved(function: &str, file: Option<&str>, module: Option<&str>, own: bool) -> Classification {
    if function == SIGNAL_FRAME {
        return Classification::foreign(Role::SignalReturn);
    }
    let meanings = Meanings::of(function, file);
    let foreign_owner = || {
        let Some(module) = module else { return Role::Unknown };
        let by_library = owner_by_library(Runtime::of_library(module.as_ref()));
        by_library.or_else(|| owner_by_name(&meanings, file.is_some())).unwrap_or(Role::Runtime)
    };
    with_owner(function, &meanings, (!own).then(foreign_owner))
}

/// Whether a host frame that a saved report takes for the program's own is known to be somebody else's.
pub fn is_foreign_saved(function: &str, file: Option<&str>, module: &str) -> bool {
    let meanings = Meanings::of(function, file);
    let is_frameworks = meanings.has(if file.is_some() { Meaning::FrameworkHeader } else { Meaning::Framework });
    let owner =
        owner_by_library(Runtime::of_library(module.as_ref())).or_else(|| owner_by_name(&meanings, file.is_some()));
    owner.is_some() || is_frameworks || is_framework(module)
}

fn owner_by_library(runtime: Option<Runtime>) -> Option<Role> {
    Some(match runtime? {
        Runtime::Gpu => Role::GpuCall,
        Runtime::C | Runtime::Cpp | Runtime::OpenMp | Runtime::Sanitizer | Runtime::Language => Role::Runtime,
        Runtime::Allocator => Role::Allocator,
        Runtime::Checks => Role::CheckHelper,
    })
}

fn owner_by_name(meanings: &Meanings, has_source: bool) -> Option<Role> {
    meanings.iter().find_map(|meaning| match meaning {
        Meaning::Library => Some(Role::Library),
        Meaning::Runtime => Some(Role::Runtime),
        Meaning::RuntimeSymbol if !has_source => Some(Role::Runtime),
        Meaning::Allocator => Some(Role::Allocator),
        Meaning::CheckLibrary => Some(Role::CheckHelper),
        Meaning::GpuApi if !has_source => Some(Role::GpuCall),
        _ => None,
    })
}

/// `owner` is `Library`, `Runtime`, `GpuCall`, `Allocator`, `CheckHelper` for a library of checks, or `None` for the program's own code.
fn with_owner(function: &str, meanings: &Meanings, owner: Option<Role>) -> Classification {
    if trap_message(function).is_some() {
        return Classification::foreign(Role::TrapMessage);
    }
    let routine = meanings.routine();
    // The words of the program's own names say nothing. An MPI library counts as part of the program.
    let wait = meanings.wait().filter(|&wait| owner.is_some() || wait == Wait::Mpi);
    let blocks =
        wait.is_some_and(|wait| !matches!(wait, Wait::Input | Wait::Possible)) && !meanings.has(Meaning::Wakes);
    let role = match (owner, routine.and_then(Routine::role)) {
        (Some(role @ (Role::GpuCall | Role::Allocator)), _) => role,
        (Some(_), Some(role)) => role,
        (None | Some(Role::CheckHelper), _) if meanings.has(Meaning::CheckHelper) => Role::CheckHelper,
        (Some(Role::Runtime), _) if meanings.has(Meaning::CheckHelper) => Role::AbortPath,
        _ if blocks => Role::Wait,
        (Some(Role::CheckHelper), _) => Role::Library,
        _ => owner.unwrap_or(Role::Own),
    };
    Classification { own: owner.is_none(), role, routine, wait }
}

/// The C library is linked last, and its start-up function is the first that the linker takes.
fn is_in_static_c_library(image: &Image, pc: Address) -> bool {
    if !image.is_static_program() {
        return false;
    }
    let address_of = |name: &str| Some(image.loaded(image.module()?.symbols().named(name)?.address()));
    // musl's file for that function starts with the other.
    let Some(library) = address_of("__libc_start_main").into_iter().chain(address_of("__init_libc")).min() else {
        return false;
    };
    library <= pc && address_of("main").is_some_and(|main| main < library)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(function: &str, module: &str, own: bool) -> (Role, Option<Wait>) {
        let found = classify_saved(function, None, Some(module), own);
        (found.role, found.wait)
    }

    #[test]
    fn only_whole_words_count() {
        assert_eq!(of("c10::detail::torchCheckFail", "libc10.so", true), (Role::CheckHelper, None));
        assert_eq!(of("gradient<Failure>", "app", true), (Role::Own, None));
        assert_eq!(of("__GI___nanosleep", "libc.so.6", false), (Role::Wait, Some(Wait::Sleep)));
        assert_eq!(of("start_thread", "libc.so.6", false), (Role::Runtime, None));
    }

    #[test]
    fn the_programs_own_names_are_not_the_runtimes() {
        assert_eq!(of("read_mesh", "app", true), (Role::Own, None));
        assert_eq!(of("malloc_tensor", "app", true), (Role::Own, None));
        assert_eq!(of("PMPI_Barrier", "libmpi.so.40", true), (Role::Wait, Some(Wait::Mpi)));
    }

    #[test]
    fn only_a_call_that_is_sure_to_block_is_a_wait() {
        assert_eq!(of("__GI___sigtimedwait", "libc.so.6", false).0, Role::Wait);
        assert_eq!(of("pthread_mutex_lock", "libc.so.6", false).0, Role::Wait);
        for function in ["pthread_mutex_unlock", "pthread_cond_signal", "sem_post", "__libc_read"] {
            assert_eq!(of(function, "libc.so.6", false).0, Role::Runtime, "{function}");
        }
    }

    #[test]
    fn the_most_telling_wait_counts() {
        assert_eq!(of("cudaDeviceSynchronize", "app", false), (Role::GpuCall, Some(Wait::Synchronize)));
        assert_eq!(of("futex_wait_mutex", "libc.so.6", false), (Role::Wait, Some(Wait::Mutex)));
        assert_eq!(of("__libc_write", "libc.so.6", false), (Role::Runtime, Some(Wait::Possible)));
    }
}
