//! A Rust panic is the verdict, with its message and its line.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::lab::Lab;
use crate::programs::{assert_at_mark, build, marked_line, show};

fn compile(flags: &str) -> Lab {
    build(&format!("rustc --edition 2021 {flags} panics.rs"))
}

fn crash(lab: &Lab, arguments: &str) -> Value {
    show(&lab.crash(&format!("./panics {arguments}"), "panic.core"), &[])["crash"].take()
}

#[test]
fn a_panic_that_aborts() {
    for flags in ["-g", "-g -O", "-O -C strip=debuginfo", "-O -C strip=symbols"] {
        let lab = compile(&format!("{flags} -C panic=abort"));
        let mut signatures = HashSet::new();
        for (way, summary) in [
            ("pick", "panic: index out of bounds: the len is 1 but the index is 4"),
            ("literal", "panic: no device"),
            ("parse", "panic: called `Result::unwrap()` on an `Err` value: ParseIntError { kind: InvalidDigit }"),
            ("opaque", "panic"),
            ("tracked", "panic: not met"),
            ("hooked", "panic: 6 ranks"),
        ] {
            let (crash, function) = (crash(&lab, way), format!("panics::{way}"));
            assert_eq!([&crash["cause"], &crash["summary"]], ["panic", summary], "{flags}");
            assert_eq!(crash["panic"]["line"], marked_line("panics.rs", &function), "{flags}: {way}");
            match flags {
                "-g" | "-g -O" => assert_at_mark(&crash["location"], &function),
                // Only lines tell that a panic names its function's caller.
                "-O -C strip=debuginfo" if way == "tracked" => {
                    assert_eq!(crash["location"]["function"], "panics::require")
                }
                "-O -C strip=debuginfo" => assert_eq!(crash["location"]["function"], function),
                _ => assert_eq!(crash["location"]["function"], Value::Null),
            }
            assert!(signatures.insert(crash["signature"].clone()), "{flags}: {way}");
        }
        assert_eq!(crash(&lab, "quit")["cause"], "abort", "{flags}");
    }
}

#[test]
fn a_panic_that_cannot_unwind_has_its_own_message_and_not_a_survived_ones() {
    for flags in ["-g", "-g -O", "-O -C strip=symbols"] {
        let lab = compile(flags);
        let stopped = crash(&lab, "boundary survive");
        assert_eq!(stopped["summary"], "panic: index out of bounds: the len is 2 but the index is 8", "{flags}");
        assert_eq!(stopped["note_codes"], json!(["unwound_after_panic"]), "{flags}");
        if flags.contains("-g") {
            assert_eq!(stopped["location"]["function"], "panics::boundary");
        }
        assert_eq!(crash(&lab, "quit survive")["cause"], "abort", "{flags}");
    }
}
