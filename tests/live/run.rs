//! `run`, on programs that really dump core.

use std::fs;
use std::process::Output;

use serde_json::Value;

use crate::lab::Lab;
use crate::support::{assert_contains, command, json, list, testdata, text_of};

/// With `driver` it plays the CUDA driver's part in a time-out: it copies a dump when asked to, and aborts.
const PROGRAM: &str = r#"
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
void write_null(void) { *(volatile int*)0 = 1; }
void give_up(void) { abort(); }
void all_reduce(void) { for (;;) pause(); }
void load_batch(void) { for (;;) pause(); }
char* expand(const char* variable) {
  char *pattern = getenv(variable), *field = strstr(pattern, "%p"), *path = malloc(4096);
  sprintf(path, "%.*s%d%s", (int)(field - pattern), pattern, getpid(), field + 2);
  return path;
}
void driver(const char* dump) {
  char *pipe = expand("CUDA_COREDUMP_PIPE"), command[9000];
  mkfifo(pipe, 0600);
  read(open(pipe, O_RDWR), command, 1);
  sprintf(command, "cp '%s' '%s'", dump, expand("CUDA_COREDUMP_FILE"));
  system(command);
  abort();
}
void* helper(void* unused) { load_batch(); }
void start_helpers(const char* then) {
  pthread_t thread;
  sigset_t all;
  for (int count = 0; count < 16; count++) pthread_create(&thread, 0, helper, 0);
  sigfillset(&all);
  if (!strcmp(then, "block")) pthread_sigmask(SIG_BLOCK, &all, 0);
  if (!strcmp(then, "leave")) pthread_exit(0);
}
void carry_on(int number) {}
void pass_on(int number) { signal(number, SIG_DFL); abort(); }
void leave(int number) { _exit(0); }
void linger(int number) { for (;;) sleep(9); }
int prctl(int, ...), wait(int*), poll(void*, long, int);
void launch(const char* how, const char* ranks) {
  for (; *ranks; ranks++) if (!fork()) *ranks == 'l' ? load_batch() : all_reduce();
  if (!strcmp(how, "rank")) all_reduce();
  for (;;) !strcmp(how, "wait") ? wait(0) : poll(0, 0, -1);
}
int main(int argc, char** argv) {
  if (!strcmp(argv[1], "launch")) launch(argv[2], argv[3]);
  if (!strcmp(argv[1], "exits")) signal(SIGABRT, leave);
  if (!strcmp(argv[1], "lingers")) signal(SIGABRT, linger);
  if (!strcmp(argv[1], "private")) prctl(/* PR_SET_DUMPABLE */ 4, 0L);
  if (!strcmp(argv[argc - 1], "only")) signal(SIGQUIT, SIG_IGN), signal(SIGXCPU, SIG_IGN), signal(SIGSYS, SIG_IGN);
  if (!strcmp(argv[1], "threads")) start_helpers(argv[2]);
  if (!strcmp(argv[1], "null")) write_null();
  if (!strcmp(argv[1], "abort")) give_up();
  if (!strcmp(argv[1], "odd")) load_batch();
  if (!strcmp(argv[1], "driver")) driver(argv[2]);
  if (!strcmp(argv[1], "stubborn")) signal(SIGABRT, SIG_IGN), signal(SIGTERM, SIG_IGN);
  if (!strcmp(argv[1], "catches")) signal(SIGABRT, carry_on);
  if (!strcmp(argv[1], "passes")) signal(SIGABRT, pass_on);
  sigset_t blocked;
  !strcmp(argv[1], "deaf") ? sigfillset(&blocked) : sigemptyset(&blocked);
  if (!strcmp(argv[1], "blocks")) sigaddset(&blocked, SIGABRT);
  sigprocmask(SIG_BLOCK, &blocked, 0);
  all_reduce();
}
"#;

fn built() -> Lab {
    let lab = Lab::new();
    lab.write("job.c", PROGRAM);
    lab.run("gcc -g job.c -o job");
    lab
}

fn run(lab: &Lab, options: &str, script: &str) -> (Output, Value) {
    let mut run = command(&[&"run", &"--dump-dir", &"dumps", &"--output", &"report.json"]);
    run.args(options.split_whitespace()).args(["--", "sh", "-c", script]).current_dir(lab.path(""));
    let output = run.output().unwrap();
    (output, serde_json::from_slice(&fs::read(lab.path("report.json")).unwrap()).unwrap())
}

fn places(batch: &Value) -> Vec<String> {
    let place =
        |it: &Value| format!("{} {}", it["count"], it["example"]["crash"]["location"]["function"].as_str().unwrap());
    list(&batch["groups"]).iter().map(place).collect()
}

#[test]
fn a_crash_is_reported_on_stderr_and_its_status_passed_on() {
    let lab = built();
    let output = lab
        .run(&format!("ulimit -Sc 0; {} run -- ./job null 2>&1 >/dev/null || echo $?", env!("CARGO_BIN_EXE_cudacore")));
    assert_contains(&output, "write_null at job.c:10");
    assert!(output.ends_with("\n139\n"), "{output}");
}

