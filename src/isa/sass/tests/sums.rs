//! Reads address arithmetic out of nvdisasm's text.

use super::super::Predicate;
use super::super::arithmetic::{Formula, Sum};
use super::super::constants::Source;
use super::listing::{Line, register, source_operand};

const ZERO: Source = Source::Immediate(0);

fn predicate(text: &str) -> Option<Predicate> {
    let number = match text.trim_start_matches(['!', 'U']).strip_prefix('P')? {
        "T" => 7,
        digit => digit.parse().ok()?,
    };
    Some(Predicate { number, negated: text.starts_with('!'), uniform: text.contains('U') })
}

impl Line<'_> {
    pub fn as_sum(&self) -> Option<Sum> {
        let rest = &self.operands[1..];
        let carries_out: Vec<_> = rest.iter().map_while(|text| predicate(text)).collect();
        let values = rest[carries_out.len()..].iter().take_while(|text| predicate(text).is_none());
        let word = |text: &&str| match source_operand(text)? {
            Source::Immediate(value) => Some(Source::Immediate(value & 0xffff_ffff)),
            other => Some(other),
        };
        let sources: Vec<_> = values.map(word).collect::<Option<_>>()?;
        let carries_in: Vec<_> =
            rest[carries_out.len() + sources.len()..].iter().filter_map(|text| predicate(text)).collect();
        let shift = |low, high, by: u64, addend| Formula::Shift {
            low,
            high,
            by: by as u32,
            upper_half: self.has("HI"),
            addend,
        };
        let formula = match (self.mnemonic.trim_start_matches('U'), &self.modifiers[..], &sources[..]) {
            ("IADD3", [] | ["X"], &[a, b, c]) => Formula::Add([a, b, c]),
            ("VIADD", [], &[a, b]) => Formula::Add([a, b, ZERO]),
            ("IMAD", ["WIDE"] | ["WIDE", "U32"], &[a, b, c]) => {
                Formula::MultiplyWide { operands: [a, b, c], signed: !self.has("U32") }
            }
            ("IMAD", _, &[a, b, c]) if !self.has("HI") && !self.has("WIDE") => Formula::Multiply([a, b, c]),
            ("LEA", _, &[low, addend, Source::Immediate(by)]) => {
                shift(low, (!self.has("SX32")).then_some(ZERO), by, addend)
            }
            ("LEA", _, &[low, addend, high, Source::Immediate(by)]) => shift(low, Some(high), by, addend),
            ("SHF", ["L", "U32"] | ["L", "U64", "HI"], &[low, Source::Immediate(by), high]) => {
                shift(low, Some(high), by, ZERO)
            }
            ("SHF", ["R", "S32", "HI"], &[_, Source::Immediate(31), value]) => Formula::Sign(value),
            _ => return None,
        };
        let has_second_carry = carries_out.get(1).is_some_and(|carry| carry.register().is_some())
            || carries_in.get(1).is_some_and(|carry| carry.register().is_some() || !carry.negated);
        let carry_out = carries_out.first().and_then(|carry| carry.register());
        let sum =
            Sum { destination: register(self.operands[0])?, formula, carry_in: carries_in.first().copied(), carry_out };
        (!has_second_carry).then_some(sum)
    }
}
