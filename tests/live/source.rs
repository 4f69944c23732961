//! Which source file is quoted. The line that crashes ends in the word `here`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::lab::{Lab, tool};
use crate::support::{Args, assert_contains, json, list, warnings};

pub const UTILS: &str = "\
#include <stddef.h>

int scale(int *cell, int factor) {
  int doubled = factor * 2;
  *cell = doubled; // here
  return doubled + 1;
}

int main(int count, char **words) {
  return scale((int *)words[count], count);
}
";

/// The last has a checksum in its line table.
const C_COMPILERS: [&str; 5] = ["gcc -g", "gcc -g -O2", "gcc -g1", "clang-22 -gdwarf-4 -O2", "clang-22 -g"];

/// Builds `project/NAME` in `project`, and leaves the program and its core in `dumps`.
pub fn crashed(name: &str, text: &str, compiler: &str) -> Lab {
    let lab = Lab::new();
    lab.write(&format!("project/{name}"), text);
    lab.run(&format!("mkdir dumps; cd project; {compiler} {name} -o ../dumps/program"));
    lab.crash("dumps/program", "dumps/core");
    lab
}

pub fn show(lab: &Lab, flags: &Args<'_>) -> Value {
    let core = lab.path("dumps/core");
    let command: &Args<'_> = &[&"show", &core, &"--explain"];
    json(&[command, flags].concat())
}

#[track_caller]
pub fn assert_quoted(report: &Value, case: &str) {
    let source = &report["crash"]["source"];
    assert!(source.is_object(), "{case}: {} {}", report["crash"]["location"], report["warnings"]);
    assert!(list(&source["lines"]).last().unwrap().as_str().unwrap().ends_with(" here"), "{case}: {source}");
    assert!(!warnings(report, "stale_source").concat().contains("is not quoted"), "{case}");
}

/// Returns the outcome that `--explain` gives the file.
#[track_caller]
pub fn assert_refused(report: &Value, file: &Path, case: &str) -> String {
    assert_eq!(report["crash"]["source"], Value::Null, "{case}");
    assert_contains(&warnings(report, "stale_source").concat(), &format!("{} is not quoted, since", file.display()));
    let tried = list(&list(&report["explanation"]["files"]).last().unwrap()["tried"]);
    let attempt = tried.iter().find(|attempt| attempt["path"] == file.to_str().unwrap()).unwrap();
    attempt["outcome"].as_str().unwrap().to_owned()
}

/// The text with another line in the place of the one that crashes.
fn edits(text: &str) -> [String; 4] {
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let at = lines.iter().position(|line| line.ends_with(" here\n")).unwrap();
    [
        format!("\n{text}"),
        [&lines[..at], &["\n"], &lines[at..]].concat().concat(),
        [&lines[..at], &lines[at - 1..]].concat().concat(),
        [&lines[..at - 1], &lines[at..]].concat().concat(),
    ]
}

#[track_caller]
fn assert_only_the_compiled_text_is_quoted(lab: &Lab, name: &str, case: &str) {
    let name = format!("project/{name}");
    let text = fs::read_to_string(lab.path(&name)).unwrap();
    for edited in edits(&text) {
        let file = lab.write(&name, &edited);
        assert_refused(&show(lab, &[]), &file, &format!("{case}:\n{edited}"));
    }
    // It is now newer than the program.
    lab.write(&name, text);
    assert_quoted(&show(lab, &[]), case);
}

