//! Reports for a terminal. The verdict comes first, and the whole should fit one screen.

use std::mem;

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};

use super::folding::{self, Row};
use super::verdict;
use super::words::{self, clipped, visible};
use crate::postmortem::View;
use crate::report::{Crash, FoundValue, Frame, Kind, Report, Role, Thread, ValueList, Warning};

/// Characters of a value in `show`. `print` and `vars` give the whole.
const VALUE_WIDTH: usize = 240;
const SOURCE_WIDTH: usize = 200;
/// Characters of a name that a table still aligns with the others.
const NAME_WIDTH: usize = 48;
/// Without `--all-threads`: frames at each end of a long stack, stacks of a hung GPU, rows of values.
const INNER_FRAMES: usize = 24;
const OUTER_FRAMES: usize = 8;
const HUNG_STACKS: usize = 6;
const VALUE_ROWS: usize = 16;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const VERDICT: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default();

/// Text with styles, in which nothing from a dump can act on the terminal.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, style: Style, text: &str) {
        self.0 += &format!("{style}{}{style:#}\n", visible(text).trim_end());
    }

    /// Starts a new paragraph.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    /// Columns two spaces apart.
    pub fn table(&mut self, indent: &str, header: &[&str], rows: impl Iterator<Item = Vec<String>>) {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_row(&header[..header.len() - 1]);
        // The last column is not padded, nor a long name before it, since that would widen every row.
        let mut tails = vec![(None, header[header.len() - 1].to_owned())];
        for mut row in rows {
            let value = row.pop().unwrap_or_default();
            tails.push((row.last_mut().filter(|name| name.chars().count() > NAME_WIDTH).map(mem::take), value));
            table.add_row(row.iter().map(|cell| visible(cell)));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        let name_room = table.column_max_content_widths().last().map_or(0, |&width| usize::from(width) + 2);
        for (index, (line, (long_name, value))) in table.lines().zip(tails).enumerate() {
            let line = match long_name {
                Some(name) => format!("{}{name}  ", line.strip_suffix(&" ".repeat(name_room)).unwrap_or(&line)),
                None => line,
            };
            self.line(if index == 0 { DIM } else { PLAIN }, &format!("{indent}{line}{value}"));
        }
    }

    pub fn warnings(&mut self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.line(WARNING, &format!("warning: {}", warning.message)));
    }

    /// One line in several styles.
    pub fn spans(&mut self, spans: &[(Style, &str)]) {
        spans.iter().for_each(|(style, text)| self.0 += &format!("{style}{}{style:#}", visible(text)));
        self.0.push('\n');
    }

    pub fn finish(self) -> String {
        self.0.trim_end_matches('\n').to_owned() + if self.0.is_empty() { "" } else { "\n" }
    }
}

/// What the flags ask to see of a report.
#[derive(Clone, Copy, Default)]
pub struct Detail {
    pub all_threads: bool,
    pub locals: bool,
    pub frame: Option<usize>,
}

impl Detail {
    pub fn of(view: &View) -> Self {
        Self { all_threads: view.all_threads, locals: view.locals, frame: view.frame }
    }
}

pub fn report(report: &Report, detail: Detail) -> String {
    let crash = &report.crash;
    let mut page = Page::default();
    page.line(PLAIN, &words::title(report));
    page.gap();
    page.line(if crash.kind == Kind::Snapshot { HEADING } else { VERDICT }, &crash.summary);
    verdict::details(report).iter().for_each(|line| page.line(PLAIN, &format!("  {line}")));
    page.gap();
    source(&mut page, crash);
    threads(&mut page, report, detail);
    page.gap();
    page.warnings(&warnings(report, detail));
    explanation(&mut page, report);
    page.finish()
}

/// The threads whose stacks are printed, and the others.
fn listed_and_others(report: &Report, detail: Detail) -> (Vec<&Thread>, Vec<&Thread>) {
    // In a hang the few threads that differ matter, and the report lists them first.
    let is_hang = report.crash.kind == Kind::Snapshot
        && report.threads.first().is_some_and(|thread| thread.shown && thread.is_gpu());
    let (mut listed, mut others) = (Vec::new(), Vec::new());
    for (index, thread) in report.threads.iter().enumerate() {
        let is_listed = thread.shown || detail.all_threads || is_hang && thread.is_gpu() && index < HUNG_STACKS;
        if is_listed { listed.push(thread) } else { others.push(thread) }
    }
    (listed, others)
}

