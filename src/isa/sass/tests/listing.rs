//! Reads the expected answers out of nvdisasm's text, without the decoder's help.

use super::super::operands::Operand;
use super::super::{Address, Generation, Instruction, Move, Predicate, Register, Source};

/// One line of a fixture.
pub struct Line<'a> {
    pub raw: &'a str,
    pub instruction: Instruction,
    pub guard: Option<&'a str>,
    pub mnemonic: &'a str,
    pub modifiers: Vec<&'a str>,
    pub operands: Vec<&'a str>,
    /// The registers that nvdisasm's life ranges show as assigned.
    pub assigned: Vec<Register>,
}

pub fn parse(fixture: &str) -> impl Iterator<Item = Line<'_>> {
    let lines = fixture.lines().filter(|line| !line.starts_with('#'));
    lines.map(|raw| {
        let [sm, word, text, assigned] = raw.split('\t').collect::<Vec<_>>()[..] else {
            panic!("not four columns: {raw}");
        };
        let (guard, text) = match text.strip_prefix('@').and_then(|t| t.split_once(' ')) {
            Some((guard, text)) => (Some(guard), text),
            None => (None, text),
        };
        let (name, operands) = text.split_once(' ').unwrap_or((text, ""));
        let mut modifiers: Vec<_> = name.split('.').collect();
        let sm = sm.parse().unwrap();
        Line {
            raw,
            instruction: Instruction::decode(u128::from_str_radix(word, 16).unwrap(), Generation::of(sm).unwrap()),
            guard,
            mnemonic: modifiers.remove(0),
            modifiers,
            operands: operands.split(", ").map(|operand| operand.trim_end_matches(".reuse")).collect(),
            assigned: assigned.split(',').filter_map(register).collect(),
        }
    })
}

pub fn register(name: &str) -> Option<Register> {
    let (prefix, number) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
    let number = number.parse().ok()?;
    match prefix {
        "R" => Some(Register::General(number)),
        "UR" => Some(Register::Uniform(number)),
        "P" => Some(Register::Predicate(number)),
        "UP" => Some(Register::UniformPredicate(number)),
        _ => None,
    }
}

pub fn number(text: &str) -> Option<i64> {
    let digits = text.trim_start_matches(['+', '-']).strip_prefix("0x")?;
    let magnitude = u64::from_str_radix(digits, 16).ok()? as i64;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Parses the last brackets of `desc[UR4][R2.64+0x10]`, `c[0x4][R0]` or `[R1.X4+UR5]`.
pub fn address(operand: &str, wide: bool) -> Address {
    let (_, terms) = operand.trim_end_matches(']').rsplit_once('[').unwrap();
    let mut address = Address { base: None, scale: 1, uniform: None, offset: 0, wide };
    for term in terms.split('+') {
        let (name, suffix) = term.split_once('.').unwrap_or((term, ""));
        if let (Some(scale), false) = (suffix.strip_prefix('X'), name == "RZ") {
            address.scale = scale.parse().unwrap();
        }
        let operand = |low: Register| Operand { low, high: (wide && suffix != "U32").then(|| low.plus(1)) };
        match register(name) {
            Some(low @ Register::General(_)) => address.base = Some(operand(low)),
            Some(low) => address.uniform = Some(operand(low)),
            None if name.ends_with("RZ") => {}
            None => address.offset = number(term).unwrap(),
        }
    }
    address
}

pub fn bank(operand: &str) -> Option<u8> {
    Some(number(operand.strip_prefix("c[")?.split_once(']')?.0)? as u8)
}

/// The encoding of a half-precision number, found by trying them all.
fn half(text: &str) -> Option<u64> {
    let magnitude = match text.trim_start_matches(['+', '-']).trim() {
        "INF" => 65536.0,
        digits => digits.parse::<f64>().ok()?,
    };
    let value = |bits: u64| match bits >> 10 {
        0 => bits as f64 / 2f64.powi(24),
        exponent => (1024 + (bits & 1023)) as f64 * 2f64.powi(exponent as i32 - 25),
    };
    let bits = (0..=0x7c00).find(|&bits| value(bits) == magnitude)?;
    Some(bits | u64::from(text.starts_with('-')) << 15)
}

impl Line<'_> {
    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    pub fn last_operand(&self) -> &str {
        self.operands.last().unwrap()
    }

    /// The distance to the label in `` `(+0x40) ``.
    pub fn target(&self) -> Option<i64> {
        number(self.last_operand().strip_prefix("`(")?.strip_suffix(')')?)
    }

    /// A predicate after the address.
    pub fn condition(&self) -> Option<Predicate> {
        let text = self.last_operand();
        let number = text.trim_start_matches('!').strip_prefix('P')?;
        Some(Predicate { number: number.parse().unwrap_or(7), negated: text.starts_with('!'), uniform: false })
    }

    pub fn width(&self) -> u32 {
        if matches!(self.mnemonic, "LDSM" | "STSM") {
            return 16;
        }
        let bits = self.modifiers.iter().find_map(|modifier| {
            let size = modifier.trim_start_matches(['U', 'S', 'B', 'F']);
            let (bits, count) = size.split_once('x').unwrap_or((size, "1"));
            Some(bits.parse::<u32>().ok()? * count.parse::<u32>().ok()?)
        });
        bits.unwrap_or(32) / 8
    }

    /// The copy that this line makes, if it is of a kind that the decoder should follow.
    pub fn as_move(&self) -> Option<Move> {
        let mut count = 1 + u8::from(self.has("64"));
        let source = match (self.mnemonic, &self.operands[1..]) {
            ("R2UR", [source]) if self.operands[0].starts_with('U') => source_operand(source)?,
            ("R2UR", [destination, source]) if self.modifiers.is_empty() => {
                return Some(Move { destination: register(destination)?, source: source_operand(source)?, count: 1 });
            }
            ("MOV" | "UMOV", [source]) | ("IMAD", ["RZ" | "-RZ", _, source]) => {
                if self.has("WIDE") || self.has("HI") {
                    return None;
                }
                source_operand(source)?
            }
            ("LDC" | "ULDC" | "LDCU", [source]) if self.width() >= 4 => {
                count = (self.width() / 4) as u8;
                source_operand(source)?
            }
            ("CS2R", ["SRZ"]) => {
                count = 2 - u8::from(self.has("32"));
                Source::Immediate(0)
            }
            ("HFMA2", ["-RZ", "RZ", high, low]) if self.modifiers.iter().all(|&m| m == "MMA") => {
                Source::Immediate(half(high)? << 16 | half(low)?)
            }
            _ => return None,
        };
        let source = match source {
            Source::Immediate(value) if count == 1 => Source::Immediate(value & 0xffff_ffff),
            other => other,
        };
        Some(Move { destination: register(self.operands[0])?, source, count })
    }
}

pub fn source_operand(text: &str) -> Option<Source> {
    if let Some(bank) = bank(text) {
        return Some(Source::Constant { bank, address: address(text, false) });
    }
    // Half of a symbol's address is 0 until it is relocated.
    if matches!(text, "RZ" | "URZ") || text.starts_with("32@") {
        return Some(Source::Immediate(0));
    }
    let immediate = number(text).map(|value| Source::Immediate(value as u64));
    immediate.or(register(text).map(Source::Register))
}
