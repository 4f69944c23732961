//! The default report fits one screen and says each fact once.

use std::fs;

use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::Folder;
use crate::support::{self, assert_contains, assert_fits_screen, stdout, testdata};

const CAUSE: &str =
    "a 32-bit index overflowed. 32769 × 65536 became -2147418112, so the address is 4.00 GiB before param0";
const GROUND: &str = "address = param0 + 2 × (int32)(32769 × 65536 + 0)";

fn dump(name: &str) -> std::path::PathBuf {
    testdata(&format!("nvidia/{name}.nvcudmp.zst"))
}

fn with_cause(name: &str, certainty: &str) -> Value {
    let mut report = support::json(&[&"show", &dump(name)]);
    report["crash"]["why"] =
        json!({"code": "index_overflow", "text": CAUSE, "certainty": certainty, "details": [GROUND]});
    report["crash"]["gpu"]["evidence"] = json!("some evidence");
    report["crash"]["gpu"]["has_caveat"] = json!(false);
    report
}

fn rendered(report: &Value, flags: &[&str]) -> String {
    let folder = Folder::new();
    folder.write("saved.json", report.to_string());
    let (status, output, errors) = folder.run(&[&["batch", "saved.json"], flags].concat());
    assert_eq!((status, errors.as_str()), (0, ""));
    output
}

