//! A kernel of a graph has two places: where it was captured, and where the graph was launched.

use super::{Run, built, compile, marked, place, record};

#[track_caller]
fn assert_captured_in(run: &Run, function: &str) {
    run.assert_launch("graphs.c", "replay");
    assert_eq!(place(&run.crash()["launch"]["captured"]), marked("graphs.c", function), "{}", run.context());
}

#[test]
fn a_replay_names_the_line_that_put_the_kernel_in_the_graph() {
    let lab = built();
    compile(&lab, "graphs.c -DBY_LOOKUP=12080 -DCUDA_API_PER_THREAD_DEFAULT_STREAM -o per_thread");
    for (job, function) in [
        ("graphs captured", "capture"),
        ("graphs synced_before_replay", "capture"),
        ("graphs cloned", "capture"),
        ("graphs node", "node"),
        ("graphs kernel_node", "kernel_node"),
        ("graphs old_node", "old_node"),
        ("per_thread captured", "capture"),
        ("per_thread kernel_node", "kernel_node"),
    ] {
        assert_captured_in(&record(&lab, &format!("./{job}")), function);
    }
}

#[test]
fn graphs_that_had_the_same_handle_are_told_apart() {
    let lab = built();
    for (mode, function) in
        [("first_of_handle", "capture"), ("second_of_handle", "capture_twin"), ("exec_reused", "capture_twin")]
    {
        assert_captured_in(&record(&lab, &format!("./graphs {mode}")), function);
    }
}

#[test]
fn a_capture_alone_launches_nothing() {
    record(&built(), "./graphs never_replayed").assert_no_launch_fits();
}

#[test]
fn a_graphs_own_memory_is_not_called_freed() {
    let run = record(&built(), "./graphs own_memory");
    assert_captured_in(&run, "own_memory");
    assert!(run.crash()["why"]["code"] != "freed" && run.crash()["allocation"]["freed"].is_null(), "{}", run.context());
}
