//! What `--output` replaces, and what it leaves behind.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::{assert_contains, testdata, text_of};
use crate::{Folder, saved_report};

fn with_dump() -> Folder {
    let folder = Folder::new();
    folder.copy("host/solver.core.zst", "dumps/core");
    folder.copy("host/solver.zst", "dumps/solver.zst");
    folder.write("none/empty", "");
    folder
}

fn run(folder: &Folder, line: &str) -> (i32, String, String) {
    folder.run(&Vec::from_iter(line.split(' ')))
}

fn names(folder: &Folder) -> Vec<String> {
    let entries = fs::read_dir(folder.root()).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_file_that_is_no_report_of_ours_is_never_overwritten() {
    let folder = with_dump();
    let source = fs::read_to_string(testdata("host/src/solver.cpp")).unwrap();
    for (name, text) in [
        ("solver.cpp", source.as_str()),
        ("README.md", "### Notes\n\n- one\n"),
        ("package.json", "{\n  \"schema\": 1,\n  \"groups\": [\"admins\"]\n}\n"),
        ("results.xml", "<?xml version=\"1.0\"?>\n<testsuites name=\"pytest\" tests=\"1\"/>\n"),
        ("index.html", "<!doctype html>\n<p>cudacore</p>\n"),
        ("job.log", "step: 1\n\nThread 1 is done\n"),
    ] {
        folder.write(name, text);
        for command in ["batch dumps", "run --dump-dir dumps"] {
            let (status, _, errors) = run(&folder, &format!("{command} -o {name} none"));
            assert_eq!((status, folder.read(name).as_str()), (2, text));
            assert_contains(&errors, &format!("{name}: is not a report of cudacore"));
        }
    }
    let (status, ..) = folder.run(&["run", "-o", "made.xml", "--", "sh", "-c", "echo by the job >made.xml"]);
    assert_eq!((status, folder.read("made.xml").as_str()), (2, "by the job\n"));
}

#[test]
fn every_kind_of_report_is_replaced_also_as_a_copy() {
    let folder = with_dump();
    folder.write("broken/core.1", "");
    let one = ["show dumps/core", "show dumps/core --color", "vars dumps/core", "vars dumps/core --type none"];
    let one = one.into_iter().flat_map(|command| ["text", "json", "markdown"].map(|format| (command, format)));
    let many = ["batch dumps", "batch none", "batch broken", "run"].into_iter();
    let many = many.flat_map(|command| ["text", "json", "markdown", "junit", "html"].map(|format| (command, format)));
    let printed = ["json", "markdown"].map(|format| ("print dumps/core value", format));
    for (command, format) in one.chain(many).chain(printed) {
        let job = if command == "run" { " true" } else { "" };
        folder.write("report", run(&folder, &format!("{command} --format {format} -o -{job}")).1);
        assert_eq!(run(&folder, "batch none -o report"), (0, String::new(), String::new()), "{command} {format}");
        assert_eq!(folder.read("report"), "No dumps found\n");
    }
    for old in ["reports/show-1.json", "reports/batch-1.json"] {
        let compact = serde_json::from_slice::<Value>(&fs::read(testdata(old)).unwrap()).unwrap().to_string();
        folder.write("report", compact);
        assert_eq!(run(&folder, "batch none -o report").0, 0);
    }
}

#[test]
fn a_printed_value_is_replaced_until_somebody_changes_it() {
    let folder = with_dump();
    for (name, value) in [("value", "-1\n"), ("steps", "4\n")] {
        assert_eq!(run(&folder, &format!("print dumps/core {name} -o out.txt")).0, 0);
        assert_eq!(folder.read("out.txt"), value);
    }
    run(&folder, "show dumps/core -o notes.md");
    folder.write("notes.md", folder.read("notes.md") + "My notes\n");
    assert_eq!(run(&folder, "show dumps/core -o notes.md").0, 2);
    folder.write("out.txt", "my notes\n");
    assert_eq!(run(&folder, "print dumps/core value -o out.txt").0, 2);
}

#[test]
fn a_write_that_fails_leaves_the_old_report_whole() {
    let folder = with_dump();
    run(&folder, "batch none -o old.json");
    let before = folder.read("old.json");
    let script = r#"ulimit -f 2; exec "$0" batch dumps -o old.json -o new.html -o short.txt"#;
    let mut shell = Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_cudacore")]).current_dir(folder.root()).output().unwrap();
    assert_eq!((output.status.code(), folder.read("old.json")), (Some(2), before));
    assert_contains(
        &text_of(&output.stderr),
        "old.json: cannot be written (file too large), so it still holds the old",
    );
    assert_eq!(names(&folder), ["dumps", "none", "old.json", "short.txt"]);
}

#[test]
fn links_modes_and_open_descriptors_are_kept() {
    let folder = with_dump();
    symlink("none/real.txt", folder.root().join("link.txt")).unwrap();
    assert_eq!(run(&folder, "batch none -o link.txt").0, 0);
    let real = folder.root().join("none/real.txt");
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    assert_eq!(run(&folder, "batch dumps -o link.txt -o /dev/null").0, 0);
    assert!(folder.root().join("link.txt").is_symlink() && folder.read("none/real.txt").starts_with("1 crash"));
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);

    let log = fs::File::options().append(true).open(folder.write("job.log", "step 1\n")).unwrap();
    let mut batch = crate::support::command(&[&"batch", &"none", &"-o", &"/dev/stdout"]);
    assert!(batch.current_dir(folder.root()).stdout(log).status().unwrap().success());
    assert_eq!(folder.read("job.log"), "step 1\nNo dumps found\n");
}

