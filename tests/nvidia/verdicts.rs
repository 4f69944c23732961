//! The verdict on every real dump.

use serde_json::{Value, json};

use crate::support::{self, assert_contains, blamed, frames, list, warnings};
use crate::{blame, is_true_to, ranges, sample, show};

const ILLEGAL: &str = "illegal address";
const GATHER: &str = "load_at:10 gather_row:15 gather:23";
const SHOWCASE: &str = "fetch:31 weigh:38 showcase:65";
const TOKEN: &str = r#"assertion failed: id < limit && "token id past the vocabulary""#;
const ODD: &str = r#"assertion failed: value % 2 == 0 && "odd values cannot be halved""#;
const BAD_COLUMN: &str = r#"assertion failed: col < limit && "bad col""#;
const THREE: &str = "0/33-34 0/40";
const RECURSION: &str = "rec:119 rec:120 rec:120 rec:120 recursive:123";
/// The bytes in a row of `embedding.cu`'s table.
const ROW: u64 = 256;
const NULLS: &str = "0/35-36 0/50";

/// The dump, the start of its summary, the end of its stack, the guilty threads, and the first one's address where it is on record.
/// A `?` allows the report to name no thread. `causes.rs` has the other dumps.
#[rustfmt::skip]
const VERDICTS: &[(&str, &str, &str, &str, Option<u64>)] = &[
    ("illegal-G", "illegal address: 4-byte load", GATHER, "2/5", Some(0x7f11_97e0_0c00 + (1 << 38))),
    ("illegal-lineinfo", ILLEGAL, GATHER, "2/5", Some(0x7f11_25e0_0c00 + (1 << 38))),
    ("illegal-plain-light", ILLEGAL, "gather_row:? gather:?", "2/5", Some(0x7f25_53e0_0c00 + (1 << 38))),
    ("misaligned-lineinfo", "misaligned address: 4-byte store", "misaligned:32", "0/0-31", Some(0x7f96_1be0_0001)),
    ("shared-lineinfo", "out-of-range address: 4-byte store to shared", "shared_overrun:37", "0/0-31", Some(0x400 + (4 << 20))),
    ("atom-lineinfo-light", "illegal address: 4-byte atomic", "atomicAdd:107 take_ticket:9", "0/41", Some(0x7f4e_23e0_0000)),
    ("red-lineinfo-light", "illegal address: 4-byte atomic", "atomicAdd:107 histogram:13", "0/9", Some(0x7f86_dbe0_0000)),
    ("null-lineinfo-light", "illegal address: 4-byte store", "scatter:18", NULLS, Some(0)),
    ("null-G-light", "illegal address: 4-byte store", "scatter:18", NULLS, Some(0)),
    ("skipped-lineinfo-light", ILLEGAL, "masked_load:26", "0/20", Some(0x801e_37e0_0000)),
    ("predicated-lineinfo-light", ILLEGAL, "optional_load:34", "0/20", Some(0x7fcd_cfe0_0000)),
    ("most-lineinfo-light", ILLEGAL, "strided:39", "0/2-31", Some(0x7fba_7be0_0000)),
    ("high-half-lineinfo-light", ILLEGAL, "lookup:44", "0/22", Some(0x7f98_15e0_0058)),
    ("vector-lineinfo-light", "misaligned address: 16-byte load", "vector_load:53", "0/13", Some(0x7fbe_ede0_00d8)),
    ("chase-lineinfo-light", "illegal address: 8-byte load", "chase:63", "0/11", None),
    ("overwritten-lineinfo-light", "illegal address: 8-byte store", "store_then_mix:69", "? 0/7", Some(0x7fb9_15e0_0000)),
    ("returned-lineinfo-light", ILLEGAL, "put:75 put_then_work:80", "? 0/17", None),
    ("returned-G", ILLEGAL, "put:75 put_then_work:80", "? 0/17", None),
    ("volume-lineinfo-light", ILLEGAL, "volume:88", "[2,1,1]/[3,2,1]", Some(0x7f98_bfe0_006c)),
    ("struct-lineinfo-light", ILLEGAL, "run_job:94", "0/44", Some(0x7f6e_8fe0_0000)),
    ("async-lineinfo-light", "illegal address: 16-byte load", "prefetch:99", "0/27", Some(0x8049_5de0_0000)),
    ("streams-lineinfo-light", ILLEGAL, "late_update:114", "1/12", Some(0x7fd8_1fe0_1000)),
    ("global-lineinfo-light", ILLEGAL, "through_global:121", "0/19", Some(0x7fc7_3be0_004c)),
    ("shared-lane-lineinfo-light", "out-of-range address: 4-byte load from shared", "shared_one_lane:40", "0/45", Some(0x44b4)),
    ("bulk-unmapped-lineinfo-light", ILLEGAL, "fetch:16", "0/37", Some(0x7f3b_35e0_0000 + (1 << 38))),
    ("cluster-range-lineinfo-light", "out-of-range address in the shared memory of another", "exchange:12", "? 3/9", None),
    ("cluster-rank-lineinfo-light", "out-of-range address", "exchange:12", "3/9", Some(0x500_0424)),
    ("cluster-departed-lineinfo-light", "access to the shared memory of a block that has exited", "read_departed:24", "? 1/0-31", None),
    ("reduce-lineinfo-light", ILLEGAL, ":269", "? 0/77", Some(0x7fcc_71e0_0000)),
    ("types-G", ILLEGAL, SHOWCASE, "1/3", Some(0x7f95_dfe0_0400)),
    ("types-G-light", ILLEGAL, SHOWCASE, "1/3", Some(0x7fe3_ebe0_0400 + (1 << 38))),
    ("heap-lineinfo-light", "illegal address: 4-byte store", "heap:64", "0/5", Some(4)),
    ("mixed-lineinfo", ILLEGAL, "batched:32", "? 0/20", Some(0x7f93_a8e0_0000)),
    ("negative-bin-lineinfo-light", "illegal instruction: 4-byte atomic on shared", "bins:74", "0/70", Some((1 << 32) + 0x400 - 4000)),
    ("negative-bin-G", "illegal address: 4-byte atomic", "bins:74", "0/70", None),
    ("local-G", ILLEGAL, "tables:109", "0/9", Some(0x7f28_9a06_17a0)),
    ("shuffle-G", "illegal instruction: 4-byte load", "shuffled:65", "0/44", Some(0x7f83_8be0_0200 + (1 << 32))),
    ("buffers-G", "illegal address: 2-byte load", "blend:38", "1/2", Some(0x7f0b_c1e0_1600 + (1 << 37))),
    ("buffers-lineinfo", "illegal address: 2-byte load", "blend:38", "1/2", Some(0x7f34_29e0_1600 + (1 << 37))),
    ("values-G", "illegal instruction: 4-byte load", "operator():31 inspect:35", "0/[5,1,0]", None),
    ("skewed-lineinfo-light", "misaligned address: 16-byte load", "copy4:67", "1/0-31 2/0-31 3/0-31", Some(0x7f08_57e0_0000 + 516)),
    ("early-lineinfo-light", ILLEGAL, "early:28", "? 0/4", None),
    ("table-before-lineinfo-light", ILLEGAL, "eight_wide:49", "? 0/40-47", Some(0x7ff5_ba00_0000 - ROW)),
    ("table-before-G-light", ILLEGAL, "lookup:7", "? 1/43", Some(0x7f88_fc00_0000 - 50_000_000 * ROW)),
    ("table-beyond-lineinfo-light", ILLEGAL, "lookup:7", "1/3", Some(0x7fa6_7000_0000 + 200_000_000 * ROW)),
    ("table-farthest-G-light", ILLEGAL, "bag:37", "0/60", Some(0x7fb7_7a00_0000 + 421_600 * ROW)),
    ("table-half-lineinfo-light", ILLEGAL, "bag:37", "? 1/61", None),
    ("table-overflow-lineinfo-light", ILLEGAL, "narrow:63", "1/43", Some(0x7fb1_1600_0000 + 60_000_000 * ROW - (4 << 32))),
    ("table-guarded-lineinfo-light", ILLEGAL, "unpadded:44", "? 1/30", Some(0x7fe7_1880_0000 + 3_008_192 * ROW)),
    ("freed-part-lineinfo-light", ILLEGAL, "batch:92", "? 0/43", None),
    ("leaves-early-lineinfo-light", ILLEGAL, "leaves_early:103", "? 0/21", None),
    ("tail-lineinfo-light", ILLEGAL, "tail:71", "0/37-63 1/0-31", Some(0x7f0b_1680_0000 + (16 << 20))),
    ("packed-lineinfo-light", "misaligned address: 8-byte load from shared", "packed:36", "1/22", Some(0x400 + 20)),
    ("recursive-lineinfo-light", ILLEGAL, RECURSION, "? 1/29", None),
    ("recursive-rdc-light", "address in a memory space", RECURSION, "0/29", None),
    ("recursive-G-light", "illegal instruction: 4-byte load", RECURSION, "1/12", Some(0x7eff_93e0_0000 + (1 << 32))),
    ("switch-lineinfo-light", ILLEGAL, "store_case:31", "? 0/20", None),
    ("switch-G-light", ILLEGAL, "before_switch:62", "? 0/49", None),
    ("stall-ballot-lineinfo-light", "no fault: 20 GPU threads running, and 12 waiting", "spin:13 ballot:30", "? 0/8-27", None),
    ("stall-shuffle-lineinfo-light", "no fault: 20 GPU threads running, and 12 waiting", "spin:13 shuffle:24", "? 0/8-27", None),
    ("inlined-second-lineinfo-light", "assertion failed: i >= 0", "checked:4 uniform:23", "0/0-31", None),
    ("inlined-row-lineinfo-light", "assertion failed: i < size", "checked:5 element:11 pairs:17", "0/5", None),
    ("assert-G", TOKEN, "check_bounds:28", "1/6", None),
    ("assert-lineinfo-light", TOKEN, "check_bounds:28", "1/6", None),
    ("assert-row-lineinfo-light", r#"assertion failed: row < limit && "bad row""#, "check_cell:7", THREE, None),
    ("assert-col-lineinfo-light", BAD_COLUMN, "check_cell:8", THREE, None),
    ("assert-col-lineinfo", BAD_COLUMN, "check_cell:8", THREE, None),
    ("assert-callee-lineinfo-light", ODD, "checked_half:12 halve:17", THREE, None),
    ("assert-callee-G-light", ODD, "checked_half:12 halve:17", THREE, None),
    ("assert-callee-rdc-light", ODD, "checked_half:12 halve:17", THREE, None),
    ("trap-lineinfo", "trap", "give_up:43", "0/37 1/37", None),
    ("wrappers-G", "trap", "hold:61", "0/0", None),
    ("verbose-trap-O0", "check negative: Value must be non-negative!", "require_positive:3 entry:7", "0/21-31", None),
    ("stack-G", "stack overflow", "descend:8 descend:8 recurse:12", "0/3", None),
    ("stack-lineinfo-light", "stack overflow", "descend:4", "0/3", None),
    ("barrier-lineinfo-light", "illegal instruction", "wrong_barrier:24", "0/0-31", None),
    ("call-lineinfo-light", "invalid PC", "dispatch:33", "0/4", None),
    ("hang-lineinfo", "no fault", "wait_for_peer:50", "? 2/0-7", None),
    ("hang-G", "no fault", "wait_for_peer:50", "? 2/0-7", None),
];

#[test]
fn every_dump_gives_its_right_answer() {
    let mut wrong = Vec::new();
    for &(name, summary, stack, guilty, address) in VERDICTS {
        let report = show(name);
        let crash = &report["crash"];
        let (found_summary, found_stack) = (crash["summary"].as_str().unwrap(), frames(blamed(&report)).join(" "));
        let is_right = found_summary.starts_with(summary)
            && found_stack.ends_with(stack)
            && is_true_to(&report, guilty)
            && address.is_none_or(|address| {
                crash["address"] == format!("{address:#x}") || guilty.starts_with('?') && crash["address"].is_null()
            });
        if !is_right {
            wrong.push(format!("{name}: {found_summary} | {found_stack} | {} | {}", blame(&report), crash["address"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn no_dump_is_left_out_of_the_table() {
    let files = std::fs::read_dir(support::testdata("nvidia")).unwrap().map(|entry| entry.unwrap().path());
    let mut dumps: Vec<_> = files.filter(|path| path.extension().is_some_and(|suffix| suffix == "zst")).collect();
    dumps.retain(|path| {
        VERDICTS.iter().map(|row| row.0).chain(crate::causes::dumps()).all(|name| sample(name) != *path)
    });
    assert!(dumps.is_empty(), "{dumps:?}");
}

/// The codes of the warnings about the dump itself.
fn lacks(report: &Value) -> Vec<&str> {
    let codes = list(&report["warnings"]).iter().filter_map(|warning| warning["code"].as_str());
    codes.filter(|&code| code != "record_suggested").collect()
}

#[test]
fn a_whole_stack_gets_no_warning_of_lost_callers() {
    assert_eq!(lacks(&show("values-G")), [""; 0]);
}

#[test]
fn a_range_of_threads_has_one_form_at_both_ends() {
    let text = support::stdout(&[&"show", &sample("values-G"), &"--all-threads"]);
    assert_contains(&text, "threads (0,0,0)-(4,1,0), (6,1,0)-(7,3,0)");
}

#[test]
fn the_launch_and_device_are_named() {
    let report = show("volume-lineinfo-light");
    let (crash, gpu) = (&report["crash"], &report["crash"]["gpu"]);
    assert_eq!(json!([crash["kind"], gpu["kernel"], gpu["exception"]]), json!(["gpu_exception", "volume", ILLEGAL]));
    assert_eq!(
        json!([gpu["grid"], gpu["block_size"], gpu["device"]]),
        json!([[3, 2, 2], [4, 4, 4], "NVIDIA H200 (sm_90)"])
    );
    assert_eq!(crash["thread"], "gpu:2,1,1/3,2,1");
    assert_eq!(blamed(&report)["frames"][0]["trust"], "error_pc");
}

#[test]
fn without_lines_the_offset_is_the_one_in_nvdisasms_listing() {
    assert_contains(
        &support::stdout(&[&"show", &sample("illegal-plain-light")]),
        "#0  gather_row () at offset 0x230\n",
    );
}

#[test]
fn the_whole_inline_chain_comes_from_the_line_table() {
    let report = show("reduce-lineinfo-light");
    let place =
        |frame: &Value| format!("{}:{}", frame["file"].as_str().unwrap().rsplit('/').next().unwrap(), frame["line"]);
    let chain: Vec<_> = list(&blamed(&report)["frames"]).iter().map(place).collect();
    let expected = "reduce.cu:9 transform_iterator.h:336 iterator_facade.h:204 iterator_facade.h:374 iterator_facade.h:391 \
        agent_reduce.cuh:333 agent_reduce.cuh:366 agent_reduce.cuh:391 reduce.cuh:269";
    assert_eq!(chain.join(" "), expected);
    assert_eq!(report["crash"]["location"]["function"], "Lookup::operator()");
    assert_eq!(frames(blamed(&show("async-lineinfo-light"))).len(), 5);
}

#[test]
fn asserts_and_traps_have_their_own_fields() {
    for name in ["assert-callee-G-light", "assert-callee-rdc-light", "assert-callee-lineinfo-light"] {
        let crash = &show(name)["crash"];
        assert_eq!(
            json!([crash["kind"], crash["assert"]["file"], crash["assert"]["line"]]),
            json!(["assert", "asserts.cu", 12])
        );
        assert_eq!(crash["location"]["function"], "checked_half");
    }
    let crash = &show("verbose-trap-O0")["crash"];
    assert_eq!(crash["kind"], "trap");
    assert_eq!(crash["trap"], json!({"category": "check negative", "message": "Value must be non-negative!"}));
}

#[test]
fn a_stack_overflow_keeps_every_call() {
    let report = show("stack-G");
    let expected = [vec!["descend:4"], vec!["descend:8"; 14], vec!["recurse:12"]].concat();
    assert_eq!(frames(blamed(&report)), expected);
    assert_eq!(report["crash"]["stack_overflow"], true);
}

fn groups(report: &Value) -> Vec<String> {
    let group = |thread: &Value| {
        format!("{} {} {} {}", thread["count"], ranges(&thread["ranges"]), frames(thread).join(" "), thread["state"])
    };
    list(&report["threads"]).iter().map(group).collect()
}

#[test]
fn in_a_hang_the_few_that_run_come_first() {
    for name in ["hang-lineinfo", "hang-G"] {
        let report = show(name);
        assert_eq!(report["crash"]["kind"], "snapshot");
        let expected =
            [r#"8 2/0-7 wait_for_peer:50 "running""#, r#"56 2/8-63 wait_for_peer:51 "waiting at a barrier""#];
        assert_eq!(groups(&report), expected);
    }
}

#[test]
fn lanes_that_branched_around_the_fault_are_not_shown_at_it() {
    let groups = groups(&show("skipped-lineinfo-light"));
    assert_eq!(
        groups[1..],
        [r#"23 0/8-19 0/21-31 masked_load:26 "in a warp that faulted""#, r#"8 0/0-7 masked_load:27 "running""#]
    );
}

#[test]
fn lanes_at_a_warp_sync_wait_even_when_the_warp_has_turned_to_them() {
    let groups = groups(&show("stall-ballot-lineinfo-light"));
    assert_eq!(groups[1], r#"12 0/0-7 0/28-31 __ballot_sync:134 ballot:31 "waiting for the rest of the warp""#);
}

#[test]
fn a_suspect_that_may_have_taken_another_case_is_marked() {
    let mut at_fault = groups(&show("switch-lineinfo-light"));
    at_fault.retain(|group| group.contains("store_case:31"));
    assert!(matches!(&at_fault[..], [only] if only.ends_with(r#""may not have run this line""#)), "{at_fault:?}");
}

#[test]
fn the_lanes_that_are_left_are_not_blamed_for_one_that_exited() {
    let report = show("leaves-early-lineinfo-light");
    assert_contains(report["crash"]["gpu"]["evidence"].as_str().unwrap(), "a thread of the warp that has exited");
}

#[test]
fn threads_of_several_kernels_are_told_apart() {
    let report = show("streams-lineinfo-light");
    let is_bystander = |thread: &&Value| frames(thread) == ["bystander:109"];
    let bystanders: Vec<_> = list(&report["threads"]).iter().filter(is_bystander).map(|thread| &thread["id"]).collect();
    assert_eq!(json!(bystanders), json!(["gpu:grid1/0,0,0/0,0,0", "gpu:grid2/0,0,0/0,0,0"]));
    let chosen = support::stdout(&[&"show", &sample("streams-lineinfo-light"), &"--thread", &"gpu:grid2/0/63"]);
    assert_contains(&chosen, "Thread gpu:grid2/0,0,0/63,0,0\n  #0  bystander (");
}

#[test]
fn what_is_missing_is_said_once_with_its_cure() {
    for (name, code, part) in [
        ("illegal-plain-light", "no_debug_info", "build with -lineinfo"),
        ("types-G-light", "light_dump", "CUDA_COREDUMP_GENERATION_FLAGS"),
        ("returned-G", "callers_lost", "had returned from put"),
        ("stack-lineinfo-light", "callers_lost", "callers of descend"),
    ] {
        let report = show(name);
        assert_eq!(lacks(&report), [code], "{name}");
        assert_contains(&warnings(&report, code)[0], part);
    }
    for name in ["illegal-G", "atom-lineinfo-light", "assert-callee-lineinfo-light"] {
        assert_eq!(lacks(&show(name)), [""; 0], "{name}");
    }
}
