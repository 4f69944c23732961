//! AArch64 cores, from QEMU. They list no files, and hold neither `siginfo` nor the thread pointer.

use std::path::PathBuf;

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{
    APP_STACK, assert_at_mark, assert_stack, assert_warns, build, build_app, frame_of, own_functions, print, show,
    variable,
};
use crate::support::{list, warnings};
use crate::{gdb, hard_stacks, names, traps, variables};

const GCC: &str = "aarch64-linux-gnu-gcc";
const CLANG: &str = "clang-22 --target=aarch64-linux-gnu";
pub const SYSROOT: &str = "/usr/aarch64-linux-gnu";

pub fn crash(lab: &Lab, command: &str) -> PathBuf {
    // QEMU goes on to dump itself, which the filter keeps small.
    lab.run(&format!(
        "ulimit -Sc unlimited; echo 0 > /proc/self/coredump_filter
        qemu-aarch64 -cpu max,pauth-impdef=on -s 256k -L {SYSROOT} {command} || mv qemu_*.core guest.core"
    ));
    lab.path("guest.core")
}

fn report_of(lab: &Lab, command: &str) -> Value {
    show(&crash(lab, command), &[&"--sysroot", &SYSROOT, &"--locals", &"--registers"])
}

#[test]
fn frames_registers_and_thread_locals() {
    for script in [build_app(GCC), format!("{GCC} -g -static -u pthread_create app.c part.c -o app")] {
        let lab = build(&script);
        let report = report_of(&lab, "./app");
        assert_eq!([&report["process"]["architecture"], &report["crash"]["signal"]], ["aarch64", "SIGSEGV"]);
        assert_stack(&report, &APP_STACK);
        let registers = list(&frame_of(&report, "finish")["registers"]);
        let register = |name: &str| &registers.iter().find(|register| register["name"] == name).unwrap()["value"];
        assert_eq!([register("x0"), register("x1")], ["0x10", "0x7"]);
        assert_eq!(register("pc"), &frame_of(&report, "finish")["pc"]);
        for (name, value) in [("job->size", "42"), ("jobs_run", "11"), ("app_ticket", "6"), ("part_depth", "21")] {
            assert_eq!(print(&lab.path("guest.core"), name, &[&"--sysroot", &SYSROOT]), value, "{name}");
        }
    }
}

#[test]
fn optimised_code_is_as_gdb_shows_it() {
    for compiler in [GCC, CLANG] {
        let lab = build(&format!("{compiler} -g -O2 -static optimised.cpp -o optimised"));
        let mut report = report_of(&lab, "./optimised");
        assert_stack(&report, &variables::STACK);
        variables::assert_kept_values(&report);
        assert_eq!(variable(frame_of(&report, "lose"), "lost"), "<optimized out>");
        if compiler == CLANG {
            variables::forget_tail_call(&mut report);
        }
        gdb::assert_same_frames(&report, &gdb::stacks(&lab, "optimised", &lab.path("guest.core")));
    }
}

#[test]
fn signed_return_addresses() {
    for key in ["pac-ret+leaf", "pac-ret+b-key"] {
        let lab = build(&build_app(&format!("{GCC} -mbranch-protection={key}")));
        assert_stack(&report_of(&lab, "./app"), &APP_STACK);
    }
}

#[test]
fn brk_traps_arrive_as_sigtrap() {
    let lab = build(&format!(
        "{CLANG} -g -O2 -fsanitize=undefined -fsanitize-trap=undefined -c checks.cpp; {GCC} -g traps.c checks.o -o traps"
    ));
    for how in ["", "thread", "raise-now", "raise-later", "abort"] {
        let report = report_of(&lab, &format!("./traps verbose {how}"));
        traps::assert_verbose_trap(&report, "SIGTRAP");
        assert_eq!(warnings(&report, "broken_stack"), [""; 0]);
    }
    let report = report_of(&lab, "./traps overflow");
    assert_eq!(report["crash"]["trap"]["category"], "Undefined Behavior Sanitizer");
    assert_stack(&report, &["overflow", "run_check", "main"]);
    assert_warns(&report_of(&lab, "./traps sum"), "merged_traps", &["-fno-sanitize-merge"]);
    assert_eq!(report_of(&lab, "./traps verbose another")["crash"]["trap"], Value::Null);
}

#[test]
fn an_assert_has_its_own_text_though_another_thread_failed_later() {
    for compiler in [format!("{GCC} -O0"), format!("{GCC} -O2"), format!("{CLANG} -O2")] {
        let lab = build(&format!("{compiler} -w -x c messages.cpp -o messages"));
        assert_eq!(report_of(&lab, "./messages race row column")["crash"]["summary"], "assertion failed: row < 8");
    }
}

#[test]
fn a_stop_in_a_plt_stub_keeps_its_callers() {
    for flags in ["", "-no-pie"] {
        let lab = build(&format!("{GCC} -g -O1 {flags} stub.c -o stub"));
        assert_eq!(own_functions(&report_of(&lab, "./stub")), ["?", "through_stub", "main"]);
    }
}

#[test]
fn hard_stacks() {
    let lab = hard_stacks::build_stacks(GCC, "");
    for (how, functions) in [
        ("null", &["null_call", "run", "main"][..]),
        ("handler-now", &["raise_again", "fault", "run", "main"]),
        ("smash,return", &["run", "main"]),
        ("bare", &["fault", "bare_inner", "bare", "through_bare", "run", "main"]),
    ] {
        assert_eq!(own_functions(&report_of(&lab, &format!("./stacks {how}"))), functions);
    }
    let report = report_of(&lab, "./stacks recurse");
    assert_eq!(report["crash"]["stack_overflow"], true);
    assert_at_mark(frame_of(&report, "recurse"), "recurse");
}

#[test]
fn a_librarys_variables_are_those_that_the_loader_chose() {
    let lab = names::build_names("aarch64-linux-gnu-g++");
    let core = crash(&lab, "./names");
    for (name, value) in [("port", "60"), ("shared_port", "10"), ("copied", "63"), ("device", "72")] {
        assert_eq!(print(&core, name, &[&"--sysroot", &SYSROOT, &"--frame", &"1"]), value, "{name}");
    }
}

#[test]
fn a_pointer_to_a_virtual_method_is_not_null() {
    let lab = Lab::new();
    lab.write(
        "shape.cpp",
        "struct Shape { virtual void draw() {} } shape;\nauto method = &Shape::draw;\nint main() { __builtin_trap(); }",
    );
    lab.run("aarch64-linux-gnu-g++ -g -static shape.cpp -o shape");
    assert_eq!(print(&crash(&lab, "./shape"), "method", &[]), "&virtual table offset 0");
}
