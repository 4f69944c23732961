//! `run`, with a shell that stands in for a GPU's driver. The live suite has real cores.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{assert_contains, command, succeed, testdata, text_of};
use crate::{Folder, groups};

#[test]
fn the_commands_status_and_streams_pass_through() {
    let folder = Folder::new();
    assert_eq!(folder.run(&["run", "--", "sh", "-c", "echo out; echo err >&2"]), (0, "out\n".into(), "err\n".into()));
    assert_eq!(folder.run(&["run", "--color", "echo", "--color", "out"]).1, "--color out\n");
    assert_eq!(folder.run(&["run", "sh", "-c", "exit 7"]).0, 7);
    assert_eq!(folder.run(&["run", "--", "sh", "-c", "kill -KILL $$"]).0, 137);
    assert_eq!(folder.run(&["run", "--", "./no-such-program"]).0, 127);
    assert_eq!(folder.run(&["run", "--", "/"]).0, 126);
    assert_eq!(folder.root().read_dir().unwrap().count(), 0);
}

#[test]
fn a_mistake_in_the_options_is_found_before_the_command_starts() {
    let folder = Folder::new();
    for option in ["--baseline", "--output", "--sysroot", "--timeout"] {
        assert_eq!(folder.run(&["run", option, "no/such.json", "--", "echo", "started"]).1, "", "{option}");
    }
    folder.write("file", "");
    for output in [".", "file/report.json"] {
        assert_eq!(folder.run(&["run", "--output", output, "--", "echo", "started"]).1, "", "{output}");
    }
}

#[test]
fn input_and_signals_reach_the_command() {
    [Signal::TERM, Signal::ABORT, Signal::ALARM].into_iter().for_each(assert_passes_on);
}

fn assert_passes_on(signal: Signal) {
    let folder = Folder::new();
    let script = "trap 'exit 9' TERM ABRT ALRM; read word; echo $word; while :; do sleep 0.05; done";
    let mut run = command(&[&"run", &"--", &"sh", &"-c", &script]);
    let mut child = run
        .current_dir(folder.root())
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(b"ready\n").unwrap();
    assert_eq!(BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
    kill_process(Pid::from_child(&child), signal).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(9));
}

#[test]
fn dumps_are_light_by_default_and_the_users_settings_win() {
    let folder = Folder::new();
    let environment = |options: &[&str], own: &[(&str, &str)]| {
        let mut run = command(&[&"run"]);
        run.args(options).args(["--", "/usr/bin/env"]).env_clear().envs(own.iter().copied());
        text_of(&succeed(run.current_dir(folder.root())).stdout)
    };
    let light = environment(&["--dump-dir", "made"], &[]);
    assert_contains(&light, "CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1\n");
    assert_contains(&light, "skip_global_memory");
    assert_contains(&light, &format!("CUDA_COREDUMP_FILE={}/made/", folder.root().canonicalize().unwrap().display()));
    assert!(!environment(&["--full"], &[]).contains("skip_"));
    let own = environment(&[], &[("CUDA_COREDUMP_GENERATION_FLAGS", "skip_abort"), ("CUDA_COREDUMP_FILE", "mine")]);
    assert_contains(&own, "CUDA_COREDUMP_GENERATION_FLAGS=skip_abort\n");
    assert_contains(&own, "CUDA_COREDUMP_FILE=mine\n");
}

#[test]
fn only_this_runs_gpu_dumps_are_reported() {
    let folder = Folder::new();
    let dump = testdata("nvidia/illegal-lineinfo.nvcudmp.zst");
    let driver = format!(r#"cp '{}' "$(echo "$CUDA_COREDUMP_FILE" | sed "s/%p/$$/; s/%h/node/")""#, dump.display());
    for dump_dir in ["dumps", "dumps", "top%2Fpatch-%h"] {
        let (status, output, errors) =
            folder.run(&["run", "--dump-dir", dump_dir, "--fail-on", "any", "--", "sh", "-c", &driver]);
        assert_eq!((status, output.as_str()), (1, ""));
        assert_contains(&errors, "load_at at faults.cu:10");
        assert_contains(&errors, "\n\nsignature v1-");
        assert_contains(&errors, &format!("cudacore show {dump_dir}/cudacore-"));
    }
    let mut run = command(&[&"run", &"--format", &"json", &"--", &"sh", &"-c", &driver]);
    let output = succeed(run.current_dir(folder.root()).env("CUDA_COREDUMP_FILE", "dumps/own-%h"));
    assert_eq!(groups(&serde_json::from_slice(&output.stderr).unwrap()), ["1: dumps/own-node"]);
}
