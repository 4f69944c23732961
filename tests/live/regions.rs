//! A stack ends at `main`, and not at what is named after it.

use crate::programs::{all_frames, assert_at_mark, build, marked_line, own_frames, own_functions, print, show};

fn line(mark: &str) -> u64 {
    marked_line("regions.c", mark)
}

#[test]
fn a_region_of_main_is_not_main() {
    for compiler in
        ["gcc -g", "gcc -g -O2", "gcc -g -static", "gcc -O2", "clang-22 -g", "clang-22 -g -O2", "clang-22 -O2"]
    {
        let lab = build(&format!("{compiler} -fopenmp regions.c -o regions 2>/dev/null"));
        for (way, fault) in [("first", "region"), ("task", "task")] {
            let core = lab.crash(&format!("./regions {way}"), "region.core");
            let report = show(&core, &[]);
            let own = own_frames(&report);
            assert!(own.len() > 1 && own[0]["function"] != "main", "{compiler}: {way}: {own:#?}");
            assert_eq!(all_frames(&report).last().unwrap()["function"], "main", "{compiler}: {way}");
            if compiler.contains("-g") {
                assert_eq!(report["crash"]["location"]["line"], line(fault), "{compiler}: {way}");
                // The line table of GCC has no row for the call that opens the second region.
                if way == "first" {
                    assert_eq!(own.last().unwrap()["line"], line("opening"), "{compiler}");
                }
                assert_eq!(print(&core, "config", &[]), "42", "{compiler}: {way}");
            }
        }
        let worker = show(&lab.crash("./regions worker", "worker.core"), &[]);
        let outermost = all_frames(&worker).last().unwrap()["function"].as_str().unwrap();
        assert!(outermost.contains("clone"), "{compiler}: {outermost}");
        if compiler.starts_with("gcc") {
            assert_eq!(own_functions(&worker), ["main._omp_fn.0"], "{compiler}");
        }
    }
}

#[test]
fn the_outermost_main_ends_the_stack_even_in_its_cold_part() {
    for compiler in ["gcc -g", "gcc -g -O2", "gcc -O2"] {
        let lab = build(&format!("{compiler} -fopenmp regions.c -o regions"));
        for (way, expected) in [("cold", &["main"][..]), ("again", &["main", "main"])] {
            let report = show(&lab.crash(&format!("./regions {way}"), "cold.core"), &[]);
            assert_eq!(own_functions(&report), expected, "{compiler}");
            assert_eq!(all_frames(&report).last().unwrap()["function"], "main", "{compiler}");
        }
    }
}

#[test]
fn other_functions_of_that_name_do_not() {
    for compiler in ["g++ -g", "g++ -g1 -O2", "clang++-22 -gline-tables-only -O1"] {
        let report =
            show(&build(&format!("{compiler} namesakes.cpp -o namesakes")).crash("./namesakes", "a.core"), &[]);
        assert_eq!(all_frames(&report).len(), 4, "{compiler}");
        assert_at_mark(&all_frames(&report)[3], "main");
    }
}

#[test]
fn a_fortran_program_is_blamed_and_its_runtime_is_not() {
    let lab = build("gfortran -g -fopenmp regions.f90 -o regions");
    for (arguments, line, frames) in [("", 6, 3), ("abort", 4, 2)] {
        let report = show(&lab.crash(&format!("./regions {arguments}"), "fortran.core"), &[]);
        let lines: Vec<_> = own_frames(&report).iter().map(|frame| frame["line"].as_u64().unwrap()).collect();
        assert_eq!((lines[0], lines.len()), (line, frames), "{arguments}");
        assert_eq!(report["crash"]["location"]["line"], line);
    }
}
