//! The verdict in one line.

use std::collections::HashSet;

use super::{Statement, gpu, say};
use crate::diagnose::{AbortReason, AllocatingFrame, Assert, BareTrap, Cause, Exception, HostFault, Leak, Snapshot};
use crate::dump::linux::{Signal, SignalOrigin};
use crate::isa::{SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use crate::plural::counted;
use crate::stack::roles::Sanitizer;
use crate::symbols::plain_name;

pub fn cause(cause: &Cause) -> Statement {
    match cause {
        Cause::Snapshot(state) => say("snapshot", snapshot(*state)),
        Cause::TimedOut(after) => say("timed_out", format!("timed out after {}", humantime::format_duration(*after))),
        Cause::GpuDumpLost => say("gpu_dump_lost", "a GPU kernel failed, and the driver left no dump"),
        Cause::DriverHang => say("driver_hang", "a GPU kernel failed, and the driver hung instead of writing its dump"),
        Cause::Killed(signal) => say("killed", format!("killed by {}", signal.name())),
        Cause::OutOfMemory => say("out_of_memory", "killed by SIGKILL, most likely for lack of memory"),
        Cause::SentSignal { signal, sender } => {
            let sender = sender.map_or("another process".to_owned(), |pid| format!("process {pid}"));
            say("sent_signal", format!("{}, sent by {sender}", signal.name()))
        }
        Cause::Fault { signal, fault } => host_fault(*signal, *fault),
        Cause::VerboseTrap(trap) => say("verbose_trap", format!("{}: {}", trap.category, trap.message.trim_end())),
        Cause::Trap(trap) => say("trap", bare_trap(*trap)),
        Cause::Assert { assert: Assert { expression: Some(text), .. }, .. }
        | Cause::GpuAssert(Assert { expression: Some(text), .. }) => say("assert", format!("assertion failed: {text}")),
        Cause::Assert { printed: Some(message), .. } => say("assert", format!("abort: {}", first_line(message))),
        Cause::Assert { .. } => say("assert", "assertion failed; its text is only in the program's output"),
        Cause::GpuAssert(_) => say("assert", "assertion failed"),
        Cause::UncaughtException(thrown) => {
            say("uncaught_exception", format!("uncaught exception {}", exception(thrown)))
        }
        Cause::Panic(panic) => say(
            "panic",
            panic.message.as_ref().map_or("panic".to_owned(), |text| format!("panic: {}", first_line(text))),
        ),
        Cause::Abort(reason) => abort(reason),
        Cause::GpuRuntimeAbort(_) => {
            say("gpu_runtime_abort", "the GPU runtime aborted the process, and this core cannot tell why")
        }
        Cause::GpuException { fault, number, access } => {
            let access = access.map_or(String::new(), |access| format!(": {}", gpu::access(access)));
            say("gpu_fault", gpu::numbered_fault(*fault, *number) + &access)
        }
        Cause::WaveError(fault, access) => {
            let access = access.map_or(String::new(), |access| format!(": {}", gpu::access(access)));
            say("gpu_fault", format!("GPU {}{access}", gpu::fault(*fault)))
        }
    }
}

fn snapshot(state: Snapshot) -> String {
    match state {
        Snapshot::GpuThreads { running: 0, waiting: 0 } => format!("no fault, and {}", what_was_running(state)),
        Snapshot::WavesNotInDump | Snapshot::NoWaves | Snapshot::NoStoppedWave => what_was_running(state),
        _ => format!("no fault: {}", what_was_running(state)),
    }
}

pub(super) fn what_was_running(state: Snapshot) -> String {
    let threads = |count| counted(count, "GPU thread");
    match state {
        Snapshot::NoThread => "the dump holds no thread".to_owned(),
        Snapshot::Host => "a snapshot of a running process".to_owned(),
        Snapshot::GpuThreads { running: 0, waiting: 0 } => "no kernel was running".to_owned(),
        Snapshot::GpuThreads { running, waiting: 0 } => format!("{} running", threads(running)),
        Snapshot::GpuThreads { running: 0, waiting } => format!("{} waiting, and none running", threads(waiting)),
        Snapshot::GpuThreads { running, waiting } => format!("{} running, and {waiting} waiting", threads(running)),
        Snapshot::WavesNotInDump => "the GPU's waves are not in this dump".to_owned(),
        Snapshot::NoWaves => "no GPU wave was found".to_owned(),
        Snapshot::NoStoppedWave => "no GPU wave had stopped with an error".to_owned(),
    }
}

fn bare_trap(trap: BareTrap) -> String {
    match trap {
        BareTrap::Host => "trap, with no message".to_owned(),
        BareTrap::Sanitizer => "Undefined Behavior Sanitizer: a trap, with no message".to_owned(),
        BareTrap::Warp => "trap".to_owned(),
        BareTrap::Wave { has_debug_info: true } => "GPU trap, with no message".to_owned(),
        BareTrap::Wave { has_debug_info: false } => "GPU trap".to_owned(),
        // The trap handler keeps four bits of the number.
        BareTrap::WaveNumbered { id: 15, .. } => "GPU trap (s_trap 15 or higher)".to_owned(),
        BareTrap::WaveNumbered { id: id @ 4.., .. } => format!("GPU trap (s_trap {id})"),
        BareTrap::WaveNumbered { fault, .. } => format!("GPU {}", gpu::fault(fault)),
    }
}

fn abort(reason: &AbortReason) -> Statement {
    let because = |code, why: &str| say(code, format!("abort: {why}"));
    match reason {
        AbortReason::Message(message) => because("c_library_check", &first_line(message)),
        AbortReason::CppLibraryCheck(message) => because("cpp_library_check", &first_line(message)),
        AbortReason::SanitizerFinding(finding) => because("sanitizer", finding),
        AbortReason::Leaks { leaks, is_whole } => {
            because("sanitizer", &format!("LeakSanitizer: {}", leaked(leaks, *is_whole)))
        }
        AbortReason::Sanitizer(sanitizer) => {
            let name = match sanitizer {
                Sanitizer::Address => "Address",
                Sanitizer::Leak => "Leak",
                Sanitizer::Thread => "Thread",
                Sanitizer::Memory => "Memory",
                Sanitizer::UndefinedBehavior => "UndefinedBehavior",
            };
            because("sanitizer", &format!("{name}Sanitizer found an error; its report is in the program's output"))
        }
        AbortReason::UnknownException => say("uncaught_exception", "uncaught exception of an unknown type"),
        AbortReason::StackSmashed => because("stack_smashed", "stack smashing detected"),
        AbortReason::PureVirtual => because("pure_virtual_call", "a pure virtual function was called"),
        AbortReason::DeletedVirtual => because("deleted_virtual_call", "a deleted virtual function was called"),
        AbortReason::UnjoinedThreadDestroyed => {
            because("unjoined_thread", "a std::thread was destroyed before it was joined")
        }
        AbortReason::UnjoinedThreadAssigned => {
            because("unjoined_thread", "a std::thread was assigned to before it was joined")
        }
        AbortReason::Terminate => because("terminate", "std::terminate was called"),
        AbortReason::Unexplained => say("abort", "abort"),
    }
}

fn leaked(leaks: &[Leak], is_whole: bool) -> String {
    let at_least = if is_whole { "" } else { "at least " };
    let bytes = counted(leaks.iter().fold(0, |sum, leak| leak.bytes.saturating_add(sum)), "byte");
    let first = leaks.iter().find_map(allocation).map_or(String::new(), |place| format!(", allocated in {place}"));
    match leaks.iter().filter_map(allocation).collect::<HashSet<_>>().len() as u64 {
        0 | 1 => format!("{at_least}{bytes} leaked{first}"),
        places => format!("{at_least}{bytes} leaked{first}, and in {at_least}{}", counted(places - 1, "other place")),
    }
}

fn allocation(leak: &Leak) -> Option<String> {
    let place = |frame: &AllocatingFrame| {
        let in_module = || Some(format!("{}+{}", frame.module.as_ref()?, frame.offset.as_ref()?));
        let at = || Some(format!(" at {}:{}", frame.file.as_ref()?.rsplit('/').next()?, frame.line?));
        Some(frame.function.as_deref().map(plain_name).or_else(in_module)? + &at().unwrap_or_default())
    };
    let places: Vec<_> = leak.allocated.iter().map_while(place).collect();
    (!places.is_empty()).then(|| places.join(" from "))
}

fn host_fault(signal: Signal, fault: HostFault) -> Statement {
    let name = match signal.number {
        SIGSEGV => "segmentation fault".to_owned(),
        SIGBUS => "bus error".to_owned(),
        SIGFPE => "arithmetic exception".to_owned(),
        SIGILL => "illegal instruction".to_owned(),
        SIGTRAP if signal.sender.is_none() => "trap or breakpoint instruction".to_owned(),
        _ => format!("killed by {}", signal.name()),
    };
    match fault {
        HostFault::StackOverflow => say("stack_overflow", "stack overflow"),
        HostFault::NullCall => say("null_call", format!("{name}: a call through a null pointer")),
        HostFault::WildJump(pc) => {
            say("wild_jump", format!("{name}: a call, jump or return to {pc}, which is not code"))
        }
        HostFault::ReturnAddressOverwritten(target) => {
            say("return_address_overwritten", format!("{name}: a return address was overwritten with {target}"))
        }
        HostFault::StackSmashed => say("stack_smashed", "stack smashing detected"),
        HostFault::NullPointer(address) => say("null_pointer", format!("{name} at address {address}: a null pointer")),
        HostFault::Other => {
            let place = signal.address.map_or(String::new(), |address| format!(" at address {address}"));
            let meaning = signal.origin().and_then(meaning).map_or(String::new(), |meaning| format!(": {meaning}"));
            say("fatal_signal", format!("{name}{place}{meaning}"))
        }
    }
}

/// `None` where the signal's name has said it.
fn meaning(origin: SignalOrigin) -> Option<&'static str> {
    Some(match origin {
        SignalOrigin::Unmapped => "unmapped memory",
        SignalOrigin::Protected => "protected memory",
        SignalOrigin::GeneralProtection => "protection fault: a wild or misaligned pointer",
        SignalOrigin::Misaligned => "misaligned access",
        SignalOrigin::Unbacked => "mapped memory with nothing behind it",
        SignalOrigin::MemoryError => "hardware memory error",
        SignalOrigin::IntegerDivision => "integer division by zero or overflow",
        SignalOrigin::IntegerOverflow => "integer overflow",
        SignalOrigin::FloatDivision => "floating-point division by zero",
        SignalOrigin::FloatOverflow => "floating-point overflow",
        SignalOrigin::FloatUnderflow => "floating-point underflow",
        SignalOrigin::FloatInexact => "inexact floating-point result",
        SignalOrigin::FloatInvalid => "invalid floating-point operation",
        SignalOrigin::IllegalOpcode | SignalOrigin::IllegalOperand => return None,
        // A signal from another process is a cause of its own.
        SignalOrigin::Kill | SignalOrigin::Queue | SignalOrigin::ThreadKill => "raised by the process itself",
    })
}

pub(super) fn exception(exception: &Exception) -> String {
    match exception.what.as_ref().filter(|&what| *what != exception.type_name) {
        Some(what) => format!("{}: {}", exception.type_name, first_line(what)),
        None => exception.type_name.clone(),
    }
}

pub(super) fn first_line(text: &str) -> String {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    format!("{}{}", lines.next().unwrap_or_default(), if lines.next().is_some() { " …" } else { "" })
}
