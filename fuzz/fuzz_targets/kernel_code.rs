//! NVIDIA's instructions: the decoder, the slicer and the rules that rest on them.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| cudacore::fuzzing::kernel_code(input));