#[test]
fn a_namesake_is_not_quoted_and_does_not_hide_the_right_file() {
    let unrelated = "int unrelated(void) {\n  int a = 1;\n  int b = 2;\n  int c = 3;\n  return a + b + c;\n}\n";
    let same_function = UTILS.replace("*cell = doubled; // here", "free(cell);");
    for compiler in C_COMPILERS {
        let lab = crashed("vendor/src/utils.c", UTILS, compiler);
        let (other, checkout) = (lab.path("other"), lab.path("checkout"));
        lab.run("mv project checkout; mkdir other");
        for text in [unrelated, &same_function] {
            for name in ["dumps/utils.c", "dumps/src/utils.c", "other/utils.c", "other/src/utils.c"] {
                let file = lab.write(name, text);
                assert_refused(&show(&lab, &[&"--source-dir", &other]), &file, &format!("{compiler}: {name}\n{text}"));
                assert_quoted(&show(&lab, &[&"--source-dir", &other, &"--source-dir", &checkout]), compiler);
                fs::remove_file(file).unwrap();
            }
        }
        assert_eq!(warnings(&show(&lab, &[]), "stale_source"), [""; 0]);
    }
}

#[test]
fn only_a_checksum_shows_a_file_without_its_path() {
    let twin = UTILS.replace("doubled; // here", "doubled; // elsewhere");
    let lab = crashed("vendor/src/utils.c", UTILS, "gcc -g");
    lab.run("rm -r project");
    let file = lab.write("dumps/src/utils.c", &twin);
    assert_eq!(assert_refused(&show(&lab, &[]), &file, "gcc"), "other_path");
    lab.run("mv dumps/src .; mkdir project checkout checkout/vendor; cp -r src project; cp -r src checkout");
    for top in ["project", "checkout"].map(|top| lab.path(top)) {
        let report = show(&lab, &[&"--source-dir", &top]);
        assert_eq!(assert_refused(&report, &top.join("src/utils.c"), "the project's top"), "other_path");
    }

    let lab = crashed("vendor/src/utils.c", UTILS, "clang-22 -g");
    lab.run("rm -r project");
    let file = lab.write("dumps/src/utils.c", &twin);
    assert_eq!(assert_refused(&show(&lab, &[]), &file, "clang"), "other_checksum");
    lab.write("dumps/utils.c", UTILS);
    assert_quoted(&show(&lab, &[]), "clang");
}

#[test]
fn a_checkout_elsewhere_is_quoted_whatever_its_line_endings() {
    let windows = format!("\u{feff}{}", UTILS.replace('\n', "\r\n"));
    let out_of_tree = "mkdir build; cd build; out() { gcc -g ../$1 -o ../$3; }; out";
    for compiler in ["gcc -g", "clang-22 -g", "gcc -g -ffile-prefix-map=$PWD=.", "gcc -g -gsplit-dwarf", out_of_tree] {
        for (compiled, copy) in [(UTILS, UTILS), (UTILS, &windows), (&windows, UTILS)] {
            let lab = crashed("vendor/src/utils.c", compiled, compiler);
            lab.run("rm -r project");
            lab.write("checkout/vendor/src/utils.c", copy);
            lab.write("flat/utils.c", copy);
            for folder in ["checkout", "checkout/vendor/src", "flat"] {
                assert_quoted(&show(&lab, &[&"--source-dir", &lab.path(folder)]), &format!("{compiler}: {folder}"));
            }
            lab.run("mv checkout/vendor dumps");
            assert_quoted(&show(&lab, &[]), compiler);
        }
    }
}

#[test]
fn an_edited_c_file_is_refused() {
    for compiler in C_COMPILERS.into_iter().chain(["gcc -g -O2 -flto", "gcc -g -save-temps", "clang-22 -g -save-temps"])
    {
        assert_only_the_compiled_text_is_quoted(&crashed("utils.c", UTILS, compiler), "utils.c", compiler);
    }
}

