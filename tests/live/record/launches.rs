//! Which of the recorded launches is the one in the dump.

use super::{built, compile, marked, place, record};
use crate::support::list;

#[test]
fn each_form_of_launch_is_placed() {
    let lab = built();
    for mode in ["plain", "buffered", "extended", "extended_buffered", "cooperative", "library_kernel"] {
        let run = record(&lab, &format!("./launches {mode}"));
        run.assert_launch("launches.c", mode);
        assert!(run.crash()["launch"]["captured"].is_null(), "{}", run.context());
    }
}

#[test]
fn the_per_thread_forms_are_placed_with_their_stream() {
    let lab = built();
    compile(&lab, "launches.c -DBY_LOOKUP=12080 -DCUDA_API_PER_THREAD_DEFAULT_STREAM -o per_thread");
    for mode in ["on_stream", "extended", "cooperative"] {
        let run = record(&lab, &format!("./per_thread {mode}"));
        run.assert_launch("launches.c", mode);
        // The stand-in's first stream.
        assert_eq!(run.crash()["launch"]["stream"], "0x10", "{mode}");
    }
    record(&lab, "./per_thread null_stream_synced").assert_launch("launches.c", "on_stream");
}

#[test]
fn a_launch_that_differs_from_the_dumps_does_not_fit() {
    let lab = built();
    for mode in ["other_pointer", "other_grid", "other_block", "other_name"] {
        record(&lab, &format!("./launches {mode}")).assert_no_launch_fits();
    }
    record(&lab, "./launches among_others").assert_launch("launches.c", "among_others");
}

#[test]
fn a_launch_that_was_waited_for_is_ruled_out() {
    let lab = built();
    for (mode, left) in
        [("context_synced", "on_stream"), ("stream_synced", "plain"), ("null_stream_synced", "on_stream")]
    {
        record(&lab, &format!("./launches {mode}")).assert_launch("launches.c", left);
    }
}

#[test]
fn two_lines_that_fit_are_both_offered() {
    let lab = built();
    for mode in ["twice", "other_stream_synced"] {
        let run = record(&lab, &format!("./launches {mode}"));
        let launch = &run.crash()["launch"];
        assert_eq!(launch["certainty"], "unknown", "{}", run.context());
        let mut places: Vec<_> = list(&launch["others"]).iter().chain([launch]).map(place).collect();
        places.sort();
        assert_eq!(places, [marked("launches.c", "on_stream"), marked("launches.c", "plain")], "{mode}");
    }
}

#[test]
fn launches_from_one_line_leave_no_doubt() {
    record(&built(), "./launches repeated").assert_launch("launches.c", "repeated");
}

#[test]
fn a_handle_that_is_reused_after_an_unload_is_a_new_function() {
    record(&built(), "./launches reloaded").assert_launch("launches.c", "reloaded");
}

#[test]
fn the_last_of_200_000_launches_is_placed() {
    record(&built(), "./launches late").assert_launch("launches.c", "late");
}