/// The text of a saved report, as JUnit holds it.
fn text_with(report: &Value, flags: &[&str]) -> String {
    let junit = rendered(report, &[&["--format", "junit"], flags].concat());
    let body = junit.split_once("<failure ").unwrap().1.split_once('>').unwrap().1.split("\n\n1 file:").next().unwrap();
    let entities = [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
    entities.iter().fold(body.to_owned(), |text, (entity, character)| text.replace(entity, character))
}

fn text(report: &Value) -> String {
    text_with(report, &[])
}

fn unwrapped(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn every_dump_fits_one_screen() {
    let paths = WalkDir::new(testdata("")).into_iter().map(|entry| entry.unwrap().into_path());
    let is_dump = |path: &std::path::PathBuf| {
        [".core.zst", ".nvcudmp.zst"].iter().any(|end| path.to_str().unwrap().ends_with(end))
    };
    let dumps: Vec<_> = paths.filter(is_dump).collect();
    assert!(dumps.len() > 100);
    dumps.iter().for_each(|dump| assert_fits_screen(&stdout(&[&"show", dump])));
    assert_fits_screen(&stdout(&[&"show", &testdata("nvidia/pair/pair.core.zst"), &dump("pair/pair")]));
}

#[test]
fn the_kernel_and_the_guilty_threads_are_not_repeated() {
    let report = stdout(&[&"show", &dump("most-lineinfo-light")]);
    assert_eq!((report.matches("strided (").count(), report.matches("in strided").count()), (1, 1), "{report}");
    assert_eq!(
        (report.matches("kernel strided").count(), report.matches("with this stack").count()),
        (0, 0),
        "{report}"
    );
    assert_contains(&stdout(&[&"show", &dump("most-lineinfo-light"), &"--all-threads"]), "with this stack: block 0");
    assert_contains(&stdout(&[&"show", &dump("hang-G")]), "#0  the same kernel at faults.cu:51");
}

#[test]
fn the_cause_stands_between_the_place_and_the_guilty() {
    let mut report = with_cause("most-lineinfo-light", "proven");
    let range =
        |index: u32| json!({"block": [32769 + 2 * index, 0, 0], "first": [0, 0, 0], "last": [31, 0, 0], "count": 32});
    report["crash"]["gpu"]["guilty"] = (0..132).map(range).collect();
    report["crash"]["gpu"]["certainty"] = json!("proven");
    let expected = format!(
        "\n  in strided at memory.cu:39\n  why: {CAUSE}\n       {GROUND}\n  grid 1, block size 32\n  \
         guilty: 4224 threads in 132 blocks; the first is block 32769, thread 0 (proven)\n\n"
    );
    assert_contains(&text(&report), &expected);
    assert_contains(&text(&report), "\nLeft out: the evidence (--explain)");
}

#[test]
fn the_evidence_stays_where_it_has_a_doubt_or_no_thread_is_named() {
    let mut report = with_cause("most-lineinfo-light", "proven");
    report["crash"]["gpu"]["has_caveat"] = json!(true);
    assert_contains(&text(&report), "\n  evidence: some evidence\n");
    report["crash"]["gpu"]["has_caveat"] = json!(false);
    report["crash"]["gpu"]["suspects"] = std::mem::replace(&mut report["crash"]["gpu"]["guilty"], json!([]));
    assert_contains(&text(&report), "\n  evidence: some evidence\n");
}

#[test]
fn every_format_has_the_cause_and_marks_an_inferred_one() {
    let report = with_cause("most-lineinfo-light", "inferred");
    let marked = format!("why: {CAUSE} (inferred)");
    assert_contains(&rendered(&report, &[]), &format!("\n       {marked}\n"));
    assert_contains(&rendered(&report, &["--format", "junit"]), &format!("at memory.cu:39; {marked}\">"));
    let markdown = rendered(&report, &["--format", "markdown"]);
    assert_contains(&markdown, &format!("; {marked} | "));
    assert_contains(&markdown, &format!("- {marked}\n  - {GROUND}\n"));
    let html = rendered(&report, &["--format", "html"]);
    assert_contains(&html, &format!("<span class=\"why\">{CAUSE} (inferred)</span>"));
    assert_contains(&html, &format!("<span class=\"ground\">{GROUND}</span>"));
}

#[test]
fn nobody_is_called_guilty_of_a_hang() {
    let mut report = with_cause("hang-lineinfo", "proven");
    report["crash"]["gpu"]["guilty"] = report["threads"][0]["ranges"].clone();
    let text = text(&report);
    assert_contains(&text, &format!("\n  why: {CAUSE}\n"));
    assert!(!text.contains("guilty") && !text.contains("some evidence"), "{text}");
}

#[test]
fn a_librarys_frames_fold_and_the_functor_is_the_place() {
    let report = stdout(&[&"show", &dump("reduce-lineinfo-light")]);
    assert_contains(&report, "\n  in Lookup::operator() at reduce.cu:9\n");
    assert_contains(&report, "[inlined]\n  #1  … 7 frames in thrust, cub\n  #8  cub::");
    assert_eq!(report.matches("--all-threads").count(), 1, "{report}");
    assert_contains(&stdout(&[&"show", &dump("reduce-lineinfo-light"), &"--all-threads"]), "agent_reduce.cuh:333");
}

#[test]
fn warnings_about_folded_frames_are_left_to_explain() {
    let (core, dump) = (testdata("nvidia/pair/pair.core.zst"), dump("pair/pair"));
    let report = stdout(&[&"show", &core, &dump]);
    assert_contains(&report, "#0   … 12 frames in libcuda, libcudart [guessed]\n");
    assert!(!report.contains("warning: ") && report.ends_with("some warnings (--explain)"), "{report}");
    assert_contains(&stdout(&[&"show", &core, &dump, &"--explain"]), "warning: the GPU runtime's files were not found");
    assert_eq!(support::warnings(&support::json(&[&"show", &core, &dump]), "missing_file").len(), 1);

    // Without the program, frames that are shown lack their names.
    let folder = Folder::new();
    let alone = folder.write("core", fs::read(&core).unwrap());
    assert_contains(&stdout(&[&"show", &alone, &dump]), "warning: /src/pair-host ");
}

#[test]
fn long_sentences_are_wrapped_and_not_cut() {
    let long = |word: &str| Vec::from_iter((0..30).map(|number| format!("{word}{number}"))).join(" ");
    let mut report = with_cause("assert-col-lineinfo-light", "inferred");
    report["crash"]["summary"] = json!(long("asserted"));
    report["crash"]["why"]["text"] = json!(long("because"));
    report["warnings"] = json!([{"code": "truncated", "message": long("warned")}]);
    let text = text(&report);
    assert_fits_screen(&text);
    for part in [long("asserted"), format!("why: {} (inferred)", long("because")), long("warned")] {
        assert_contains(&unwrapped(&text), &part);
    }
}

#[test]
fn too_much_of_everything_still_fits_and_keeps_the_verdict() {
    let mut report = support::json(&[&"show", &testdata("nvidia/pair/pair.core.zst"), &dump("pair/pair")]);
    let many = |word: &str| Vec::from_iter((0..50).map(|number| format!("{word}{number} ").repeat(25)));
    report["dumps"] = json!(["folder/".repeat(60)]);
    report["crash"]["why"] = json!({"code": "null", "text": CAUSE, "certainty": "proven", "details": many("ground")});
    report["crash"]["summary"] = json!(many("summary").concat());
    report["crash"]["notes"] = json!(many("note"));
    report["warnings"] =
        many("warning").iter().map(|message| json!({"code": "truncated", "message": message})).collect();
    let mut frame = report["threads"][0]["frames"][0].clone();
    frame["function"] = json!(format!("deep<{}>", "inner<int>, ".repeat(90)));
    frame["variables"] = Value::from(vec![frame["variables"][0].clone(); 60]);
    for thread in report["threads"].as_array_mut().unwrap() {
        thread["frames"].as_array_mut().unwrap().extend(vec![frame.clone(); 70]);
        thread["shown"] = json!(true);
    }
    let text = text(&report);
    assert_fits_screen(&text);
    for part in
        ["\nsummary0 ", "\n  in update at pair.cu:11\n", CAUSE, "ground0", "  #0   update (", "warning: warning0"]
    {
        assert_contains(&text, part);
    }
    assert_eq!(["--all-threads", "--explain"].map(|flag| text.matches(flag).count()), [1, 1], "{text}");
    let whole = text_with(&report, &["--all-threads"]);
    ["summary49", "ground49", "note49", "warning49", "#70  deep<"]
        .iter()
        .for_each(|part| assert_contains(&whole, part));
}

#[test]
fn one_bug_under_run_gets_one_report_and_no_table() {
    let folder = Folder::new();
    let copy = |name: &str| {
        format!(
            r#"cp '{}' "$(echo "$CUDA_COREDUMP_FILE" | sed "s/%p/{name}/; s/%h/node/")""#,
            dump("types-G").display()
        )
    };
    let run = |flags: &[&str], script: &str| folder.run(&[&["run"], flags, &["--", "sh", "-c", script]].concat());
    let signature = support::json(&[&"show", &dump("types-G")])["crash"]["signature"].as_str().unwrap().to_owned();
    let report = run(&["--source-dir", testdata("nvidia").to_str().unwrap()], &copy("1")).2;
    assert_fits_screen(&report);
    assert_contains(&report, &format!("\n\nsignature {signature}\ncudacore show "));
    assert_eq!((report.matches("illegal address").count(), report.matches(".nvcudmp").count()), (1, 1), "{report}");

    // A later report may replace it.
    folder.write("report.txt", report);
    assert_eq!(run(&["--output", "report.txt"], "true").0, 0);

    run(&["--output", "known.json"], &copy("1"));
    assert_contains(&run(&["--baseline", "known.json"], &copy("1")).2, &format!("\nsignature {signature}, known\n"));
    assert_contains(&run(&[], &format!("{}; {}", copy("1"), copy("2"))).2, "\n2 crashes in 1 group; signature ");
}
