//! The instructions at a fault, and the addresses of its suspects.

use serde_json::{Value, json};

use crate::support::{assert_contains, json, list, stdout, testdata, warnings};
use crate::{sample, show};

#[test]
fn the_faulting_instruction_is_marked_and_has_its_line_and_its_address() {
    let (dump, sources) = (sample("illegal-lineinfo"), testdata("nvidia/src"));
    let report = json(&[&"show", &dump, &"--disassemble", &"--source-dir", &sources]);
    let marked = Vec::from_iter(list(&report["disassembly"]["instructions"]).iter().filter(|it| !it["mark"].is_null()));
    let [fault, next] = marked[..] else { panic!("{marked:?}") };
    assert_eq!([&fault["mark"], &next["mark"], &fault["source"]], ["faulted", "next", "return base[index];"]);
    // The table is at 0x7f1125e00c00, and the index 2^36.
    assert_eq!(
        fault["operands"],
        json!([{"name": "R4.64", "value": "0x7f5125e00c00", "inferred": false, "may_be_later": false}])
    );
    let text = stdout(&[&"show", &dump, &"--disassemble", &"--source-dir", &sources]);
    assert_contains(&text, "  faults.cu:10 | return base[index];\n");
    assert_contains(&text, "  => 0x230  LDG.E R4, desc[UR6][R4.64]  (faulted)\n");
    assert_contains(&text, "`--save-code FILE`");
}

#[test]
fn an_overwritten_operand_is_lost() {
    assert_contains(&stdout(&[&"show", &sample("returned-G"), &"--disassemble"]), "with R8.64 = <lost>, R0 = <lost>");
}

#[test]
fn operands_in_a_loop_may_be_of_a_later_turn() {
    // Thread 9 faulted in turn 5, and has gone on to a good address.
    let dump = sample("scatter-lineinfo-light");
    let text = stdout(&[&"show", &dump, &"--disassemble", &"--thread", &"gpu:0/9"]);
    assert_contains(&text, "R13 = <lost>, perhaps of a later turn of the loop\n");
    // The warp has stopped at an instruction before the faulting one.
    assert_contains(&text, "lists `=>` at 0x7feaeb7a0c00");
    assert_eq!(warnings(&json(&[&"print", &dump, &"$R4.64"]), "overwritten_register").len(), 1);
}

#[test]
fn only_the_blamed_thread_is_said_to_have_faulted() {
    let text = stdout(&[&"show", &sample("illegal-lineinfo"), &"--disassemble", &"--thread", &"gpu:2/6"]);
    assert_contains(&text, "(faulted, perhaps in another thread)");
}

#[test]
fn the_instruction_stands_in_for_a_missing_line() {
    assert_contains(
        &stdout(&[&"show", &sample("illegal-plain-light")]),
        "\n  > LDG.E R4, desc[UR6][R4.64]\n    with R4.64 = ",
    );
    assert_eq!(show("illegal-lineinfo")["crash"]["instruction"], Value::Null);
}

#[test]
fn suspects_have_their_addresses() {
    // Thread 6 points into a pool, which the dump lacks too, and thread 20 is the guilty one.
    let report = show("mixed-lineinfo");
    let suspects = list(&report["crash"]["gpu"]["suspect_addresses"]);
    assert_eq!(Value::from_iter(suspects.iter().map(|it| it["thread"][0].clone())), json!([6, 20]));
    assert_eq!(suspects[1]["address"], "0x7f93a8e00000");
    // Each thread's element lies 8,000,000 bytes after the last one's.
    let text = stdout(&[&"show", &sample("scatter-lineinfo-light")]);
    assert_contains(&text, "threads 0-31: 0x7feab4000000 and on by 8000000");
    assert_contains(&stdout(&[&"show", &sample("switch-lineinfo-light")]), "; the others' are lost");
    assert_eq!(show("illegal-lineinfo")["crash"]["gpu"]["suspect_addresses"], json!([]));
}
