//! The integer arithmetic that addresses are made with, so that an overwritten one can be made again.

use std::cell::Cell;

use super::constants::{Source, straight_line_start};
use super::{DESTINATION, Instruction, PREDICATE_INPUT, PT, Predicate, Register, SOURCE_A, SOURCE_B, SOURCE_C, Writes};

/// Instructions looked at for one register.
const STEPS: usize = 4096;
/// Values that are worked out one from another.
const DEPTH: usize = 64;
const ZERO: Source = Source::Immediate(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Formula {
    /// `IADD3`, `VIADD`
    Add([Source; 3]),
    /// `IMAD`: the product of the first two, plus the third.
    Multiply([Source; 3]),
    /// `IMAD.WIDE`: the third and the result have 64 bits.
    MultiplyWide { operands: [Source; 3], signed: bool },
    /// `LEA`, `SHF.L`: one half of a shifted pair, plus `addend`. Without `high`, `low` is sign-extended.
    Shift { low: Source, high: Option<Source>, by: u32, upper_half: bool, addend: Source },
    /// `SHF.R.S32.HI` by 31.
    Sign(Source),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Sum {
    pub destination: Register,
    pub formula: Formula,
    pub carry_in: Option<Predicate>,
    pub carry_out: Option<Register>,
}

impl Instruction {
    /// The three sources. Forms that negate one are not decoded.
    fn sources(self) -> Option<[Source; 3]> {
        let register = |name: Option<Register>| name.map_or(ZERO, Source::Register);
        let form = self.bits(9, 3);
        let special = match form {
            1 | 3 | 5 | 6 | 7 if self.bit(63) => return None,
            _ if self.has_uniform_operand() != (form >= 6) => return None,
            1 => register(self.general(SOURCE_B)),
            2 | 4 => Source::Immediate(self.bits(32, 32).into()),
            3 | 5 => self.constant_operand()?,
            6 | 7 => register(self.uniform(SOURCE_B)),
            _ => return None,
        };
        let (first, other) = (register(self.general(SOURCE_A)), register(self.general(SOURCE_C)));
        (!self.bit(72)).then_some(if matches!(form, 2 | 3 | 7) {
            [first, other, special]
        } else {
            [first, special, other]
        })
    }

    /// `S2R` or `S2UR` of `threadIdx` or `blockIdx`: the destination, and a position in `Remains::indices`.
    fn as_index_read(self) -> Option<(Register, usize)> {
        let destination = match self.opcode() {
            0x919 => self.general(DESTINATION)?,
            0x9c3 => self.uniform(DESTINATION)?,
            _ => return None,
        };
        Some((destination, [0x21, 0x22, 0x23, 0x25, 0x26, 0x27].iter().position(|&name| name == self.bits(72, 8))?))
    }

    pub(super) fn as_sum(self) -> Option<Sum> {
        let operands @ [first, second, third] = self.sources().filter(|_| self.is_supported())?;
        let (extended, carry_out) = (self.bit(74), self.predicate(81).register());
        let carry_in = extended.then(|| self.predicate(PREDICATE_INPUT));
        let is_false = |predicate: Predicate| predicate.number == PT && predicate.negated;
        let has_one_carry = self.predicate(84).number == PT && (!extended || is_false(self.predicate(77)));
        let by = if let Source::Immediate(by @ ..32) = second { Some(by as u32) } else { None };
        let (formula, carry_in, carry_out) = match (self.operation(), self.bits(73, 8)) {
            (0x010, _) if !self.bit(75) && has_one_carry => (Formula::Add(operands), carry_in, carry_out),
            (0x036, 0) if self.sm >= 90 => (Formula::Add([first, second, ZERO]), None, None),
            (0x024, 0..4) => (Formula::Multiply(operands), carry_in, None),
            (0x025, 0..2) if carry_out.is_none() => {
                (Formula::MultiplyWide { operands, signed: self.bit(73) }, None, None)
            }
            (0x011, _) => {
                let (by, upper_half) = (self.bits(75, 5), self.bit(80));
                let high = if upper_half { Some(third).filter(|_| !self.bit(73)) } else { Some(ZERO) };
                (Formula::Shift { low: first, high, by, upper_half, addend: second }, carry_in, carry_out)
            }
            // SHF.L.U32 and SHF.L.U64.HI
            (0x019, mode @ (0x03 | 0x81)) => (
                Formula::Shift { low: first, high: Some(third), by: by?, upper_half: mode == 0x81, addend: ZERO },
                None,
                None,
            ),
            (0x019, 0x8a) if by == Some(31) => (Formula::Sign(third), None, None),
            _ => return None,
        };
        Some(Sum { destination: self.general(DESTINATION)?, formula, carry_in, carry_out })
    }
}

/// The straight line of code that leads to an instruction.
pub struct LeadUp {
    /// It ends with that instruction.
    line: Vec<Instruction>,
    /// For each index, what is written from there to the end.
    written_from: Vec<Writes>,
}

/// What is left of one lane, some time after it ran the line.
pub struct Remains<'a> {
    /// What has been written since.
    pub since: Writes,
    /// `threadIdx` and `blockIdx`.
    pub indices: [[u32; 3]; 2],
    /// A register's present value.
    pub register: &'a dyn Fn(Register) -> Option<u32>,
    /// The word at an offset of a constant bank.
    pub constant: &'a dyn Fn(u8, u64) -> Option<u32>,
}

impl LeadUp {
    /// `code` is a whole function, and `index` lies in it.
    pub fn to(code: &[Instruction], index: usize) -> Self {
        const LONGEST: usize = 512;
        let line = code[straight_line_start(code, index).max(index.saturating_sub(LONGEST))..=index].to_vec();
        let mut written_from: Vec<_> = line.iter().map(|instruction| instruction.changes()).collect();
        (1..line.len())
            .rev()
            .for_each(|index| written_from[index - 1] = written_from[index - 1].union(written_from[index]));
        Self { line, written_from }
    }

    /// What `register` held when the last instruction ran: as it is now, or else worked out again.
    pub fn value(&self, register: Register, remains: &Remains<'_>) -> Option<u32> {
        Replay { lead_up: self, remains, steps: Cell::new(0) }.register(register, self.line.len() - 1, 0)
    }
}

struct Replay<'a> {
    lead_up: &'a LeadUp,
    remains: &'a Remains<'a>,
    steps: Cell<usize>,
}