/// Those that bear on what is printed.
pub fn warnings(report: &Report, detail: Detail) -> Vec<Warning> {
    report.warnings_with(listed_and_others(report, detail).0)
}

/// What `--explain` adds.
pub fn explanation(page: &mut Page, report: &Report) {
    let Some(explanation) = &report.explanation else { return };
    for search in &explanation.files {
        page.gap();
        page.line(HEADING, &format!("Files tried for {}", search.wanted));
        for file in &search.tried {
            page.line(PLAIN, &format!("  {} ({})", file.path, file.text));
        }
        if search.tried.is_empty() {
            page.line(PLAIN, "  none: only the dump can supply it");
        }
    }
    for origins in explanation.frames.chunk_by(|a, b| a.thread == b.thread) {
        page.gap();
        page.line(HEADING, &format!("How the frames of thread {} were found", origins[0].thread));
        origins.iter().for_each(|origin| page.line(PLAIN, &format!("  #{:<2} {}", origin.frame, origin.text)));
    }
    if let Some(thread) = &report.crash.thread {
        page.gap();
        page.line(HEADING, &format!("Why the report is about thread {thread}"));
        explanation.rules.iter().for_each(|rule| page.line(PLAIN, &format!("  {}: {}", rule.code, rule.text)));
    }
}

pub fn threads(page: &mut Page, report: &Report, detail: Detail) {
    let crash = &report.crash;
    let (listed, others) = listed_and_others(report, detail);
    let (shown, rest): (Vec<_>, Vec<_>) = listed.into_iter().partition(|thread| thread.shown);
    // Variables differ from thread to thread, even on one stack.
    let rest = if detail.locals {
        rest.into_iter().map(|thread| vec![thread]).collect()
    } else {
        words::by_stack(rest.into_iter())
    };
    for (index, group) in shown.into_iter().map(|thread| vec![thread]).chain(rest).enumerate() {
        page.gap();
        page.line(HEADING, &words::thread_heading(crash, &group));
        let write = if folding::applies(report, group[0]) { folded_stack } else { stack };
        write(page, &group[0].frames, Detail { frame: detail.frame.filter(|_| index == 0), ..detail });
        values(page, report, group[0], detail);
    }
    page.gap();
    let others = words::other_threads(others.into_iter());
    for (index, line) in others.iter().enumerate() {
        page.line(PLAIN, &format!("{line}{}", if index + 1 == others.len() { " (--all-threads)" } else { "" }));
    }
}

pub fn source(page: &mut Page, crash: &Crash) {
    let Some((excerpt, line)) = verdict::quoted(crash) else { return };
    let width = (u64::from(excerpt.first_line) + excerpt.lines.len().saturating_sub(1) as u64).to_string().len();
    for (number, text) in (u64::from(excerpt.first_line)..).zip(&excerpt.lines) {
        let (style, mark) = if Some(number) == line.map(u64::from) { (HEADING, '>') } else { (DIM, ' ') };
        page.line(style, &format!("  {mark} {number:width$} | {}", clipped(&text.replace('\t', "    "), SOURCE_WIDTH)));
    }
}

fn stack(page: &mut Page, frames: &[Frame], detail: Detail) {
    let is_long = !detail.all_threads && frames.len() > INNER_FRAMES + OUTER_FRAMES + 1;
    let left_out = if is_long { INNER_FRAMES..frames.len() - OUTER_FRAMES } else { 0..0 };
    let width = frames.len().saturating_sub(1).to_string().len();
    // A driver's frames with no names say nothing one by one.
    let is_nameless = |index: usize| {
        let frame = &frames[index];
        frame.function.is_none() && !frame.own && frame.registers.is_empty() && detail.frame != Some(index)
    };
    let numbers: Vec<_> = (0..frames.len()).collect();
    let alike = |&a: &usize, &b: &usize| {
        !detail.all_threads
            && is_nameless(a)
            && is_nameless(b)
            && frames[a].module == frames[b].module
            && b != left_out.start
            && b != left_out.end
    };
    for run in numbers.chunk_by(alike) {
        let (index, frame) = (run[0], &frames[run[0]]);
        if is_long && index == left_out.start {
            page.line(DIM, &format!("  … {} frames (--all-threads)", left_out.len()));
        }
        if left_out.contains(&index) && detail.frame != Some(index) {
            continue;
        }
        if let [first, .., last] = run {
            let guessed = if frames[*last].trust.is_guess() { " [guessed]" } else { "" };
            page.line(
                DIM,
                &format!("  #{first}-{last}  ?? in {}{guessed}", frame.module.as_deref().unwrap_or("no known file")),
            );
            continue;
        }
        frame_lines(page, frame, index, width, detail);
    }
}

