//! Debug info that is elsewhere or packed, and the layouts of each linker and C library.

use std::path::Path;

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{
    APP_STACK, assert_app, assert_no_warnings, assert_stack, assert_warns, build, build_app, build_id, marked_line,
    module, own_frames, own_functions, print, show,
};
use crate::support::{Args, command, succeed};

fn crashed(script: &str) -> (Lab, std::path::PathBuf) {
    let lab = build(script);
    let core = lab.crash("./app", "app.core");
    (lab, core)
}

#[track_caller]
fn assert_complete(core: &Path, flags: &Args<'_>) -> Value {
    let report = assert_app(core, flags);
    assert_no_warnings(&report);
    report
}

#[track_caller]
fn check(script: &str) {
    println!("{script}");
    assert_complete(&crashed(script).1, &[]);
}

/// Moves the debug info of `app` and its library to `NAME.debug`.
const SEPARATE: &str =
    "for file in app libpart.so; do objcopy --only-keep-debug $file $file.debug; strip $file; done\n";

#[test]
fn linkers() {
    for linker in ["bfd", "gold", "lld"] {
        let compiler = format!("clang-22 -fuse-ld={linker} -Wl,--build-id");
        check(&build_app(&compiler));
        check(&format!("{compiler} -g -no-pie -fno-pie app.c part.c -o app"));
        check(&format!("{compiler} -g -static app.c part.c -o app"));
    }
    check("gcc -g -static-pie app.c part.c -o app");
    check(&build_app("gcc -Wl,-z,max-page-size=0x200000,-z,noseparate-code"));
}

#[test]
fn musl() {
    check(&build_app("musl-gcc -Wl,--build-id"));
    check("musl-gcc -Wl,--build-id -g -static app.c part.c -o app");
}

#[test]
fn compressed_sections_and_other_encodings() {
    for flags in ["gcc -gz=zlib", "gcc -gz=zlib-gnu", "clang-22 -gz=zstd", "gcc -gdwarf64", "gcc -gdwarf-3"] {
        check(&build_app(flags));
    }
}

#[test]
fn link_time_optimisation() {
    for compiler in ["gcc -flto", "clang-22 -flto -fuse-ld=lld -Wl,--build-id"] {
        check(&format!("{compiler} -g app.c part.c -o app"));
        let (_lab, core) = crashed(&format!("{compiler} -O2 -g optimised.cpp -o app"));
        let report = show(&core, &[]);
        assert_stack(&report, &crate::variables::STACK);
        assert_eq!(print(&core, "tuning::retries", &[]), "104");
    }
}

#[test]
fn a_stripped_program_says_what_is_missing() {
    let (_lab, core) = crashed(&(build_app("gcc") + "strip app; strip -g libpart.so"));
    let report = show(&core, &[]);
    assert_eq!(own_functions(&report)[..3], ["?", "run_job", "?"]);
    assert_eq!(
        [&module(&report, "/app")["symbols"], &module(&report, "/libpart.so")["symbols"]],
        ["exports", "symtab"]
    );
    assert_warns(&report, "no_debug_info", &["app", "-g"]);
}

#[test]
fn build_id_folders() {
    let (lab, core) = crashed(&(build_app("gcc") + SEPARATE));
    for file in ["app", "libpart.so"] {
        let id = build_id(&lab, file);
        let folder = format!("root/usr/lib/debug/.build-id/{}", &id[..2]);
        lab.run(&format!("mkdir -p {folder}; mv {file}.debug root/; ln -s /{file}.debug {folder}/{}.debug", &id[2..]));
        lab.run(&format!("install -D root/{file}.debug store/.build-id/{}/{}.debug", &id[..2], &id[2..]));
    }
    assert_eq!(own_frames(&show(&core, &[]))[0]["line"], Value::Null);
    assert_complete(&core, &[&"--sysroot", &lab.path("root")]);
    let report = assert_complete(&core, &[&"--debug-dir", &lab.path("store")]);
    assert!(module(&report, "/app")["debug_file"].as_str().unwrap().contains("store/.build-id/"));
}

#[test]
fn the_debuginfod_cache_has_both_programs_and_debug_info() {
    let (lab, core) = crashed(&(build_app("gcc") + SEPARATE));
    for file in ["app", "libpart.so"] {
        let entry = format!("cache/debuginfod_client/{}", build_id(&lab, file));
        lab.run(&format!("mkdir -p {entry}; mv {file}.debug {entry}/debuginfo; mv {file} {entry}/executable"));
    }
    for (variable, folder) in [("XDG_CACHE_HOME", "cache"), ("DEBUGINFOD_CACHE_PATH", "cache/debuginfod_client")] {
        let output = succeed(command(&[&"show", &core, &"--format", &"json"]).env(variable, lab.path(folder)));
        let report = serde_json::from_slice(&output.stdout).unwrap();
        assert_stack(&report, &APP_STACK);
        assert_no_warnings(&report);
    }
}

