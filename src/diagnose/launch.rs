//! The program's own call that launched the blamed grid, and the tensors that it passed.

use std::collections::HashSet;

use super::address::Origin;
use super::dataflow::Argument;
use super::history::{Candidate, History};
use super::{Certainty, Gap, GpuSide};
use crate::dump::record::format::{Entry, Event, NAMELESS_KERNELS, Site, WORK};
use crate::dump::record::{MARK, Record};
use crate::expr::Location;
use crate::process::Process;
use crate::python::{NamedTensor, is_generated_or_installed};
use crate::stack::{Stack, Stacks, roles};

/// Stacks that are compared, when several launches fit.
const STACKS: usize = 64;
const PARAMETER_BYTES: u64 = 32 << 10;
const AUTOGRAD_THREAD: &str = "torch::autograd::Engine::thread_";
const AUTOGRAD_CALLER: &str = "torch/autograd/__init__.py";
const DYNAMO: &str = "torch/_dynamo/eval_frame.py";

pub struct Launch<'p> {
    /// The oldest that fits comes first. No two are at the same line.
    pub calls: Vec<LaunchCall<'p>>,
    pub certainty: Certainty,
    pub is_of_library_kernel: bool,
}

pub struct LaunchCall<'p> {
    pub call: RecordedCall<'p>,
    pub stream: u64,
    pub captured: Option<RecordedCall<'p>>,
    /// Autograd's thread made it, and the Python frames are those of the thread that had called `backward`.
    pub is_for_backward: bool,
}

/// A call of the driver.
pub struct RecordedCall<'p> {
    pub thread: u32,
    /// The store may have gone round over it.
    pub stack: Option<Stack<'p>>,
}

impl<'p> RecordedCall<'p> {
    pub fn at(stacks: &Stacks<'p>, site: Site, kernel: Option<&str>) -> Self {
        Self { thread: site.thread, stack: stacks.of_site(site, kernel) }
    }

    pub fn own_frame(&self) -> Option<(&Stack<'p>, usize)> {
        self.stack.as_ref().and_then(|stack| Some((stack, stack.calling_frame()?)))
    }

    /// Whether its own frame runs what `torch.compile` has made of a function. All of that has the first line.
    pub fn is_compiled(&self) -> bool {
        self.own_frame().is_some_and(|(stack, index)| {
            let callee = index.checked_sub(1).and_then(|callee| stack.python_code(callee));
            let line = stack.frames[index].source.as_ref().and_then(|source| source.line);
            callee.is_some_and(|callee| callee.file.ends_with(DYNAMO))
                && stack.python_code(index).is_some_and(|code| Some(code.first_line) == line && code.name != "<module>")
        })
    }

    /// What tells one place from another. Without a line, only the address does.
    fn place(&self) -> Option<(Option<String>, Option<u32>, u64)> {
        let (stack, index) = self.own_frame()?;
        Some(match &stack.frames[index].source {
            Some(source) => (Some(source.file.clone()), source.line, 0),
            None => (None, None, stack.call_of(&stack.frames[index]).pc.address().0),
        })
    }
}

pub fn find<'p>(stacks: &Stacks<'p>, side: &GpuSide, failed: Option<&Stack<'p>>) -> Option<Launch<'p>> {
    let (past, record) = (side.history.past()?, &stacks.process.record.as_ref()?.record);
    let stacks_of = |site: Site| (site.native, site.python);
    let mut seen = HashSet::new();
    let distinct = past.launches.iter().filter(|it| seen.insert((stacks_of(it.entry.site), it.node.map(stacks_of))));
    let mut calls: Vec<_> = distinct.take(STACKS).map(|it| call(stacks, record, it, side.kernel.as_deref())).collect();
    let mut places = HashSet::new();
    calls.retain(|it| places.insert((it.call.place(), it.captured.as_ref().map(RecordedCall::place))));
    let certainty = match &calls[..] {
        [] => return None,
        [only] if !only.is_for_backward && seen.len() < STACKS && past.launches.iter().all(|it| it.is_sure) => {
            Certainty::Proven
        }
        [_] => Certainty::Inferred,
        _ => Certainty::Unknown,
    };
    Some(Launch { calls, certainty, is_of_library_kernel: is_library_kernel(side, failed) })
}

