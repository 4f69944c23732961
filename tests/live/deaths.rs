//! The verdict for each ordinary way to die.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::gdb;
use crate::lab::Lab;
use crate::missing_runtime::with_and_without;
use crate::programs::{
    all_frames, assert_at_mark, assert_no_warnings, assert_stack, build, marked_line, own_functions, show,
};
use crate::support::{assert_contains, list};

fn build_deaths(compiler: &str) -> Lab {
    build(&format!("{compiler} -g -w -fstack-protector-strong deaths.c -o deaths"))
}

fn die(lab: &Lab, way: &str) -> Value {
    show(&lab.crash(&format!("./deaths {way}"), "death.core"), &[])
}

fn summary(report: &Value) -> &str {
    report["crash"]["summary"].as_str().unwrap()
}

#[test]
fn faults_have_their_signal_code_and_address() {
    let lab = build_deaths("gcc");
    for (way, signal, code) in [
        ("segv", "SIGSEGV", "SEGV_MAPERR"),
        ("read_only", "SIGSEGV", "SEGV_ACCERR"),
        ("wild", "SIGSEGV", "SI_KERNEL"),
        ("bus", "SIGBUS", "BUS_ADRERR"),
        ("divide", "SIGFPE", "FPE_INTDIV"),
    ] {
        let report = die(&lab, way);
        let crash = &report["crash"];
        assert_eq!([&crash["kind"], &crash["signal"], &crash["signal_code"]], ["signal", signal, code]);
        assert_eq!(crash["stack_overflow"], false);
        assert_stack(&report, &[way, "main"]);
        assert_no_warnings(&report);
        match way {
            "segv" => assert_eq!(crash["address"], "0x1234"),
            "wild" | "divide" => assert_eq!(crash["address"], Value::Null),
            _ => assert_contains(summary(&report), crash["address"].as_str().unwrap()),
        }
    }
}

/// Whichever C library it is, and however it is linked, its frames are not the program's own.
fn check_deaths_in_the_runtime(lab: &Lab) {
    for (way, kind) in [("aborts", "abort"), ("asserts", "assert"), ("in_libc", "signal"), ("in_vdso", "signal")] {
        let report = die(lab, way);
        assert_eq!(report["crash"]["kind"], kind, "{way}");
        assert_stack(&report, &[way, "main"]);
    }
    for way in ["double_free", "protector"] {
        assert_at_mark(&die(lab, way)["crash"]["location"], way);
    }
    assert_contains(summary(&die(lab, "protector")), "stack smashing detected");
    assert_stack(&die(lab, "in_thread"), &["segv", "worker"]);
}

fn check_glibc_messages(lab: &Lab) {
    let report = die(lab, "asserts");
    let (failed, expression) = (&report["crash"]["assert"], "zero == 1 && \"zero: it's `one'\"");
    assert_eq!([&failed["expression"], &failed["file"]], [expression, "deaths.c"]);
    assert_eq!(failed["line"], marked_line("deaths.c", "asserts"));
    assert_contains(summary(&report), expression);
    assert_contains(summary(&die(lab, "double_free")), "double free");
}

#[test]
fn with_glibc() {
    let lab = build_deaths("gcc");
    check_deaths_in_the_runtime(&lab);
    check_glibc_messages(&lab);
}

#[test]
fn with_static_glibc() {
    let lab = build_deaths("gcc -static");
    check_deaths_in_the_runtime(&lab);
    check_glibc_messages(&lab);
}

#[test]
fn with_musl() {
    check_deaths_in_the_runtime(&build_deaths("musl-gcc"));
}

#[test]
fn with_static_musl() {
    check_deaths_in_the_runtime(&build_deaths("musl-gcc -static"));
}

#[test]
fn runtime_frames_are_gdbs() {
    let lab = build_deaths("gcc");
    for way in ["asserts", "double_free", "in_thread"] {
        let core = lab.crash(&format!("./deaths {way}"), "death.core");
        gdb::assert_same_frames(&show(&core, &[]), &gdb::stacks(&lab, "deaths", &core));
    }
}

#[test]
fn the_vdso_is_unwound_from_the_core() {
    let lab = build_deaths("gcc");
    for core in [lab.crash("./deaths in_vdso", "kernel.core"), gdb::gcore(&lab, "./deaths in_vdso", "gcore")] {
        let report = show(&core, &[]);
        assert_eq!(all_frames(&report)[0]["module"], "linux-vdso.so.1");
        assert!(all_frames(&report)[1..].iter().all(|frame| frame["trust"] == "cfi"));
        assert_stack(&report, &["in_vdso", "main"]);
    }
}

#[test]
fn gcore_blames_the_thread_that_faulted() {
    let lab = build_deaths("gcc");
    let report = show(&gdb::gcore(&lab, "./deaths in_thread", "gcore"), &[]);
    assert_eq!([&report["crash"]["signal"], &report["crash"]["address"]], ["SIGSEGV", "0x1234"]);
    assert_eq!(list(&report["threads"]).len(), 2);
    assert_stack(&report, &["segv", "worker"]);
}

