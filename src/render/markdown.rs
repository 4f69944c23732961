//! GitHub's Markdown, for job summaries and issues.

use anstream::adapter::strip_str;

use super::detail::Detail;
use super::fitting::{Layout, Part};
use super::page::Page;
use super::verdict::{self, Fact};
use super::words::{self, visible};
use super::{printed, ranks, stacks, summary, text};
use crate::report::{PrintedValue, Report, ValueList, Warning};
use crate::shortening::clipped;
use crate::triage::{Batch, Group};

/// GitHub drops a job summary of more than 1 MiB. Each of a batch's three lists gets this much.
const LIST_BYTES: usize = 300_000;

/// Text in which no character is markup.
fn escaped(text: &str) -> String {
    let characters: Vec<_> = visible(text).chars().collect();
    let marker_end = characters.iter().take_while(|other| other.is_ascii_digit() || **other == ' ').count();
    let mut output = String::new();
    for (index, &character) in characters.iter().enumerate() {
        let (before, after) = (&characters[..index], characters.get(index + 1));
        let starts_list = index == marker_end;
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' | '#' | '@' => true,
            '_' => ![before.last(), after].iter().all(|other| other.is_some_and(|other| other.is_alphanumeric())),
            '-' | '+' | '=' | ')' => starts_list,
            // GitHub makes links of bare addresses.
            '.' => starts_list || before.ends_with(&['w'; 3]),
            ':' => after == Some(&'/'),
            _ => false,
        };
        output.extend(is_markup.then_some('\\'));
        push_for_html(&mut output, character);
    }
    output
}

fn push_for_html(output: &mut String, character: char) {
    match character {
        '<' => output.push_str("&lt;"),
        '>' => output.push_str("&gt;"),
        '&' => output.push_str("&amp;"),
        _ => output.push(character),
    }
}

/// More backticks than `text` has in a row.
fn backticks(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(at_least.max(longest + 1))
}

