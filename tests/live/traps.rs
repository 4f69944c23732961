//! Trap messages: where they count as the cause, and where they must not.

use serde_json::Value;

use crate::gdb;
use crate::lab::Lab;
use crate::programs::{
    all_frames, assert_at_mark, assert_no_warnings, assert_stack, assert_warns, build, marked_line, own_functions, show,
};
use crate::support::{assert_contains, list};

const UBSAN: &str = "-fsanitize=undefined -fsanitize-trap=undefined";

fn build_traps(flags: &str) -> Lab {
    build(&format!("clang-22 -g {flags} {UBSAN} -c checks.cpp; gcc -g traps.c checks.o -o traps"))
}

fn crash(lab: &Lab, arguments: &str) -> Value {
    show(&lab.crash(&format!("./traps {arguments}"), "trap.core"), &[])
}

#[track_caller]
pub fn assert_verbose_trap(report: &Value, signal: &str) {
    let crash = &report["crash"];
    assert_eq!((&crash["kind"], &crash["signal"]), (&"trap".into(), &signal.into()), "{crash:#}");
    assert_eq!(crash["summary"], "check negative: A <const long int>  (a::b) must be > 0!");
    assert_eq!(crash["trap"]["category"], "check negative");
    assert_eq!(crash["trap"]["message"], "A <const long int>  (a::b) must be > 0!");
    assert_at_mark(&crash["location"], "require_positive");
}

#[track_caller]
fn assert_no_trap(report: &Value) {
    assert_eq!(report["crash"]["trap"], Value::Null);
    assert_ne!(report["crash"]["kind"], "trap");
    assert!(!report["threads"].to_string().contains("__clang_trap_msg"), "{:#}", report["threads"]);
}

fn check_both_kinds(lab: &Lab) {
    for (how, callers) in [("", &["run_check", "main"][..]), ("thread", &["run_check"])] {
        let report = crash(lab, &format!("verbose {how}"));
        assert_verbose_trap(&report, "SIGILL");
        assert_stack(&report, &[&["require_positive", "verbose"], callers].concat());
        let first = &all_frames(&report)[0];
        assert_eq!(first["function"], "__clang_trap_msg$check negative$A <const long int>  (a::b) must be > 0!");
        assert_eq!(first["line"], marked_line("checks.cpp", "require_positive"));
        assert_eq!(first["inlined"], true);
        let is_main_thread = report["crash"]["thread"].as_str() == Some(&report["process"]["pid"].to_string());
        assert_eq!((is_main_thread, list(&report["threads"]).len()), (how.is_empty(), 3 - callers.len()));

        let report = crash(lab, &format!("overflow {how}"));
        assert_eq!(report["crash"]["trap"]["category"], "Undefined Behavior Sanitizer");
        assert_contains(report["crash"]["summary"].as_str().unwrap(), "signed integer addition overflow");
        assert_stack(&report, &[&["overflow"], callers].concat());
    }
}

#[test]
fn in_the_program() {
    for flags in ["-O0", "-O2", "-O2 -gdwarf-4", "-O2 -gline-tables-only", "-O2 -gsplit-dwarf"] {
        check_both_kinds(&build_traps(flags));
    }
}

#[test]
fn in_a_library() {
    check_both_kinds(&build(&format!(
        "clang-22 -g -O2 {UBSAN} -shared -fPIC checks.cpp -o libchecks.so
        gcc -g traps.c -o traps -L. -lchecks -Wl,-rpath,$PWD"
    )));
}

#[test]
fn in_a_core_from_gdb() {
    let lab = build_traps("-O2");
    assert_verbose_trap(&show(&gdb::gcore(&lab, "./traps verbose thread", "gcore"), &[]), "SIGILL");
}

#[test]
fn behind_a_crash_handler() {
    let lab = build_traps("-O2");
    for how in ["raise-now", "raise-later", "abort", "thread-kill"] {
        assert_verbose_trap(&crash(&lab, &format!("verbose {how}")), "SIGILL");
    }
}

#[test]
fn another_signal_at_the_trap_is_not_the_trap() {
    let lab = build_traps("-O2");
    let (trapped, report) = (crash(&lab, "verbose"), crash(&lab, "verbose another"));
    assert_eq!(all_frames(&report)[0]["offset"], all_frames(&trapped)[0]["offset"]);
    assert_eq!(report["crash"]["signal"], "SIGQUIT");
    assert_no_trap(&report);
    assert_stack(&report, &["require_positive", "verbose", "run_check", "main"]);
}

#[test]
fn a_return_address_just_past_a_trap_is_not_the_trap() {
    let lab = build("clang-22 -g -O1 past_trap.cpp -o past_trap");
    let report = show(&lab.crash("./past_trap", "past.core"), &[]);
    assert_eq!(report["crash"]["signal"], "SIGSEGV");
    assert_eq!(own_functions(&report)[..2], ["crash", "checked"]);
    assert_no_trap(&report);
}

#[test]
fn merged_traps_name_the_flags_that_keep_them_apart() {
    const APART: &str = "-mllvm -enable-tail-merge=false";
    for (sanitizer, check, keeps_message, cure, verdict) in [
        ("", "merged", false, APART.to_owned(), "second: is a unit"),
        ("", "one_line", false, APART.to_owned(), "second: is a unit"),
        ("", "twice", true, APART.to_owned(), "check negative"),
        (UBSAN, "sum", false, format!("-fno-sanitize-merge {APART}"), "overflow in 'first + large'"),
    ] {
        let with = |flags: &str| {
            crash(
                &build(&format!("clang-22 -g -O2 {sanitizer} {flags} -c checks.cpp; gcc -g traps.c checks.o -o traps")),
                check,
            )
        };
        let report = with("");
        assert_eq!(report["crash"]["kind"], "trap");
        assert_eq!(report["crash"]["trap"].is_object(), keeps_message, "{check}");
        assert_warns(&report, "merged_traps", &[&format!("build with {cure}")]);
        let report = with(&cure);
        assert_contains(report["crash"]["summary"].as_str().unwrap(), verdict);
        assert_no_warnings(&report);
    }
}

#[test]
fn without_the_program_a_trap_is_only_suspected() {
    let lab = build_traps("-O2");
    let core = lab.crash("./traps verbose", "trap.core");
    lab.run("rm traps");
    let report = show(&core, &[]);
    assert_no_trap(&report);
    assert_contains(&report["crash"]["notes"].to_string(), "may be a trap");
}

#[test]
fn a_plain_trap_has_its_line_and_no_advice() {
    let report = crash(&build_traps("-O2"), "plain");
    assert_eq!((&report["crash"]["kind"], &report["crash"]["trap"]), (&"trap".into(), &Value::Null));
    assert_stack(&report, &["plain", "run_check", "main"]);
    assert_no_warnings(&report);
}

#[test]
fn a_debug_trap_has_its_own_line_though_the_pc_is_past_it() {
    for level in ["-O0", "-O2"] {
        let lab = build(&format!("clang-22 -g {level} -c checks.cpp; gcc -g traps.c checks.o -o traps"));
        for how in ["", "thread", "raise-now", "raise-later", "abort", "thread-kill"] {
            let crash = &crash(&lab, &format!("break {how}"))["crash"];
            assert_at_mark(&crash["location"], "breakpoint");
            assert_eq!([&crash["kind"], &crash["signal"]], ["trap", "SIGTRAP"], "{level} {how}");
        }
    }
}
