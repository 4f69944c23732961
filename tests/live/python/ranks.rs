//! Jobs of several ranks that hang.

use serde_json::{Value, json};

use super::{CUDACORE, run, with_packages};
use crate::lab::Lab;
use crate::programs::{build, marked_line, show};
use crate::support::{assert_contains, list};

const FILE: &str = "python_ranks.py";

/// The job is hung once `count` processes have been at a marked line. Until then `run` must not time out, however
/// slow the machine is, so the time-out doubles until it is long enough.
fn hung(lab: &Lab, job: &str, count: u64) -> Value {
    let has_arrived = |group: &&Value| {
        let quoted = group["example"]["crash"]["python"]["source"]["lines"].as_array().and_then(|lines| lines.last());
        quoted.and_then(Value::as_str).is_some_and(|line| line.contains("# in "))
    };
    let arrived = |batch: &Value| {
        list(&batch["groups"]).iter().filter(has_arrived).filter_map(|it| it["count"].as_u64()).sum::<u64>()
    };
    let mut batches = [12, 30, 90].into_iter().map(|seconds| run(lab, &format!("--timeout {seconds}s"), job));
    batches
        .find(|batch| arrived(batch) == count)
        .unwrap_or_else(|| panic!("{}", lab.run(&format!("cat errors; {CUDACORE} batch run.json"))))
}

/// Each group's ranks, whether it is odd, and its Python line.
fn rows(batch: &Value) -> Vec<Value> {
    let row = |group: &Value| json!([group["ranks"], group["odd"], group["example"]["crash"]["python"]["line"]]);
    list(&batch["groups"]).iter().filter(|group| group["generations"] == 0).map(row).collect()
}

fn signatures(batch: &Value) -> Vec<&Value> {
    list(&batch["groups"]).iter().map(|group| &group["signature"]).collect()
}

#[test]
fn the_rank_that_waits_under_another_caller_is_odd() {
    let lab = build("");
    let batch = hung(&lab, &format!("/usr/bin/python3 {FILE} plain"), 4);
    let counts = list(&batch["groups"]).iter().map(|it| json!([it["count"], it["odd"], it["generations"]]));
    assert_eq!(Vec::from_iter(counts), [json!([1, true, 0]), json!([3, false, 0]), json!([1, false, 1])]);
}

#[test]
fn under_torchrun_the_rank_in_another_collective_is_odd_on_every_run() {
    let (lab, [odd, usual]) = (build(""), ["elsewhere", "all_reduce"].map(|mark| marked_line(FILE, mark)));
    let job = format!(
        "{} --standalone --local-addr 127.0.0.1 --nproc-per-node 4 {FILE} torchrun elsewhere",
        with_packages("torchrun")
    );
    let job = format!("env GLOO_SOCKET_IFNAME=lo {job}");
    let first = hung(&lab, &job, 4);
    assert_eq!(rows(&first), [json!([[2], true, odd]), json!([[0, 1, 3], false, usual])]);
    lab.run(&format!("sed -i '2i # Every line moves.' {FILE}"));
    assert_eq!(signatures(&hung(&lab, &job, 4)), signatures(&first));
}

