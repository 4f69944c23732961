//! Secrets stay out of reports, and the rest of the command line and the values stays in.

use std::fs;

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{build, frame_of, marked_line, print, show};
use crate::support::{assert_contains, list, stdout};

const CUDACORE: &str = env!("CARGO_BIN_EXE_cudacore");
/// The quote, the backslash and the run of one letter are all spelled otherwise in a value's text.
const VARIABLES: &str = r#"HF_TOKEN='env-s3cr3t-Q"z\AAAAAAAAAAAAAA7' DATABASE_URL=postgres://ann:url-s3cr3t@db/main"#;
const FLAGS: &str = "--password 'two s3cr3t words' --api-key=flag-s3cr3t --max-tokens 128 --model a-name-that-takes-the-line-past-80-bytes";
const MASKED_FLAGS: &str =
    "--password <masked> --api-key=<masked> --max-tokens 128 --model a-name-that-takes-the-line-past-80-bytes";

fn crashed(compiler: &str, how: &str) -> (Lab, std::path::PathBuf) {
    let lab = build(&format!("{compiler} -g secrets.cpp -o app -pthread"));
    let core = lab.crash(&format!("env {VARIABLES} ./app {how} {FLAGS}"), "crash");
    (lab, core)
}

#[track_caller]
fn assert_no_secret(text: &str) {
    let line = text.lines().find(|line| ["s3cr", "repeats 14", "51 '3'", "251"].iter().any(|part| is_in(line, part)));
    assert_eq!(line, None);
}

/// A number may be part of any address or ID.
fn is_in(line: &str, part: &str) -> bool {
    if part == "251" { line.contains("] = 251") } else { line.contains(part) }
}

fn value<'a>(report: &'a Value, function: &str, name: &str) -> &'a str {
    let variable = list(&frame_of(report, function)["variables"]).iter().find(|variable| variable["name"] == name);
    variable.unwrap()["value"].as_str().unwrap()
}

#[test]
fn no_format_has_a_secret_unless_it_is_asked_for() {
    for (compiler, how) in [("g++", "store"), ("g++ -O2 -static", "throw"), ("clang++-22 -stdlib=libc++", "assert")] {
        let (_lab, core) = crashed(compiler, how);
        let formats = ["text", "json", "markdown", "junit", "html"].map(|format| ("batch", format));
        for (command, format) in formats[..3].iter().map(|&(_, format)| ("show", format)).chain(formats) {
            let output = stdout(&[&command, &core, &"--format", &format, &"--all-threads", &"--locals"]);
            assert_no_secret(&output);
            assert_contains(&output, "secrets.cpp");
        }
        let (masked, whole) = (show(&core, &[]), show(&core, &[&"--show-secrets"]));
        assert_eq!(masked["process"]["command"], format!("./app {how} {MASKED_FLAGS}"));
        assert_eq!(whole["process"]["command"], format!("./app {how} {}", FLAGS.replace('\'', "")));
        assert_eq!(masked["crash"]["signature"], whole["crash"]["signature"]);
    }
}

#[test]
fn only_the_secret_part_of_a_value_goes() {
    let (_lab, core) = crashed("g++", "store");
    let report = show(&core, &[&"--locals"]);
    assert_eq!(value(&report, "send", "token"), "50257");
    assert_eq!(value(&report, "send", "message"), r#""refused <masked> by postgres://ann:<masked>@db/main""#);
    assert_contains(value(&report, "main", "login"), r#" "ann", password = "<masked>", port = 5432}"#);
    assert_contains(value(&report, "main", "headers"), r#"["Accept"] = "text/plain", ["Authorization"] = "<masked>""#);
    assert_contains(value(&report, "main", "words"), r#""--password", [1] = "<masked>", [2] = "international"}"#);
    assert_eq!(value(&report, "main", "raw").matches("<masked>").count(), 12);
    assert_eq!(report["crash"]["source"]["first_line"], marked_line("secrets.cpp", "key"));
    assert_eq!(report["crash"]["source"]["lines"][0], r#"  const char* api_key = "<masked>"; // in key"#);

    assert_eq!(print(&core, "late", &[]), r#""late-s3cr3t-by-setenv""#);
    assert_contains(&stdout(&[&"show", &core, &"--show-secrets"]), "s3cr3t-in-source");
}

#[test]
fn a_saved_report_is_masked_when_it_is_merged() {
    let (lab, core) = crashed("g++", "store");
    let saved = lab.write("saved.json", show(&core, &[&"--show-secrets", &"--locals"]).to_string());
    let merged = stdout(&[&"batch", &saved, &"--format", &"json"]);
    for secret in ["flag-s3cr3t", "url-s3cr3t", "s3cr3t-in-source", "map-s3cr3t", r#"password = \"member"#] {
        assert!(!merged.contains(secret), "{secret}");
        assert_contains(&stdout(&[&"batch", &saved, &"--format", &"json", &"--show-secrets"]), secret);
    }
}

#[test]
fn run_masks_a_snapshot_and_a_death_that_left_none() {
    let lab = build("g++ -g secrets.cpp -o app -pthread");
    let run = |job: &str| lab.run(&format!("{VARIABLES} {CUDACORE} run --locals --format json -o - -- {job} || true"));
    let (snapshot, bare) =
        (run(&format!("./app store {FLAGS}")), run("sh -c 'kill -9 $$' job url-s3cr3t --api-key=flag-s3cr3t"));
    assert_no_secret(&snapshot);
    assert_contains(&snapshot, MASKED_FLAGS);
    assert_contains(&bare, r#""sh -c kill -9 $$ job <masked> --api-key=<masked>""#);
}

/// The first thread's stack is at the end of a core, and the environment is at the end of that.
#[test]
fn a_core_that_lost_its_environment_marks_the_cut_command_and_masks_random_words() {
    let lab = build("g++ -g secrets.cpp -o app -pthread");
    let secret = "s3cr3t9f8e7d6c5b4a39281706";
    let core = lab.crash(&format!("env HF_TOKEN={secret} ./app throw {}", "a-long-argument ".repeat(9)), "crash");
    let mut bytes = fs::read(&core).unwrap();
    bytes.truncate(memchr::memmem::rfind(&bytes, b"./app\0throw\0").unwrap());
    fs::write(&core, bytes).unwrap();
    let report = show(&core, &[&"--locals"]);
    let command = report["process"]["command"].as_str().unwrap();
    assert!(command.starts_with("./app throw a-long-argument") && command.ends_with('…'), "{command}");
    assert!(value(&report, "main", "wide").contains("<masked>") && !report.to_string().contains(&secret[..12]));
}

#[test]
fn the_command_line_is_whole_whatever_the_program_did_to_it() {
    let long = "word ".repeat(40);
    let lab = Lab::new();
    lab.write(
        "edit.c",
        "#include <stdlib.h>\nint main(int n, char **v) { char *last = v[n - 1]; v[n - 1] = v[1]; v[1] = last;
        unsetenv(\"FIRST\"); abort(); }",
    );
    lab.run("gcc edit.c -o edit; musl-gcc -static edit.c -o musl");
    for start in ["env -i ./edit", "env -i FIRST=1 SECOND=2 ./edit", "env -i FIRST=1 ./musl"] {
        let core = lab.crash(&format!("{start} {long} n=1"), "crash");
        assert_eq!(show(&core, &[])["process"]["command"], format!("{} {long}n=1", start.rsplit(' ').next().unwrap()));
    }
}