fn call<'p>(stacks: &Stacks<'p>, record: &Record, candidate: &Candidate, kernel: Option<&str>) -> LaunchCall<'p> {
    let at = |site| RecordedCall::at(stacks, site, kernel);
    let (entry, call) = (candidate.entry, at(candidate.entry.site));
    let is_autograd = |stack: &Stack<'_>| {
        stack.frames.iter().any(|frame| frame.function.as_ref().is_some_and(|name| name.starts_with(AUTOGRAD_THREAD)))
    };
    let is_orphan = call.own_frame().is_none() && call.stack.as_ref().is_some_and(is_autograd);
    let caller = is_orphan.then(|| backward_caller(record, &entry)).flatten();
    LaunchCall {
        call: caller.map_or(call, |caller| at(Site { python: caller.python, ..entry.site })),
        stream: entry.stream,
        captured: candidate.node.map(at),
        is_for_backward: caller.is_some(),
    }
}

/// `backward` fills its first gradient with a kernel of its own, and then waits for autograd's threads.
fn backward_caller(record: &Record, launch: &Entry) -> Option<Site> {
    let is_earlier_in_python = |entry: &Entry| {
        matches!(entry.event, Event::Launch { .. } | Event::Replay { .. })
            && entry.sequence < launch.sequence
            && entry.site.thread != launch.site.thread
            && entry.site.python != Default::default()
    };
    let last = record.slots(WORK).flatten().filter(is_earlier_in_python).max_by_key(|entry| entry.sequence)?.site;
    record.python_stack(last.python).first()?.file.ends_with(AUTOGRAD_CALLER).then_some(last)
}

/// Whether the user cannot change it, so that only its caller tells one bug from another.
pub fn is_library_kernel(side: &GpuSide, failed: Option<&Stack<'_>>) -> bool {
    let own = failed.filter(|stack| stack.cpu().is_none()).map(|stack| stack.own_frame(0).map(|it| &stack.frames[it]));
    match own {
        Some(None) => true,
        Some(Some(frame)) if let Some(source) = &frame.source => is_generated_or_installed(&source.file),
        _ => side.kernel.as_deref().is_some_and(roles::is_prebuilt_kernel),
    }
}

/// Why a crash has no launch. `is_wanted` says whether one would have told more.
pub fn gap(process: &Process, side: &GpuSide, is_wanted: bool) -> Option<Gap> {
    let was_asked_for = || process.environment().iter().any(|entry| entry.split('=').next() == Some(MARK));
    match (&side.history, &process.record) {
        (History::Inapplicable, _) => None,
        (_, Some(it)) => Some(Gap::LaunchNotRecorded { is_driver_old: it.record.has_flag(NAMELESS_KERNELS) }),
        (_, None) if process.damage.iter().any(crate::dump::Damage::is_of_record) => None,
        (_, None) if was_asked_for() => Some(Gap::NotRecorded),
        (_, None) => is_wanted.then_some(Gap::RecordWouldTell),
    }
}

/// The tensors that start at the pointers among a kernel's parameters.
pub fn passed_tensors(failed: &Stack<'_>, tensors: &[NamedTensor]) -> Vec<(Origin, NamedTensor)> {
    let kernel = failed.calls.len().checked_sub(1).filter(|_| !tensors.is_empty());
    let mut passed: Vec<(Origin, NamedTensor)> = Vec::new();
    for (number, parameter) in kernel.map_or(Vec::new(), |call| failed.kernel_parameters(call)).into_iter().enumerate()
    {
        let Location::Memory(start) = parameter.location else { continue };
        for offset in (0..parameter.size.min(PARAMETER_BYTES) / 8).map(|word| 8 * word) {
            let mut word = [0; 8];
            let pointer = failed.thread.read(start.plus(offset), &mut word).then(|| u64::from_le_bytes(word));
            let tensor = tensors.iter().find(|tensor| Some(tensor.range.start) == pointer);
            let member = (parameter.size > 8).then_some(offset as _);
            let origin = Origin::Argument(Argument::Parameter { number: number as _, member });
            passed.extend(
                tensor.filter(|&it| passed.iter().all(|(_, other)| other != it)).map(|it| (origin, it.clone())),
            );
        }
    }
    passed
}
