//! One HTML page that needs no other file, and reads well without its script.

mod facts;
mod traces;

use askama::Template;

use self::traces::Row;
use super::detail::Detail;
use super::ranks::{self, Gathering};
use super::verdict::{self, Quote, Topic};
use super::words::{self, frame_number};
use super::{code, summary};
use crate::plural::counted;
use crate::report::{Crash, FoundValue, Frame, FrameKind, Report, Thread, Warning};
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

    fn share(&self, group: &Group) -> u128 {
        u128::from(group.count) * 100 / u128::from(self.largest.max(1))
    }

    /// Where most ranks are and where the odd ones are, and how many other places there are.
    fn gatherings(&self) -> (Vec<Gathering<'_>>, u64) {
        let all = ranks::gatherings(self.batch).into_iter().enumerate();
        let (listed, rest): (Vec<_>, Vec<_>) =
            all.partition(|(index, it)| *index < ranks::LISTED_PLACES || it.is_odd());
        (listed.into_iter().map(|(_, gathering)| gathering).collect(), rest.len() as u64)
    }
}

/// The page holds every stack, so it has the warnings of all.
fn warnings(report: &Report) -> Vec<Warning> {
    report.warnings_with(&report.threads)
}

/// `Launching line, jobs.py:75`
fn quote_heading(crash: &Crash, quote: &Quote<'_>) -> String {
    let is_capture = crash.launch.iter().flat_map(|launch| &launch.captured).any(|call| call.frame.is_some());
    let what = match quote.topic {
        Topic::Launch if is_capture => "Line that put the kernel in its graph",
        Topic::Launch => "Launching line",
        Topic::Python => "Python line",
        _ => "Source",
    };
    quote.file.map_or(what.to_owned(), |file| format!("{what}, {}", words::file_and_line(file, quote.line)))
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
