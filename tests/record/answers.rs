//! The launch, the allocation and the cause are those of the source.

use serde_json::json;

use super::{copy, dump, marked, place, show};
use crate::support::{assert_contains, assert_fits_screen, list, stdout, warnings};

const MIB: u64 = 1 << 20;

/// Each case with its cause, and its allocation's kind and size.
const CASES: [(&str, &str, &str, u64); 24] = [
    ("decode", "freed", "device", 256 * MIB),
    ("prefill", "past_end", "device", 256 * MIB),
    ("pages", "bad_index", "device", 64 * MIB),
    ("freed", "freed", "device", 64 * MIB),
    ("past_end", "past_end", "device", 64 * MIB),
    ("before_start", "before_start", "device", 64 * MIB),
    // 8192 rows of 4000 bytes, each padded to 4096.
    ("pitched", "past_end", "pitched", 32 * MIB),
    ("managed", "freed", "managed", 4 * MIB),
    ("pinned", "freed", "host", 64 * MIB),
    ("pool", "freed", "stream_ordered", 64 * MIB),
    ("mapped", "past_end", "mapped", 32 * MIB),
    ("unmapped", "freed", "mapped", 32 * MIB),
    ("no_access", "no_access", "mapped", 8 * MIB),
    ("reset", "freed", "device", 64 * MIB),
    ("graph", "freed", "device", 64 * MIB),
    ("graph_node", "past_end", "device", 64 * MIB),
    ("graph_pool", "past_end", "graph", 64 * MIB),
    ("cooperative", "past_end", "device", 64 * MIB),
    ("ex", "past_end", "device", 64 * MIB),
    ("buffer", "past_end", "device", 64 * MIB),
    ("twice", "past_end", "device", 64 * MIB),
    ("synced", "past_end", "device", 64 * MIB),
    ("later", "past_end", "device", 64 * MIB),
    ("thread", "past_end", "device", 64 * MIB),
];

#[test]
fn each_case_has_its_marked_lines_and_its_cause() {
    for (name, cause, kind, size) in CASES {
        let crash = &show(&dump(name))["crash"];
        let (launch, allocation) = (&crash["launch"], &crash["allocation"]);
        let launches = Vec::from_iter([launch].into_iter().chain(list(&launch["others"])).filter_map(place));
        assert_eq!(launches, marked(name, "launch"), "{name}");
        assert_eq!(launch["certainty"], if launches.len() == 1 { "proven" } else { "unknown" }, "{name}");
        for (holder, mark) in [(launch, "captured"), (allocation, "allocated"), (allocation, "freed")] {
            assert_eq!(Vec::from_iter(place(&holder[mark])), marked(name, mark), "{name}: {mark}");
        }
        let found = json!([crash["why"]["code"], allocation["kind"], allocation["size"]]);
        assert_eq!(found, json!([cause, kind, size]), "{name}");
        assert_fits_screen(&stdout(&[&"show", &dump(name)]));
    }
}

#[test]
fn an_overrun_in_a_loop_may_have_begun_at_an_earlier_address() {
    let text = stdout(&[&"show", &dump("sweep")]);
    assert_contains(&text, "past the end of an allocation of 128 MiB");
    assert_contains(&text, "the address may be that of a later turn of the loop");
    assert_contains(&text, "allocated in <module> at sweep.py:14");
}

#[test]
fn the_cause_says_by_how_much_and_of_what() {
    for (name, text) in [
        ("decode", "128 MiB inside a freed allocation of 256 MiB"),
        ("managed", "3 MiB inside a freed managed allocation of 4 MiB"),
        ("unmapped", "16 MiB inside an unmapped range of 32 MiB"),
        // 2^29 rows of 128 bytes, less the table.
        ("prefill", "63.75 GiB past the end of an allocation of 256 MiB"),
        // -2,000,000,000 floats.
        ("before_start", "7.45 GiB before the start of an allocation of 64 MiB"),
        ("pages", "an index loaded from param1[21]"),
    ] {
        assert_contains(show(&dump(name))["crash"]["why"]["text"].as_str().unwrap(), text);
    }
}

#[test]
fn a_frameworks_segment_is_not_called_a_tensor() {
    let crash = &show(&dump("prefill"))["crash"];
    assert_eq!(crash["gpu"]["tensors"], json!([]));
    assert_contains(&crash["why"]["details"].to_string(), "the framework may cut several tensors from it");
}

#[test]
fn a_cooperative_grid_has_the_size_that_was_launched() {
    assert_contains(&stdout(&[&"show", &dump("cooperative")]), "grid 2, block size 32");
}

#[test]
fn every_format_has_the_launch_and_the_free() {
    for (command, format) in [("show", "text"), ("show", "markdown"), ("batch", "html"), ("batch", "junit")] {
        let report = stdout(&[&command, &dump("decode"), &"--format", &format]);
        for mark in ["launch", "captured", "freed"] {
            assert_contains(&report, &marked("decode", mark)[0]);
        }
    }
}

#[test]
fn a_dump_alone_suggests_a_record_once() {
    let folder = tempfile::tempdir().unwrap();
    let alone = copy(&dump("decode"), folder.path(), "decode.nvcudmp.zst");
    let report = show(&alone);
    assert!(report["crash"]["launch"].is_null() && report["crash"]["why"]["code"] != "freed", "{report:#}");
    assert_eq!(warnings(&report, "record_suggested").len(), 1);
    assert_eq!(stdout(&[&"show", &alone]).matches("--record").count(), 1);
    assert!(!stdout(&[&"show", &dump("decode"), &"--explain"]).contains("--record"));
}

#[test]
fn a_pointer_that_the_parameters_choose_has_its_allocation_though_no_thread_can_be_named() {
    let crash = &show(&dump("batches"))["crash"];
    assert_eq!((&crash["gpu"]["certainty"], &crash["why"]["certainty"]), (&json!("unknown"), &json!("inferred")));
    assert_eq!(crash["allocation"]["size"], 4 * MIB);
    // `Problem::matrix`
    assert_contains(crash["why"]["text"].as_str().unwrap(), "the pointer at byte 32 of param0 leads outside");
}
