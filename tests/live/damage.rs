//! Cores that the kernel cut short or filtered.

use crate::programs::{
    all_frames, assert_app, assert_at_mark, assert_stack, assert_warns, build, build_app, print, show,
};
use crate::support::{refusal, warnings};

fn filtered(filter: u32) -> String {
    format!("bash -c 'echo {filter:#x} > /proc/self/coredump_filter; exec ./app'")
}

#[test]
fn a_size_limit_leaves_the_fault_and_says_what_is_missing() {
    let lab = build(&build_app("gcc"));
    lab.run("(ulimit -c 48; ./app) || mv core* cut.core");
    let report = show(&lab.path("cut.core"), &[]);
    assert_warns(&report, "truncated", &["missing", "ulimit -c"]);
    assert_at_mark(&report["crash"]["location"], "finish");
    assert_eq!(print(&lab.path("cut.core"), "launches", &[]), "4");
    assert_eq!(print(&lab.path("cut.core"), "step", &[]), "<not in dump>");
}

#[test]
fn gcore_writes_its_threads_last_so_a_cut_loses_them() {
    let lab = build(&build_app("gcc"));
    let core = crate::gdb::gcore(&lab, "./app", "gcore");
    assert_app(&core, &[]);
    lab.run("truncate -s 100k gcore");
    crate::support::assert_contains(&refusal(&[&"show", &core]), "cut short");
}

#[test]
fn filters_that_keep_private_memory_give_the_whole_answer() {
    let lab = build(&build_app("gcc"));
    for (filter, has_build_ids) in [(0x01, false), (0x03, false), (0x11, true), (0x05, true), (0x1ff, true)] {
        let report = assert_app(&lab.crash(&filtered(filter), "filtered.core"), &[]);
        match has_build_ids {
            true => assert_eq!(warnings(&report, "unverified_file"), [""; 0]),
            false => assert_warns(&report, "unverified_file", &["coredump_filter"]),
        }
        assert_stack(&report, &crate::programs::APP_STACK);
    }
}

#[test]
fn filters_that_drop_private_memory_invent_nothing() {
    let lab = build(&build_app("gcc"));
    for filter in [0x00, 0x10, 0x32] {
        let core = lab.crash(&filtered(filter), "filtered.core");
        let report = show(&core, &[]);
        assert_at_mark(&report["crash"]["location"], "finish");
        assert_eq!(all_frames(&report).len(), 1);
        assert_warns(&report, "broken_stack", &["not in the dump", "coredump_filter"]);
        // The program's file has 3 there.
        assert_eq!(print(&core, "launches", &[]), "<not in dump>");
    }
}
