//! Saved JSON reports.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cudacore::fuzzing::saved_report(input));
