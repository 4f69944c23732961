//! Python frames, against faulthandler's and pystack's.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{VERSIONS, assert_python_place, interpreter, only_dump, run};
use crate::lab::{Lab, tool};
use crate::programs::{all_frames, build, marked_line, show};
use crate::support::{assert_contains, list, stdout, warnings};
use crate::{aarch64, gdb};

const FILE: &str = "python_stacks.py";

/// Each thread's frames as `file:line function`, innermost first.
type Stacks = Vec<Vec<String>>;

fn sorted(stacks: impl Iterator<Item = Vec<String>>) -> Stacks {
    let mut stacks: Stacks = stacks.filter(|stack| !stack.is_empty()).collect();
    stacks.sort();
    stacks
}

/// faulthandler writes only ASCII.
fn ours(report: &Value, spell: fn(&str) -> String) -> Stacks {
    let frame = |it: &Value| {
        format!("{}:{} {}", it["file"].as_str().unwrap(), it["line"], spell(it["function"].as_str().unwrap()))
    };
    let stack =
        |thread: &Value| list(&thread["frames"]).iter().filter(|it| it["kind"] == "python").map(frame).collect();
    sorted(list(&report["threads"]).iter().map(stack))
}

fn in_ascii(name: &str) -> String {
    name.chars().map(|it| if it.is_ascii() { it.to_string() } else { format!("\\x{:02x}", u32::from(it)) }).collect()
}

/// Both peers write `File "a.py", line 3 in f`, with a comma or without.
fn parsed(text: &str) -> impl Iterator<Item = Vec<String>> {
    let frame = |line: &str| {
        let (file, rest) = line.split_once("File \"")?.1.split_once("\", line ")?;
        let (number, function) = rest.split_once(" in ")?;
        Some(format!("{file}:{} {function}", number.trim_end_matches(',')))
    };
    text.split("\n\n").map(move |thread| thread.lines().filter_map(frame).collect())
}

#[track_caller]
fn assert_as_faulthandler(lab: &Lab, report: &Value) {
    let mut stacks = ours(report, in_ascii);
    // It wrote just before the call that crashes.
    stacks.iter_mut().for_each(|stack| stack.retain(|frame| !frame.ends_with(" string_at")));
    let mut expected = sorted(parsed(&fs::read_to_string(lab.path("faulthandler.txt")).unwrap()));
    // Some releases list the interpreter's own frame under a constructor, and some give up there.
    for stack in stacks.iter_mut().chain(&mut expected) {
        stack.truncate(stack.iter().position(|frame| frame.ends_with(" __init__")).map_or(usize::MAX, |last| last + 1));
    }
    assert_eq!(expected.len(), 6);
    assert_eq!(sorted(stacks.into_iter()), expected);
    assert_python_place(&report["crash"], FILE, "crash");
}

#[track_caller]
fn assert_as_pystack(lab: &Lab, report: &Value, core: &Path, program: &str) {
    let peer = format!("PYTHONPATH={} /usr/bin/python3 -m pystack --no-color", tool("pystack").display());
    let printed = lab.run(&format!("{peer} core {} $(realpath {program})", core.display())).replace('\0', "");
    let stacks =
        parsed(&printed).map(|stack| stack.into_iter().rev().filter(|it| !it.starts_with("__init__:")).collect());
    // It writes NULs for a name that is not ASCII.
    assert_eq!(ours(report, |name| if name.is_ascii() { name } else { "" }.to_owned()), sorted(stacks));
}

/// The callback's Python frames, the C library's sort, and its caller's Python frames, in that order.
#[track_caller]
fn assert_merged_in_order(report: &Value) {
    let has_callback = |thread: &&Value| list(&thread["frames"]).iter().any(|frame| frame["function"] == "by_key");
    let frames = list(&list(&report["threads"]).iter().find(has_callback).unwrap()["frames"]);
    let first = frames.iter().position(|frame| frame["kind"] == "python").unwrap();
    let name = |frame: &Value| match frame["function"].as_str() {
        Some(name) if frame["kind"] == "python" => Some(name.to_owned()),
        Some(name) if name.contains("qsort") => Some("qsort".to_owned()),
        _ => None,
    };
    let mut names: Vec<_> = frames[first..].iter().filter_map(name).collect();
    names.dedup();
    assert_eq!(names[..5], ["park", "<lambda>", "qsort", "by_key", "in_callback"]);
    for [frame, caller] in frames.array_windows().filter(|[frame, _]| frame["kind"] == "python") {
        assert!(
            caller["pc"] == frame["pc"] && (caller["kind"] == "python" || caller["role"] == "interpreter"),
            "{caller}"
        );
    }
}

#[test]
fn every_version_has_faulthandlers_and_pystacks_frames() {
    for program in VERSIONS.map(interpreter).into_iter().chain(["/usr/bin/python3".to_owned()]) {
        println!("{program}");
        let lab = build("");
        let core = lab.crash(&format!("{program} {FILE}"), "python.core");
        let report = show(&core, &[]);
        assert_as_faulthandler(&lab, &report);
        assert_merged_in_order(&report);
        assert_as_pystack(&lab, &report, &core, &program);
        assert_eq!(report["warnings"], Value::Array(Vec::new()));
    }
}

