//! The line programs of cubins and of host programs.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cudacore::fuzzing::line_programs(input));
