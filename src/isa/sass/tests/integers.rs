//! Reads integer arithmetic and comparisons out of nvdisasm's text.

use super::super::{
    Combination, Comparison, Formula, Integer, Predicate, PredicateLogic, Relation, Sign, Source, Term,
};
use super::listing::{Line, number, register, source_operand};

fn predicate(text: &str) -> Option<Predicate> {
    let number = match text.trim_start_matches(['!', 'U']).strip_prefix('P')? {
        "T" => 7,
        digit => digit.parse().ok()?,
    };
    Some(Predicate { number, negated: text.starts_with('!'), uniform: text.contains('U') })
}

fn term(text: &str, wide: bool) -> Option<Term> {
    let (sign, source) = match text.split_at(1) {
        ("-", rest) if !rest.starts_with('0') => (Sign::Negated, rest),
        ("~", rest) => (Sign::Inverted, rest),
        _ => (Sign::Plain, text),
    };
    let source = match source_operand(source.trim_end_matches(".64"))? {
        Source::Immediate(value) if !wide => Source::Immediate(value & 0xffff_ffff),
        other => other,
    };
    Some(Term { source, sign })
}

impl Line<'_> {
    pub fn as_integer(&self) -> Option<Integer> {
        let known = ["IADD", "IMAD", "LEA", "SHF", "LOP3", "SEL", "IMNMX", "VI", "IABS", "PRMT", "SGXT"];
        known.iter().find(|name| self.mnemonic.trim_start_matches('U').starts_with(**name))?;
        // LOP3 names its predicate first.
        let operands = &self.operands[usize::from(predicate(self.operands[0]).is_some())..];
        let (destination, rest) = (register(operands[0]), &operands[1..]);
        let results: Vec<_> = rest.iter().map_while(|text| predicate(text)).collect();
        let values = rest[results.len()..].iter().take_while(|text| predicate(text).is_none());
        let terms: Vec<_> = values.map(|text| term(text, self.has("64"))).collect::<Option<_>>()?;
        let inputs: Vec<_> = rest[results.len() + terms.len()..].iter().filter_map(|text| predicate(text)).collect();
        let (signed, upper_half, zero) = (!self.has("U32") && !self.has("U64"), self.has("HI"), Term::ZERO);
        let number = |term: Term| if let Source::Immediate(value) = term.source { Some(value) } else { None };
        let shift_add = |by| Some(Formula::ShiftAdd { by: number(by)? as u32, upper_half, extends: self.has("SX32") });
        let add = if self.has("64") { Formula::AddWide } else { Formula::Add };
        let is_whole = self.modifiers.iter().all(|modifier| matches!(*modifier, "U32" | "S32" | "32"));
        let extreme = || Some(Formula::Extreme { least: *inputs.first()?, signed });
        let (formula, terms) = match (self.mnemonic.trim_start_matches('U'), &terms[..]) {
            ("IADD3", &[a, b, c]) => (add, [a, b, c]),
            ("IADD", &[a, b]) => (add, [a, b, zero]),
            ("VIADD", &[a, b]) if is_whole => (add, [a, b, zero]),
            ("IMAD", &[a, b, c]) if self.has("WIDE") => (Formula::MultiplyWide { signed }, [a, b, c]),
            ("IMAD", &[a, b, c]) if upper_half => (Formula::MultiplyHigh { signed }, [a, b, c]),
            ("IMAD", &[a, b, c]) => (Formula::Multiply, [a, b, c]),
            ("LEA", &[a, b, by]) => (shift_add(by)?, [a, b, zero]),
            ("LEA", &[a, b, c, by]) => (shift_add(by)?, [a, b, c]),
            ("SHF", &[a, b, c]) => {
                let bits = if self.has("U64") || self.has("S64") { 64 } else { 32 };
                (Formula::Funnel { right: self.has("R"), signed, bits, wraps: self.has("W"), upper_half }, [a, b, c])
            }
            ("LOP3", &[a, b, c, table]) => (Formula::Logic(number(table)? as u8), [a, b, c]),
            ("SEL", &[a, b]) if is_whole => (Formula::Select(*inputs.first()?), [a, b, zero]),
            ("IMNMX" | "VIMNMX", &[a, b]) if is_whole => (extreme()?, [a, b, zero]),
            ("VIADDMNMX", &[a, c, b]) if is_whole => (extreme()?, [a, b, c]),
            ("IABS", &[b]) => (Formula::Absolute, [zero, b, zero]),
            ("PRMT", &[a, b, c]) if is_whole => (Formula::Permute, [a, b, c]),
            ("SGXT", &[a, b]) if is_whole => (Formula::Extend { signed }, [a, b, zero]),
            _ => return None,
        };
        let carries = !matches!(formula, Formula::Extreme { .. });
        let carries_out = [0, 1].map(|index| results.get(index).filter(|_| carries)?.register());
        let tests_result = matches!(formula, Formula::Logic(_))
            && !self.has("PAND")
            && self.last_operand().ends_with("PT")
            && self.last_operand().starts_with('!');
        let carries_out =
            if tests_result { [predicate(self.operands[0]).and_then(Predicate::register), None] } else { carries_out };
        let carries_in = [0, 1].map(|index| inputs.get(index).filter(|_| self.has("X"))?.unless_always_false());
        Some(Integer { destination, formula, terms, carries_in, carries_out })
    }

    pub fn as_predicate_logic(&self) -> Option<PredicateLogic> {
        let &[destination, "PT" | "UPT", a, b, c, table, _] = &self.operands[..] else { return None };
        let (inputs, table) = ([predicate(a)?, predicate(b)?, predicate(c)?], number(table)? as u8);
        Some(PredicateLogic { destination: register(destination)?, inputs, table })
            .filter(|_| self.mnemonic.ends_with("PLOP3"))
    }

    pub fn as_comparison(&self) -> Option<Comparison> {
        let (&[destination, "PT" | "UPT", a, b, other, ref lower @ ..], "ISETP" | "UISETP") =
            (&self.operands[..], self.mnemonic)
        else {
            return None;
        };
        let holds_for = |names: [&str; 4]| names.contains(&self.modifiers[0]);
        let wide = self.has("U64") || self.has("S64");
        let combinations = [("AND", Combination::And), ("OR", Combination::Or), ("XOR", Combination::Xor)];
        Some(Comparison {
            destination: register(destination)?,
            operands: [term(a, wide)?.source, term(b, wide)?.source],
            relation: Relation {
                less: holds_for(["LT", "LE", "NE", "T"]),
                equal: holds_for(["EQ", "LE", "GE", "T"]),
                greater: holds_for(["GT", "GE", "NE", "T"]),
            },
            signed: !self.has("U32") && !self.has("U64"),
            wide,
            lower_halves: predicate(lower.first().unwrap_or(&"PT")).filter(|_| self.has("EX")),
            combination: combinations.into_iter().find(|entry| self.has(entry.0))?.1,
            other: predicate(other)?,
        })
    }
}
