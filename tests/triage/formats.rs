//! Markdown, JUnit and HTML, and that text from a dump stays text in each.

use serde_json::{Value, json};

use crate::support::{assert_contains, refusal, stdout, testdata};
use crate::{Folder, saved_report};

#[test]
fn one_run_writes_each_format_by_its_extension() {
    let folder = Folder::new();
    folder.copy("reports/show-1.json", "in/trap.json");
    folder.copy("host/segv.core.zst", "in/core.1");
    folder.write("in/core.2", "");
    let outputs = ["a.txt", "a.json", "a.md", "a.xml", "a.html"].map(|name| ["--output", name]);
    let (status, output, _) =
        folder.run(&[&["batch", "in", "--baseline", "in/trap.json", "in/trap.json"], outputs.as_flattened()].concat());
    assert_eq!((status, output.as_str()), (0, ""));

    let headline = "2 crashes in 2 groups, 1 new; 1 unreadable file";
    assert!(folder.read("a.txt").starts_with(headline));
    assert_eq!(serde_json::from_str::<Value>(&folder.read("a.json")).unwrap()["groups"][1]["status"], "known");
    assert_contains(&folder.read("a.html"), &format!("<h1>{headline}</h1>"));
    let row = "| 1 | known | check negative: Value must be non-negative! | `check_value at solver.cpp:4` |";
    assert_contains(&folder.read("a.md"), row);
    let junit = folder.read("a.xml");
    for part in [r#"tests="3""#, r#"failures="1""#, r#"errors="1""#, r#"skipped="1""#, r#"name="check_value [v1-"#] {
        assert_contains(&junit, part);
    }
}

#[test]
fn show_print_and_vars_write_markdown_and_refuse_html() {
    let core = testdata("host/solver.core.zst");
    let report = stdout(&[&"show", &core, &"--format", &"markdown"]);
    assert!(
        report.starts_with("### check negative: Value must be non-negative!\n\n- SIGILL in check_value"),
        "{report}"
    );
    assert_contains(&report, "#1  check_value (value=-1) at solver.cpp:4\n");
    assert_eq!(stdout(&[&"print", &core, &"value", &"--format", &"markdown"]), "`value` (`int`)\n\n```text\n-1\n```");
    assert_contains(&stdout(&[&"vars", &core, &"--format", &"markdown"]), " | 2 | `start` | `cuda::timed_event");
    assert_contains(&refusal(&[&"show", &core, &"--output", &"a.html"]), "only `batch` and `run` write html");
}

/// Appends `text` to every string that a dump or a file's name could have supplied.
fn append_everywhere(value: &mut Value, text: &str) {
    match value {
        Value::String(string) => string.push_str(text),
        Value::Array(items) => items.iter_mut().for_each(|item| append_everywhere(item, text)),
        Value::Object(fields) => {
            let free = fields
                .iter_mut()
                .filter(|(key, _)| !["kind", "trust", "symbols", "certainty", "status"].contains(&key.as_str()));
            free.for_each(|(_, field)| append_everywhere(field, text));
        }
        _ => {}
    }
}

#[test]
fn text_from_a_dump_stays_text() {
    let folder = Folder::new();
    let mut batch = serde_json::from_str(&std::fs::read_to_string(testdata("reports/batch-1.json")).unwrap()).unwrap();
    append_everywhere(&mut batch, "\u{1b}[2J\u{9b}\u{202e}\u{ffff}\r\n# title | ``` \"><img src=x> ]]>");
    folder.write("in.json", batch.to_string());
    for format in ["text", "json", "markdown", "junit", "html"] {
        let (_, output, _) = folder.run(&["batch", "in.json", "--format", format]);
        assert_contains(&output, "[2J");
        assert!(!output.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']) && !output.contains("\n# title"), "{format}");
        match format {
            "html" => assert!(!output.contains("<img") && !output.contains("``` \">")),
            "junit" => assert!(!output.contains("<img") && !output.contains("]]>") && !output.contains('\u{ffff}')),
            // Code needs no escapes, and four backticks fence it, since the text has three.
            "markdown" => assert!(output.split("````").step_by(2).all(|outside| !outside.contains("<img")), "{output}"),
            _ => {}
        }
    }
}

#[test]
fn the_page_names_every_rank_of_a_group() {
    let folder = Folder::new();
    let (example, ranks) = (saved_report(), Vec::from_iter((0..20).step_by(2)));
    let group = json!({"signature": example["crash"]["signature"], "count": 10, "ranks": ranks, "example": example});
    folder.write("in.json", json!({"schema": 1, "groups": [group]}).to_string());
    let page = folder.run(&["batch", "in.json", "--format", "html"]).1;
    assert_contains(&page, "\"badge ranks\">ranks 0, 2, 4, 6, 8, 10, 12, 14, … (10 in all)<");
    assert_contains(&page, ">ranks 0, 2, 4, 6, 8, 10, 12, 14, 16, 18<");
}

#[test]
fn the_page_opens_each_stack_of_a_hung_kernel() {
    let dump = testdata("nvidia/wait-crossed-lineinfo-light.nvcudmp.zst");
    let page = stdout(&[&"batch", &dump, &"--format", &"html"]);
    let open = page.split_once("To look further").unwrap().0;
    for barrier in [1, 2] {
        assert_contains(open, &format!(">meet&#60;{barrier}, 128&#62;</span>"));
    }
}

#[test]
fn markdown_of_many_groups_fits_a_job_summary() {
    let folder = Folder::new();
    let mut example = saved_report();
    example["threads"] = json!([example["threads"][0]]);
    example["modules"] = json!([]);
    let groups: Vec<_> =
        (0..2000).map(|index| json!({"signature": format!("v1-{index}"), "example": example})).collect();
    folder.write("many.json", json!({"schema": 1, "groups": groups}).to_string());
    let (_, markdown, _) = folder.run(&["batch", "many.json", "--format", "markdown"]);
    assert!(markdown.starts_with("## 2000 crashes in 2000 groups") && markdown.len() < 1 << 20);
    assert_contains(&markdown, "more are left out here");
}
