//! Values in registers and in every address space.

use serde_json::{Value, json};

use crate::support::{self, assert_contains, blamed, list};
use crate::{sample, show};

/// Each variable of the blamed thread as `function.name`, with its value.
fn variables(name: &str) -> Vec<(String, String)> {
    let report = support::json(&[&"show", &sample(name), &"--locals"]);
    let of_frame = |frame: &Value| {
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        let pair = |variable: &Value| {
            (format!("{}.{}", text(&frame["function"]), text(&variable["name"])), text(&variable["value"]))
        };
        list(&frame["variables"]).iter().map(pair).collect::<Vec<_>>()
    };
    list(&blamed(&report)["frames"]).iter().flat_map(of_frame).collect()
}

/// A `…` in an expected value stands for anything.
#[track_caller]
fn assert_values(name: &str, expected: &[(&str, &str)]) {
    let found = variables(name);
    for (variable, value) in expected {
        let text = &found.iter().find(|found| found.0 == *variable).unwrap_or_else(|| panic!("no {variable}")).1;
        let matches =
            value.split_once('…').map_or(text == value, |(start, end)| text.starts_with(start) && text.ends_with(end));
        assert!(matches, "{name}: {variable} is `{text}`, not `{value}`");
    }
}

fn print(name: &str, expression: &str, options: &[&str]) -> String {
    let mut command = support::command(&[&"print", &sample(name), &expression, &"--format", &"json"]);
    let printed: Value = serde_json::from_slice(&support::succeed(command.args(options)).stdout).unwrap();
    printed["value"].as_str().unwrap().to_owned()
}

#[test]
fn a_register_whose_value_is_gone_is_optimized_out() {
    assert_values(
        "illegal-G",
        &[
            ("load_at.index", "<optimized out>"),
            ("gather_row.indices", "<optimized out>"),
            ("gather_row.index", "68719476736"),
            ("gather_row.row", "133"),
            ("gather.tile", "{rows = 256, cols = 8, scale = 0.25}"),
            ("gather.staged", "{[0] = 32, [1] = 32.25, …"),
        ],
    );
    // The driver's assert handler leaves 64 and 262 in these registers.
    assert_values("assert-G", &[("check_bounds.id", "<optimized out>"), ("check_bounds.limit", "50000")]);
    assert_values("assert-callee-G-light", &[("checked_half.value", "<optimized out>")]);
}

#[test]
fn library_types_print_as_on_the_host() {
    const TILE: &str = "{[0] = 1, [1] = 1.25, [2] = 1.5, [3] = 1.75}";
    assert_values(
        "types-G",
        &[
            ("fetch.base", "0x7f55dfe00400"),
            ("fetch.index", "68719476736"),
            ("fetch.value", "<optimized out>"),
            ("weigh.slot", "7"),
            ("weigh.history", "{[0] = 7, [1] = 70, [2] = 700}"),
            ("weigh.scale", "7.5"),
            ("weigh.weight", "<optimized out>"),
            ("weigh.weights", "cuda::annotated_ptr<const float, cuda::access_property::streaming> -> 0x7f55dfe00400"),
            ("showcase.rows", "cuda::std::span<long const, …[6] = 1, [7] = 68719476736}"),
            (
                "showcase.out",
                "cuda::std::mdspan<float, …[0,3] = 1334.25, [1,0] = 20, [1,1] = 21, [1,2] = 22, [1,3] = 23}",
            ),
            ("showcase.retries", "cuda::std::optional<int>…= 3}"),
            ("showcase.mixed", "cuda::std::tuple<int, float, char> = {[0] = 1, [1] = 2.5, [2] = 120 'x'}"),
            ("showcase.phase", "cuda::std::complex<float> = {real = 3, imag = -4}"),
            ("showcase.shape", "cuda::std::array<int, 3> = {[0] = 7, [1] = 8, [2] = 9}"),
            ("showcase.bias", "1.5"),
            ("showcase.color", "{x = 0.25, y = 0.5, z = 0.75, w = 1}"),
            ("showcase.extent", "{x = 5, y = 6, z = 7}"),
            ("showcase.tile", TILE),
            ("showcase.leader", "4"),
            ("showcase.squares_view", "cuda::std::span<int, …{[0] = 0, [1] = 1, [2] = 4, [3] = 49}"),
            ("showcase.tile_view", &format!("cuda::std::span<float, 4> = {TILE}")),
            ("showcase.tile_matrix", "cuda::std::mdspan<float, …{[0,0] = 1, [0,1] = 1.5, [1,0] = 1.25, [1,1] = 1.75}"),
            ("showcase.tile_ptr", "cuda::annotated_ptr<float, cuda::access_property::shared> -> …"),
            ("showcase.nothing", "cuda::std::nullopt"),
            ("showcase.entry", "cuda::std::pair<int, double> = {first = 7, second = 2.5}"),
            ("showcase.either", "cuda::std::variant<int, float> [index 1]…= 1.25}"),
            ("showcase.wide", "cuda::std::complex<double> = {real = 1, imag = -2}"),
            ("showcase.counter", "cuda::std::atomic<int>…= 5}"),
            ("showcase.coarse", "3"),
            ("showcase.both", "{x = 1, y = -2}"),
        ],
    );
}