#[test]
fn a_process_that_did_not_fault_is_a_snapshot() {
    let lab = build_deaths("gcc");
    lab.run(
        "mkfifo ready
        ./deaths waits > ready & waiting=$!
        read < ready
        gcore -o running $waiting || true
        kill $waiting; mv running.$waiting running",
    );
    for (core, function) in [(lab.path("running"), "waits"), (gdb::gcore(&lab, "./deaths stops", "stopped"), "stops")] {
        let report = show(&core, &[]);
        assert_eq!(report["crash"]["kind"], "snapshot", "{function}");
        assert_eq!(own_functions(&report), [function, "main"]);
    }
}

fn check_exceptions(compiler: &str) {
    let lab = build(&format!("{compiler} -g throws.cpp -o throws"));
    let throw = |how: &str| show(&lab.crash(&format!("./throws {how}"), "throw.core"), &[]);
    let report = throw("standard");
    assert_eq!(report["crash"]["kind"], "abort");
    assert_contains(summary(&report), "std::runtime_error");
    assert_contains(summary(&report), "out of device memory");
    assert_stack(&report, &["fail", "main"]);
    for (how, exception) in [
        ("noexcept", json!({"type": "std::runtime_error", "what": "out of device memory"})),
        ("derived", json!({"type": "app::Derived", "what": "index 9 of 4"})),
        ("reworded", json!({"type": "app::Reworded", "what": null})),
        ("bad_alloc", json!({"type": "std::bad_alloc", "what": "std::bad_alloc"})),
        ("long", json!({"type": "std::runtime_error", "what": "x".repeat(65_536) + "…"})),
        ("plain", json!({"type": "app::Plain", "what": null})),
        ("int", json!({"type": "int", "what": null})),
    ] {
        assert_eq!(throw(how)["crash"]["exception"], exception, "{how}");
    }
    for (how, verdict) in [
        ("caught", "abort: std::terminate was called"),
        ("handled", "abort"),
        ("pure", "abort: a pure virtual function was called"),
        ("unjoined", "abort: a std::thread was destroyed before it was joined"),
    ] {
        assert_eq!(summary(&throw(how)), verdict);
    }

    let handled = throw("standard handler");
    assert_at_mark(&handled["crash"]["location"], "fail");
    for field in ["summary", "signature"] {
        assert_eq!(handled["crash"][field], report["crash"][field]);
    }
    let crash = &throw("caught handler")["crash"];
    assert_eq!([&crash["summary"], &crash["location"]["function"]], ["abort: std::terminate was called", "main"]);

    for how in ["second", "virtual", "input", "filesystem", "stream", "future"] {
        throw(&format!("{how} handler"));
        assert_eq!(throw(how)["crash"]["exception"]["what"], lab.run("cat what.txt; rm what.txt"), "{how}");
    }
    assert_eq!(throw("second_reworded")["crash"]["exception"]["what"], Value::Null);

    // g++ finds the noexcept function before it unwinds, and clang++ by unwinding to it.
    let crash = &throw("noexcept")["crash"];
    let is_unwound = crash["location"]["function"] != "fail";
    assert_eq!(crash["notes"].to_string().contains("thrown further in"), is_unwound, "{crash:#}");
    assert_eq!(report["crash"]["notes"], json!([]));
}

#[test]
fn uncaught_exceptions_with_libstdcxx() {
    check_exceptions("g++");
}

#[test]
fn uncaught_exceptions_with_the_old_strings_of_libstdcxx() {
    check_exceptions("g++ -D_GLIBCXX_USE_CXX11_ABI=0");
}

#[test]
fn uncaught_exceptions_in_a_static_program() {
    check_exceptions("g++ -static -u __cxa_pure_virtual");
}

#[test]
fn uncaught_exceptions_with_libcxx() {
    check_exceptions("clang++-22 -stdlib=libc++");
}

#[test]
fn a_sanitizers_runtime_is_not_blamed() {
    for compiler in ["gcc", "clang-22"] {
        for (sanitizer, way, finding) in [
            ("address", "double_free", "AddressSanitizer: attempting double-free"),
            ("undefined", "divide", "UndefinedBehaviorSanitizer"),
        ] {
            let lab =
                build(&format!("{compiler} -g -w -fsanitize={sanitizer} -fno-sanitize-recover=all deaths.c -o deaths"));
            let options = "abort_on_error=1:disable_coredump=0:symbolize=0";
            let report = show(
                &lab.crash(&format!("env ASAN_OPTIONS={options} UBSAN_OPTIONS={options} ./deaths {way}"), "death.core"),
                &[],
            );
            assert_contains(summary(&report), finding);
            assert_stack(&report, &[way, "main"]);
        }
    }
}

/// The signal mostly arrives as the kernel returns from a page fault, which leaves a fault's marks.
#[test]
fn a_watchdogs_signal_is_no_fault() {
    let lab = build_deaths("gcc");
    for _ in 0..4 {
        let report = die(&lab, "watchdog");
        assert_eq!([&report["crash"]["signal"], &report["crash"]["location"]["function"]], ["SIGABRT", "time_out"]);
    }
}

