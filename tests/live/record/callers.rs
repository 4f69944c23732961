//! The launch's stack and thread, wherever the call came from.

use super::{LINKED, Run, built, compile, files, marked, record};
use crate::support::assert_contains;

#[track_caller]
fn assert_guilty(run: &Run) {
    run.assert_launch("callers.c", "guilty");
    assert_contains(&run.stderr, &format!("launched by {}\n", run.crash()["launch"]["thread"].as_str().unwrap()));
}

#[test]
fn optimised_stacks_are_unwound_without_frame_pointers() {
    let lab = built();
    for (name, flags) in [("movable", "-fPIE -pie"), ("fixed", "-fno-PIE -no-pie")] {
        compile(&lab, &format!("callers.c -O2 -fomit-frame-pointer {flags} {LINKED} -o {name}"));
        let run = record(&lab, &format!("./{name} nested"));
        assert_guilty(&run);
        run.assert_stack(&["guilty", "inner", "nested"].map(|function| marked("callers.c", function)));
    }
}

#[test]
fn a_function_that_aligns_its_stack_keeps_its_callers() {
    let lab = built();
    compile(&lab, &format!("callers.c -O2 -mforce-drap {LINKED} -o aligning"));
    assert_contains(&lab.run("readelf --debug-dump=frames aligning"), "DW_CFA_def_cfa_expression (DW_OP_breg6");
    let expected = ["guilty", "aligned", "realigned"].map(|function| marked("callers.c", function));
    record(&lab, "./aligning realigned").assert_stack(&expected);
}

#[test]
fn a_library_that_was_loaded_later_is_placed() {
    let run = record(&built(), "./callers plugin");
    run.assert_launch("plugin.c", "launch_from_plugin");
    run.assert_stack(&[marked("plugin.c", "launch_from_plugin"), marked("callers.c", "plugin")]);
}

#[test]
fn the_launching_thread_is_named_after_it_has_ended() {
    let lab = built();
    for mode in ["ended_thread", "many_threads"] {
        assert_guilty(&record(&lab, &format!("./callers {mode}")));
    }
}

#[test]
fn coroutines_and_signal_handlers_may_launch() {
    let lab = built();
    for mode in ["coroutine", "handler", "handler_stack", "interrupted"] {
        assert_guilty(&record(&lab, &format!("./callers {mode}")));
    }
}

#[test]
fn a_forked_child_and_its_parent_have_separate_records() {
    let lab = built();
    for mode in ["child_exits", "child_crashes"] {
        let run = record(&lab, &format!("./callers {mode}"));
        assert_guilty(&run);
        // The first thread launches, so its ID is the PID.
        let ending = format!(".{}.record.zst", run.crash()["launch"]["thread"].as_str().unwrap());
        let records = files(&lab, ".record");
        assert!(records.len() == 1 && records[0].ends_with(&ending), "{mode}: {records:?}");
    }
}
