//! Grouping, on real cores of known bugs that were built in several ways.

use std::collections::BTreeSet;
use std::fs;

use serde_json::Value;

use crate::lab::Lab;
use crate::support::{assert_contains, command, json, list, stdout, succeed};

/// Runs into the bug that its first argument names. The second is a rank, which changes values, callers and templates.
const BUGS: &str = r#"
#include <cassert>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <thread>
volatile int sink;
[[noreturn, gnu::noinline]] void die(int code) { sink = code; abort(); }
namespace model {
template <class T> T load(const volatile T* base, long index) { T value = base[index]; sink = 0; return value; }
void copy_row(char* to, const char* from, size_t size) { memcpy(to, from, size); sink = 1; }
}
void check(int row, int column) {
  assert(row < 8 && "bad row");
  assert(column < 8 && "bad column");
}
[[gnu::noinline]] void open_device(int id) { if (id >= 0) die(1); }
void read_config(int id) { if (id >= 0) die(2); }
void parse(int id) { if (id >= 0) throw std::out_of_range("token " + std::to_string(id)); }
int pong(int depth);
int ping(int depth) { volatile char pad[200]; pad[0] = 1; return depth < 0 ? 0 : pong(depth + 1) + pad[0]; }
int pong(int depth) { volatile char pad[90]; pad[0] = 1; return depth < 0 ? 0 : ping(depth + 1) + pad[0]; }
void hit(std::string bug, int rank) {
  char* bad = reinterpret_cast<char*>(64L * (rank + sink));
  if (bug == "load") sink = rank % 2 ? model::load((int*)bad, rank) : model::load((short*)bad, rank);
  if (bug == "copy") model::copy_row(bad, bug.data(), bug.size());
  if (bug == "row") check(8 + rank, 0);
  if (bug == "column") check(0, 8 + rank);
  if (bug == "device") open_device(rank);
  if (bug == "config") read_config(rank);
  if (bug == "throw") parse(rank);
  if (bug == "recurse") sink = rank % 2 ? ping(rank) : pong(rank);
}
int main(int, char** argv) {
  int rank = atoi(argv[2]);
  if (rank == 4) std::thread([&] { hit(argv[1], rank); }).join();
  hit(argv[1], rank);
}
"#;

const NAMES: [&str; 8] = ["load", "copy", "row", "column", "device", "config", "throw", "recurse"];

/// Each group's signature and files.
fn groups(batch: &Value) -> BTreeSet<(String, Vec<&str>)> {
    assert_eq!(list(&batch["unreadable"]), [] as [Value; 0]);
    let groups = list(&batch["groups"]).iter();
    groups
        .map(|it| (it["signature"].to_string(), list(&it["dumps"]).iter().flat_map(Value::as_str).collect()))
        .collect()
}

/// The bugs in each group, by the files' names.
fn bugs(batch: &Value) -> Vec<BTreeSet<&str>> {
    let groups = groups(batch).into_iter();
    groups
        .map(|(_, dumps)| dumps.iter().flat_map(|dump| dump.rsplit('/').next()?.split('.').next()).collect())
        .collect()
}

#[test]
fn two_hundred_cores_of_eight_bugs_are_eight_groups_and_so_are_their_reports() {
    let lab = Lab::new();
    lab.write("bugs.cpp", BUGS);
    lab.write("moved/other_name.cpp", BUGS.replace("\nvoid", "\n\n// A later version.\nvoid"));
    let builds = [
        "g++ -O0 bugs.cpp",
        "g++ -O2 -flto moved/other_name.cpp",
        "g++ -O1 -static bugs.cpp",
        "clang++-22 -O0 -no-pie moved/other_name.cpp",
        "clang++-22 -O2 bugs.cpp",
    ];
    for (node, build) in builds.iter().enumerate() {
        lab.run(&format!("mkdir -p dumps/{node} reports; {build} -g -pthread -o bugs{node}"));
        for (bug, rank) in NAMES.iter().flat_map(|bug| (0..5).map(move |rank| (bug, rank))) {
            lab.crash(
                &format!("prlimit --stack=131072 ./bugs{node} {bug} {rank}"),
                &format!("dumps/{node}/{bug}.{rank}"),
            );
        }
    }
    lab.run("zstd -q --rm dumps/*/*.1; gzip -1 dumps/*/*.2");

    let batch = json(&[&"batch", &lab.path("dumps")]);
    let mut found = bugs(&batch);
    found.sort();
    assert_eq!(found, Vec::from_iter(BTreeSet::from(NAMES).into_iter().map(|bug| BTreeSet::from([bug]))));
    assert!(list(&batch["groups"]).iter().all(|group| group["count"] == 25));
    assert_eq!(json(&[&"batch", &lab.path("dumps"), &"--jobs", &"7"]), batch);

    // Three machines ship a batch report, and two ship one report for each dump.
    for node in 0..3 {
        stdout(&[&"batch", &lab.path(format!("dumps/{node}")), &"--output", &lab.path(format!("reports/{node}.json"))]);
    }
    let dumps = ["dumps/3", "dumps/4"].into_iter().flat_map(|folder| fs::read_dir(lab.path(folder)).unwrap());
    for (index, dump) in dumps.enumerate() {
        stdout(&[&"show", &dump.unwrap().path(), &"--output", &lab.path(format!("reports/show-{index}.json"))]);
    }
    assert_eq!(json(&[&"batch", &lab.path("reports")]), batch);
}

