//! One dump has different causes, by what was allocated and freed before it.

use super::{LINKED, Run, built, compile, files, marked, place, record};
use crate::support::{assert_contains, json};

#[track_caller]
fn assert_freed_in(run: &Run, mode: &str, kind: &str) {
    run.assert_freed("memory.c", &format!("{mode}: allocated"), &format!("{mode}: freed"));
    assert_eq!(run.crash()["allocation"]["kind"], kind, "{}", run.context());
    run.assert_launch("memory.c", "main");
}

#[test]
fn each_kind_of_memory_is_placed_with_its_free() {
    let lab = built();
    for (mode, kind) in [
        ("device", "device"),
        ("pitched", "pitched"),
        ("managed", "managed"),
        ("pinned", "host"),
        ("pinned_with_flags", "host"),
        ("registered", "registered"),
        ("ordered", "stream_ordered"),
        ("pooled", "stream_ordered"),
        ("mapped", "mapped"),
    ] {
        assert_freed_in(&record(&lab, &format!("./memory {mode}")), mode, kind);
    }
}

#[test]
fn the_last_calls_that_succeeded_count_and_a_reset_frees() {
    let lab = built();
    for mode in ["reused", "failed_free", "failed_allocation", "reset"] {
        assert_freed_in(&record(&lab, &format!("./memory {mode}")), mode, "device");
    }
}

#[test]
fn an_address_beside_live_memory_is_past_its_end_or_before_its_start() {
    let lab = built();
    for (mode, code, start, size) in [
        ("ends_there", "past_end", "0x7f44e4000000", 32 << 20),
        ("starts_later", "before_start", "0x7f44e6000200", 32 << 20),
        ("overrun", "past_end", "0x7f0b16800000", 16 << 20),
    ] {
        let run = record(&lab, &format!("./memory {mode}"));
        let (allocation, context) = (&run.crash()["allocation"], run.context());
        assert_eq!(run.crash()["why"]["code"], code, "{context}");
        assert_eq!(allocation["start"], start, "{context}");
        assert_eq!(allocation["size"], size, "{context}");
        assert_eq!(place(&allocation["allocated"]), marked("memory.c", &format!("{mode}: allocated")), "{context}");
        assert!(allocation["freed"].is_null(), "{context}");
    }
}

#[test]
fn an_address_far_from_all_memory_has_no_allocation() {
    let run = record(&built(), "./memory never_allocated");
    assert!(run.crash()["allocation"].is_null() && run.crash()["why"]["code"] != "freed", "{}", run.context());
    run.assert_launch("memory.c", "main");
}

#[test]
fn memory_is_not_taken_to_be_live_where_the_launch_itself_was_missed() {
    let run = record(&built(), "./memory unseen");
    run.assert_no_launch_fits();
    assert_eq!(run.crash()["why"]["code"], "bad_pointer", "{}", run.context());
}

#[test]
fn calls_are_recorded_however_the_program_binds_them() {
    let lab = built();
    let per_thread = "-DCUDA_API_PER_THREAD_DEFAULT_STREAM";
    for (name, flags, mode, kind) in [
        ("lazy", format!("{LINKED} -Wl,-z,lazy"), "device", "device"),
        ("now", format!("{LINKED} -Wl,-z,now"), "device", "device"),
        ("by_dlsym", "-DBY_DLSYM".to_owned(), "device", "device"),
        ("old_lookup", "-DBY_LOOKUP=11080".to_owned(), "device", "device"),
        ("lookup", "-DBY_LOOKUP=12080".to_owned(), "registered", "registered"),
        ("linked_per_thread", format!("{LINKED} {per_thread}"), "ordered", "stream_ordered"),
        ("dlsym_per_thread", format!("-DBY_DLSYM {per_thread}"), "pooled", "stream_ordered"),
        ("lookup_per_thread", format!("-DBY_LOOKUP=12080 {per_thread}"), "ordered", "stream_ordered"),
    ] {
        compile(&lab, &format!("memory.c {flags} -o {name}"));
        assert_freed_in(&record(&lab, &format!("./{name} {mode}")), mode, kind);
    }
}

#[test]
fn only_the_crashed_process_keeps_its_record_and_later_commands_find_it() {
    let lab = built();
    let run = record(&lab, "./memory managed healthy; echo $$ >pid; exec ./memory device");
    assert_freed_in(&run, "device", "device");
    let records = files(&lab, ".record");
    let ending = format!(".{}.record.zst", lab.run("cat pid").trim());
    assert!(records.len() == 1 && records[0].ends_with(&ending), "{records:?}");

    let batch = json(&[&"batch", &lab.path("dumps")]);
    let shown = json(&[&"show", &lab.path("dumps").join(&files(&lab, ".nvcudmp")[0])]);
    for crash in [&batch["groups"][0]["example"]["crash"], &shown["crash"]] {
        assert_eq!(place(&crash["launch"]), marked("memory.c", "main"), "{crash:#}");
        assert_eq!(place(&crash["allocation"]["freed"]), marked("memory.c", "device: freed"), "{crash:#}");
    }
    assert_eq!(batch["unreadable"], serde_json::json!([]));
}

#[test]
fn a_pointer_to_a_variable_of_the_host_is_named() {
    let lab = built();
    let source = r#"#include "job.h"
__attribute__((section(".table"))) float weights[32] = {1};
int main(int count, char** words) { start(), LAUNCH(0, X); return finish(2, words); }"#;
    lab.write("table.c", source);
    let at_fault = "-no-pie -Wl,--section-start=.table=0x7f44e6000000";
    compile(&lab, &format!("table.c {at_fault} {LINKED} -o table"));
    let run = record(&lab, "./table");
    assert_contains(run.crash()["why"]["text"].as_str().unwrap(), "host memory, `weights` in table");
}
