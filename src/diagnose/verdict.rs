//! Weighs the host's finding against the GPU's.

use std::sync::Arc;

use super::address::Origin;
use super::host::{self, AssertRecord, HostFinding};
use super::launch::{self, Launch};
use super::library_kernel::{self, LibraryKernel};
use super::locks::{self, Blocked};
use super::naming::Names;
use super::python_place::{self, Facts, PythonPlace};
use super::{Cause, Finding, Gap, Gpu, GpuFinding, GpuGroup, GpuSide, Kind, Note, Snapshot, ThreadRule};
use super::{Missed, Why, miss};
use crate::dump::linux::Occasion;
use crate::python::NamedTensor;
use crate::stack::{Frame, Role, Stack, Stacks, roles};

pub struct Verdict<'p> {
    pub finding: Finding,
    pub blamed: Option<Blamed<'p>>,
    /// With no thread to blame: the function that the failed assert names as its own.
    pub asserting_function: Option<String>,
    /// Only where the finding is the GPU's.
    pub gpu: Option<GpuSide>,
    pub gpu_groups: Vec<GpuGroup<'p>>,
    /// For a GPU's crash, the host threads that were inside a call to its runtime.
    pub gpu_callers: Vec<Arc<Stack<'p>>>,
    pub library_kernel: Option<LibraryKernel<'p>>,
    pub python: Option<PythonPlace<'p>>,
    pub launch: Option<Launch<'p>>,
    pub missed: Option<Missed<'p>>,
    /// Each after the parameter that points to it.
    pub passed_tensors: Vec<(Origin, NamedTensor)>,
    /// In a process that was stopped from outside, threads that wait for each other.
    pub deadlock: Vec<Blocked>,
}

#[derive(Clone)]
pub struct Blamed<'p> {
    pub stack: Arc<Stack<'p>>,
    /// Where the fault is. The frames inside it are a signal or terminate handler's, or a check's helpers.
    pub first_frame: usize,
    pub rule: ThreadRule,
}

impl<'p> Blamed<'p> {
    fn new(stack: &Arc<Stack<'p>>, rule: ThreadRule) -> Self {
        Self { stack: stack.clone(), first_frame: 0, rule }
    }

    /// The innermost frame that is the program's own. A library's kernel may have none, and then it counts itself.
    pub fn frame(&self) -> Option<usize> {
        let kernel = self.stack.frames.len().checked_sub(1).filter(|_| self.stack.thread.is_gpu());
        self.stack.own_frame(self.first_frame).or(kernel)
    }

    /// Whether it stopped in or under code that is in no known file, such as a JIT's, so that `frame` is only a caller.
    pub fn is_in_unknown_code(&self) -> bool {
        let (stack, process) = (&self.stack, self.stack.thread.process);
        let inner = &stack.frames[self.first_frame..self.frame().unwrap_or(self.first_frame)];
        let is_unknown =
            |frame: &Frame<'_>| frame.role == Role::Unknown && process.is_code(stack.call_of(frame).pc.for_lookup());
        stack.cpu().is_some() && inner.iter().any(is_unknown)
    }
}

impl<'p> Verdict<'p> {
    pub fn new(stacks: &Stacks<'p>, gpu: Option<&'p dyn Gpu>) -> Self {
        let (host, gpu) = (host::diagnose(stacks), gpu.and_then(|gpu| gpu.diagnose(stacks.process)));
        let mut verdict = match (host, gpu) {
            (Some(host), Some(gpu)) if host.failed_by_itself() && gpu.finding.cause.kind() == Kind::Snapshot => {
                let mut verdict = Self::of_host(host);
                verdict.finding.gaps.extend(gpu.finding.gaps);
                Self { gpu_groups: gpu.groups, ..verdict }
            }
            (Some(host), Some(gpu)) if host.aborted_by_gpu_runtime() && may_hide_fault(&gpu.finding.cause) => {
                Self { gpu_groups: gpu.groups, ..Self::of_gpu_runtime(stacks, host) }
            }
            (host, Some(gpu)) => Self::of_gpu(stacks, gpu, host),
            (Some(host), None) if host.aborted_by_gpu_runtime() => {
                let mut verdict = Self::of_gpu_runtime(stacks, host);
                verdict.finding.gaps.push(Gap::MissingGpuDump);
                verdict
            }
            (Some(host), None) => Self::of_host(host),
            (None, None) => Self::bare(Cause::Snapshot(Snapshot::NoThread).into()),
        };
        if let Some(occasion) = stacks.process.host.as_ref().and_then(|core| core.occasion) {
            verdict.name_occasion(stacks, occasion);
        }
        if verdict.finding.cause.is_interruption() {
            verdict.deadlock = locks::deadlock(stacks);
            // The thread that was stopped first mostly just waits for those.
            let thread = verdict.deadlock.first().and_then(|first| stacks.process.thread(first.thread));
            let deadlocked = thread.map(|thread| Blamed::new(stacks.of(thread), ThreadRule::Deadlocked));
            verdict.blamed = deadlocked.filter(|_| verdict.gpu_groups.is_empty()).or(verdict.blamed);
        }
        verdict.library_kernel =
            verdict.blamed.as_ref().and_then(|it| library_kernel::find(&it.stack, &verdict.gpu_callers));
        verdict.look_back(stacks);
        let (cause, blamed) = (&verdict.finding.cause, verdict.blamed.as_ref().map(|it| (&it.stack, it.first_frame)));
        let facts = Facts { cause, is_on_gpu: verdict.gpu.is_some(), blamed, gpu_callers: &verdict.gpu_callers };
        verdict.python = python_place::find(stacks, &facts);
        let is_in_packages =
            |stack: &Stack<'_>| stack.own_frame(0).is_none() && stack.frames.iter().any(|it| it.python.is_some());
        if verdict.python.is_none() && blamed.is_some_and(|(stack, _)| is_in_packages(stack)) {
            verdict.finding.notes.push(Note::OnlyPackages);
        }
        verdict
    }