#[test]
fn each_kind_of_cpp_function_is_found_in_its_place() {
    const BODY: &str = "{\n    int doubled = factor * 2;\n    *cell = doubled; // here\n  }";
    let kinds = [
        ("auto store = [](int factor) BODY;", "store(count)"),
        ("struct Key {\n  void operator<<(int factor) BODY\n};", "Key() << count"),
        ("struct Grid { Grid(int); };\nGrid::Grid(int factor) BODY", "Grid grid(count)"),
        ("template <class T> struct Box {\n  T factor;\n  ~Box() BODY\n};", "Box<int> box{count}"),
        ("template <class T>\nvoid\nstore(T factor) BODY", "store(count)"),
        (
            "#define TEST(suite, name) struct suite##_##name { void Body(int); }; void suite##_##name::Body(int factor)\n\
             TEST(Cells, Store) BODY",
            "Cells_Store().Body(count)",
        ),
    ];
    for (definition, call) in kinds {
        let header = format!("extern volatile int *cell;\n{}\n", definition.replace("BODY", BODY));
        let main = format!("#include \"kind.h\"\nvolatile int *cell;\nint main(int count, char **) {{ {call}; }}\n");
        for compiler in ["g++ -g", "g++ -g -O2", "clang++-22 -gdwarf-4 -O2"] {
            let lab = Lab::new();
            lab.write("project/kind.h", &header);
            lab.write("project/main.cpp", &main);
            lab.run(&format!("mkdir dumps; cd project; {compiler} main.cpp -o ../dumps/program"));
            lab.crash("dumps/program", "dumps/core");
            assert_only_the_compiled_text_is_quoted(&lab, "kind.h", &format!("{compiler}: {definition}"));
        }
    }
}

#[test]
fn an_openmp_region_is_found_in_its_place() {
    let text = "\
int *cells;
int main(int count, char **words) {
#pragma omp parallel for num_threads(1)
  for (int i = 0; i < 8; i++)
    cells[i] = count; // here
  return 0;
}
";
    for compiler in ["gcc -g -fopenmp", "clang-22 -gdwarf-4 -fopenmp"] {
        assert_only_the_compiled_text_is_quoted(&crashed("region.c", text, compiler), "region.c", compiler);
    }
}

#[test]
fn fortran_is_found_in_its_place() {
    let text = "\
module Cells
contains
  SUBROUTINE Store(cell, factor)
    integer, pointer, volatile :: cell
    integer :: factor
    integer, volatile :: doubled
    doubled = factor * 2
    cell = doubled + factor + 5 ! here
  END SUBROUTINE
end module
program demo
  use cells
  integer, pointer, volatile :: cell => null()
  call store(cell, command_argument_count())
end program
";
    let program = "\
program demo
  integer, pointer, volatile :: cell => null()
  integer, volatile :: count
  count = command_argument_count()
  cell = count + 5 ! here
end program
";
    for (text, level) in [(text, "-O0"), (text, "-O2"), (program, "-O0")] {
        let compiler = format!("gfortran -g -fno-backtrace {level}");
        assert_only_the_compiled_text_is_quoted(&crashed("cells.f90", text, &compiler), "cells.f90", &compiler);
    }
}

#[test]
fn rust_is_found_in_its_place() {
    let text = "\
fn main() {
    let store = |cell: *mut usize, factor: usize| {
        let doubled = factor * 2;
        unsafe { *cell = doubled }; // here
    };
    store(std::hint::black_box(8 as *mut usize), std::env::args().count());
}
";
    for compiler in ["rustc -g", "rustc -g -O", "rustc -C debuginfo=line-tables-only"] {
        assert_only_the_compiled_text_is_quoted(&crashed("cells.rs", text, compiler), "cells.rs", compiler);
    }
}

/// nvcc rewrites it, so the columns in its line table are not the file's.
#[test]
fn the_host_code_of_a_cuda_file_is_found_in_its_place() {
    let text = "\
int main(int count, char **words) {
  volatile int *cell = (int *)words[count];
  int doubled = count * 2;
  cell[0] = doubled; // here
  return 0;
}
";
    let compiler = format!("{} -g", tool("cuda/bin/nvcc").display());
    assert_only_the_compiled_text_is_quoted(&crashed("host.cu", text, &compiler), "host.cu", "nvcc");
}
