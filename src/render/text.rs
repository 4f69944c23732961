//! Reports for a terminal. The verdict comes first, and the whole fits one screen.

use super::detail::Detail;
use super::fitting::{Item, Layout, Line, Need, Omission, Part, WIDTH, sentence, wrapped};
use super::page::{DIM, HEADING, PLAIN, Page, VERDICT, WARNING, table};
use super::verdict::{self, Fact, Quote, Topic};
use super::words::{self, frame_number, visible};
use super::{code, stacks};
use crate::plural::counted;
use crate::report::{Crash, FoundValue, Kind, Report, Thread, ValueList, Warning};
use crate::shortening::clipped;

/// Lines of a title that are worth more than frames.
const TITLE_LINES: usize = 2;

pub fn report(report: &Report, detail: Detail) -> String {
    report_between(&words::title(report), report, &[], detail)
}

/// The report under that title. `closing` follows it, on the same screen.
pub fn report_between(title: &str, report: &Report, closing: &[Part], detail: Detail) -> String {
    let crash = &report.crash;
    let mut title = sentence(PLAIN, "", "  ", title);
    title.items.iter_mut().skip(TITLE_LINES).for_each(|line| line.need = Need::Spare);
    let style = if crash.kind == Kind::Snapshot { HEADING } else { VERDICT };
    let mut opening = vec![title, Part::gap(), sentence(style, "", "    ", &crash.summary)];
    opening.extend(facts(&verdict::facts(report, detail.is_short())));
    opening.extend([Part::gap(), source(crash), Part::gap(), machine_code(report)]);

    let with_stacks = |count: usize| {
        let (listed, others) = stacks::choose(report, detail, count);
        let (warnings, mut omissions) = warnings(report, &listed, detail);
        omissions.extend(verdict::omission(report, detail.is_short()));
        let mut parts = [opening.clone(), stacks::parts(report, &listed, &others, detail)].concat();
        parts.extend([Part::gap(), warning_lines(&warnings)]);
        Layout { parts, omissions, closing: closing.to_vec() }
    };
    let mut page = Page::default();
    if detail.is_short() {
        // A further stack is worth less than the verdict's facts and the warnings.
        let most = stacks::choose(report, detail, stacks::SCREENFUL).0.len();
        let several = (2..=most).rev().map(with_stacks).find_map(|layout| layout.fitted(Need::Useful).ok());
        several.unwrap_or_else(|| with_stacks(1).fitted(Need::Important).unwrap_or_else(|tall| tall)).write(&mut page);
    } else {
        with_stacks(usize::MAX).write(&mut page);
    }
    explanation(&mut page, report);
    page.finish()
}

fn facts(facts: &[Fact]) -> Vec<Part> {
    let layout = |fact: &Fact| match fact.topic {
        Topic::Place | Topic::Launch | Topic::Kernel | Topic::Blame | Topic::Python => ("  ", "    ", Need::Essential),
        Topic::Why => ("  ", "       ", Need::Essential),
        Topic::Ground => ("       ", "         ", Need::Important),
        Topic::Evidence | Topic::Tensors | Topic::Test | Topic::Note => ("  ", "    ", Need::Important),
        Topic::Candidate => ("    ", "      ", Need::Useful),
    };
    let alike = |facts: &[Fact]| {
        let (indent, hanging, need) = layout(&facts[0]);
        if need == Need::Essential {
            return facts.iter().map(|fact| sentence(PLAIN, indent, hanging, &fact.text)).collect();
        }
        let item = |(index, fact): (usize, &Fact)| Item::new(wrapped(PLAIN, indent, hanging, &fact.text), need, index);
        let mark = move |count| format!("{indent}… {count} more");
        vec![Part::new(facts.iter().enumerate().map(item), Omission::Text, mark)]
    };
    facts.chunk_by(|a, b| layout(a) == layout(b)).flat_map(alike).collect()
}

/// Those that bear on what is printed, and whether there are others.
pub fn warnings(report: &Report, listed: &[&Thread], detail: Detail) -> (Vec<Warning>, Vec<Omission>) {
    let is_left_out = |warning: &Warning| warning.minor && detail.is_short();
    let (left_out, warnings): (Vec<_>, _) =
        report.warnings_with(listed.iter().copied()).into_iter().partition(is_left_out);
    (warnings, Vec::from_iter((!left_out.is_empty()).then_some(Omission::Warnings)))
}

fn warning_lines(warnings: &[Warning]) -> Part {
    const FOREMOST: usize = 3;
    let item = |(index, warning): (usize, &Warning)| {
        let need = if index < FOREMOST { Need::Important } else { Need::Useful };
        Item::new(wrapped(WARNING, "warning: ", "         ", &warning.message), need, index)
    };
    Part::new(warnings.iter().enumerate().map(item), Omission::Warnings, |count| {
        format!("… {}", counted(count, "more warning"))
    })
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

pub fn machine_code(report: &Report) -> Part {
    report
        .disassembly
        .as_ref()
        .map_or_else(|| code::fault(&report.crash), |code| code::disassembly(code, &report.crash))
}

pub fn source(crash: &Crash) -> Part {
    let Some(lines) = verdict::quotes(crash).first().map(Quote::lines) else { return Part::gap() };
    let width = lines.last().map_or(0, |(number, ..)| number.to_string().len());
    let quoted = |(number, text, is_marked)| {
        let (style, mark) = if is_marked { (HEADING, '>') } else { (DIM, ' ') };
        Line::new(style, clipped(&visible(&format!("  {mark} {number:width$} | {text}")), WIDTH - 1))
    };
    Part::fixed(lines.into_iter().map(quoted).collect())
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
        let rows = table(&["thread", "frame", "path", "value"], list.values.iter().map(row));
        for (index, (start, value)) in rows.into_iter().enumerate() {
            page.line(if index == 0 { DIM } else { PLAIN }, &(start + &value));
        }
    }
    page.gap();
    page.warnings(&list.warnings);
    page.finish()
}
