//! The values of Fortran and Rust, and those that C does not store plainly. The answers are comments in the sources.

use std::fs;
use std::path::Path;

use crate::programs::{build, own_functions, print, show, source};
use crate::support::{assert_contains, json, refusal};

/// Checks each `TAG EXPRESSION => VALUE` of a source, and returns how many values were not optimised out.
#[track_caller]
fn check(core: &Path, file: &str, tag: &str, may_be_lost: bool) -> usize {
    let (text, mark) = (fs::read_to_string(source(file)).unwrap(), format!(" {tag} "));
    let (mut kept, mut wrong) = (0, Vec::new());
    for (expression, expected) in text.lines().filter_map(|line| line.split_once(&mark)?.1.split_once(" => ")) {
        match json(&[&"print", &core, &expression])["value"].as_str().unwrap() {
            printed if printed == expected => kept += 1,
            printed if may_be_lost && printed.contains("<optimized out>") => {}
            printed => wrong.push(format!("{expression} is {printed}, not {expected}")),
        }
    }
    assert!(wrong.is_empty() && kept > 0, "{tag}:\n{}", wrong.join("\n"));
    kept
}

const FORTRAN_STACK: [&str; 3] = ["mesh::sweep::finish", "mesh::sweep", "simulate"];

fn check_fortran(compiler: &str) {
    let lab = build(&format!("{compiler} -g fields_data.f90 fields.f90 -o fields"));
    let (core, is_optimised) = (lab.crash("./fields", "fields.core"), compiler.contains("-O2"));
    assert_eq!(own_functions(&show(&core, &[]))[..3], FORTRAN_STACK, "{compiler}");
    check(&core, "fields.f90", "static", is_optimised);
    assert!(check(&core, "fields.f90", "local", is_optimised) > 5);
    if compiler.starts_with("gfortran") {
        check(&core, "fields.f90", "gnu", is_optimised);
    }
    match compiler {
        "gfortran" => drop(check(&core, "fields.f90", "ranked", false)),
        "gfortran -gdwarf-4" => assert_eq!(print(&core, "any_rank", &[]), "<unknown extent>"),
        _ => {}
    }
    assert_contains(&refusal(&[&"print", &core, &"field(6,2)"]), "its bounds are (0:5,2:3)");
    assert_contains(&refusal(&[&"print", &core, &"backward[0]"]), "its bounds are (1:3)");
}

#[test]
fn gfortran() {
    ["gfortran", "gfortran -gdwarf-4", "gfortran -O2"].into_iter().for_each(check_fortran);
}

#[test]
fn flang() {
    check_fortran("flang-22");
}

#[test]
fn a_fortran_procedure_has_its_module_without_debug_info() {
    for compiler in ["gfortran", "gfortran -g1", "flang-22"] {
        let lab = build(&format!("{compiler} fields_data.f90 fields.f90 -o fields"));
        assert_eq!(own_functions(&show(&lab.crash("./fields", "fields.core"), &[]))[1], "mesh::sweep", "{compiler}");
    }
}

#[test]
fn rust() {
    for level in ["0", "2"] {
        let lab = build(&format!("rustc -g -C opt-level={level} enums.rs"));
        assert!(check(&lab.crash("./enums", "enums.core"), "enums.rs", "expect", level != "0") > 20);
    }
}

#[test]
fn unusual_encodings_are_read_or_marked() {
    for (compiler, tag) in [("gcc", "gnu"), ("clang-22", "clang")] {
        let lab = build(&format!("{compiler} -g -w encodings.c -o encodings"));
        check(&lab.crash("./encodings", "encodings.core"), "encodings.c", tag, false);
    }
}
