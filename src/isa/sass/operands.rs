//! Where an instruction takes a value from, and how an address is formed.

use super::registers::Register;
use super::word::Word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Immediate(u64),
    Register(Register),
    Constant { bank: u8, address: Address },
}

impl Source {
    pub const ZERO: Self = Self::Immediate(0);

    /// RZ and URZ are given as `None`.
    pub(super) fn of(register: Option<Register>) -> Self {
        register.map_or(Self::ZERO, Self::Register)
    }

    pub(super) fn immediate(word: Word) -> Self {
        Self::Immediate(word.bits(32, 32).into())
    }

    /// `c[bank][offset]` as an operand of arithmetic.
    pub(super) fn constant(word: Word) -> Option<Self> {
        let offset = word.signed(40, 14) * 4;
        // With a uniform register, the bank is chosen at run time.
        (offset >= 0 && !word.has_uniform_operand())
            .then(|| Self::Constant { bank: word.bits(54, 5) as u8, address: Address::narrow(None, None, offset) })
    }
}

/// A register that contributes to an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Holds the value, or its low half.
    pub low: Register,
    /// Holds the high half of a 64-bit value. Without it the value is zero-extended.
    pub high: Option<Register>,
}

impl Operand {
    pub(super) fn new(low: Option<Register>, wide: bool) -> Option<Self> {
        low.map(|low| Self { low, high: wide.then(|| low.plus(1)) })
    }
}

/// `base * scale + uniform + offset`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// The lane's own part. `None` is RZ: every lane has the same address.
    pub base: Option<Operand>,
    /// 1, or 4, 8 or 16 for shared memory.
    pub scale: u8,
    /// A uniform register that is added. A descriptor (`desc[URn]`) is not, and is left out.
    pub uniform: Option<Operand>,
    /// In bytes.
    pub offset: i64,
    /// The sum has 64 bits. Otherwise it wraps at 32.
    pub wide: bool,
}

impl Address {
    pub(super) fn narrow(base: Option<Register>, uniform: Option<Register>, offset: i64) -> Self {
        Self { base: Operand::new(base, false), scale: 1, uniform: Operand::new(uniform, false), offset, wide: false }
    }

    /// With no register, nvdisasm reads the offset as unsigned in some forms and signed in others.
    pub(super) fn unless_ambiguous(self) -> Option<Self> {
        (self.offset >= 0 || self.registers().next().is_some()).then_some(self)
    }

    /// Every register that the address depends on.
    pub fn registers(&self) -> impl Iterator<Item = Register> + use<> {
        let operands = self.base.into_iter().chain(self.uniform);
        operands.flat_map(|operand| [operand.low].into_iter().chain(operand.high))
    }

    /// The address in one lane, or `None` if `read` lacks a register.
    pub fn evaluate(&self, read: impl Fn(Register) -> Option<u32>) -> Option<u64> {
        let value = |operand: Option<Operand>| {
            operand.map_or(Some(0), |Operand { low, high }| {
                Some(u64::from(high.map_or(Some(0), &read)?) << 32 | u64::from(read(low)?))
            })
        };
        let sum = value(self.base)?
            .wrapping_mul(self.scale.into())
            .wrapping_add(value(self.uniform)?)
            .wrapping_add_signed(self.offset);
        Some(if self.wide { sum } else { sum & 0xffff_ffff })
    }
}
