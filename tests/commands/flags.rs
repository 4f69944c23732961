//! Choosing, output and exit statuses.

use std::fs;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixDatagram;
use std::process::Stdio;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{assert_contains, blamed, command, json, list, refusal, stdout, testdata, text_of};

const SOLVER: &str = "testdata/host/solver.core.zst";

fn worker_id() -> String {
    json(&[&"show", &SOLVER])["threads"][1]["id"].as_str().unwrap().to_owned()
}

#[test]
fn print_looks_from_the_innermost_own_frame_outward() {
    assert_eq!(stdout(&[&"print", &SOLVER, &"value"]), "-1");
    assert_eq!(stdout(&[&"print", &SOLVER, &"steps"]), "4");
    assert_eq!(stdout(&[&"print", &SOLVER, &"start", &"--frame", &"2"]), "cuda::timed_event = {\n  handle = 0x3456\n}");
    assert_contains(&refusal(&[&"print", &SOLVER, &"steps", &"--frame", &"1"]), "no variable `steps` in frame 1");
}

#[test]
fn a_thread_can_be_chosen() {
    let id = worker_id();
    let text = stdout(&[&"show", &SOLVER, &"--thread", &id]);
    assert_contains(&text, &format!("Thread {id}\n"));
    assert_contains(&text, "worker () at pool.cpp:18");
    assert_contains(&refusal(&[&"print", &SOLVER, &"steps", &"--thread", &id]), "no variable `steps`");
}

#[test]
fn what_does_not_exist_is_refused() {
    assert_contains(&refusal(&[&"show", &SOLVER, &"--thread", &"1"]), "has no thread 1");
    assert_contains(&refusal(&[&"show", &SOLVER, &"--thread", &"main"]), "is no thread id");
    assert_contains(&refusal(&[&"show", &SOLVER, &"--frame", &"3"]), "has no frame 3");
    assert_contains(&refusal(&[&"show", &SOLVER, &"--exe", &"absent"]), "absent: no such file");
    assert_contains(&refusal(&[&"show", &SOLVER, &"--sysroot", &"README.md"]), "is not a folder");
    assert_contains(&refusal(&[&"print", &SOLVER]), "and then an expression");
}

#[test]
fn identical_stacks_are_shown_once() {
    let text = stdout(&[&"show", &SOLVER, &"--all-threads"]);
    assert_contains(&text, "\n2 threads: ");
    assert_eq!(text.matches("worker () at pool.cpp:18").count(), 1);
}

#[test]
fn locals_and_registers_come_on_request() {
    let names = |report: &Value| -> Vec<String> {
        list(&blamed(report)["frames"][2]["variables"])
            .iter()
            .map(|variable| variable["name"].as_str().unwrap().to_owned())
            .collect()
    };
    assert_eq!(names(&json(&[&"show", &SOLVER])), ["argc", "argv", "weights", "window", "grid", "start"]);
    assert!(names(&json(&[&"show", &SOLVER, &"--locals"])).contains(&"steps".to_owned()));

    // The trap follows the comparison directly, so the argument is still in its register.
    assert_contains(&stdout(&[&"show", &SOLVER, &"--registers"]), "rdi  0xffffffff");
    let outer = stdout(&[&"show", &SOLVER, &"--registers", &"--frame", &"2"]);
    assert!(outer.contains("rbp") && !outer.contains("rdi"), "{outer}");
}

#[test]
fn source_is_found_by_flag() {
    let folder = TempDir::new().unwrap();
    let core = folder.path().join("core");
    fs::copy(testdata("host/solver.core.zst"), &core).unwrap();
    let source = |flag: &str| {
        json(&[&"show", &core, &"--debug-dir", &"testdata/host", &flag, &"testdata/host/src"])["crash"]["source"].take()
    };
    assert_eq!(source("--debug-dir"), Value::Null);
    assert_eq!(source("--source-dir")["lines"][0], "  if (value < 0)");
}

#[test]
fn colour_is_off_in_a_pipe_unless_asked_for() {
    assert!(!stdout(&[&"show", &SOLVER]).contains('\x1b'));
    assert!(stdout(&[&"show", &SOLVER, &"--color", &"always"]).contains("\x1b[31m"));
    assert!(stdout(&[&"show", &"--color", &SOLVER]).contains("\x1b[31m"));
    assert!(!stdout(&[&"show", &"--color", &"never", &SOLVER]).contains('\x1b'));
    assert_eq!(command(&[&"show", &"--color=blue", &SOLVER]).output().unwrap().status.code(), Some(2));
}

#[test]
fn the_last_of_a_repeated_flag_wins() {
    assert_eq!(json(&[&"print", &SOLVER, &"value", &"--format", &"text"])["value"], "-1");
}

/// Each write to a datagram socket arrives by itself.
#[test]
fn a_report_is_written_in_one_piece() {
    let (reader, writer) = UnixDatagram::pair().unwrap();
    let mut show = command(&[&"show", &SOLVER]).stdout(OwnedFd::from(writer)).spawn().unwrap();
    let mut first = [0; 1 << 16];
    let length = reader.recv(&mut first).unwrap();
    drop(reader);
    show.wait().unwrap();
    assert_eq!(text_of(&first[..length]), stdout(&[&"show", &SOLVER]) + "\n");
}

#[test]
fn a_closed_pipe_is_no_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let output = command(&[&"show", &SOLVER]).stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &[][..]));
}

#[test]
fn completions_and_manual_pages_know_the_flags() {
    assert_contains(&stdout(&[&"completions", &"bash"]), "--all-threads");
    assert_contains(&stdout(&[&"man"]), ".TH cudacore 1");
    let folder = TempDir::new().unwrap();
    stdout(&[&"man", &folder.path()]);
    assert_contains(&fs::read_to_string(folder.path().join("cudacore-batch.1")).unwrap(), "baseline");
}
