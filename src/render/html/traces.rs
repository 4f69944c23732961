//! The stacks of a group: its threads', and those of the calls that a record kept.

use std::borrow::Cow;

use crate::render::detail::Detail;
use crate::render::{folding, launch, stacks, words};
use crate::report::{Frame, FrameKind, RecordedCall, Report, Role, Thread};
use crate::triage::Group;

/// A stack, for one thread or several.
pub struct Trace<'a> {
    pub heading: String,
    pub thread: Cow<'a, Thread>,
    /// The frame that the verdict speaks of.
    place: Option<usize>,
    /// Whether its folded rows hold their frames. Those of every idle thread would swell the page.
    unfolds: bool,
}

pub enum Row<'a> {
    Frame(usize, &'a Frame),
    /// The first frame's number, the row's text, and the frames that it opens to.
    Folded(usize, String, Vec<(usize, &'a Frame)>),
}

impl Trace<'_> {
    pub fn rows(&self, report: &Report, detail: &Detail) -> Vec<Row<'_>> {
        let frames = &self.thread.frames;
        if !folding::applies(report, &self.thread, *detail) {
            return frames.iter().enumerate().map(|(index, frame)| Row::Frame(index, frame)).collect();
        }
        let row = |row| match row {
            folding::Row::Frame(index) => Row::Frame(index, &frames[index]),
            folding::Row::Folded(range, text) => {
                let inner = range.clone().map(|index| (index, &frames[index]));
                let inner = inner.filter(|(_, frame)| self.unfolds && frame.role != Role::Interpreter);
                Row::Folded(*range.start(), text, inner.collect())
            }
        };
        folding::rows(report, &self.thread, *detail).into_iter().map(row).collect()
    }

    /// The program's own lines to look at: the verdict's or else the innermost, and the innermost of its Python.
    pub fn marked(&self, report: &Report) -> Vec<usize> {
        if self.thread.is_gpu() && report.crash.launch.as_ref().is_some_and(|launch| launch.of_library_kernel) {
            return Vec::new();
        }
        let frames = &self.thread.frames;
        let place = self.place.filter(|&index| frames.get(index).is_some_and(|frame| frame.own));
        // The start of a stripped program is its own too, and tells nothing.
        let place = place.or_else(|| frames.iter().position(|frame| frame.own && frame.function.is_some()));
        let python = frames.iter().position(|frame| frame.own && frame.kind == FrameKind::Python);
        place.into_iter().chain(python).collect()
    }
}

/// The threads that the text report prints with the one that tells the group apart, and then the others.
fn choose(group: &Group) -> (Vec<&Thread>, Vec<&Thread>) {
    let (mut open, mut others) = stacks::choose(&group.example, Detail::default(), usize::MAX);
    let is_telling = |thread: &Thread| Some(&thread.id) == group.thread.as_ref();
    open.extend(others.extract_if(.., |thread| is_telling(thread)));
    open.sort_by_key(|thread| !is_telling(thread));
    (open, others)
}

fn of_threads<'a>(report: &Report, threads: Vec<&'a Thread>, unfolds: bool) -> Vec<Trace<'a>> {
    let trace = |alike: Vec<&'a Thread>| Trace {
        heading: words::thread_heading(&report.crash, &alike, false),
        thread: Cow::Borrowed(alike[0]),
        place: stacks::place_in(report, alike[0]),
        unfolds,
    };
    words::by_stack(threads.into_iter()).into_iter().map(trace).collect()
}

pub fn open(group: &Group) -> Vec<Trace<'_>> {
    of_threads(&group.example, choose(group).0, true)
}

pub fn others(group: &Group) -> Vec<Trace<'_>> {
    of_threads(&group.example, choose(group).1, false)
}

/// Where most of those others are.
pub fn other_places(group: &Group) -> Vec<String> {
    let places = words::other_threads(&group.example.crash, &choose(group).1);
    places.into_iter().take(stacks::LISTED_PLACES).map(|(_, text)| text).collect()
}

/// The launch, its capture into a graph, and the two ends of the allocation that was missed.
pub fn recorded(report: &Report) -> Vec<Trace<'_>> {
    let (launch, allocation) = (report.crash.launch.as_ref(), report.crash.allocation.as_ref());
    let headed = |verb: &str, call: &RecordedCall| format!("{verb} by thread {}", call.thread);
    let calls = [
        launch.map(|it| (launch::heading(it), &it.call)),
        launch.and_then(|it| it.captured.as_ref()).map(|call| (headed("Put in the graph", call), call)),
        allocation.map(|it| (headed(&format!("Allocated at {}", it.start), &it.allocated), &it.allocated)),
        allocation.and_then(|it| it.freed.as_ref()).map(|call| (headed("Freed", call), call)),
    ];
    let known = calls.into_iter().flatten().filter(|(_, call)| !call.frames.is_empty());
    known
        .map(|(heading, call)| Trace {
            heading,
            thread: Cow::Owned(call.as_thread()),
            place: call.frame,
            unfolds: true,
        })
        .collect()
}
