//! Runs the real binary, as a user would.

// Each test program uses its own part of this module.
#![allow(dead_code)]

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// Arguments of any mix of strings and paths.
pub type Args<'a> = [&'a dyn AsRef<OsStr>];

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn testdata(path: &str) -> PathBuf {
    repository("testdata").join(path)
}

pub fn command(args: &Args<'_>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cudacore"));
    command.args(args.iter().map(|arg| arg.as_ref())).current_dir(repository(""));
    command
}

pub fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// Runs a command that must succeed.
#[track_caller]
pub fn succeed(command: &mut Command) -> Output {
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}\n{}", output.status, text_of(&output.stderr));
    output
}

/// What a successful run prints, without its last newline.
#[track_caller]
pub fn stdout(args: &Args<'_>) -> String {
    text_of(&succeed(&mut command(args)).stdout).trim_end_matches('\n').to_owned()
}

#[track_caller]
pub fn json(args: &Args<'_>) -> Value {
    serde_json::from_slice(&succeed(command(args).args(["--format", "json"])).stdout).expect("the output is JSON")
}

/// The one line of a run that must end with status 2.
#[track_caller]
pub fn refusal(args: &Args<'_>) -> String {
    let output = command(args).output().unwrap();
    let message = text_of(&output.stderr);
    assert_eq!((output.status.code(), message.lines().count()), (Some(2), 1), "{message}");
    assert_eq!(text_of(&output.stdout), "");
    message
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap_or_else(|| panic!("not a list: {value}"))
}

/// The thread that a report blames.
#[track_caller]
pub fn blamed(report: &Value) -> &Value {
    list(&report["threads"]).iter().find(|thread| thread["id"] == report["crash"]["thread"]).expect("a blamed thread")
}

/// Each frame as `function:line`, with `?` for what is not known.
pub fn frames(thread: &Value) -> Vec<String> {
    let frame = |frame: &Value| {
        let line = frame["line"].as_u64().map_or("?".to_owned(), |line| line.to_string());
        format!("{}:{line}", frame["function"].as_str().unwrap_or("?"))
    };
    list(&thread["frames"]).iter().map(frame).collect()
}

/// The messages of a report's warnings with that code.
pub fn warnings(report: &Value, code: &str) -> Vec<String> {
    let matching = list(&report["warnings"]).iter().filter(|warning| warning["code"] == code);
    matching.map(|warning| warning["message"].as_str().unwrap().to_owned()).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

#[track_caller]
pub fn assert_fits_screen(text: &str) {
    let (height, width) = (text.lines().count(), text.lines().map(|line| line.chars().count()).max().unwrap());
    assert!(height <= 40 && width <= 160, "{height} lines of up to {width} characters:\n{text}");
}
