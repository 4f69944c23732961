//! What stands under the verdict, in plain text that each format must still escape.

use super::fitting::Omission;
use super::words::{COMMAND_WIDTH, crash_place, file_and_line, short_name};
use super::{launch, suspects, thread_ranges};
use crate::report::{Certainty, Crash, Excerpt, Gpu, Kind, PythonCall, PythonLink, Report, Why};
use crate::shortening::clipped;

pub struct Fact {
    pub topic: Topic,
    pub text: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Topic {
    Place,
    Why,
    /// What the cause rests on. It stands under that.
    Ground,
    Launch,
    Kernel,
    Blame,
    /// What the blame rests on.
    Evidence,
    Tensors,
    Python,
    Test,
    Note,
    /// A text that the assert may have. It stands under the note that says so.
    Candidate,
}

impl Topic {
    fn fact(self, text: String) -> Fact {
        Fact { topic: self, text }
    }
}

impl Fact {
    pub fn is_nested(&self) -> bool {
        matches!(self.topic, Topic::Ground | Topic::Candidate)
    }
}

/// The place and the cause, and for a GPU the launch and who is to blame.
pub fn facts(report: &Report, is_short: bool) -> Vec<Fact> {
    let crash = &report.crash;
    let place = place_line(report);
    let python = python_line(crash);
    let mut facts = Vec::from_iter(place.clone().map(|place| Topic::Place.fact(place)));
    if let Some(why) = unsaid_why(crash) {
        facts.push(Topic::Why.fact(why_line(why)));
        facts.extend(why.details.iter().map(|detail| Topic::Ground.fact(detail.clone())));
    }
    facts.extend(crash.launch.as_ref().map(|it| Topic::Launch.fact(launch::line(it))));
    if let Some(gpu) = &crash.gpu {
        facts.extend(launch_line(crash, gpu, place.is_some()).map(|line| Topic::Kernel.fact(line)));
        facts.extend(blame_line(crash, gpu).map(|line| Topic::Blame.fact(line)));
        facts.extend(suspects::addresses(gpu, is_short).map(|line| Topic::Evidence.fact(line)));
        let evidence = gpu.evidence.as_ref().filter(|_| omission(report, is_short).is_none());
        facts.extend(evidence.map(|evidence| Topic::Evidence.fact(format!("evidence: {evidence}"))));
    }
    facts.extend(launch::tensors(crash).map(|line| Topic::Tensors.fact(line)));
    facts.extend(python.map(|line| Topic::Python.fact(line)));
    let test = report.process.as_ref().and_then(|process| process.test.as_ref());
    facts.extend(test.map(|test| Topic::Test.fact(format!("in the test {}", clipped(test, COMMAND_WIDTH)))));
    if let Some(assert) = crash.assert.as_ref().filter(|assert| !assert.candidates.is_empty()) {
        facts.push(Topic::Note.fact("its text is one of:".to_owned()));
        facts.extend(assert.candidates.iter().map(|candidate| Topic::Candidate.fact(candidate.clone())));
    }
    if crash.pc_rewound == Some(true) {
        let text = "The PC was rewound by 4 bytes, onto the s_trap that the trap handler had stepped past.";
        facts.push(Topic::Note.fact(text.to_owned()));
    }
    facts.extend(crash.notes.iter().map(|note| Topic::Note.fact(note.clone())));
    facts
}

/// A cause tells more than the evidence does, unless that has a doubt, or says why no thread can be named.
pub fn omission(report: &Report, is_short: bool) -> Option<Omission> {
    let (crash, gpu) = (&report.crash, report.crash.gpu.as_ref()?);
    let is_settled = !gpu.guilty.is_empty() && !gpu.has_caveat || crash.kind == Kind::Snapshot;
    (is_short && crash.why.is_some() && is_settled && gpu.evidence.is_some()).then_some(Omission::Evidence)
}

/// The verdict itself has an assert's message.
pub fn unsaid_why(crash: &Crash) -> Option<&Why> {
    crash.why.as_ref().filter(|_| !crash.assert.as_ref().is_some_and(|assert| assert.is_message))
}

/// `why: a 32-bit index overflowed (inferred)`
pub fn why_line(why: &Why) -> String {
    format!("why: {}", cause(why))
}

pub fn cause(why: &Why) -> String {
    format!("{}{}", why.text, if why.certainty == Certainty::Inferred { " (inferred)" } else { "" })
}

fn is_in_gpu_call(crash: &Crash) -> bool {
    crash.gpu.is_none() && crash.thread.is_some() && !crash.host_threads.is_empty()
}

/// Whether the fact about the place tells more than the place.
pub fn qualifies_place(crash: &Crash) -> bool {
    crash.signal.is_some() || is_in_gpu_call(crash)
}

fn place_line(report: &Report) -> Option<String> {
    let crash = &report.crash;
    // Without a cause, no thread of a hung GPU is more to blame than the others.
    let has_place = crash.kind != Kind::Snapshot
        || crash.gpu.as_ref().is_none_or(|gpu| crash.why.is_some() && !gpu.guilty.is_empty());
    match (&crash.signal, crash_place(report).filter(|_| has_place)) {
        (_, Some(place)) if is_in_gpu_call(crash) => Some(format!("while the program waited in {place} (inferred)")),
        (Some(signal), Some(place)) => Some(format!("{signal} in {place}")),
        (None, Some(place)) => Some(format!("in {place}")),
        (signal, None) => signal.clone().filter(|_| !report.is_bare_death()),
    }
}

/// `step at train.py:7`
pub fn python_place(call: &PythonCall) -> String {
    format!("{} at {}", short_name(&call.qualified_name), file_and_line(&call.file, call.line))
}

/// It is `None` where the verdict's own place is that line.
fn python_line(crash: &Crash) -> Option<String> {
    let call =
        crash.python.as_ref().filter(|call| crash.launch.is_none() || call.link != PythonLink::HostAfterLaunch)?;
    let is_said =
        crash.thread.as_ref() == Some(&call.thread) && crash.location.as_ref().is_some_and(|it| it.frame == call.frame);
    let place = Some(python_place(call)).filter(|_| !is_said)?;
    Some(match call.link {
        PythonLink::SameThread => format!("called from {place}"),
        PythonLink::WorksFor => format!("working for {place} (inferred)"),
        PythonLink::HostAfterLaunch => format!("the host has run on since the launch, and had reached {place}"),
        PythonLink::MainThread => format!("the main thread is in {place}"),
    })
}

/// Source, and the line of it that matters.
#[derive(Clone, Copy)]
pub struct Quote<'a> {
    /// `Place`, `Launch` or `Python`.
    pub topic: Topic,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    excerpt: &'a Excerpt,
}

