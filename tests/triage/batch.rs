//! Which files `batch` reads, which it pairs, and its status.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use crate::dump_file::{DumpFile, GRIDS, put};
use crate::support::{assert_contains, list, refusal, succeed, testdata, text_of};
use crate::{Folder, groups};

fn unpacked(name: &str) -> Vec<u8> {
    zstd::decode_all(fs::File::open(testdata(name)).unwrap()).unwrap()
}

#[test]
fn dumps_are_known_by_content_and_counted_once() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "a/b/notes.txt");
    folder.write("a/no name", unpacked("host/segv.core.zst"));
    folder.copy("host/abort.core.zst", "core.1");
    folder.copy("host/deaths.zst", "bin/core");
    folder.write("core.py", "print()");
    folder.write("core.1.log", "");
    folder.write("trace.json", r#"{"schema": "other", "groups": []}"#);
    symlink("core.1", folder.root().join("latest")).unwrap();
    fs::hard_link(folder.root().join("core.1"), folder.root().join("kept")).unwrap();
    symlink(".", folder.root().join("loop")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, folder.root().join("core.2"), 0o600.into()).unwrap();

    let batch = folder.batch(&[".", "a", "core.1"]);
    assert_eq!(groups(&batch), ["1: core.1", "2: a/b/notes.txt a/no name"]);
    assert_eq!(batch["unreadable"], json!([]));
}

#[test]
fn an_unreadable_dump_is_listed_stops_nothing_and_fails_every_gate() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "dumps/good");
    folder.write("baseline.json", folder.batch(&["dumps"]).to_string());
    folder.write("dumps/core.7", "");
    folder.write("dumps/cut", &unpacked("host/segv.core.zst")[..100]);
    folder.write("dumps/gpu.nvcudmp", "no space left on device");

    let batch = folder.batch(&["dumps"]);
    assert_eq!(groups(&batch), ["1: dumps/good"]);
    let expected =
        [("dumps/core.7", "is empty"), ("dumps/cut", "cut short"), ("dumps/gpu.nvcudmp", "is not an ELF core")];
    assert_eq!(list(&batch["unreadable"]).len(), expected.len());
    for (file, (path, reason)) in list(&batch["unreadable"]).iter().zip(expected) {
        assert_eq!(file["path"], path);
        assert_contains(file["reason"].as_str().unwrap(), reason);
    }
    assert_eq!(folder.run(&["batch", "dumps/core.7", "--fail-on", "new", "--baseline", "baseline.json"]).0, 1);
    assert_eq!(folder.run(&["batch", "dumps/core.7", "--fail-on", "any"]).0, 1);
}

#[test]
fn a_named_file_of_no_use_is_an_error_and_costs_only_itself() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "good");
    folder.copy("host/deaths.zst", "program");
    folder.write("job.log", "step 1");
    folder.write("other.json", r#"{"schema": "other", "groups": []}"#);
    folder.write("cut", &fs::read(testdata("reports/show-1.json")).unwrap()[..900]);
    folder.write("empty.json", "");
    rustix::fs::mkfifoat(rustix::fs::CWD, folder.root().join("pipe"), 0o600.into()).unwrap();
    for name in ["program", "job.log", "other.json", "cut", "empty.json", "pipe"] {
        let (status, output, errors) = folder.run(&["batch", "good", name, "--fail-on", "new"]);
        assert_eq!((status, output.lines().next()), (2, Some("1 crash; 1 unreadable file")), "{name}");
        assert!(errors.starts_with(&format!("cudacore: {name}: is ")), "{errors}");
    }
    folder.write("core.7", "");
    assert_eq!(folder.run(&["batch", "core.7"]).0, 2);
    assert_eq!(folder.run(&["batch", "core.7", "good"]).0, 0);
}

#[test]
fn a_dangling_link_is_unreadable_and_stops_nothing() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "good");
    for name in ["latest", "core.9", "node.json"] {
        symlink("gone", folder.root().join(name)).unwrap();
    }
    let unreadable = |paths: &[&str]| {
        let batch = folder.batch(paths);
        assert_eq!(groups(&batch), ["1: good"]);
        Vec::from_iter(list(&batch["unreadable"]).iter().map(|file| file["path"].as_str().unwrap().to_owned()))
    };
    assert_eq!(unreadable(&["latest", "good"]), ["latest"]);
    assert_eq!(unreadable(&["."]), ["./core.9", "./node.json"]);
}

