//! The bases and data members of classes.

use std::cell::Cell;

use gimli::constants as dw;

use super::object::KnownProperty;
use super::statics::StaticVariable;
use super::{Builtin, Kind, Type, Value};
use crate::address::{Pointer, Space};
use crate::bytes::sign_extend;
use crate::expr::{Evaluator, Held, Location, Missing, Unsupported};
use crate::limits;
use crate::process::Image;
use crate::symbols::dwarf::Die;

const OFFSET: gimli::DwAt = dw::DW_AT_data_member_location;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Base,
    VirtualBase,
    Field,
    Static,
}

#[derive(Clone)]
pub struct Member<'p> {
    /// Empty for a base and for an anonymous struct or union.
    pub name: String,
    pub role: Role,
    pub ty: Type<'p>,
    place: Place<'p>,
}

#[derive(Clone, Copy)]
enum Place<'p> {
    Described(&'p Image, Die<'p>),
    Offset(u64),
}

impl<'p> Member<'p> {
    pub fn is_base(&self) -> bool {
        matches!(self.role, Role::Base | Role::VirtualBase)
    }

    pub(super) fn qualified_name(&self) -> &str {
        self.entry().map_or(&self.name, |die| die.qualified_name())
    }

    pub(super) fn entry(&self) -> Option<Die<'p>> {
        if let Place::Described(_, die) = self.place { Some(die) } else { None }
    }

    /// The bits that come before it in its class, and its width if it is a bit field. `None` if an object must tell.
    pub(super) fn position(&self) -> Option<(u64, Option<u64>)> {
        let die = match self.place {
            Place::Offset(offset) => return Some((offset.checked_mul(8)?, None)),
            Place::Described(_, die) => Some(die).filter(|_| self.role != Role::Static)?,
        };
        let stated = |name| if die.has(name) { die.unsigned(name) } else { Some(0) };
        let (start, width) = (stated(OFFSET).or_else(|| added_constant(die))?, die.unsigned(dw::DW_AT_bit_size));
        let within = width.map_or(stated(dw::DW_AT_data_bit_offset), |width| Some(first_bit(die, self.ty, width)))?;
        Some((start.checked_mul(8)?.checked_add(within)?, width))
    }

    /// The same member, which is found in many objects without its entry being read again.
    pub(super) fn located(self) -> Self {
        let is_plain = self.entry().is_none_or(|die| !die.has(dw::DW_AT_bit_size) && hidden_string(die).is_none());
        match self.position() {
            Some((bits, _)) if is_plain && bits % 8 == 0 => Self { place: Place::Offset(bits / 8), ..self },
            _ => self,
        }
    }
}

impl<'p> Type<'p> {
    /// The direct bases and data members, in the order of their declaration.
    pub fn members(self) -> Vec<Member<'p>> {
        let class = Some(self.referent()).filter(|ty| ty.kind() == Kind::Record).and_then(Type::definition);
        let Some(class) = class else { return Vec::new() };
        if let Some(Builtin::Class(known)) = class.builtin() {
            let (ty, size) = (Type::from(known.member), known.member.size().unwrap_or(0));
            let member = |(name, index): (&&str, u64)| Member {
                name: (*name).to_owned(),
                role: Role::Field,
                ty,
                place: Place::Offset(index * size),
            };
            return known.member_names.iter().zip(0..).map(member).collect();
        }
        class.entry().into_iter().flat_map(Die::fields).filter_map(|die| class.member(die)).collect()
    }

    /// The member that an entry inside this class's definition describes.
    pub(super) fn member(self, die: Die<'p>) -> Option<Member<'p>> {
        let name = die.name().unwrap_or_default();
        let role = match die.tag() {
            dw::DW_TAG_inheritance if die.unsigned(dw::DW_AT_virtuality) > Some(0) => Role::VirtualBase,
            dw::DW_TAG_inheritance => Role::Base,
            _ if die.dialect().is_base_member(&name) => Role::Base,
            dw::DW_TAG_member if !die.has(dw::DW_AT_declaration) => Role::Field,
            _ => Role::Static,
        };
        let name = if role == Role::Base { String::new() } else { name };
        Some(Member { name, role, ty: self.sibling(die.type_die()), place: Place::Described(self.image()?, die) })
    }
}