fn code(text: &str) -> String {
    let (text, ticks) = (visible(text), backticks(text, 1));
    let space = if ticks.len() > 1 || text.is_empty() { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// A table ends a cell at `|` even inside code, where a backslash before it could not be told from an escape.
fn code_cell(text: &str) -> String {
    if text.contains('|') { escaped(text) } else { code(text) }
}

fn fenced(language: &str, lines: &str) -> String {
    let fence = backticks(lines, 3);
    if lines.is_empty() { String::new() } else { format!("{fence}{language}\n{lines}{fence}\n\n") }
}

/// A part of the text report, without its colours.
fn plain(write: impl FnOnce(&mut Page)) -> String {
    let mut page = Page::default();
    write(&mut page);
    strip_str(&page.finish()).to_string()
}

fn row(cells: &[String]) -> String {
    format!("| {} |\n", cells.join(" | "))
}

fn warnings(warnings: &[Warning]) -> String {
    warnings.iter().map(|warning| format!("> **Warning:** {}\n\n", escaped(&warning.message))).collect()
}

fn finish(text: String) -> String {
    text.trim_end().to_owned() + "\n"
}

pub fn report(report: &Report, detail: Detail) -> String {
    finish(format!("### {}\n\n{}", escaped(&report.crash.summary), report_body(report, detail)))
}

fn report_body(report: &Report, detail: Detail) -> String {
    let fact = |fact: &Fact| format!("{}- {}\n", if fact.is_nested() { "  " } else { "" }, escaped(fact.text.trim()));
    let facts: String = verdict::facts(report, detail.is_short()).iter().map(fact).collect();
    let (listed, others) = stacks::choose(report, detail, usize::MAX);
    let (telling, mut omissions) = text::warnings(report, &listed, detail);
    omissions.extend(verdict::omission(report, detail.is_short()));
    let source = Layout { parts: vec![text::source(&report.crash)], ..Layout::default() };
    let parts =
        [vec![text::machine_code(report), Part::gap()], stacks::parts(report, &listed, &others, detail)].concat();
    let threads = Layout { parts, omissions, ..Layout::default() };
    let file = report.crash.location.as_ref().and_then(|place| place.file.as_deref());
    let launch = report.crash.telling_launch().and_then(|launch| launch.kernel_call().file.as_deref());
    let file = launch.or(file).or(report.crash.python.as_ref().map(|call| call.file.as_str())).unwrap_or_default();
    let language = match file.rsplit('.').next() {
        Some("py") => "python",
        Some("rs") => "rust",
        _ => "cpp",
    };
    format!(
        "{facts}- {}\n- signature {}\n\n{}{}{}{}",
        escaped(words::title(report).trim()),
        code(&report.crash.signature),
        fenced(language, &plain(|page| source.write(page))),
        fenced("text", &plain(|page| threads.write(page))),
        warnings(&telling),
        fenced("text", &plain(|page| text::explanation(page, report)))
    )
}

pub fn printed(values: &[PrintedValue], all_warnings: &[Warning]) -> String {
    let entry = |value: &PrintedValue| match &value.error {
        Some(error) => format!("{}: {}\n\n", code(&value.expression), escaped(error)),
        None => format!(
            "{} ({})\n\n{}",
            code(&value.expression),
            code(&value.type_name),
            fenced("text", &printed::value(value))
        ),
    };
    finish(values.iter().map(entry).collect::<String>() + &warnings(all_warnings))
}

pub fn value_list(list: &ValueList) -> String {
    let mut table = "| Thread | Frame | Path | Value |\n|---|--:|---|---|\n".to_owned();
    for value in &list.values {
        let frame = value.frame.map_or(String::new(), |frame| frame.to_string());
        let thread = escaped(value.thread.as_deref().unwrap_or("global"));
        table += &row(&[thread, frame, code_cell(&value.path), code_cell(&value.value)]);
    }
    finish(format!(
        "{}\n{}",
        if list.values.is_empty() { "No CUDA values.\n" } else { &table },
        warnings(&list.warnings)
    ))
}

pub fn batch(batch: &Batch, detail: Detail) -> String {
    let mut output = format!("## {}\n\n", summary::headline(batch));
    output.extend(ranks::sentence(batch).map(|sentence| format!("{}\n\n", escaped(&sentence))));
    let has_marks = batch.groups.iter().any(|group| !summary::marks(batch, group).is_empty());
    let group_row = |group: &Group| {
        let marks = summary::marks(batch, group).join(", ");
        let marks = if marks.is_empty() || marks == "known" { marks } else { format!("**{marks}**") };
        let example: Vec<_> = group.example.dumps.iter().map(|dump| code_cell(dump)).collect();
        let example = if example.is_empty() { "no dump".to_owned() } else { example.join(" + ") };
        let start = [group.count.to_string()].into_iter().chain(has_marks.then_some(marks));
        let others = group.other_places().filter_map(|site| Some(words::file_and_line(site.file.as_ref()?, site.line)));
        let places: Vec<_> = [summary::place(group)].into_iter().chain(others).map(|place| code_cell(&place)).collect();
        let why = summary::why(group).map_or(String::new(), |why| format!("; {why}"));
        let rest = [escaped(&(summary::verdict(group) + &why)), places.join(", "), example];
        row(&start.chain(rest).collect::<Vec<_>>())
    };
    if !batch.groups.is_empty() {
        let (status, rule) = if has_marks { (" Status |", "---|") } else { ("", "") };
        output += &format!("| Count |{status} Verdict | Place | Example |\n|--:|{rule}---|---|---|\n");
        output += &as_many_as_fit(batch.groups.iter().map(group_row));
        output += &format!("\n{}", as_many_as_fit(batch.groups.iter().map(|group| folded(group, detail))));
    }
    if !batch.unreadable.is_empty() {
        let items = batch.unreadable.iter().map(|file| format!("- {}: {}\n", code(&file.path), escaped(&file.reason)));
        output += &format!("### Unreadable files\n\n{}", as_many_as_fit(items));
    }
    finish(output)
}

fn folded(group: &Group, detail: Detail) -> String {
    let html = |text: &str| {
        let mut output = String::new();
        visible(text).chars().for_each(|character| push_for_html(&mut output, character));
        output
    };
    let (verdict, place) = (html(&clipped(&group.summary, 100)), html(&summary::place(group)));
    let command = summary::command(group).map_or(String::new(), |command| fenced("sh", &(visible(&command) + "\n")));
    let remarks: String = summary::remarks(group).iter().map(|remark| format!("- {}\n", escaped(remark))).collect();
    let body = remarks + &report_body(&group.example_with_telling_thread(), detail);
    format!(
        "<details>\n<summary>{} × {verdict} in <code>{place}</code></summary>\n\n{body}{command}</details>\n\n",
        group.count
    )
}

fn as_many_as_fit(mut items: impl ExactSizeIterator<Item = String>) -> String {
    let mut output = String::new();
    while let Some(item) = items.next() {
        if output.len() + item.len() > LIST_BYTES {
            return output
                + &format!("\n{} more are left out here. The HTML and JSON reports have all.\n\n", items.len() + 1);
        }
        output += &item;
    }
    output
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_is_escaped_and_ordinary_text_is_left_readable() {
        assert_eq!(escaped("check_value at a.cpp:4: non-negative!"), "check_value at a.cpp:4: non-negative!");
        assert_eq!(escaped("1. _a_ <b> [c](d) | www.e"), r"1\. \_a\_ &lt;b&gt; \[c\](d) \| www\.e");
        assert_eq!(code("a``b"), "``` a``b ```");
        assert_eq!(fenced("text", "```\n"), "````text\n```\n````\n\n");
    }
}
