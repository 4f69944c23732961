//! The attributes of an instance: in slots, in a dictionary, or in values that have none yet.

use super::objects::{flag, type_field};
use super::{Object, Python, Version};
use crate::address::Address;
use crate::bytes::text;
use crate::limits;

/// A member's record: its name, its type, its offset, its flags and its documentation.
const MEMBER_BYTES: u64 = 40;
/// The type of a member of `__slots__`.
const OBJECT_OR_UNSET: i32 = 16;

impl Python<'_> {
    /// It is `None` for an object that can have none, or whose are not in the dump.
    pub fn attributes(&self, object: Object) -> Option<Vec<(String, Object)>> {
        let (ty, flags) = (self.type_of(object)?, self.flags(object)?);
        let mut types: Vec<_> = self.types_of(object).collect();
        types.reverse();
        let slots: Vec<_> = types.into_iter().flat_map(|ty| self.slots_of(ty)).collect();
        let in_slots = slots.iter().filter_map(|(name, at)| Some((name.clone(), Object(self.pointer(object.0, *at)?))));
        let dict_offset = self.field(ty, type_field::DICT_OFFSET)?.cast_signed();
        let others = match () {
            () if flags & flag::MANAGED_DICT != 0 && self.layout.version > Version(10) => {
                self.managed(object, ty, flags)?
            }
            () if dict_offset > 0 => self.in_dict(self.word(object.0, dict_offset.cast_unsigned())?)?,
            () if slots.is_empty() => return None,
            () => Vec::new(),
        };
        Some(in_slots.chain(others).collect())
    }

    fn slots_of(&self, ty: Object) -> Vec<(String, u64)> {
        let is_on_heap = self.field(ty, type_field::FLAGS).is_some_and(|flags| flags & flag::ON_HEAP != 0);
        let Some(first) = self.child(ty, type_field::MEMBERS).filter(|_| is_on_heap) else { return Vec::new() };
        let members = (0..limits::NESTING as u64).map(|index| first.0.plus(MEMBER_BYTES * index));
        let named = members.map_while(|member| Some((member, self.pointer(member, 0)?)));
        let slots = named.filter(|&(member, _)| self.int(member, 8) == Some(OBJECT_OR_UNSET));
        let slot = |(member, name)| {
            Some((text(&self.process.read_string_up_to(limits::NESTING, name)?), self.word(member, 16)?))
        };
        slots.filter_map(slot).collect()
    }

    fn in_dict(&self, pointer: u64) -> Option<Vec<(String, Object)>> {
        if pointer == 0 { Some(Vec::new()) } else { self.named_entries(Object(Address(pointer))) }
    }

    /// From 3.11 the pointer to the dictionary lies before the object, and there is none until one is asked for.
    fn managed(&self, object: Object, ty: Object, flags: u64) -> Option<Vec<(String, Object)>> {
        let before = |words: u64| self.word(Address(object.0.0.wrapping_sub(8 * words)), 0);
        let dict = before(if self.layout.is_free_threaded { 1 } else { 3 })?;
        let values = match self.layout.version {
            Version(11) => before(4)?,
            Version(12) if dict & 1 == 1 => dict.wrapping_add(1),
            Version(12) => 0,
            _ if flags & flag::INLINE_VALUES == 0 => 0,
            _ => {
                let values = object.0.plus(self.field(ty, type_field::BASIC_SIZE)?);
                let is_valid = self.byte(values, 3)? != 0;
                if is_valid { values.0 } else { 0 }
            }
        };
        if values == 0 {
            return self.in_dict(dict);
        }
        let shared_keys = match self.layout.version {
            Version(11) => 856,
            Version(12..=14) => 864,
            _ => 872,
        };
        Some(self.with_names(self.split_entries(self.child(ty, shared_keys)?.0, Address(values))?))
    }
}

/// A `torch.nn.Module` keeps its parameters and its layers in these dictionaries.
const MODULE_PARTS: [&str; 3] = ["_parameters", "_buffers", "_modules"];

impl Python<'_> {
    pub(super) fn parts_of_module(&self, attributes: &[(String, Object)]) -> Vec<(String, Object)> {
        let dicts = attributes.iter().filter(|(name, _)| MODULE_PARTS.contains(&name.as_str()));
        dicts.filter_map(|&(_, dict)| self.named_entries(dict)).flatten().collect()
    }

    pub fn attribute(&self, object: Object, name: &str) -> Option<Object> {
        let attributes = self.attributes(object)?;
        let named = |name: &str| attributes.iter().find(|(own, _)| own == name).map(|&(_, value)| value);
        let mut dicts = MODULE_PARTS.into_iter().filter_map(named);
        named(name).or_else(|| dicts.find_map(|dict| self.entry_named(dict, name)))
    }
}
