//! glibc keeps one message for the whole process, which must not be given to another death.

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::missing_runtime::with_and_without;
use crate::programs::{assert_at_mark, build, frame_of, marked_line, show};
use crate::support::{assert_contains, stdout};

const BUILDS: [&str; 5] =
    ["g++ -g", "g++ -g -O2", "g++ -O1 -static", "clang++-22 -g -O2", "clang++-22 -no-pie -fno-pie"];

fn build_messages(compiler: &str) -> Lab {
    build(&format!("{compiler} -w messages.cpp -o messages"))
}

fn crash(lab: &Lab, arguments: &str) -> Value {
    show(&lab.crash(&format!("./messages {arguments}"), "message.core"), &[])["crash"].take()
}

#[test]
fn a_failure_that_was_survived_is_not_the_verdict() {
    for compiler in BUILDS {
        let lab = build_messages(compiler);
        for (ways, verdict) in [
            ("row abort", "abort"),
            ("row raise", "abort"),
            ("row throw", "uncaught exception int"),
            ("free abort", "abort"),
            ("free throw", "uncaught exception int"),
            ("row computed", "assertion failed: not a constant"),
            ("row pointer", "abort: free(): invalid pointer"),
        ] {
            for report in with_and_without(&lab, &format!("./messages survive {ways}")) {
                assert_eq!(report["crash"]["summary"], verdict, "{compiler}: {ways}");
                assert_eq!(report["crash"]["notes"], json!([]), "{compiler}: {ways}");
            }
        }
    }
}

#[test]
fn another_threads_later_failure_is_not_the_verdict() {
    for compiler in BUILDS {
        let lab = build_messages(compiler);
        for (ways, verdict) in [
            ("row column", "assertion failed: row < 8"),
            ("column row", "assertion failed: column < 8"),
            ("row free", "assertion failed: row < 8"),
            ("computed row", "assertion failed; its text is only in the program's output"),
            ("abort row", "abort"),
            ("free row", "abort"),
            ("free pointer", "abort"),
        ] {
            assert_eq!(crash(&lab, &format!("race {ways}"))["summary"], verdict, "{compiler}: {ways}");
        }
        assert_eq!(crash(&lab, "race row column")["assert"]["line"], marked_line("messages.cpp", "row"));
        assert_contains(&crash(&lab, "race free pointer")["notes"].to_string(), "another thread");
    }
}

#[test]
fn threads_that_fail_at_one_line_share_its_text() {
    assert_eq!(
        crash(&build_messages("g++ -g"), "race computed computed")["summary"],
        "assertion failed: not a constant"
    );
}

#[test]
fn asserts_that_share_one_call_keep_their_own_text() {
    let lab = Lab::new();
    let source = "#include <assert.h>\nvolatile int row;\n\
        int main(int count, char **words) { row = count; assert(row != 1); assert(row != 2); assert(row != 3); }";
    lab.write("shared.c", source);
    lab.run("gcc -g -Os shared.c -o shared; [ $(objdump -d shared | grep -c 'call.*__assert_fail') = 1 ]");
    for count in 1..=3 {
        let report = show(&lab.crash(&format!("./shared{}", " word".repeat(count - 1)), "shared.core"), &[]);
        assert_eq!(report["crash"]["assert"]["expression"], format!("row != {count}"));
    }
}

#[test]
fn asserts_that_share_one_call_keep_their_own_place() {
    for compiler in ["gcc -Os", "clang-22 -Oz", "musl-gcc -Os", "musl-gcc -Os -static", "musl-gcc -O0"] {
        let lab = build(&format!("{compiler} -g asserts.c -o asserts"));
        let fail = |which: &str| show(&lab.crash(&format!("./asserts {which}"), "assert.core"), &[]);
        for (digit, name) in [("1", "first"), ("2", "second"), ("3", "third")] {
            let (crash, line) = (&fail(digit)["crash"], marked_line("asserts.c", name));
            assert_eq!(crash["assert"]["expression"], format!("{name} != '{digit}'"), "{compiler}");
            assert_eq!([&crash["assert"]["line"], &crash["location"]["line"]], [line, line], "{compiler}");
            assert_contains(&crash["source"]["lines"][1].to_string(), name);
        }
        for name in ["row", "column", "twice"] {
            let report = fail(name);
            assert_at_mark(&report["crash"]["location"], &format!("check_{name}"));
            let line = &frame_of(&report, "inlining")["line"];
            // Which of two inlined copies failed can be lost.
            if name != "twice" || !line.is_null() {
                assert_eq!(*line, marked_line("asserts.c", name), "{compiler}");
            }
        }
    }
}

#[test]
fn a_merged_asserts_line_is_in_doubt_without_its_text() {
    let lab = build(
        "echo 'void abort(void); void __assert_fail(void) { abort(); }' | gcc -c -x c - -o quiet.o
        gcc -g -Os asserts.c quiet.o -o asserts",
    );
    let crash = &show(&lab.crash("./asserts 1", "quiet.core"), &[])["crash"];
    assert_contains(&crash["notes"].to_string(), "the line may be another one's");
}

#[test]
fn without_names_the_arguments_decide() {
    let lab = build_messages("g++ -O2 -static -s");
    assert_eq!(crash(&lab, "survive column row")["summary"], "assertion failed: row < 8");
    let crash = crash(&lab, "survive row abort");
    assert_eq!((&crash["summary"], &crash["assert"]), (&"abort".into(), &Value::Null));
    assert_contains(&crash["notes"].to_string(), "an earlier failure: messages: messages.cpp:");
}

#[test]
fn musl_keeps_no_message_but_the_arguments_tell() {
    let crash = crash(&build_messages("musl-gcc -g -x c"), "survive column row");
    assert_eq!(crash["summary"], "assertion failed: row < 8");
}

#[test]
fn a_chosen_frame_lists_the_arguments_that_its_line_has_no_room_for() {
    let lab = Lab::new();
    lab.write("long.c", "#include <assert.h>\nint main(int n) {\n  assert(n == 7 && \"a text that is long enough to fill a frame's line\");\n}");
    lab.run("gcc -g -O1 long.c -o long");
    let core = lab.crash("./long", "long.core");
    let text = stdout(&[&"show", &core]);
    let line = text.lines().find(|line| line.contains("__assert_fail (")).unwrap();
    assert!(!line.contains("line=3"), "{line}");
    let frame = line.split_whitespace().next().unwrap().trim_start_matches('#');
    assert_contains(&stdout(&[&"show", &core, &"--frame", &frame]), " line = 3\n");
    assert_contains(&stdout(&[&"show", &core, &"--locals"]), " line = 3\n");
}
