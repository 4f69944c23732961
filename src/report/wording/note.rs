//! The sentences under the verdict.

use super::cause::{cause, exception, first_line};
use super::{Statement, gpu, say};
use crate::diagnose::Note;
use crate::plural::counted;

pub fn note(note: &Note) -> Statement {
    match note {
        Note::CaughtByHandler(last) => say(
            "caught_by_handler",
            format!("A signal handler caught it, and the process then died of {}.", last.name()),
        ),
        Note::RaisedByHandler => {
            say("raised_by_handler", "A signal handler raised it, perhaps to pass on a signal from outside.")
        }
        Note::StaticWithoutSymbols => say(
            "static_without_symbols",
            "The program is static and has no symbols, so this place may be in the C library.",
        ),
        Note::MayBeVerboseTrap => {
            say("may_be_verbose_trap", "It may be a trap with a message, which only the missing file can tell.")
        }
        Note::TerminateHandlerAborted => {
            say("terminate_handler_aborted", "The program's terminate handler then aborted it.")
        }
        Note::UnwoundAfterThrow => say(
            "unwound_after_throw",
            "Frames were unwound after the throw, as they are on the way to a noexcept function, \
             so it may have been thrown further in.",
        ),
        Note::WasHandling(thrown) => say("was_handling", format!("A catch block was handling {}", exception(thrown))),
        Note::LastException(thrown) => {
            say("last_exception", format!("Its last exception may or may not have been caught: {}", exception(thrown)))
        }
        Note::DoubtfulMessage(message) => say(
            "doubtful_message",
            format!(
                "The C library's last message may be of another thread or an earlier failure: {}",
                first_line(message)
            ),
        ),
        Note::MergedAsserts => {
            say("merged_asserts", "The optimiser merged several asserts, so the line may be another one's.")
        }
        Note::HostFailedToo { thread, cause: its_cause } => {
            say("host_failed_too", format!("Host thread {thread} failed too: {}", cause(its_cause).text))
        }
        Note::WhyGpuRuntimesAbort => say(
            "why_gpu_runtimes_abort",
            "It does so after a kernel's fault, and after a GPU dump that was asked for, as by `run --timeout`.",
        ),
        Note::RuntimeThreadAborted(thread) => {
            say("runtime_thread_aborted", format!("Thread {thread}, which called abort, is the runtime's own."))
        }
        Note::OtherWarpsFailed(count) => say(
            "other_warps_failed",
            format!("{} also failed, elsewhere or for another reason.", counted(*count, "other warp")),
        ),
        Note::RemoteSharedMemory([x, y, z]) => {
            say("remote_shared_memory", format!("The access was to the shared memory of block ({x},{y},{z})."))
        }
        Note::StackLimitCanBeRaised => say(
            "stack_limit_can_be_raised",
            "If the recursion is meant, raise cudaLimitStackSize with cudaDeviceSetLimit.",
        ),
        Note::IllegalForSharedAddress => say(
            "illegal_for_shared_address",
            "The GPU calls it an illegal instruction when a shared address names no block.",
        ),
        Note::LaunchArgumentsShown => say(
            "launch_arguments_shown",
            "Kernel arguments that the optimiser dropped are shown as they were at the launch.",
        ),
        Note::AccessMayBeEarlier => say(
            "access_may_be_earlier",
            "A wave runs on for a few instructions after a bad access, so the access may be on an earlier line. \
             The dump does not record its address.",
        ),
        Note::InHaltLoop => say("in_halt_loop", "The wave is in the halt loop that ends a trap on this GPU."),
        Note::RewoundByOtherWave => {
            say("rewound_by_other_wave", "Another wave showed where the trap handler leaves the PC.")
        }
        Note::AlsoReported(fault) => say("also_reported", format!("The wave also reports {}.", gpu::a_fault(*fault))),
    }
}
