//! `print` against GDB, cuda-gdb and the compilers.

mod gpu;
mod host;
mod random;

use std::path::Path;

use crate::lab::Lab;
use crate::support::{command, list, text_of};

/// What a debugger prints for each of `commands`, or its complaint. `debugger` is its command line.
fn asked(lab: &Lab, debugger: &str, commands: &[String]) -> Vec<String> {
    let mut arguments = String::from("-ex 'set width 0' -ex 'set print array-indexes on'");
    for command in commands {
        arguments += &format!(" -ex 'echo \\f' -ex '{}'", command.replace('\'', r"'\''"));
    }
    lab.write("ask.sh", format!("{debugger} {arguments} 2>&1 || true"));
    let without_number = |answer: &str| match answer.strip_prefix('$') {
        Some(numbered) => numbered.split_once(" = ").unwrap().1.trim_end().to_owned(),
        None => answer.trim_end().to_owned(),
    };
    let output = lab.run("bash ask.sh");
    let answers = Vec::from_iter(output.split('\x0c').skip(1).map(without_number));
    assert_eq!(answers.len(), commands.len(), "{output}");
    answers
}

/// The command that asks a debugger for an expression, which may start with a format.
fn print_command(expression: &str) -> String {
    match expression {
        _ if expression.starts_with("ptype") || expression.starts_with("whatis") => expression.to_owned(),
        _ if expression.starts_with('/') => format!("print{expression}"),
        _ => format!("print -- {expression}"),
    }
}

/// What one `print` gives for each of `expressions`, on one line unless it is a layout. Else its error.
fn printed(dump: &Path, flags: &[&str], expressions: &[String]) -> Vec<String> {
    let output =
        command(&[&"print", &dump, &"--format", &"json"]).args(flags).arg("--").args(expressions).output().unwrap();
    let printed: serde_json::Value =
        serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{}", text_of(&output.stderr)));
    let text = |value: &serde_json::Value| match (value["error"].as_str(), value["text"].as_str().unwrap()) {
        (Some(error), _) => error.to_owned(),
        (None, text) if text.contains("type = ") || !text.contains('\n') => text.to_owned(),
        _ => value["value"].as_str().unwrap().to_owned(),
    };
    assert_eq!(list(&printed["values"]).len(), expressions.len());
    list(&printed["values"]).iter().map(text).collect()
}

#[track_caller]
fn assert_same(expressions: &[String], expected: &[String], ours: &[String]) {
    let differs = |index: &usize| expected[*index] != ours[*index];
    let describe =
        |index: usize| format!("{}\n  expected {}\n  printed  {}", expressions[index], expected[index], ours[index]);
    let differences = Vec::from_iter((0..expressions.len()).filter(differs).map(describe));
    assert!(differences.is_empty(), "{} differ:\n{}", differences.len(), differences.join("\n"));
}

/// The lines of a list, or their parts between `;`.
fn each_of(list: &str) -> Vec<String> {
    list.split([';', '\n']).map(str::trim).filter(|item| !item.is_empty()).map(str::to_owned).collect()
}
