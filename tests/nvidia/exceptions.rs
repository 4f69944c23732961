//! The driver's exception numbers, and what it says of them.

use serde_json::{Value, json};

use crate::dump_file::*;
use crate::support::{self, assert_contains};
use crate::{sample, show};

/// `atom-lineinfo-light`, as if the driver had given its fault this number.
fn raising(number: u64) -> Value {
    let mut dump = DumpFile::read("atom-lineinfo-light");
    for (kind, offset) in [(LANES, 32), (MULTIPROCESSORS, 8)] {
        let faulted = dump.rows(kind).filter(|row| self::number(row, offset, 4) != 0);
        faulted.for_each(|row| put(row, offset, 4, number));
    }
    dump.show()["crash"].take()
}

/// `CUDBGException_t` ends at 36.
#[test]
fn every_exception_of_the_header_has_a_name() {
    let unnamed: Vec<_> = (1..=37).filter(|&number| raising(number)["gpu"]["fault"] == "unrecognized").collect();
    assert_eq!(unnamed, [37]);
}

/// The signatures are those that release 0.1 gave.
#[test]
fn atomics_and_bulk_copies_are_named_and_keep_their_signatures() {
    for (number, fault, words, signature) in [
        (15, "non_migratable_system_atomic", "system-scope atomic on memory that cannot migrate", "v1-3a24312ccf09"),
        (16, "invalid_system_atomic", "system-scope atomic on memory that does not allow it", "v1-24f510c8fdf4"),
        (36, "tma_error", "error in a bulk copy (TMA)", "v1-2c541dd6ca02"),
    ] {
        let crash = raising(number);
        let found = json!([crash["gpu"]["fault"], crash["summary"], crash["location"]["line"], crash["signature"]]);
        assert_eq!(found, json!([fault, words, 9, signature]));
    }
}

/// As `strings` finds it in the dump.
const OF_STACK: &str =
    "Warp: 0, lane: 3 exceeds stack memory limit, stack pointer: 0x00fff988, allowed limit: 0x00fff9c0.";

fn message(dump: &DumpFile) -> Value {
    dump.show()["crash"]["gpu"]["driver_message"].take()
}

#[test]
fn the_drivers_own_words_are_shown_and_are_no_part_of_the_signature() {
    assert_contains(&support::stdout(&[&"show", &sample("stack-G")]), &format!("\n  The driver says: {OF_STACK}\n"));
    let mut dump = DumpFile::read("stack-G");
    assert_eq!(message(&dump), OF_STACK);
    assert_contains(message(&DumpFile::read("cluster-range-lineinfo-light")).as_str().unwrap(), "blockIdx(2,0,0)");
    // The row of r575.
    dump.resize_rows(MULTIPROCESSORS, 40);
    assert_eq!(message(&dump), Value::Null);
    assert_eq!(dump.show()["crash"]["signature"], show("stack-G")["crash"]["signature"]);
}

#[test]
fn the_drivers_words_outlast_the_warp_and_are_not_given_to_another_fault() {
    let mut exited = DumpFile::read("stack-G");
    exited.all(WARPS).for_each(|warps| warps.contents.clear());
    assert_eq!(message(&exited), OF_STACK);
    let mut other = DumpFile::read("stack-G");
    other.rows(LANES).filter(|lane| number(lane, 32, 4) != 0).for_each(|lane| put(lane, 32, 4, 6));
    assert_eq!(message(&other), Value::Null);
}