#[test]
fn childrens_cores_are_all_kept_though_they_have_one_name() {
    let lab = built();
    let script = "./job null; sleep 0.2; env -i ./job null; sleep 0.2; ./job abort; mkdir -p a/b; (cd a/b; ../../job null); true";
    let (output, batch) = run(&lab, "--fail-on any", script);
    assert_eq!(places(&batch), ["3 write_null", "1 give_up"]);
    assert_eq!(output.status.code(), Some(1));
    assert_eq!(fs::read_dir(lab.path("dumps")).unwrap().count(), 4);
    assert_eq!(lab.run("find . -name 'core*'"), "");

    // The same folder again: those cores are not this run's, and their bug is known.
    fs::copy(lab.path("report.json"), lab.path("baseline.json")).unwrap();
    let (output, batch) = run(&lab, "--fail-on new --baseline baseline.json", "./job abort; true");
    assert_eq!((output.status.code(), places(&batch)), (Some(0), vec!["1 give_up".to_owned()]));
}

#[test]
fn another_jobs_core_is_left_alone() {
    let lab = built();
    std::thread::scope(|scope| {
        scope.spawn(|| {
            lab.run("until [ -e started ]; do sleep 0.01; done; ulimit -Sc unlimited; ./job null || touch crashed")
        });
        let (_, batch) = run(&lab, "", "touch started; until [ -e crashed ]; do sleep 0.01; done");
        assert_eq!(places(&batch), [""; 0]);
    });
    assert_eq!(lab.run("ls core* | wc -l"), "1\n");
}

#[test]
fn a_time_out_takes_a_core_of_each_rank_and_leaves_nothing_running() {
    let lab = built();
    let script = "for mode in wait wait odd deaf; do ./job $mode & echo $! >>pids; done; (setsid ./job wait & echo $! >>pids); wait";
    let (output, batch) = run(&lab, "--timeout 2s", script);
    assert_eq!(output.status.code(), Some(124));
    assert_eq!(places(&batch), ["1 load_batch", "3 all_reduce"]);
    assert_eq!(batch["groups"][0]["odd"], true);
    assert_eq!(batch["groups"][0]["summary"], "timed out after 2s");
    assert!(list(&batch["groups"]).iter().all(|group| group["example"]["crash"]["cause"] == "timed_out"));
    assert_contains(&text_of(&output.stderr), "(job) leaves no core: it blocks, ignores or catches SIGABRT");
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
fn a_time_out_is_named_though_only_a_handler_can_end_the_process() {
    let (_, batch) = run(&built(), "--timeout 2s", "./job passes only");
    assert_eq!(batch["groups"][0]["summary"], "timed out after 2s");
    assert_contains(&batch["groups"][0]["example"]["crash"]["notes"].to_string(), "a signal from outside");
}

/// pytest switches `faulthandler` on. The rank that lacks it shows where the others were before it ran.
#[test]
fn python_prints_its_stacks_and_its_cores_still_show_the_hang() {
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
    let (output, batch) = run(&lab, "--timeout 5s", script);
    let printed = ["line 2 in all_reduce", "line 3 in load_batch", "line 4 in logger"];
    assert_eq!(printed.map(|line| text_of(&output.stderr).matches(line).count()), [1, 1, 2]);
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
fn a_time_out_names_each_process_that_leaves_no_core() {
    let lab = built();
    let script = "./job wait & ./job private & echo $! >pids; ./job exits only & echo $! >>pids
        (ulimit -c 0; exec ./job wait) & echo $! >>pids; wait";
    let (output, batch) = run(&lab, "--timeout 2s", script);
    assert_eq!(places(&batch), ["1 all_reduce"]);
    let said = text_of(&output.stderr);
    for (pid, why) in lab.run("cat pids").lines().zip(["it took the signal", "its handler", "it took the signal"]) {
        assert_contains(&said, &format!("process {pid} (job) leaves no core: {why}"));
    }
    assert_eq!(said.matches("leaves no core").count(), 3, "{said}");
}

#[test]
fn a_time_out_leaves_out_idle_filters_unless_they_are_all_there_is() {
    let lab = built();
    for (script, command) in [
        ("./job wait | cat | tee log | while read line; do :; done", "./job wait"),
        ("mkfifo silent; cat silent", "cat silent"),
    ] {
        let (_, batch) = run(&lab, "--timeout 2s", script);
        let commands = list(&batch["groups"]).iter().map(|group| &group["example"]["process"]["command"]);
        assert_eq!(commands.collect::<Vec<_>>(), [command]);
    }
}

#[test]
fn a_time_out_leads_with_the_first_thread_if_that_can_take_the_signal() {
    let lab = built();
    run(&lab, "--timeout 2s", "for then in 1 2 3 4 5 6 block leave; do ./job threads $then & done; wait");
    let mut leads = Vec::new();
    for core in fs::read_dir(lab.path("dumps")).unwrap() {
        leads.push(json(&[&"show", &core.unwrap().path()])["crash"]["location"]["function"].to_string());
    }
    leads.sort();
    assert_eq!(leads, [[r#""all_reduce""#; 6].as_slice(), &[r#""load_batch""#; 2]].concat());
}

#[test]
fn a_time_out_asks_each_process_for_its_gpu_dump() {
    let lab = built();
    let rank = format!("./job driver {}", testdata("nvidia/hang-lineinfo.nvcudmp.zst").display());
    let (output, batch) = run(&lab, "--timeout 2s", &format!("{rank} & {rank}; wait"));
    assert_eq!(output.status.code(), Some(124), "{}", text_of(&output.stderr));
    let mut places = places(&batch);
    places.sort();
    assert_eq!(places, ["2 driver", "2 wait_for_peer"]);
}
