//! Builds the sample programs of `testdata/host/src` in many ways, and checks every value.

#[path = "../types/expectations.rs"]
mod expectations;

use std::path::{Path, PathBuf};

use expectations::{CCCL_2_8, CCCL_3_5, assert_none, check, comments, difference, on_one_line, pairs, print};

use crate::gdb::GDB;
use crate::lab::{Lab, tool};
use crate::support::{assert_contains, testdata};

/// The release that comes with nvcc 13.2.
const CCCL_3_2: u32 = 3_002_000;

fn crash(lab: &Lab, compiler: &str, sources: &str) -> PathBuf {
    let folder = testdata("host/src");
    let sources: Vec<_> = sources.split(' ').map(|name| format!("'{}'", folder.join(name).display())).collect();
    lab.run(&format!("{compiler} -g {} -o program", sources.join(" ")));
    lab.crash("./program", "program.core")
}

fn headers(cccl: u32) -> String {
    let folders: &[&str] = match cccl {
        CCCL_3_5 => &["cccl3/nvidia/cu13", "cccl3/nvidia/cu13/include/cccl/"],
        CCCL_2_8 => &["cccl2/nvidia/cuda_cccl", "cccl2/nvidia/cuda_runtime", "cccl2/nvidia/cuda_nvcc"],
        _ => &[],
    };
    let include = |folder: &&str| if folder.ends_with('/') { tool(folder) } else { tool(folder).join("include") };
    folders.iter().map(|folder| format!(" -isystem '{}'", include(folder).display())).collect()
}

/// Where GDB finds a variable optimised out, that is what to expect of it and its parts.
fn check_survivors(lab: &Lab, core: &Path, mut expectations: Vec<(String, String)>) {
    let locals = lab.run(&format!("{GDB} -ex 'set print max-depth 0' -ex 'info locals' program program.core"));
    let lost: Vec<_> = locals.lines().filter_map(|line| line.strip_suffix(" = <optimized out>")).collect();
    assert!(lost.len() * 2 < expectations.len(), "too little is left to check:\n{locals}");
    for (expression, expected) in &mut expectations {
        if lost.contains(&expression.trim_start_matches(['(', '*']).split(['.', '[', '-', ')']).next().unwrap()) {
            *expected = "<optimized out>".to_owned();
        }
    }
    check(core, &expectations);
}

fn check_cuda_types(compiler: &str, cccl: u32) {
    let samples = ["pointers.cpp", "views.cpp", "wrappers.cpp", "handles.cpp", "iterators.cpp"];
    for sample in samples.into_iter().filter(|&sample| cccl > CCCL_2_8 || sample != "handles.cpp") {
        let lab = Lab::new();
        let sources = if cccl == CCCL_3_2 { sample.to_owned() } else { format!("{sample} runtime.cpp") };
        let core = crash(&lab, &format!("{compiler} -std=c++20{}", headers(cccl)), &sources);
        check_survivors(&lab, &core, pairs(sample, "expect", cccl));
    }
}

fn check_containers(compiler: &str) {
    let lab = Lab::new();
    check_survivors(&lab, &crash(&lab, compiler, "containers.cpp"), pairs("containers.cpp", "expect", CCCL_3_5));
}

const GDB_SCRIPT: &str = r#"
import re, sys
sys.path.insert(0, "/usr/share/gcc/python")
from libstdcxx.v6 import register_libstdcxx_printers
register_libstdcxx_printers(None)
for setting in ("print pretty on", "print array-indexes on", "width 0", "charset UTF-8"):
    gdb.execute("set " + setting)
names, block = [], gdb.selected_frame().block()
while not block.is_static:
    names += [symbol.name for symbol in block if symbol.is_variable]
    block = block.superblock
for expression in names + open("expressions").read().splitlines():
    text = gdb.execute("print " + expression, to_string=True).split(" = ", 1)[1]
    # cudacore writes `1` for `1ul` and `>>` for `> >`.
    print("\f" + expression + "\n" + re.sub(r"(?<=\d)ul\b|(?<=>) (?=>)", "", text))
"#;