#[test]
fn each_level_of_a_recursion_has_its_own_values() {
    for (frame, small) in [("0", "200"), ("1", "201"), ("2", "202")] {
        assert_contains(&print("values-G", "small", &["--frame", frame]), small);
    }
    let expected = [("inspect.wide", "-65000000000"), ("inspect.negative", "-13"), ("inspect.shift", "-3")];
    assert_values("values-G", &expected);
}

#[test]
fn globals_and_generic_pointers_lead_into_their_spaces() {
    for (expression, value) in [
        ("coefficients", "{[0] = 1.5, [1] = 2.5, [2] = 3.5, [3] = 4.5}"),
        ("version", "7"),
        ("launches", "41"),
        ("shared_with_host", "99"),
        ("model::config", "{layers = 12, rate = 0.125, mode = model::Mode::infer, tied = true}"),
        ("spill[3]", "1007"),
        ("history[2]", "700"),
        ("tile[1]", "1.25"),
    ] {
        assert_eq!(print("types-G", expression, &[]), value);
    }
}

#[test]
fn any_lane_and_frame_can_be_read() {
    assert_eq!(print("types-G", "history", &["--thread", "gpu:1/1", "--frame", "1"]), "{[0] = 5, [1] = 50, [2] = 500}");
    assert_eq!(print("illegal-G", "index", &["--thread", "gpu:2/0", "--frame", "1"]), "127");
    // Each call has saved its caller's `depth` on the stack.
    assert_eq!(print("stack-G", "depth", &["--frame", "1"]), "987");
    assert_eq!(print("stack-G", "depth", &["--frame", "14"]), "1000");
}

#[test]
fn a_light_dump_has_registers_and_no_memory() {
    assert_values(
        "types-G-light",
        &[("fetch.index", "68719476736"), ("weigh.history", "<not in dump>"), ("showcase.leader", "<not in dump>")],
    );
}

#[test]
fn a_function_that_has_returned_has_no_values() {
    let found = variables("returned-G");
    assert!(found.iter().all(|(name, value)| !name.starts_with("put.") || value == "<optimized out>"), "{found:?}");
    assert_values("returned-G", &[("put_then_work.rounds", "1000000")]);
}

/// `sum` was 0 at the call. The loop after it had brought it to 1740 when the warp was stopped.
#[test]
fn a_variable_that_has_changed_since_the_fault_has_no_value() {
    assert_values("returned-G", &[("put_then_work.sum", "<optimized out>")]);
}

#[test]
fn without_dwarf_a_kernel_has_its_parameters_by_position() {
    let report = show("cluster-rank-lineinfo-light");
    let described = |variable: &Value| json!([variable["name"], variable["type"], variable["value"]]);
    let parameters: Vec<_> = list(&blamed(&report)["frames"][0]["variables"]).iter().map(described).collect();
    assert_eq!(
        json!(parameters),
        json!([["param0", "int*", "0x7fcb11e00000"], ["param1", "int", "0"], ["param2", "int", "5"]])
    );
    assert_contains(&variables("struct-lineinfo-light")[1].1, "32 bytes");
}

#[test]
fn registers_are_named_as_nvdisasm_names_them() {
    let report = support::json(&[&"show", &sample("global-lineinfo-light"), &"--registers"]);
    let registers = list(&blamed(&report)["frames"][0]["registers"]);
    let value = |name: &str| &registers.iter().find(|register| register["name"] == name).unwrap()["value"];
    assert_eq!(json!([value("R5"), value("R4")]), json!(["0x7fc7", "0x3be0004c"]));
}
