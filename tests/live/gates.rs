//! Two bugs in one function, against a baseline.

use serde_json::Value;

use crate::lab::Lab;
use crate::programs::{build, marked_line, show};
use crate::support::{assert_contains, command, list, text_of, warnings};

const FILE: &str = "two_bugs.c";

fn batch(lab: &Lab, args: &str) -> (i32, String) {
    let output = command(&[&"batch"]).args(args.split(' ')).current_dir(lab.path("")).output().unwrap();
    (output.status.code().unwrap(), text_of(&output.stdout))
}

/// The only group's status, and each of its places.
fn places(lab: &Lab, args: &str) -> (String, Vec<(u64, String)>) {
    let report: Value = serde_json::from_str(&batch(lab, &format!("{args} --format json")).1).unwrap();
    let [group] = list(&report["groups"]) else { panic!("{report:#}") };
    let status = |of: &Value| of["status"].as_str().unwrap().to_owned();
    (status(group), list(&group["places"]).iter().map(|at| (at["line"].as_u64().unwrap(), status(at))).collect())
}

fn with_both_bugs(compiler: &str) -> Lab {
    let lab = build(&format!("{compiler} -g {FILE} -o app; mkdir dumps"));
    lab.crash("./app first", "dumps/a");
    lab.crash("./app second", "dumps/b");
    lab.crash("./app first", "dumps/c");
    batch(&lab, "dumps/a -o first.json");
    lab
}

#[test]
fn a_second_bad_access_in_a_known_function_is_new() {
    for compiler in ["gcc", "clang-22 -O2"] {
        let lab = with_both_bugs(compiler);
        let [first, second] = ["first", "second"].map(|bug| marked_line(FILE, bug));
        let expected = ("new".to_owned(), vec![(first, "known".to_owned()), (second, "new".to_owned())]);
        assert_eq!(places(&lab, "dumps --baseline first.json"), expected);
        assert_eq!(batch(&lab, "dumps/c --baseline first.json --fail-on new").0, 0);

        let (status, table) = batch(&lab, "dumps --baseline first.json --fail-on new");
        assert_eq!(status, 1);
        assert_contains(&table, &format!("update at {FILE}:{second}  ["));
        assert_contains(&table, "cudacore show dumps/b\n");
        assert_contains(&table, &format!("also at {FILE}:{first} (known): cudacore show dumps/a\n"));
        for format in ["markdown", "junit", "html"] {
            assert_contains(&batch(&lab, &format!("dumps --format {format}")).1, &format!("also at {FILE}:{second}"));
        }

        // A saved report has one example, and still knows both places.
        batch(&lab, "dumps -o both.json");
        assert_eq!(places(&lab, "both.json --baseline first.json"), expected);
        assert_eq!(batch(&lab, "dumps/b --baseline both.json --fail-on new").0, 0);
    }
}

#[test]
fn a_line_that_moved_or_cannot_be_quoted_stays_known() {
    let lab = with_both_bugs("gcc");
    lab.run(&format!("sed -i -e '1i // A new first line.' -e 's/key = 1/key=1/' {FILE}; gcc -g {FILE} -o moved"));
    lab.crash("./moved first", "moved.core");
    let line = marked_line(FILE, "first") + 1;
    assert_eq!(
        places(&lab, "moved.core --baseline first.json"),
        ("known".to_owned(), vec![(line, "known".to_owned())])
    );

    lab.run(&format!("rm {FILE}"));
    let (status, both) = places(&lab, "dumps --baseline first.json");
    assert_eq!((status.as_str(), both.len()), ("known", 2));
}

#[test]
fn a_line_that_was_edited_in_place_is_refused_or_warned_of() {
    for compiler in ["gcc", "clang-22"] {
        let lab = with_both_bugs(compiler);
        lab.run(&format!("sed -i 's/key = 1/key = 7/' {FILE}; touch -d '1 minute' {FILE}"));
        assert_eq!(warnings(&show(&lab.path("dumps/a"), &[]), "stale_source").len(), 1, "{compiler}");
    }
}
