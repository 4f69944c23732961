//! The C++ libraries' own checks have the text that they printed.

use std::fs;

use serde_json::Value;

use crate::lab::{Lab, tool};
use crate::missing_runtime::with_and_without;
use crate::programs::{assert_at_mark, build, marked_line, show};
use crate::support::assert_contains;

fn hardened(compiler: &str) -> Lab {
    build(&format!("{compiler} -std=c++17 hardened.cpp -o hardened"))
}

/// The verdict, and what the program printed.
fn fail(lab: &Lab, way: &str) -> (Value, String) {
    let crash = show(&lab.crash(&format!("./hardened {way} 2>printed"), "check.core"), &[])["crash"].take();
    (crash, fs::read_to_string(lab.path("printed")).unwrap())
}

#[test]
fn an_assertion_of_libstdcxx() {
    let with_debug_info = format!("{} -g -O2", tool("cuda/bin/x86_64-conda-linux-gnu-g++").display());
    for compiler in
        ["g++ -g", "g++ -g -O2", "g++ -g -Os", "clang++-22 -g -Oz", "g++ -O2", "g++ -O2 -static -s", &with_debug_info]
    {
        let lab = hardened(&format!("{compiler} -D_GLIBCXX_ASSERTIONS"));
        for way in ["subscript", "either"] {
            let (crash, printed) = fail(&lab, way);
            let expression = printed.split('\'').nth(1).unwrap();
            assert_eq!(crash["summary"], format!("assertion failed: {expression}"), "{compiler}");
            match compiler.contains(" -g") {
                true => assert_at_mark(&crash["location"], way),
                false => assert_eq!(crash["assert"]["file"], Value::Null, "{compiler}"),
            }
        }
    }
    for report in with_and_without(&hardened("g++ -g -O2 -D_GLIBCXX_ASSERTIONS"), "./hardened subscript") {
        assert_eq!(report["crash"]["assert"]["expression"], "__n < this->size()");
    }
}

#[test]
fn two_subscripts_that_share_their_check_are_in_doubt() {
    let (crash, _) = fail(&hardened("g++ -g -O2 -D_GLIBCXX_ASSERTIONS"), "both");
    let [earlier, later] = ["earlier", "later"].map(|mark| marked_line("hardened.cpp", mark));
    assert_contains(&crash["notes"].to_string(), &format!("lines {earlier}, {later} all lead"));
}

#[test]
fn the_debug_mode_of_libstdcxx() {
    let newer = format!("{} -O2", tool("cuda/bin/x86_64-conda-linux-gnu-g++").display());
    for compiler in ["g++ -g", "g++ -O2 -s", "clang++-22 -g -O2", &newer] {
        let (crash, printed) = fail(&hardened(&format!("{compiler} -D_GLIBCXX_DEBUG")), "subscript");
        let error = printed.split("Error: ").nth(1).unwrap().split('.').next().unwrap().replace('\n', "");
        assert_eq!(crash["summary"], format!("abort: {error}"), "{compiler}");
    }
}

#[test]
fn the_hardening_of_libcxx() {
    for (level, mode) in [("-O0", "DEBUG"), ("-O2", "DEBUG"), ("-O2", "FAST")] {
        let flags = format!("-g {level} -stdlib=libc++ -D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_{mode}");
        let (crash, _) = fail(&hardened(&format!("clang++-22 {flags}")), "subscript");
        let summary = crash["summary"].as_str().unwrap();
        assert!(summary.ends_with("assertion __n < size() failed: vector[] index out of bounds"), "{flags}: {summary}");
        assert_at_mark(&crash["location"], "subscript");
    }
}
