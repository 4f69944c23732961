//! The driver's exception numbers.

use serde_json::{Value, json};

use crate::dump_file::*;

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
