//! Code that a JIT compiler has registered for debuggers.

use std::collections::BTreeSet;

use serde_json::Value;

use super::snapshot;
use crate::lab::Lab;
use crate::programs::{all_frames, assert_at_mark, build, frame_of, own_functions, print, show, variable};
use crate::support::{list, warnings};

const STACK: [&str; 3] = ["cell", "total", "main"];
const ENGINES: [&str; 3] = ["--jit-kind=orc", "--jit-kind=mcjit", "--jit-kind=orc --jit-linker=rtdyld"];

/// Around them are the frames of `lli` and its crash handler.
fn jit_functions(report: &Value) -> Vec<&Value> {
    all_frames(report).iter().filter(|frame| frame["module"] == "[jit]").map(|frame| &frame["function"]).collect()
}

#[test]
fn llvms_engines_give_names_lines_variables_and_callers() {
    for flags in ["-O0", "-O2", "-O2 -gdwarf-4 -ffunction-sections"] {
        let lab = build(&format!("clang-22 -g {flags} -S -emit-llvm jit_code.c"));
        for engine in ENGINES {
            println!("{flags} {engine}");
            let core = lab.crash(&format!("lli-22 {engine} jit_code.ll"), "jit.core");
            let report = show(&core, &[]);
            assert_at_mark(&report["crash"]["location"], "cell");
            assert_eq!(jit_functions(&report), STACK);
            STACK.iter().for_each(|function| assert_at_mark(frame_of(&report, function), function));
            assert_eq!(variable(frame_of(&report, "cell"), "row"), "3");
            assert_eq!([print(&core, "table->rows", &[]), print(&core, "lookups", &[])], ["12", "41"]);
            assert_eq!([warnings(&report, "guessed_frames"), warnings(&report, "no_debug_info")], [[""; 0]; 2]);
        }
    }
}

#[test]
fn an_object_without_dwarf_gives_names_and_callers() {
    let lab = build("clang-22 -O2 -S -emit-llvm jit_code.c");
    let report = show(&lab.crash("lli-22 --jit-kind=mcjit jit_code.ll", "jit.core"), &[]);
    assert_eq!(jit_functions(&report), STACK);
    assert_eq!(warnings(&report, "guessed_frames"), [""; 0]);
}

#[test]
fn a_name_that_c_reserves_for_its_runtime_is_still_the_programs_own() {
    let lab = build("clang-22 -Dcell=__main__cell -S -emit-llvm jit_code.c");
    let report = show(&lab.crash("lli-22 jit_code.ll", "jit.core"), &[]);
    assert_eq!(report["crash"]["location"]["function"], "__main__cell");
}

/// Two compilers in libraries, and a program that has the code of the first call that of the second.
fn two_compilers(library: &str, then: &str) -> Lab {
    build(&format!(
        r#"echo 'int outer(int (*inner)(int*)) {{ return inner(0) + 1; }}' > outer.c
        echo 'int inner(int* cell) {{ return *cell; }}' > inner.c
        echo 'int idle(void) {{ return 0; }}' > idle.c
        echo '#include <stdlib.h>
        #include <string.h>
        void *first(const char*), *second(const char*);
        int main(int count, char** words) {{
            int (*outer)(void*) = first("outer.o");
            void* inner = second("inner.o");
            for (int turn = 0; turn < 2000 * (count - 1); turn++) memset(malloc(60000), 1, 60000), second("idle.o");
            return outer(inner) + 1;
        }}' > main.c
        gcc -g -O2 -c outer.c inner.c idle.c
        for name in first second; do gcc -shared -fPIC -s {library} -DLOAD=$name jit_host.c -o lib$name.so; done
        gcc -g main.c -o app -L. -lfirst -lsecond -Wl,-rpath,$PWD
        {then}"#
    ))
}

#[test]
fn every_descriptor_counts_whether_it_is_exported_or_has_no_symbol() {
    let linked = "ld -Ttext=0x70000000 -e outer outer.o -o outer; mv outer outer.o";
    for (library, then) in [("", ""), ("-Wl,-Bsymbolic", ""), ("-fvisibility=hidden", ""), ("", linked)] {
        let lab = two_compilers(library, then);
        let report = show(&lab.crash("./app", "app.core"), &[]);
        assert_eq!(own_functions(&report), ["inner", "outer", "main"], "{library} {then}");
        assert_eq!(variable(frame_of(&report, "inner"), "cell"), "0x0");
        assert_eq!(report["warnings"], serde_json::json!([]));
    }
}

#[test]
fn the_signature_is_the_same_on_each_run_even_without_names() {
    for (then, function) in [("", "inner".into()), ("strip -g -N inner inner.o -R .eh_frame", Value::Null)] {
        let lab = two_compilers("", then);
        let crash = || {
            let report = show(&lab.crash("./app", "app.core"), &[]);
            assert_eq!(
                (&all_frames(&report)[0]["function"], &all_frames(&report)[0]["offset"]),
                (&function, &"0x0".into())
            );
            report["crash"]["signature"].to_string()
        };
        assert_eq!(BTreeSet::from([crash(), crash(), crash()]).len(), 1);
    }
}

#[test]
fn a_small_snapshot_keeps_the_objects_that_have_frames() {
    let lab = two_compilers("-fvisibility=hidden", "");
    let core = snapshot(&lab, "./app large");
    assert!(core.metadata().unwrap().len() < 50_000_000);
    let report = show(&core, &[]);
    assert_eq!(own_functions(&report), ["inner", "outer", "main"]);
    assert_eq!(list(&report["warnings"]).len(), 0);
}