#[test]
fn spawned_ranks_are_named_though_no_variable_tells_them() {
    let (lab, [odd, usual]) = (build(""), ["sleep", "all_reduce"].map(|mark| marked_line(FILE, mark)));
    let variables = "GLOO_SOCKET_IFNAME=lo PYTEST_CURRENT_TEST=test_job.py::test_step";
    let batch = hung(&lab, &format!("env {variables} {} {FILE} spawn sleep", with_packages("python")), 4);
    assert_eq!(rows(&batch), [json!([[2], true, odd]), json!([[0, 1, 3], false, usual])]);
    let sentence = format!("ranks 0, 1, 3 wait in all_reduce at {FILE}:{usual}; rank 2 is in sleep at {FILE}:{odd}");
    assert_contains(&lab.run(&format!("{CUDACORE} batch run.json")), &format!("5 hangs in 3 groups\n{sentence}\n"));
    assert_contains(&lab.run(&format!("{CUDACORE} batch run.json --format markdown")), "ranks 0, 1, 3 wait in all");

    let page = lab.run(&format!("{CUDACORE} batch run.json --format html"));
    let [top, of_odd, of_usual, of_parent] = Vec::from_iter(page.split("<details class=\"card group"))[..] else {
        panic!("{page}")
    };
    let link = format!("<a href=\"#{}\" class=\"odd\">", signatures(&batch)[0].as_str().unwrap());
    let (most, rest) = top.split_once(&link).unwrap();
    assert_contains(most, &format!("<strong>ranks 0, 1, 3</strong> <span>wait in all_reduce at {FILE}:{usual}"));
    assert_contains(rest, &format!("<strong>rank 2</strong> <span>is in sleep at {FILE}:{odd}"));
    for (group, ranks, is_open) in [(of_odd, "rank 2", true), (of_usual, "ranks 0, 1, 3", false)] {
        let head = group.split_once("</summary>").unwrap().0;
        assert_contains(head, &format!("\"badge ranks\">{ranks}<"));
        assert_contains(head, "test_job.py::test_step");
        assert_eq!((head.contains(" open>"), group.matches("::test_step").count()), (is_open, 1));
    }
    assert!(!of_parent.contains("badge ranks"));
}

#[test]
fn a_ranks_loader_workers_are_not_taken_for_it() {
    let (lab, file) = (build(""), "loader_ranks.py");
    lab.write("job.sh", format!("for rank in 0 1; do RANK=$rank {} {file} & done; wait", with_packages("python")));
    let batch = hung(&lab, "sh job.sh", 6);
    let row = |group: &Value| json!([group["count"], group["example"]["process"]["worker"], group["generations"]]);
    let expected = [json!([1, "busy", 0]), json!([1, null, 0]), json!([1, null, 0]), json!([3, "idle", 0])];
    assert_eq!(Vec::from_iter(list(&batch["groups"]).iter().map(row)), expected);
    let table = lab.run(&format!("{CUDACORE} batch run.json"));
    for (clause, mark) in
        [("0 is in sleep", "step"), ("1 is in __next__", "loop"), ("1 has a worker in sleep", "fetch")]
    {
        assert_contains(&table, &format!("rank {clause} at {file}:{}", marked_line(file, mark)));
    }
}

#[test]
fn the_rank_that_crashed_comes_before_those_that_wait_for_it_or_die_of_it() {
    let lab = build("gcc -g two_bugs.c -o app");
    lab.write("waits.py", "import time\ntime.sleep(999)  # in all_reduce\n");
    lab.write("gloo.cpp", "namespace gloo { struct IoException {}; } int main() { throw gloo::IoException(); }");
    lab.run("g++ -g gloo.cpp -o peer");
    lab.write("job.sh", "RANK=5 ./app first; for r in 0 1; do RANK=$r ./peer; done; for r in 2 3 4; do RANK=$r /usr/bin/python3 waits.py & done; wait");
    let ranks = |batch: &Value| Vec::from_iter(list(&batch["groups"]).iter().map(|group| group["ranks"].clone()));
    assert_eq!(ranks(&hung(&lab, "sh job.sh", 3)), [json!([5]), json!([2, 3, 4]), json!([0, 1])]);
}

#[test]
fn a_crash_names_its_rank_and_host_by_the_innermost_launcher() {
    let lab = build("gcc -g two_bugs.c -o app");
    for (variables, expected) in [
        ("RANK=3 SLURM_PROCID=0 SLURM_JOB_ID=9 SLURMD_NODENAME=gpu7 HOSTNAME=login", json!([3, "gpu7"])),
        ("OMPI_COMM_WORLD_RANK=12 SLURM_PROCID=0 SLURM_JOB_ID=9 SLURMD_NODENAME=first", json!([12, null])),
        ("PMI_RANK=5 HOSTNAME=login", json!([5, null])),
        ("SLURM_PROCID=6", json!([6, null])),
        ("RANK=first LOCAL_RANK=1 HOSTNAME=pod-1", json!([null, "pod-1"])),
    ] {
        let report = show(&lab.crash(&format!("env -i OTHER=not-reported {variables} ./app first"), "crash"), &[]);
        assert_eq!(json!([report["process"]["rank"], report["process"]["host"]]), expected);
        assert!(!report.to_string().contains("not-reported"));
    }
}
