//! A sanitizer's finding is a report, unless the user's options choose another ending.

use super::{only_crash, places, run, run_under};
use crate::lab::Lab;
use crate::support::{assert_contains, list, text_of};

const PROGRAM: &str = r#"
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
int shared;
int use_freed(void) { int* cell = malloc(4); free(cell); return *cell; }
void leak(void) { for (int count = 0; count < 99; count++) memset(malloc(40), 0, 40); }
void* allocate(int size) { return malloc(size); }
void load(void) { for (int count = 0; count < 9; count++) allocate(1000); }
void save(void) { for (int count = 0; count < 9; count++) allocate(1000); }
int overflow(int step) { return 2147483647 + step; }
void* race(void* unused) { for (int count = 0; count < 9999999; count++) shared++; return 0; }
int main(int argc, char** argv) {
  pthread_t thread;
  if (!strcmp(argv[1], "freed")) use_freed();
  if (strstr(argv[1], "leak")) leak();
  if (strstr(argv[1], "load")) load();
  if (strstr(argv[1], "save")) save();
  if (!strcmp(argv[1], "overflow")) overflow(argc);
  if (!strcmp(argv[1], "race")) pthread_create(&thread, 0, race, 0), race(0), pthread_join(thread, 0);
}
"#;

fn built(compiler: &str, sanitizer: &str) -> Lab {
    let lab = Lab::new();
    lab.write("job.c", PROGRAM);
    lab.run(&format!("{compiler} -g -fsanitize={sanitizer} job.c -o job"));
    lab
}

#[test]
fn each_sanitizers_finding_is_a_report_and_is_still_printed() {
    for compiler in ["gcc", "clang-22"] {
        for (sanitizer, bug, verdict, function, printed) in [
            ("address", "freed", "AddressSanitizer: heap-use-after-free", Some("use_freed"), "freed by thread T0"),
            ("address", "leak", "LeakSanitizer", None, "Direct leak of"),
            ("leak", "leak", "LeakSanitizer", None, "Direct leak of"),
            ("undefined", "overflow", "UndefinedBehaviorSanitizer", Some("overflow"), "signed integer overflow"),
            ("thread", "race", "ThreadSanitizer", Some("race"), "data race"),
        ] {
            // Older runtimes of ThreadSanitizer cannot cope with the address space that newer kernels randomise.
            let (output, batch) = run(&built(compiler, sanitizer), "", &format!("setarch -R ./job {bug}"));
            let (crash, case) = (only_crash(&batch), format!("{compiler}, {sanitizer}, {bug}"));
            assert_contains(&text_of(&output.stderr), printed);
            assert_eq!(crash["cause"], "sanitizer", "{case}");
            assert_contains(crash["summary"].as_str().unwrap(), verdict);
            assert_eq!(crash["location"]["function"].as_str(), function, "{case}");
        }
    }
}

#[test]
fn a_leak_has_its_line_and_a_second_one_is_another_bug() {
    let line = PROGRAM.lines().position(|line| line.starts_with("void leak")).unwrap() + 1;
    for compiler in ["gcc", "clang-22"] {
        let lab = built(compiler, "address");
        let (output, batch) = run(&lab, "", "./job leak");
        let (crash, leak) = (only_crash(&batch), &only_crash(&batch)["leaks"][0]);
        assert_contains(crash["summary"].as_str().unwrap(), &format!("allocated in leak at job.c:{line}"));
        assert_eq!((&leak["allocated"][0]["function"], &leak["allocated"][0]["line"]), (&"leak".into(), &line.into()));
        // A stale copy of a pointer can keep a block alive, so the count is the sanitizer's.
        let printed = format!("Direct leak of {} byte(s) in {} object(s)", leak["bytes"], leak["blocks"]);
        assert_contains(&text_of(&output.stderr), &printed);

        let same = "./job leak; ASAN_OPTIONS=$ASAN_OPTIONS:color=always:symbolize=0 ./job leak";
        let (_, batch) = run(&lab, "", &format!("{same}; ./job load; ./job save; ./job load,leak"));
        let counts: Vec<_> = list(&batch["groups"]).iter().map(|group| &group["count"]).collect();
        assert_eq!(counts, [2, 1, 1, 1], "{compiler}: {:?}", places(&batch));
    }
}

const SURVIVOR: &str = r#"
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>
void* volatile block;
static inline __attribute__((always_inline)) void inner(void) { block = malloc(8); }
__attribute__((noinline)) void outer(void) { inner(); block = 0; }
#define TEN(what) what what what what what what what what what what
int main(int argc, char** argv) {
  if (argc == 2) { TEN(TEN(TEN(outer();))) }
  for (volatile int count = 0; count < 9; count++) outer();
  if (argc == 3) { __lsan_do_recoverable_leak_check(); free(block = malloc(4)); return *(int*)block; }
}
"#;

#[test]
fn a_long_or_survived_leak_report_is_not_misread() {
    for (compiler, keeps_all) in [("gcc", false), ("clang-22", true)] {
        let lab = Lab::new();
        lab.write("job.c", SURVIVOR);
        lab.run(&format!("{compiler} -g -fsanitize=address job.c -o job"));
        let (output, batch) = run(&lab, "", "./job long");
        let (crash, printed) = (only_crash(&batch), text_of(&output.stderr));
        for leak in list(&crash["leaks"]) {
            assert_eq!([&leak["allocated"][0]["function"], &leak["allocated"][1]["function"]], ["inner", "outer"]);
        }
        assert_eq!(list(&crash["leaks"]).len() == printed.matches("Direct leak of").count(), keeps_all);
        assert_eq!(crash["summary"].as_str().unwrap().contains("at least"), !keeps_all, "{}", crash["summary"]);

        let (_, batch) = run(&lab, "", "./job check, then-fail");
        assert_eq!(only_crash(&batch)["summary"], "abort: AddressSanitizer: heap-use-after-free");
    }
}

#[test]
fn a_clean_program_passes_its_leak_check() {
    for compiler in ["gcc", "clang-22"] {
        let (output, batch) = run(&built(compiler, "address"), "", "./job none");
        assert_eq!((output.status.code(), text_of(&output.stderr), places(&batch)), (Some(0), String::new(), vec![]));
    }
}

#[test]
fn a_preloaded_leak_check_works_in_an_environment_of_any_size() {
    let lab = built("gcc", "undefined");
    for padding in [1, 100_000] {
        let preload = format!("PADDING=$(printf %{padding}s) LD_PRELOAD=$(gcc -print-file-name=libasan.so)");
        let (output, batch) = run(&lab, "", &format!("{preload} ./job leak"));
        assert_contains(&text_of(&output.stderr), "Direct leak of");
        assert_eq!(only_crash(&batch)["cause"], "sanitizer");
    }
}

#[test]
fn the_users_own_options_win() {
    let lab = built("gcc", "address");
    for (options, bug, status, crashes) in [
        ("abort_on_error=0", "freed", 1, 0),
        ("exitcode=42", "freed", 42, 0),
        ("detect_leaks=0", "leak", 0, 0),
        ("detect_leaks=0", "freed", 134, 1),
    ] {
        let (output, batch) = run_under(&lab, &format!("env ASAN_OPTIONS={options}"), "", &format!("./job {bug}"));
        assert_eq!((output.status.code(), places(&batch).len()), (Some(status), crashes), "{options}, {bug}");
    }
}
