//! `run --timeout`, on jobs that hang.

use serde_json::Value;

use super::{built, dumps, only_crash, places, run, run_under};
use crate::lab::Lab;
use crate::support::{assert_contains, json, list};

#[test]
fn a_time_out_takes_a_core_of_each_rank_and_leaves_nothing_running() {
    let lab = built();
    let script = "for mode in wait wait odd deaf; do ./job $mode & echo $! >>pids; done; (setsid ./job wait & echo $! >>pids); wait";
    let (output, batch) = run(&lab, "--timeout 2s", script);
    assert_eq!(output.status.code(), Some(124));
    assert_eq!(places(&batch), ["1 load_batch", "4 all_reduce"]);
    assert_eq!(batch["groups"][0]["odd"], true);
    assert_eq!(batch["groups"][0]["summary"], "timed out after 2s");
    assert!(list(&batch["groups"]).iter().all(|group| group["example"]["crash"]["cause"] == "timed_out"));
    assert_eq!((&batch["jobs"][0]["status"], &batch["jobs"][0]["timed_out"]), (&124.into(), &true.into()));
    assert_eq!(lab.run("for pid in $(cat pids); do [ -e /proc/$pid ] || echo ended; done"), "ended\n".repeat(5));
}

#[test]
fn a_hang_is_one_group_whatever_its_ranks_do_with_sigabrt() {
    let script = "for mode in wait stubborn blocks catches passes exits lingers; do ./job $mode & done; wait";
    let (_, batch) = run(&built(), "--timeout 3s", script);
    assert_eq!(places(&batch), ["7 all_reduce"]);
    assert_eq!(batch["groups"][0]["summary"], "timed out after 3s");
}

#[test]
fn the_snapshot_itself_says_that_it_timed_out() {
    let lab = built();
    run(&lab, "--timeout 2s", "./job passes only");
    std::fs::rename(&dumps(&lab)[0], lab.path("renamed")).unwrap();
    let crash = &json(&[&"show", &lab.path("renamed")])["crash"];
    assert_eq!((&crash["summary"], &crash["cause"]), (&"timed out after 2s".into(), &"timed_out".into()));
    assert_eq!((&crash["signal"], &crash["location"]["function"]), (&Value::Null, &"all_reduce".into()));
}

/// pytest switches `faulthandler` on.
#[test]
fn python_ranks_are_placed_by_their_lines_whatever_their_signal_handlers() {
    let lab = Lab::new();
    let source = "import os, signal, sys, threading, time
def all_reduce(): time.sleep(99)
def load_batch(): os.read(os.pipe()[0], 1)
def logger(): signal.pause()
threading.Thread(target=logger).start()
if sys.argv[1] == 'exits': signal.signal(signal.SIGABRT, lambda *_: os._exit(0))
load_batch() if sys.argv[1] == 'odd' else all_reduce()";
    lab.write("rank.py", source);
    let script = "for mode in wait exits odd; do /usr/bin/python3 -X faulthandler rank.py $mode & done
        /usr/bin/python3 rank.py wait; wait";
    let (_, batch) = run(&lab, "--timeout 5s", script);
    assert_eq!(places(&batch), ["1 load_batch", "3 all_reduce"]);
    assert_eq!(marks(&batch), [(1, true, 0), (3, false, 0)]);
    assert!(list(&batch["groups"]).iter().all(|group| group["summary"] == "timed out after 5s"));
}

/// Each group's count, whether it is odd, and its generations.
fn marks(batch: &Value) -> Vec<(u64, bool, u64)> {
    let marks = |it: &Value| (it["count"].as_u64().unwrap(), it["odd"] == true, it["generations"].as_u64().unwrap());
    let mut marks: Vec<_> = list(&batch["groups"]).iter().map(marks).collect();
    marks.sort();
    marks
}

#[test]
fn a_launcher_that_forks_its_ranks_is_not_compared_with_them() {
    for (launch, expected) in [
        ("wait aala", &[(1, false, 1), (1, true, 0), (3, false, 0)][..]),
        ("poll aaaa", &[(1, false, 1), (4, false, 0)]),
        ("rank ala", &[(1, true, 0), (3, false, 0)]),
    ] {
        let lab = built();
        let (_, batch) = run(&lab, "--timeout 2s", &format!("./job launch {launch}"));
        assert_eq!(marks(&batch), expected, "{launch}");
        for later in ["dumps", "report.json"] {
            assert_eq!(marks(&json(&[&"batch", &lab.path(later)])), expected, "{launch}, from {later}");
        }
    }
}

