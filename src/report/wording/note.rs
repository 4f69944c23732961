//! The sentences under the verdict.

use super::cause::{cause, exception, first_line, what_was_running};
use super::{Statement, gpu, say};
use crate::diagnose::{NoDump, Note};
use crate::plural::counted;

pub const HUNG_SCRIPT: &str = "hung_script";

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
        Note::MergedCalls(lines) => {
            let lines = lines.iter().map(u32::to_string).collect::<Vec<_>>().join(", ");
            say(
                "merged_calls",
                format!("The optimiser may have merged several checks: lines {lines} all lead to this place."),
            )
        }
        Note::MayBeTwin(others) => say(
            "folded_function",
            format!("Identical functions were folded into one, so it may be {} instead.", others.join(" or ")),
        ),
        Note::LineOfTwin { function, file, line } => {
            let file = file.rsplit('/').next().unwrap_or_default();
            let line = line.map_or(String::new(), |line| format!(":{line}"));
            say("folded_line", format!("It was folded into the identical {function}, where the place is {file}{line}."))
        }
        Note::UnwoundAfterPanic => say(
            "unwound_after_panic",
            "The panic was unwound up to this function, which cannot unwind, so it may have begun further in.",
        ),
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
        Note::DriverMessage(message) => say("driver_message", format!("The driver says: {}", message.trim())),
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
        Note::AccessWasEarlier(pc, source) => {
            let place =
                source.as_ref().and_then(|at| Some(format!(", in {}:{}", at.file.rsplit('/').next()?, at.line?)));
            say(
                "access_was_earlier",
                format!("The wave ran on past the access, which is at {pc}{}.", place.unwrap_or_default()),
            )
        }
        Note::MayBeDevicePointer => say(
            "may_be_device_pointer",
            "This may be a device pointer, which the host cannot follow: a GPU's runtime protects its addresses like this.",
        ),
        Note::InHaltLoop => say("in_halt_loop", "The wave is in the halt loop that ends a trap on this GPU."),
        Note::RewoundByOtherWave => {
            say("rewound_by_other_wave", "Another wave showed where the trap handler leaves the PC.")
        }
        Note::AlsoReported(fault) => say("also_reported", format!("The wave also reports {}.", gpu::a_fault(*fault))),
        Note::GpuAtTimeOut(state) => say("gpu_at_time_out", format!("At that time: {}.", what_was_running(*state))),
        Note::AssertedInKernel { block: [bx, by, bz], thread: [tx, ty, tz] } => say(
            "asserted_in_kernel",
            format!("It failed in a kernel, in block ({bx},{by},{bz}), thread ({tx},{ty},{tz}) and perhaps in others."),
        ),
        Note::HostHasRunOn => {
            say("host_has_run_on", "This place is the host's, which has run on since it launched that kernel.")
        }
        Note::OnlyPackages => {
            say("only_packages", "No frame is your own. To count an installed package as yours, pass --own NAME.")
        }
        Note::WhyDriverHangs => say(
            "why_driver_hangs",
            "The CUDA driver hangs at a fault once a profiler such as torch.profiler has run. \
             Run without the profiler to get a GPU dump.",
        ),
        Note::WhyGpuDumpsAreLost => say(
            "why_gpu_dumps_are_lost",
            "The CUDA driver began a dump and left none, as it can when a module is loading. \
             Run again with CUDA_LAUNCH_BLOCKING=1 to get one.",
        ),
        Note::NoDump(why) => no_dump(why),
    }
}

fn no_dump(why: &NoDump) -> Statement {
    let because = |code, why: &str| say(code, format!("There is no dump: {why}."));
    match why {
        NoDump::NoCoreSignal => because("no_core_signal", "this signal ends a process at once"),
        NoDump::NotStopped => {
            because("not_stopped", "the process ended before it could be stopped, as when a seccomp filter kills it")
        }
        NoDump::NotTraced => because("not_traced", "the process could not be traced, and no core of it was found"),
        NoDump::Unreadable(error) => because(
            "memory_unreadable",
            &format!("its memory could not be read ({error}), as after a change of user or PR_SET_DUMPABLE"),
        ),
        NoDump::OtherArchitecture => because("other_architecture", "only x86-64 and AArch64 programs are dumped"),
        NoDump::Unwritable(error) => {
            because("dump_unwritable", &format!("it could not be written ({error}); free space in --dump-dir"))
        }
        NoDump::OverLimit => because("over_dump_limit", "the dump folder is full; empty it, or raise --dump-limit"),
        NoDump::NothingToDump => because("nothing_to_dump", "no process of the job could be dumped"),
        NoDump::Script { waits_for } if waits_for.is_empty() => {
            say(HUNG_SCRIPT, "The script hung in the shell itself, so there is no dump.")
        }
        NoDump::Script { waits_for } => {
            let commands = Vec::from_iter(waits_for.iter().map(|command| format!("`{command}`"))).join(" and ");
            say(HUNG_SCRIPT, format!("The script was waiting for {commands}, so there is no dump."))
        }
    }
}
