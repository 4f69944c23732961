//! What `run --record` writes.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cudacore::fuzzing::record(input));
