//! A function that shares its code with an identical one has its own name and line, or the report says that it may not.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::programs::{assert_at_mark, build, marked_line, own_frames, show, variable};
use crate::support::{assert_contains, list, stdout};

const LLD: &str = "-B/usr/lib/llvm-22/bin -fuse-ld=lld -Wl,--icf=all";
const GOLD: &str = "-fuse-ld=gold -Wl,--icf=all";

fn compile(compiler: &str) -> Lab {
    build(&format!("{compiler} -ffunction-sections folded.c folded_other.c -o folded"))
}

fn crash(lab: &Lab, way: &str) -> Value {
    show(&lab.crash(&format!("./folded {way}"), "folded.core"), &[])
}

/// All the functions that the verdict's place may be.
fn candidates(report: &Value) -> BTreeSet<&str> {
    let place = &report["crash"]["location"];
    list(&place["alternatives"]).iter().chain([&place["function"]]).map(|name| name.as_str().unwrap()).collect()
}

#[test]
fn the_call_site_tells_what_a_linker_folded() {
    for (compiler, linker) in [("gcc -O1", LLD), ("gcc -O1", GOLD), ("clang-22 -O2", LLD), ("clang-22 -O2", GOLD)] {
        let lab = compile(&format!("{compiler} -g {linker}"));
        assert_eq!(lab.run("nm folded | grep -E ' (width|height)$' | cut -d' ' -f1 | sort -u | wc -l"), "1\n");
        for stack in
            [&["width", "wide"][..], &["height", "tall"], &["depth"], &["rows"], &["columns"], &["layers"], &["green"]]
        {
            let report = crash(&lab, stack.last().unwrap());
            own_frames(&report).iter().zip(stack).for_each(|(frame, function)| assert_at_mark(frame, function));
            assert_eq!(report["crash"]["notes"], json!([]), "{compiler} {linker}: {stack:?}");
        }
        let report = crash(&lab, "measure");
        assert!(candidates(&report).is_superset(&["height", "width"].into()), "{compiler} {linker}");
        assert_eq!(report["crash"]["note_codes"], json!(["folded_function"]));
        let place = &report["crash"]["location"];
        assert_at_mark(place, place["function"].as_str().unwrap());
    }
}

#[test]
fn without_call_sites_every_twin_is_named() {
    for flags in ["-g -O0", "-O2"] {
        let report = crash(&compile(&format!("clang-22 {flags} {LLD}")), "tall");
        assert_eq!(candidates(&report), ["depth", "height", "width"].into(), "{flags}");
    }
}

#[test]
fn an_import_tells_what_a_library_folded() {
    let lab = compile(&format!("clang-22 -g -O2 -shared -fPIC {LLD}"));
    lab.write("app.c", "int height(int *);\nint main(void) { return height(0); }");
    lab.run("gcc app.c ./folded -o app");
    assert_at_mark(&show(&lab.crash("./app", "app.core"), &[])["crash"]["location"], "height");
}

#[test]
fn what_gcc_folded() {
    let lab = compile("gcc -g -O2");
    assert_eq!(lab.run("nm folded | grep -E ' (rows|columns|layers)$' | cut -d' ' -f1 | sort -u | wc -l"), "1\n");
    for way in ["rows", "columns"] {
        let report = crash(&lab, way);
        assert_at_mark(&report["crash"]["location"], way);
        assert_eq!(variable(own_frames(&report)[0], "count"), "2");
        assert_eq!(report["crash"]["notes"], json!([]));
    }
    // It has no rows in the line table, and its twin's variables have other names.
    let report = crash(&lab, "layers");
    let frame = own_frames(&report)[0];
    assert_eq!([&frame["function"], &frame["line"], &frame["variables"]], [&json!("layers"), &Value::Null, &json!([])]);
    assert_contains(&report["crash"]["notes"].to_string(), &format!("folded.c:{}", marked_line("folded.c", "rows")));
    // Both calls are recorded as calls of one clone.
    assert_eq!(candidates(&crash(&lab, "green")), ["green", "red"].into());
    assert_contains(&stdout(&[&"batch", &lab.path("folded.core")]), " [or green]");
}

#[test]
fn a_function_that_gcc_made_a_jump_to_its_twin() {
    let lab = Lab::new();
    let body = r#"(int *p, int n) { int s = 0; while (n--) if ((s += p[n]) > 7) printf("%d %d", s, n); else if (s) puts("a"); else printf("%d", n); return s; }"#;
    lab.write(
        "twins.c",
        format!("#include <stdio.h>\nint sum{body}\nint total{body}\nint near(int n) {{ return total(0, n) + 1; }}"),
    );
    lab.write(
        "app.c",
        "int total(int *, int), near(int);\nint main(int n) { return 1 + (n > 1 ? near(n) : total(0, n)); }",
    );
    lab.run("gcc -g -Os -c twins.c; objdump -d twins.o | grep -A2 '<total>:' | grep jmp; gcc -g app.c twins.o -o app");
    let place = &show(&lab.crash("./app", "far.core"), &[])["crash"]["location"];
    assert_eq!([&place["function"], &place["line"]], [&json!("total"), &json!(3)]);
    assert_eq!(candidates(&show(&lab.crash("./app near", "near.core"), &[])), ["sum", "total"].into());
}

#[test]
fn a_second_name_that_the_programmer_gave_is_no_twin() {
    let lab = Lab::new();
    let source = "int load(int *p) { return *p; }\nint fetch(int *) __attribute__((alias(\"load\")));";
    lab.write("alias.c", format!("{source}\nint main(void) {{ return fetch(0); }}"));
    lab.run("gcc -g alias.c");
    assert_eq!(candidates(&show(&lab.crash("./a.out", "alias.core"), &[])), ["load"].into());
}
