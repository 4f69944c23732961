//! The usual state of a core from a container: the program is at hand, and its runtime libraries are not.

use std::fs;

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{assert_warns, build, frame_of, own_frames, show, variable};
use crate::support::list;

/// The reports of one crash with the C and C++ libraries, and with other build IDs in their place.
pub fn with_and_without(lab: &Lab, command: &str) -> [Value; 2] {
    let core = lab.crash(command, "crash.core");
    let (whole, mut bytes) = (show(&core, &[]), fs::read(&core).unwrap());
    for module in list(&whole["modules"]).iter().filter(|module| module["path"].as_str().unwrap().contains("/lib/")) {
        let id = u64::from_str_radix(&module["build_id"].as_str().unwrap()[..16], 16).unwrap();
        let at = memchr::memmem::find(&bytes, &id.to_be_bytes()).unwrap();
        bytes[at] ^= 1;
    }
    fs::write(&core, bytes).unwrap();
    [whole, show(&core, &[])]
}

#[track_caller]
fn check(lab: &Lab, command: &str) -> Value {
    let places = |report: &Value| -> Vec<String> {
        own_frames(report).iter().map(|frame| format!("{}:{}", frame["function"], frame["line"])).collect()
    };
    let [whole, report] = with_and_without(lab, command);
    assert_warns(&report, "build_id_mismatch", &["libc.so.6", "--sysroot"]);
    assert_eq!(places(&report), places(&whole), "{command}");
    assert_eq!(report["crash"]["location"]["line"], whole["crash"]["location"]["line"], "{command}");
    for field in ["kind", "summary", "assert", "exception"] {
        assert_eq!(report["crash"][field], whole["crash"][field], "{command}");
    }
    report
}

const LEVELS: [&str; 3] = ["-O0", "-O2", "-O2 -fno-omit-frame-pointer"];

#[test]
fn deaths_in_the_c_library() {
    for level in LEVELS {
        let gcc = format!("gcc -g -w -fno-optimize-sibling-calls {level}");
        let lab = build(&format!("{gcc} deaths.c -o deaths; {gcc} stacks.c bare.c -o stacks"));
        for command in
            ["./deaths asserts", "./deaths aborts", "./deaths double_free", "./stacks handler-now", "./stacks free"]
        {
            let report = check(&lab, command);
            if level == "-O0" {
                assert_eq!(variable(frame_of(&report, "main"), "argc"), "2");
            }
        }
    }
}

#[test]
fn uncaught_exceptions() {
    for compiler in ["g++ -O0", "g++ -O2", "clang++-22 -O2"] {
        let lab = build(&format!("{compiler} -g throws.cpp -o throws"));
        for how in
            ["standard", "derived", "reworded", "int", "library", "second", "virtual", "input", "standard handler"]
        {
            check(&lab, &format!("./throws {how}"));
        }
    }
}
