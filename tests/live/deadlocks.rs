//! Who holds what a thread waits for.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use crate::lab::{Lab, tool};
use crate::programs::{build, marked_line};
use crate::support::{assert_contains, json, list, stdout};

/// Saves a job's core once all its threads sleep, or ask for the GIL. Returns the threads' IDs by the names that it printed.
fn core_of_hang(lab: &Lab, job: &str, threads: usize) -> HashMap<String, String> {
    let names = lab.run(&format!(
        "ulimit -Sc unlimited; rm -f core*; {job} >names & job=$!
        until [ $(wc -l <names) = {threads} ]; do sleep 0.1; done
        for quiet in 1 2 3 4 5; do sleep 0.05; while grep -qv ') S ' /proc/$job/task/*/stat; do sleep 0.1; done; done
        kill -ABRT $job; wait $job || mv core* hang.core; cat names"
    ));
    names.lines().filter_map(|line| line.split_once(' ')).map(|(name, id)| (name.to_owned(), id.to_owned())).collect()
}

/// Each wait as `thread what holder`, by the threads' names.
fn waits(report: &Value, ids: &HashMap<String, String>) -> BTreeSet<String> {
    let name = |id: &Value| ids.iter().find(|(_, known)| id == *known).map(|(name, _)| name);
    let wait = |thread: &Value| {
        let wait = &thread["waits_for"];
        Some(format!(
            "{} {} {}",
            name(&thread["id"])?,
            wait["name"].as_str().or(wait["kind"].as_str())?,
            name(&wait["holder"])?
        ))
    };
    list(&report["threads"]).iter().filter_map(wait).collect()
}

#[test]
fn a_cycle_of_waits_is_the_cause_and_a_wait_that_can_end_is_not() {
    const CYCLE: &[&str] = &["audit accounts deposit", "deposit journal audit"];
    for flags in ["-g", "-O2 -static"] {
        let lab = build(&format!("g++ {flags} locks.cpp -o locks -pthread"));
        for (how, expected, is_deadlock) in [
            ("plain", CYCLE, true),
            ("robust", CYCLE, true),
            ("recursive", CYCLE, true),
            ("join", &["deposit journal main", "main join deposit"], true),
            ("self", &["main accounts main"], true),
            ("timed", CYCLE, false),
            ("held", &CYCLE[1..], false),
        ] {
            let ids = core_of_hang(&lab, &format!("./locks {how}"), if how == "self" { 1 } else { 2 });
            let report = json(&[&"show", &lab.path("hang.core")]);
            assert_eq!(Vec::from_iter(waits(&report, &ids)), expected, "{how} {flags}");
            assert_eq!(report["crash"]["why"]["code"] == "deadlock", is_deadlock, "{how} {flags}");
        }
    }
}

#[test]
fn the_text_shows_each_thread_of_the_cycle() {
    let lab = build("g++ -g locks.cpp -o locks -pthread");
    let ids = core_of_hang(&lab, "./locks plain", 2);
    let (text, line) = (stdout(&[&"show", &lab.path("hang.core")]), marked_line("locks.cpp", "take"));
    let (deposit, audit) = (&ids["deposit"], &ids["audit"]);
    assert_contains(
        &text,
        &format!("why: deadlock: thread {deposit} waits for the mutex journal, which thread {audit} holds;"),
    );
    assert_contains(&text, &format!("Thread {audit} (waits for the mutex accounts, which thread {deposit} holds)"));
    assert_eq!(text.matches(&format!(") at locks.cpp:{line}\n")).count(), 2);
    assert!(text.contains(&format!("in take at locks.cpp:{line}\n")) && text.lines().count() < 25, "{text}");
    assert_contains(&stdout(&[&"batch", &lab.path("hang.core")]), "deadlock: thread");
}

#[test]
fn the_gil_can_be_part_of_a_cycle() {
    let lab = build("gcc -g -shared -fPIC gil.c -o gil.so");
    for version in ["3.10", "3.11", "3.12", "3.13", "3.14", "3.14t", "3.15"] {
        let python = tool(&format!("python{version}/bin/python"));
        let ids = core_of_hang(&lab, &format!("PYTHON_GIL=1 {} gil.py", python.display()), 2);
        let report = json(&[&"show", &lab.path("hang.core")]);
        assert_eq!(Vec::from_iter(waits(&report, &ids)), ["main cache worker", "worker gil main"], "{version}");
        assert_eq!(report["crash"]["why"]["code"], "deadlock");
    }
}
