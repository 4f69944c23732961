//! `print` on GPU dumps: parameters, launch variables, number types, and ranges of threads.

use serde_json::{Value, json};

use crate::support::{assert_contains, command, json, list, refusal, stdout, testdata, text_of, warnings};
use crate::{ranges, sample};

#[track_caller]
fn assert_prints(name: &str, expected: &[(&str, &str)]) {
    for (expression, value) in expected {
        assert_eq!(json(&[&"print", &sample(name), expression])["value"], *value, "{expression}");
    }
}

/// Each row as `threads = value`.
fn rows(printed: &Value) -> Vec<String> {
    let row = |row: &Value| format!("{} = {}", ranges(&row["ranges"]), row["value"].as_str().unwrap_or("error"));
    list(&printed["rows"]).iter().map(row).collect()
}

#[test]
fn one_print_finds_the_bad_index_without_debug_info() {
    let dump = sample("illegal-lineinfo");
    assert_eq!(stdout(&[&"print", &dump, &"param1[blockIdx.x * blockDim.x + threadIdx.x]"]), "68719476736");
    let far = json(&[&"print", &dump, &"param1[blockIdx.x * 64 + threadIdx.x] > 255", &"--thread", &"gpu:2/*"]);
    assert_eq!(rows(&far), ["2/0-4 2/6-63 = false", "2/5 = true"]);
}

#[test]
fn one_print_finds_the_guilty_thread_that_the_report_cannot() {
    let dump = sample("returned-G");
    assert_eq!(json(&[&"show", &dump])["crash"]["gpu"]["certainty"], "unknown");
    let question = "indices[threadIdx.x] > 1000";
    assert_eq!(rows(&json(&[&"print", &dump, &question, &"--all-threads"])), ["0/0-16 0/18-31 = false", "0/17 = true"]);
    let table = "count  threads                       value\n\
                 31     block 0, threads 0-16, 18-31  false\n\
                 1      block 0, thread 17            true";
    assert_eq!(stdout(&[&"print", &dump, &question, &"--all-threads"]), table);
}

#[test]
fn a_range_has_only_its_threads_and_a_failing_one_has_its_own_row() {
    let dump = sample("returned-G");
    let printed = json(&[&"print", &dump, &"4 / (threadIdx.x / 2 - 2)", &"--thread", &"gpu:0/4-9"]);
    assert_eq!(rows(&printed), ["0/4-5 = error", "0/6-7 = 4", "0/8-9 = 2"]);
    assert_contains(printed["rows"][0]["error"].as_str().unwrap(), "divides by zero");
    assert_contains(&refusal(&[&"print", &dump, &"1", &"--thread", &"gpu:7/0-3"]), "no thread in that range");
    assert_contains(&refusal(&[&"show", &dump, &"--thread", &"gpu:0/0-3"]), "print");
}

#[test]
fn the_kernels_source_names_its_parameters() {
    let (dump, sources) = (sample("buffers-lineinfo"), testdata("nvidia/src"));
    let printed = json(&[&"print", &dump, &"rows[blockIdx.x * 4 + threadIdx.x]", &"--source-dir", &sources]);
    assert_eq!(printed["value"], "68719476736");
    assert_contains(&warnings(&printed, "doubtful_name")[0], "param3");
}

#[test]
fn buffers_of_small_floats_need_no_debug_info() {
    assert_prints(
        "buffers-lineinfo",
        &[
            ("param0[5]@3", "{[0] = 1.25, [1] = 1.5, [2] = 1.75}"),
            ("param1[3]", "-4.5"),
            ("param2[7] * 2", "7"),
            ("param0[1] + param1[1]", "-1.25"),
            ("((__half2 *)param0)[1]", "{x = 0.5, y = 0.75}"),
            ("*(c10::BFloat16 *)((char *)param1 + 2)", "-1.5"),
            ("*(float4 *)param4", "{x = 0, y = 0, z = 0, w = 0}"),
            ("((@shared int *)0x400)[5]", "105"),
        ],
    );
}

