//! Cores from an AArch64 kernel, with signed return addresses.

use serde_json::Value;

use crate::support::{blamed, json, list, stdout, testdata};

fn show(core: &str) -> Value {
    json(&[&"show", &testdata("aarch64").join(core)])
}

fn own_functions(report: &Value) -> Vec<&str> {
    let own = list(&blamed(report)["frames"]).iter().filter(|frame| frame["own"] == true);
    own.map(|frame| frame["function"].as_str().unwrap()).collect()
}

#[test]
fn frames_and_thread_locals() {
    let report = show("app.core.zst");
    assert_eq!([&report["process"]["architecture"], &report["crash"]["address"]], ["aarch64", "0x10"]);
    assert_eq!(own_functions(&report), ["finish", "step_job", "run_job", "main"]);
    for (name, value) in [("job->size", "42"), ("app_ticket", "6"), ("part_depth", "21")] {
        assert_eq!(stdout(&[&"print", &testdata("aarch64/app.core.zst"), &name]), value);
    }
}

#[test]
fn a_trap_behind_a_handler() {
    let crash = &show("trap.core.zst")["crash"];
    assert_eq!([&crash["signal"], &crash["trap"]["category"]], ["SIGTRAP", "check negative"]);
    assert_eq!(crash["location"]["function"], "require_positive");
}

#[test]
fn a_fault_that_was_raised_again_keeps_its_address() {
    let report = show("handler.core.zst");
    assert_eq!([&report["crash"]["signal"], &report["crash"]["address"]], ["SIGSEGV", "0x1234"]);
    assert_eq!(own_functions(&report), ["fault", "run", "main"]);
    assert_eq!(list(&report["warnings"]).len(), 0);
}
