//! Why each kernel failed. The figures are those of `causes.cu`, `tensors.cu` and `barriers.cu`.

use serde_json::{Value, json};

use crate::dump_file::{DumpFile, GLOBAL_MEMORY, LANES, PARAMETERS, REGISTERS, number, put, written};
use crate::support::{self, assert_contains, blamed, frames, list};
use crate::{blame, is_true_to, ranges, sample, show};

/// The dump, the guilty threads, the cause's code, and parts of its text and details.
#[rustfmt::skip]
const CAUSES: &[(&str, &str, &str, &[&str])] = &[
    ("overflow-signed-lineinfo-light", "2/0-31", "index_overflow", &["became -2147483648", "8.00 GiB before param0", "param0 + 4 × (int32)((32766 + 2) × 65536 + 0)"]),
    ("overflow-signed-G-light", "2/0-31", "index_overflow", &["became -2147483648", "65536 is param1", "param1 is stride"]),
    ("overflow-unsigned-lineinfo-light", "0/0-31", "index_overflow", &["unsigned", "below zero", "became 4294963200"]),
    ("overflow-loop-lineinfo-light", "0/0-31", "index_overflow", &["2700000000 became -1594967296"]),
    ("negative-lineinfo-light", "0/0-31 1/0-31 2/0-31", "before_start", &["4.88 GiB before param0", "-20000 is param2"]),
    ("long-lineinfo-light", "0/0-31 1/0-31 2/0-31", "past_end", &["8.00 GiB past param0", "32769 is param2"]),
    ("index-lineinfo-light", "1/13", "before_start", &["the index -900000000, loaded from param1[77]"]),
    ("below-lineinfo-light", "0/9", "past_end", &["the index 40000000, loaded from param1[9]"]),
    ("below-zeros-lineinfo-light", "? 0/9", "", &[]),
    ("permute-lineinfo-light", "? 0/37", "", &[]),
    ("member-pointer-G-light", "0/0-31", "host_pointer", &["address = a.values + 4 ×", "0 is loaded from a.extent.starts[2]"]),
    ("member-index-G-light", "? 0/0-31", "", &["the address is a.values plus an index"]),
    ("pool-lineinfo-light", "0/9", "bad_pointer", &["the pointer loaded from param0[9]"]),
    ("scatter-lineinfo-light", "? 0/9", "", &[]),
    ("stride-lost-lineinfo-light", "? 0/30-31", "", &[]),
    ("generated-stride-lineinfo-light", "? 8/121-122", "", &[]),
    ("offset-lineinfo-light", "0/0-31", "unmapped bad_pointer", &[]),
    ("host-heap-lineinfo-light", "0/0-31", "host_pointer", &["param0"]),
    ("freed-lineinfo-light", "0/0-31", "bad_pointer", &["param0", "freed"]),
    ("null-lineinfo-light", "0/35-36 0/50", "null", &["is null"]),
    ("misaligned-lineinfo", "0/0-31", "misaligned", &["a multiple of 4", "param0 is aligned"]),
    ("shared-lane-lineinfo-light", "0/45", "past_end", &["byte 17588 of the block's shared memory, which has 1280 bytes", "the kernel's 256"]),
    ("negative-bin-lineinfo-light", "0/70", "before_start", &["shared memory"]),
    ("illegal-lineinfo", "2/5", "past_end", &["68719476736", "256.00 GiB past"]),
    ("table-overflow-lineinfo-light", "? 1/43", "index_overflow before_start", &["before param0"]),
    ("tensor-rows-lineinfo-light", "2/37", "past_end", &["dimensions 4096×67108864", "box 64×8", "coordinates (128, 16777216)"]),
    ("tensor-rows-G-light", "? 2/37", "", &[]),
    ("tensor-memory-lineinfo", "2/37", "past_end", &["coordinates (128, 16777216)"]),
    ("tensor-memory-lineinfo-light", "2/37", "unmapped", &["only a full dump has"]),
    ("tensor-freed-lineinfo-light", "0/32", "bad_pointer", &["float32, dimensions 128×32×8", "coordinates (64, 16, 3)"]),
    ("tensor-first-lineinfo-light", "0/32", "past_end", &["coordinates (0, 16777216)"]),
    ("tensor-second-lineinfo-light", "0/32", "past_end", &["coordinates (64, 16777216)"]),
    ("tensor-ring-lineinfo-light", "0/0", "", &[]),
    ("tensor-ring-last-lineinfo-light", "0/0", "past_end", &["coordinates (0, 16777216)"]),
    ("tensor-store-lineinfo-light", "1/5", "past_end", &["coordinates (192, 16777216)"]),
    ("tensor-add-lineinfo-light", "1/5", "past_end", &["coordinates (192, 16777216)"]),
    ("bulk-store-lineinfo-light", "1/5", "past_end", &["128.00 GiB past param1"]),
    ("bulk-overflow-lineinfo-light", "2/0", "index_overflow", &["2 × 1073741824 became -2147483648"]),
    ("wait-bytes-lineinfo-shared", "1/32-127", "missing_bytes", &["in block 1", "512 bytes", "96 threads wait", "lacks 96 of 96 arrivals: thread 0"]),
    ("wait-bytes-lineinfo-light", "? 1/32-127", "", &[]),
    ("wait-bytes-G-shared", "? 1/32-127", "", &[]),
    ("wait-quit-lineinfo-shared", "1/0", "missing_arrivals", &["lacks 32 of 96 arrivals", "exited: threads 1-31, 64-95"]),
    ("wait-phase-lineinfo-shared", "1/0", "deadlock", &["lacks 96 of 96 arrivals: thread 0", "lacks 1 of 1 arrival: threads 32-127"]),
    ("wait-elsewhere-lineinfo-shared", "1/96-127", "deadlock", &["barrier 2 lacks 96 of 128", "lacks 32 of 128 arrivals: threads 0-95"]),
    ("wait-miscounted-lineinfo-shared", "1/0-127", "missing_arrivals", &["lacks 1 of 129 arrivals"]),
    ("wait-named-lineinfo-light", "1/0-63", "missing_arrivals", &["barrier 1 lacks 32 of 96 arrivals", "exited: threads 64-127"]),
    ("wait-joined-lineinfo-light", "1/0-63", "missing_arrivals", &["barrier 1 lacks 32 of 96", "(__syncthreads) lacks 64 of 96 arrivals: threads 96-127"]),
    ("wait-registers-lineinfo-light", "1/0-127", "missing_arrivals", &["barrier 5 lacks 32 of 160 arrivals"]),
    ("wait-crossed-lineinfo-light", "1/0-31", "deadlock", &["32 threads wait on barrier 1", "96 threads wait on barrier 2"]),
    ("wait-busy-lineinfo-shared", "? ", "", &[]),
    ("assert-message-lineinfo-light", "0/0", "assertion", &["weights must not be negative"]),
    ("assert-thread-lineinfo-light", "3/8-63", "assertion", &["200 (blockIdx.x × blockDim.x + threadIdx.x) with 200"]),
    ("assert-id-lineinfo-light", "1/13", "assertion", &["a value loaded from param0[77] with 100 (param2)"]),
    ("assert-id-lineinfo", "1/13", "assertion", &["123 (loaded from param0[77]) with 100 (param2)"]),
    ("assert-packaged-lineinfo-light", "0/20", "assertion", &["element 20 of one of the kernel's inputs with 50;"]),
    ("assert-crowded-lineinfo-light", "0/9", "assertion", &["loaded from param0[1929]"]),
];

