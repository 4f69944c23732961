//! Files that the first page of a core does not identify: the right one is used, and another build is refused.

use std::fs::File;
use std::path::Path;

use serde_json::Value;

use super::{filtered, snapshot};
use crate::gdb::{gcore, gcore_after};
use crate::lab::Lab;
use crate::programs::{
    all_frames, assert_app, assert_at_mark, assert_no_warnings, assert_stack, assert_warns, build, build_app, build_id,
    module, print, show,
};
use crate::support::{json, warnings};

const STACK: [&str; 3] = ["load", "relay", "main"];

fn twins(compiler: &str, macros: &str) -> String {
    format!("{compiler} -g -Wl,--build-id=none {macros} twins.c -o twins\n")
}

/// Rebuilds `twins`, and checks that the sizes of its segments cannot tell.
#[track_caller]
fn rebuild(lab: &Lab, script: &str) {
    let layout = || lab.run("readelf -lW twins | grep LOAD");
    let before = layout();
    lab.run(script);
    assert_eq!(layout(), before, "{script}");
}

#[track_caller]
fn assert_refused(core: &Path, why: &str) {
    let report = show(core, &[]);
    assert_warns(&report, "build_id_mismatch", &["/twins", "not used", why]);
    assert_eq!(all_frames(&report)[0]["function"], Value::Null);
}

/// Checks the file where it ran, and then a copy that is newer than the core.
#[track_caller]
fn assert_used(lab: &Lab, core: &Path) {
    let report = show(core, &[]);
    assert_at_mark(&report["crash"]["location"], "load");
    assert_eq!([warnings(&report, "unverified_file"), warnings(&report, "build_id_mismatch")], [[""; 0]; 2]);
    lab.run("mkdir -p copy; cp twins copy/");
    let report = show(core, &[&"--exe", &lab.path("copy/twins")]);
    assert_eq!(module(&report, "/twins")["file"], lab.path("copy/twins").to_str().unwrap());
    assert_at_mark(&report["crash"]["location"], "load");
}

#[test]
fn bolts_output_is_known_by_its_build_id_and_its_input_is_refused() {
    let lab = build(
        "clang-22 -g -O1 -Wl,-q,--build-id twins.c -o before
        printf 'no_lbr\\n1 relay 0 1000\\n1 load 0 1000\\n' > profile
        llvm-bolt-22 before -o twins -data profile -update-debug-sections",
    );
    let cores = [lab.crash("./twins", "kernels"), gcore(&lab, "./twins", "gdbs"), snapshot(&lab, "./twins")];
    for core in &cores {
        let report = show(core, &[]);
        assert_stack(&report, &STACK);
        assert_no_warnings(&report);
        assert_eq!(module(&report, "/twins")["build_id"], build_id(&lab, "twins"));
    }
    lab.run("mv before twins");
    cores.iter().for_each(|core| assert_refused(core, &build_id(&lab, "twins")));
}

/// Builds `app` as a wheel would be, with so many functions in a table of its library.
fn patched_app(functions: usize) -> Lab {
    let table = format!(
        "for n in $(seq {functions}); do echo \"static int f$n(void) {{ return $n; }} int (*const p$n)(void) = f$n;\"; done >> part.c"
    );
    // With a search path already there, the dynamic section stays put, and nothing writes to the new segment.
    let script = build_app("gcc -Wl,-rpath,/short");
    build(&format!("{table}\n{script}patchelf --set-rpath /$(printf %0300d 0) libpart.so"))
}

#[test]
fn a_library_whose_notes_patchelf_moved_is_in_no_doubt() {
    let lab = patched_app(40);
    lab.run("mkdir cores");
    let core = lab.crash("./app", "cores/app.core");
    let report = assert_app(&core, &[]);
    assert_eq!(module(&report, "/libpart.so")["build_id"], Value::Null);
    assert_no_warnings(&report);
    lab.run("mv libpart.so cores/");
    assert_no_warnings(&assert_app(&core, &[]));
}

#[test]
fn a_library_that_patchelf_changed_twice_fits_a_core_without_headers() {
    let lab = patched_app(0);
    lab.run("patchelf --set-rpath /$(printf %09000d 0) libpart.so");
    assert_app(&lab.crash(&filtered(0x03, "./app"), "app.core"), &[]);
}

#[test]
fn a_snapshot_keeps_the_build_id_wherever_it_lies() {
    let lab = patched_app(0);
    let report = assert_app(&snapshot(&lab, "./app"), &[]);
    assert_eq!(module(&report, "/libpart.so")["build_id"], build_id(&lab, "libpart.so"));
}

#[test]
fn a_rebuild_that_keeps_the_layout_is_refused_by_its_calls() {
    for compiler in ["gcc", "gcc -O2 -fno-toplevel-reorder", "gcc -static", "clang-22 -O2 -fuse-ld=lld"] {
        for change in ["-DSWAPPED", "-DSHIFTED"] {
            println!("{compiler} {change}");
            let lab = build(&twins(compiler, ""));
            let cores = [lab.crash("./twins", "kernels"), gcore(&lab, "./twins", "gdbs")];
            cores.iter().for_each(|core| assert_used(&lab, core));
            rebuild(&lab, &twins(compiler, change));
            cores.iter().for_each(|core| assert_refused(core, ""));
        }
    }
}