impl Replay<'_> {
    /// The value just before `index` ran.
    fn register(&self, register: Register, index: usize, depth: usize) -> Option<u32> {
        if !self.lead_up.written_from[index].may_write(register) && !self.remains.since.may_write(register) {
            return (self.remains.register)(register);
        }
        let setter =
            self.lead_up.line[..index].iter().rposition(|instruction| instruction.changes().may_write(register))?;
        self.steps.set(self.steps.get() + index - setter);
        let instruction = self.lead_up.line[setter];
        (depth < DEPTH && self.steps.get() < STEPS && instruction.guard().is_none()).then_some(())?;
        if let Some(copy) = instruction.as_move() {
            let word = (0..copy.count).find(|&word| copy.destination.plus(word) == register)?;
            return self.source(copy.source, word, setter, depth + 1);
        }
        if let Some((destination, position)) = instruction.as_index_read() {
            return (destination == register).then(|| self.remains.indices.as_flattened()[position]);
        }
        let sum = instruction.as_sum()?;
        let (result, is_wide) =
            (self.sum(sum, setter, depth + 1)?, matches!(sum.formula, Formula::MultiplyWide { .. }));
        let upper = (result >> 32) as u32;
        match register {
            _ if register == sum.destination => Some(result as u32),
            _ if is_wide && register == sum.destination.plus(1) => Some(upper),
            _ => (Some(register) == sum.carry_out && upper <= 1).then_some(upper),
        }
    }

    fn source(&self, source: Source, word: u8, index: usize, depth: usize) -> Option<u32> {
        match source {
            Source::Immediate(value) => Some(value.checked_shr(32 * u32::from(word))? as u32),
            Source::Register(register) => self.register(register.plus(word), index, depth),
            Source::Constant { bank, address } => {
                let start = address.evaluate(|register| self.register(register, index, depth))?;
                (self.remains.constant)(bank, start + 4 * u64::from(word))
            }
        }
    }

    /// The result, with any carry above its low 32 bits.
    fn sum(&self, sum: Sum, index: usize, depth: usize) -> Option<u64> {
        let word = |source, word| self.source(source, word, index, depth).map(u64::from);
        let signed = |value: u64| value as i32 as u64;
        let result = match sum.formula {
            Formula::Add([a, b, c]) => word(a, 0)? + word(b, 0)? + word(c, 0)?,
            Formula::Multiply([a, b, c]) => (word(a, 0)? * word(b, 0)?).wrapping_add(word(c, 0)?),
            // How a 32-bit immediate is extended has not been seen.
            Formula::MultiplyWide { operands: [_, _, Source::Immediate(1..)], .. } => return None,
            Formula::MultiplyWide { operands: [a, b, c], signed: is_signed } => {
                let factor = |source| word(source, 0).map(|value| if is_signed { signed(value) } else { value });
                factor(a)?.wrapping_mul(factor(b)?).wrapping_add(word(c, 1)? << 32 | word(c, 0)?)
            }
            Formula::Shift { low, high, by, upper_half, addend } => {
                let pair = match high {
                    _ if !upper_half => word(low, 0)?,
                    Some(high) => word(high, 0)? << 32 | word(low, 0)?,
                    None => signed(word(low, 0)?),
                };
                ((pair << by) >> (32 * u32::from(upper_half)) & 0xffff_ffff) + word(addend, 0)?
            }
            Formula::Sign(source) => signed(word(source, 0)?) >> 32,
        };
        let carry = sum.carry_in.map_or(Some(false), |carry| {
            let value = carry.register().map_or(Some(1), |register| self.register(register, index, depth))?;
            Some((value != 0) != carry.negated)
        })?;
        Some(result.wrapping_add(carry.into()))
    }
}
