//! Named barriers and mbarriers.

use super::Operation;
use super::operands::{Address, Source};
use super::word::{SOURCE_A, SOURCE_B, SOURCE_C, Word};

/// `BAR`. Its flow says whether it waits too.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NamedBarrier {
    /// In the low 4 bits.
    pub id: Source,
    /// The threads that it waits for, or zero for all of the block. If this is the ID's register, they are in its upper half.
    pub threads: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mbarrier {
    /// In shared memory.
    pub address: Address,
    pub action: MbarrierAction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MbarrierAction {
    /// Asks whether a phase has ended. The operand's top bit is that phase's parity.
    Test(Source),
    /// Counts arrivals or bytes.
    Signal,
}

pub(super) fn named(word: Word) -> Option<Operation> {
    let register = Source::of(word.general(SOURCE_B));
    let (id, threads) = (Source::Immediate(word.bits(54, 4).into()), Source::Immediate(word.bits(42, 12).into()));
    let (id, threads) = match word.form() {
        1 => (register, register),
        2 => (register, threads),
        4 => (id, register),
        5 => (id, threads),
        _ => return None,
    };
    // The other modes scan, or synchronise whatever the count.
    (word.bits(77, 3) < 3).then_some(Operation::NamedBarrier(NamedBarrier { id, threads }))
}

fn mbarrier(word: Word, action: MbarrierAction) -> Option<Operation> {
    let uniform = word.uniform(SOURCE_C).filter(|_| word.has_uniform_operand());
    let address = Address::narrow(word.general(SOURCE_A), uniform, word.signed(40, 24)).unless_ambiguous()?;
    Some(Operation::Mbarrier(Mbarrier { address, action }))
}

pub(super) fn test(word: Word) -> Option<Operation> {
    mbarrier(word, MbarrierAction::Test(Source::of(word.general(SOURCE_B))))
}

pub(super) fn signal(word: Word) -> Option<Operation> {
    mbarrier(word, MbarrierAction::Signal)
}