#[test]
fn debug_links_are_checked_by_checksum_where_there_is_no_build_id() {
    let link = "for file in app libpart.so; do objcopy --add-gnu-debuglink=$file.debug $file; done\n";
    let hide = "mkdir .debug; mv *.debug .debug/";
    check(&(build_app("gcc") + SEPARATE + link + hide));

    let (lab, core) = crashed(&(build_app("gcc -Wl,--build-id=none") + SEPARATE + link + hide));
    assert_complete(&core, &[]);
    lab.run("echo >> .debug/app.debug");
    let report = show(&core, &[]);
    assert_eq!(own_frames(&report)[0]["line"], Value::Null);
    assert_warns(&report, "build_id_mismatch", &["app.debug", "not used"]);
}

#[test]
fn dwz() {
    for flags in ["", "--dwarf-5"] {
        let share =
            format!("mkdir shared; dwz {flags} -m shared/common.debug -M $PWD/shared/common.debug app libpart.so");
        let (lab, core) = crashed(&(build_app("gcc") + &share));
        assert_complete(&core, &[]);
        lab.run("mv shared moved");
        assert_warns(&show(&core, &[]), "missing_file", &["common.debug", "--debug-dir"]);
        assert_complete(&core, &[&"--debug-dir", &lab.path("moved")]);
    }
}

#[test]
fn split_dwarf() {
    for (compiler, packer) in
        [("gcc -gdwarf-4", "dwp"), ("gcc -gdwarf-5", ""), ("clang-22 -gdwarf-4", ""), ("clang-22", "llvm-dwp-22")]
    {
        let (lab, core) = crashed(&format!("{compiler} -g -gsplit-dwarf -c app.c part.c; gcc app.o part.o -o app"));
        assert_complete(&core, &[]);
        if !packer.is_empty() {
            lab.run(&format!("{packer} -e app -o packed"));
        }
        lab.run("mkdir moved; mv *.dwo moved/");
        let report = show(&core, &[]);
        assert_warns(&report, "missing_file", &["app.dwo", "--debug-dir"]);
        assert_eq!(report["crash"]["location"]["line"], marked_line("app.c", "finish"));
        assert_complete(&core, &[&"--debug-dir", &lab.path("moved")]);
        lab.run(&format!("{compiler} -Dlaunches=renamed -g -gsplit-dwarf -c app.c"));
        assert_warns(&show(&core, &[]), "missing_file", &["no matching", "app.dwo"]);
        if !packer.is_empty() {
            lab.run("mv packed app.dwp");
            assert_complete(&core, &[]);
        }
    }
}

#[test]
fn split_dwarf_of_optimised_code() {
    for compiler in ["gcc -gdwarf-4", "gcc -gdwarf-5", "clang-22 -gdwarf-4", "clang-22 -gdwarf-5"] {
        let (_lab, core) = crashed(&format!("{compiler} -O2 -gsplit-dwarf -c optimised.cpp; gcc optimised.o -o app"));
        let report = show(&core, &[&"--locals"]);
        assert_stack(&report, &crate::variables::STACK);
        crate::variables::assert_kept_values(&report);
    }
}

#[test]
fn type_units_and_simple_template_names() {
    for (compiler, then) in [
        ("gcc -gdwarf-4 -fdebug-types-section", ""),
        ("gcc -gdwarf-5 -fdebug-types-section", ""),
        ("gcc -gdwarf-5 -fdebug-types-section -gsplit-dwarf", ""),
        ("clang-22 -gdwarf-4 -fdebug-types-section", ""),
        ("clang-22 -fdebug-types-section -gsplit-dwarf", "llvm-dwp-22 -e app -o app.dwp; rm *.dwo"),
        ("clang-22 -gsimple-template-names", ""),
        ("clang-22 -gsimple-template-names -fdebug-types-section", ""),
    ] {
        let (_lab, core) = crashed(&format!("{compiler} -g -c templates.cpp; gcc templates.o -o app; {then}"));
        let report = show(&core, &[&"--locals"]);
        assert_eq!(own_functions(&report), ["grid::Tile<short, 2>::pick<long>", "main"], "{compiler}");
        assert_eq!(own_frames(&report)[1]["variables"][0]["type"], "grid::Tile<grid::Shape*, 1>", "{compiler}");
        assert_eq!(print(&core, "shapes.cells[0]->corner.cells[1]", &[]), "5", "{compiler}");
        assert_eq!(print(&core, "grid::whole.rows", &[]), "9", "{compiler}");
    }
}

#[test]
fn mini_debug_info_names_the_functions() {
    let embed = "objcopy --only-keep-debug app mini; strip -g mini; xz mini; strip app
        objcopy --add-section .gnu_debugdata=mini.xz app; rm mini.xz";
    let (_lab, core) = crashed(&(build_app("gcc") + embed));
    let report = show(&core, &[]);
    assert_eq!(own_functions(&report), APP_STACK);
    assert_eq!(module(&report, "/app")["symbols"], "symtab");
}
