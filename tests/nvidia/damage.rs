//! Dumps of other drivers and GPUs, and dumps that are cut short or damaged.

use serde_json::{Value, json};

use crate::dump_file::*;
use crate::support::{self, assert_contains, blamed, frames, warnings};
use crate::{blame, show};

fn verdict(report: &Value) -> Value {
    json!([report["crash"]["summary"], blame(report), frames(blamed(report))])
}

#[test]
fn rows_of_any_drivers_size_are_read() {
    let kinds = [DEVICES, GRIDS, MULTIPROCESSORS, BLOCKS, WARPS, LANES];
    // By `cudacoredump.h`: r400, r525, r555, and one that is yet to come.
    let drivers =
        [[80, 104, 8, 24, 32, 48], [80, 120, 8, 40, 40, 48], [80, 120, 24, 40, 40, 48], [104, 160, 64, 72, 96, 72]];
    for name in ["illegal-plain-light", "assert-callee-rdc-light", "trap-lineinfo", "shared-lineinfo"] {
        let (dump, expected) = (DumpFile::read(name), verdict(&show(name)));
        for sizes in drivers {
            let mut dump = dump.clone();
            kinds.into_iter().zip(sizes).for_each(|(kind, size)| dump.resize_rows(kind, size));
            assert_eq!(verdict(&dump.show()), expected, "{name} with {sizes:?}");
        }
    }
}

#[test]
fn a_fault_whose_warp_has_exited_still_has_its_line() {
    let mut dump = DumpFile::read("atom-lineinfo-light");
    dump.all(WARPS).for_each(|warps| warps.contents.truncate(64));
    let report = dump.show();
    assert_eq!(verdict(&report), json!(["illegal address", "unknown", ["atomicAdd:107", "take_ticket:9"]]));
    assert_eq!(report["crash"]["gpu"]["kernel"], "take_ticket");
    let text = support::stdout(&[&"show", &written(&dump.bytes()).path()]);
    assert_contains(&text, "The thread that faulted (exited)\n  #0  atomicAdd");
}

#[test]
fn an_empty_warp_tells_of_its_fault_where_the_multiprocessor_does_not() {
    let mut dump = DumpFile::read("global-lineinfo-light");
    dump.resize_rows(MULTIPROCESSORS, 8);
    dump.rows(WARPS).for_each(|warp| put(warp, 12, 8, 0));
    dump.all(LANES).for_each(|lanes| lanes.contents.clear());
    assert_eq!(verdict(&dump.show()), json!(["unknown GPU exception", "unknown", ["through_global:121"]]));
}

#[test]
fn an_idle_gpu_is_no_fault() {
    let mut dump = DumpFile::read("hang-lineinfo");
    dump.all(BLOCKS).for_each(|blocks| blocks.contents.clear());
    let report = dump.show();
    assert_eq!(json!([report["crash"]["kind"], report["threads"]]), json!(["snapshot", []]));
}

#[test]
fn an_unknown_architecture_gives_the_line_and_no_thread() {
    let mut dump = DumpFile::read("atom-lineinfo-light");
    dump.rows(DEVICES).for_each(|device| put(device, 56, 4, 19));
    let report = dump.show();
    assert_eq!(verdict(&report), json!(["illegal address", "unknown 0/32-63", ["atomicAdd:107", "take_ticket:9"]]));
    assert_contains(&warnings(&report, "unsupported_gpu")[0], "sm_190");
}

#[test]
fn without_ptx_texts_of_one_length_are_candidates() {
    let mut dump = DumpFile::read("assert-col-lineinfo-light");
    let cubin = &mut dump.all(RELOCATED_IMAGE).last().unwrap().contents;
    let name = cubin.windows(17).position(|name| name == b".nv_debug_ptx_txt").unwrap();
    cubin[name] = b'_';
    let crash = &dump.show()["crash"];
    assert_eq!(
        json!([crash["summary"], crash["assert"]["expression"], crash["assert"]["line"]]),
        json!(["assertion failed", null, 8])
    );
    assert_eq!(crash["assert"]["candidates"], json!([r#"col < limit && "bad col""#, r#"row < limit && "bad row""#]));
}

#[test]
fn a_lost_module_costs_only_names_and_blame() {
    let mut dump = DumpFile::read("atom-lineinfo-light");
    dump.all(RELOCATED_IMAGE).last().unwrap().contents.fill(0);
    let report = dump.show();
    assert_eq!(verdict(&report), json!(["illegal address", "unknown 0/32-63", ["?:?"]]));
    assert_eq!(warnings(&report, "damaged_dump").len(), 1);
}

#[test]
fn a_dump_that_is_cut_short_says_so() {
    let bytes = DumpFile::read("atom-lineinfo-light").bytes();
    let refusal = support::refusal(&[&"show", &written(&bytes[..bytes.len() / 2]).path()]);
    assert_contains(&refusal, "cut short");
    assert_contains(&refusal, "skip_abort");
    // The last sections are the string tables.
    let report = support::json(&[&"show", &written(&bytes[..bytes.len() - 100]).path()]);
    assert_eq!((blame(&report), warnings(&report, "truncated").len()), ("proven 0/41".to_owned(), 1));
    assert_contains(&warnings(&report, "truncated")[0], "skip_abort");
}

#[test]
fn damage_anywhere_gives_a_report_or_a_refusal() {
    let rounds = std::env::var("DAMAGE_ROUNDS").map_or(12, |rounds| rounds.parse().unwrap());
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % below
    };
    for name in
        ["assert-callee-G-light", "illegal-plain-light", "cluster-rank-lineinfo-light", "returned-lineinfo-light"]
    {
        let mut original = DumpFile::read(name);
        // The driver's own modules would soak up the damage.
        original.all(RELOCATED_IMAGE).take(9).for_each(|image| image.contents.clear());
        let original = original.bytes();
        for round in 0..rounds {
            let mut bytes = original.clone();
            for _ in 0..20 << (round % 6) {
                let (at, length) = (64 + random(bytes.len() - 72), [1, 1, 4, 8][random(4)]);
                bytes[at..at + length].fill([0, 0xff, random(256) as u8][random(3)]);
            }
            let output =
                support::command(&[&"show", &written(&bytes).path(), &"--all-threads", &"--locals"]).output().unwrap();
            assert!(
                matches!(output.status.code(), Some(0 | 2)),
                "{name}, round {round}: {}",
                support::text_of(&output.stderr)
            );
        }
    }
}
