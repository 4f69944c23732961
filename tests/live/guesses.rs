//! A verdict whose place is a guess, or only the caller of what failed, says so.

use crate::missing_runtime::with_and_without;
use crate::programs::{assert_at_mark, build, marked_line, show};
use crate::support::{assert_contains, stdout};

#[test]
fn the_caller_of_unknown_code() {
    for level in ["-O0", "-O2"] {
        let lab = build(&format!("gcc -g {level} generated.c -o generated"));
        let core = lab.crash("./generated", "generated.core");
        let place = &show(&core, &[])["crash"]["location"];
        assert_at_mark(place, "launch");
        assert_eq!([&place["guessed"], &place["calls_unknown_code"]], [true, true]);
        let line = marked_line("generated.c", "launch");
        for command in ["show", "batch"] {
            let expected = format!("unknown code, called from launch at generated.c:{line} [guessed]");
            assert_contains(&stdout(&[&command, &core]), &expected);
        }
    }
}

#[test]
fn a_place_beyond_a_missing_library() {
    let lab = build("gcc -g -w deaths.c -o deaths");
    let [whole, without] =
        with_and_without(&lab, "./deaths aborts").map(|mut report| report["crash"]["location"].take());
    assert_eq!([&whole["guessed"], &without["guessed"], &without["calls_unknown_code"]], [false, true, false]);
    let place = format!("aborts at deaths.c:{} [guessed]", marked_line("deaths.c", "aborts"));
    assert_contains(&stdout(&[&"show", &lab.path("crash.core")]), &format!("SIGABRT in {place}"));
    assert_contains(&stdout(&[&"batch", &lab.path("crash.core")]), &place);
}
