//! NVIDIA GPU dumps. `testdata/nvidia/README.md` has the right answers.

mod addresses;
mod causes;
mod code;
mod damage;
mod devices;
mod dump_file;
mod exceptions;
mod expressions;
mod pair;
mod source;
#[path = "../support/mod.rs"]
mod support;
mod variables;
mod verdicts;

use std::path::PathBuf;

use serde_json::Value;

fn sample(name: &str) -> PathBuf {
    support::testdata(&format!("nvidia/{name}.nvcudmp.zst"))
}

fn show(name: &str) -> Value {
    support::json(&[&"show", &sample(name)])
}

/// `2/5 2/7-9`, for block 2's threads 5, 7, 8 and 9. Positions with a y or z are written in full.
fn ranges(ranges: &Value) -> String {
    let position = |value: &Value| match support::list(value) {
        [x, y, z] if y == 0 && z == 0 => x.to_string(),
        _ => value.to_string(),
    };
    let range = |range: &Value| {
        let last = if range["count"] == 1 { String::new() } else { format!("-{}", position(&range["last"])) };
        format!("{}/{}{last}", position(&range["block"]), position(&range["first"]))
    };
    support::list(ranges).iter().map(range).collect::<Vec<_>>().join(" ")
}

/// `proven 2/5`, or `unknown 2/0-31` with the suspects.
fn blame(report: &Value) -> String {
    let gpu = &report["crash"]["gpu"];
    let certainty = gpu["certainty"].as_str().unwrap();
    let (named, empty) = if certainty == "unknown" { ("suspects", "guilty") } else { ("guilty", "suspects") };
    assert_eq!(ranges(&gpu[empty]), "");
    assert_eq!(gpu["thread"], gpu["guilty"][0]["first"]);
    assert_eq!(gpu["block"], gpu[named][0]["block"]);
    format!("{certainty} {}", ranges(&gpu[named])).trim_end().to_owned()
}

/// Whether the report names the threads in `truth`, such as `2/5 2/7-9`. After a `?` it may name fewer, or only suspects.
fn is_true_to(report: &Value, truth: &str) -> bool {
    let found = blame(report);
    let (certainty, named) = found.split_once(' ').unwrap_or((&found, ""));
    let Some(truth) = truth.strip_prefix("? ") else { return certainty != "unknown" && named == truth };
    let threads = |ranges: &str| {
        let each = |range: &str| {
            let (block, threads) = range.split_once('/').unwrap();
            let (first, last) = threads.split_once('-').unwrap_or((threads, threads));
            Vec::from_iter(
                (first.parse::<u32>().unwrap()..=last.parse().unwrap()).map(|thread| (block.to_owned(), thread)),
            )
        };
        ranges.split_whitespace().flat_map(each).collect::<std::collections::HashSet<_>>()
    };
    let may_have_exited =
        report["crash"]["gpu"]["evidence"].as_str().is_some_and(|evidence| evidence.contains("exited"));
    match certainty {
        "unknown" => named.is_empty() || may_have_exited || !threads(named).is_disjoint(&threads(truth)),
        _ => threads(named).is_subset(&threads(truth)),
    }
}
