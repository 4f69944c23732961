//! The codes and roles by which programs read a report. The answers are in the test data's READMEs and sources.

use serde_json::{Value, json};

use crate::support::{blamed, json, list, testdata};

fn show(dump: &str) -> Value {
    json(&[&"show", &testdata(&format!("{dump}.zst"))])
}

/// The frame of a function, whether or not the C library's debug info gives it a prefix.
fn frame<'a>(thread: &'a Value, function: &str) -> &'a Value {
    let is_wanted = |frame: &&Value| frame["function"].as_str().is_some_and(|name| name.ends_with(function));
    list(&thread["frames"]).iter().find(is_wanted).unwrap_or_else(|| panic!("no {function} in {thread:#}"))
}

#[test]
fn each_cause_and_rule_has_its_code() {
    for (dump, cause, rule) in [
        ("host/solver.core", "verbose_trap", "took_signal"),
        ("host/segv.core", "null_pointer", "took_signal"),
        ("host/assert.core", "assert", "took_signal"),
        ("host/abort.core", "abort", "took_signal"),
        ("host/snapshot.core", "snapshot", "first_in_snapshot"),
        ("nvidia/pair/pair.core", "gpu_runtime_abort", "inside_gpu_call"),
        ("nvidia/assert-G.nvcudmp", "assert", "failed_on_gpu"),
        ("nvidia/misaligned-lineinfo.nvcudmp", "gpu_fault", "failed_on_gpu"),
        ("nvidia/hang-G.nvcudmp", "snapshot", "smallest_gpu_group"),
    ] {
        let crash = &show(dump)["crash"];
        assert_eq!((&crash["cause"], &crash["thread_rule"]), (&json!(cause), &json!(rule)), "{dump}");
        assert_eq!(list(&crash["notes"]).len(), list(&crash["note_codes"]).len(), "{dump}");
    }
}

#[test]
fn a_gpus_fault_evidence_notes_and_activities_have_codes() {
    let gpu = &show("nvidia/misaligned-lineinfo.nvcudmp")["crash"]["gpu"];
    assert_eq!((&gpu["fault"], &gpu["rule"]), (&json!("misaligned_address"), &json!("misaligned")));
    assert_eq!(show("nvidia/stack-G.nvcudmp")["crash"]["note_codes"][0], "stack_limit_can_be_raised");
    let hang = show("nvidia/hang-G.nvcudmp");
    let activities = Vec::from_iter(list(&hang["threads"]).iter().map(|thread| &thread["activity"]));
    assert_eq!(activities[0], "running");
    assert!(activities.contains(&&json!("waiting_at_barrier")), "{activities:?}");
}

#[test]
fn frames_have_their_kinds_and_roles() {
    let assert = show("host/assert.core");
    for (function, role) in [("abort", "abort_path"), ("__assert_fail", "abort_path"), ("element", "own")] {
        assert_eq!(frame(blamed(&assert), function)["role"], role, "{function}");
    }
    assert!(list(&blamed(&assert)["frames"]).iter().all(|frame| frame["kind"] == "native"));
    assert_eq!(blamed(&show("host/solver.core"))["frames"][0]["role"], "trap_message");

    let snapshot = show("host/snapshot.core");
    let pause = frame(blamed(&snapshot), "pause");
    assert_eq!((&pause["role"], &pause["wait"]), (&json!("wait"), &json!("signal")));
    // Its name is the program's own choice.
    let own = frame(blamed(&snapshot), "wait_for_input");
    assert_eq!((&own["role"], &own["wait"]), (&json!("own"), &Value::Null));

    let waiting = show("nvidia/pair/pair.core");
    let in_driver = |frame: &&Value| frame["module"].as_str().is_some_and(|name| name.starts_with("libcuda"));
    assert_eq!(list(&blamed(&waiting)["frames"]).iter().find(in_driver).unwrap()["role"], "gpu_call");
    assert_eq!(frame(blamed(&show("aarch64/trap.core")), "<signal handler called>")["role"], "signal_return");
}

/// `put` has returned, and only its one call site tells who called it.
#[test]
fn a_deduced_caller_is_not_passed_off_as_unwound() {
    let report = show("nvidia/returned-G.nvcudmp");
    assert_eq!(frame(blamed(&report), "put_then_work")["trust"], "deduced");
}

#[test]
fn variables_have_their_forms() {
    let form = |dump: &str, function: &str, name: &str| {
        let report = show(dump);
        let variables = list(&frame(blamed(&report), function)["variables"]);
        variables.iter().find(|variable| variable["name"] == name).unwrap()["form"].clone()
    };
    assert_eq!(form("host/abort.core", "give_up", "reason"), "string");
    assert_eq!(form("host/assert.core", "element", "index"), "scalar");
    assert_eq!(form("nvidia/illegal-G.nvcudmp", "gather", "tile"), "aggregate");
    assert_eq!(form("nvidia/illegal-G.nvcudmp", "load_at", "index"), "optimized_out");
}
