//! Where tracing is forbidden, the kernel's cores stand in.

use std::fs;

use super::{built, dumps, only_crash, places, run, run_under};
use crate::lab::Lab;
use crate::support::{assert_contains, json, list, text_of};

/// Runs a command under a seccomp filter that fails `ptrace`, or kills its caller.
const FORBID: &str = r#"
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char** argv) {
  struct sock_filter filter[] = {
    BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 0, 1),
    BPF_STMT(BPF_RET | BPF_K, strcmp(argv[1], "kill") ? SECCOMP_RET_ERRNO | 1 : SECCOMP_RET_KILL_PROCESS),
    BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L);
  return prctl(PR_SET_SECCOMP, 2L, &(struct sock_fprog){4, filter}) || execvp(argv[2], argv + 2);
}
"#;

fn forbidding() -> Lab {
    let lab = built();
    lab.write("forbid.c", FORBID);
    lab.run("gcc forbid.c -o forbid");
    lab
}

#[test]
fn it_is_said_once_and_the_kernels_core_is_taken() {
    for launcher in ["./forbid fail", "./forbid kill"] {
        let lab = forbidding();
        let (output, batch) = run_under(&lab, launcher, "", "exec ./job null");
        assert_eq!(text_of(&output.stderr).matches("cannot trace the command").count(), 1);
        assert_eq!((output.status.code(), places(&batch)), (Some(139), vec!["1 write_null".into()]));
        assert_eq!((dumps(&lab).len(), lab.run("find . -name 'core*'")), (1, String::new()));
    }
}

#[test]
fn a_file_named_core_is_spared_and_the_crash_still_counts() {
    let lab = forbidding();
    let theirs = lab.write("lib/core", "mine");
    for script in ["cd lib; exec ../job null", "cd lib; ../job null; exit $?"] {
        let (output, batch) = run_under(&lab, "./forbid fail", "", script);
        assert_contains(&text_of(&output.stderr), "a core could overwrite ./lib/core");
        assert_eq!(places(&batch), ["1 killed by SIGSEGV"]);
        assert_eq!(only_crash(&batch)["note_codes"][0], "not_traced");
        assert_eq!(fs::read(&theirs).unwrap(), b"mine");
    }
}

#[test]
fn cores_that_may_have_overwritten_each_other_fail_the_gate() {
    let lab = built();
    run(&lab, "", "./job null");
    fs::rename(lab.path("report.json"), lab.path("baseline.json")).unwrap();
    let (output, batch) =
        run(&lab, "--no-trace --fail-on new --baseline baseline.json", "./job abort; ./job null; true");
    assert_contains(&list(&batch["unreadable"])[0].to_string(), "may lack crashes");
    assert_eq!(output.status.code(), Some(1));
}

#[test]
fn another_jobs_core_is_left_alone() {
    let lab = built();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            lab.run("until [ -e started ]; do sleep 0.01; done; ulimit -Sc unlimited; ./job null || touch crashed")
        });
        let (_, batch) = run(&lab, "--no-trace", "touch started; until [ -e crashed ]; do sleep 0.01; done");
        assert_eq!(places(&batch), [""; 0]);
    });
    assert_eq!(lab.run("ls core* | wc -l"), "1\n");
}

#[test]
fn a_time_out_still_gives_a_core_of_each_rank_that_says_so() {
    let lab = forbidding();
    let script = "for mode in wait stubborn exits odd; do ./job $mode & done; wait";
    let (output, batch) = run_under(&lab, "./forbid fail", "--timeout 2s", script);
    assert_eq!((output.status.code(), places(&batch)), (Some(124), vec!["1 load_batch".into(), "3 all_reduce".into()]));
    for core in dumps(&lab) {
        assert_eq!(json(&[&"show", &core])["crash"]["summary"], "timed out after 2s");
    }
}

#[test]
fn a_rank_that_no_signal_can_end_is_dumped_from_outside() {
    let (_, batch) = run_under(&forbidding(), "./forbid fail", "--timeout 2s", "./job deaf");
    assert_eq!(only_crash(&batch)["cause"], "timed_out");
    assert_eq!(places(&batch), ["1 all_reduce"]);
}
