//! Programs and libraries that are read from the dump, since their files are gone.

use std::path::Path;

use serde_json::Value;

use super::{filtered, snapshot};
use crate::gdb::gcore;
use crate::lab::Lab;
use crate::programs::{
    APP_STACK, assert_app, assert_no_warnings, assert_stack, assert_warns, build, build_app, frame_of, own_functions,
    print, show, variable,
};
use crate::support::warnings;

const LIBRARY: &str = "gcc -g -shared -fPIC part.c -o libpart.so";

fn host() -> Lab {
    build("gcc -g plugin_host.c -o host")
}

#[track_caller]
fn assert_whole(core: &Path) {
    let report = show(core, &[&"--locals"]);
    assert_stack(&report, &APP_STACK);
    assert_no_warnings(&report);
    assert_eq!(variable(frame_of(&report, "step_job"), "step"), "7");
    assert_eq!(print(core, "jobs_run", &[]), "11");
}

/// Exported functions have names and no lines, and the file is still asked for.
#[track_caller]
fn assert_named(core: &Path) -> Value {
    let report = show(core, &[]);
    assert_eq!(own_functions(&report), ["finish", "run_job", "main"]);
    assert_warns(&report, "missing_file", &["part"]);
    report
}

#[test]
fn a_memfds_library_is_read_from_the_buffer_that_filled_it() {
    let lab = host();
    lab.run(LIBRARY);
    assert_whole(&lab.crash("./host memfd", "kernels"));
    lab.run(LIBRARY);
    assert_whole(&gcore(&lab, "./host memfd", "gdbs"));
}

#[test]
fn loaded_segments_give_exported_names_and_callers() {
    let lab = host();
    for flags in ["", "-Wl,--hash-style=sysv", "-fuse-ld=gold"] {
        for how in ["wiped", "deleted"] {
            lab.run(&format!("{LIBRARY} -fomit-frame-pointer {flags}"));
            let report = assert_named(&lab.crash(&filtered(0x37, &format!("./host {how}")), "app.core"));
            assert_eq!(frame_of(&report, "main")["trust"], "cfi");
        }
    }
}

#[test]
fn a_first_page_gives_the_names_of_a_small_library() {
    let lab = host();
    lab.run(LIBRARY);
    assert_warns(&assert_named(&lab.crash("./host deleted", "app.core")), "guessed_frames", &[]);
}

#[test]
fn loaded_segments_and_a_debug_file_give_everything() {
    let lab = host();
    lab.run(&format!("{LIBRARY}; objcopy --only-keep-debug libpart.so part.debug; strip libpart.so"));
    assert_whole(&lab.crash(&filtered(0x37, "./host deleted"), "app.core"));
}

#[test]
fn a_missing_program_is_not_said_to_lack_debug_info() {
    let lab = build(&build_app("gcc -rdynamic"));
    let core = lab.crash(&filtered(0x37, "./app"), "app.core");
    lab.run("rm app libpart.so");
    let report = show(&core, &[]);
    assert_eq!(own_functions(&report), ["?", "run_job", "main"]);
    assert_eq!([warnings(&report, "no_debug_info"), warnings(&report, "guessed_frames")], [[""; 0]; 2]);
}

#[test]
fn a_snapshot_keeps_a_memfds_library_and_a_deleted_program_whole() {
    let lab = host();
    for size in ["", "large"] {
        lab.run(LIBRARY);
        let core = snapshot(&lab, &format!("./host wiped {size}"));
        assert!(core.metadata().unwrap().len() < 50_000_000);
        assert_whole(&core);
    }
    lab.run(&build_app("gcc"));
    assert_no_warnings(&assert_app(&snapshot(&lab, "bash -c 'exec 3< app; rm app; exec /proc/self/fd/3'"), &[]));
}

#[test]
fn a_snapshot_keeps_the_tables_of_a_deleted_library_that_is_too_large() {
    let lab = host();
    lab.run(&format!("echo 'const char weights[60 << 20] = {{1}};' >> part.c; {LIBRARY} -fomit-frame-pointer"));
    let core = snapshot(&lab, "./host deleted");
    assert!(core.metadata().unwrap().len() < 50_000_000);
    assert_eq!(frame_of(&assert_named(&core), "main")["trust"], "cfi");
}
