//! The program's own call that launched the blamed grid, and the tensors that it passed.

use std::collections::HashSet;

use super::address::Origin;
use super::dataflow::Argument;
use super::history::{Candidate, History, unfinished};
use super::host::AssertRecord;
use super::{Certainty, Gap, GpuSide};
use crate::dump::record::format::{Entry, Event, Kernel, NAMELESS_KERNELS, Site, WORK};
use crate::dump::record::{MARK, Record};
use crate::expr::Location;
use crate::process::Process;
use crate::python::{NamedTensor, is_generated_or_installed};
use crate::stack::{Frame, Stack, Stacks, roles};
use crate::symbols::demangle;

/// Stacks that are compared, when several launches fit.
const STACKS: usize = 64;
const PARAMETER_BYTES: u64 = 32 << 10;
const AUTOGRAD_THREAD: &str = "torch::autograd::Engine::thread_";
const AUTOGRAD_CALLER: &str = "torch/autograd/__init__.py";
const DYNAMO: &str = "torch/_dynamo/eval_frame.py";

pub struct Launch<'p> {
    /// The oldest that fits comes first, or the latest if it `is_unmatched`. No two are at the same line.
    pub calls: Vec<LaunchCall<'p>>,
    pub certainty: Certainty,
    pub is_of_library_kernel: bool,
    /// No GPU dump says which kernel failed.
    pub is_unmatched: bool,
}

pub struct LaunchCall<'p> {
    pub call: RecordedCall<'p>,
    pub stream: u64,
    pub captured: Option<RecordedCall<'p>>,
    /// Autograd's thread made it, and the Python frames are those of the thread that had called `backward`.
    pub is_for_backward: bool,
    /// How many more lead to the same line, through other calls in the program.
    pub other_stacks: usize,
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

    fn place(&self) -> Option<Place> {
        self.own_frame().map(|(stack, index)| Place::of(stack, &stack.frames[index]))
    }

    fn own_places(&self) -> Vec<Place> {
        let own = self.stack.iter().flat_map(|stack| stack.frames.iter().map(move |frame| (stack, frame)));
        own.filter(|(_, frame)| frame.own).map(|(stack, frame)| Place::of(stack, frame)).collect()
    }
}

/// What tells one place from another. Without a line, only the address does.
#[derive(PartialEq, Eq, Hash)]
enum Place {
    Line(String, Option<u32>),
    Address(u64),
}

impl Place {
    fn of(stack: &Stack<'_>, frame: &Frame<'_>) -> Self {
        match &frame.source {
            Some(source) => Self::Line(source.file.clone(), source.line),
            None => Self::Address(stack.call_of(frame).pc.address().0),
        }
    }
}

pub fn find<'p>(stacks: &Stacks<'p>, side: &GpuSide, is_of_library_kernel: bool) -> Option<Launch<'p>> {
    let (past, record) = (side.history.past()?, &stacks.process.record.as_ref()?.record);
    let (calls, are_all) = calls_of(stacks, record, &past.launches, side.kernel.as_deref());
    let certainty = match &calls[..] {
        [] => return None,
        [only] if !only.is_for_backward && are_all && past.launches.iter().all(|it| it.is_sure) => Certainty::Proven,
        [_] => Certainty::Inferred,
        _ => Certainty::Unknown,
    };
    Some(Launch { calls, certainty, is_of_library_kernel, is_unmatched: false })
}