#[test]
fn a_large_parameter_prints_whole_and_can_be_cast() {
    let whole = stdout(&[&"print", &sample("buffers-lineinfo"), &"param5"]);
    // 1298 and 1299, and then 0.125.
    assert!(whole.starts_with("<1208 bytes: 0x3e9000003e8 ") && whole.ends_with(" 0x51300000512 0x3fc0000000000000>"));
    assert_eq!(whole.matches(" 0x").count(), 151);
    assert_prints("buffers-lineinfo", &[("((int *)&param5)[299]", "1299"), ("((double *)&param5)[150]", "0.125")]);
    assert_prints("buffers-G", &[("plan.sizes[299]", "1299")]);
}

#[test]
fn views_and_iterators_in_a_kernel() {
    assert_prints(
        "buffers-G",
        &[
            (
                "staged",
                "cuda::shared_memory_mdspan<int, cuda::std::extents<int, 2, 3>> rank=2, extents=[2, 3], data=0x7f0c00000400 = \
                 {[0,0] = 100, [0,1] = 101, [0,2] = 102, [1,0] = 103, [1,1] = 104, [1,2] = 105}",
            ),
            ("staged(1, slot % 3)", "103"),
            ("phase", "thrust::complex<float> = {real = 3, imag = -1}"),
            ("counting[1]", "7"),
            ("picked[1]", "1.5"),
            ("picked[6]", "<not in dump>"),
            ("zipped[1]", "{[0] = 7, [1] = 6}"),
            ("mask", "cuda::std::bitset<40> = {[1] = 1, [2] = 1, [33] = 1}"),
            ("budget", "cuda::std::chrono::duration in us = {count = 60}"),
            ("name", "\"blend\""),
        ],
    );
}

#[test]
fn a_numbered_parameter_has_the_type_that_debug_info_gives_it() {
    assert_prints("types-G", &[("param0[1]", "1.5"), ("param2(1, 2)", "22"), ("param1.size()", "8")]);
}

#[test]
fn scoped_enumerations_can_be_named() {
    assert_prints(
        "types-G",
        &[("model::config.mode == model::Mode::infer", "true"), ("(model::Mode)0", "model::Mode::train")],
    );
}

#[test]
fn a_dead_name_says_where_it_is_alive() {
    let dump = sample("illegal-G");
    let printed = json(&[&"print", &dump, &"index"]);
    assert_eq!(printed["value"], "<optimized out>");
    assert_contains(&warnings(&printed, "alive_in_caller")[0], "--frame 1");
    assert_eq!(stdout(&[&"print", &dump, &"index", &"--frame", &"1"]), "68719476736");
}

#[test]
fn a_register_that_changed_after_the_fault_says_so() {
    let printed = json(&[&"print", &sample("illegal-lineinfo"), &"$R4", &"$R9"]);
    assert_eq!(warnings(&printed["values"][0], "overwritten_register").len(), 1);
    assert_eq!(
        (warnings(&printed["values"][1], "overwritten_register").len(), &printed["values"][1]["data"]),
        (0, &json!(133))
    );
}

#[test]
fn several_expressions_are_answered_though_one_fails() {
    let output = command(&[&"print", &sample("illegal-G"), &"row", &"nothing", &"/x", &"row + 1", &"/d tile.rows"])
        .output()
        .unwrap();
    assert_eq!(text_of(&output.stdout), "row = 133\n/x row + 1 = 0x86\n/d tile.rows = 256\n");
    assert_contains(&text_of(&output.stderr), "`nothing`: no variable `nothing`");
    assert_eq!(output.status.code(), Some(2));
}

#[test]
fn json_has_a_tree_of_children() {
    let printed = json(&[&"print", &sample("types-G"), &"model::config", &"rows", &"--max-elements", &"2"]);
    let children =
        |value: &Value| Value::from_iter(list(&value["children"]).iter().map(|it| json!([it["key"], it["data"]])));
    let [config, rows] = list(&printed["values"]) else { panic!("{printed}") };
    assert_eq!(
        children(config),
        json!([["layers", 12], ["rate", 0.125], ["mode", "model::Mode::infer"], ["tied", true]])
    );
    assert_eq!((children(rows), &rows["elided"]), (json!([[0, 0], [1, 1]]), &json!(true)));
}