/// Each local of the innermost frame and each of `expressions`, with what GDB prints for it.
fn asked_of_gdb(lab: &Lab, expressions: &[String]) -> Vec<(String, String)> {
    lab.write("expressions", expressions.join("\n"));
    lab.write("ask.py", GDB_SCRIPT);
    let output = lab.run(&format!("LC_ALL=C.UTF-8 {GDB} -x ask.py program program.core"));
    let answer = |text: &str| {
        let (expression, value) = text.split_once('\n').unwrap();
        (expression.to_owned(), value.trim_end().to_owned())
    };
    let answers: Vec<_> = output.split('\x0c').skip(1).map(answer).collect();
    assert!(answers.len() > expressions.len() + 20, "GDB gave up:\n{output}");
    answers
}

fn compare_with_gdb(compiler: &str, sources: &str) {
    let lab = Lab::new();
    let core = crash(&lab, compiler, sources);
    let answers = asked_of_gdb(&lab, &comments(sources.split(' ').next().unwrap(), "compare", 0));
    let differences =
        answers.iter().filter_map(|(expression, gdb)| difference(expression, gdb, &print(&core, expression)));
    assert_none(&core, differences);
}

macro_rules! tests {
    ($($test:ident: $body:expr;)*) => {$(
        #[test]
        fn $test() {
            $body;
        }
    )*};
}

const CLASSES: &str = "classes.cpp elsewhere.cpp";

tests! {
    cccl_3_with_clang: check_cuda_types("clang++-22 -O0 -gdwarf-5", CCCL_3_5);
    cccl_3_with_gcc_optimised: check_cuda_types("g++ -O2 -gdwarf-4", CCCL_3_5);
    cccl_3_with_clang_optimised: check_cuda_types("clang++-22 -O2 -gdwarf-4", CCCL_3_5);
    cccl_2_with_gcc: check_cuda_types("g++ -O0 -gdwarf-5", CCCL_2_8);
    cccl_3_with_nvcc: check_cuda_types(&format!("'{}' -x cu -w -arch=compute_90", tool("cuda/bin/nvcc").display()), CCCL_3_2);

    libstdcxx_with_gcc_optimised: check_containers("g++ -std=c++20 -O2 -gdwarf-4");
    libstdcxx_with_the_old_abi: check_containers("g++ -std=c++20 -D_GLIBCXX_USE_CXX11_ABI=0");
    libstdcxx_with_clang: check_containers("clang++-22 -std=c++20");
    libcxx_optimised: check_containers("clang++-22 -std=c++20 -stdlib=libc++ -static -O2");

    c_with_gcc: compare_with_gdb("gcc -O0 -gdwarf-5", "plain.c");
    c_with_gcc_optimised: compare_with_gdb("gcc -O2 -gdwarf-4", "plain.c");
    c_with_clang: compare_with_gdb("clang-22 -O0 -gdwarf-4", "plain.c");
    c_with_clang_optimised: compare_with_gdb("clang-22 -O2 -gdwarf-5", "plain.c");
    classes_with_gcc: compare_with_gdb("g++ -std=c++20 -O0 -gdwarf-4", CLASSES);
    classes_with_gcc_optimised: compare_with_gdb("g++ -std=c++20 -O2 -gdwarf-5", CLASSES);
    classes_with_clang: compare_with_gdb("clang++-22 -std=c++20 -O0 -gdwarf-5", CLASSES);
    classes_with_clang_optimised: compare_with_gdb("clang++-22 -std=c++20 -O2 -gdwarf-4", CLASSES);
}

#[test]
fn containers_are_laid_out_and_elided_as_libstdcxxs_printers_do() {
    let lab = Lab::new();
    let core = crash(&lab, "g++ -std=c++20", "containers.cpp");
    let differences = asked_of_gdb(&lab, &[]).into_iter().filter_map(|(expression, gdb)| {
        // Until GCC 13 the printers counted a tuple's elements from 1.
        let gdb = match on_one_line(&gdb).starts_with("std::tuple containing = {[1]") {
            true => (1..10).fold(gdb, |text, index| text.replace(&format!("[{index}]"), &format!("[{}]", index - 1))),
            false => gdb,
        };
        difference(&expression, &gdb, &print(&core, &expression))
    });
    assert_none(&core, differences);
}

#[test]
fn hips_bfloat16_from_its_own_header() {
    let lab = Lab::new();
    lab.write(
        "brain.cpp",
        "#include <hip/hip_runtime.h>\n#include <hip/hip_bfloat16.h>\nint main() { hip_bfloat16 half(-2.5f); __builtin_trap(); }",
    );
    lab.run(&format!(
        "clang++-22 -g -w -x hip --cuda-host-only -nogpulib -nogpuinc -D__HIP_PLATFORM_AMD__ -D__AMDGCN_WAVEFRONT_SIZE=64 \
        -I'{}' -include __clang_hip_runtime_wrapper.h -c brain.cpp; clang++-22 brain.o -o brain",
        tool("hip/usr/include").display()
    ));
    check(&lab.crash("./brain", "brain.core"), &[("half", "-2.5"), ("half * 2", "-5")]);
}