const CPP_BUILDS: [&str; 5] = [
    "g++ -g",
    "g++ -O2 -s",
    "g++ -g -static -u __cxa_pure_virtual",
    "clang++-22 -g -O2 -stdlib=libc++",
    "clang++-22 -O2 -s",
];

#[test]
fn a_caught_exception_is_not_the_verdict() {
    for compiler in CPP_BUILDS {
        let lab = build(&format!("{compiler} catches.cpp -o catches"));
        for how in ["pure", "unjoined", "terminate"] {
            let crash = &show(&lab.crash(&format!("./catches {how}"), "catch.core"), &[])["crash"];
            assert_eq!(crash["exception"], Value::Null, "{compiler}: {how}");
            assert_eq!(
                crash["notes"],
                json!(["A catch block was handling std::runtime_error: handled"]),
                "{compiler}: {how}"
            );
        }
    }
    let lab = build("g++ -g catches.cpp -o catches; cp $(g++ -print-file-name=libstdc++.so.6) .");
    let [whole, without_libraries] = with_and_without(&lab, "./catches pure");
    assert_eq!([summary(&whole), summary(&without_libraries)], ["abort: a pure virtual function was called", "abort"]);
    let core = lab.crash("env LD_LIBRARY_PATH=. ./catches pure", "catch.core");
    lab.run("rm libstdc++.so.6");
    let crash = &show(&core, &[])["crash"];
    assert_eq!(crash["exception"], Value::Null);
    assert_contains(&crash["notes"].to_string(), "may or may not have been caught");
}

#[test]
fn the_fatal_exception_is_told_from_a_handlers_and_an_earlier_one() {
    for compiler in CPP_BUILDS {
        let lab = build(&format!("{compiler} catches.cpp -o catches"));
        let verdict = |how: &str| summary(&show(&lab.crash(&format!("./catches {how}"), "catch.core"), &[])).to_owned();
        for how in ["throw", "rethrow", "noexcept"] {
            for handler in ["", "fails", "looks", "both"] {
                let how = format!("{how} {handler}");
                assert_eq!(verdict(&how), "uncaught exception std::runtime_error: fatal", "{compiler}: {how}");
            }
        }
        assert_eq!(verdict("lines"), "uncaught exception std::runtime_error: first …");
    }
}

/// Release 0.1's signatures count clang's nameless helper as the program's own, except in an abort.
#[test]
fn the_noexcept_helper_is_disowned_only_for_an_abort() {
    let lab = Lab::new();
    let source = "#include <cstdlib>
        #include <exception>
        [[gnu::noinline]] void thrower(int count) { if (count) throw 1; }
        [[gnu::noinline]] void promises(int count) noexcept { thrower(count); }
        int main(int count, char**) {
          if (count > 1) std::set_terminate([] { __builtin_trap(); });
          promises(count);
        }";
    lab.write("app.cpp", source);
    lab.run("clang++-22 -s app.cpp -o app");
    let foreign_in_program = |command: &str| {
        let report = show(&lab.crash(command, "app.core"), &[]);
        let frames = crate::support::list(&report["threads"][0]["frames"]).iter();
        frames.filter(|frame| frame["module"] == "app" && frame["own"] == false).count()
    };
    assert_eq!((foreign_in_program("./app"), foreign_in_program("./app trap")), (1, 0));
}

#[test]
fn a_static_program_without_symbols_keeps_its_bugs_apart() {
    for compiler in ["gcc", "musl-gcc"] {
        let lab = build_deaths(&format!("{compiler} -static -s"));
        let signature = |way| die(&lab, way)["crash"]["signature"].to_string();
        let ways = ["aborts", "double_free", "protector", "asserts"];
        assert_eq!(BTreeSet::from(ways.map(signature)).len(), ways.len(), "{compiler}");
        assert_eq!(ways.map(signature), ways.map(signature));
        assert_contains(&die(&lab, "aborts")["crash"]["notes"].to_string(), "may be in the C library");
        assert_contains(summary(&die(&lab, "asserts")), "zero == 1");
    }
}

#[test]
fn musls_start_up_code_is_not_the_programs_own() {
    let lab = Lab::new();
    let release = "#include <stdlib.h>\n__attribute__((noinline)) void release(char *block) { free(block); }\n";
    lab.write("called.c", format!("{release}int main(int count, char **words) {{ release(words[0] + 1); return 0; }}"));
    lab.write("jumped.c", "#include <stdio.h>\nint main(int count, char **words) { return puts(words[count]); }");
    for (name, own) in [("called", &["main"][..]), ("jumped", &[])] {
        lab.run(&format!("musl-gcc -g -O2 -static {name}.c -o {name}"));
        assert_eq!(own_functions(&show(&lab.crash(&format!("./{name}"), "musl.core"), &[])), own);
    }
}