impl Type<'_> {
    /// `alignof`. The DWARF states it only where it is raised, and does not say if a class is packed.
    pub fn alignment(self) -> Option<u64> {
        let (mut pending, mut largest) = (vec![self], 1);
        for _ in 0..limits::SEARCH_NODES {
            let Some(ty) = pending.pop() else { break };
            let stated = match ty.builtin() {
                Some(Builtin::Class(class)) => Some(class.alignment),
                _ => ty.definition()?.entry().and_then(|die| die.unsigned(dw::DW_AT_alignment)),
            };
            match (stated, ty.kind()) {
                (Some(stated), _) => largest = largest.max(stated),
                (_, Kind::Array) => pending.push(ty.target()),
                (_, Kind::Record) => {
                    pending.extend(ty.members().iter().filter(|part| part.role != Role::Static).map(|part| part.ty));
                }
                (_, Kind::Complex) => largest = largest.max(ty.size()? / 2),
                _ => largest = largest.max(ty.size()?),
            }
        }
        Some(1 << (largest | self.size()?).trailing_zeros())
    }
}

impl<'p> Value<'p> {
    pub fn of_member(&self, member: &Member<'p>) -> Self {
        let (image, die) = match member.place {
            Place::Described(image, die) => (image, die),
            Place::Offset(offset) => return self.referent().part(offset, member.ty),
        };
        if member.role == Role::Static {
            // Clang's `_vtable$` marks a place and has no value.
            if die.flag(dw::DW_AT_artificial) {
                return self.at(member.ty, Location::Missing(Missing::OptimizedOut));
            }
            return StaticVariable::defining(image, die).value(self.thread);
        }
        let object = self.referent();
        let location = object.start_of(member.role, image, die);
        let unsupported = |name| Location::Missing(Unsupported::Attribute(name).into());
        let width = die.unsigned(dw::DW_AT_bit_size);
        let location = match (width, die.unsigned(dw::DW_AT_data_bit_offset)) {
            (_, None) if die.has(dw::DW_AT_data_bit_offset) => unsupported(dw::DW_AT_data_bit_offset),
            // Its bits are numbered from the other end.
            (Some(_), _) if member.ty.is_big_endian() => unsupported(dw::DW_AT_endianity),
            (Some(width @ 1..=128), _) => {
                self.bit_field(&location, die, member.ty, width).unwrap_or_else(Location::Missing)
            }
            _ if die.has(dw::DW_AT_bit_size) => unsupported(dw::DW_AT_bit_size),
            (_, Some(bits)) if bits % 8 != 0 => unsupported(dw::DW_AT_data_bit_offset),
            (_, Some(bits)) => location.plus(bits / 8),
            (_, None) => location,
        };
        let value = Value { bit_width: width.map(|width| width as u8), ..self.at(member.ty, location) };
        match object.hidden_length(member) {
            Some(length) => Value { known_properties: Some([length].into()), ..value },
            None => value,
        }
    }

    /// gfortran keeps the length of a component `character(:) :: text` in another, `_text_length`.
    fn hidden_length(&self, member: &Member<'p>) -> Option<KnownProperty> {
        let string = hidden_string(member.entry()?)?;
        let name = format!("_{}_length", member.name);
        let length =
            self.ty.members().into_iter().find(|other| other.name == name && other.ty.kind() == Kind::Integer)?;
        let number = self.of_member(&length).integer().map(|length| length as i64);
        Some(KnownProperty { owner: string.identity(), name: dw::DW_AT_string_length, number })
    }

