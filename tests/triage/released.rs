//! What users stored with release 0.1 still means the same.

use std::fs;

use serde_json::{Value, json};

use crate::Folder;
use crate::support::{self, list, testdata};

fn saved_batch() -> Value {
    serde_json::from_slice(&fs::read(testdata("reports/batch-1.json")).unwrap()).unwrap()
}

#[test]
fn every_dump_keeps_its_signature() {
    let folders = ["host", "nvidia", "amd", "aarch64"].map(testdata);
    let mut dumps = Vec::new();
    for row in fs::read_to_string(testdata("reports/signatures-1.tsv")).unwrap().lines() {
        let (dump, signature) = row.split_once('\t').unwrap();
        dumps.push((testdata(dump), signature.to_owned()));
    }
    let batch = support::json(&[&"batch", &folders[0], &folders[1], &folders[2], &folders[3]]);
    assert!(dumps.len() > 100);
    for (dump, signature) in dumps {
        let group = list(&batch["groups"]).iter().find(|group| list(&group["dumps"]).contains(&json!(dump)));
        assert_eq!(group.unwrap()["signature"], signature, "{}", dump.display());
    }
}

/// Signing reads roles and codes, which these reports lack.
#[test]
fn an_old_example_is_signed_as_it_was() {
    let (folder, mut old) = (Folder::new(), saved_batch());
    let signatures =
        |batch: &Value| Vec::from_iter(list(&batch["groups"]).iter().map(|group| group["signature"].clone()));
    let expected = signatures(&old);
    old["groups"].as_array_mut().unwrap().iter_mut().for_each(|group| group["signature"] = json!(""));
    folder.write("old.json", old.to_string());
    assert_eq!(signatures(&folder.batch(&["old.json"])), expected);
}

#[test]
fn an_old_report_gains_the_roles_forms_and_fault_of_a_new_one() {
    fn strip(value: &mut Value) {
        match value {
            Value::Object(object) => {
                object.retain(|key, _| !["role", "wait", "form", "fault", "fault_number"].contains(&key.as_str()));
                object.values_mut().for_each(strip);
            }
            Value::Array(items) => items.iter_mut().for_each(strip),
            _ => {}
        }
    }
    for dump in [
        "host/snapshot.core",
        "host/assert.core",
        "nvidia/misaligned-lineinfo.nvcudmp",
        "amd/trap.core",
        "aarch64/trap.core",
    ] {
        let (folder, new) = (Folder::new(), support::json(&[&"show", &testdata(&format!("{dump}.zst"))]));
        let mut old = new.clone();
        strip(&mut old);
        assert_ne!(old, new);
        old["crash"]["signature"] = json!("");
        folder.write("old.json", old.to_string());
        assert_eq!(folder.batch(&["old.json"])["groups"][0]["example"], new, "{dump}");
    }
}

#[test]
fn rewording_a_fault_does_not_change_its_signature() {
    let (folder, mut report) =
        (Folder::new(), support::json(&[&"show", &testdata("nvidia/misaligned-lineinfo.nvcudmp.zst")]));
    let signature = std::mem::replace(&mut report["crash"]["signature"], json!(""));
    report["crash"]["gpu"]["exception"] = json!("an address that is not aligned");
    folder.write("reworded.json", report.to_string());
    assert_eq!(folder.batch(&["reworded.json"])["groups"][0]["signature"], signature);
}
