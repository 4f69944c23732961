//! Cores whose files are elsewhere, are other builds, or are gone.

use std::fs;
use std::path::PathBuf;

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{
    APP_STACK, all_frames, assert_app, assert_no_warnings, assert_stack, assert_warns, build, build_app, build_id,
    module, own_frames, print, show,
};
use crate::support::list;

/// Leaves the core in a folder of its own, so that nothing lies beside it.
fn crash(lab: &Lab, command: &str) -> PathBuf {
    fs::create_dir_all(lab.path("cores")).unwrap();
    lab.crash(command, "cores/app.core")
}

fn crashed_app() -> (Lab, PathBuf) {
    let lab = build(&build_app("gcc"));
    let core = crash(&lab, "./app");
    (lab, core)
}

#[test]
fn modules_are_listed_with_their_build_ids() {
    let (lab, core) = crashed_app();
    let report = assert_app(&core, &[]);
    for file in ["app", "libpart.so"] {
        let listed = module(&report, &format!("/{file}"));
        assert_eq!([&listed["build_id"], &listed["symbols"]], [&build_id(&lab, file), "dwarf"]);
    }
    let found = lab.run("eu-unstrip -n --core cores/app.core");
    assert_eq!(list(&report["modules"]).len(), found.lines().count());
    for listed in list(&report["modules"]) {
        let [address, id] = ["address", "build_id"].map(|field| listed[field].as_str().unwrap());
        assert!(found.lines().any(|line| line.starts_with(address) && line.contains(id)), "{listed} in\n{found}");
    }
}

#[test]
fn links_resolve_inside_a_sysroot() {
    let (lab, core) = crashed_app();
    lab.run(
        "mkdir -p root/opt/v1 root$(dirname $PWD)
        mv app root/opt/v1/; mv libpart.so root/opt/libpart.so.1
        ln -s /opt/v1 root$PWD
        ln -s ../../../../../opt/libpart.so.1 root/opt/v1/libpart.so",
    );
    assert_warns(&show(&core, &[]), "missing_file", &["/app", "--exe"]);
    assert_no_warnings(&assert_app(&core, &[&"--sysroot", &lab.path("root")]));
}

#[test]
fn files_beside_the_core_are_found_under_any_name() {
    let (lab, core) = crashed_app();
    lab.run("mv app libpart.so cores/");
    assert_no_warnings(&assert_app(&core, &[]));
    lab.run("cd cores; mv app renamed; zstd -q --rm libpart.so");
    assert_no_warnings(&assert_app(&core, &[]));
}

#[test]
fn moved_files_are_found_beside_the_named_program() {
    let (lab, core) = crashed_app();
    lab.run("mkdir moved; mv app moved/renamed; mv libpart.so moved/");
    assert_no_warnings(&assert_app(&core, &[&"--exe", &lab.path("moved/renamed")]));
}

#[test]
fn a_program_that_was_deleted_while_it_ran() {
    let lab = build(&(build_app("gcc") + "cp app kept"));
    let core = crash(&lab, "bash -c 'exec 3< app; rm app; exec /proc/self/fd/3'");
    assert!(memchr::memmem::find(&fs::read(&core).unwrap(), b"/app (deleted)").is_some());
    lab.run("mv kept app");
    assert_no_warnings(&assert_app(&core, &[]));
}

#[test]
fn paths_with_spaces_and_bytes_that_are_no_text() {
    let odd = r"$'my build\xff\n2'";
    let lab = build(&format!("mkdir {odd}; cp app.c part.[ch] {odd}; cd {odd}; gcc -g app.c part.c -o {odd}"));
    assert_no_warnings(&assert_app(&crash(&lab, &format!("./{odd}/{odd}")), &[]));
}

#[test]
fn started_through_a_script_or_the_loader() {
    let lab = build(&(build_app("gcc") + "echo \"#!$PWD/app\" > script; chmod +x script"));
    for command in ["./script", "/lib64/ld-linux-x86-64.so.2 ./app"] {
        assert_no_warnings(&assert_app(&crash(&lab, command), &[]));
    }
    let core = crash(&lab, "/lib64/ld-linux-x86-64.so.2 ./app");
    lab.run("mkdir moved; mv app moved/renamed");
    assert_app(&core, &[&"--exe", &lab.path("moved/renamed")]);
}

