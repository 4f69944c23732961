//! Each row of `docs/limits.md`, under a cap on memory and processor time.

use std::process::{Command, Output};
use std::sync::LazyLock;

use serde_json::Value;

use crate::lab::Lab;
use crate::support::{assert_contains, blamed, list, repository, text_of, warnings};

static LAB: LazyLock<Lab> = LazyLock::new(|| {
    let lab = Lab::kept("limits");
    lab.run(&format!("g++ -g -ftemplate-depth=2000 {:?} -o limits", repository("tests/live/programs/limits.cpp")));
    lab.crash("./limits values", "values");
    lab
});

/// Runs cudacore with 1 GB of data and 60 s of an unoptimised build's time.
fn capped(args: &[&str]) -> Output {
    let script = "ulimit -d 1000000 -t 60; exec \"$@\"";
    let mut command = Command::new("bash");
    command.args(["-c", script, "bash", env!("CARGO_BIN_EXE_cudacore")]).args(args).current_dir(LAB.path(""));
    command.output().unwrap()
}

#[track_caller]
fn answer(args: &[&str]) -> String {
    let output = capped(args);
    assert!(output.status.success(), "{}: {}", output.status, text_of(&output.stderr));
    text_of(&output.stdout)
}

#[track_caller]
fn json(args: &[&str]) -> Value {
    serde_json::from_str(&answer(&[args, &["--format", "json"]].concat())).unwrap()
}

#[track_caller]
fn refusal(args: &[&str]) -> String {
    let output = capped(args);
    assert_eq!(output.status.code(), Some(2));
    text_of(&output.stderr)
}

#[test]
fn a_value_is_printed_twenty_levels_deep() {
    assert_contains(&answer(&["print", "values", "shallow"]), "core = 7");
    let deep = answer(&["print", "values", "deep"]);
    assert_eq!(deep.matches("inner = ").count(), 20);
    assert_contains(&deep, "inner = {...}");
}

#[test]
fn elements_and_characters_end_at_the_limit() {
    assert!(answer(&["print", "values", "numbers"]).ends_with("[199] = 199...}\n"));
    assert!(answer(&["print", "values", "numbers", "--max-elements", "0"]).ends_with("[99999] = 99999}\n"));
    assert_eq!(answer(&["print", "values", "letters"]).len(), 200 + "\"\"...\n".len());
}

#[test]
fn one_value_has_a_bounded_number_of_parts() {
    let cube = answer(&["print", "values", "cube"]);
    assert!((45_000..=50_000).contains(&cube.matches(" = ").count()));
    assert!(cube.ends_with("...}\n"));
}

#[test]
fn the_search_for_cuda_values_is_bounded() {
    let found = json(&["vars", "values"]);
    let paths = |start: &str| -> Vec<&str> {
        list(&found["values"])
            .iter()
            .filter_map(|value| value["path"].as_str())
            .filter(|path| path.starts_with(start))
            .collect()
    };
    assert_eq!(paths("head"), ["head->next->next->event", "head->next->event", "head->event"]);
    assert!((90_000..=100_000).contains(&paths("grid").len()));
    assert_eq!(warnings(&found, "limit_reached").len(), 1);

    let report = json(&["show", "values"]);
    assert_eq!((list(&report["values"]).len(), &report["values_left_out"]), (100, &Value::Bool(true)));
}

#[test]
fn a_stack_is_followed_for_a_million_calls() {
    LAB.crash("prlimit --stack=100000000 ./limits endless", "endless");
    let report = json(&["show", "endless"]);
    assert_contains(&warnings(&report, "limit_reached")[0], "1048576 calls");
    assert_eq!(list(&blamed(&report)["frames"])[1]["repeats"], 1_048_575);
}

#[test]
fn a_stack_that_cannot_be_folded_keeps_both_ends() {
    let lab = Lab::new();
    let core = lab.crash(&format!("{:?} chained", LAB.path("limits")), "chained");
    let report = json(&["show", core.to_str().unwrap()]);
    let frames = list(&blamed(&report)["frames"]);
    assert!((1018..1034).contains(&frames.len()));
    assert_eq!(frames[frames.len() - 1]["function"], "main");
    assert_contains(&warnings(&report, "limit_reached")[0], "left out");
}

#[test]
fn a_dump_that_unpacks_without_end_is_refused() {
    LAB.run("zstd -q < values > bomb; head -c 1G /dev/zero | zstd -q > zeros; for _ in {1..500}; do cat zeros; done >> bomb");
    assert_contains(&refusal(&["show", "bomb", "--max-unpacked", "1G"]), "raise --max-unpacked");
}

#[test]
fn an_endless_expression_is_refused() {
    assert_contains(&refusal(&["print", "values", &format!("{}head", "(*".repeat(50_000))]), "256 operators");
}
