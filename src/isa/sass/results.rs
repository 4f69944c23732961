//! The registers that an instruction sets. `None` means any.

use super::memory;
use super::registers::{Register, RegisterSet};
use super::word::{DESTINATION, Generation, PREDICATE_RESULTS, SOURCE_C, Word};

/// So many consecutive registers from the destination on, and so many predicates.
pub(super) fn sets(word: Word, registers: u8, predicates: usize) -> Option<RegisterSet> {
    let set = RegisterSet::EMPTY.with(word.register(DESTINATION), registers);
    Some(PREDICATE_RESULTS[..predicates].iter().fold(set, |set, &field| set.with(word.condition(field).register(), 1)))
}

pub(super) fn fixed<const REGISTERS: u8, const PREDICATES: usize>(word: Word) -> Option<RegisterSet> {
    sets(word, REGISTERS, PREDICATES)
}

pub(super) fn pair_if(word: Word, wide: bool, predicates: usize) -> Option<RegisterSet> {
    sets(word, 1 + u8::from(wide), predicates)
}

/// What a load or an atomic of `width` bytes returns.
pub(super) fn loaded(word: Word, width: Option<u32>, predicates: usize) -> Option<RegisterSet> {
    sets(word, width?.div_ceil(4) as u8, predicates)
}

/// `LD` and `LDS`. Before sm_80, `.ZD` sets a predicate too.
pub(super) fn loaded_with_zero_test(word: Word) -> Option<RegisterSet> {
    loaded(word, memory::plain_width(word), usize::from(!word.is_from(Generation::Sm80) && word.bit(87)))
}

/// Texture reads and 32-byte loads split their result between two destinations.
pub(super) fn split<const EACH: u8, const PREDICATES: usize>(word: Word) -> Option<RegisterSet> {
    Some(sets(word, EACH, PREDICATES)?.with(word.general(SOURCE_C), EACH))
}

/// It reads the lanes and sets a uniform register. Any predicate is the lane's.
pub(super) fn gathered<const PREDICATES: usize>(word: Word) -> Option<RegisterSet> {
    Some(sets(word, 0, PREDICATES)?.with(word.uniform(DESTINATION), 1))
}

/// `R2P` and `UR2UP` set the predicates in a mask, which can come from a register.
pub(super) fn masked_predicates(word: Word) -> Option<RegisterSet> {
    let register = if word.is_uniform { Register::UniformPredicate } else { Register::Predicate };
    let numbers = (0..7).filter(|&number| word.form() != 4 || word.bit(32 + u32::from(number)));
    Some(numbers.fold(RegisterSet::EMPTY, |set, number| set.with(Some(register(number)), 1)))
}
