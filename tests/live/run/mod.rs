//! `run`, on programs that really crash and hang.

mod deaths;
mod driver;
mod harmless;
mod rocm;
mod sanitizers;
mod snapshots;
mod time_out;
mod untraced;

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;

use crate::lab::Lab;
use crate::support::list;

const CUDACORE: &str = env!("CARGO_BIN_EXE_cudacore");

/// Its first argument says how it crashes or hangs.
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
void together(int ranks) {
  int gate[2];
  pipe(gate);
  for (int rank = 0; rank < ranks; rank++)
    if (!fork()) close(gate[1]), read(gate[0], gate, 1), rank == 5 ? give_up() : write_null();
  close(gate[1]);
  while (wait(0) > 0) {}
  exit(0);
}
int main(int argc, char** argv) {
  if (!strcmp(argv[1], "together")) together(atoi(argv[2]));
  if (!strcmp(argv[1], "launch")) launch(argv[2], argv[3]);
  if (!strcmp(argv[1], "exits")) signal(SIGABRT, leave);
  if (!strcmp(argv[1], "lingers")) signal(SIGABRT, linger);
  if (!strcmp(argv[1], "private")) prctl(/* PR_SET_DUMPABLE */ 4, 0L);
  if (!strcmp(argv[argc - 1], "only")) signal(SIGQUIT, SIG_IGN), signal(SIGXCPU, SIG_IGN), signal(SIGSYS, SIG_IGN);
  if (!strcmp(argv[1], "threads")) start_helpers(argv[2]);
  if (!strcmp(argv[1], "null")) write_null();
  if (!strcmp(argv[1], "abort")) give_up();
  if (!strcmp(argv[1], "odd")) load_batch();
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

/// `launcher` stands before `cudacore`, as `prlimit --core=0` would. A run that hangs is killed.
fn run_under(lab: &Lab, launcher: &str, options: &str, script: &str) -> (Output, Value) {
    let mut run = Command::new("timeout");
    run.args(["--signal=KILL", "200"]).args(launcher.split_whitespace()).arg(CUDACORE);
    run.args(["run", "--dump-dir", "dumps", "--output", "report.json"]).args(options.split_whitespace());
    drop(fs::remove_file(lab.path("report.json")));
    let output = run.args(["--", "sh", "-c", script]).current_dir(lab.path("")).output().unwrap();
    let report = fs::read(lab.path("report.json")).unwrap_or_else(|_| panic!("no report: {output:?}"));
    (output, serde_json::from_slice(&report).unwrap())
}

fn run(lab: &Lab, options: &str, script: &str) -> (Output, Value) {
    run_under(lab, "", options, script)
}

/// Each group's count and function, or its verdict where it has no place.
fn places(batch: &Value) -> Vec<String> {
    let place = |group: &Value| {
        let function = group["example"]["crash"]["location"]["function"].as_str();
        format!("{} {}", group["count"], function.or(group["summary"].as_str()).unwrap())
    };
    list(&batch["groups"]).iter().map(place).collect()
}

/// The crash of a report that must have just one group.
#[track_caller]
fn only_crash(batch: &Value) -> &Value {
    assert_eq!(places(batch).len(), 1, "{:?}", places(batch));
    &batch["groups"][0]["example"]["crash"]
}

fn dumps(lab: &Lab) -> Vec<PathBuf> {
    let mut dumps: Vec<_> = fs::read_dir(lab.path("dumps")).unwrap().map(|entry| entry.unwrap().path()).collect();
    dumps.sort();
    dumps
}