#[test]
fn a_stripped_libpython_or_none_at_all_gives_the_same_frames() {
    // conda-forge builds no libpython for 3.15.
    for version in VERSIONS.into_iter().filter(|&version| version != "3.15") {
        println!("{version}");
        let home = tool(&format!("python{version}"));
        let lab = build(&format!(
            "echo 'int Py_BytesMain(int, char**); int main(int n, char** v) {{ return Py_BytesMain(n, v); }}' >embeds.c
            mkdir lib; strip {home}/lib/libpython{version}.so.1.0 -o lib/libpython{version}.so.1.0
            gcc embeds.c lib/libpython* -Wl,-rpath,$PWD/lib -o embeds",
            home = home.display()
        ));
        let core = lab.crash(&format!("env PYTHONHOME={} ./embeds {FILE}", home.display()), "python.core");
        let report = show(&core, &[]);
        assert_as_faulthandler(&lab, &report);
        assert_merged_in_order(&report);
        lab.run("rm -r lib embeds");
        assert_as_faulthandler(&lab, &show(&core, &[]));
    }
}

#[test]
fn a_renamed_interpreter_is_known_by_its_content() {
    let lab = build("cp /usr/bin/python3 worker");
    let core = lab.crash(&format!("env PYTHONHOME=/usr ./worker {FILE}"), "python.core");
    assert_as_faulthandler(&lab, &show(&core, &[]));
}

#[test]
fn aarch64_has_them_too() {
    for version in ["3.10", "3.12", "3.14"] {
        let (lab, program) = (build(""), tool(&format!("python{version}-aarch64/bin/python{version}")));
        let core = aarch64::crash(&lab, &format!("{} {FILE}", program.display()));
        assert_as_faulthandler(&lab, &show(&core, &[&"--sysroot", &aarch64::SYSROOT]));
    }
}

#[test]
fn a_small_snapshot_of_a_large_process_has_them() {
    let lab = build("");
    // Small objects among the code objects make the heap too large to be kept.
    lab.run(&format!(
        "sed -i 's/^ready, signal_ready = .*/&; ballast = [str(n) * 9 for n in range(2_000_000)]/' {FILE}"
    ));
    let dump = only_dump(&lab, &run(&lab, "", &format!("{} {FILE}", interpreter("3.12"))));
    assert!(dump.metadata().unwrap().len() < 50_000_000);
    assert_as_faulthandler(&lab, &show(&dump, &[]));
}

#[test]
fn the_text_leads_to_the_users_line_and_folds_the_interpreter() {
    let core = build("");
    let (dump, line) = (core.crash(&format!("/usr/bin/python3 {FILE}"), "python.core"), marked_line(FILE, "crash"));
    let text = stdout(&[&"show", &dump]);
    assert_contains(&text, &format!("SIGSEGV in crash at {FILE}:{line}\n"));
    assert_contains(&text, &format!("> {line} |         (faulthandler.dump_traceback(log)"));
    assert_contains(&text, " in park at python_stacks.py:");
    assert!(text.lines().count() < 25 && !text.contains("_PyEval"), "{text}");
    assert!(!stdout(&[&"show", &dump, &"--all-threads"]).contains("_PyEval"));

    // Another file of that name is not quoted.
    core.run(&format!("sed -i '2i import this' {FILE}"));
    assert_eq!(show(&dump, &[])["crash"]["source"], Value::Null);
}

#[test]
fn a_damaged_heap_costs_only_the_python_frames_that_it_holds() {
    let lab = build("");
    let core = lab.crash(&format!("/usr/bin/python3 {FILE} damage"), "python.core");
    let mut report = show(&core, &[&"--all-threads"]);
    assert_python_place(&report["crash"], FILE, "crash");
    assert_eq!((ours(&report, str::to_owned).len(), warnings(&report, "python_frames_lost").len()), (1, 5));
    for thread in report["threads"].as_array_mut().unwrap() {
        thread["frames"].as_array_mut().unwrap().retain(|frame| frame["kind"] == "native");
    }
    gdb::assert_same_frames(&report, &gdb::stacks(&lab, "/usr/bin/python3", &core));
}

#[test]
fn a_version_that_is_not_known_is_named_and_declined() {
    let lab = build("");
    let core = lab.crash(&format!("{} {FILE}", interpreter("3.14")), "python.core");
    let mut bytes = fs::read(&core).unwrap();
    let tables: Vec<_> = memchr::memmem::find_iter(&bytes, b"xdebugpy").collect();
    // After the cookie come the release's level, and its micro and minor versions.
    tables.into_iter().for_each(|table| bytes[table + 10] = 99);
    fs::write(&core, bytes).unwrap();
    let report = show(&core, &[]);
    assert_contains(&warnings(&report, "unsupported_python")[0], "Python 3.99");
    assert!(all_frames(&report).iter().any(|frame| frame["function"] == "_PyEval_EvalFrameDefault"));
    assert_eq!((ours(&report, str::to_owned).len(), &report["crash"]["python"]), (0, &Value::Null));
}
