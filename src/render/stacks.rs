//! Threads as lines of text: their stacks, their CUDA values, and where the others were.

use super::detail::Detail;
use super::fitting::{Item, Line, Need, Omission, Part, THREADS_FLAG, WIDTH, sentence, wrapped};
use super::folding::{self, Row};
use super::launch;
use super::page::{DIM, HEADING, PLAIN, table};
use super::words::{self, frame_number, visible};
use crate::plural::counted;
use crate::report::{FoundValue, Frame, FrameKind, Kind, Report, Role, Thread};
use crate::shortening::clipped;

/// More stacks than this never fit a screen.
pub const SCREENFUL: usize = 8;
/// Characters of a value in `show`. `print` and `vars` give the whole.
const VALUE_WIDTH: usize = 240;
/// Characters of a value's name, where the value must fit beside it.
const NARROW_PATH_WIDTH: usize = 100;
/// Characters to which a long function's name shrinks, to make room for the rest of its line.
const NARROW_NAME_WIDTH: usize = 60;
/// Without `--all-threads`: frames at each end of a long stack, stacks of a hung GPU, rows of values, other places.
const INNER_FRAMES: usize = 24;
const OUTER_FRAMES: usize = 8;
const HUNG_STACKS: usize = 6;
const VALUE_ROWS: usize = 16;
pub const LISTED_PLACES: usize = 4;
/// The first few of a list are worth more than the rest of any.
const FOREMOST: usize = 4;

/// The threads whose stacks are printed, at most `limit`, and the others.
pub fn choose(report: &Report, detail: Detail, limit: usize) -> (Vec<&Thread>, Vec<&Thread>) {
    let crash = &report.crash;
    // In a hang the few threads that differ matter, and the report lists them first.
    let is_hang =
        crash.kind == Kind::Snapshot && report.threads.first().is_some_and(|thread| thread.shown && thread.is_gpu());
    let is_wanted = |&(index, thread): &(usize, &Thread)| {
        thread.shown || detail.all_threads || is_hang && thread.is_gpu() && index < HUNG_STACKS
    };
    let (mut listed, mut others): (Vec<_>, Vec<_>) = report.threads.iter().enumerate().partition(is_wanted);
    listed.sort_by_key(|(_, thread)| (place_in(report, thread).is_none(), !thread.is_gpu()));
    others.extend(listed.split_off(limit.min(listed.len())));
    let in_order = |mut threads: Vec<(usize, _)>| {
        threads.sort_by_key(|&(index, _)| index);
        threads.into_iter().map(|(_, thread)| thread).collect()
    };
    (in_order(listed), in_order(others))
}

/// The frame of this thread that the verdict speaks of.
pub fn place_in(report: &Report, thread: &Thread) -> Option<usize> {
    let (crash, location) = (&report.crash, report.crash.location.as_ref());
    let blamed = crash.thread.as_ref().map(|id| (id, location.map_or(0, |place| place.frame)));
    let call = location.and_then(|place| place.host_call()).map(|call| (&call.thread, call.frame));
    let python = crash.python.as_ref().map(|call| (&call.thread, call.frame));
    [blamed, call, python].into_iter().flatten().find(|&(id, _)| *id == thread.id).map(|(_, frame)| frame)
}

pub fn parts(report: &Report, listed: &[&Thread], others: &[&Thread], detail: Detail) -> Vec<Part> {
    let (shown, rest): (Vec<_>, Vec<_>) = listed.iter().copied().partition(|thread| thread.shown);
    // Variables differ from thread to thread, even on one stack.
    let rest = if detail.locals {
        rest.into_iter().map(|thread| vec![thread]).collect()
    } else {
        words::by_stack(rest.into_iter())
    };
    let (mut parts, mut kernel) = (Vec::new(), None);
    for (index, group) in shown.into_iter().map(|thread| vec![thread]).chain(rest).enumerate() {
        let (thread, heading) = (group[0], words::thread_heading(&report.crash, &group, detail.is_narrow()));
        let heading = if detail.is_narrow() {
            sentence(HEADING, "", "    ", &heading)
        } else {
            Part::fixed(vec![Line::new(HEADING, heading)])
        };
        let stack = Stack {
            report,
            thread,
            detail,
            place: place_in(report, thread),
            is_chosen: index == 0,
            said_kernel: kernel,
        };
        parts.extend([Part::gap(), heading, stack.frames()]);
        parts.extend(values(report, thread, detail));
        kernel = kernel.or(thread.frames.last().filter(|_| thread.is_gpu()));
    }
    if let Some(launch) = &report.crash.launch {
        let thread = &launch.call.as_thread();
        let stack = Stack { report, thread, detail, place: launch.call.frame, is_chosen: false, said_kernel: None };
        let heading = Part::fixed(vec![Line::new(HEADING, launch::heading(launch))]);
        parts.extend([Part::gap(), heading, stack.frames()].into_iter().filter(|_| !thread.frames.is_empty()));
    }
    parts.extend([Part::gap(), other_places(report, others)]);
    parts
}

