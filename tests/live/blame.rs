//! Helpers of checks and allocators fail on their callers' behalf, so the callers are blamed.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::lab::{Lab, tool};
use crate::missing_runtime::with_and_without;
use crate::programs::{assert_at_mark, assert_no_warnings, build, marked_line, show};
use crate::support::{assert_contains, list, stdout};

const CHECKS: [&str; 3] = ["rank", "shape", "index"];

/// Each check is blamed at its own line, and has a signature of its own.
#[track_caller]
fn assert_callers_are_blamed(lab: &Lab, more: &str) -> [Value; 3] {
    let reports = CHECKS.map(|way| {
        let report = show(&lab.crash(&format!("./checks {way} {more}"), &format!("{way}.core")), &[]);
        assert_at_mark(&report["crash"]["location"], &format!("check_{way}"));
        report
    });
    assert_eq!(reports.iter().map(|report| &report["crash"]["signature"]).collect::<HashSet<_>>().len(), 3);
    reports
}

#[test]
fn glog() {
    let lab = build("g++ -g -O1 -c glog_checks.cpp");
    let signatures = ["-lglog", "-l:libglog.a -lgflags -lunwind"].map(|libraries| {
        lab.run(&format!("g++ glog_checks.o -o checks {libraries}"));
        assert_callers_are_blamed(&lab, "with-handlers");
        let [rank, ..] = assert_callers_are_blamed(&lab, "");
        assert_no_warnings(&rank);
        rank["crash"]["signature"].clone()
    });
    // Release 0.1 named glog's function as the place, but its signature told the callers apart.
    assert_eq!(signatures, ["v1-72f3a6b8a7a0"; 2]);
    assert_contains(
        &stdout(&[&"batch", &lab.path("rank.core"), &lab.path("shape.core")]),
        "check_shape at glog_checks",
    );
    lab.run("g++ glog_checks.o -o checks -lglog");
    for report in with_and_without(&lab, "./checks rank") {
        assert_at_mark(&report["crash"]["location"], "check_rank");
    }
}

#[test]
fn abseil() {
    let lab = build("g++ -g -O1 -c abseil_checks.cpp");
    for suffix in ["so", "a"] {
        let libraries = format!("-Wl,--as-needed,--start-group /usr/lib/*/libabsl_[!f]*.{suffix} -Wl,--end-group");
        lab.run(&format!("g++ abseil_checks.o -o checks {libraries}"));
        assert_callers_are_blamed(&lab, "");
    }
}

#[test]
fn pytorch() {
    let lab = build("g++ -g -O2 -c torch_checks.cpp");
    for flags in ["-g", "-O2", "-O2 -s"] {
        lab.run(&format!(
            "g++ {flags} -DLIBRARY -shared -fPIC torch_checks.cpp -o libc10.so
            g++ torch_checks.o -o checks -L. -lc10 -Wl,-rpath,$PWD"
        ));
        let [rank, ..] = assert_callers_are_blamed(&lab, "");
        assert_eq!(rank["crash"]["summary"], "uncaught exception c10::Error: bad rank", "{flags}");
    }
}

#[test]
fn allocators() {
    let lab = build("g++ -g -O2 -w -c allocating.cpp");
    let preloaded = ["libtcmalloc_minimal.so.4", "libjemalloc.so.2", "libmimalloc.so.2"].map(|library| ("", library));
    let linked = ["-l:libjemalloc.so.2", "-l:libtcmalloc_minimal.a", "-l:libjemalloc.a", "-static -ltcmalloc_minimal"];
    for (libraries, preload) in preloaded.into_iter().chain(linked.map(|libraries| (libraries, ""))) {
        lab.run(&format!("g++ allocating.o -o allocating {libraries}"));
        for way in ["release", "destroy", "grow", "forward"] {
            let report = show(&lab.crash(&format!("env LD_PRELOAD={preload} ./allocating {way}"), "heap.core"), &[]);
            assert_at_mark(&report["crash"]["location"], way);
            assert_no_warnings(&report);
        }
    }
}

#[test]
fn a_wrapper_that_jumps_to_free_needs_no_debug_info_in_the_c_library() {
    let lab = build("g++ -g -O2 -w -static allocating.cpp");
    assert_at_mark(&show(&lab.crash("./a.out forward", "heap.core"), &[])["crash"]["location"], "forward");
}