#[test]
fn a_rebuild_is_refused_by_its_table_of_functions() {
    for compiler in ["gcc", "gcc -Wl,-z,pack-relative-relocs", "clang-22 -fuse-ld=lld"] {
        let lab = build(&twins(compiler, "-DTABLE"));
        let cores = [lab.crash("./twins", "all"), lab.crash(&filtered(0x03, "./twins"), "no-headers")];
        assert_used(&lab, &cores[0]);
        assert_stack(&show(&cores[1], &[]), &STACK);
        rebuild(&lab, &twins(compiler, "-DTABLE -DSWAPPED"));
        cores.iter().for_each(|core| assert_refused(core, "contents differ"));
    }
}

#[test]
fn one_changed_constant_is_refused_where_the_dump_has_the_code_and_else_doubted() {
    let lab = build(&twins("gcc", "-DFACTOR=1001"));
    let with_code = [lab.crash(&filtered(0x3f, "./twins"), "whole"), snapshot(&lab, "./twins")];
    let without = lab.crash("./twins", "usual");
    rebuild(&lab, &twins("gcc", "-DFACTOR=1003"));
    with_code.iter().for_each(|core| assert_refused(core, "contents differ"));
    assert_warns(&show(&without, &[]), "unverified_file", &["/twins", "may be another build", "--build-id"]);
    rebuild(&lab, &twins("gcc", "-DFACTOR=1001"));
    with_code.iter().for_each(|core| assert_no_warnings(&show(core, &[])));
}

#[test]
fn a_variable_of_a_doubted_library_is_warned_of_though_no_frame_is_in_it() {
    let library = |order: &str| {
        format!(
            "echo 'static int {order}; int* get(void) {{ return &width + height; }}' > sizes.c
        gcc -g -shared -fPIC -Wl,--build-id=none sizes.c -o libsizes.so\n"
        )
    };
    let program = "gcc -g twins.c -o twins -Wl,--no-as-needed -L. -lsizes -Wl,-rpath,$PWD";
    let lab = build(&(library("width = 640, height = 480") + program));
    let core = lab.crash("./twins", "app.core");
    assert_no_warnings(&json(&[&"print", &core, &"width"]));
    lab.run(&library("height = 480, width = 640"));
    assert_warns(&json(&[&"print", &core, &"width"]), "unverified_file", &["libsizes.so"]);
}

#[test]
fn a_file_that_is_older_than_the_core_is_still_refused_by_its_tables() {
    let lab = build(&twins("gcc -rdynamic", ""));
    let core = lab.crash("./twins", "app.core");
    rebuild(&lab, &twins("gcc -rdynamic", "-DSWAPPED"));
    File::open(&core).unwrap().set_modified(std::time::SystemTime::now()).unwrap();
    assert_refused(&core, "contents differ");
}

#[test]
fn what_a_process_does_to_itself_never_costs_it_its_file() {
    for compiler in ["gcc", "gcc -static-pie", "clang-22 -fuse-ld=lld"] {
        let lab = build(&twins(compiler, ""));
        for deed in ["breakpoints", "hook", "overflow", "coroutine"] {
            println!("{compiler} {deed}");
            assert_used(&lab, &lab.crash(&format!("./twins {deed}"), "app.core"));
        }
        assert_used(&lab, &lab.crash(&filtered(0x3f, "./twins breakpoints"), "app.core"));
        let steps = "-ex 'set breakpoint always-inserted on' -ex 'break twin' -ex run";
        assert_used(&lab, &gcore_after(&lab, steps, "./twins", "gdbs"));
    }
}

#[test]
fn text_relocations_are_no_difference() {
    for flags in ["", "-Wl,-z,pack-relative-relocs"] {
        let lab = build(&twins(&format!("gcc -fno-pic -mcmodel=large -pie -Wl,-z,notext {flags}"), "-DTABLE"));
        lab.run("readelf -d twins | grep TEXTREL");
        let core = lab.crash("./twins", "app.core");
        assert_used(&lab, &core);
        assert_no_warnings(&show(&core, &[&"--exe", &lab.path("copy/twins")]));
        // The file has the address from before the relocation.
        assert_eq!(print(&lab.crash(&filtered(0x10, "./twins"), "app.core"), "table[1]", &[]), "<not in dump>");
    }
}

#[test]
fn a_stripped_file_and_its_original_stand_for_each_other() {
    for strip in ["strip", "llvm-strip-22", "llvm-strip-22 --strip-sections", "eu-strip"] {
        let lab = build(&format!("{}mkdir full; cp twins full/; {strip} twins", twins("gcc -rdynamic", "")));
        let core = lab.crash(&filtered(0x3f, "./twins"), "app.core");
        assert_eq!(warnings(&show(&core, &[]), "build_id_mismatch"), [""; 0], "{strip}");
        let report = show(&core, &[&"--exe", &lab.path("full/twins")]);
        assert_stack(&report, &STACK);
        assert_no_warnings(&report);
    }
}

#[test]
fn a_small_snapshot_never_shows_the_files_value_for_a_patched_constant() {
    let lab = Lab::new();
    let source = "#include <stdlib.h>\n#include <string.h>\n#include <sys/mman.h>
        const int limits[12 << 20] = {1};
        int main(void) { volatile int* last = (int*)&limits[11 << 20];
          mprotect((void*)((size_t)limits & -4096), sizeof limits, PROT_READ | PROT_WRITE); *last = 7;
          mprotect((void*)((size_t)limits & -4096), sizeof limits, PROT_READ); last = 0; return *last; }";
    lab.write("limits.c", source);
    lab.run("gcc -g limits.c -o limits");
    assert_eq!(print(&snapshot(&lab, "./limits"), "limits[11534336]", &[]), "7");
}