    /// Adds what a record and the host's tensors tell of a GPU's crash.
    fn look_back(&mut self, stacks: &Stacks<'p>) {
        let Some(side) = &mut self.gpu else { return };
        let failed = self.blamed.as_ref().map(|blamed| &*blamed.stack);
        let tensors = stacks.gpu_tensors();
        self.passed_tensors = failed.map_or(Vec::new(), |stack| launch::passed_tensors(stack, &tensors));
        self.missed = miss::settle(side, &tensors).map(|miss| Missed::new(stacks, miss));
        let is_library_kernel = launch::is_library_kernel(side, failed);
        if let Some((failed, why)) = failed.zip(side.why.as_mut()) {
            Names { failed, passed_tensors: &self.passed_tensors, is_library_kernel }.apply(why);
        }
        self.launch = launch::find(stacks, side, is_library_kernel);
        if self.launch.is_some() {
            self.library_kernel.iter_mut().for_each(|kernel| kernel.call = None);
            return;
        }
        let has_call = self.library_kernel.as_ref().is_some_and(|kernel| kernel.call.is_some());
        let lacks_cause = side.bad_address && side.why.as_ref().is_none_or(Why::is_vague);
        let lacks_launch = !has_call && is_library_kernel;
        let is_wanted = self.finding.cause.kind() != Kind::Snapshot && (lacks_cause || lacks_launch);
        self.finding.gaps.extend(launch::gap(stacks.process, side, is_wanted));
    }

