//! Saved reports as input, from this release and others.

use std::fs;

use serde_json::{Value, json};

use crate::support::{assert_contains, list, testdata};
use crate::{Folder, groups, saved_report};

/// Later releases may add fields, but must keep all that `old` has.
#[track_caller]
fn assert_keeps(new: &Value, old: &Value, at: &str) {
    match (new, old) {
        (_, Value::Object(old)) => {
            old.iter().for_each(|(key, old)| assert_keeps(&new[key], old, &format!("{at}.{key}")))
        }
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).for_each(|(new, old)| assert_keeps(new, old, at));
        }
        _ => assert_eq!(new, old, "{at}"),
    }
}

#[test]
fn reports_of_format_1_open_whole() {
    let folder = Folder::new();
    folder.copy("reports/show-1.json", "show");
    assert_keeps(&folder.batch(&["show"])["groups"][0]["example"], &saved_report(), "");
    let saved = fs::read(folder.copy("reports/batch-1.json", "batch")).unwrap();
    assert_keeps(&folder.batch(&["batch"]), &serde_json::from_slice(&saved).unwrap(), "");
}

#[test]
fn unknown_and_missing_fields_are_tolerated() {
    let folder = Folder::new();
    let mut report = saved_report();
    let signature = report["crash"]["signature"].clone();
    report["later"] = json!({"field": 1});
    report["threads"][0]["frames"][0]["later"] = json!(true);
    report.as_object_mut().unwrap().remove("modules");
    report["crash"].as_object_mut().unwrap().retain(|key, _| key != "notes" && key != "signature");
    report["threads"][0]["frames"][0].as_object_mut().unwrap().remove("registers");
    folder.write("changed.json", report.to_string());
    assert_eq!(folder.batch(&["changed.json"])["groups"][0]["signature"], signature);

    folder.write("short.json", json!({"schema": 1, "groups": [{"signature": signature}]}).to_string());
    assert_eq!(folder.batch(&["changed.json", "--baseline", "short.json"])["groups"][0]["status"], "known");
    for format in ["text", "markdown", "junit", "html"] {
        assert_eq!(folder.run(&["batch", "short.json", "--format", format]).0, 0);
    }
}

/// One Triton kernel has raised each of them, in different runs.
#[test]
fn a_wild_pointers_two_exceptions_are_one_bug() {
    let folder = Folder::new();
    let mut report = crate::support::json(&[&"show", &testdata("nvidia/illegal-lineinfo.nvcudmp.zst")]);
    folder.write("as-is.json", report.to_string());
    report["crash"]["signature"] = json!("");
    for (name, fault) in [("a", "wrong_address_space"), ("b", "misaligned_address")] {
        report["crash"]["gpu"]["fault"] = json!(fault);
        report["crash"]["gpu"]["bad_address"] = json!(name == "a");
        folder.write(name, report.to_string());
    }
    let batch = folder.batch(&["."]);
    assert_eq!(Vec::from_iter(list(&batch["groups"]).iter().map(|group| &group["count"])), [2, 1]);
}

#[test]
fn a_newer_or_damaged_report_is_refused_by_name() {
    let folder = Folder::new();
    let mut report = saved_report();
    report["schema"] = json!(2);
    folder.write("newer.json", report.to_string());
    folder.write("cut.json", &fs::read(testdata("reports/batch-1.json")).unwrap()[..2000]);
    let batch = folder.batch(&["."]);
    let reasons: Vec<_> = list(&batch["unreadable"]).iter().map(|file| file["reason"].as_str().unwrap()).collect();
    assert_contains(reasons[0], "is a damaged report");
    assert_contains(reasons[1], "format 2, and this release reads format 1; upgrade");
    let (status, _, errors) = folder.run(&["batch", ".", "--baseline", "newer.json"]);
    assert_eq!(status, 2);
    assert_contains(&errors, "newer.json: is a report of format 2");
}

#[test]
fn machines_may_use_one_name_but_a_report_beside_its_dump_is_no_second_crash() {
    let folder = Folder::new();
    folder.copy("host/segv.core.zst", "here/core");
    folder.run(&["show", "here/core", "--output", "here/core.json"]);
    for _ in 0..2 {
        folder.run(&["batch", "here", "--output", "here/all.json"]);
    }
    assert_eq!(groups(&serde_json::from_str(&folder.read("here/all.json")).unwrap()), ["1: here/core"]);
    assert_eq!(folder.run(&["batch", "here"]).1.lines().next(), Some("1 crash"));

    for node in ["a", "b"] {
        folder.write(&format!("nodes/{node}.json"), folder.read("here/all.json"));
    }
    assert_eq!(groups(&folder.batch(&["nodes"])), ["2: here/core here/core"]);
}

#[test]
fn a_merged_report_beside_its_parts_adds_nothing() {
    let folder = Folder::new();
    folder.copy("reports/show-1.json", "parts/a.json");
    folder.copy("reports/show-1.json", "parts/b.json");
    for name in ["parts/all.json", "parts/again.json"] {
        assert_eq!(folder.run(&["batch", "parts", "--output", name]).0, 0);
    }
    let count = |paths: &[&str]| folder.batch(paths)["groups"][0]["count"].take();
    assert_eq!(count(&["parts"]), 2);
    // Away from their parts, two merges may be those of two clusters.
    assert_eq!(count(&["parts/all.json", "parts/again.json"]), 4);

    // Another machine's dumps may have the same names.
    let mut other = saved_report();
    other["crash"]["thread"] = json!("1");
    for name in ["other/a.json", "other/b.json"] {
        folder.write(name, other.to_string());
    }
    assert_eq!(count(&["other", "parts/all.json"]), 4);
}

