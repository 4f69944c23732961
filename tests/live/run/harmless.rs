//! A job does under `run` what it does alone.

use super::{CUDACORE, built, only_crash, places, run};
use crate::lab::{Lab, tool};
use crate::support::{assert_contains, text_of};

/// Runs a script alone and under `run`, and returns what it prints in both.
#[track_caller]
fn same_output(lab: &Lab, script: &str) -> String {
    lab.write("script.sh", script);
    // `run` is started by `timeout` too, which resets the signals that our own caller ignores.
    let (alone, (output, batch)) = (lab.run("timeout 200 sh script.sh"), run(lab, "", "sh script.sh"));
    assert_eq!(text_of(&output.stdout), alone, "{}", text_of(&output.stderr));
    assert_eq!((output.status.code(), places(&batch)), (Some(0), Vec::new()));
    alone
}

#[test]
fn a_handler_that_recovers_from_a_fault_is_no_crash() {
    let lab = Lab::new();
    let source = "#include <setjmp.h>\n#include <signal.h>\n#include <stdio.h>
        sigjmp_buf back; long sum;
        void recover(int number, siginfo_t* fault, void* context) { sum += (long)fault->si_addr; siglongjmp(back, 1); }
        int main(void) {
          sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = recover, .sa_flags = SA_SIGINFO}, 0);
          for (volatile long address = 1; address <= 100; address++) if (!sigsetjmp(back, 1)) *(char*)address = 1;
          printf(\"%ld\\n\", sum); }";
    lab.write("recovers.c", source);
    lab.run("gcc recovers.c -o recovers");
    assert_eq!(same_output(&lab, "./recovers"), "5050\n");
}

#[test]
fn faulthandler_prints_its_stack_and_the_crash_is_counted_once() {
    let lab = Lab::new();
    lab.write("job.py", "import ctypes\ndef load(): ctypes.string_at(16)\nload()");
    let (output, batch) = run(&lab, "", "exec /usr/bin/python3 -X faulthandler job.py");
    assert_contains(&text_of(&output.stderr), "line 2 in load");
    assert_eq!((output.status.code(), &batch["groups"][0]["count"]), (Some(139), &1.into()));
    assert_eq!(only_crash(&batch)["cause"], "null_pointer");
}

#[test]
fn signal_masks_limits_and_open_files_are_the_callers() {
    // The C library keeps two signals above the first 31 for itself.
    let masks = "grep -E 'SigBlk|SigIgn' /proc/self/status | cut -c 1-7,17-";
    let shown = same_output(&Lab::new(), &format!("{masks}; ulimit -a; ls /proc/self/fd; nice"));
    assert_contains(&shown, "SigBlk");
}

#[test]
fn a_stopped_process_stays_stopped_until_it_is_continued() {
    let script = "(sleep 0.3; echo child) & sleep 0.1; kill -STOP $!; sleep 0.8; echo parent; kill -CONT $!; wait";
    assert_eq!(same_output(&Lab::new(), script), "parent\nchild\n");
}

#[test]
fn a_signal_that_is_ignored_does_not_interrupt_a_wait() {
    let lab = Lab::new();
    let source = "#include <stdio.h>\n#include <sys/epoll.h>\n#include <unistd.h>
        int main(void) { struct epoll_event event;
          if (!fork()) return usleep(100000);
          printf(\"%d\\n\", epoll_wait(epoll_create1(0), &event, 1, 600)); }";
    lab.write("waits.c", source);
    lab.run("gcc waits.c -o waits");
    assert_eq!(same_output(&lab, "./waits"), "0\n");
}

#[test]
fn a_debugger_in_the_job_starts_and_attaches_to_programs() {
    let script = "gdb -batch -nx -ex 'break give_up' -ex run --args ./job abort | grep -o '^Breakpoint 1, give_up'
        ./job wait & sleep 0.2; gdb -batch -nx -ex bt -p $! | grep -o 'in all_reduce'; kill $!
        strace -f -e trace=chdir sh -c '(cd /usr)' 2>&1 | grep -o 'chdir(\"/usr\")'";
    assert_eq!(same_output(&built(), script), "Breakpoint 1, give_up\nin all_reduce\nchdir(\"/usr\")\n");
}

#[test]
fn py_spy_reads_a_process_whose_later_crash_is_still_caught() {
    let lab = Lab::new();
    let source = "import os, time\ndef train():\n  open('up', 'w')\n  while os.path.exists('up'): time.sleep(0.01)
train(); os.abort()";
    lab.write("job.py", source);
    let script = format!(
        "/usr/bin/python3 job.py & until [ -e up ]; do sleep 0.01; done; {} dump --native --pid $!; rm up; wait",
        tool("py-spy/bin/py-spy").display()
    );
    let (output, batch) = run(&lab, "", &script);
    assert_contains(&text_of(&output.stdout), "train (job.py:4)");
    assert_eq!((&only_crash(&batch)["cause"], &batch["groups"][0]["without_dump"]), (&"abort".into(), &0.into()));
}

#[test]
fn what_the_job_leaves_running_runs_on_untraced() {
    let lab = built();
    run(&lab, "", "./job wait >/dev/null 2>&1 & echo $! >pid");
    let status = lab.run("cat /proc/$(cat pid)/status; kill $(cat pid)");
    assert_contains(&status, "TracerPid:\t0\n");
    assert_contains(&status, "State:\tS");
}

#[test]
fn a_set_user_id_program_keeps_its_privileges() {
    let output = Lab::new().run(&format!(
        "as_root=$([ $(id -u) = 0 ] || echo sudo); chmod 777 .; cp {CUDACORE} .; $as_root install -m 4755 /usr/bin/id id
        $as_root setpriv --reuid 65534 --regid 65534 --clear-groups ./cudacore run -- sh -c 'id -u; ./id -u'"
    ));
    assert_eq!(output, "65534\n0\n");
}

#[test]
fn a_run_inside_a_run_reports_the_crash() {
    let lab = built();
    let (output, _) = run(&lab, "", &format!("{CUDACORE} run --dump-dir inner -- ./job null"));
    assert_contains(&text_of(&output.stderr), "write_null at job.c:10");
    assert_eq!(output.status.code(), Some(139));
}
