//! The verdict: the cause, and the thread to blame.

mod amdgpu;
mod crash;
mod host;
mod nvidia;

pub use crash::{Assert, Certainty, Crash, Exception, Excerpt, Gpu, Kind, Place, ThreadRange, Trap};

use crate::process::{Process, ThreadId};
use crate::stack::Stack;
use crate::warning::Code;
use host::HostFinding;

/// The GPU threads that share one stack.
pub struct GpuGroup<'p> {
    /// The stack of one of them.
    pub stack: Stack<'p>,
    pub count: u64,
    /// Empty where their places in the launch are not known.
    pub ranges: Vec<ThreadRange>,
    /// What they were doing, such as "waiting at a barrier".
    pub state: Option<String>,
}

/// What a GPU's state says.
pub struct GpuFinding<'p> {
    /// The caller fills in `location`, `source`, `thread`, `host_threads` and `signature`.
    pub crash: Crash,
    /// The first stands for the blamed thread, or in a snapshot for the smallest group.
    pub groups: Vec<GpuGroup<'p>>,
    /// The GPU faulted, but none of the groups shows it.
    pub unattributed: bool,
}

/// The cause of a crash, with the stacks that it rests on.
pub struct Verdict<'p> {
    pub crash: Crash,
    /// The host thread to blame, unless the first GPU group is.
    pub host_stack: Option<Stack<'p>>,
    /// Where the fault is on the blamed stack. The frames inside it are a signal or terminate handler's.
    pub first_frame: usize,
    pub gpu_groups: Vec<GpuGroup<'p>>,
}

impl<'p> Verdict<'p> {
    pub fn of(process: &'p Process) -> Self {
        let host = host::diagnose(process);
        let gpu = nvidia::diagnose(process).or_else(|| amdgpu::diagnose(process));
        let mut verdict = Self { crash: Crash::default(), host_stack: None, first_frame: 0, gpu_groups: Vec::new() };
        let blames_no_group = gpu.as_ref().is_none_or(|gpu| gpu.groups.is_empty() || gpu.unattributed);
        let gpu_crash = gpu.map(|gpu| {
            verdict.gpu_groups = gpu.groups;
            gpu.crash
        });
        let host_is_at_fault =
            |host: &HostFinding<'_>, gpu: &Crash| gpu.kind == Kind::Snapshot && host.failed_by_itself;
        match (host, gpu_crash) {
            (host, Some(gpu)) if host.as_ref().is_none_or(|host| !host_is_at_fault(host, &gpu)) => {
                verdict.crash = gpu;
                let own_failure = host.iter().filter(|host| host.failed_by_itself);
                verdict.crash.notes.extend(
                    own_failure.map(|host| {
                        format!("Host thread {} failed too: {}", host.stack.thread.id(), host.crash.summary)
                    }),
                );
                verdict.crash.host_threads = ids(&host::inside_gpu_calls(process));
                let stack = |host: HostFinding<'p>| {
                    if verdict.crash.kind == Kind::Snapshot { programs_stack(host) } else { host.stack }
                };
                verdict.host_stack = host.filter(|_| blames_no_group).map(stack);
            }
            (Some(host), _) if host.aborted_by_gpu_runtime() => verdict.blame_for_gpu_abort(process, host),
            (Some(host), _) => {
                (verdict.crash, verdict.host_stack, verdict.first_frame) =
                    (host.crash, Some(host.stack), host.first_frame)
            }
            (None, _) => verdict.crash.summary = "no fault: the dump holds no thread".to_owned(),
        }
        verdict.crash.thread = verdict.blamed().map(|stack| stack.thread.id().to_string());
        verdict.crash.location = verdict.blamed().and_then(|stack| place(stack, verdict.first_frame));
        verdict
    }

    pub fn blamed(&self) -> Option<&Stack<'p>> {
        self.host_stack.as_ref().or(self.gpu_groups.first().map(|group| &group.stack))
    }

    /// The thread that aborts is the runtime's helper, which tells the user nothing.
    fn blame_for_gpu_abort(&mut self, process: &'p Process, host: HostFinding<'p>) {
        let callers = host::inside_gpu_calls(process);
        let summary = "the GPU runtime aborted the process, and this core cannot tell why".to_owned();
        let causes =
            "It does so after a kernel's fault, and after a GPU dump that was asked for, as by `run --timeout`.";
        let note = format!("Thread {}, which called abort, is the runtime's own.", host.stack.thread.id());
        self.crash = Crash { summary, host_threads: ids(&callers), notes: vec![causes.to_owned(), note], ..host.crash };
        self.host_stack = callers.into_iter().next().or(Some(host.stack));
        if process.amd.is_none() {
            let message = "the GPU dump tells whether a kernel faulted, and where: pass it too, as in `cudacore show CORE GPU_DUMP`";
            process.warnings.add(Code::MissingGpuDump, message);
        }
    }
}

/// After a dump that was asked for, the thread that aborts is the driver's, so the main thread is shown.
fn programs_stack(host: HostFinding<'_>) -> Stack<'_> {
    let process = host.stack.thread.process;
    let pid = process.host.as_ref().and_then(|core| core.pid).filter(|_| host.aborted_by_gpu_runtime());
    pid.and_then(|pid| process.thread(ThreadId::Host(pid))).map_or(host.stack, Stack::of)
}

fn ids(stacks: &[Stack<'_>]) -> Vec<String> {
    stacks.iter().map(|stack| stack.thread.id().to_string()).collect()
}

fn place(stack: &Stack<'_>, first_frame: usize) -> Option<Place> {
    // A library's kernel may have no frame that is the program's own.
    let kernel = || stack.frames.len().checked_sub(1).filter(|_| stack.thread.is_gpu());
    let index = stack.own_frame(first_frame).or_else(kernel)?;
    let frame = &stack.frames[index];
    let (file, line) = frame.source.as_ref().map_or((None, None), |source| (Some(source.file.clone()), source.line));
    Some(Place { function: frame.function.clone(), file, line, frame: index })
}