#[test]
fn no_old_report_outlives_a_command_that_failed() {
    let folder = with_dump();
    for line in [
        "show absent -o old.json -o old.md",
        "show dumps/core --thread 1 -o old.json -o old.md",
        "batch absent -o old.json -o old.md",
        "run -o old.json -o old.md --baseline absent.json true",
        "run -o old.json -o old.md --dump-dir dumps/core true",
    ] {
        run(&folder, "batch dumps -o old.json -o old.md");
        let (status, _, errors) = run(&folder, line);
        assert!(status == 2 && errors.ends_with("(the old report was removed: old.json, old.md)\n"), "{errors}");
        assert_eq!(names(&folder), ["dumps", "none"], "{line}");
    }
}

#[test]
fn a_command_that_cannot_start_leaves_a_report_that_says_so() {
    let folder = with_dump();
    run(&folder, "batch dumps -o old.json -o old.xml");
    assert_eq!(run(&folder, "run -o old.json -o old.xml ./absent").0, 127);
    let report: Value = serde_json::from_str(&folder.read("old.json")).unwrap();
    assert_eq!([&report["groups"], &report["jobs"][0]["status"]], [&json!([]), &json!(127)]);
    assert_contains(&folder.read("old.xml"), r#"<error message="could not be started: no such file"#);
    assert_eq!(run(&folder, "batch old.json --fail-on any").0, 1);
}

#[test]
fn a_report_among_the_inputs_is_replaced_only_if_no_crash_is_lost() {
    let folder = with_dump();
    let assert_kept = |line: &str, name: &str| {
        let before = folder.read(name);
        assert_eq!((run(&folder, line).0, folder.read(name)), (2, before), "{line}");
    };
    let mut other_machine = saved_report();
    folder.write("nodes/a.json", other_machine.to_string());
    assert_kept("batch nodes -o nodes/a.json", "nodes/a.json");
    assert_kept("batch nodes absent -o nodes/a.json", "nodes/a.json");
    other_machine["crash"]["thread"] = json!("1");
    folder.write("nodes/b.json", other_machine.to_string());
    assert_kept("batch nodes -o nodes/a.json", "nodes/a.json");
    for _ in 0..2 {
        assert_eq!(run(&folder, "batch nodes -o nodes/all.json").0, 0);
    }

    // With its program gone the dump gets another signature, but it is still there.
    assert_eq!(run(&folder, "batch dumps -o dumps/all.json").0, 0);
    fs::remove_file(folder.root().join("dumps/solver.zst")).unwrap();
    assert_eq!(run(&folder, "batch dumps -o dumps/all.json").0, 0);
    fs::remove_file(folder.root().join("dumps/core")).unwrap();
    assert_kept("batch dumps -o dumps/all.json", "dumps/all.json");
}