impl<'a> Quote<'a> {
    fn of(topic: Topic, excerpt: &'a Option<Excerpt>, file: Option<&'a str>, line: Option<u32>) -> Option<Self> {
        Some(Self { topic, file, line, excerpt: excerpt.as_ref()? })
    }

    /// Each line's number and text, and whether it is the one that matters.
    pub fn lines(&self) -> Vec<(u64, String, bool)> {
        let lines = (u64::from(self.excerpt.first_line)..).zip(&self.excerpt.lines);
        let marked = self.line.map(u64::from);
        lines.map(|(number, text)| (number, text.replace('\t', "    "), Some(number) == marked)).collect()
    }
}

/// The source that a report can quote, with the line to change first. After a kernel's fault that is not the host's line.
pub fn quotes(crash: &Crash) -> Vec<Quote<'_>> {
    let own =
        crash.location.as_ref().and_then(|it| Quote::of(Topic::Place, &crash.source, it.file.as_deref(), it.line));
    let ordered = match (&crash.launch, &crash.python) {
        (Some(launch), _) => {
            let call = launch.kernel_call();
            let of_launch = Quote::of(Topic::Launch, &launch.source, call.file.as_deref(), call.line);
            let of_launch = of_launch.filter(|_| launch.others.is_empty());
            match () {
                () if launch.unmatched => [of_launch, None],
                () if launch.of_library_kernel => [of_launch, own],
                () => [own, of_launch],
            }
        }
        (None, Some(call)) if call.link == PythonLink::HostAfterLaunch => [own.filter(|_| crash.gpu.is_some()), None],
        (None, Some(call)) => [own, Quote::of(Topic::Python, &call.source, Some(&call.file), call.line)],
        (None, None) => [own, None],
    };
    let mut quotes = Vec::from_iter(ordered.into_iter().flatten());
    quotes.dedup_by_key(|quote| (quote.excerpt, quote.line));
    quotes
}

/// It names the kernel unless the place has.
fn launch_line(crash: &Crash, gpu: &Gpu, has_place: bool) -> Option<String> {
    let kernel = gpu.kernel.as_ref()?;
    let size = gpu.grid.zip(gpu.block_size);
    let size = size.map(|(grid, block)| format!("grid {}, block size {}", extent(grid), extent(block)));
    let place = crash.location.as_ref().filter(|place| has_place && place.host_call().is_none());
    let place = place.filter(|place| place.library_kernel.as_ref().is_none_or(|kernel| kernel.algorithm.is_none()));
    if place.is_some_and(|place| place.function.as_ref() == Some(kernel)) {
        return size;
    }
    Some(format!("kernel {}{}", short_name(kernel), size.map_or(String::new(), |size| format!(", {size}"))))
}

/// In a hang nobody is guilty, and the cause names the threads that hold up the others.
fn blame_line(crash: &Crash, gpu: &Gpu) -> Option<String> {
    let certainty = if gpu.certainty == Certainty::Proven { "proven" } else { "inferred" };
    let named = if gpu.guilty.is_empty() { &gpu.suspects } else { &gpu.guilty };
    let list = thread_ranges::brief(named);
    let total = (list.is_some() && named.len() > 1).then(|| format!("{} in all, ", thread_ranges::total(named)));
    let threads = list.unwrap_or_else(|| thread_ranges::counts(named));
    Some(match named[..] {
        _ if crash.kind == Kind::Snapshot => return None,
        [] => "guilty thread: unknown".to_owned(),
        _ if gpu.guilty.is_empty() => format!("guilty thread: unknown, among {threads}"),
        _ => format!("guilty: {threads} ({}{certainty})", total.unwrap_or_default()),
    })
}

/// `256`, or `16×16`
fn extent(size: [u32; 3]) -> String {
    let used = size.iter().rposition(|&length| length != 1).map_or(1, |last| last + 1);
    size[..used].iter().map(u32::to_string).collect::<Vec<_>>().join("×")
}
