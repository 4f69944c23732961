//! Every death is counted once, with a dump or without.

use std::fs;

use super::{CUDACORE, built, dumps, only_crash, places, run, run_under};
use crate::support::{assert_contains, command, json, list, text_of};

#[test]
fn a_crash_is_reported_on_stderr_and_its_status_passed_on() {
    let output = built().run(&format!("{CUDACORE} run -- ./job null 2>&1 >/dev/null || echo $?"));
    assert_contains(&output, "write_null at job.c:10");
    assert!(output.ends_with("\n139\n"), "{output}");
}

#[test]
fn ranks_that_die_at_once_are_all_counted_in_every_run() {
    let lab = built();
    run(&lab, "", "./job null");
    fs::rename(lab.path("report.json"), lab.path("baseline.json")).unwrap();
    for _ in 0..50 {
        fs::remove_dir_all(lab.path("dumps")).unwrap();
        let (output, batch) = run(&lab, "--fail-on new --baseline baseline.json", "./job together 64");
        assert_eq!(places(&batch), ["1 give_up", "63 write_null"]);
        assert_eq!((output.status.code(), dumps(&lab).len()), (Some(1), 64));
    }
}

#[test]
fn a_crash_is_caught_whatever_its_folder_environment_or_parent() {
    let lab = built();
    let script = "job=$PWD/job; mkdir -p a/b/c/d/e/f; (cd a/b/c/d/e/f; $job null; $job null); (cd /; env -i $job null)
        (setsid sh -c \"$job abort; touch done\" &); until [ -e done ]; do sleep 0.01; done";
    let (output, batch) = run(&lab, "--fail-on any", script);
    assert_eq!(places(&batch), ["3 write_null", "1 give_up"]);
    assert_eq!((output.status.code(), dumps(&lab).len()), (Some(1), 4));

    // The same folder again: those cores are not this run's, and their bug is known.
    fs::copy(lab.path("report.json"), lab.path("baseline.json")).unwrap();
    let (output, batch) = run(&lab, "--fail-on new --baseline baseline.json", "./job abort; true");
    assert_eq!((output.status.code(), places(&batch)), (Some(0), vec!["1 give_up".to_owned()]));
}

#[test]
fn six_hundred_crashes_in_turn_are_all_counted() {
    let (_, batch) = run(&built(), "", "for turn in $(seq 600); do ./job null; done 2>/dev/null");
    assert_eq!(places(&batch), ["600 write_null"]);
}

#[test]
fn a_crash_is_captured_with_the_hard_core_limit_at_zero() {
    let lab = built();
    let (_, batch) = run_under(&lab, "prlimit --core=0:0", "", "ulimit -Hc >limit; ./job null");
    assert_eq!((places(&batch), lab.run("cat limit")), (vec!["1 write_null".into()], "0\n".into()));
    assert_eq!(json(&[&"show", &dumps(&lab)[0]])["crash"]["location"]["line"], 10);
}

#[test]
fn a_file_or_folder_named_core_neither_hides_a_crash_nor_is_harmed() {
    let lab = built();
    let theirs = [lab.write("a/core/lib.py", "mine"), lab.write("b/core", "mine")];
    let script = "ulimit -c unlimited; (cd a; ../job null); (cd b; ../job null); (cd dumps; echo text >core_0); true";
    let (output, batch) = run(&lab, "--fail-on any", script);
    assert_eq!((output.status.code(), places(&batch)), (Some(1), vec!["2 write_null".into()]));
    assert_eq!(list(&batch["unreadable"]).len(), 0);
    assert_eq!(theirs.map(|path| fs::read(path).unwrap()), [b"mine"; 2]);
}

#[test]
fn runs_that_share_a_folder_report_only_their_own_and_merge_to_the_sum() {
    let lab = built();
    let wait_for_all = "touch up.$$; until [ $(ls up.* | wc -l) = 8 ]; do sleep 0.01; done";
    lab.write("rank.sh", format!("{wait_for_all}; ./job null; ulimit -c unlimited; sleep 0.5"));
    lab.run(&format!(
        "mkdir reports; for rank in $(seq 8); do {CUDACORE} run -o reports/$rank.json -- sh rank.sh & done; wait"
    ));
    assert_eq!(places(&json(&[&"batch", &lab.path("reports/3.json")])), ["1 write_null"]);
    for merged in ["reports", ""] {
        assert_eq!(places(&json(&[&"batch", &lab.path(merged)])), ["8 write_null"]);
    }
}

#[test]
fn a_death_with_no_dump_fails_every_format_and_the_saved_report() {
    let lab = built();
    let outputs = "-o report.xml -o report.md -o report.html -o report.txt";
    for (script, status, signal) in [("kill -KILL $$", 137, "SIGKILL"), ("sh -c 'kill $$'; exit $?", 143, "SIGTERM")] {
        let (output, batch) = run(&lab, outputs, script);
        assert_eq!((output.status.code(), &batch["jobs"][0]["status"]), (Some(status), &status.into()));
        assert_eq!((&batch["groups"][0]["without_dump"], &only_crash(&batch)["cause"]), (&1.into(), &"killed".into()));
        for format in ["xml", "md", "html", "txt"] {
            assert_contains(&lab.run(&format!("cat report.{format}")), &format!("killed by {signal}"));
        }
        assert_eq!(lab.run("cat report.xml").matches("<failure").count(), 1);
        let gate = command(&[&"batch", &lab.path("report.json"), &"--fail-on", &"any"]).output().unwrap();
        assert_eq!(gate.status.code(), Some(1));
    }
}

#[test]
fn a_cancelled_job_is_no_crash_and_passes_no_gate() {
    let lab = built();
    let gate = || command(&[&"batch", &lab.path("report.json"), &"--fail-on", &"any"]).output().unwrap();
    let (output, batch) = run(&lab, "-o report.xml -o report.txt", "kill $PPID; exec sleep 600");
    assert_eq!((output.status.code(), &batch["jobs"][0]["cancelled"]), (Some(143), &true.into()));
    assert!(places(&batch).is_empty());
    assert_eq!((gate().status.code(), text_of(&gate().stdout).trim()), (Some(1), "No crashes; 1 cancelled job"));
    assert_eq!(lab.run("cat report.xml").matches("<error").count(), 1);

    assert_contains(&lab.run("cat report.txt"), "1 cancelled job");
    run(&lab, "-o report.txt", "./job null; kill $PPID; exec sleep 600");
    assert_contains(&lab.run("cat report.txt"), "1 crash; 1 cancelled job");

    // A server is stopped like this when its tests are over.
    run(&lab, "", "trap 'exit 0' TERM; kill $PPID; while :; do :; done");
    assert_eq!(gate().status.code(), Some(0));
}

#[test]
fn the_same_death_on_two_machines_merges_to_two_and_a_copy_to_one() {
    let lab = built();
    lab.run(&format!(
        "mkdir saved; for node in a b; do {CUDACORE} run -o saved/$node.json -- sh -c 'kill -KILL $$' || true; done
        {CUDACORE} batch saved -o merged.json; mv merged.json saved"
    ));
    assert_eq!(places(&json(&[&"batch", &lab.path("saved")])), ["2 killed by SIGKILL"]);
}

#[test]
fn a_helper_that_the_job_kills_and_a_plain_failure_are_no_crashes() {
    let (output, batch) = run(&built(), "", "./job wait & kill -KILL $!; ./job wait & kill $!; wait; exit 3");
    assert_eq!((output.status.code(), places(&batch).len(), &batch["jobs"][0]["status"]), (Some(3), 0, &3.into()));
}

#[test]
fn a_launcher_that_repeats_its_childs_signal_is_no_second_crash() {
    let (output, batch) = run(&built(), "", "exec timeout 99 ./job null");
    assert_eq!((output.status.code(), places(&batch)), (Some(139), vec!["1 write_null".into()]));
}

/// The job stands in for the kernel, in a mount namespace that has a control group's files.
#[test]
fn a_kill_for_lack_of_memory_is_named_even_where_the_launcher_hides_it() {
    let lab = built();
    let events = "/sys/fs/cgroup/memory.events";
    lab.write("group.sh", format!("mount -t tmpfs none /sys/fs/cgroup; echo oom_kill 4 >{events}; exec \"$@\""));
    let script = format!("./job wait & sleep 0.2; echo oom_kill 5 >{events}; kill -KILL $!; wait; true");
    let (output, batch) = run_under(&lab, "unshare -Urm sh -e group.sh", "--fail-on any", &script);
    assert_eq!((output.status.code(), &only_crash(&batch)["cause"]), (Some(1), &"out_of_memory".into()));
    assert_eq!(batch["groups"][0]["example"]["process"]["command"], "./job wait");
}

#[test]
fn a_full_dump_folder_keeps_one_dump_of_each_bug_and_counts_them_all() {
    let lab = built();
    lab.write("small.sh", "mkdir -p dumps; mount -t tmpfs -o size=$1 none dumps; shift; exec \"$@\"");
    let script = "for turn in $(seq 20); do ./job null; done; ./job abort; true";
    let (_, batch) = run_under(&lab, "unshare -Urm sh -e small.sh 1m", "", script);
    assert_eq!(places(&batch), ["20 write_null", "1 give_up"]);
    assert!(list(&batch["groups"]).iter().all(|group| !list(&group["example"]["dumps"]).is_empty()));
    assert!(batch["groups"][0]["without_dump"].as_u64().unwrap() > 10);

    let (output, batch) = run_under(&lab, "unshare -Urm sh -e small.sh 4k", "--fail-on any", script);
    assert_eq!(places(&batch), ["20 write_null", "1 give_up"], "{}", text_of(&output.stderr));
    assert_eq!(batch["groups"][1]["example"]["crash"]["note_codes"][0], "dump_unwritable");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn the_dump_limit_bounds_the_folder_and_spares_each_bugs_first_dump() {
    let lab = built();
    let (_, batch) = run(&lab, "--dump-limit 1M", "for turn in $(seq 20); do ./job null; done; ./job abort");
    assert_eq!(places(&batch), ["20 write_null", "1 give_up"]);
    let kept = dumps(&lab);
    assert!(kept.iter().map(|dump| dump.metadata().unwrap().len()).sum::<u64>() <= 1 << 20);
    assert_eq!(batch["groups"][0]["without_dump"], 21 - kept.len());
    assert_eq!(places(&json(&[&"batch", &lab.path("dumps")])).len(), 2);

    // Another run's dumps count, and stay.
    let (_, batch) = run(&lab, "--dump-limit 1K", "./job null");
    assert_eq!((&only_crash(&batch)["note_codes"][0], dumps(&lab)), (&"over_dump_limit".into(), kept));
}

#[test]
fn a_crash_in_a_container_of_the_jobs_own_is_caught() {
    let (_, batch) = run(&built(), "", "unshare -Urpf ./job null; unshare -Urpf sh -c './job null; true'");
    assert_eq!(places(&batch), ["2 write_null"]);
}

#[test]
fn a_crash_under_a_tracer_of_the_jobs_own_is_counted_once_and_named() {
    let lab = built();
    for script in [
        "strace ./job null",
        "strace -f sh -c './job null; true'",
        "strace -f timeout 99 ./job null",
        "unshare -Urpf strace -f sh -c './job null; true'",
        "gdb -batch -nx -ex run -ex continue --args ./job null",
    ] {
        let (output, batch) = run(&lab, "--fail-on any", &format!("{script}; true"));
        assert_eq!((output.status.code(), places(&batch)), (Some(1), vec!["1 killed by SIGSEGV".into()]), "{script}");
        assert_contains(batch["groups"][0]["example"]["process"]["command"].as_str().unwrap(), "/job null");
        assert!(!batch["groups"][0]["example"]["process"].to_string().contains("strace"), "{script}");
    }
    let handled = "strace -f sh -c 'trap true ABRT; kill -ABRT $$'";
    assert_eq!(places(&run(&lab, "", handled).1), [""; 0]);
}
