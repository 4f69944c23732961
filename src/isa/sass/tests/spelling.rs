//! The text of instructions, against nvdisasm's.

use std::cell::Cell;

use super::super::spell;
use super::{Origin, check_all, same};
use crate::isa::sass::{Generation, Operation};

#[test]
fn any_text_is_nvdisasms_and_nearly_every_access_has_one() {
    let [compiled, spelled, accesses, spelled_accesses] = [(); 4].map(|()| Cell::new(0));
    check_all(|line, origin| {
        let [sm, word, expected, _] = line.raw.split('\t').collect::<Vec<_>>()[..] else { unreachable!() };
        // Only the relocations of a cubin that is not loaded give these their names.
        if expected.contains("32@")
            || expected.contains("`(")
                && line.target().is_none()
                && !expected.contains(" `(-")
                && !expected.contains(" `(+")
        {
            return Ok(());
        }
        let (bits, generation) =
            (u128::from_str_radix(word, 16).unwrap(), Generation::of(sm.parse().unwrap()).unwrap());
        let place =
            |distance: i64| format!("`({}{:#x})", if distance < 0 { '-' } else { '+' }, distance.unsigned_abs());
        let text = spell(bits, generation, &place).map(|spelling| spelling.text);
        let is_access = matches!(line.instruction.operation, Operation::Access(_));
        let counts = [
            (&compiled, true),
            (&spelled, text.is_some()),
            (&accesses, is_access),
            (&spelled_accesses, is_access && text.is_some()),
        ];
        for (count, holds) in counts {
            count.set(count.get() + usize::from(holds && origin == Origin::Compiled));
        }
        // nvdisasm pads some operands with a space.
        text.map_or(Ok(()), |text| same(text.as_str(), &expected.replace(" ,", ",")))
    });
    let [compiled, spelled, accesses, spelled_accesses] =
        [compiled, spelled, accesses, spelled_accesses].map(Cell::into_inner);
    println!("{spelled} of {compiled} compiled instructions have text, and {spelled_accesses} of {accesses} accesses");
    assert!(spelled * 10 > compiled * 7 && spelled_accesses * 10 > accesses * 9);
}
