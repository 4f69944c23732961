//! Bulk copies and barriers, against nvdisasm's text.

use super::super::{BulkCopy, Extent, Mbarrier, MbarrierAction, NamedBarrier, Operation, Source};
use super::listing::{self, Line, register, source_operand};
use super::{COMPILED, Origin, check_all, same};

fn expected(line: &Line) -> Option<Operation> {
    let bracketed = |index: usize| register(line.operands.get(index)?.trim_matches(['[', ']']));
    let mbarrier = |action| {
        let operand = line.operands.iter().find(|text| text.starts_with('['))?;
        Some(Operation::Mbarrier(Mbarrier { address: listing::address(operand, false), action }))
    };
    let (writes_global, extent) = match line.mnemonic {
        "UTMALDG" | "UTMASTG" | "UTMAREDG" => {
            let is_store = line.mnemonic != "UTMALDG";
            (
                is_store,
                Extent::Tensor {
                    descriptor: bracketed(1)?,
                    coordinates: bracketed(0)?.plus(2 - u8::from(is_store)),
                    rank: line.modifiers[0].strip_suffix('D')?.parse().ok()?,
                    is_box: !["IM2COL", "GATHER4", "SCATTER4", "W", "W128"].iter().any(|mode| line.has(mode)),
                },
            )
        }
        "UBLKCP" | "UBLKRED" if line.modifiers[0] != line.modifiers[1] => {
            let is_store = line.modifiers[0] == "G";
            (is_store, Extent::Bytes { global: bracketed(usize::from(!is_store))?, size: bracketed(2)? })
        }
        "SYNCS" if line.has("PHASECHK") => return mbarrier(MbarrierAction::Test(source_operand(line.last_operand())?)),
        "SYNCS" if line.has("ARRIVE") => return mbarrier(MbarrierAction::Signal),
        "ARRIVES" => return mbarrier(MbarrierAction::Signal),
        "BAR" => {
            let threads = line
                .operands
                .get(1)
                .filter(|text| !text.contains('P'))
                .map_or(Some(Source::ZERO), |text| source_operand(text));
            return Some(Operation::NamedBarrier(NamedBarrier {
                id: source_operand(line.operands[0])?,
                threads: threads?,
            }));
        }
        _ => return None,
    };
    Some(Operation::BulkCopy(BulkCopy { writes_global, extent }))
}

#[test]
fn bulk_copies_and_barriers_match() {
    check_all(|line, origin| match line.instruction.operation {
        decoded @ (Operation::BulkCopy(_) | Operation::Mbarrier(_) | Operation::NamedBarrier(_)) => {
            same(Some(decoded), expected(line))
        }
        _ if origin == Origin::Mutated => Ok(()),
        _ => same(None, expected(line)),
    });
}

#[test]
fn the_fixture_has_each_copy_for_each_generation() {
    for sm in ["90", "100", "120"] {
        for mnemonic in ["UTMALDG", "UTMASTG", "UBLKCP", "SYNCS"] {
            let is_sample = |line: Line| {
                line.raw.starts_with(&format!("{sm}\t")) && line.mnemonic == mnemonic && expected(&line).is_some()
            };
            assert!(listing::parse(COMPILED).any(is_sample), "{mnemonic} for sm_{sm}");
        }
    }
}
