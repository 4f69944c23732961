//! The many spellings of a copy, and reads of the special registers.

use super::Operation;
use super::operands::Source;
use super::registers::Register;
use super::word::{DESTINATION, Generation, SOURCE_A, SOURCE_B, SOURCE_C, Word};

/// A copy of `count` words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Move {
    pub destination: Register,
    pub source: Source,
    pub count: u8,
}

/// The axes count from 0 for x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpecialRegister {
    Lane,
    Thread(u8),
    Block(u8),
    /// The block's rank in its cluster.
    Rank,
}

fn copy(word: Word, source: Source, count: u8) -> Option<Operation> {
    Some(Operation::Move(Move { destination: word.register(DESTINATION)?, source, count }))
}

/// The registers that `MOV` or `UMOV` sets. sm_120 has 64-bit forms.
pub(super) fn width(word: Word) -> u8 {
    1 + u8::from(match word.form() {
        2 => true,
        1 | 6 => word.is_from(Generation::Sm120) && word.bit(80),
        _ => false,
    })
}

pub(super) fn plain(word: Word) -> Option<Operation> {
    let source = match (word.form(), word.is_uniform) {
        (2, _) => Source::Immediate(word.signed(24, 64) as u64),
        // It can be limited to some lanes of each quad.
        (_, false) if word.bits(72, 4) != 0xf => return None,
        (1, false) => Source::of(word.general(SOURCE_B)),
        (4, _) => Source::immediate(word),
        (5, false) => Source::constant(word)?,
        (6, _) => Source::of(word.uniform(SOURCE_B)),
        _ => return None,
    };
    copy(word, source, width(word))
}

/// `IMAD` with a product of zero, unless the addend is negated.
pub(super) fn zero_product(word: Word) -> Option<Operation> {
    // These two bits add a carry, and turn the operation into a carry-less `IMUL`.
    if word.general(SOURCE_A).is_some() || word.bit(74) || word.bit(76) {
        return None;
    }
    let source = match word.form() {
        1 if !word.bit(75) => Source::of(word.general(SOURCE_C)),
        2 => Source::immediate(word),
        3 if !word.bit(63) => Source::constant(word)?,
        7 if !word.bit(63) => Source::of(word.uniform(SOURCE_B)),
        _ => return None,
    };
    copy(word, source, 1)
}

/// `HFMA2`: `-RZ * RZ + x` with no modifier is `x` bit for bit, unless a half of it is a NaN.
pub(super) fn two_halves(word: Word) -> Option<Operation> {
    let is_nan = |start| word.bits(start, 15) > 0x7c00;
    let is_plain = word.form() == 2 && word.bits(72, 15) == 1 && !is_nan(32) && !is_nan(48);
    let has_zero_product = word.general(SOURCE_A).is_none() && word.general(SOURCE_C).is_none();
    copy(word, Source::immediate(word), 1).filter(|_| is_plain && has_zero_product)
}

/// `CS2R` from SRZ.
pub(super) fn zeros(word: Word) -> Option<Operation> {
    copy(word, Source::ZERO, 1 + u8::from(word.bit(80))).filter(|_| word.form() == 4 && word.bits(72, 8) == 0xff)
}

/// `R2UR`. Compilers use it for a value that all active lanes share.
pub(super) fn to_uniform(word: Word) -> Option<Operation> {
    let copy = Move { destination: word.uniform(DESTINATION)?, source: Source::of(word.general(SOURCE_A)), count: 1 };
    (word.form() == 1 && word.bits(84, 4) == 0).then_some(Operation::Move(copy))
}

pub(super) fn special(word: Word) -> Option<Operation> {
    let special = match word.bits(72, 8) as u8 {
        0 => SpecialRegister::Lane,
        number @ 0x21..=0x23 => SpecialRegister::Thread(number - 0x21),
        number @ 0x25..=0x27 => SpecialRegister::Block(number - 0x25),
        0x88 if word.is_from(Generation::Sm90) => SpecialRegister::Rank,
        _ => return None,
    };
    Some(Operation::ReadSpecial(word.register(DESTINATION)?, special))
}