#[test]
fn a_library_that_was_opened_later_or_mapped_twice() {
    for (compiler, again, copies) in [("gcc", "", 1), ("gcc", "again", 2), ("musl-gcc", "", 1)] {
        let lab = build(&format!("{compiler} -g -shared -fPIC part.c -o libpart.so; {compiler} -g loader.c -o loader"));
        let core = crash(&lab, &format!("./loader ./libpart.so {again}"));
        let report = show(&core, &[]);
        assert_stack(&report, &APP_STACK);
        let is_part = |module: &&Value| module["path"].as_str().unwrap().ends_with("libpart.so");
        assert_eq!(list(&report["modules"]).iter().filter(is_part).count(), copies);
        assert_eq!(
            [print(&core, "jobs_run", &[]), print(&core, "part_depth", &[])],
            ["11", "21"],
            "{compiler} {again}"
        );
    }
}

#[test]
fn without_a_list_of_files_the_link_map_serves() {
    for (compiler, command) in
        [("gcc", "$PWD/app"), ("gcc -no-pie", "./script"), ("musl-gcc -Wl,--build-id", "$PWD/app")]
    {
        let lab = build(&build_app(compiler));
        lab.run("echo \"#!$PWD/app\" > script; chmod +x script");
        let core = crash(&lab, command);
        let mut bytes = fs::read(&core).unwrap();
        let note_type = memchr::memmem::find(&bytes, b"ELIFCORE\0").unwrap();
        bytes[note_type] = b'?';
        fs::write(&core, bytes).unwrap();
        assert_no_warnings(&assert_app(&core, &[]));
    }
}

#[test]
fn another_build_is_not_used() {
    let (lab, core) = crashed_app();
    let ran = build_id(&lab, "app");
    lab.run("mkdir kept; mv app kept/; gcc -g -O1 app.c part.c -o app");
    for report in [show(&core, &[]), show(&core, &[&"--exe", &lab.path("app")])] {
        assert_warns(&report, "build_id_mismatch", &[&ran, &build_id(&lab, "app"), "--exe"]);
        assert_eq!(module(&report, "/app")["symbols"], "mismatch");
        assert_eq!(all_frames(&report)[0]["function"], Value::Null);
    }
    assert_no_warnings(&assert_app(&core, &[&"--exe", &lab.path("kept/app")]));
}

#[test]
fn another_build_is_not_used_even_without_a_build_id() {
    let lab = build(&build_app("gcc -Wl,--build-id=none"));
    let core = crash(&lab, "./app");
    lab.run("gcc -g -O1 -Wl,--build-id=none app.c part.c -o app");
    let report = show(&core, &[]);
    assert_warns(&report, "build_id_mismatch", &["/app", "not used"]);
    assert_eq!(all_frames(&report)[0]["function"], Value::Null);
}

#[test]
fn with_no_files_frames_are_modules_and_offsets() {
    let (lab, core) = crashed_app();
    let places = |report: &Value| -> Vec<String> {
        let real = own_frames(report).into_iter().filter(|frame| frame["inlined"] == false);
        real.map(|frame| format!("{}+{}", frame["module"], frame["offset"])).take(3).collect()
    };
    let (whole, id) = (assert_app(&core, &[]), build_id(&lab, "app"));
    lab.run("rm app libpart.so");
    let report = show(&core, &[]);
    assert_eq!([&report["crash"]["signal"], &report["crash"]["address"]], ["SIGSEGV", "0x10"]);
    assert_eq!(places(&report), places(&whole));
    assert_eq!([&module(&report, "/app")["symbols"], &module(&report, "/app")["build_id"]], ["missing", &id]);
    assert_warns(&report, "missing_file", &["/app", &id, "--exe"]);
    assert_warns(&report, "missing_file", &["/libpart.so", "--sysroot"]);
}

#[test]
fn a_program_whose_copy_did_not_finish() {
    let (lab, core) = crashed_app();
    lab.run("truncate -s -1000 app");
    assert_warns(&show(&core, &[]), "truncated", &["/app is cut short", "copy it again"]);
}

#[test]
fn another_build_is_not_used_even_if_the_core_has_no_headers() {
    let lab = build(&build_app("gcc"));
    let core = crash(&lab, "bash -c 'echo 3 > /proc/self/coredump_filter; exec ./app'");
    lab.run("echo 'char more[9000] = {1};' >> part.c; gcc -g -shared -fPIC part.c -o libpart.so");
    let report = show(&core, &[]);
    assert_warns(&report, "build_id_mismatch", &["/libpart.so", "not used"]);
    assert_eq!(all_frames(&report)[1]["function"], Value::Null);
}
