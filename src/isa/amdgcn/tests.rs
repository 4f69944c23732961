//! The decoder against what `llvm-objdump` printed.

use super::Generation;
use super::decode::instructions;

#[test]
fn every_encoding_has_the_length_that_llvm_gives_it() {
    let listing =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/amd/instructions.txt")).unwrap();
    assert!(listing.lines().count() > 50);
    for line in listing.lines() {
        let mut fields = line.split(' ').take_while(|&field| field != "|");
        let all = [Generation::Gfx9, Generation::Gfx10, Generation::Gfx11, Generation::Gfx12];
        let name = fields.next().unwrap();
        let generation = all.into_iter().find(|generation| format!("{generation:?}") == name).unwrap();
        let code: Vec<_> = fields.flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes()).collect();
        let starts: Vec<_> = instructions(generation, &code.repeat(2)).map(|instruction| instruction.0).collect();
        assert_eq!(starts, [0, code.len()], "{line}");
    }
}