#[test]
fn without_symbols_bugs_stay_apart_and_runs_stay_together() {
    let lab = Lab::new();
    lab.write("bugs.cpp", BUGS);
    lab.run("mkdir dumps; g++ -O0 -s -pthread bugs.cpp -o bugs");
    let names = ["column", "copy", "load", "recurse", "row", "throw"];
    for (bug, rank) in names.iter().flat_map(|bug| [0, 2].map(|rank| (bug, rank))) {
        lab.crash(&format!("prlimit --stack=131072 ./bugs {bug} {rank}"), &format!("dumps/{bug}.{rank}"));
    }
    let batch = json(&[&"batch", &lab.path("dumps")]);
    let mut found = bugs(&batch);
    found.sort();
    assert_eq!(found, names.map(|bug| BTreeSet::from([bug])));
}

#[test]
fn trap_messages_split_groups_and_lambdas_spellings_do_not() {
    let lab = Lab::new();
    let source = r#"
        #include <cstdlib>
        namespace { template <class F> void apply(F work) { work(); } }
        void step(int mode) {
        #ifdef __clang__
          if (mode == 1) __builtin_verbose_trap("bounds", "too low");
          if (mode == 2) __builtin_verbose_trap("bounds", "too high");
        #endif
          apply([&] { *(volatile int*)(long)mode = 1; });
        }
        int main(int, char** argv) { step(atoi(argv[1])); }"#;
    lab.write("traps.cpp", source);
    lab.run("mkdir dumps");
    for (index, build) in
        ["clang++-22 -g -O0", "clang++-22 -g -O2 -mllvm -enable-tail-merge=false", "clang++-22", "g++ -g -O2", "g++"]
            .iter()
            .enumerate()
    {
        lab.run(&format!("{build} traps.cpp -o traps{index}"));
        for (mode, bug) in ["lambda", "low", "high"].iter().enumerate().take(if index < 2 { 3 } else { 1 }) {
            lab.crash(&format!("./traps{index} {mode}"), &format!("dumps/{bug}.{index}"));
        }
    }
    let batch = json(&[&"batch", &lab.path("dumps")]);
    let mut found = bugs(&batch);
    found.sort();
    assert_eq!(found, ["high", "lambda", "low"].map(|bug| BTreeSet::from([bug])));
}

