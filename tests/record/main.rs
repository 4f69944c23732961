//! Real records with their GPU dumps. `testdata/record/README.md` says where the right answers are.

mod answers;
mod files;
mod grouping;
mod page;
#[path = "../support/mod.rs"]
mod support;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

fn dump(name: &str) -> PathBuf {
    support::testdata(&format!("record/{name}.nvcudmp.zst"))
}

fn record(name: &str) -> PathBuf {
    support::testdata(&format!("record/{name}.record.zst"))
}

fn show(path: &Path) -> Value {
    support::json(&[&"show", &path])
}

#[track_caller]
fn copy(from: &Path, folder: &Path, name: &str) -> PathBuf {
    let to = folder.join(name);
    fs::create_dir_all(folder).and_then(|()| fs::copy(from, &to)).unwrap();
    to
}

/// `file:line`
fn place(call: &Value) -> Option<String> {
    Some(format!("{}:{}", call["file"].as_str()?.rsplit('/').next()?, call["line"]))
}

/// The places in a case's function whose lines end in that comment.
fn marked(name: &str, mark: &str) -> Vec<String> {
    let sources = support::testdata("record/src");
    let script = format!("{name}.py");
    let file = if sources.join(&script).exists() { &script } else { "launches.cu" };
    let source = fs::read_to_string(sources.join(file)).unwrap();
    let is_head = |line: &str| ["def", "void"].iter().any(|word| line.starts_with(&format!("{word} {name}(")));
    let body = (1..).zip(source.lines()).skip_while(|(_, line)| !is_head(line)).skip(1);
    body.take_while(|(_, line)| line.is_empty() || line.starts_with(' '))
        .filter(|(_, line)| ["#", "//"].iter().any(|sign| line.ends_with(&format!("{sign} {mark}"))))
        .map(|(number, _)| format!("{file}:{number}"))
        .collect()
}