struct Stack<'a> {
    report: &'a Report,
    thread: &'a Thread,
    detail: Detail,
    /// The frame that the verdict speaks of.
    place: Option<usize>,
    /// Whether `--frame` is about this thread.
    is_chosen: bool,
    /// The kernel's frame in a stack that is printed above.
    said_kernel: Option<&'a Frame>,
}

impl Stack<'_> {
    fn chosen_frame(&self) -> Option<usize> {
        self.detail.frame.filter(|_| self.is_chosen)
    }

    fn number_width(&self) -> usize {
        self.thread.frames.len().saturating_sub(1).to_string().len()
    }

    fn frames(&self) -> Part {
        let (frames, width) = (&self.thread.frames, self.number_width());
        let folds = folding::applies(self.report, self.thread, self.detail);
        let rows = if folds {
            folding::rows(self.report, self.thread, self.detail.with_frame(self.chosen_frame()))
        } else {
            self.rows_with_nameless_runs()
        };
        let place = self.place.or_else(|| frames.iter().position(|frame| frame.own));
        let center = rows.iter().position(|row| matches!(row, Row::Frame(index) if Some(*index) == place)).unwrap_or(0);
        let is_long = !self.detail.all_threads && rows.len() > INNER_FRAMES + OUTER_FRAMES + 1;
        let middle = if is_long { INNER_FRAMES..rows.len() - OUTER_FRAMES } else { 0..0 };
        let item = |(position, row): (usize, &Row)| {
            // The two ends of a stack tell more than its middle.
            let from_end = position.min(rows.len() - 1 - position);
            let rank = position.abs_diff(center).min(3 * from_end + 1);
            let need = match row {
                _ if position == center => Need::Essential,
                Row::Frame(index) if self.chosen_frame() == Some(*index) => Need::Essential,
                _ if middle.contains(&position) && rank > FOREMOST => Need::None,
                _ if rank <= FOREMOST => Need::Useful,
                _ => Need::Spare,
            };
            let count = match row {
                Row::Frame(_) => 1,
                Row::Folded(range, _) => (range.end() - range.start() + 1) as u64,
            };
            let lines = match row {
                _ if need == Need::None => Vec::new(),
                Row::Frame(index) => self.frame(*index, position == center),
                Row::Folded(range, text) if folds => {
                    let line = Line::new(DIM, beside_flag(&format!("  #{:<width$}  {text}", range.start())));
                    vec![line.omitting((!self.detail.all_threads).then_some(Omission::Threads))]
                }
                Row::Folded(range, text) => {
                    vec![Line::new(DIM, beside_flag(&format!("  #{}-{}  {text}", range.start(), range.end())))]
                }
            };
            Item::new(lines, need, rank).counting(count)
        };
        Part::new(rows.iter().enumerate().map(item), Omission::Threads, |count| {
            format!("  … {}", counted(count, "frame"))
        })
    }

    /// A driver's frames with no names say nothing one by one.
    fn rows_with_nameless_runs(&self) -> Vec<Row> {
        let frames = &self.thread.frames;
        let is_nameless = |index: usize| {
            let frame = &frames[index];
            frame.function.is_none() && !frame.own && frame.registers.is_empty() && self.chosen_frame() != Some(index)
        };
        let alike = |&a: &usize, &b: &usize| {
            !self.detail.all_threads && is_nameless(a) && is_nameless(b) && frames[a].module == frames[b].module
        };
        let row = |run: &[usize]| match *run {
            [first, .., last] => {
                let guessed = if frames[last].trust.is_guess() { " [guessed]" } else { "" };
                let module = frames[first].module.as_deref().unwrap_or("no known file");
                Row::Folded(first..=last, format!("?? in {module}{guessed}"))
            }
            _ => Row::Frame(run[0]),
        };
        Vec::from_iter(0..frames.len()).chunk_by(alike).map(row).collect()
    }

    fn frame(&self, index: usize, is_place: bool) -> Vec<Line> {
        let (frame, width) = (&self.thread.frames[index], self.number_width());
        let style = if frame.own || frame.role == Role::TrapMessage { PLAIN } else { DIM };
        let (start, indent) = (format!("  #{index:<width$}  "), " ".repeat(width + 7));
        let is_said = |said: &Frame| said.function == frame.function && said.variables == frame.variables;
        let is_kernel = self.thread.is_gpu() && index + 1 == self.thread.frames.len() && frame.function.is_some();
        let mut lines = if !self.detail.is_narrow() {
            vec![Line::new(style, start + &words::frame_line(frame))]
        } else if is_kernel && self.said_kernel.is_some_and(is_said) {
            wrapped(style, &start, &indent, &format!("the same kernel{}", words::frame_end(frame)))
        } else {
            let (texts, is_cut) = narrow_frame(frame, WIDTH - indent.len(), is_place || is_kernel);
            let starts = [&start].into_iter().chain([&indent].into_iter().cycle());
            let lines = starts.zip(texts).flat_map(|(start, text)| wrapped(style, start, &indent, &text));
            lines.map(|line| line.omitting(is_cut.then_some(Omission::Arguments))).collect()
        };
        if self.detail.locals || self.chosen_frame() == Some(index) {
            lines.extend(words::locals(frame).map(|line| Line::new(style, format!("{indent}{line}"))));
        }
        lines.extend(words::registers(frame, 4).map(|line| Line::new(PLAIN, format!("{indent}{line}"))));
        lines
    }
}

