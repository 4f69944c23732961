//! How an entry says that its values are stored, and which ways of saying so are not read.

use gimli::{DwAt, DwAte, constants as dw};

use super::{Kind, Type};
use crate::expr::{Flaw, Missing, Unsupported};
use crate::symbols::dwarf::{Die, Language};

/// With any of these, the stored integer is not the value.
const SCALING: &[DwAt] = &[dw::DW_AT_binary_scale, dw::DW_AT_decimal_scale, dw::DW_AT_small, dw::DW_AT_GNU_bias];
/// These lead from a descriptor to the value. They are followed for arrays and strings.
pub(super) const DESCRIPTOR: &[DwAt] = &[dw::DW_AT_data_location, dw::DW_AT_allocated, dw::DW_AT_associated];

pub(super) fn encoding(die: Die<'_>) -> Option<DwAte> {
    Some(DwAte(die.unsigned(dw::DW_AT_encoding)? as u8))
}

/// An attribute that changes what the entry's values mean, in a way that is not read.
pub(super) fn unread_attribute(die: Die<'_>) -> Option<DwAt> {
    let first_of = |names: &[DwAt]| names.iter().copied().find(|&name| die.has(name));
    match die.tag() {
        dw::DW_TAG_base_type | dw::DW_TAG_enumeration_type => first_of(SCALING).or_else(|| {
            let offsets = [dw::DW_AT_bit_offset, dw::DW_AT_data_bit_offset];
            offsets.into_iter().find(|&name| die.has(name) && die.unsigned(name) != Some(0))
        }),
        dw::DW_TAG_array_type => first_of(&[dw::DW_AT_bit_stride]),
        // The size of a wide character is not stated.
        dw::DW_TAG_string_type => {
            let is_narrow = matches!(encoding(die), None | Some(dw::DW_ATE_ASCII));
            first_of(&[dw::DW_AT_string_length_bit_size]).or((!is_narrow).then_some(dw::DW_AT_encoding))
        }
        _ => first_of(DESCRIPTOR),
    }
}

impl Type<'_> {
    /// Why a value of this type cannot be read, if its kind is `Unknown`.
    pub(in crate::value) fn why_unread(self) -> Missing {
        let Some(die) = self.entry().filter(|_| self.kind() == Kind::Unknown) else { return Flaw::UnusableType.into() };
        match (unread_attribute(die), die.tag()) {
            (Some(name), _) => Unsupported::Attribute(name).into(),
            (None, dw::DW_TAG_base_type) => {
                encoding(die).map_or(Flaw::UnusableType.into(), |encoding| Unsupported::Encoding(encoding).into())
            }
            (None, tag) => Unsupported::Tag(tag).into(),
        }
    }

    /// As under GCC's `scalar_storage_order`.
    pub(in crate::value) fn is_big_endian(self) -> bool {
        self.entry().and_then(|die| die.unsigned(dw::DW_AT_endianity)) == Some(dw::DW_END_big.0.into())
    }

    /// How many of a scalar's bits count. The rest of a `_BitInt` is padding.
    pub(in crate::value) fn width(self) -> Option<u32> {
        let stored = self.size()?.min(16) * 8;
        let stated = self.entry().and_then(|die| die.unsigned(dw::DW_AT_bit_size)).filter(|&bits| bits > 0);
        Some(stated.map_or(stored, |stated| stated.min(stored)) as u32)
    }

    /// Whether a run of these characters is a string as in C. Rust's `&char` points to just one.
    pub(in crate::value) fn ends_with_nul(self) -> bool {
        self.language() != Language::Rust
    }

    pub fn language(self) -> Language {
        self.entry().map_or(Language::Unstated, Die::language)
    }
}
