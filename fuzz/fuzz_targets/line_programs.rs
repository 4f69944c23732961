//! The line programs of cubins.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cudacore::fuzzing::cubin(input));
