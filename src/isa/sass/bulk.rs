//! Copies by the tensor memory accelerator (TMA). A warp issues one at a time, from uniform registers.

use super::Operation;
use super::registers::Register;
use super::word::{Generation, SOURCE_A, SOURCE_B, SOURCE_C, Word};

/// A copy between global and shared memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BulkCopy {
    pub writes_global: bool,
    pub extent: Extent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// A run of bytes. `global` starts a pair, and the low half of `size` counts 16 bytes at a time.
    Bytes { global: Register, size: Register },
    /// A box of a tensor. `descriptor` starts a pair, and `coordinates` has one register for each dimension.
    Tensor {
        descriptor: Register,
        coordinates: Register,
        rank: u8,
        /// Otherwise it gathers rows, or unrolls an image for a convolution.
        is_box: bool,
    },
}

/// The registers start with the shared address, and for a load its mbarrier.
pub(super) fn tensor(word: Word, writes_global: bool) -> Option<Operation> {
    let mode_bits = match (word.is_from(Generation::Sm100), writes_global) {
        (true, false) => 3,
        (true, true) => 2,
        // An im2col load has a third operand.
        (false, false) if word.form() == 2 => 0,
        (false, _) => 1,
    };
    let extent = Extent::Tensor {
        descriptor: word.uniform(SOURCE_A)?,
        coordinates: word.uniform(SOURCE_B)?.plus(if writes_global { 1 } else { 2 }),
        rank: Some(word.bits(79, 3) as u8 + 1).filter(|&rank| rank <= 5)?,
        is_box: word.bits(82, mode_bits) == 0,
    };
    Some(Operation::BulkCopy(BulkCopy { writes_global, extent }))
}

pub(super) fn bytes(word: Word) -> Option<Operation> {
    let (to_shared, from_shared) = (word.bit(73), word.bit(74));
    let global = word.uniform(if from_shared { SOURCE_B } else { SOURCE_A }).filter(|_| to_shared != from_shared)?;
    let extent = Extent::Bytes { global, size: word.uniform(SOURCE_C)? };
    Some(Operation::BulkCopy(BulkCopy { writes_global: from_shared, extent }))
}