pub fn dumps() -> impl Iterator<Item = &'static str> {
    CAUSES.iter().map(|row| row.0)
}

fn words(why: &Value) -> String {
    let details = why["details"].as_array().into_iter().flatten();
    Vec::from_iter([&why["text"]].into_iter().chain(details).filter_map(Value::as_str)).join("\n")
}

fn address(hex: &Value) -> u64 {
    u64::from_str_radix(hex.as_str().unwrap().trim_start_matches("0x"), 16).unwrap()
}

#[test]
fn every_dump_gives_its_cause() {
    let mut wrong = Vec::new();
    for &(name, guilty, codes, parts) in CAUSES {
        let report = show(name);
        let why = &report["crash"]["why"];
        let has_code = codes.is_empty() || codes.split(' ').any(|code| why["code"] == code);
        if !(is_true_to(&report, guilty) && has_code && parts.iter().all(|part| words(why).contains(part))) {
            wrong.push(format!("{name}: {} | {} | {}", blame(&report), why["code"], words(why)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_hunch_only_orders_the_suspects() {
    let report = show("below-zeros-lineinfo-light");
    assert_eq!(blame(&report), "unknown 0/3-4 0/0-2 0/5-31");
    assert_eq!(blamed(&report)["id"], "gpu:0,0,0/3,0,0");
    assert_eq!(report["crash"]["why"], Value::Null);
    // Only the low halves are left, and one lies 1 GiB from the rest.
    assert_eq!(blame(&show("permute-lineinfo-light")), "unknown 0/37 0/32-36 0/38-63");
    // Only the high halves are left, and the table lies across a multiple of 4 GiB.
    assert_eq!(blame(&show("stride-lost-lineinfo-light")), "unknown 0/0-31");
}

#[test]
fn only_a_light_dump_is_told_that_a_full_one_has_the_index() {
    let mut dump = DumpFile::read("overwritten-lineinfo-light");
    assert_contains(&words(&dump.show()["crash"]["why"]), "is overwritten; a full dump");
    dump.sections.push(DumpFile::read("illegal-lineinfo").all(GLOBAL_MEMORY).next().unwrap().clone());
    let why = words(&dump.show()["crash"]["why"]);
    assert!(why.ends_with("The index is overwritten"), "{why}");
}

#[test]
fn good_pointers_far_from_the_parameters_are_not_blamed() {
    // With zeros in the tables, no result of `LDG.E R0` clears a lane.
    let mut dump = DumpFile::read("pool-lineinfo-light");
    dump.all(REGISTERS).for_each(|registers| put(&mut registers.contents, 0, 4, 0));
    let report = dump.show();
    assert!(is_true_to(&report, "? 0/9"), "{}", blame(&report));
    assert_ne!(report["crash"]["gpu"]["rule"], "others_cleared");
}

fn with_host_core(dump: &DumpFile) -> Value {
    support::json(&[&"show", &support::testdata("nvidia/host-pointer/core.zst"), &written(&dump.bytes()).path()])
}

#[test]
fn the_hosts_mappings_prove_a_host_pointer() {
    let why = &with_host_core(&DumpFile::read("host-pointer/gpu"))["crash"]["why"];
    assert_eq!([&why["code"], &why["certainty"]], ["host_pointer", "proven"]);
}

/// After the fault, the driver maps buffers of its own where device memory has been freed.
#[test]
fn a_freed_pointer_is_not_called_a_host_pointer_for_what_lies_there_now() {
    // readelf lists 8 MiB of anonymous memory here. The fault is `LDG.E R2, desc[UR4][R2.64]`.
    let pointer = 0x7efc_d980_0000;
    let mut dump = DumpFile::read("host-pointer/gpu");
    dump.all(PARAMETERS).for_each(|parameters| put(&mut parameters.contents, 0, 8, pointer));
    dump.all(REGISTERS).for_each(|registers| put(&mut registers.contents, 12, 4, pointer >> 32));
    let crash = &with_host_core(&dump)["crash"];
    assert_eq!((address(&crash["address"]), &crash["why"]["code"]), (pointer, &json!("bad_pointer")));
}

#[test]
fn a_copys_range_follows_from_its_descriptor() {
    let crash = &show("tensor-rows-lineinfo-light")["crash"];
    let copy = &crash["gpu"]["copy"];
    let base = address(&copy["tensor"]["base"]);
    let tensor = json!({"base": "0x7f2290800000", "element": "float16", "dimensions": [4096, 1 << 26], "strides": [2, 8192], "box": [64, 8]});
    assert_eq!(
        (&copy["tensor"], &copy["coordinates"], &copy["bytes"]),
        (&tensor, &json!([128, 1 << 24]), &json!(1024))
    );
    let first = base + (8192 << 24) + 2 * 128;
    assert_eq!([&crash["address"], &copy["first"], &copy["last"]].map(address), [first, first, first + 7 * 8192 + 127]);
}

#[test]
fn a_later_copy_that_may_be_good_gives_no_address() {
    // The second of four copies is the bad one, and the registers hold the fourth.
    let crash = &show("tensor-ring-lineinfo-light")["crash"];
    assert!(crash["address"].is_null() || crash["gpu"]["copy"]["coordinates"] == json!([0, 1 << 24]), "{crash}");
    assert_ne!(crash["why"]["code"], "bad_pointer");
}

#[test]
fn the_wait_that_holds_up_the_others_comes_first() {
    let report = show("wait-bytes-lineinfo-shared");
    let figures = |wait: &Value| {
        (
            ranges(&wait["threads"]),
            ["arrivals", "missing_arrivals", "missing_bytes"].map(|field| wait[field].as_i64().unwrap()),
        )
    };
    let waits: Vec<_> = list(&report["crash"]["gpu"]["waits"]).iter().map(figures).collect();
    assert_eq!(waits, [("1/32-127".to_owned(), [1, 0, 512]), ("1/0".to_owned(), [96, 96, 0])]);
    assert_eq!(ranges(&report["crash"]["gpu"]["exited"]), "1/1-31");
    assert_eq!(frames(blamed(&report)).last().unwrap(), "feed:31");
    assert_eq!(blamed(&report)["activity"], "waiting_at_mbarrier");
}

#[test]
fn a_warp_that_has_run_on_past_a_barrier_is_shown_at_it() {
    let report = show("wait-registers-lineinfo-light");
    assert_eq!(
        (frames(blamed(&report)), &blamed(&report)["activity"]),
        (vec!["in_registers:66".to_owned()], &json!("waiting_at_barrier"))
    );
}

#[test]
fn a_kernel_that_is_only_slow_has_no_cause() {
    let crash = &show("wait-busy-lineinfo-shared")["crash"];
    assert_eq!(
        (&crash["summary"], &crash["why"]),
        (&json!("no fault: 64 GPU threads running, and 192 waiting"), &Value::Null)
    );
}

#[test]
fn a_warp_that_a_barrier_has_just_let_go_is_no_hang() {
    // nvdisasm has the kernel's `BAR.SYNC` at 0x100. The first warp is put back to just after it.
    let mut dump = DumpFile::read("wait-busy-lineinfo-shared");
    let lanes = dump.rows(LANES).filter(|lane| number(lane, 8, 8) < 0x1560);
    let moved = lanes.map(|lane| {
        put(lane, 0, 8, number(lane, 0, 8) - number(lane, 8, 8) + 0x110);
        put(lane, 8, 8, 0x110);
    });
    assert_eq!(moved.count(), 64);
    assert_eq!(dump.show()["crash"]["why"], Value::Null);
}

#[test]
fn no_text_blames_what_is_innocent() {
    for (name, innocent) in [
        ("local-G", "freed"),
        ("negative-bin-lineinfo-light", "overflow"),
        ("assert-callee-rdc-light", "1 with 1"),
        ("inlined-second-lineinfo-light", "with -1"),
        ("wait-quit-lineinfo-shared", "63 threads"),
    ] {
        let text = words(&show(name)["crash"]["why"]);
        assert!(!text.contains(innocent), "{name}: {text}");
    }
}

#[test]
fn a_hang_without_shared_memory_says_what_to_keep() {
    assert_contains(&support::stdout(&[&"show", &sample("wait-bytes-lineinfo-light")]), "skip_shared_memory");
}

#[test]
fn an_asserts_message_is_masked_and_leaves_the_signature_alone() {
    let mut dump = DumpFile::read("assert-message-lineinfo-light");
    let plain = dump.show();
    let secret = b"bad password=hunter2hunter2\0";
    dump.all(PARAMETERS).for_each(|parameters| parameters.contents[8..][..secret.len()].copy_from_slice(secret));
    let report = dump.show();
    assert_contains(report["crash"]["why"]["text"].as_str().unwrap(), "bad password=");
    assert!(!report.to_string().contains("hunter2"));
    assert_eq!(report["crash"]["signature"], plain["crash"]["signature"]);
}
