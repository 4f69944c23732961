//! Each kind of death, in JSON.

use serde_json::{Value, json};

use crate::support::{blamed, frames, json, list, testdata};

fn report(name: &str) -> Value {
    json(&[&"show", &testdata(&format!("host/{name}.core.zst"))])
}

#[track_caller]
fn assert_crash(name: &str, kind: &str, signal: Value, function: &str, line: u32) -> Value {
    let crash = report(name)["crash"].take();
    assert_eq!((&crash["kind"], &crash["signal"]), (&json!(kind), &signal));
    assert_eq!((&crash["location"]["function"], &crash["location"]["line"]), (&json!(function), &json!(line)));
    crash
}

#[test]
fn a_verbose_trap_is_frame_zero_at_the_users_line() {
    let crash = assert_crash("solver", "trap", json!("SIGILL"), "check_value", 4);
    assert_eq!(crash["trap"], json!({"category": "check negative", "message": "Value must be non-negative!"}));
    let report = report("solver");
    let expected = ["__clang_trap_msg$check negative$Value must be non-negative!:4", "check_value:4", "main:29"];
    assert_eq!(frames(blamed(&report)), expected);
    assert_eq!(blamed(&report)["frames"][0]["inlined"], true);
    for worker in &list(&report["threads"])[1..] {
        assert!(frames(worker).contains(&"worker:18".to_owned()), "{worker:#}");
    }
    assert_eq!(list(&report["threads"]).len(), 3);
}

#[test]
fn a_sanitizer_trap_gives_its_reason() {
    let crash = assert_crash("overflow", "trap", json!("SIGILL"), "accumulate", 15);
    assert_eq!(crash["summary"], "Undefined Behavior Sanitizer: signed integer addition overflow in 'total + amount'");
}

#[test]
fn a_fault_gives_its_address() {
    let crash = assert_crash("segv", "signal", json!("SIGSEGV"), "next_weight", 19);
    assert_eq!((&crash["address"], &crash["signal_code"]), (&json!("0x10"), &json!("SEGV_MAPERR")));
}

#[test]
fn an_assert_gives_its_text() {
    let assert = &assert_crash("assert", "assert", json!("SIGABRT"), "element", 23)["assert"];
    assert_eq!(assert["expression"], "index < count && \"index out of range\"");
    assert_eq!((&assert["file"], &assert["line"]), (&json!("deaths.c"), &json!(23)));
}

#[test]
fn an_abort_is_blamed_on_its_caller() {
    assert_crash("abort", "abort", json!("SIGABRT"), "give_up", 28);
}

#[test]
fn a_debuggers_core_of_a_healthy_process_is_a_snapshot() {
    assert_crash("snapshot", "snapshot", Value::Null, "wait_for_input", 32);
}
