//! The expressions of `print`.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &str| cudacore::fuzzing::expression(input));
