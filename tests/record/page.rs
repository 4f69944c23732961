//! What the HTML page makes of a record.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{dump, marked, show};
use crate::support::{assert_contains, stdout, testdata};

fn page(input: &Path) -> String {
    stdout(&[&"batch", &input, &"--source-dir", &testdata("record/src"), &"--format", &"html"])
}

#[track_caller]
fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    let found = page.split_once(start).and_then(|(_, rest)| rest.split_once(end));
    found.unwrap_or_else(|| panic!("no {start}…{end} in {page}")).0
}

/// The row of that class in the table under that heading.
#[track_caller]
fn row<'a>(page: &'a str, heading: &str, class: &str) -> &'a str {
    between(between(page, &format!("<h3>{heading}"), "</table>"), &format!("<tr class=\"{class}\">"), "</tr>")
}

#[test]
fn a_closed_group_has_the_cause_and_the_launch_and_neither_is_said_twice() {
    for (name, cause) in [("decode", "128 MiB inside a freed"), ("pages", "an index loaded from param1[21]")] {
        let page = page(&dump(name));
        let head = between(&page, "<summary>", "</summary>");
        for part in [cause, &format!("by {name} at {}", marked(name, "launch")[0])] {
            assert_contains(head, part);
            assert_eq!(page.matches(part).count(), 1, "{part}");
        }
    }
}

#[test]
fn each_recorded_stack_marks_the_programs_own_line_and_tells_python_from_native() {
    let headings = [("Launched", "launch"), ("Put in", "captured"), ("Allocated", "allocated"), ("Freed", "freed")];
    for (name, is_python) in [("decode", true), ("graph", false)] {
        let page = page(&dump(name));
        for (heading, mark) in headings {
            let row = row(&page, heading, "own marked");
            assert_contains(row, &format!(" at {}<", marked(name, mark)[0]));
            assert_eq!(row.contains("class=\"python\""), is_python, "{row}");
        }
    }
}

#[test]
fn both_sources_are_quoted_and_the_line_to_change_is_foremost() {
    let own_kernel = page(&dump("pages"));
    assert_contains(row(&own_kernel, "Source, pages.py", "here"), "tl.load(cache + page * page_stride");
    let heading = format!("Launching line, {}", marked("pages", "launch")[0]);
    assert_contains(row(&own_kernel, &heading, "marked"), "# launch");

    let of_package = page(&dump("decode"));
    assert_contains(row(&of_package, "Line that put the kernel in its graph", "here"), "# captured");
    assert_contains(row(&of_package, "Source, engine.py", "marked"), "tl.load(table + ");
    assert!(!between(&of_package, "<h3>Thread gpu:", "</table>").contains("marked"));
}

#[test]
fn folded_frames_open_to_the_packages_python() {
    let page = page(&dump("decode"));
    let fold = between(row(&page, "Put in", "foreign"), "</summary>", "</details>");
    assert_contains(fold, ">py</abbr> <span class=\"function\" title=\"add_row\">add_row</span> at engine.py:");
}

fn mark_up(value: &mut Value) {
    const FREE: [&str; 9] =
        ["function", "qualified_name", "file", "module", "thread", "start", "text", "details", "lines"];
    match value {
        Value::String(text) => text.push_str("\"><img>\u{202e}"),
        Value::Array(items) => items.iter_mut().for_each(mark_up),
        Value::Object(fields) => {
            let holds_text = |key: &str, field: &Value| FREE.contains(&key) || field.is_object() || key == "frames";
            fields.iter_mut().filter(|(key, field)| holds_text(key, field)).for_each(|(_, field)| mark_up(field));
        }
        _ => {}
    }
}

#[test]
fn text_from_a_record_stays_text() {
    let (folder, mut report) = (tempfile::tempdir().unwrap(), show(&dump("decode")));
    mark_up(&mut report["crash"]);
    let saved = folder.path().join("report.json");
    fs::write(&saved, report.to_string()).unwrap();
    let page = page(&saved);
    assert_contains(row(&page, "Freed", "own marked"), "&#60;img&#62;");
    assert!(!page.contains("<img") && !page.contains('\u{202e}'));
}
