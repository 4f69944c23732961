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
fn a_line_that_moved_stays_known_and_another_is_new_even_without_source() {
    let lab = with_both_bugs("gcc");
    lab.run(&format!("sed -i -e '1i // A new first line.' -e 's/key = 1/key=1/' {FILE}; gcc -g {FILE} -o moved"));
    lab.crash("./moved first", "moved.core");
    let line = marked_line(FILE, "first") + 1;
    assert_eq!(
        places(&lab, "moved.core --baseline first.json"),
        ("known".to_owned(), vec![(line, "known".to_owned())])
    );

    lab.run(&format!("rm {FILE}"));
    batch(&lab, "dumps/a -o bare.json");
    for baseline in ["first.json", "bare.json"] {
        let gate = |dump: &str| batch(&lab, &format!("{dump} --baseline {baseline} --fail-on new"));
        assert_eq!(["dumps/a", "moved.core", "dumps/b"].map(|dump| gate(dump).0), [0, 0, 1], "{baseline}");
        assert_contains(&gate("dumps/b").1, "if the line only moved, pass --source-dir");
    }
}

#[test]
fn a_line_that_was_edited_in_place_is_refused_or_warned_of() {
    for compiler in ["gcc", "clang-22"] {
        let lab = with_both_bugs(compiler);
        lab.run(&format!("sed -i 's/key = 1/key = 7/' {FILE}; touch -d '1 minute' {FILE}"));
        assert_eq!(warnings(&show(&lab.path("dumps/a"), &[]), "stale_source").len(), 1, "{compiler}");
    }
}

/// A core of each bug, under its name, and a baseline of the first.
fn lookalikes(bugs: [&str; 2]) -> Lab {
    let lab = build("g++ -g lookalikes.cpp -o app");
    for bug in bugs {
        lab.crash(&format!("./app {bug} train"), bug);
    }
    batch(&lab, &format!("{} -o known.json", bugs[0]));
    lab
}

#[test]
fn an_exception_with_other_words_from_a_known_helper_is_new() {
    let lab = lookalikes(["config", "checksum"]);
    lab.crash("./app config evaluate", "other-values");
    assert_eq!(batch(&lab, "other-values --baseline known.json --fail-on new").0, 0);
    batch(&lab, "config checksum -o both.json");
    for inputs in ["config checksum", "both.json"] {
        let (status, table) = batch(&lab, &format!("{inputs} --baseline known.json --fail-on new"));
        assert_eq!(status, 1);
        assert_contains(&table, "checksum mismatch");
        assert_contains(&table, "also at lookalikes.cpp:6 with another message (known): cudacore show config\n");
    }
    assert_eq!(batch(&lab, "config checksum --baseline both.json --fail-on new").0, 0);
}

#[test]
fn of_two_equal_lines_only_the_one_that_failed_before_is_known() {
    let lab = lookalikes(["first", "second"]);
    assert_eq!(places(&lab, "second --baseline known.json").1, [(13, "new".to_owned())]);
    lab.run("sed -i -e '1i // A new first line.' -e 's|+= [*]next;|& // See the tracker.|' lookalikes.cpp; g++ -g lookalikes.cpp -o moved");
    lab.crash("./moved first train", "moved.core");
    assert_eq!(places(&lab, "moved.core --baseline known.json").1, [(12, "known".to_owned())]);
}

#[test]
fn source_is_found_from_the_top_of_a_tree_whose_paths_were_made_relative() {
    let lab = build(&format!(
        "mkdir src build dumps; mv {FILE} src; top=$PWD; cd build; gcc -g -ffile-prefix-map=$top=. $top/src/{FILE} -o app"
    ));
    lab.crash("build/app first", "dumps/a");
    lab.crash("build/app second", "dumps/b");
    batch(&lab, "dumps/a -o first.json");
    assert_eq!(places(&lab, "dumps/b --baseline first.json").0, "new");
}

#[test]
fn an_archive_of_dumps_does_not_pass_for_a_folder_with_no_crash() {
    let lab = with_both_bugs("gcc");
    lab.run(&format!("mkdir tar zip other core; cp dumps/a core.7; cp {FILE} core; tar czf tar/out.tgz {FILE} dumps
        python3 -m zipfile -c zip/out.zip {FILE} core.7; python3 -m zipfile -c other/code.zip core; tar cf other/code.tar core"));
    for folder in ["tar", "zip"] {
        let (status, table) = batch(&lab, &format!("{folder} --fail-on any"));
        assert_eq!(status, 1);
        assert_contains(&table, "is an archive; extract it");
    }
    assert_eq!(batch(&lab, "other --fail-on any").0, 0);
}

#[test]
fn without_source_namesakes_at_one_offset_are_told_apart() {
    let lab = Lab::new();
    let native = "static void put(int) { *(volatile int*)0 = 1; }
        static void put(double) { *(volatile int*)8 = 1; }
        int main(int, char** words) { *words[1] == 'a' ? put(1) : put(1.0); }";
    let python = "import ctypes, sys
class Cell:
    @property
    def value(self): return ctypes.string_at(16)
    @value.setter
    def value(self, at): ctypes.string_at(at + 8)
first = lambda: ctypes.string_at(16)
later = lambda: ctypes.string_at(24)
match sys.argv[1]:
    case 'a': Cell().value
    case 'b': Cell().value = 8
    case 'c': first()
    case 'd': later()";
    for (folder, above) in [("old", ""), ("new", "\n\n\n")] {
        lab.write("job.cpp", format!("{above}{native}"));
        lab.write("job.py", format!("{above}{python}"));
        lab.run(&format!(
            "mkdir {folder}; g++ -g job.cpp -o {folder}/job; /usr/bin/python3 -m compileall -qb job.py; mv job.pyc {folder}; rm job.*"
        ));
    }
    for (job, [known, other], finds_it_moved) in [
        ("@/job", ["a", "b"], true),
        ("/usr/bin/python3 @/job.pyc", ["a", "b"], true),
        ("/usr/bin/python3 @/job.pyc", ["c", "d"], false),
    ] {
        let crash = |folder: &str, bug: &str| lab.crash(&format!("{} {bug}", job.replace('@', folder)), "job.core");
        crash("old", known);
        batch(&lab, "job.core -o known.json");
        let is_new = |folder: &str, bug: &str| {
            crash(folder, bug);
            batch(&lab, "job.core --baseline known.json --fail-on new").0 == 1
        };
        let found = [is_new("old", known), is_new("old", other), is_new("new", known), is_new("new", other)];
        assert_eq!(found, [false, true, !finds_it_moved, true], "{job} {known}");
    }
}
