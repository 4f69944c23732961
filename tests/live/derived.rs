//! Values behind pointers to base classes, and names that are not variables.

use crate::lab::tool;
use crate::programs::{build, print};
use crate::support::{assert_contains, json, list};

fn check(compiler: &str) {
    let headers = tool("cccl3/nvidia/cu13/include");
    let lab = build(&format!("{compiler} -g -w -I{headers:?} derived.cpp derived_tasks.cpp -o derived"));
    let core = lab.crash("./derived", "derived.core");
    let found = json(&[&"vars", &core, &"--type", &"cudaEvent_t"]);
    let rows: Vec<_> = list(&found["values"]).iter().filter(|row| row["frame"] != 1).collect();
    let expected = [
        ("current.other", "0x40"),
        ("tasks[0]->done", "0x10"),
        ("tasks[1]->labelled", "0x20"),
        ("tasks[1]->done", "0x21"),
        ("tasks[2]->app::Hiding::priority", "0x30"),
        ("cached", "0x50"),
    ];
    assert_eq!(rows.len(), expected.len(), "{found:#}");
    for (path, handle) in expected {
        let row = rows.iter().find(|row| row["path"] == path).unwrap_or_else(|| panic!("no {path} in {found:#}"));
        assert_eq!(row["value"], handle);
        assert_contains(&print(&core, path, &[]), &format!("cudaEvent_t) {handle}"));
    }
    for (expression, value) in [
        ("tasks[2]->priority", "0"),
        ("depths[copy]", "9"),
        ("compute", "compute"),
        ("stage::Kind::second", "stage::Kind::second"),
    ] {
        assert_eq!(print(&core, expression, &[]), value);
    }
}

#[test]
fn gcc() {
    check("g++");
    check("g++ -O2 -fno-rtti");
    check("g++ -gdwarf-4 -fdebug-types-section");
}

#[test]
fn clang() {
    check("clang++-22");
    check("clang++-22 -O2");
    check("clang++-22 -gsplit-dwarf -fdebug-types-section -gsimple-template-names");
}
