//! Links on the way to a source file. What they lead to would pass for the source, so only the link can refuse it.

use crate::lab::Lab;
use crate::source::{UTILS, assert_quoted, assert_refused, crashed, show};

/// With the source moved to `outside/src`.
fn lab(compiler: &str) -> Lab {
    let lab = crashed("src/utils.c", UTILS, compiler);
    lab.run("mv project outside; mkdir given");
    lab
}

#[test]
fn no_link_is_followed_out_of_a_searched_folder() {
    for compiler in ["gcc -g", "clang-22 -g"] {
        let lab = lab(compiler);
        for folder in ["dumps", "given"] {
            for link in ["mkdir src; ln -s ../../outside/src/utils.c src", "ln -s $OLDPWD/outside/src src"] {
                lab.run(&format!("cd {folder}; {link}"));
                let report = show(&lab, &[&"--source-dir", &lab.path("given")]);
                assert_eq!(assert_refused(&report, &lab.path(folder).join("src/utils.c"), link), "outside_folder");
                lab.run(&format!("rm -r {folder}/src"));
            }
        }
    }
}

#[test]
fn links_to_a_searched_folder_and_inside_it_are_followed() {
    let lab = lab("gcc -g");
    lab.run("mv outside/src given/real; ln -s real given/src; ln -s given shortcut");
    assert_quoted(&show(&lab, &[&"--source-dir", &lab.path("shortcut")]), "inside");
}

#[test]
fn a_sysroots_links_stay_inside_it() {
    let lab = lab("gcc -g");
    lab.run("mkdir -p given$PWD; ln -s $PWD/outside given$PWD/project");
    assert!(show(&lab, &[&"--sysroot", &lab.path("given")])["crash"]["source"].is_null());
    lab.run("mv outside given$PWD");
    assert_quoted(&show(&lab, &[&"--sysroot", &lab.path("given")]), "sysroot");
}

#[test]
fn a_recorded_path_cannot_climb_out() {
    let lab = lab("gcc -g -ffile-prefix-map=$PWD=../outside");
    assert!(show(&lab, &[&"--source-dir", &lab.path("given")])["crash"]["source"].is_null());
    let from_inside = lab.run(&format!("cd dumps; {} show core", env!("CARGO_BIN_EXE_cudacore")));
    assert!(from_inside.contains("leads out of the folder") && !from_inside.contains("// here"), "{from_inside}");
    assert_quoted(&show(&lab, &[&"--source-dir", &lab.path("outside")]), "its own folder");
}

#[test]
fn a_link_at_the_recorded_path_must_lead_to_that_source() {
    let lab = lab("gcc -g");
    let recorded = lab.path("project/src/utils.c");
    lab.run("ln -s outside project");
    assert_quoted(&show(&lab, &[]), "a project that has moved");

    lab.run("rm project; mkdir -p project/src; cp outside/src/utils.c other.c; ln -s $PWD/other.c project/src/utils.c");
    assert_eq!(assert_refused(&show(&lab, &[]), &recorded, "another name"), "other_path");
    lab.run("mv other.c keys; ln -sf $PWD/keys project/src/utils.c");
    assert_eq!(assert_refused(&show(&lab, &[]), &recorded, "no source"), "not_source");

    lab.run(
        "ln -sf $PWD/outside/src/utils.c project/src/utils.c; mv dumps/* project; rmdir dumps; ln -s project dumps",
    );
    assert_eq!(assert_refused(&show(&lab, &[]), &recorded, "beside the dump"), "outside_folder");
}
