//! Loads, stores and atomics: what they touch, and how their address is formed.

use super::Operation;
use super::operands::{Address, Operand};
use super::registers::{Predicate, Register};
use super::word::{DESTINATION, Generation, PREDICATE_INPUT, SOURCE_A, SOURCE_B, SOURCE_C, Word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    /// Reads and writes at once, whether or not it returns the old value.
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// Global, shared or local, according to the window that the address falls in.
    Generic,
    Global,
    Shared,
    Local,
    /// The constant bank of this number.
    Constant(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess {
    pub kind: AccessKind,
    pub space: Space,
    /// Bytes for each lane, and the alignment that they need.
    pub width: u32,
    /// The address of the first byte.
    pub address: Address,
    /// Lanes below this number supply an address: 8 for each matrix of `LDSM` or `STSM`, else 32.
    pub lanes: u32,
    /// A second condition besides the guard. Where it fails, `address` is not read.
    pub condition: Option<Predicate>,
    /// `LDGSTS` is a global load that also stores `width` bytes at this shared address.
    pub copies_to: Option<Address>,
    /// `LDGSTS.ZFILL`: `address % width` is the number of bytes to pad, and no misalignment.
    pub zero_fill: bool,
    /// For a plain load, the first of the consecutive registers that receive the lane's own bytes.
    pub result: Option<Register>,
    /// Likewise for a global atomic that returns what it found.
    pub old_value: Option<Register>,
    /// For a store to shared or local memory, the first of those that it stores.
    pub data: Option<Register>,
}

impl MemoryAccess {
    fn new(kind: AccessKind, space: Space, width: u32, address: Address) -> Self {
        let (condition, copies_to, zero_fill, result, old_value, data) = Default::default();
        Self { kind, space, width, address, lanes: 32, condition, copies_to, zero_fill, result, old_value, data }
    }

    fn load(word: Word, space: Space, address: Address) -> Option<Self> {
        Some(Self {
            result: word.register(DESTINATION),
            ..Self::new(AccessKind::Load, space, plain_width(word)?, address)
        })
    }
}

fn done(access: MemoryAccess) -> Option<Operation> {
    Some(Operation::Access(access))
}

fn listed_width(widths: &[u32], index: u32) -> Option<u32> {
    widths.get(index as usize).copied().filter(|&width| width != 0)
}

pub(super) fn plain_width(word: Word) -> Option<u32> {
    listed_width(&[1, 1, 2, 2, 4, 8, 16], word.bits(73, 3))
}

/// U32, S32, U64, F32, F16x2, S64, F64
const EARLY_ATOMICS: &[u32] = &[4, 4, 8, 4, 4, 8, 8];

/// sm_90 gave floats their own opcodes, which leaves U32, S32, U64, S64 and 128.
pub(super) fn atomic_width(word: Word) -> Option<u32> {
    listed_width(if word.is_from(Generation::Sm90) { &[4, 4, 8, 8, 16] } else { EARLY_ATOMICS }, word.bits(73, 3))
}

pub(super) fn shared_atomic_width(word: Word) -> Option<u32> {
    if word.is_from(Generation::Sm90) { atomic_width(word) } else { listed_width(EARLY_ATOMICS, word.bits(73, 2)) }
}

/// F16 and BF16 by 2, 4 and 8, a gap, F32 by 1, 2 and 4 with and without FTZ, F64.
pub(super) fn float_atomic_width(word: Word) -> Option<u32> {
    listed_width(&[4, 8, 16, 4, 8, 16, 0, 0, 0, 4, 8, 16, 4, 8, 16, 8], word.bits(73, 4))
}

/// How many 8x8 matrices of 16-bit elements `LDSM` or `STSM` moves. `None` for other shapes.
pub(super) fn matrix_count(word: Word) -> Option<u8> {
    let is_plain = word.bits(75, 3) == 0 && word.bits(79, 2) == 0;
    [1, 2, 4].get(word.bits(72, 2) as usize).copied().filter(|_| is_plain)
}

/// The `.E` modifier: the address has 64 bits.
const EXTENDED: u32 = 72;

/// Where a global or generic access with a uniform register keeps the parts of its address.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub uniform: u32,
    /// Set when the base is a pair, and clear for `.U32`.
    pub wide_base: u32,
    /// Set when the uniform register is a descriptor.
    pub descriptor: u32,
}

pub(super) const LOAD: Layout = Layout { uniform: SOURCE_B, wide_base: 90, descriptor: 76 };
pub(super) const STORE: Layout = Layout { uniform: SOURCE_C, ..LOAD };

/// sm_100 widened uniform register numbers into bits 70 and 71, displacing the flags there.
fn is_displaced(word: Word) -> bool {
    word.is_from(Generation::Sm100)
}

/// Without a layout, the instruction has no form with a uniform register.
fn global_address(word: Word, wide: bool, offset: i64, layout: Option<Layout>) -> Option<Address> {
    let (wide_base, uniform) = if word.has_uniform_operand() {
        let layout = layout.filter(|_| wide)?;
        let is_added = !word.is_from(Generation::Sm80) || !word.bit(layout.descriptor);
        (word.bit(layout.wide_base), word.uniform(layout.uniform).filter(|_| is_added))
    } else {
        (wide, None)
    };
    let (base, uniform) = (Operand::new(word.general(SOURCE_A), wide_base), Operand::new(uniform, true));
    Address { base, scale: 1, uniform, offset, wide }.unless_ambiguous()
}

fn plain_address(word: Word, space: Space, layout: Layout) -> Option<Address> {
    let has_long_offset = space == Space::Generic && !word.has_uniform_operand();
    let offset = if has_long_offset { word.signed(32, 32) } else { word.signed(40, 24) };
    global_address(word, word.bit(EXTENDED), offset, Some(layout))
}

pub(super) fn load(word: Word, space: Space) -> Option<Operation> {
    let condition = word.inverted_predicate(SOURCE_C).unless_always_true().filter(|_| word.is_from(Generation::Sm75));
    done(MemoryAccess { condition, ..MemoryAccess::load(word, space, plain_address(word, space, LOAD)?)? })
}

pub(super) fn store(word: Word, space: Space) -> Option<Operation> {
    done(MemoryAccess::new(AccessKind::Store, space, plain_width(word)?, plain_address(word, space, STORE)?))
}

/// The bits above the offset can select a part of the 32 bytes. Such forms are not decoded.
pub(super) fn load_32_bytes(word: Word) -> Option<Operation> {
    let layout = Some(Layout { wide_base: 75, ..LOAD });
    let address = global_address(word, true, word.signed(40, 17) * 32, layout)?;
    let condition = word.inverted_predicate(PREDICATE_INPUT).unless_always_true();
    done(MemoryAccess { condition, ..MemoryAccess::new(AccessKind::Load, Space::Global, 32, address) })
        .filter(|_| word.bits(57, 7) == 0x7f && word.bit(72))
}

pub(super) fn store_32_bytes(word: Word) -> Option<Operation> {
    let address = global_address(word, true, word.signed(40, 19) * 32, Some(Layout { wide_base: 75, ..STORE }))?;
    done(MemoryAccess::new(AccessKind::Store, Space::Global, 32, address))
        .filter(|_| word.bits(59, 5) == 0x1f && word.bits(88, 3) == 7)
}

fn returning_atomic(word: Word, space: Space, width: u32, displaced_descriptor: u32) -> Option<Operation> {
    let (wide_base, descriptor) = if is_displaced(word) { (63, displaced_descriptor) } else { (70, 71) };
    let offset = word.signed(40, if is_displaced(word) && word.has_uniform_operand() { 23 } else { 24 });
    let address = global_address(word, word.bit(EXTENDED), offset, Some(Layout { wide_base, descriptor, ..STORE }))?;
    done(MemoryAccess {
        old_value: word.general(DESTINATION),
        ..MemoryAccess::new(AccessKind::Atomic, space, width, address)
    })
}

pub(super) fn atomic(word: Word, space: Space) -> Option<Operation> {
    returning_atomic(word, space, atomic_width(word)?, 76)
}

pub(super) fn float_atomic(word: Word, space: Space) -> Option<Operation> {
    returning_atomic(word, space, float_atomic_width(word)?, 90)
}

pub(super) fn compare_and_swap(word: Word, space: Space) -> Option<Operation> {
    let address = global_address(word, word.bit(EXTENDED), word.signed(40, 24), None)?;
    done(MemoryAccess::new(AccessKind::Atomic, space, atomic_width(word)?, address))
}

pub(super) fn reduction(word: Word, space: Space, width: Option<u32>) -> Option<Operation> {
    let layout = Layout { descriptor: if is_displaced(word) { 81 } else { 71 }, ..STORE };
    let address = global_address(word, word.bit(EXTENDED), word.signed(40, 24), Some(layout))?;
    done(MemoryAccess::new(AccessKind::Atomic, space, width?, address))
}

/// `LDGSTS`. In one form, its uniform register belongs to the shared address.
pub(super) fn asynchronous_copy(word: Word) -> Option<Operation> {
    let (offset, is_uniform_shared) = (word.signed(32, 12), word.form() == 6);
    let address = if is_uniform_shared {
        let base = Operand::new(word.general(SOURCE_A), true);
        Address { base, scale: 1, uniform: None, offset, wide: true }.unless_ambiguous()?
    } else {
        global_address(
            word,
            true,
            offset,
            Some(Layout { wide_base: if is_displaced(word) { 83 } else { 70 }, ..STORE }),
        )?
    };
    let width = if is_displaced(word) { listed_width(&[4, 8, 16], word.bits(74, 2)) } else { plain_width(word) };
    let uniform = word.uniform(SOURCE_C).filter(|_| is_uniform_shared);
    done(MemoryAccess {
        condition: word.predicate(PREDICATE_INPUT).unless_always_true(),
        copies_to: Some(Address::narrow(word.general(DESTINATION), uniform, word.signed(44, 20))),
        zero_fill: word.bit(82),
        ..MemoryAccess::new(AccessKind::Load, Space::Global, width?, address)
    })
}

/// A shared or local address, before any scale.
fn window_address(word: Word, kind: AccessKind, space: Space) -> Option<Address> {
    let is_descriptor = space == Space::Local && word.is_from(Generation::Sm80) && word.bit(76);
    let uniform = match kind {
        _ if !word.has_uniform_operand() || is_descriptor => None,
        AccessKind::Load => word.uniform(SOURCE_B),
        _ => word.uniform(SOURCE_C),
    };
    Address::narrow(word.general(SOURCE_A), uniform, word.signed(40, 24)).unless_ambiguous()
}

pub(super) fn on_chip(word: Word, kind: AccessKind, space: Space) -> Option<Operation> {
    let mut address = window_address(word, kind, space)?;
    if space == Space::Shared && word.is_from(Generation::Sm75) && address.base.is_some() {
        address.scale = [1, 4, 8, 16][word.bits(78, 2) as usize];
    }
    done(match kind {
        AccessKind::Load => MemoryAccess::load(word, space, address)?,
        AccessKind::Store => {
            MemoryAccess { data: word.general(SOURCE_B), ..MemoryAccess::new(kind, space, plain_width(word)?, address) }
        }
        AccessKind::Atomic => MemoryAccess::new(kind, space, shared_atomic_width(word)?, address),
    })
}

pub(super) fn matrices(word: Word, kind: AccessKind) -> Option<Operation> {
    let address = window_address(word, kind, Space::Shared)?;
    // On sm_75 alone, nvdisasm reads this offset as unsigned.
    if !word.is_from(Generation::Sm80) && address.base.is_none() && address.offset < 0 {
        return None;
    }
    done(MemoryAccess {
        lanes: 8 * u32::from(matrix_count(word)?),
        ..MemoryAccess::new(kind, Space::Shared, 16, address)
    })
}

fn from_bank(word: Word, address: Address) -> Option<Operation> {
    done(MemoryAccess::load(word, Space::Constant(word.bits(54, 5) as u8), address.unless_ambiguous()?)?)
}

/// `LDC`. In its other modes, the register also chooses the bank.
pub(super) fn constant(word: Word) -> Option<Operation> {
    from_bank(word, Address::narrow(word.general(SOURCE_A), None, word.signed(38, 16)))
        .filter(|_| word.form() == 5 && !word.has_uniform_operand() && word.bits(78, 2) == 0)
}

/// `ULDC`
pub(super) fn uniform_constant(word: Word) -> Option<Operation> {
    from_bank(word, Address::narrow(None, None, word.signed(38, 16)))
        .filter(|_| word.form() == 5 && !word.has_uniform_operand())
}

/// `LDCU`. Its other forms unpack their data, or have a second destination.
pub(super) fn indexed_uniform_constant(word: Word) -> Option<Operation> {
    from_bank(word, Address::narrow(None, word.uniform(SOURCE_A), word.signed(37, 17)))
        .filter(|_| word.form() == 3 && word.has_uniform_operand() && word.bits(80, 2) == 0)
}
