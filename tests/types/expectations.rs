//! Reads the expectations that the sample programs carry in their comments, and checks them.

use std::fs;
use std::path::Path;

use crate::support::{command, testdata, text_of};

/// `CCCL_VERSION` of each release that the samples are built with.
pub const CCCL_3_5: u32 = 3_005_000;
pub const CCCL_2_8: u32 = 2_008_000;

/// What follows `// KEYWORD ` in a sample, outside the `#if` blocks that need a later CCCL.
pub fn comments(source: &str, keyword: &str, cccl: u32) -> Vec<String> {
    let text = fs::read_to_string(testdata("host/src").join(source)).unwrap();
    let (mut is_compiled, mut found) = (true, Vec::new());
    for line in text.lines().map(str::trim) {
        match line.strip_prefix("#if CCCL_VERSION >= ") {
            Some(needed) => is_compiled = cccl >= needed.parse().unwrap(),
            None => is_compiled |= line == "#endif",
        }
        found.extend(line.strip_prefix(&format!("// {keyword} ")).filter(|_| is_compiled).map(str::to_owned));
    }
    assert!(!found.is_empty(), "{source} has no `{keyword}` comment");
    found
}

pub fn pairs(source: &str, keyword: &str, cccl: u32) -> Vec<(String, String)> {
    let split = |comment: String| comment.split_once(" => ").map(|(left, right)| (left.to_owned(), right.to_owned()));
    comments(source, keyword, cccl).into_iter().map(|comment| split(comment).unwrap()).collect()
}

/// Whether `text` is `pattern`, in which `0x…` is any address but null.
pub fn fits(pattern: &str, text: &str) -> bool {
    let Some((before, after)) = pattern.split_once("0x…") else { return pattern == text };
    let Some(digits) = text.strip_prefix(before).and_then(|rest| rest.strip_prefix("0x")) else { return false };
    let rest = digits.trim_start_matches(|digit: char| digit.is_ascii_hexdigit());
    rest.len() < digits.len() && !digits.starts_with('0') && fits(after, rest)
}

/// Undoes `print pretty`.
pub fn on_one_line(text: &str) -> String {
    let line = |line: &str| line.trim().to_owned() + if line.trim().ends_with(',') { " " } else { "" };
    text.lines().filter(|line| !line.trim().starts_with("members of ")).map(line).collect()
}

/// What `print` writes, or else its complaint.
pub fn print(core: &Path, expression: &str) -> String {
    let output = command(&[&"print", &core, &expression]).output().unwrap();
    text_of(if output.status.success() { &output.stdout } else { &output.stderr }).trim_end().to_owned()
}

#[track_caller]
pub fn assert_none(core: &Path, differences: impl Iterator<Item = String>) {
    let differences: Vec<_> = differences.collect();
    assert!(differences.is_empty(), "in {}:\n{}", core.display(), differences.join("\n"));
}

pub fn difference(expression: &str, expected: &str, printed: &str) -> Option<String> {
    (!fits(expected, printed)).then(|| format!("{expression}\n  expected {expected}\n  printed  {printed}"))
}

#[track_caller]
pub fn check<Text: AsRef<str>>(core: &Path, expectations: &[(Text, Text)]) {
    let differences = expectations.iter().filter_map(|(expression, expected)| {
        difference(expression.as_ref(), expected.as_ref(), &on_one_line(&print(core, expression.as_ref())))
    });
    assert_none(core, differences);
}
