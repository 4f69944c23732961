//! `show --explain`.

use std::fs;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{assert_contains, blamed, json, list, stdout, testdata};

/// Each place that was tried for a file, as its name and outcome.
fn tried(report: &Value, wanted: &str) -> Vec<String> {
    let search = list(&report["explanation"]["files"]).iter().find(|search| search["wanted"] == wanted).unwrap();
    let describe = |file: &Value| {
        format!("{} {}", file["path"].as_str().unwrap().rsplit('/').next().unwrap(), file["outcome"].as_str().unwrap())
    };
    list(&search["tried"]).iter().map(describe).collect()
}

#[test]
fn each_file_that_was_tried_has_its_reason() {
    let folder = TempDir::new().unwrap();
    let core = folder.path().join("core");
    fs::copy(testdata("host/segv.core.zst"), &core).unwrap();
    fs::write(folder.path().join("deaths"), "#!/bin/sh\n").unwrap();
    let other = testdata("host/solver.zst");
    let report = json(&[&"show", &core, &"--exe", &other, &"--explain"]);
    let expected = ["solver.zst other_build_id", "deaths absent", "deaths not_elf", "deaths absent", "deaths.zst used"];
    assert_eq!(tried(&report, "/src/deaths"), expected);
    assert!(tried(&report, "/src/deaths.c").iter().all(|file| file == "deaths.c absent"));
    assert_eq!(
        tried(&json(&[&"show", &testdata("host/segv.core.zst"), &"--explain"]), "/src/deaths.c").last().unwrap(),
        "deaths.c used"
    );
}

#[test]
fn each_frame_and_the_blame_are_explained() {
    let dump = testdata("nvidia/returned-G.nvcudmp.zst");
    let report = json(&[&"show", &dump, &"--explain"]);
    assert_eq!(list(&report["explanation"]["frames"]).len(), list(&blamed(&report)["frames"]).len());
    let rules = Vec::from_iter(list(&report["explanation"]["rules"]).iter().map(|rule| &rule["code"]));
    assert_eq!(rules, ["failed_on_gpu", "address_overwritten"]);
    for format in ["text", "markdown"] {
        let text = stdout(&[&"show", &dump, &"--explain", &"--format", &format]);
        assert_contains(&text, "#1  deduced, as the only call");
        assert_contains(&text, "address_overwritten: the address was in");
    }
}

#[test]
fn it_only_adds_to_the_report() {
    let core = testdata("host/solver.core.zst");
    assert!(stdout(&[&"show", &core, &"--explain"]).starts_with(&stdout(&[&"show", &core])));
    let mut explained = json(&[&"show", &core, &"--explain"]);
    assert!(explained["explanation"].take().is_object());
    assert_eq!(explained, json(&[&"show", &core]));
}
