//! Knows what these formats write, in this release and earlier ones, so that nothing else is overwritten.

use anstream::adapter::strip_str;

/// Judges the start of a file. The bare text of a printed value cannot be told from any other.
pub fn is_report(head: &str) -> bool {
    let text = strip_str(head).to_string();
    let lines: Vec<_> = text.lines().collect();
    is_json(&lines) || is_text(&lines) || is_markdown(&lines) || is_markup(&lines)
}

fn is_json(lines: &[&str]) -> bool {
    let ["{", schema, next, ..] = lines else { return false };
    let is_key = |line: &str, key| line.starts_with(&format!("  \"{key}\": "));
    is_key(schema, "schema") && ["dumps", "baseline", "values", "expression"].iter().any(|key| is_key(next, key))
}

fn is_empty_batch(headline: &str) -> bool {
    ["No dumps found", "No crashes"].contains(&headline) || headline.starts_with("No readable dumps; ")
}

fn is_text(lines: &[&str]) -> bool {
    let is_alone =
        |line: &str| is_empty_batch(line) || ["no CUDA values", "cudacore: the command left no dumps"].contains(&line);
    let has_table = |lines: &[&str]| lines.iter().any(|line| line.ends_with("  verdict, place and example"));
    match lines {
        _ if is_text_of_one_crash(lines) => true,
        [first, ..] if first.split_whitespace().eq(["thread", "frame", "path", "value"]) => true,
        [first] | [first, "", ..] if is_alone(first) => true,
        [_, ranks, "", rest @ ..] if ranks.starts_with("rank") => has_table(rest),
        [_, "", rest @ ..] => has_table(rest),
        _ => false,
    }
}

fn is_text_of_one_crash(lines: &[&str]) -> bool {
    // A long title goes on in indented lines.
    let Some(gap) = lines.iter().skip(1).position(|line| !line.starts_with("  ")) else { return false };
    let (title, ["", rest @ ..]) = lines.split_at(gap + 1) else { return false };
    let is_stack = |[heading, frame]: &[&str; 2]| {
        heading.starts_with("Th") && (frame.starts_with("  #0") || frame.starts_with("  … "))
    };
    // That of `run` may have no stack, and names its dumps at the end.
    let is_signed = |[gap, line]: &[&str; 2]| {
        let hash = line.split_once("signature v").and_then(|(_, rest)| rest.split(['-', ',']).nth(1));
        gap.is_empty() && hash.is_some_and(|hash| hash.len() == 12 && hash.bytes().all(|it| it.is_ascii_hexdigit()))
    };
    title.join(" ").contains(": ") && rest.array_windows().any(is_stack) || rest.array_windows().any(is_signed)
}

fn is_markdown(lines: &[&str]) -> bool {
    let is_headline = |line: &str| line.strip_prefix("## ").is_some_and(is_empty_batch);
    match lines {
        ["| Thread | Frame | Path | Value |" | "No CUDA values.", ..] => true,
        [first, ..] if is_headline(first) => true,
        [first, "", rest @ ..] if first.starts_with("## ") => {
            rest.iter().take(3).any(|line| line.ends_with(" Verdict | Place | Example |"))
        }
        [first, "", rest @ ..] if first.starts_with("### ") => {
            rest.iter().any(|line| line.starts_with("- signature `v"))
        }
        [first, "", fence, ..] => first.starts_with('`') && first.ends_with("`)") && fence.ends_with("```text"),
        _ => false,
    }
}

fn is_markup(lines: &[&str]) -> bool {
    match lines {
        ["<!doctype html>", rest @ ..] => rest.contains(&r#"  <p class="brand">cudacore</p>"#),
        [first, second, ..] => first.starts_with("<?xml") && second.starts_with(r#"<testsuites name="cudacore" "#),
        _ => false,
    }
}