#[test]
fn what_only_code_could_tell_is_not_guessed() {
    let lab = Lab::new();
    let core = crash(&lab, &format!("g++ -std=c++20{}", headers(CCCL_3_5)), "iterators.cpp");
    for expression in ["*scaled", "own_scaled[1]"] {
        assert_contains(&print(&core, expression), "only the program's code can work out");
    }
    for expression in ["*reverse@3", "permuted[0]@2"] {
        assert_contains(&print(&core, expression), "need not lie in a row");
    }
    assert_eq!(print(&core, "*&*plain@2"), "{[0] = 1.5, [1] = 2.5}");
    // Its printer shows no elements, since they would be at null.
    assert_contains(&print(&core, "dangling.size()"), "no function is run");
}

#[test]
fn a_string_that_clang_only_declares_is_still_text() {
    let lab = Lab::new();
    lab.write(
        "names.cpp",
        r#"#include <string>
        #include <vector>
        int main() {
          std::vector<std::string> names(2);
          names[1] = "second";
          std::string& last = names[1];
          __builtin_trap();
        }"#,
    );
    lab.run("clang++-22 -std=c++17 -g names.cpp -o names");
    assert_contains(&lab.run(&format!("{GDB} -ex 'ptype std::string' names")), "<incomplete type>");
    let expected =
        [("last", r#""second""#), ("names", r#"std::vector of length 2, capacity 2 = {[0] = "", [1] = "second"}"#)];
    check(&lab.crash("./names", "names.core"), &expected);

    // A constructor that is a template brings the class, but not the one inside it.
    lab.run(r#"sed -i 's/= "second"/= std::string("second")/' names.cpp; clang++-22 -std=c++17 -g names.cpp -o names"#);
    check(&lab.crash("./names", "names.core"), &expected);
}

/// The optimiser keeps these in registers, in pieces or nowhere.
#[test]
fn values_outside_memory_print_whole_or_say_that_they_are_lost() {
    let lab = Lab::new();
    lab.write(
        "pieces.cpp",
        r#"#include <cuda/annotated_ptr>
        #include <cuda/std/complex>
        #include <cuda/std/mdspan>
        #include <cuda/std/span>
        namespace cs = cuda::std;
        int data[] = {1, 2, 3, 4};
        __attribute__((noinline)) void use(cs::span<int> view, cs::mdspan<int, cs::dextents<long, 1>> line,
            cuda::annotated_ptr<int, cuda::access_property::normal> pointer, cs::complex<double> phase) {
          asm volatile("ud2" : : "r"(view.data()), "r"(view.size()), "r"(line.data_handle()), "r"(line.extent(0)),
                       "r"(pointer.get()), "x"(phase.real()), "x"(phase.imag()) : "memory");
        }
        int main(int count, char**) {
          cs::span<int> dead{data + count, size_t(count + 1)};
          use(dead, cs::mdspan<int, cs::dextents<long, 1>>{data + count, count},
              cuda::annotated_ptr<int, cuda::access_property::normal>{data + count}, {count * 0.5, count * -2.0});
        }"#,
    );
    let expected = [
        ("view", "cuda::std::span<int, dynamic_extent> = {[0] = 2, [1] = 3}"),
        (
            "line",
            "cuda::std::mdspan<int, cuda::std::extents<long, dynamic_extent>> rank=1, extents=[1], data=0x… = {[0] = 2}",
        ),
        ("pointer", "cuda::annotated_ptr<int, cuda::access_property::normal> -> 0x…"),
        ("phase", "cuda::std::complex<double> = {real = 0.5, imag = -2}"),
    ];
    lab.run(&format!("g++ -std=c++20 -O2 -g{} pieces.cpp -o pieces", headers(CCCL_3_5)));
    check(&lab.crash("./pieces", "pieces.core"), &expected);
    lab.run(&format!("clang++-22 -std=c++20 -O2 -g{} pieces.cpp -o pieces", headers(CCCL_3_5)));
    let core = lab.crash("./pieces", "pieces.core");
    check(&core, &expected);
    check(&core, &[("dead", "<optimized out>"), ("dead[1]", "<optimized out>")]);
}
