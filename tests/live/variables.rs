//! Frames and variables of plain and optimised code, against the source and against GDB.

use serde_json::Value;

use crate::gdb;
use crate::programs::{
    all_frames, assert_no_warnings, assert_stack, assert_warns, build, frame_of, print, show, variable,
};
use crate::support::{assert_contains, json, list, refusal};

/// The values in `optimised.cpp` that no optimiser loses.
pub fn assert_kept_values(report: &Value) {
    for (function, name, value) in [
        ("crash", "code", "55"),
        ("forget", "passed", "31"),
        ("inner", "constant", "77"),
        ("keep", "pieces", "{first = 105, last = 106}"),
        ("keep", "kept", "107"),
        ("keep", "moved", "102"),
        ("keep", "scale", "12.5"),
        ("keep", "calls", "1"),
    ] {
        assert_eq!(variable(frame_of(report, function), name), value, "{name}");
    }
}

pub const STACK: [&str; 7] = ["crash", "forget", "lose", "jump", "inner", "keep", "main"];

/// GDB 13 does not read the tail calls of clang's DWARF 5.
pub fn forget_tail_call(report: &mut Value) {
    report["threads"][0]["frames"].as_array_mut().unwrap().retain(|frame| frame["function"] != "jump");
}

fn check(compiler: &str, level: &str) {
    for version in [4, 5] {
        let lab = build(&format!("{compiler} {level} -gdwarf-{version} optimised.cpp -o optimised"));
        let core = match version {
            4 => gdb::gcore(&lab, "./optimised", "gcore"),
            _ => lab.crash("./optimised", "kernel.core"),
        };
        let mut report = show(&core, &[&"--locals"]);
        assert_stack(&report, &STACK);
        assert_no_warnings(&report);
        assert_kept_values(&report);
        let lost = if level == "-O0" { "100" } else { "<optimized out>" };
        assert_eq!(variable(frame_of(&report, "lose"), "lost"), lost);
        for (name, value) in [("tuning::retries", "104"), ("tuning::ratio", "25"), ("pieces.first", "105")] {
            assert_eq!(print(&core, name, &[]), value);
        }
        if (compiler, level, version) == ("clang++-22", "-O2", 5) {
            forget_tail_call(&mut report);
        }
        let stacks = gdb::stacks(&lab, "optimised", &core);
        gdb::assert_same_frames(&report, &stacks);
        assert!(gdb::assert_same_values(&report, &stacks) >= 8);
    }
}

#[test]
fn gcc_unoptimised() {
    check("g++", "-O0");
}

#[test]
fn gcc_optimised() {
    check("g++", "-O2");
}

#[test]
fn clang_unoptimised() {
    check("clang++-22", "-O0");
}

#[test]
fn clang_optimised() {
    check("clang++-22", "-O2");
}

/// Compilers end a register's range before a call. This debug info does not.
#[test]
fn a_caller_saved_register_is_dead_in_an_outer_frame() {
    let lab = build(
        r#"g++ -O2 -g -dA -S optimised.cpp
        sed -i -E 's/0x5[36c-f](\s+# DW_OP_reg)/0x52\1/' optimised.s
        g++ optimised.s -o optimised"#,
    );
    let core = lab.crash("./optimised", "kernel.core");
    let report = show(&core, &[&"--locals", &"--registers"]);
    let registers = list(&frame_of(&report, "crash")["registers"]);
    assert!(registers.iter().any(|register| register["name"] == "rcx" && register["value"] == "0xffffffffffffffff"));
    assert_eq!(variable(frame_of(&report, "keep"), "kept"), "<optimized out>");
    assert_eq!(variable(frame_of(&report, "keep"), "scale"), "12.5");
}

#[test]
fn a_function_that_has_not_stored_its_arguments_shows_no_leftovers() {
    for compiler in ["gcc", "clang-22"] {
        let lab = build(&format!("{compiler} -g app.c part.c -o app"));
        for (stop, step) in [("*finish", "<optimized out>"), ("finish", "7")] {
            let core = gdb::gcore_after(&lab, &format!("-ex 'break {stop}' -ex run"), "./app", "gcore");
            assert_eq!(variable(frame_of(&show(&core, &[]), "finish"), "step"), step);
        }
    }
}

#[test]
fn a_lambda_is_named_with_its_function_and_has_its_captures() {
    for compiler in ["g++", "clang++-22"] {
        let lab = build(&format!("{compiler} -g lambda.cpp -o lambda"));
        let core = lab.crash("./lambda", "kernel.core");
        let report = show(&core, &[&"--locals"]);
        assert_eq!(report["crash"]["location"]["function"], "main::{lambda}::operator()");
        assert_eq!(print(&core, "offset", &[&"--frame", &"0"]), "40");
        if compiler == "g++" {
            assert_eq!(variable(frame_of(&report, "main::{lambda}::operator()"), "offset"), "40");
        }
        let names = list(&all_frames(&report)[1]["variables"]).iter().map(|variable| &variable["name"]);
        assert_eq!(names.collect::<Vec<_>>(), ["items", "work", "item"]);
    }
}

#[test]
fn library_frames_repeat_no_value_and_a_pack_is_numbered_in_order() {
    let lab = build("clang++-22 -g callbacks.cpp -o callbacks");
    let core = lab.crash("./callbacks", "callbacks.core");
    let found = json(&[&"vars", &core]);
    let paths: Vec<_> = list(&found["values"]).iter().map(|value| &value["path"]).collect();
    assert_eq!(paths, ["event", "done"]);
    assert_eq!([print(&core, "sizes", &[]), print(&core, "sizes#2", &[])], ["1", "2"]);
}

#[test]
fn a_thread_local_is_not_read_from_a_closed_librarys_block() {
    // With 70 libraries before it, its ID is in the second part of the loader's list.
    for (others, used, value) in
        [(0, "", "<not in dump>"), (0, "used", "23"), (70, "", "<not in dump>"), (70, "used", "23")]
    {
        let lab = build(&format!(
            "echo '__thread int COUNT = START; int step(void) {{ return ++COUNT; }}' > counter.c
            gcc -g -shared -fPIC -DCOUNT=old_count -DSTART=11 counter.c -o libold.so
            gcc -g -shared -fPIC -DCOUNT=new_count -DSTART=22 counter.c -o libnew.so
            for index in $(seq {others}); do cp libold.so libother$index.so; done
            gcc -g reloads.c -o reloads"
        ));
        let core = lab.crash(&format!("./reloads {others} {used}"), "reloads.core");
        assert_eq!(print(&core, "new_count", &[]), value, "{others} {used}");
    }
}

#[test]
fn a_build_with_lines_only_says_why_it_has_no_variables() {
    for compiler in ["gcc -g1", "gcc -g1 -O2 -flto", "clang-22 -g1", "clang-22 -O2 -gline-tables-only"] {
        let lab = build(&format!("{compiler} app.c part.c -o app"));
        let core = lab.crash("./app", "app.core");
        assert_warns(&show(&core, &[]), "no_debug_info", &["app has lines but no variables for app.c", "-g1"]);
        assert_contains(&refusal(&[&"print", &core, &"step"]), "-g1");
    }
}