/// Without a GPU dump, any launch that was not seen to end may have failed. An assert's record rules some out.
pub fn find_unmatched<'p>(stacks: &Stacks<'p>, failure: Option<&AssertRecord>) -> Option<Launch<'p>> {
    let record = &stacks.process.record.as_ref()?.record;
    let may_have_failed = |kernel: Kernel| {
        failure.is_none_or(|failure| {
            let is_in_python = failure.assert.file.as_ref().is_some_and(|file| file.ends_with(".py"));
            let is_cpp = record.symbol(kernel.function).is_some_and(|symbol| symbol.starts_with("_Z"));
            (0..3).all(|axis| failure.block[axis] < kernel.grid[axis]) && !(is_in_python && is_cpp)
        })
    };
    // The assert may also be in a function that the kernel calls, and then no name fits.
    let name = failure.and_then(|failure| failure.function.as_deref()?.rsplit("::").next());
    let name = name.map(|name| (name, format!("{}{name}", name.len())));
    let has_name = |kernel: Kernel| {
        let pair = name.as_ref().zip(record.symbol(kernel.function));
        pair.is_some_and(|((plain, mangled), symbol)| symbol == *plain || symbol.contains(mangled))
    };
    let named = Some(unfinished(record, |it| has_name(it) && may_have_failed(it))).filter(|named| !named.is_empty());
    let launches = named.unwrap_or_else(|| unfinished(record, may_have_failed));
    let latest_first = Vec::from_iter(launches.into_iter().rev().map(|launch| Candidate { node: None, ..launch }));
    let (calls, are_all) = calls_of(stacks, record, &latest_first, None);
    let certainty = if calls.len() == 1 && are_all { Certainty::Inferred } else { Certainty::Unknown };
    (!calls.is_empty()).then_some(Launch { calls, certainty, is_of_library_kernel: false, is_unmatched: true })
}

/// One for each line, and whether those are all.
fn calls_of<'p>(
    stacks: &Stacks<'p>,
    record: &Record,
    launches: &[Candidate],
    kernel: Option<&str>,
) -> (Vec<LaunchCall<'p>>, bool) {
    let stacks_of = |site: Site| (site.native, site.python);
    let mut seen = HashSet::new();
    let distinct = launches.iter().filter(|it| seen.insert((stacks_of(it.entry.site), it.node.map(stacks_of))));
    let distinct = Vec::from_iter(distinct.take(STACKS));
    let first_hand = distinct.iter().filter(|inner| !distinct.iter().any(|outer| is_passed_on(record, inner, outer)));
    (by_line(first_hand.map(|it| call(stacks, record, it, kernel))), distinct.len() < STACKS)
}

/// Whether it was made during the other. A library that stands in for the driver calls that, so a launch is recorded twice.
fn is_passed_on(record: &Record, inner: &Candidate, outer: &Candidate) -> bool {
    let calls = |site: Site| Vec::from_iter(record.native_stack(site.native).iter().map(|it| it.return_address));
    let is_within = |inner: Site, outer: Site| {
        inner == outer
            || inner.python == outer.python && {
                let (inner, outer) = (calls(inner), calls(outer));
                !outer.is_empty() && inner.len() > outer.len() && inner.ends_with(&outer)
            }
    };
    let sites = |it: &Candidate| [it.entry.site, it.node.unwrap_or_default()];
    sites(inner) != sites(outer)
        && sites(inner).into_iter().zip(sites(outer)).all(|(inner, outer)| is_within(inner, outer))
}

/// The first of each line stands for the rest.
fn by_line<'p>(all: impl Iterator<Item = LaunchCall<'p>>) -> Vec<LaunchCall<'p>> {
    let line = |it: &LaunchCall<'_>| (it.call.place(), it.captured.as_ref().map(RecordedCall::place));
    let (mut calls, mut ways) = (Vec::<LaunchCall<'p>>::new(), HashSet::new());
    for call in all.filter(|it| ways.insert((line(it), it.call.own_places()))) {
        match calls.iter_mut().find(|first| line(first) == line(&call)) {
            Some(first) => first.other_stacks += 1,
            None => calls.push(call),
        }
    }
    calls
}

fn call<'p>(stacks: &Stacks<'p>, record: &Record, candidate: &Candidate, kernel: Option<&str>) -> LaunchCall<'p> {
    let recorded = match candidate.entry.event {
        Event::Launch { kernel, .. } => record.symbol(kernel.function).map(demangle::function),
        _ => None,
    };
    let at = |site| RecordedCall::at(stacks, site, kernel.or(recorded.as_deref()));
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
        other_stacks: 0,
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
