//! The integer arithmetic that addresses are made with, so that an overwritten one can be made again.

use std::cell::Cell;

use super::constants::Source;
use super::{
    DESTINATION, Instruction, KnownValues, PREDICATE_INPUT, PT, Predicate, Register, SOURCE_A, SOURCE_B, SOURCE_C,
    Writes,
};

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
    /// A register of the kind that the instruction works on.
    fn operand(self, start: u32) -> Option<Register> {
        if self.runs_on_uniform_datapath() { self.uniform(start) } else { self.general(start) }
    }

    /// The three sources. Forms that negate one are not decoded.
    fn sources(self) -> Option<[Source; 3]> {
        let register = |name: Option<Register>| name.map_or(ZERO, Source::Register);
        let (form, uniform) = (self.bits(9, 3), self.runs_on_uniform_datapath());
        let special = match form {
            1 | 3 | 5 | 6 | 7 if self.bit(63) => return None,
            _ if self.has_uniform_operand() != (form >= 6 || uniform) => return None,
            3 | 5..=7 if uniform => return None,
            1 => register(self.operand(SOURCE_B)),
            2 | 4 => Source::Immediate(self.bits(32, 32).into()),
            3 | 5 => self.constant_operand()?,
            6 | 7 => register(self.uniform(SOURCE_B)),
            _ => return None,
        };
        let (first, other) = (register(self.operand(SOURCE_A)), register(self.operand(SOURCE_C)));
        (!self.bit(72)).then_some(if matches!(form, 2 | 3 | 7) {
            [first, other, special]
        } else {
            [first, special, other]
        })
    }

    /// `S2R` or `S2UR` of `threadIdx` or `blockIdx`: the destination, and a position in `SurvivingState::indices`.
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
        let uniform = self.runs_on_uniform_datapath();
        let carry = |start| Predicate { uniform, ..self.predicate(start) };
        let (extended, carry_out) = (self.bit(74), carry(81).register());
        let carry_in = extended.then(|| carry(PREDICATE_INPUT));
        // The uniform forms of these are laid out like the others.
        let is_twin = matches!(self.operation(), 0x090 | 0x091 | 0x099 | 0x0a4 | 0x0a5);
        let operation = self.operation() - if is_twin { 0x080 } else { 0 };
        let is_false = |predicate: Predicate| predicate.number == PT && predicate.negated;
        let has_one_carry = self.predicate(84).number == PT && (!extended || is_false(self.predicate(77)));
        let by = if let Source::Immediate(by @ ..32) = second { Some(by as u32) } else { None };
        let (formula, carry_in, carry_out) = match (operation, self.bits(73, 8)) {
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
        Some(Sum { destination: self.operand(DESTINATION)?, formula, carry_in, carry_out })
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
pub struct SurvivingState<'a> {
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
    /// `line` is entered only at its start, and is not empty.
    pub(super) fn of(line: &[Instruction]) -> Self {
        const LONGEST: usize = 512;
        let line = line[line.len().saturating_sub(LONGEST)..].to_vec();
        let mut written_from: Vec<_> = line.iter().map(|instruction| instruction.changes()).collect();
        (1..line.len())
            .rev()
            .for_each(|index| written_from[index - 1] = written_from[index - 1].union(written_from[index]));
        Self { line, written_from }
    }

    /// What `register` held when the last instruction ran: as it is now, or else worked out again.
    pub fn value(&self, register: Register, surviving: &SurvivingState<'_>) -> Option<u32> {
        Replay { lead_up: self, surviving, steps: Cell::new(0), strict: false }.register(
            register,
            self.line.len() - 1,
            0,
        )
    }

    /// The constants in registers when the last instruction ran.
    pub fn known_values(&self) -> KnownValues {
        KnownValues::before(&self.line, self.line.len() - 1)
    }

    /// Whether a lane that ran the last instruction also ran the one `distance` before it.
    pub(super) fn ran_before_last(&self, distance: usize) -> bool {
        (self.line.len() - 1).checked_sub(distance).is_some_and(|index| self.runs(index))
    }

    fn runs(&self, index: usize) -> bool {
        let (last, Some(guard)) = (self.line.len() - 1, self.line[index].guard()) else { return true };
        let is_kept = |register| self.line[index..last].iter().all(|between| !between.writes().may_write(register));
        self.line[last].guard() == Some(guard) && guard.register().is_some_and(is_kept)
    }

    /// Whether a register lacks what the line would have left in it. The lane did not run the last instruction then.
    pub fn is_refuted(&self, surviving: &SurvivingState<'_>) -> bool {
        const WITNESSES: usize = 16;
        let differs = |index: usize, register: Register| {
            let is_kept = !self.written_from[index + 1].may_write(register) && !surviving.since.may_write(register);
            if !is_kept || !matches!(register, Register::General(_)) || !self.runs(index) {
                return None;
            }
            let replay = Replay { lead_up: self, surviving, steps: Cell::new(0), strict: true };
            Some(replay.result(register, index, 0)? != (surviving.register)(register)?)
        };
        (0..self.line.len() - 1).rev().take(WITNESSES).any(|index| {
            let instruction = self.line[index];
            let first =
                instruction.as_move().map(|copy| copy.destination).or(instruction.as_sum().map(|sum| sum.destination));
            first
                .into_iter()
                .flat_map(|first| [first, first.plus(1)])
                .any(|register| differs(index, register) == Some(true))
        })
    }
}

struct Replay<'a> {
    lead_up: &'a LeadUp,
    surviving: &'a SurvivingState<'a>,
    steps: Cell<usize>,
    /// Distrusts uniform registers, which lanes on other branches write too, and a 0 that a relocation may replace.
    strict: bool,
}

impl Replay<'_> {
    /// The value just before `index` ran.
    fn register(&self, register: Register, index: usize, depth: usize) -> Option<u32> {
        let is_doubted = self.strict && matches!(register, Register::Uniform(_) | Register::UniformPredicate(_));
        if !is_doubted
            && !self.lead_up.written_from[index].may_write(register)
            && !self.surviving.since.may_write(register)
        {
            return (self.surviving.register)(register);
        }
        let setter =
            self.lead_up.line[..index].iter().rposition(|instruction| instruction.changes().may_write(register))?;
        self.steps.set(self.steps.get() + index - setter);
        if depth >= DEPTH || self.steps.get() >= STEPS || !self.lead_up.runs(setter) {
            return None;
        }
        self.result(register, setter, depth)
    }

    /// What the instruction at `setter` put in `register`.
    fn result(&self, register: Register, setter: usize, depth: usize) -> Option<u32> {
        let instruction = self.lead_up.line[setter];
        if let Some(copy) = instruction.as_move() {
            if self.strict && copy.source == ZERO {
                return None;
            }
            let word = (0..copy.count).find(|&word| copy.destination.plus(word) == register)?;
            return self.source(copy.source, word, setter, depth + 1);
        }
        if let Some((destination, position)) = instruction.as_index_read() {
            return (destination == register).then(|| self.surviving.indices.as_flattened()[position]);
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
                (self.surviving.constant)(bank, start + 4 * u64::from(word))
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
