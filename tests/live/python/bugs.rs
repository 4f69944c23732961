//! Which line is blamed for a crash in a package's code, and which crashes are one bug.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{CUDACORE, assert_python_place, crash_of, only_dump, run, with_packages};
use crate::lab::{Lab, tool};
use crate::programs::{build, marked_line, show};
use crate::support::{assert_contains, list, stdout, testdata};

fn signatures<'a>(crashes: impl IntoIterator<Item = &'a Value>) -> usize {
    crashes.into_iter().map(|crash| crash["signature"].as_str().unwrap()).collect::<BTreeSet<_>>().len()
}

#[test]
fn bugs_that_end_in_the_same_library_are_told_apart_by_the_users_function() {
    const FILE: &str = "library_bugs.py";
    let lab = build("");
    let crash = |bug: &str| crash_of(&lab.crash(&format!("{} {FILE} {bug} >out", with_packages("python")), bug));
    let bugs = ["rows", "columns", "name", "label"];
    let crashes = bugs.map(crash);
    for (crash, bug) in crashes.iter().zip(bugs) {
        assert_python_place(crash, FILE, bug);
        assert_eq!([&crash["location"]["function"], &crash["python"]["link"]], [bug, "same_thread"]);
    }
    assert_eq!(signatures(&crashes), 4);

    lab.run(&format!("sed -i '2i # Every line moves.' {FILE}"));
    assert_eq!(crash("rows")["signature"], crashes[0]["signature"]);
    for own in ["ctypes".into(), tool("torch/lib/python3.12/ctypes")] {
        assert_eq!(show(&lab.path("name"), &[&"--own", &own])["crash"]["python"]["function"], "string_at");
    }
}

#[test]
fn a_fault_in_an_openmp_worker_is_that_of_the_line_which_it_works_for() {
    const FILE: &str = "torch_bugs.py";
    let lab = build("");
    let report = |bug: &str| {
        let dump = only_dump(&lab, &run(&lab, "", &format!("{} {FILE} {bug}", with_packages("python"))));
        (crash_of(&dump), stdout(&[&"show", &dump]))
    };
    let [(worker, text), (caller, _), (sine, _)] = ["add worker", "add caller", "sine"].map(report);
    assert_python_place(&worker, FILE, "add");
    assert_python_place(&caller, FILE, "add");
    assert_eq!([&worker["python"]["link"], &caller["python"]["link"]], ["works_for", "same_thread"]);
    assert_eq!((signatures([&worker, &caller]), signatures([&worker, &sine])), (1, 2));

    let line = marked_line(FILE, "add");
    assert_contains(&text, &format!("working for add at {FILE}:{line} (inferred)"));
    assert_contains(&text, &format!("> {line} |     print(values + 1"));
    assert_contains(&text, "(aten::add)");
    assert!(text.lines().count() < 30 && !text.contains("warning"), "{text}");
}

#[test]
fn a_fault_in_code_that_jax_compiled_is_that_of_the_line_which_ran_it() {
    let lab = build("");
    let job = format!("env PYTHONPATH={} /usr/bin/python3 jax_bug.py", tool("jax").display());
    let report = show(&only_dump(&lab, &run(&lab, "", &job)), &[]);
    assert_python_place(&report["crash"], "jax_bug.py", "main");
    assert_contains(report["threads"][0]["frames"][0]["function"].as_str().unwrap(), "fusion");
}

fn with_extension(flags: &str) -> Lab {
    let includes = format!("$({} -m pybind11 --includes)", with_packages("python"));
    build(&format!("g++ -std=c++17 -shared -fPIC -fvisibility=hidden {flags} {includes} bound.cpp -o bound.so"))
}

/// Each test runs in a process of its own.
fn run_tests(lab: &Lab, options: &str, tests: &[&str]) -> Value {
    let each =
        tests.iter().map(|test| format!("{} -q -p no:cacheprovider test_bound.py::{test} &", with_packages("pytest")));
    lab.write("tests.sh", format!("set -f; {} wait", each.collect::<String>()));
    run(lab, options, "sh tests.sh")
}

const CALLS: [&str; 4] = ["test_call[get]", "test_call[set]", "test_call[twice]", "test_call[named]"];

#[test]
fn each_bound_lambda_and_each_hung_test_is_a_group() {
    let lab = with_extension("-g");
    let batch = run_tests(&lab, "--timeout 20s", &[&CALLS[..], &["test_lock", "test_queue"]].concat());
    let groups = list(&batch["groups"]);
    let test = |group: &Value| group["example"]["process"]["test"].as_str().unwrap().replace("test_bound.py::", "");
    assert_eq!(groups.iter().map(test).collect::<BTreeSet<_>>().len(), 6);
    for name in ["get", "set", "twice", "named"] {
        let crash =
            &groups.iter().find(|group| test(group) == format!("test_call[{name}]")).unwrap()["example"]["crash"];
        assert_eq!(crash["location"]["line"], marked_line("bound.cpp", name));
        assert_python_place(crash, "test_bound.py", "test_call");
    }
    let table = lab.run(&format!("{CUDACORE} batch run.json"));
    assert!(table.starts_with("4 crashes and 2 hangs in 6 groups"), "{table}");
}

#[test]
fn bound_lambdas_are_told_apart_without_symbols() {
    let batch = run_tests(&with_extension("-O2 -s"), "", &CALLS[..3]);
    let binding = |group: &Value| {
        let frames = list(&group["example"]["threads"][0]["frames"]).iter();
        frames.filter_map(|frame| frame["binding"].as_str()).collect::<String>()
    };
    assert_eq!(
        BTreeSet::from_iter(list(&batch["groups"]).iter().map(binding)),
        ["get", "set", "twice"].map(String::from).into()
    );
}

/// Release 0.1 saved the baseline from a crash of this job.
#[test]
fn a_bug_in_the_users_own_extension_stays_known_to_a_baseline_of_0_1() {
    let lab = build("gcc -g -shared -fPIC two_bugs.c -o bugs.so");
    let job = r#"/usr/bin/python3 -c 'import ctypes; ctypes.CDLL("./bugs.so").update(0, 0)'"#;
    let batch = run(&lab, &format!("--baseline {}", testdata("reports/python-1.json").display()), job);
    assert_eq!(
        [&batch["groups"][0]["status"], &batch["groups"][0]["example"]["crash"]["python"]["function"]],
        ["known", "<module>"]
    );
}

#[test]
fn a_failed_check_of_gloo_has_the_text_that_terminate_prints() {
    let lab = Lab::new();
    let source = r#"#include <string>
namespace gloo {
struct EnforceNotMet : std::exception {
  EnforceNotMet(const char* file, int line, const char* condition, const std::string& message);
  const char* what() const noexcept override;
  char room[256];
};
}
int main() { throw gloo::EnforceNotMet("pair.cc", 446, "length <= nbytes", "400 vs 40"); }"#;
    lab.write("ranks.cpp", source);
    let libraries = tool("torch/lib");
    lab.run(&format!(
        "g++ -g ranks.cpp {0}/libtorch_cpu.so -Wl,-rpath,{0},--allow-shlib-undefined",
        libraries.display()
    ));
    let what = run(&lab, "", "./a.out")["groups"][0]["example"]["crash"]["exception"]["what"].take();
    assert_contains(what.as_str().unwrap(), "400 vs 40");
    assert_contains(&lab.run("cat errors"), &format!("what():  {}\n", what.as_str().unwrap()));
}
