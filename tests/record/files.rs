//! A record is found, or refused with its cause.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::{copy, dump, marked, place, record, show};
use crate::support::{assert_contains, json, list, refusal, warnings};

#[track_caller]
fn assert_used(report: &Value) {
    assert_eq!(Vec::from_iter(place(&report["crash"]["launch"])), marked("decode", "launch"), "{report:#}");
}

#[track_caller]
fn assert_refused(report: &Value, cause: &str) {
    assert!(report["crash"]["launch"].is_null() && report["crash"]["allocation"].is_null(), "{report:#}");
    assert_eq!(report["crash"]["gpu"]["kernel"], "add_row_kernel");
    assert_contains(&warnings(report, "damaged_dump").concat(), cause);
    assert_eq!(warnings(report, "record_suggested"), Vec::<String>::new());
}

fn unpacked(name: &str) -> Vec<u8> {
    zstd::decode_all(&*fs::read(record(name)).unwrap()).unwrap()
}

fn beside(content: &[u8], name: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), content).unwrap();
    show(&copy(&dump("decode"), folder.path(), "decode.nvcudmp.zst"))
}

#[test]
fn it_may_be_unpacked_or_renamed() {
    assert_used(&beside(&unpacked("decode"), "decode.record"));
    assert_used(&beside(&fs::read(record("decode")).unwrap(), "artifact-7"));
}

#[test]
fn a_renamed_one_is_told_from_those_of_other_processes() {
    let folder = tempfile::tempdir().unwrap();
    let gpu = copy(&dump("decode"), folder.path(), "gpu");
    copy(&record("prefill"), folder.path(), "a.record.zst");
    assert!(show(&gpu)["crash"]["launch"].is_null());
    copy(&record("decode"), folder.path(), "b.record.zst");
    assert_used(&show(&gpu));
}

#[test]
fn one_that_lies_elsewhere_can_be_named() {
    let folder = tempfile::tempdir().unwrap();
    let gpu = copy(&dump("decode"), folder.path(), "gpu");
    assert_used(&json(&[&"show", &gpu, &record("decode")]));
    assert_used(&json(&[&"show", &record("decode"), &gpu]));
    assert_refused(&json(&[&"show", &gpu, &record("prefill")]), "has no launch of this dump");
    assert_contains(&refusal(&[&"show", &record("decode")]), "name the GPU dump");
    assert_contains(&refusal(&[&"show", &gpu, &record("decode"), &record("prefill")]), "is a second record");
}

#[test]
fn one_that_cannot_be_used_costs_only_itself() {
    let (whole, packed) = (unpacked("decode"), fs::read(record("decode")).unwrap());
    let later = [&whole[..8], &[2], &whole[9..]].concat();
    for (content, cause) in [
        (&whole[..whole.len() / 2], "is cut short"),
        (&packed[..packed.len() - 40], "does not unpack cleanly"),
        (&later, "is a record of format 2"),
        (&whole[8..], "is no record"),
        (&unpacked("prefill"), "has no launch of this dump"),
    ] {
        assert_refused(&beside(content, "decode.record"), cause);
    }
}

#[test]
fn one_that_has_missed_the_launch_proves_nothing() {
    // The ring of launches, as `docs/record-format.md` places it.
    let (folder, mut record) = (tempfile::tempdir().unwrap(), unpacked("past_end"));
    record[0x1_0000..0x41_0000].fill(0);
    let gpu = copy(&dump("past_end"), folder.path(), "cudacore-tag.1.nvcudmp.zst");
    let alone = show(&gpu);
    fs::write(folder.path().join("cudacore-tag.1.record"), record).unwrap();
    let report = show(&gpu);
    assert_eq!(warnings(&report, "launch_not_recorded").len(), 1);
    assert_eq!(show(&dump("past_end"))["crash"]["gpu"]["rule"], "outside_allocation");
    for field in ["rule", "guilty", "certainty"] {
        assert_eq!(report["crash"]["gpu"][field], alone["crash"]["gpu"][field]);
    }
    assert_eq!(report["crash"]["why"]["certainty"], "inferred");
}

#[test]
fn a_batch_takes_records_among_its_files() {
    let folder = tempfile::tempdir().unwrap();
    let [gpu, named] = [(dump("decode"), "decode.nvcudmp.zst"), (record("decode"), "decode.record.zst")]
        .map(|(file, name)| copy(&file, folder.path(), name));
    let whole: &Path = folder.path();
    for batch in [json(&[&"batch", &gpu, &named]), json(&[&"batch", &whole])] {
        assert_eq!((list(&batch["groups"]).len(), list(&batch["unreadable"]).len()), (1, 0));
        assert_used(&batch["groups"][0]["example"]);
    }
}
