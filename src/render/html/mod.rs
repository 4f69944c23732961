//! One HTML page that needs no other file, and reads well without its script.

use std::borrow::Cow;

use askama::Template;

use super::detail::Detail;
use super::folding::{self, Row};
use super::verdict;
use super::words::{self, frame_number};
use super::{code, launch, ranks, summary};
use crate::plural::counted;
use crate::report::{FoundValue, Frame, Report, Thread, Warning};
use crate::shortening::clipped;
use crate::triage::{Batch, Group, Status};

const VALUE_WIDTH: usize = 2000;

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    batch: &'a Batch,
    detail: Detail,
    largest: u64,
}

/// A stack, for one thread or several.
struct Stack<'a> {
    heading: String,
    thread: Cow<'a, Thread>,
}

pub fn batch(batch: &Batch, detail: Detail) -> String {
    let largest = batch.groups.iter().map(|group| group.count).max().unwrap_or(0);
    let page = Page { batch, detail, largest }.render().expect("a string takes any write");
    page + "\n"
}

impl Page<'_> {
    /// What `--locals` and `--registers` add under a frame.
    fn contents(&self, frame: &Frame) -> Vec<String> {
        let locals = words::locals(frame).filter(|_| self.detail.locals).map(|line| clipped(&line, VALUE_WIDTH));
        locals.chain(words::registers(frame, 3)).collect()
    }

    /// Each row's number, and its frame or else what it folds.
    fn rows<'t>(&self, report: &Report, thread: &'t Thread) -> Vec<(usize, Option<&'t Frame>, String)> {
        let all = || (0..thread.frames.len()).map(Row::Frame).collect();
        let rows = if folding::applies(report, thread, self.detail) {
            folding::rows(report, thread, self.detail)
        } else {
            all()
        };
        let row = |row| match row {
            Row::Frame(index) => (index, Some(&thread.frames[index]), String::new()),
            Row::Folded(range, text) => (*range.start(), None, text),
        };
        rows.into_iter().map(row).collect()
    }

    fn share(&self, group: &Group) -> u128 {
        u128::from(group.count) * 100 / u128::from(self.largest.max(1))
    }
}

/// The stacks that are open from the start, or else all the others.
fn stacks(group: &Group, open: bool) -> Vec<Stack<'_>> {
    let is_open = |thread: &Thread| thread.shown || Some(&thread.id) == group.thread.as_ref();
    let mut threads: Vec<_> = group.example.threads.iter().filter(|thread| is_open(thread) == open).collect();
    threads.sort_by_key(|thread| Some(&thread.id) != group.thread.as_ref());
    let alike = words::by_stack(threads.into_iter()).into_iter();
    let crash = &group.example.crash;
    let stacks = alike
        .map(|alike| Stack { heading: words::thread_heading(crash, &alike, false), thread: Cow::Borrowed(alike[0]) });
    let launch = crash.launch.as_ref().filter(|launch| open && !launch.call.frames.is_empty());
    stacks
        .chain(launch.map(|it| Stack { heading: launch::heading(it), thread: Cow::Owned(it.call.as_thread()) }))
        .collect()
}

/// The page holds every stack, so it has the warnings of all.
fn warnings(report: &Report) -> Vec<Warning> {
    report.warnings_with(&report.threads)
}

/// Each line's number and text, and whether it is the one that failed.
fn source(report: &Report) -> Vec<(u64, String, bool)> {
    let Some((excerpt, line)) = verdict::quoted(&report.crash) else { return Vec::new() };
    let lines = (u64::from(excerpt.first_line)..).zip(&excerpt.lines);
    lines.map(|(number, text)| (number, text.replace('\t', "    "), Some(number) == line.map(u64::from))).collect()
}

/// A frame's function, and the rest of its line.
fn frame_parts(frame: &Frame) -> (String, String) {
    let (line, name) =
        (words::frame_line(frame), frame.function.as_ref().map_or(String::new(), |_| words::function(frame)));
    match line.strip_prefix(&name) {
        Some(rest) => (name, rest.to_owned()),
        None => (String::new(), line),
    }
}

/// The template passes everything through this, and askama then escapes the markup.
fn text(text: impl AsRef<str>) -> String {
    words::visible(text.as_ref())
}

fn values<'a>(report: &'a Report, thread: &Thread) -> Vec<&'a FoundValue> {
    report.values.iter().filter(|value| value.thread.as_ref() == Some(&thread.id)).collect()
}

fn how_many<T>(items: &[T], noun: &str) -> String {
    counted(items.len() as u64, noun)
}