#[test]
fn a_stripped_program_tells_the_callers_of_its_allocator_apart() {
    for library in ["libtcmalloc_minimal.a", "libjemalloc.a"] {
        let lab = build(&format!("g++ -w allocating.cpp -o whole -l:{library}; strip whole -o allocating"));
        let functions = ["release", "grow"].map(|way| {
            let report = show(&lab.crash(&format!("./allocating {way}"), "heap.core"), &[]);
            let frame =
                &report["threads"][0]["frames"][report["crash"]["location"]["frame"].as_u64().unwrap() as usize];
            lab.run(&format!("addr2line -fe whole {} | sed -n 1p; rm heap.core", frame["offset"].as_str().unwrap()))
        });
        assert_eq!(functions, ["release\n", "grow\n"], "{library}");
    }
}

#[test]
fn raise_in_a_static_program_of_an_old_glibc() {
    let (lab, root) = (Lab::new(), tool("old-glibc/x86_64-conda-linux-gnu/sysroot"));
    lab.write("quit.c", "#include <signal.h>\nvoid quit(void) { raise(SIGABRT); }\nint main(void) { quit(); }");
    let (gcc, root) = (tool("cuda/bin/x86_64-conda-linux-gnu-gcc"), root.display());
    lab.run(&format!(
        "{} -g -static --sysroot={root} -B{root}/usr/lib64 -L{root}/usr/lib64 quit.c -pthread",
        gcc.display()
    ));
    let place = &show(&lab.crash("./a.out", "quit.core"), &[])["crash"]["location"];
    assert_eq!((&place["function"], &place["line"]), (&json!("quit"), &json!(2)));
}

#[test]
fn of_the_programs_own_functions_only_true_helpers_are_passed_over() {
    for compiler in ["g++", "g++ -O2", "clang++-22 -O2", "g++ -O2 -l:libtcmalloc_minimal.a"] {
        let (driver, flags) = compiler.split_once(' ').unwrap_or((compiler, ""));
        let lab = build(&format!("{driver} -g helpers.cpp -o helpers {flags}"));
        for way in ["load", "save", "fatal_error", "recover_from_failure", "malloc_rows", "out_of_memory"] {
            assert_at_mark(&show(&lab.crash(&format!("./helpers {way}"), "own.core"), &[])["crash"]["location"], way);
        }
    }
}

#[test]
fn checks_that_share_one_call_are_in_doubt() {
    for (file, way, level, marks) in [
        ("helpers.cpp", "twice", "-O2", ["earlier", "later"]),
        ("helpers.cpp", "throws_twice", "-Os", ["first throw", "second throw"]),
        ("glog_checks.cpp", "both", "-O2", ["earlier", "later"]),
    ] {
        let notes = |level: &str| {
            let lab = build(&format!("g++ -g {level} {file} -lglog"));
            show(&lab.crash(&format!("./a.out {way}"), "twice.core"), &[])["crash"]["notes"].to_string()
        };
        let [earlier, later] = marks.map(|mark| marked_line(file, mark));
        assert_contains(&notes(level), &format!("lines {earlier}, {later} all lead"));
        assert_eq!(notes("-O0"), "[]", "{way}");
    }
    let crash = &show(&build("g++ -g -O2 helpers.cpp").crash("./a.out logs_first", "once.core"), &[])["crash"];
    assert_at_mark(&crash["location"], "logs_first");
    assert_eq!(crash["notes"], json!([]));
}

#[test]
fn code_with_no_line_is_not_taken_for_the_header_before_it() {
    let lab = build("clang++-22 -g -O2 glog_checks.cpp -lglog");
    let place = &show(&lab.crash("./a.out both", "both.core"), &[])["crash"]["location"];
    assert_eq!(place["function"], "check_both");
    assert_contains(place["file"].as_str().unwrap(), "glog_checks.cpp");
}

#[test]
fn the_usual_checks_of_cuda_programs() {
    let include = tool("cccl3/nvidia/cu13/include").display().to_string();
    let lab = build(&format!(
        "g++ -g -I{include} -I{include}/cccl cuda_checks.cpp -o checks; g++ -shared -xc /dev/null -o libcudart.so.13"
    ));
    let report = |command: &str| show(&lab.crash(command, "dump"), &[]);
    assert_at_mark(&report("./checks check")["crash"]["location"], "check");
    assert_eq!(
        report("./checks allocate")["crash"]["exception"]["what"],
        "std::bad_alloc: cudaErrorInsufficientDriver"
    );

    let waiting = report("./checks wait");
    assert_eq!(Vec::from_iter(list(&waiting["values"]).iter().map(|value| &value["path"])), ["earlier"]);

    let notes = ["", "env LD_PRELOAD=./libcudart.so.13"]
        .map(|loader| report(&format!("{loader} ./checks read"))["crash"]["note_codes"].take());
    assert_eq!(notes, [json!([]), json!(["may_be_device_pointer"])]);
}