    /// The stack that has the crash's place: the blamed one, unless a host thread shows the call behind a library's kernel.
    pub fn placed(&self) -> Option<Blamed<'p>> {
        let call = self.library_kernel.as_ref().and_then(|kernel| kernel.call.as_ref());
        call.map(|call| Blamed::new(&call.stack, ThreadRule::InsideGpuCall)).or_else(|| self.blamed.clone())
    }

    /// Whether a library for communication gave up, as it does when another rank has died or hangs.
    pub fn may_follow_peer(&self) -> bool {
        let cause = &self.finding.cause;
        let frames = self.blamed.iter().flat_map(|it| it.stack.frames.iter().take_while(|frame| !frame.own));
        let mut names =
            frames.filter_map(|frame| frame.function.as_ref()).chain(cause.exception().map(|it| &it.type_name));
        cause.kind() == Kind::Abort && !cause.is_interruption() && names.any(|name| roles::is_communication(name))
    }

    pub fn bare(finding: Finding) -> Self {
        let (blamed, asserting_function, gpu, gpu_groups, gpu_callers, library_kernel, python, deadlock) =
            Default::default();
        let (launch, missed, passed_tensors) = Default::default();
        Self {
            finding,
            blamed,
            asserting_function,
            gpu,
            gpu_groups,
            gpu_callers,
            library_kernel,
            python,
            launch,
            missed,
            passed_tensors,
            deadlock,
        }
    }

    fn of_host(HostFinding { finding, stack, first_frame, rule }: HostFinding<'p>) -> Self {
        Self { blamed: Some(Blamed { stack, first_frame, rule }), ..Self::bare(finding) }
    }

    fn of_gpu(stacks: &Stacks<'p>, gpu: GpuFinding<'p>, host: Option<HostFinding<'p>>) -> Self {
        let GpuFinding { mut finding, side, groups, unattributed } = gpu;
        let is_snapshot = finding.cause.kind() == Kind::Snapshot;
        if let Some(host) = host.as_ref().filter(|host| host.failed_by_itself()) {
            let (thread, cause) = (host.stack.thread.id(), host.finding.cause.clone());
            finding.notes.push(Note::HostFailedToo { thread, cause });
            finding.gaps.extend(host.finding.gaps.iter().cloned());
        }
        let blamed = match host.filter(|_| groups.is_empty() || unattributed) {
            Some(host) => {
                // After a dump that was asked for, the thread that aborts is the driver's.
                let main = main_thread(stacks).filter(|_| is_snapshot && host.aborted_by_gpu_runtime());
                Some(main.unwrap_or_else(|| Blamed::new(&host.stack, host.rule)))
            }
            None => {
                let rule =
                    if is_snapshot || unattributed { ThreadRule::SmallestGpuGroup } else { ThreadRule::FailedOnGpu };
                groups.first().map(|group| Blamed::new(&group.stack, rule))
            }
        };
        let gpu_callers = host::inside_gpu_calls(stacks);
        Self { blamed, gpu: Some(side), gpu_groups: groups, gpu_callers, ..Self::bare(finding) }
    }

    /// The thread that aborts is the runtime's helper, which tells the user nothing.
    fn of_gpu_runtime(stacks: &Stacks<'p>, host: HostFinding<'p>) -> Self {
        let mut finding = host.finding;
        finding.cause = Cause::GpuRuntimeAbort(finding.cause.exception().cloned());
        finding.notes = vec![Note::WhyGpuRuntimesAbort, Note::RuntimeThreadAborted(host.stack.thread.id())];
        let gpu_callers = host::inside_gpu_calls(stacks);
        let blamed = match gpu_callers.first() {
            Some(caller) => Blamed::new(caller, ThreadRule::InsideGpuCall),
            None => Blamed::new(&host.stack, host.rule),
        };
        Self { blamed: Some(blamed), gpu_callers, ..Self::bare(finding) }
    }

    /// A process may have crashed by itself just before `run` dumped it, and then that is the cause.
    fn name_occasion(&mut self, stacks: &Stacks<'p>, occasion: Occasion) {
        let Cause::Snapshot(state) = self.finding.cause else { return };
        match occasion {
            Occasion::TimeOut(after) => {
                self.finding.cause = Cause::TimedOut(after);
                self.finding.notes.extend((state != Snapshot::Host).then_some(Note::GpuAtTimeOut(state)));
            }
            Occasion::DriverHang => *self = Self::without_gpu_dump(stacks, Cause::DriverHang, Note::WhyDriverHangs),
            Occasion::GpuDumpLost => {
                *self = Self::without_gpu_dump(stacks, Cause::GpuDumpLost, Note::WhyGpuDumpsAreLost);
            }
        }
    }

    /// The host has run on since the launch, so its stacks stand in only where no assert tells its own place.
    fn without_gpu_dump(stacks: &Stacks<'p>, cause: Cause, why: Note) -> Self {
        let gpu_callers = host::inside_gpu_calls(stacks);
        let record = AssertRecord::find(stacks.process);
        let launch = launch::find_unmatched(stacks, record.as_ref());
        let Some(AssertRecord { assert, function, block, thread }) = record else {
            let caller = gpu_callers.first().map(|caller| Blamed::new(caller, ThreadRule::InsideGpuCall));
            let finding = Finding { notes: vec![Note::HostHasRunOn, why], ..cause.into() };
            return Self { blamed: caller.or_else(|| main_thread(stacks)), gpu_callers, launch, ..Self::bare(finding) };
        };
        let notes = vec![Note::AssertedInKernel { block, thread }, why];
        let finding = Finding { notes, ..Cause::GpuAssert(assert).into() };
        Self { asserting_function: function, gpu_callers, launch, ..Self::bare(finding) }
    }
}

fn main_thread<'p>(stacks: &Stacks<'p>) -> Option<Blamed<'p>> {
    Some(Blamed::new(stacks.main_thread()?, ThreadRule::MainThread))
}

/// Some of a GPU's errors stop no wave, and newer runtimes no longer put the driver's record of them in the dump.
fn may_hide_fault(cause: &Cause) -> bool {
    matches!(cause, Cause::Snapshot(Snapshot::WavesNotInDump | Snapshot::NoWaves | Snapshot::NoStoppedWave))
}