#[test]
fn another_tools_json_is_no_crash() {
    let folder = Folder::new();
    folder.write("a.json", r#"{"schema": 1, "groups": [{"name": "admins"}]}"#);
    folder.write("b.json", r#"{"schema": 1, "groups": [1]}"#);
    folder.write("c.json", r#"{"schema": 1, "crash": {"retries": 3}}"#);
    assert_eq!(folder.run(&["batch", ".", "--fail-on", "any"]), (0, "No dumps found\n".into(), String::new()));
}

#[test]
fn a_report_that_windows_saved_reads_the_same() {
    let folder = Folder::new();
    let text = fs::read_to_string(folder.copy("reports/batch-1.json", "clean.json")).unwrap();
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |bytes: fn(u16) -> [u8; 2]| Vec::from_iter(marked.encode_utf16().flat_map(bytes));
    let expected = folder.batch(&["clean.json"]);
    for bytes in [marked.clone().into_bytes(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)] {
        folder.write("in/report", &bytes);
        assert_eq!(folder.batch(&["in"]), expected);
        assert_eq!(folder.batch(&["clean.json", "--baseline", "in/report"])["groups"][0]["status"], "known");
    }
}

#[test]
fn a_packed_report_may_be_larger_than_what_is_unpacked_in_memory() {
    let folder = Folder::new();
    let report = saved_report().to_string().replacen('{', &format!("{{\"schema\": 1,{}", " ".repeat(33 << 20)), 1);
    folder.write("report.json.zst", zstd::encode_all(report.as_bytes(), 1).unwrap());
    assert_eq!(folder.batch(&["."])["groups"][0]["signature"], saved_report()["crash"]["signature"]);
}

#[test]
fn a_json_file_that_may_have_been_a_report_fails_the_gate() {
    let text = fs::read_to_string(testdata("reports/batch-1.json")).unwrap();
    let without_mark: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let packed = zstd::encode_all(text.as_bytes(), 1).unwrap();
    let (after_a_log, in_a_list) = (format!("step 1\n{text}"), format!("[{text}]"));
    for (name, bytes, reason) in [
        ("a.json", &b""[..], "is empty"),
        ("a.JSON", b" \n", "is empty"),
        ("a.json", &text.as_bytes()[..1], "is a damaged report"),
        ("a.json", &text.as_bytes()[..9], "is a damaged report"),
        ("a.json", &[0; 8192], "is damaged"),
        ("a.json", &without_mark, "UTF-16"),
        ("a.json.zst", &packed[..packed.len() / 2], "copy"),
        ("a.json", after_a_log.as_bytes(), "is a damaged report"),
        ("a.json", in_a_list.as_bytes(), "is a list of reports"),
    ] {
        let folder = Folder::new();
        folder.write(name, bytes);
        let (status, output, _) = folder.run(&["batch", ".", "--fail-on", "new"]);
        assert_eq!(status, 1, "{reason}");
        assert_contains(output.lines().last().unwrap(), reason);
    }
}

/// Four ranks that wait for a kernel. Rank 1 has no GPU dump, and rank 2 waits elsewhere.
fn groups_of_hung_ranks(kind: &str) -> Vec<Value> {
    let show = |dump| crate::support::json(&[&"show", &testdata(dump)]);
    let (folder, gpu) = (Folder::new(), show("nvidia/hang-lineinfo.nvcudmp.zst"));
    for rank in 0..4 {
        let mut report = show("host/snapshot.core.zst");
        (report["crash"]["signature"], report["process"]["rank"]) = (json!(""), json!(rank));
        let function = if rank == 2 { "load" } else { "step" };
        report["threads"][0]["frames"] = json!([
            {"pc": "0x1", "trust": "context", "role": "gpu_call"},
            {"pc": "0x2", "trust": "cfi", "role": "own", "own": true, "kind": kind, "file": "a", "function": function,
             "qualified_name": function},
        ]);
        if rank != 1 {
            report["crash"]["gpu"] = gpu["crash"]["gpu"].clone();
            report["threads"].as_array_mut().unwrap().push(gpu["threads"][0].clone());
        }
        if kind == "native" {
            report["threads"][0]["frames"][0]["wait"] = json!("synchronize");
        }
        folder.write(&format!("{rank}.json"), report.to_string());
    }
    list(&folder.batch(&["."])["groups"]).iter().map(|group| json!([group["ranks"], group["odd"]])).collect()
}

#[test]
fn a_rank_whose_gpu_dump_is_missing_does_not_hide_the_odd_one() {
    assert_eq!(groups_of_hung_ranks("native"), [json!([[2], true]), json!([[0, 3], false]), json!([[1], false])]);
    assert_eq!(groups_of_hung_ranks("python"), [json!([[2], true]), json!([[0, 1, 3], false])]);
}