    fn start_of(&self, role: Role, image: &'p Image, die: Die<'p>) -> Location {
        if !die.has(OFFSET) {
            return self.location.clone();
        }
        if let Some(offset) = die.unsigned(OFFSET) {
            return self.location.plus(offset);
        }
        let steps = Cell::new(0);
        let evaluator = Evaluator { thread: self.thread, image, frame: &(), owner: None, steps: &steps };
        let from = |object: Pointer| evaluator.attribute(die, OFFSET, Some(object));
        match (&self.location, role) {
            (Location::Memory(object), _) => from(*object),
            (Location::Held(..), Role::VirtualBase) => Location::Missing(Missing::OptimizedOut),
            _ => match from(Pointer::new(Space::Generic, 0)) {
                Location::Memory(offset) => self.location.plus(offset.address.0),
                _ => self.location.plus(u64::MAX / 2),
            },
        }
    }

    fn bit_field(&self, start: &Location, die: Die<'p>, ty: Type<'p>, width: u64) -> Result<Location, Missing> {
        let first = first_bit(die, ty, width);
        let mut held = Held::default();
        held.append(&start.plus(first / 8), first % 8..first % 8 + width, self.thread);
        let size = held.len();
        let bits = Location::from(held).number(size, self.thread)?;
        let bits = if ty.is_signed() { sign_extend(bits, width as u32) as u128 } else { bits };
        Ok(Location::of_bytes(&bits.to_le_bytes()))
    }

    /// The direct bases.
    pub fn bases(&self) -> Vec<Self> {
        self.ty.members().iter().filter(|member| member.is_base()).map(|member| self.of_member(member)).collect()
    }

    /// The data member of that name, in this class or else in its anonymous parts and bases.
    pub fn member(&self, name: &str) -> Option<Self> {
        self.find_member(&|member| member.name == name, &mut { limits::NESTING })
    }

    /// Follows a path of members, such as `__storage_.__val_`.
    pub fn member_path(&self, path: &str) -> Option<Self> {
        path.split('.').try_fold(self.clone(), |value, name| value.member(name))
    }

    /// The direct or indirect base whose type is `wanted`.
    pub fn base(&self, wanted: impl Fn(Type<'p>) -> bool) -> Option<Self> {
        self.find_member(&|member| member.is_base() && wanted(member.ty), &mut { limits::NESTING })
    }

    fn find_member(&self, wanted: &dyn Fn(&Member<'p>) -> bool, budget: &mut usize) -> Option<Self> {
        *budget = budget.checked_sub(1)?;
        let mut members = self.ty.members();
        if let Some(found) = members.iter().find(|member| wanted(member)) {
            return Some(self.of_member(found));
        }
        members.retain(|member| member.name.is_empty() && member.role != Role::Static);
        members.sort_by_key(Member::is_base);
        members.iter().find_map(|inner| self.of_member(inner).find_member(wanted, budget))
    }
}

/// DWARF 2, which nvcc writes, gives a member's offset as an expression that adds it.
fn added_constant(member: Die<'_>) -> Option<u64> {
    let code = member.expression_at(OFFSET, None)?;
    let mut operand = gimli::EndianSlice::new(code.strip_prefix(&[dw::DW_OP_plus_uconst.0])?, gimli::LittleEndian);
    gimli::leb128::read::unsigned(&mut operand).ok().filter(|_| operand.is_empty())
}

/// Where a bit field starts, counted from its member's offset.
fn first_bit(die: Die<'_>, ty: Type<'_>, width: u64) -> u64 {
    // Before DWARF 4 the offset counted from the top of the storage unit.
    let from_top = || {
        let unit = die.unsigned(dw::DW_AT_byte_size).or_else(|| ty.size())?;
        let above = die.number(dw::DW_AT_bit_offset)? as i64;
        u32::try_from(i128::from(unit) * 8 - i128::from(above) - i128::from(width)).ok()
    };
    die.unsigned(dw::DW_AT_data_bit_offset).or_else(|| from_top().map(u64::from)).unwrap_or(0)
}

/// The type of a Fortran string that the member points to.
fn hidden_string(member: Die<'_>) -> Option<Die<'_>> {
    let target = member.type_die().filter(|ty| ty.tag() == dw::DW_TAG_pointer_type)?.type_die();
    target.filter(|target| target.tag() == dw::DW_TAG_string_type)
}
