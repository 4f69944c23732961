//! A record lasts only while it may be of use, and is read only with its own process's dumps.

use super::{CUDACORE, built, files, marked, place, record, run_under, same_output};
use crate::support::{json, list};

#[test]
fn those_of_untraced_processes_go_while_the_job_runs() {
    let script = "./launches plain healthy >&2; for turn in $(seq 100); do ls dumps | grep -q record || exit 0; sleep 0.2; done; exit 9";
    assert_eq!(run_under(&built(), "", "--record --no-trace", script).status, Some(0));
}

#[test]
fn a_process_that_outlives_the_run_starts_none() {
    let lab = built();
    lab.write("late.py", "import ctypes, os\nprint('ready', flush=True)\nos.close(1)\nopen('gate').read()\nctypes.CDLL('libcuda.so.1').cuCtxSynchronize()\nopen('done', 'w').close()");
    lab.run("mkfifo gate done");
    record(&lab, "ready=$(python3 late.py 2>/dev/null &)");
    lab.run("timeout 60 sh -c ': >gate; cat done'");
    assert_eq!(files(&lab, ""), Vec::<String>::new());
}

#[test]
fn a_strict_umask_does_not_keep_the_recorder_from_other_users() {
    let lab = built();
    lab.write("strict.sh", "umask 077; exec \"$@\"");
    let script = "[ -z \"$LD_PRELOAD\" ] || find $LD_PRELOAD $(dirname $LD_PRELOAD) ! -perm -o+rx";
    assert_eq!(same_output(&lab, "sh strict.sh", script), "");
}

#[test]
fn another_process_with_the_same_launch_is_told_by_its_pid() {
    let lab = built();
    record(&lab, "./launches plain");
    lab.run("mkdir kept; mv dumps/*.core kept/core; mv dumps/*.nvcudmp kept/gpu; mv dumps/*.record.zst own.record.zst");
    record(&lab, "./memory device");
    lab.run("mv dumps/*.record.zst kept");
    let launch = || json(&[&"show", &lab.path("kept/core"), &lab.path("kept/gpu")])["crash"]["launch"].clone();
    assert!(launch().is_null());
    lab.run("mv own.record.zst kept");
    assert_eq!(place(&launch()), marked("launches.c", "plain"));
}

#[test]
fn a_run_inside_another_has_the_launch() {
    let lab = built();
    record(&lab, &format!("'{CUDACORE}' run --record --dump-dir inner --output inner.json -- ./launches plain"));
    let batch = json(&[&"batch", &lab.path("inner.json")]);
    assert_eq!(place(&list(&batch["groups"])[0]["example"]["crash"]["launch"]), marked("launches.c", "plain"));
}