/// Snapshots of a hung job, `dumps/NAME`. A name's first letter says what its rank does.
fn hung_job(ranks: &str) -> Lab {
    let lab = Lab::new();
    let source = r#"
        #include <pthread.h>
        #include <unistd.h>
        void barrier(void) { close(1); pause(); }
        void load_batch(void) { close(1); pause(); }
        void all_reduce(void) { barrier(); }
        void save_checkpoint(void) { barrier(); }
        void* logger(void* unused) { pause(); }
        void* worker(void* name) {
          pthread_t thread;
          if (*(char*)name == 'f') pthread_create(&thread, 0, logger, 0);
          *(char*)name == 'l' ? load_batch() : *(char*)name == 's' ? save_checkpoint() : all_reduce();
        }
        int main(int argc, char** argv) {
          pthread_t thread;
          pthread_create(&thread, 0, worker, argv[1]);
          pthread_join(thread, 0);
        }"#;
    lab.write("job.c", source);
    lab.run(&format!(
        "gcc -g -pthread job.c -o job; mkdir dumps; ulimit -Sc unlimited
         for rank in {ranks}; do
           ./job $rank >/dev/null &
           until [ ! -e /proc/$!/fd/1 ] && ! grep -qv '(job) S' /proc/$!/task/*/stat; do sleep 0.01; done
           kill -ABRT $!; wait $! || mv core* dumps/$rank
         done"
    ));
    lab
}

/// The examples of the groups that are odd among some of the ranks.
fn odd_ranks(lab: &Lab, ranks: &str) -> Vec<String> {
    let mut batch = command(&[&"batch", &"--format", &"json"]);
    let output = succeed(batch.args(ranks.split(' ')).current_dir(lab.path("dumps")));
    let batch: Value = serde_json::from_slice(&output.stdout).unwrap();
    let odd = list(&batch["groups"]).iter().filter(|group| group["odd"] == true);
    odd.map(|group| group["dumps"][0].as_str().unwrap().to_owned()).collect()
}

#[test]
fn the_odd_rank_of_a_hung_job_comes_first_with_the_thread_that_differs() {
    let lab = hung_job("a0 a1 load a3");
    let text = stdout(&[&"batch", &lab.path("dumps")]);
    let (odd, rest) = text.split_once("dumps/load").unwrap();
    assert_contains(odd, "1  odd");
    assert_contains(odd, "load_batch at job.c:5, waiting in ");
    assert_contains(rest, "barrier at job.c:4");
    assert!(!rest.contains("odd") && !text.contains("under"), "{text}");
}

#[test]
fn odd_is_a_clear_minority_against_a_clear_majority() {
    let lab = hung_job("a0 a1 a2 a3 a4 a5 load0 load1 save first");
    for (ranks, odd) in [
        ("a0 a1 load0", &[][..]),
        ("a0 a1 a2 load0 load1", &[]),
        ("a0 a1 a2 a3 load0 save", &[]),
        ("a0 a1 a2 a3 first", &[]),
        ("a0 a1 a2 load0", &["load0"]),
        ("a0 a1 first load0", &["load0"]),
        ("a0 a1 a2 a3 a4 a5 load0 load1", &["load0"]),
    ] {
        assert_eq!(odd_ranks(&lab, ranks), odd, "{ranks}");
    }
}

#[test]
fn ranks_that_wait_in_one_function_show_the_callers_that_differ() {
    for ranks in ["a0 a1 a2 save", "a0 save"] {
        let text = stdout(&[&"batch", &hung_job(ranks).path("dumps")]);
        for caller in ["save_checkpoint at job.c:7", "all_reduce at job.c:6"] {
            let row = text.lines().find(|line| line.contains(&format!(", under {caller}")));
            assert_contains(row.unwrap_or_else(|| panic!("no {caller} in {text}")), "barrier at job.c:4");
        }
    }
}

/// Each rank is held at one of the places where a spin loop could be caught.
#[test]
fn a_running_thread_is_not_odd_for_where_it_was_caught() {
    let lab = Lab::new();
    lab.write("job.c", include_str!("programs/ranks.c"));
    // A rank has left `close` once it sleeps, or has had two more ticks of processor time.
    lab.run(
        r#"gcc -g job.c -o job; mkdir dumps; ulimit -Sc unlimited
        field() { cut -d' ' -f$1 /proc/$rank_pid/stat; }
        for rank in left{0,1,2} right loop nap{0,1,2} read futex barrier{0,1,2} mpi_shared mpi{0,1} mpi_recv; do
          ./job $rank >/dev/null & rank_pid=$!
          until [ ! -e /proc/$!/fd/1 ]; do sleep 0.01; done
          start=$(field 14)
          until [ $(field 3) = S ] || (($(field 14) > start + 1)); do sleep 0.01; done
          kill -ABRT $!; wait $! || mv core* dumps/$rank
        done"#,
    );
    for (ranks, odd) in [
        ("left0 left1 left2 right", &[][..]),
        ("left0 left1 left2 loop", &[]),
        ("left0 left1 left2 nap0", &[]),
        ("nap0 nap1 nap2 right", &[]),
        ("left0 right loop read", &["read"]),
        ("left0 right loop futex", &["futex"]),
        ("barrier0 barrier1 barrier2 left0", &["left0"]),
        ("mpi0 mpi1 mpi_shared mpi_recv", &["mpi_recv"]),
        ("mpi0 mpi1 mpi_shared left0", &["left0"]),
    ] {
        assert_eq!(odd_ranks(&lab, ranks), odd, "{ranks}");
    }
}
