//! What a snapshot holds, beside the kernel's core and in GDB.

use std::path::Path;

use super::{dumps, run};
use crate::lab::Lab;
use crate::support::{assert_contains, blamed, frames, json, list, stdout};

/// It fills as many MiB as its argument says.
const PROGRAM: &str = r#"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
struct batch { int step; const char* name; struct batch* next; char *weights, *untouched; };
int epoch = 41;
__thread int rank = 3;
pthread_barrier_t ready;
void* worker(void* id) { pthread_barrier_wait(&ready); for (;;) pause(); }
void train(struct batch* batch, double rate) { *(volatile int*)8 = batch->step; }
int main(int argc, char** argv) {
  size_t size = atol(argv[1]) << 20;
  char* weights = memset(malloc(size), 7, size);
  for (size_t at = 0; at < size; at += 4000) memset(malloc(4000), 1, 4000);
  struct batch *batch = calloc(1, sizeof *batch), *next = calloc(1, 9000);
  char* untouched = mmap(0, 1l << 36, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  *batch = (struct batch){12, strdup("validation"), next, weights, untouched};
  next->step = 13, epoch++, rank++;
  pthread_t thread;
  pthread_barrier_init(&ready, 0, 9);
  for (long id = 0; id < 8; id++) pthread_create(&thread, 0, worker, (void*)id);
  pthread_barrier_wait(&ready);
  usleep(200000);
  train(batch, 0.25);
}
"#;

fn trainer() -> Lab {
    let lab = Lab::new();
    lab.write("train.c", PROGRAM);
    lab.run("gcc -g train.c -o train");
    lab
}

fn print(core: &Path, expression: &str) -> String {
    stdout(&[&"print", &core, &expression])
}

#[test]
fn a_snapshot_gives_the_report_of_the_kernels_core() {
    let lab = trainer();
    run(&lab, "", "./train 1");
    let [ours, kernels] = [dumps(&lab).remove(0), lab.crash("./train 1", "kernels")].map(|core| {
        let report = json(&[&"show", &core, &"--all-threads"]);
        let stacks: Vec<_> = list(&report["threads"]).iter().map(frames).collect();
        let crash =
            ["summary", "signal_code", "address", "location", "signature"].map(|it| report["crash"][it].clone());
        (crash, stacks, report["warnings"].clone(), list(&report["modules"]).len())
    });
    assert_eq!(ours, kernels);
    assert_eq!(ours.1.len(), 9);
}

#[test]
fn a_large_process_leaves_a_small_snapshot_that_answers_later_questions() {
    let lab = trainer();
    run(&lab, "", "./train 300");
    let core = &dumps(&lab)[0];
    assert!(core.metadata().unwrap().len() < 50_000_000);
    assert_eq!(frames(blamed(&json(&[&"show", core]))), ["train:12", "main:26"]);
    for (expression, value) in [("batch->next->step", "13"), ("epoch", "42"), ("rank", "4"), ("rate", "0.25")] {
        assert_eq!(print(core, expression), value);
    }
    assert_eq!(print(core, "batch->weights[200000000]"), "<not in dump>");

    let questions = "-ex 'thread apply all bt' -ex 'p *batch' -ex 'p epoch' -ex 'p rank' -ex 'p $_siginfo.si_code'";
    let answers = lab.run(&format!("gdb -batch -nx {questions} train {} 2>&1", core.display()));
    for answer in ["signal SIGSEGV", "rate=0.25) at train.c:12", "\"validation\"", "$2 = 42", "$3 = 4\n", "$4 = 1"] {
        assert_contains(&answers, answer);
    }
    assert_eq!(answers.matches(" in worker (id=").count(), 8, "{answers}");
}

#[test]
fn a_full_snapshot_keeps_all_memory_but_stores_no_untouched_page() {
    let lab = trainer();
    run(&lab, "--full", "./train 100");
    let core = &dumps(&lab)[0];
    assert!((200 << 20..220 << 20).contains(&core.metadata().unwrap().len()));
    assert_eq!(print(core, "batch->weights[99000000]"), "7 '\\a'");
    assert_eq!(print(core, "batch->untouched[9000000000]"), "0 '\\000'");
}

#[test]
fn a_snapshot_is_private_and_leaves_out_what_the_program_withholds() {
    let lab = Lab::new();
    let source = "#include <string.h>\n#include <sys/mman.h>
        int main(void) { char* key = memset(mmap(0, 4096, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 'k', 64);
          madvise(key, 4096, MADV_DONTDUMP); __builtin_trap(); }";
    lab.write("key.c", source);
    lab.run("gcc -g key.c -o key");
    run(&lab, "--full", "./key");
    assert_eq!(print(&dumps(&lab)[0], "*key"), "<not in dump>");
    assert_eq!(lab.run("stat -c %a dumps/*"), "600\n");
}
