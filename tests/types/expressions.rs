//! What `print` makes of expressions, whatever the types in them.

use crate::core;
use crate::expectations::{check, print};
use crate::support::{assert_contains, json, refusal, testdata};

#[test]
fn a_kernel_parameter_without_debug_info_is_an_operand() {
    let dump = testdata("nvidia/illegal-lineinfo.nvcudmp.zst");
    let expected = [
        ("param0", "0x…"),
        ("param0[1]", "0.5"),
        ("param1[133]", "68719476736"),
        ("param3", "<12 bytes: 0x800000100 0x3e800000>"),
    ];
    check(&dump, &expected);
    let type_of = |expression: &str| json(&[&"print", &dump, &expression])["type"].clone();
    assert_eq!([type_of("param0"), type_of("*param0"), type_of("param3")], ["float const*", "float", "Tile"]);
    assert_contains(&refusal(&[&"print", &dump, &"param4"]), "no variable `param4`");
}

#[test]
fn an_index_is_a_whole_expression() {
    check(&core("containers"), &[("numbers[numbers[0]]", "2"), ("numbers[ 0x2 ]", "3")]);
    check(&core("plain"), &[("&variable_length", "(int (*)[3]) 0x…")]);
}

#[test]
fn only_a_getter_that_a_printer_shows_can_be_called() {
    assert_contains(
        &refusal(&[&"print", &core("plain"), &"chain[0].next()->corner"]),
        "at `()` (column 14): no function is run",
    );
    assert_contains(&refusal(&[&"print", &core("plain"), &"chain[0].size()"]), "no function is run");
}

#[test]
fn a_long_chain_of_steps_needs_no_deep_stack() {
    let walk = format!("chain[0]{}", ".next[0]".repeat(10_000));
    assert_eq!(print(&core("plain"), &walk), "<not in dump>");
    let nested = format!("{}0{}", "repeated[".repeat(10_000), "]".repeat(10_000));
    assert_contains(&refusal(&[&"print", &core("plain"), &nested]), "256 operators");
}
