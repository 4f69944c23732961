//! One crash in a host core and a GPU dump.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::{self, assert_contains, blamed, frames, list, warnings};
use crate::{blame, sample};

fn core() -> PathBuf {
    support::testdata("nvidia/pair/pair.core.zst")
}

fn users_thread(report: &Value) -> Vec<String> {
    assert_eq!(report["crash"]["host_threads"], json!(["1656"]));
    let mut frames = frames(list(&report["threads"]).iter().find(|thread| thread["id"] == "1656").unwrap());
    frames.split_off(frames.len() - 2)
}

#[test]
fn two_files_give_one_report_in_either_order() {
    let report = support::json(&[&"show", &core(), &sample("pair/pair")]);
    assert_eq!(report, support::json(&[&"show", &sample("pair/pair"), &core()]));
    assert_eq!((blame(&report), frames(blamed(&report))), ("proven 0/2".to_owned(), vec!["update:11".to_owned()]));
    assert_eq!(report["crash"]["address"], "0x7ffa97e00000");
    assert_eq!(users_thread(&report), ["step:29", "main:40"]);
    assert!(warnings(&report, "unrelated_dumps").is_empty());
}

#[test]
fn host_views_show_elements_from_the_gpu_dump() {
    let print = |name: &str| {
        support::json(&[&"print", &core(), &sample("pair/pair"), &name, &"--thread", &"1656"])["value"].to_string()
    };
    assert_contains(&print("rows"), "{[0] = 3, [1] = 1, [2] = 68719476736, [3] = 0}");
    assert_contains(&print("out"), "[0,3] = 13, [1,0] = 20");
}

#[test]
fn print_falls_back_to_the_waiting_host_thread_and_says_so() {
    let printed = support::json(&[&"print", &core(), &sample("pair/pair"), &"rows[2]"]);
    assert_eq!(printed["value"], "68719476736");
    assert_contains(&warnings(&printed, "other_thread")[0], "1656");
}

#[test]
fn the_core_alone_shows_the_users_thread_and_asks_for_the_dump() {
    let report = support::json(&[&"show", &core()]);
    assert_eq!(report["crash"]["thread"], "1656");
    assert_eq!(users_thread(&report), ["step:29", "main:40"]);
    assert_eq!(warnings(&report, "missing_gpu_dump").len(), 1);
}

#[test]
fn a_fault_of_the_hosts_own_is_not_hidden_by_the_gpus() {
    let report = support::json(&[&"show", &support::testdata("host/segv.core.zst"), &sample("atom-lineinfo-light")]);
    assert_contains(&report["crash"]["notes"].to_string(), "failed too: segmentation fault at address 0x10");
}

#[test]
fn the_dump_of_another_process_is_noticed() {
    let report = support::json(&[&"show", &core(), &sample("atom-lineinfo-light")]);
    assert_eq!(warnings(&report, "unrelated_dumps").len(), 1);
}
