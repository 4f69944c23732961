//! Functions have their scopes, however little debug info a build has.

use serde_json::Value;

use crate::programs::{build, own_functions, show};

fn report_of(script: &str) -> Value {
    show(&build(script).crash("./program", "program.core"), &[])
}

#[test]
fn with_lines_only() {
    let expected = [
        "mesh::Cell::put<int>",
        "mesh::Cell::Cell",
        "mesh::(anonymous namespace)::unnamed",
        "mesh::internal",
        "mesh::inlined",
        "main",
    ];
    let reports = ["-g", "-g1", "-g1 -flto"].map(|flags| report_of(&format!("g++ {flags} scopes.cpp -o program")));
    for report in &reports {
        assert_eq!(own_functions(report), expected);
        assert_eq!(report["crash"]["signature"], reports[0]["crash"]["signature"]);
    }
}

#[test]
fn in_a_cpp_module() {
    for level in ["-g0", "-g1", "-g"] {
        let gcc = format!("g++ {level} -std=c++20 -fmodules-ts -x c++ shapes.cppm shapes_user.cpp -o program");
        let clang = format!(
            "clang++-22 {level} -std=c++20 -c shapes.cppm -fmodule-output=shapes.flat.pcm
            clang++-22 {level} -std=c++20 -fprebuilt-module-path=. shapes_user.cpp shapes.o -o program"
        );
        for script in [gcc, clang] {
            let expected = ["flat::measure<flat::Box, flat::Box>", "flat::Box::area", "total", "main"];
            assert_eq!(own_functions(&report_of(&script)), expected, "{script}");
        }
    }
}
