//! `run` beside a stand-in for the CUDA driver, which copies real dumps.

use super::{dumps, only_crash, places, run};
use crate::lab::Lab;
use crate::support::{assert_contains, json, list, stdout, testdata, text_of};

/// As the real one does, it works on a thread of its own, and aborts after a dump.
const DRIVER: &str = r#"
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
void profiler_callback(void (*)(void));
static char* expand(const char* variable, const char* suffix) {
  char *pattern = getenv(variable), *field = strstr(pattern, "%p"), *path;
  asprintf(&path, "%.*s%d%s%s", (int)(field - pattern), pattern, getpid(), field + 2, suffix);
  return path;
}
void write_dump(const char* source, const char* suffix, int seconds) {
  static char bytes[1 << 24];
  long size = read(open(source, O_RDONLY), bytes, sizeof bytes);
  int file = open(expand("CUDA_COREDUMP_FILE", suffix), O_WRONLY | O_CREAT, 0600);
  write(file, bytes, size / 2), sleep(seconds), write(file, bytes + size / 2, size - size / 2), close(file);
}
void await_trigger(void) {
  char *pipe = expand("CUDA_COREDUMP_PIPE", ""), byte;
  mkfifo(pipe, 0600), read(open(pipe, O_RDWR), &byte, 1);
}
static void spin(void) { for (;;) {} }
static void* handle_events(void* callback) {
  pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
  profiler_callback(callback ? callback : spin);
}
void start_event_thread(void (*callback)(void)) { pthread_t thread; pthread_create(&thread, 0, handle_events, callback); }
void start_dump_thread(void* (*)(void*));
static void* handle_fault(void* work) {
  pthread_setname_np(pthread_self(), "cuda-EvtHandlr");
  start_dump_thread(work);
  for (;;) pause();
}
void fault(void* (*work)(void*)) { pthread_t thread; pthread_create(&thread, 0, handle_fault, work); }
static pthread_mutex_t lock;
void take_lock(void) { pthread_mutex_lock(&lock); }
void cuStreamSynchronize(void) { sleep(2); }
void cuCtxSynchronize(void) { for (;;) pause(); }
"#;