#[test]
fn an_examples_command_finds_the_files_that_the_batch_found() {
    let folder = Folder::new();
    folder.copy("host/solver.core.zst", "dumps/core");
    folder.copy("host/solver.zst", "debug files/solver.zst");
    folder.copy("host/src/solver.cpp", "sources/solver.cpp");
    folder.write("root/empty", "");
    let flags = "--sysroot root --max-unpacked 1073741824 --debug-dir 'debug files' --source-dir sources";
    // A merge on another machine knows nothing of these folders.
    let table = bash(&folder, &format!("cudacore batch dumps {flags} -o saved.json; cudacore batch saved.json"));
    let command = table.lines().last().unwrap().trim();
    assert_eq!(command, format!("cudacore show dumps/core {flags}"));
    assert_contains(&bash(&folder, command), "> 4 |     __builtin_verbose_trap");
}

#[test]
fn a_baseline_marks_groups_and_only_new_ones_fail_its_gate() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "old");
    folder.copy("host/segv.core.zst", "old again");
    let status = |gate| folder.run(&["batch", ".", "--baseline", "main.json", "--fail-on", gate]).0;
    folder.run(&["batch", ".", "--output", "main.json"]);
    assert_eq!((status("new"), status("any")), (0, 1));

    folder.copy("host/abort.core.zst", "fresh");
    assert_eq!(status("new"), 1);
    let (_, text, _) = folder.run(&["batch", ".", "--baseline", "main.json"]);
    let rows: Vec<_> = text.lines().filter(|line| line.get(4..5).is_some_and(|count| count != " ")).collect();
    assert_eq!(rows[0], "3 crashes in 2 groups, 1 new");
    assert!(rows[2].starts_with("    1  new     abort") && rows[3].starts_with("    2  known   segm"), "{text}");
}

#[test]
fn no_dumps_is_an_empty_report_but_a_wrong_path_is_refused() {
    let folder = Folder::new();
    assert_eq!(folder.run(&["batch", ".", "--fail-on", "any"]), (0, "No dumps found\n".to_owned(), String::new()));
    assert_contains(&refusal(&[&"batch", &"no/such/folder"]), "no/such/folder: no such file");
    assert_contains(&refusal(&[&"batch", &folder.root(), &"--baseline", &"Cargo.toml"]), "is not a report");
}

/// What bash prints for a script that may call `cudacore`.
fn bash(folder: &Folder, script: &str) -> String {
    let script = format!(r#"cudacore() {{ "$0" "$@"; }}; {script}"#);
    let mut bash = Command::new("bash");
    text_of(&succeed(bash.args(["-c", &script, env!("CARGO_BIN_EXE_cudacore")]).current_dir(folder.root())).stdout)
}

#[test]
fn dumps_and_reports_can_be_piped_in() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "dump");
    folder.copy("reports/show-1.json", "report");
    let headline = |script| bash(&folder, script).lines().next().unwrap().to_owned();
    assert_eq!(headline("cudacore batch - <dump"), "1 crash");
    assert_eq!(headline("cat report | cudacore batch - <(cat dump) <(cat report)"), "3 crashes in 2 groups");
    assert_eq!(headline("true | cudacore batch - || test $? = 2"), "No readable dumps; 1 unreadable file");
}

#[test]
fn an_examples_command_can_be_pasted_whatever_its_name() {
    for name in [&b"-it's $HOME"[..], b"a\nb\x1b[2J", b"caf\xe9 *"] {
        let folder = Folder::new();
        fs::copy(testdata("host/segv.core.zst"), folder.root().join(OsStr::from_bytes(name))).unwrap();
        let table = bash(&folder, "cudacore batch -- *");
        assert_contains(&bash(&folder, table.lines().last().unwrap()), "segmentation fault");
    }
}

#[test]
fn no_input_is_overwritten_under_any_name() {
    let folder = Folder::new();
    let report = folder.copy("reports/show-1.json", "saved.json");
    let before = folder.read("saved.json");
    fs::hard_link(report, folder.root().join("alias.json")).unwrap();
    folder.write("core.7", "");
    for line in [
        "batch saved.json -o saved.json",
        "batch saved.json -o ./alias.json",
        "batch . --baseline saved.json -o saved.json",
        "run --baseline saved.json -o alias.json true",
        "batch . -o core.7",
    ] {
        let (status, _, errors) = folder.run(&Vec::from_iter(line.split(' ')));
        assert_eq!(status, 2, "{line}");
        assert_contains(&errors, "is never overwritten");
    }
    assert_eq!((folder.read("saved.json"), folder.read("core.7")), (before, String::new()));
}

