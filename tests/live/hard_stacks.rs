//! Stacks that plain unwinding does not get through.

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{
    all_frames, assert_at_mark, assert_no_warnings, assert_warns, build, frame_of, own_frames, own_functions, show,
};
use crate::support::assert_contains;

pub fn build_stacks(compiler: &str, bare_flags: &str) -> Lab {
    build(&format!(
        "{compiler} -O1 -fno-asynchronous-unwind-tables -fno-unwind-tables {bare_flags} -c bare.c
        {compiler} -g -w stacks.c bare.o -o stacks"
    ))
}

fn crash(lab: &Lab, how: &str) -> Value {
    show(&lab.crash(&format!("prlimit --stack=1048576 ./stacks {how}"), "stack.core"), &[])
}

#[test]
fn a_call_through_null_keeps_its_caller() {
    let report = crash(&build_stacks("gcc", ""), "null");
    assert_eq!([&all_frames(&report)[0]["pc"], &report["crash"]["address"]], ["0x0", "0x0"]);
    assert_eq!(own_functions(&report), ["null_call", "run", "main"]);
    assert_at_mark(&report["crash"]["location"], "null_call");
    assert_contains(report["crash"]["summary"].as_str().unwrap(), "null");
}

#[test]
fn a_stop_in_a_plt_stub_keeps_its_callers() {
    let lab = build("clang-22 -g -O1 -fuse-ld=lld stub.c -o stub");
    assert_eq!(own_functions(&show(&lab.crash("./stub", "stub.core"), &[])), ["?", "through_stub", "main"]);
}

#[test]
fn the_verdict_is_the_fault_behind_a_handler() {
    for compiler in ["gcc", "musl-gcc"] {
        let lab = build_stacks(compiler, "");
        for (how, handlers) in [("handler-now", &["raise_again"][..]), ("handler-later", &[])] {
            let report = crash(&lab, how);
            assert_eq!([&report["crash"]["signal"], &report["crash"]["address"]], ["SIGSEGV", "0x1234"], "{how}");
            assert_at_mark(&report["crash"]["location"], "fault");
            assert_eq!(own_functions(&report), [handlers, &["fault", "run", "main"]].concat());
        }
        let report = crash(&lab, "give-up");
        assert_eq!(report["crash"]["kind"], "abort");
        assert_at_mark(&report["crash"]["location"], "give_up");
    }
}

#[test]
fn an_overflow_is_named_and_folded_with_both_ends_kept() {
    let lab = build_stacks("gcc", "");
    for (how, outermost) in [
        ("recurse", &["recurse", "run", "main"][..]),
        ("thread", &["recurse"]),
        ("recurse,handler-now", &["recurse", "run", "main"]),
        ("recurse,handler-later", &["recurse", "run", "main"]),
        ("recurse,no-room", &["recurse", "run", "main"]),
    ] {
        let report = crash(&lab, how);
        assert_eq!(report["crash"]["stack_overflow"], true, "{how}");
        assert_contains(&report["crash"]["summary"].as_str().unwrap().to_lowercase(), "stack overflow");
        assert!(own_functions(&report).ends_with(outermost), "{how}: {:?}", own_functions(&report));
        assert!(own_frames(&report).len() < 10);
        // A turn of the cycle takes 64 bytes of the 1 MiB.
        let turns: Vec<_> = all_frames(&report).iter().filter_map(|frame| frame["repeats"].as_u64()).collect();
        assert!(turns.len() == 2 && turns.iter().all(|turns| (15_000..=16_384).contains(turns)), "{turns:?}");
        assert_no_warnings(&report);
    }
}

#[test]
fn recursion_with_no_fixed_cycle_is_folded_too() {
    let report = crash(&build_stacks("gcc", ""), "wander");
    assert_eq!(report["crash"]["stack_overflow"], true);
    assert!(own_functions(&report).ends_with(&["wander", "wander", "run", "main"]) && own_frames(&report).len() < 6);
    // A call takes 16 bytes of the 1 MiB.
    let calls: u64 = all_frames(&report).iter().filter_map(|frame| frame["repeats"].as_u64()).sum();
    assert!((60_000..=65_536).contains(&calls), "{calls}");
}

#[test]
fn a_call_into_data_blames_the_caller() {
    let report = crash(&build_stacks("gcc -O1 -fno-inline", ""), "data");
    assert_at_mark(&report["crash"]["location"], "call_data");
    assert_contains(report["crash"]["summary"].as_str().unwrap(), "not code");
}

#[test]
fn one_huge_frame_is_an_overflow_too() {
    let report = crash(&build_stacks("gcc", ""), "huge");
    assert_eq!(report["crash"]["stack_overflow"], true);
    assert_eq!(own_functions(&report), ["huge_frame", "run", "main"]);
}

#[test]
fn a_smashed_stack_is_named_and_what_lies_beyond_is_marked() {
    let lab = build_stacks("gcc", "");
    for (how, innermost) in [("smash", &["fault", "smash"][..]), ("smash,return", &["smash"])] {
        let report = crash(&lab, how);
        assert_eq!(report["crash"]["summary"].to_string().contains("overwritten"), how.ends_with("return"));
        assert_warns(&report, "broken_stack", &["0x4141414141414141", "overwritten"]);
        assert_eq!(own_functions(&report), [innermost, &["run", "main"]].concat());
        assert_eq!(frame_of(&report, "run")["trust"], "scan");
    }
}

#[test]
fn code_without_unwind_tables_is_crossed_by_marked_guesses() {
    for (flags, trust) in [("-fno-omit-frame-pointer", "frame_pointer"), ("-fomit-frame-pointer", "scan")] {
        let report = crash(&build_stacks("gcc", flags), "bare");
        assert_eq!(own_functions(&report), ["fault", "bare_inner", "bare", "through_bare", "run", "main"]);
        assert_eq!(frame_of(&report, "bare_inner")["trust"], "cfi");
        assert_eq!([&frame_of(&report, "bare")["trust"], &frame_of(&report, "through_bare")["trust"]], [trust; 2]);
        assert_at_mark(frame_of(&report, "through_bare"), "through_bare");
        assert_warns(&report, "guessed_frames", &["unwind information"]);
    }
}

#[test]
fn debug_frame_serves_where_eh_frame_is_missing() {
    let report = crash(&build_stacks("gcc", "-g"), "bare");
    assert_eq!(own_functions(&report), ["fault", "bare_inner", "bare", "through_bare", "run", "main"]);
    assert_no_warnings(&report);
}