/// A frame in one line, or in two if it is prominent, and whether that cost it arguments. Its place and marks are never cut.
fn narrow_frame(frame: &Frame, width: usize, is_prominent: bool) -> (Vec<String>, bool) {
    if frame.kind == FrameKind::Python || frame.role == Role::SignalReturn {
        return (vec![words::frame_line(frame)], false);
    }
    let length = |text: &str| visible(text).chars().count();
    let (name, end) = (words::function(frame), words::frame_end(frame));
    let all = words::arguments(frame, frame.own || is_prominent);
    let whole = format!("{name} ({}){end}", all.join(", "));
    if length(&whole) <= width {
        return (vec![whole], false);
    }
    let (name, height) = (words::name_within(&name, NARROW_NAME_WIDTH), if is_prominent { 2 } else { 1 });
    let with = |count: usize| {
        let listed: Vec<_> =
            all[..count].iter().map(String::as_str).chain((count < all.len()).then_some("…")).collect();
        let mut lines = vec![format!("{name} (")];
        for (index, argument) in listed.iter().enumerate() {
            let piece = if index + 1 == listed.len() { format!("{argument}){end}") } else { format!("{argument},") };
            let (line, space) = (lines.len() - 1, if index == 0 { "" } else { " " });
            if index > 0 && length(&lines[line]) + 1 + length(&piece) > width {
                lines.push(piece);
            } else {
                lines[line] += &format!("{space}{piece}");
            }
        }
        if listed.is_empty() { vec![format!("{name} (){end}")] } else { lines }
    };
    let fits = |lines: &[String]| lines.len() <= height && lines.iter().all(|line| length(line) <= width);
    let count = (0..=all.len()).rfind(|&count| fits(&with(count))).unwrap_or(0);
    (with(count), count < all.len())
}

/// Leaves room for the flag that may follow.
fn beside_flag(text: &str) -> String {
    clipped(&visible(text), WIDTH - THREADS_FLAG.len() - 1)
}

fn values(report: &Report, thread: &Thread, detail: Detail) -> Vec<Part> {
    let listed: Vec<_> = report.values.iter().filter(|value| value.thread.as_ref() == Some(&thread.id)).collect();
    if listed.is_empty() {
        return Vec::new();
    }
    let is_whole = detail.all_threads || detail.locals || listed.len() == VALUE_ROWS + 1;
    let limit = if is_whole { listed.len() } else { VALUE_ROWS };
    let path_width = if detail.is_narrow() { NARROW_PATH_WIDTH } else { VALUE_WIDTH };
    let row = |value: &&FoundValue| {
        vec![frame_number(value), clipped(&visible(&value.path), path_width), clipped(&value.value, VALUE_WIDTH)]
    };
    let mut rows = table(&["frame", "name", "value"], listed.iter().take(limit).map(row)).into_iter();
    let header = rows.next().map(|(start, last)| Line::new(DIM, format!("  {start}{last}")));
    let item = |(index, (start, value)): (usize, (String, String))| {
        let start = format!("  {start}");
        let lines = if detail.is_narrow() {
            wrapped(PLAIN, &start, &" ".repeat(start.chars().count() + 2), &value)
        } else {
            vec![Line::new(PLAIN, start + &value)]
        };
        Item::new(lines, if index < FOREMOST { Need::Useful } else { Need::Spare }, index)
    };
    let more = (listed.len() > limit || report.values_left_out).then(|| Item::left_out(1));
    let rows = Part::new(rows.enumerate().map(item).chain(more), Omission::Values, |_| {
        "  … and more (cudacore vars)".to_owned()
    });
    vec![Part::gap(), Part::fixed([Line::new(HEADING, "CUDA values")].into_iter().chain(header).collect()), rows]
}

fn other_places(report: &Report, others: &[&Thread]) -> Part {
    let item = |(index, (count, text)): (usize, (u64, String))| {
        if index >= LISTED_PLACES {
            return Item::left_out(count);
        }
        let line = Line::new(PLAIN, beside_flag(&text)).omitting(Some(Omission::Threads));
        Item::new(vec![line], if index == 0 { Need::Essential } else { Need::Spare }, FOREMOST + index).counting(count)
    };
    let places = words::other_threads(&report.crash, others).into_iter().enumerate();
    Part::new(places.map(item), Omission::Threads, |count| format!("{count} more elsewhere"))
}