#[test]
fn the_detail_flags_reach_every_format_that_has_a_stack() {
    let (folder, core) = (Folder::new(), testdata("host/solver.core.zst"));
    for format in ["markdown", "junit", "html"] {
        let with =
            |flags: &[&str]| folder.run(&[&["batch", core.to_str().unwrap(), "--format", format], flags].concat()).1;
        let (plain, full) = (with(&[]), with(&["--locals", "--registers", "--max-elements", "2"]));
        for part in ["steps = 4", "rdi  0xffffffff", "[1] = 1...}"] {
            assert!(full.contains(part) && !plain.contains(part), "{part} in {full}");
        }
    }
}

/// Each file is the pair's GPU dump or its core, by its name. They all have the same thread IDs.
fn pairs(names: &[&str]) -> Vec<String> {
    let folder = Folder::new();
    for name in names {
        let kind = if name.ends_with("core") { "core" } else { "nvcudmp" };
        folder.copy(&format!("nvidia/pair/pair.{kind}.zst"), name);
    }
    groups(&folder.batch(&["."]))
}

#[test]
fn a_core_pairs_with_the_nearest_gpu_dump_and_a_tie_pairs_nothing() {
    assert_eq!(pairs(&["cores/core", "gpu/dump"]), ["1: cores/core gpu/dump"]);
    assert_eq!(pairs(&["a/core", "a/gpu", "b/core", "b/gpu"]), ["2: a/core a/gpu b/core b/gpu"]);
    assert_eq!(pairs(&["1.core", "1.gpu", "2.core", "2.gpu"]), ["2: 1.core 1.gpu 2.core 2.gpu"]);
    assert_eq!(pairs(&["a/gpu", "b/core", "b/gpu"]), ["2: a/gpu b/core b/gpu"]);
    assert_eq!(pairs(&["a/core", "b/core", "c/gpu"]), ["1: c/gpu", "2: a/core b/core"]);
    assert_eq!(pairs(&["a/gpu", "b/gpu", "c/core"]), ["1: c/core", "2: a/gpu b/gpu"]);
}

/// The driver's abort after a dump that was asked for is the same as after a fault.
#[test]
fn the_drivers_abort_is_a_fault_only_with_a_gpu_dump_that_has_one() {
    let (folder, mut core) = (Folder::new(), unpacked("nvidia/pair/pair.core.zst"));
    let crash = |files: &[&str]| {
        let programs = testdata("nvidia/pair");
        let mut batch = folder.batch(&[files, &["--debug-dir", programs.to_str().unwrap()]].concat());
        assert_eq!(groups(&batch), [format!("1: {}", files.join(" "))]);
        batch["groups"][0]["example"]["crash"].take()
    };
    folder.write("core", &core);
    let alone = crash(&["core"]);
    assert_contains(alone["summary"].as_str().unwrap(), "cannot tell why");
    assert_contains(&alone["notes"].to_string(), "a GPU dump that was asked for");

    // A grid's row names the driver's thread.
    let mut hang = DumpFile::read("hang-lineinfo");
    hang.rows(GRIDS).for_each(|grid| put(grid, 100, 4, 1661));
    folder.write("hang", hang.bytes());
    let paired = crash(&["core", "hang"]);
    assert_eq!([&paired["kind"], &paired["location"]["function"]], ["snapshot", "wait_for_peer"]);
    assert!(!paired.to_string().contains("abort"), "{paired:#}");

    // The signal of `run`, which reached a thread inside the driver: si_code is SI_QUEUE, and si_pid is 7.
    let siginfo = memchr::memmem::find(&core, b"IGISCORE\0").unwrap() + 12;
    put(&mut core, siginfo + 8, 4, u64::MAX);
    put(&mut core, siginfo + 16, 4, 7);
    folder.write("core", &core);
    assert_eq!(crash(&["core"])["summary"], "SIGABRT, sent by process 7");
}

#[test]
fn a_core_that_only_shares_a_thread_id_is_a_crash_of_its_own() {
    const DRIVER_THREAD: u32 = 1661;
    let folder = Folder::new();
    folder.copy("nvidia/pair/pair.nvcudmp.zst", "gpu");
    for name in ["abort", "segv"] {
        // The first note is the first thread's status, which has its ID at byte 32.
        let mut core = unpacked(&format!("host/{name}.core.zst"));
        let status = core.windows(5).position(|bytes| bytes == b"CORE\0").unwrap() + 8;
        core[status + 32..][..4].copy_from_slice(&DRIVER_THREAD.to_le_bytes());
        folder.write("core", core);
        let batch = folder.batch(&["."]);
        assert_eq!(groups(&batch), ["1: core", "1: gpu"]);
        assert!(list(&batch["groups"]).iter().any(|group| group["thread"] == json!(DRIVER_THREAD.to_string())));
    }
}
