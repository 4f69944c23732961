//! `cudacore print` on each family of types.

use crate::core;
use crate::expectations::{CCCL_2_8, CCCL_3_5, check, pairs, print};
use crate::support::{assert_contains, refusal, repository, stdout, testdata};

macro_rules! samples {
    ($($test:ident: $core:literal from $source:literal with $cccl:expr;)*) => {$(
        #[test]
        fn $test() {
            check(&core($core), &pairs($source, "expect", $cccl));
        }
    )*};
}

samples! {
    pointers_and_thrust: "pointers" from "pointers.cpp" with CCCL_3_5;
    pointers_and_thrust_of_cccl_2: "pointers-cccl2" from "pointers.cpp" with CCCL_2_8;
    events_streams_pools_and_buffers: "handles" from "handles.cpp" with CCCL_3_5;
    arrays_spans_and_hierarchies: "views" from "views.cpp" with CCCL_3_5;
    arrays_and_spans_of_cccl_2: "views-cccl2" from "views.cpp" with CCCL_2_8;
    wrappers_and_numbers: "wrappers" from "wrappers.cpp" with CCCL_3_5;
    wrappers_and_numbers_of_cccl_2: "wrappers-cccl2" from "wrappers.cpp" with CCCL_2_8;
    containers_of_libstdcxx: "containers" from "containers.cpp" with CCCL_3_5;
    containers_of_libcxx: "containers-libc++" from "containers.cpp" with CCCL_3_5;
    garbage_and_unknown_layouts: "garbage" from "garbage.cpp" with CCCL_3_5;
}

#[test]
fn wrappers_on_a_gpu_print_as_on_the_host() {
    check(&testdata("nvidia/wrappers-G.nvcudmp.zst"), &pairs("../../nvidia/src/wrappers.cu", "expect", CCCL_3_5));
}

#[test]
fn the_second_core_has_the_reassigned_values() {
    let expected = [
        ("pending", "cuda::event_ref = {handle = 0x3456}"),
        ("queue", "cuda::stream_ref handle=0x5150, unique_id=unavailable"),
        ("both[1]", "cuda::event_ref = {handle = 0x2345}"),
        ("inside", "cuda::mr::any_resource<cuda::mr::device_accessible> storage=0x0"),
        ("on_host[1]", "23"),
    ];
    check(&core("handles-reassigned"), &expected);
}

#[test]
fn children_stand_one_a_line_and_nest() {
    let nested = "\
cuda::std::array<cuda::event_ref, 2> = {
  [0] = cuda::event_ref = {
    handle = 0x1234
  },
  [1] = cuda::event_ref = {
    handle = 0x0
  }
}";
    assert_eq!(print(&core("handles"), "both"), nested);
    let derived = "\
{
  <cuda::event_ref> = cuda::event_ref = {
    handle = 0x1234
  },\x20
  members of labelled_event:
  label = 7
}";
    assert_eq!(print(&core("handles"), "labelled"), derived);
}

#[test]
fn vector_types_take_one_line_unless_they_are_lookalikes() {
    assert_eq!(print(&core("wrappers"), "blocks"), "{x = 5, y = 6, z = 1}");
    assert_eq!(print(&core("wrappers"), "lookalike"), "{\n  x = 1,\n  y = 2\n}");
}

#[test]
fn plain_values_print_as_gdb_prints_them() {
    let in_c = [
        ("letter", "113 'q'"),
        ("third", "0.333333343"),
        ("combined", "(readable | runnable)"),
        ("padded", r#""abc", '\000' <repeats 28 times>"#),
        ("repeated", "{[0] = 1, [1] = 2, [2] = 0 <repeats 28 times>}"),
        ("bits", "{ready = 1, delta = -7, color = blue, wide = 1094624909430, last = true}"),
        ("variable_length", "{[0] = 0, [1] = 1, [2] = 4}"),
        ("function", "(operation) 0x… <add>"),
        ("chain[0].next->corner", "{x = -3, y = 4}"),
        ("wide_text", r#"0x… L"wide""#),
    ];
    check(&core("plain"), &in_c);
    let in_cpp = [
        ("heir", "{<counted> = {count = 2}, <No data fields>}"),
        ("as_branch->shared", "10"),
        ("reference", "(int &) @0x…: 42"),
        ("references", "{number = @0x…, point = @0x…}"),
        ("member", "&geometry::point::y"),
        ("*declared", "{width = 640, height = 480}"),
        ("geometry::detail::revision", "9"),
    ];
    check(&core("classes"), &in_cpp);
}

#[test]
fn elements_past_the_limit_are_elided() {
    let limited = |name: &str, expression: &str, limit: &str| {
        stdout(&[&"print", &core(name), &expression, &"--max-elements", &limit])
    };
    assert_eq!(limited("views", "numbers", "2"), "cuda::std::array<int, 3> = {\n  [0] = -7,\n  [1] = 0\n  ...\n}");
    assert_eq!(limited("containers", "numbers", "2"), "std::vector of length 3, capacity 4 = {[0] = 1, [1] = 2...}");
    assert_eq!(
        limited("containers", "ages", "4"),
        "std::map with 3 elements = {\n  [\"ann\"] = 31,\n  [\"bo\"] = 4\n  ...\n}"
    );
    assert_eq!(limited("containers", "sentence", "5"), "\"a sen\"...");
    assert!(print(&core("views"), "long_run").ends_with("  [199] = 0\n  ...\n}"));
    assert!(limited("views", "long_run", "300").ends_with("  [299] = 0\n}"));
}

#[test]
fn a_container_inside_itself_is_printed_once() {
    let printed = print(&core("garbage"), "bottomless");
    assert_eq!(printed.matches("std::vector of length 100, capacity 100 = <invalid: contains itself>").count(), 100);
    assert_eq!(printed.matches("std::vector").count(), 101);
}

#[test]
fn what_a_value_does_not_have_is_refused() {
    for (name, expression, complaint) in [
        ("views", "numbers[3]", "no element [3]"),
        ("views", "right[2,0]", "no element [2,0]"),
        ("views", "right[1]", "no element [1]"),
        ("wrappers", "some[1]", "no element [1]"),
        ("wrappers", "*nothing", "points to no value"),
        ("wrappers", "parsed.error", "no member `error`"),
        ("containers", "ages[\"di\"]", "no element"),
        ("containers", "fixed[3]", "no element [3]"),
        ("containers", "word[5]", "no element [5]"),
        ("containers", "*expired", "points to no value"),
    ] {
        assert_contains(&refusal(&[&"print", &core(name), &expression]), complaint);
    }
}

#[test]
fn each_sample_in_the_manual_is_one_that_is_checked() {
    let sources = ["pointers.cpp", "handles.cpp", "views.cpp", "wrappers.cpp", "containers.cpp", "iterators.cpp"];
    let checked: Vec<_> =
        sources.iter().flat_map(|source| pairs(source, "expect", CCCL_3_5)).map(|pair| pair.1).collect();
    let manual = std::fs::read_to_string(repository("docs/types.md")).unwrap();
    let rows =
        manual.lines().skip_while(|line| *line != "| Type | Sample |").skip(2).take_while(|line| !line.is_empty());
    let samples: Vec<_> = rows.map(|row| row.rsplit('`').nth(1).unwrap().to_owned()).collect();
    assert!(samples.len() > 30);
    assert_eq!(samples.iter().find(|sample| !checked.contains(sample)), None);
}