fn folded_stack(page: &mut Page, frames: &[Frame], detail: Detail) {
    let rows = folding::rows(frames, detail.all_threads, detail.frame);
    let is_long = !detail.all_threads && rows.len() > INNER_FRAMES + OUTER_FRAMES + 1;
    let left_out = if is_long { INNER_FRAMES..rows.len() - OUTER_FRAMES } else { 0..0 };
    let width = frames.len().saturating_sub(1).to_string().len();
    for (position, row) in rows.into_iter().enumerate() {
        if is_long && position == left_out.start {
            page.line(DIM, &format!("  … {} frames (--all-threads)", left_out.len()));
        }
        match row {
            Row::Frame(index) if !left_out.contains(&position) || detail.frame == Some(index) => {
                frame_lines(page, &frames[index], index, width, detail);
            }
            Row::Folded(range, text) if !left_out.contains(&position) => {
                page.line(DIM, &format!("  #{:<width$}  {text}", range.start()));
            }
            Row::Frame(_) | Row::Folded(..) => {}
        }
    }
}

fn frame_lines(page: &mut Page, frame: &Frame, index: usize, width: usize, detail: Detail) {
    let style = if frame.own || frame.role == Role::TrapMessage { PLAIN } else { DIM };
    page.line(style, &format!("  #{index:<width$}  {}", words::frame_line(frame)));
    let indent = " ".repeat(width + 7);
    if detail.locals || detail.frame == Some(index) {
        words::locals(frame).for_each(|line| page.line(style, &format!("{indent}{line}")));
    }
    words::registers(frame, 4).for_each(|line| page.line(PLAIN, &format!("{indent}{line}")));
}

fn values(page: &mut Page, report: &Report, thread: &Thread, detail: Detail) {
    let listed = report.values.iter().filter(|value| value.thread.as_ref() == Some(&thread.id));
    let row = |value: &FoundValue| {
        vec![frame_number(value), clipped(&value.path, VALUE_WIDTH), clipped(&value.value, VALUE_WIDTH)]
    };
    let rows: Vec<_> = listed.map(row).collect();
    if rows.is_empty() {
        return;
    }
    let limit =
        if detail.all_threads || detail.locals || rows.len() == VALUE_ROWS + 1 { rows.len() } else { VALUE_ROWS };
    let has_more = rows.len() > limit || report.values_left_out;
    page.gap();
    page.line(HEADING, "CUDA values");
    page.table("  ", &["frame", "name", "value"], rows.into_iter().take(limit));
    if has_more {
        page.line(DIM, "  … and more (cudacore vars)");
    }
}

pub fn frame_number(value: &FoundValue) -> String {
    value.frame.map_or("-".to_owned(), |frame| format!("#{frame}"))
}

pub fn value_list(list: &ValueList) -> String {
    let mut page = Page::default();
    let row = |value: &FoundValue| {
        vec![
            value.thread.clone().unwrap_or_else(|| "global".to_owned()),
            frame_number(value),
            value.path.clone(),
            value.value.clone(),
        ]
    };
    if list.values.is_empty() {
        page.line(PLAIN, "no CUDA values");
    } else {
        page.table("", &["thread", "frame", "path", "value"], list.values.iter().map(row));
    }
    page.gap();
    page.warnings(&list.warnings);
    page.finish()
}

/// The lines of a value, each kept as text.
pub fn printed(text: &str) -> String {
    text.split('\n').map(|line| visible(line) + "\n").collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_widens_only_its_own_row() {
        let (mut page, long) = (Page::default(), "n".repeat(70_000));
        let rows = [["#1", &long, "1"], ["#2", "short", "2"]].map(|row| row.map(str::to_owned).to_vec());
        page.table("", &["frame", "name", "value"], rows.into_iter());
        assert_eq!(Vec::from_iter(page.finish().lines().skip(1)), [&format!("#1     {long}  1"), "#2     short  2"]);
    }
}
