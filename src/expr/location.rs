//! Where a value is.

use std::ops::Range;
use std::rc::Rc;

use super::{Flaw, Missing};
use crate::address::Pointer;
use crate::bytes::little_endian;
use crate::isa::Register;
use crate::process::Thread;

/// Bytes that have no address: a register, a constant, or pieces of several places.
#[derive(Clone, Debug, Default)]
pub struct Held {
    bytes: Vec<Result<u8, Missing>>,
    /// Bits of the last byte that are not yet filled.
    spare_bits: u32,
    /// For each synthetic pointer, its offset and its target.
    targets: Vec<(u64, Location)>,
}

impl Held {
    pub fn new(bytes: impl IntoIterator<Item = Result<u8, Missing>>) -> Self {
        Self { bytes: bytes.into_iter().collect(), ..Self::default() }
    }

    pub fn synthetic_pointer(target: Location) -> Self {
        Self { targets: vec![(0, target)], ..Self::new([Err(Missing::Synthetic); 8]) }
    }

    /// A pointer that remembers its address space, which its bytes do not tell.
    pub fn pointer_into(target: Pointer) -> Self {
        Self { targets: vec![(0, Location::Memory(target))], ..Self::new(target.address.0.to_le_bytes().map(Ok)) }
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    /// Adds the `bits` of `source`.
    pub fn append(&mut self, source: &Location, bits: Range<u64>, thread: Thread<'_>) {
        if let Location::Held(held, offset) = source {
            let start = offset.saturating_add(bits.start / 8);
            let inside = held
                .targets
                .iter()
                .filter(|(at, _)| (start..start.saturating_add((bits.end - bits.start) / 8)).contains(at));
            let length = self.bytes.len() as u64;
            self.targets.extend(inside.map(|(at, target)| (length + at - start, target.clone())));
        }
        if self.spare_bits == 0 && bits.start.is_multiple_of(8) && bits.end.is_multiple_of(8) {
            self.bytes.extend((bits.start / 8..bits.end / 8).map(|index| source.byte(index, thread)));
            return;
        }
        for bit in bits {
            if self.spare_bits == 0 {
                self.bytes.push(Ok(0));
                self.spare_bits = 8;
            }
            let value = source.byte(bit / 8, thread).map(|byte| (byte >> (bit % 8) & 1) << (8 - self.spare_bits));
            if let Some(last) = self.bytes.last_mut() {
                *last = last.and_then(|byte| Ok(byte | value?));
            }
            self.spare_bits -= 1;
        }
    }
}

#[derive(Clone, Debug)]
pub enum Location {
    Memory(Pointer),
    /// With the offset at which the value starts.
    Held(Rc<Held>, u64),
    Missing(Missing),
}

impl Location {
    pub fn of_bytes(bytes: &[u8]) -> Self {
        Held::new(bytes.iter().copied().map(Ok)).into()
    }

    pub fn of_register(register: Option<&Register>) -> Self {
        register.map_or(Self::Missing(Missing::OptimizedOut), |register| Self::of_bytes(&register.bytes()))
    }

    pub fn plus(&self, bytes: u64) -> Self {
        match self {
            Self::Memory(pointer) => Self::Memory(pointer.plus(bytes)),
            Self::Held(held, offset) => Self::Held(held.clone(), offset.wrapping_add(bytes)),
            Self::Missing(why) => Self::Missing(*why),
        }
    }

    pub fn read(&self, buffer: &mut [u8], thread: Thread<'_>) -> Result<(), Missing> {
        match self {
            Self::Memory(pointer) => thread.read(*pointer, buffer).then_some(()).ok_or(Missing::NotInDump),
            Self::Held(held, offset) => {
                let mut bytes = held.bytes.get(*offset as usize..).unwrap_or_default().iter();
                buffer.iter_mut().try_for_each(|slot| {
                    *slot = (*bytes.next().ok_or(Missing::OptimizedOut)?)?;
                    Ok(())
                })
            }
            Self::Missing(why) => Err(*why),
        }
    }

    pub fn byte(&self, index: u64, thread: Thread<'_>) -> Result<u8, Missing> {
        self.plus(index).number(1, thread).map(|byte| byte as u8)
    }

    pub fn number(&self, size: usize, thread: Thread<'_>) -> Result<u128, Missing> {
        let mut buffer = [0; 16];
        self.read(buffer.get_mut(..size).ok_or(Flaw::Oversized)?, thread)?;
        Ok(little_endian(&buffer))
    }

    /// How many bytes there are, for a place that has an end.
    pub fn held_size(&self) -> Option<usize> {
        let Self::Held(held, offset) = self else { return None };
        Some(held.len().saturating_sub(*offset as usize))
    }

    /// What the synthetic pointer that lies here points to.
    pub fn synthetic_target(&self) -> Option<Self> {
        let Self::Held(held, offset) = self else { return None };
        held.targets.iter().find(|(at, _)| at == offset).map(|(_, target)| target.clone())
    }
}

impl From<Held> for Location {
    fn from(held: Held) -> Self {
        Self::Held(Rc::new(held), 0)
    }
}
