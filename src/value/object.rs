//! A typed value, and where its bytes are.

use std::rc::Rc;

use gimli::{DwAt, constants as dw};

use super::{Kind, Type};
use crate::address::{Address, Pointer, Space};
use crate::bytes::sign_extend;
use crate::expr::{Flaw, Held, Location, Missing};
use crate::process::Thread;

/// A typed value of one thread. One that is missing still has its type.
#[derive(Clone)]
pub struct Value<'p> {
    pub thread: Thread<'p>,
    pub ty: Type<'p>,
    pub location: Location,
    /// They hold for all that is reached from the value, such as the array that it points to.
    pub(super) known_properties: Option<Rc<[KnownProperty]>>,
    /// It is a bit field of so many bits.
    pub bit_width: Option<u8>,
}

/// A property of a type that only the variable's frame, or the record around it, could tell.
#[derive(Clone, Copy)]
pub struct KnownProperty {
    pub owner: (usize, usize),
    pub name: DwAt,
    pub number: Result<i64, Missing>,
}

impl<'p> Value<'p> {
    pub fn new(thread: Thread<'p>, ty: Type<'p>, location: Location) -> Self {
        Self { thread, ty, location, known_properties: None, bit_width: None }
    }

    /// Another value of the same thread.
    pub fn at(&self, ty: Type<'p>, location: Location) -> Self {
        Self { thread: self.thread, ty, location, known_properties: self.known_properties.clone(), bit_width: None }
    }

    /// What lies `offset` bytes into this value, taken as `ty`.
    pub fn part(&self, offset: u64, ty: Type<'p>) -> Self {
        self.at(ty, self.location.plus(offset))
    }

    /// Where the value is, if that is in memory.
    pub fn address(&self) -> Option<Pointer> {
        if let Location::Memory(pointer) = self.location { Some(pointer) } else { None }
    }

    /// A pointer to `ty` that holds `address`.
    pub fn pointer(&self, ty: Type<'p>, address: Address) -> Self {
        self.at(ty.pointer_to(), Location::of_bytes(&address.0.to_le_bytes()))
    }

    /// A value of the pointer type `ty` that points to `target`, in whichever memory that is.
    pub fn pointing_at(&self, ty: Type<'p>, target: Location) -> Self {
        let location = match target {
            Location::Memory(Pointer { space: Space::Generic, address }) => {
                Location::of_bytes(&address.0.to_le_bytes())
            }
            Location::Memory(pointer) => Held::pointer_into(pointer).into(),
            Location::Held(..) => Held::synthetic_pointer(target).into(),
            Location::Missing(_) => target,
        };
        self.at(ty, location)
    }

    /// The type's text. A pointer that an expression made has its target's memory there, as cuda-gdb writes it.
    pub fn type_text(&self) -> String {
        let space = match self.location.synthetic_target().filter(|_| self.bits().is_ok()) {
            Some(Location::Memory(target)) => target.space,
            _ => Space::Generic,
        };
        let qualifier = match space {
            Space::Generic => return self.ty.text(),
            Space::Shared => "@shared",
            Space::Local | Space::WaveLocal => "@local",
            Space::Constant(0) => "@parameter",
            Space::Constant(_) => "@constant",
        };
        match self.ty.target() {
            target if target.kind() == Kind::Pointer => format!("{} {qualifier} *", target.text()),
            _ => format!("{qualifier} {}", self.ty.text()),
        }
    }

    /// The bits of a scalar.
    pub fn bits(&self) -> Result<u128, Missing> {
        let bits = self.number_at(0, self.ty.size().ok_or(Flaw::UnusableType)? as usize)?;
        Ok(match self.ty.entry().filter(|die| die.has(dw::DW_AT_bit_size)).and_then(|_| self.ty.width()) {
            Some(width @ 1..128) => bits & ((1 << width) - 1),
            _ => bits,
        })
    }

    /// So many bytes of a scalar, in its type's byte order.
    pub(super) fn number_at(&self, offset: u64, size: usize) -> Result<u128, Missing> {
        let bits = self.location.plus(offset).number(size, self.thread)?;
        Ok(if size > 1 && self.ty.is_big_endian() { bits.swap_bytes() >> (128 - size * 8) } else { bits })
    }

    /// An integer, boolean, character, enumerator or pointer. Any other type is `BadDebugInfo`.
    pub fn integer(&self) -> Result<i128, Missing> {
        match self.ty.kind() {
            Kind::Integer | Kind::Bool | Kind::Character | Kind::Enum | Kind::Pointer => {
                let (bits, width) = (self.bits()?, self.ty.width().unwrap_or(0));
                Ok(if self.ty.is_signed() { sign_extend(bits, width) } else { bits as i128 })
            }
            Kind::Reference => self.referent().integer(),
            _ => Err(self.ty.why_unread()),
        }
    }

    /// `integer` for printers, which give up on what they cannot read.
    pub fn word(&self) -> Option<u64> {
        self.integer().ok().map(|number| number as u64)
    }

    /// Where a pointer or reference points.
    pub fn target_location(&self) -> Location {
        if self.ty.entry().is_some_and(|pointer| pointer.dialect().is_in_unknown_space(pointer)) {
            return Location::Missing(Flaw::UnknownAddressSpace.into());
        }
        let space = self.ty.narrow_pointer().map_or(Space::Generic, |pointer| pointer.space);
        let stored = || {
            let pointer = |bits: u128| Location::Memory(Pointer::new(space, bits as u64));
            self.bits().map_or_else(Location::Missing, pointer)
        };
        self.location.synthetic_target().unwrap_or_else(stored)
    }

    /// The value that a reference stands for. Any other value is itself.
    pub fn referent(&self) -> Self {
        match self.ty.kind() {
            Kind::Reference => self.at(self.ty.target(), self.target_location()),
            _ => self.clone(),
        }
    }

    /// `self[index]`, for a pointer or an array whose elements have a known size.
    pub fn element(&self, index: u64) -> Option<Self> {
        let start = match self.ty.kind() {
            Kind::Pointer => self.target_location(),
            Kind::Array => self.location.clone(),
            _ => return None,
        };
        let element = self.ty.target();
        let offset = if index == 0 { 0 } else { element.size()?.wrapping_mul(index) };
        Some(self.at(element, start.plus(offset)))
    }

    /// Why the value cannot be shown: all of it is missing, or it is a scalar and any of it is.
    pub fn loss(&self) -> Option<Missing> {
        let is_scalar = matches!(self.ty.kind(), Kind::Integer | Kind::Float | Kind::Enum | Kind::Pointer);
        if is_scalar { self.bits().err() } else { self.absence() }
    }

    /// Why nothing at all of the value can be had, if that is so.
    pub fn absence(&self) -> Option<Missing> {
        const PROBES: u64 = 256;
        let why = self.location.byte(0, self.thread).err()?;
        let size = self.ty.size().unwrap_or(1);
        let step = if self.address().is_some() { (size / PROBES).max(8) } else { 1 };
        let mut offsets = (0..size).step_by(step as usize).take(1 << 16).chain(size.checked_sub(1));
        offsets.all(|offset| self.location.byte(offset, self.thread) == Err(why)).then_some(why)
    }
}