#[test]
fn pythons_launcher_and_its_resource_tracker_are_not_ranks() {
    let lab = Lab::new();
    let source = "import multiprocessing, os, time
def rank(number): os.read(os.pipe()[0], 1) if number == 2 else time.sleep(99)
if __name__ == '__main__':
    ranks = [multiprocessing.get_context('spawn').Process(target=rank, args=[number]) for number in range(4)]
    for process in ranks: process.start()
    ranks[0].join(99)";
    lab.write("launch.py", source);
    let (_, batch) = run(&lab, "--timeout 8s", "/usr/bin/python3 launch.py");
    assert_eq!(marks(&batch), [(1, false, 1), (1, true, 0), (3, false, 0)]);
}

#[test]
fn a_time_out_needs_no_signal_and_no_core_limit() {
    let script = "./job wait & ./job exits only & (ulimit -c 0; exec ./job wait) & wait";
    assert_eq!(places(&run(&built(), "--timeout 2s", script).1), ["3 all_reduce"]);
}

#[test]
fn a_crash_before_the_time_out_is_reported_beside_the_hang() {
    let lab = built();
    let (output, batch) = run(&lab, "--timeout 2s", "./job null; ./job wait");
    let mut places = places(&batch);
    places.sort();
    assert_eq!((output.status.code(), places), (Some(124), vec!["1 all_reduce".into(), "1 write_null".into()]));
    assert_eq!(only_crash(&run(&lab, "--timeout 1s", "while :; do :; done").1)["cause"], "timed_out");
}

#[test]
fn a_time_out_leaves_out_idle_filters_unless_they_are_all_there_is() {
    let lab = built();
    for (script, command) in [
        ("./job wait | cat | tee log | while read line; do :; done", "./job wait"),
        ("cp job sort; ./sort wait | cat", "./sort wait"),
        ("mkfifo silent; exec cat silent", "cat silent"),
    ] {
        let (_, batch) = run(&lab, "--timeout 2s", script);
        let commands = list(&batch["groups"]).iter().map(|group| &group["example"]["process"]["command"]);
        assert_eq!(commands.collect::<Vec<_>>(), [command]);
    }
}

#[test]
fn a_script_that_hangs_is_named_with_what_it_waits_for() {
    let lab = Lab::new();
    lab.write("serve.sh", "mkfifo silent; cat silent | tee log");
    lab.write("poll.sh", "sleep 600; true");
    let (_, batch) = run(&lab, "--timeout 2s", "bash -e serve.sh & sh ./poll.sh; wait");
    let examples = list(&batch["groups"]).iter().map(|group| &group["example"]);
    let mut said =
        Vec::from_iter(examples.map(|it| format!("{} {}", it["process"]["command"], it["crash"]["notes"][0])));
    said.sort();
    assert_contains(&said[0], r#""bash -e serve.sh" "The script was waiting for `"#);
    assert!(said[0].contains("`cat silent`") && said[0].contains("`tee log`"), "{said:?}");
    assert_eq!(said[1], r#""sh ./poll.sh" "The script was waiting for `sleep 600`, so there is no dump.""#);
    assert!(dumps(&lab).is_empty());
}

/// CUDA does not start where it cannot make its pipe.
#[test]
fn the_folder_for_the_drivers_pipes_lasts_as_long_as_a_process_may_need_it() {
    let lab = Lab::new();
    let folder_is_left = |script: &str| {
        let script = format!("dirname $CUDA_COREDUMP_PIPE >folder; {script}");
        run_under(&lab, &format!("env TMPDIR={}", lab.path("").display()), "--timeout 100s", &script);
        std::path::Path::new(lab.run("cat folder").trim()).is_dir()
    };
    assert!(!folder_is_left("true"));
    assert!(folder_is_left("sleep 100 >/dev/null 2>&1 & echo $! >pid"));
    lab.run("kill $(cat pid)");
}

#[test]
fn sigxcpu_times_a_job_out_at_once() {
    let lab = built();
    let script = "for mode in wait wait odd deaf; do ./job $mode &
        until grep -q '^State:.S' /proc/$!/status && grep -q '^Name:.job' /proc/$!/status; do :; done; done
        sleep 1; kill -XCPU $PPID; wait";
    let (output, batch) = run(&lab, "", script);
    assert_eq!((output.status.code(), &batch["jobs"][0]["timed_out"]), (Some(124), &true.into()));
    assert_eq!(places(&batch), ["1 load_batch", "3 all_reduce"]);
}

#[test]
fn a_time_out_leads_with_the_first_thread_unless_that_has_ended() {
    let lab = built();
    run(&lab, "--timeout 2s", "for then in 1 2 3 4 5 6 block leave; do ./job threads $then & done; wait");
    let mut leads = Vec::new();
    for core in dumps(&lab) {
        leads.push(json(&[&"show", &core])["crash"]["location"]["function"].to_string());
    }
    leads.sort();
    assert_eq!(leads, [[r#""all_reduce""#; 7].as_slice(), &[r#""load_batch""#]].concat());
}