const PROGRAM: &str = r#"
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
void write_dump(const char*, const char*, int), await_trigger(void), start_event_thread(void*), cuCtxSynchronize(void);
void fault(void*), take_lock(void), cuStreamSynchronize(void);
char** words;
void* dump_when_asked(void* unused) { await_trigger(), write_dump(words[2], words[3], atoi(words[4])), abort(); }
void* dump_now(void* unused) { write_dump(words[2], words[3], atoi(words[4])), abort(); }
void peer_died(void) { close(creat("reacted", 0600)); for (;;) pause(); }
void ranks(void) {
  int ring[2];
  pthread_t thread;
  pipe(ring);
  for (int rank = 0; rank < 3; rank++) if (!fork()) {
    close(ring[1]), pthread_create(&thread, 0, dump_when_asked, 0);
    read(ring[0], ring, 1), peer_died();
  }
  // This rank's dump is done first, and the others would see its end of the pipe close.
  words[4] = "0", pthread_create(&thread, 0, dump_when_asked, 0), cuCtxSynchronize();
}
void long_callback(void) { for (time_t start = time(0); time(0) < start + 14;) {} exit(0); }
void* give_up(void* unused) { for (;;) pause(); }
void* dump_and_go_on(void* unused) { write_dump(words[2], "", 0); }
void start_helper(void) { pthread_t thread; pthread_create(&thread, 0, give_up, 0), sleep(1), exit(1); }
void load_record(void) {
  char* buffer = mmap(0, 8 << 20, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  read(open(words[2], O_RDONLY), buffer + 4096, 4096);
}
void step(void* work) { fault(work), cuStreamSynchronize(); }
void forward(void) { cuCtxSynchronize(); }
int main(int argc, char** argv) {
  pthread_t thread;
  words = argv;
  if (!strcmp(argv[1], "ranks")) ranks();
  if (!strcmp(argv[1], "asked")) pthread_create(&thread, 0, dump_when_asked, 0);
  if (!strcmp(argv[1], "impatient")) pthread_create(&thread, 0, dump_now, 0), sleep(1), abort();
  if (!strcmp(argv[1], "callback")) start_event_thread(long_callback);
  if (!strcmp(argv[1], "helper")) start_event_thread(start_helper);
  if (!strcmp(argv[1], "profiled")) load_record(), start_event_thread(0);
  if (!strcmp(argv[1], "locked")) take_lock(), start_event_thread(take_lock);
  if (!strcmp(argv[1], "dumped")) fault(dump_now);
  if (!strcmp(argv[1], "survived")) step(dump_and_go_on), exit(1);
  if (!strcmp(argv[1], "lost")) {
    load_record(), step(give_up);
    if (!strcmp(argv[3], "exit")) exit(0);
    if (!strcmp(argv[3], "abort")) abort();
  }
  forward();
}
"#;

fn built() -> Lab {
    let lab = Lab::new();
    lab.write("driver.c", DRIVER);
    lab.write("profiler.c", "void profiler_callback(void (*then)(void)) { then(); }");
    lab.write(
        "writer.c",
        "#include <pthread.h>\nvoid start_dump_thread(void* work) { pthread_t it; pthread_create(&it, 0, work, 0); }",
    );
    lab.write("job.c", PROGRAM);
    lab.run(&format!(
        "gcc -shared -fPIC profiler.c -o libcupti.so.13; gcc -shared -fPIC writer.c -o libcudadebugger.so.1
        gcc -shared -fPIC driver.c ./libcupti.so.13 ./libcudadebugger.so.1 -o libcuda.so.1
        gcc -g job.c ./libcuda.so.1 ./libcupti.so.13 ./libcudadebugger.so.1 -o job
        zstd -dc {} >hang; zstd -dc {} >illegal; gzip -k hang illegal",
        testdata("nvidia/hang-lineinfo.nvcudmp.zst").display(),
        testdata("nvidia/illegal-lineinfo.nvcudmp.zst").display()
    ));
    lab
}

fn count_with(batch: &serde_json::Value, function: &str) -> usize {
    let matching =
        places(batch).into_iter().filter_map(|place| place.strip_suffix(function)?.trim().parse::<usize>().ok());
    matching.sum()
}

#[test]
fn no_rank_sees_another_end_before_its_own_dumps_are_taken() {
    let lab = built();
    let (output, batch) = run(&lab, "--timeout 2s", "./job ranks hang '' 2");
    assert_eq!(output.status.code(), Some(124));
    assert_eq!((count_with(&batch, "wait_for_peer"), dumps(&lab).len()), (4, 8), "{:?}", places(&batch));
    assert_eq!((count_with(&batch, "ranks"), count_with(&batch, "peer_died")), (4, 0), "{:?}", places(&batch));
}

#[test]
fn a_compressed_dump_that_takes_long_is_waited_for_and_found() {
    let lab = built();
    let (_, batch) = run(&lab, "--timeout 2s", "./job asked hang.gz .gz 23");
    assert_eq!((count_with(&batch, "wait_for_peer"), list(&batch["unreadable"]).len()), (1, 0));
    assert_eq!(lab.run("cmp hang.gz dumps/*.gz"), "");
}

#[test]
fn a_thread_that_aborts_does_not_cut_off_the_drivers_dump() {
    let lab = built();
    let (output, batch) = run(&lab, "", "./job impatient illegal.gz .gz 3");
    assert_eq!((output.status.code(), count_with(&batch, "load_at")), (Some(134), 1));
    assert_eq!(lab.run("cmp illegal.gz dumps/*.gz"), "");
}

#[test]
fn a_driver_that_hangs_in_the_profiler_is_ended_with_the_asserts_text() {
    let lab = built();
    let (output, batch) = run(&lab, "", &format!("./job profiled {}", testdata("nvidia/assert-record.bin").display()));
    assert_eq!((output.status.code(), &only_crash(&batch)["cause"]), (Some(134), &"assert".into()));
    // The driver printed these for the job that the record is from.
    let report = stdout(&[&"show", &dumps(&lab)[0]]);
    assert_contains(&report, "assertion failed: t >= 0 && t < n_classes\n");
    assert_contains(&report, "in nll_loss_forward_reduce_cuda_kernel_2d at Loss.cu:245");
    assert_contains(&report, "in block (0,0,0), thread (9,0,0)");
}

#[test]
fn a_driver_that_hangs_after_another_fault_says_that_the_place_is_the_hosts() {
    let lab = built();
    let (output, _) = run(&lab, "", "./job profiled /dev/null");
    assert_contains(&text_of(&output.stderr), "hangs after a GPU fault");
    let crash = &json(&[&"show", &dumps(&lab)[0]])["crash"];
    assert_eq!((&crash["cause"], &crash["location"]["function"]), (&"driver_hang".into(), &"forward".into()));
    assert_eq!(crash["note_codes"][0], "host_has_run_on");
}

#[test]
fn a_long_callback_on_the_drivers_thread_is_left_to_finish() {
    let (output, batch) = run(&built(), "", "./job callback");
    assert_eq!((output.status.code(), places(&batch)), (Some(0), Vec::new()));
}

#[test]
fn a_driver_that_waits_for_a_lock_in_the_profiler_hangs_too() {
    let (output, batch) = run(&built(), "--timeout 60s", "./job locked");
    assert_eq!((output.status.code(), &only_crash(&batch)["cause"]), (Some(134), &"driver_hang".into()));
}

#[test]
fn a_fault_whose_dump_the_driver_gives_up_is_one_crash_however_the_process_ends() {
    for (ending, options, status) in [("exit", "--fail-on any", 1), ("abort", "", 134), ("hang", "--timeout 3s", 124)] {
        let lab = built();
        let (output, batch) = run(&lab, options, &format!("./job lost /dev/null {ending}"));
        assert_eq!((output.status.code(), count_with(&batch, "step")), (Some(status), 1), "{:?}", places(&batch));
        assert_eq!(dumps(&lab).len(), 1);
        assert_eq!(json(&[&"show", &dumps(&lab)[0]])["crash"]["cause"], "gpu_dump_lost");
    }
}

#[test]
fn an_assert_whose_dump_is_lost_keeps_its_text() {
    let (_, batch) = run(&built(), "", &format!("./job lost {} exit", testdata("nvidia/assert-record.bin").display()));
    assert_eq!(only_crash(&batch)["assert"]["expression"], "t >= 0 && t < n_classes");
}

#[test]
fn a_dump_that_is_written_is_not_taken_for_lost() {
    for (mode, files) in [("dumped illegal '' 0", 2), ("survived illegal", 1)] {
        let lab = built();
        let (_, batch) = run(&lab, "", &format!("./job {mode}"));
        assert_eq!((count_with(&batch, "load_at"), dumps(&lab).len()), (1, files));
        assert!(!batch.to_string().contains("gpu_dump_lost"));
    }
}

#[test]
fn a_thread_that_a_callback_starts_is_no_sign_of_a_fault() {
    let (output, batch) = run(&built(), "", "./job helper");
    assert_eq!((output.status.code(), places(&batch)), (Some(1), Vec::new()));
}
