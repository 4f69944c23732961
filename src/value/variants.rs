//! Records whose members depend on a discriminant, as Rust's enums do.

use gimli::{AttributeValue, constants as dw};

use super::members::Member;
use super::{Invalid, Kind, Placeholder, Type, Value};
use crate::bytes::{little_endian, sign_extend};
use crate::expr::{Flaw, Missing, Unsupported};
use crate::limits;
use crate::symbols::dwarf::{Die, Language};

impl<'p> Value<'p> {
    /// The members of the variants that a record now is. `None` if it has no variants.
    pub(super) fn variant_members(&self) -> Option<Result<Vec<Member<'p>>, Placeholder>> {
        let class = Some(self.ty.referent()).filter(|ty| ty.kind() == Kind::Record)?.definition()?;
        let mut parts = variant_parts(class.entry()?);
        (!parts.is_empty()).then(|| {
            let mut members = Vec::new();
            for _ in 0..limits::NESTING {
                let Some(part) = parts.pop() else { break };
                if let Some(variant) = self.live_variant(class, part)? {
                    members.extend(variant.fields().filter_map(|field| class.member(field)));
                    parts.extend(variant_parts(variant));
                }
            }
            Ok(members)
        })
    }

    /// For a Rust enum, the struct that holds its variant's fields.
    pub(super) fn rust_variant(&self) -> Option<Result<Self, Placeholder>> {
        Some(match self.ty.referent().language() {
            Language::Rust => self.variant_members()?.and_then(|members| match &members[..] {
                [member] => Ok(self.of_member(member)),
                _ => Err(Missing::from(Unsupported::Tag(dw::DW_TAG_variant_part)).into()),
            }),
            _ => return None,
        })
    }

    /// `None` where the discriminant rightly selects no members.
    fn live_variant(&self, class: Type<'p>, part: Die<'p>) -> Result<Option<Die<'p>>, Placeholder> {
        let variants: Vec<_> = part.children_tagged(dw::DW_TAG_variant).collect();
        if variants.iter().any(|variant| variant.has(dw::DW_AT_discr_list)) {
            return Err(Missing::from(Unsupported::Attribute(dw::DW_AT_discr_list)).into());
        }
        let mut stored = None;
        if let Some(discriminant) = part.reference(dw::DW_AT_discr) {
            let discriminant =
                self.of_member(&class.member(discriminant).ok_or(Missing::from(Flaw::DanglingReference))?);
            let (bits, width) = (discriminant.bits()?, discriminant.ty.width().unwrap_or(0).max(1));
            let is_selected = |variant: &&Die<'p>| {
                selector(**variant, discriminant.ty).is_some_and(|own| (own ^ bits) << (128 - width) == 0)
            };
            if let Some(selected) = variants.iter().find(is_selected) {
                return Ok(Some(*selected));
            }
            stored = Some(bits as u64);
        }
        // Rust gives no value to a variant that cannot exist, such as the `Err` of a `Result<T, Infallible>`.
        let mut defaults: Vec<_> = variants.into_iter().filter(|variant| !variant.has(dw::DW_AT_discr_value)).collect();
        if defaults.len() > 1 {
            defaults.retain(|&variant| can_exist(variant, &mut { limits::NESTING }));
        }
        match (&defaults[..], stored) {
            ([default], _) => Ok(Some(*default)),
            ([], Some(index)) if !matches!(part.language(), Language::Other(_)) => Err(Invalid::Index(index).into()),
            ([], Some(_)) => Ok(None),
            _ => Err(Missing::from(Unsupported::Tag(dw::DW_TAG_variant_part)).into()),
        }
    }
}

/// Classes of C++ have many methods to pass over, and no variants.
fn variant_parts(record: Die<'_>) -> Vec<Die<'_>> {
    match record.language() {
        Language::C | Language::Cpp => Vec::new(),
        _ => record.children_tagged(dw::DW_TAG_variant_part).collect(),
    }
}

/// The discriminant that selects a variant.
fn selector(variant: Die<'_>, discriminant: Type<'_>) -> Option<u128> {
    // LLVM writes a negative one in as few bytes as hold it.
    let is_signed = discriminant.is_signed() && variant.language() == Language::Rust;
    let widened = |bits: u128, width: u32| if is_signed { sign_extend(bits, width) as u128 } else { bits };
    Some(match variant.value(dw::DW_AT_discr_value)? {
        AttributeValue::Block(bytes) => little_endian(&bytes),
        AttributeValue::Data1(bits) => widened(bits.into(), 8),
        AttributeValue::Data2(bits) => widened(bits.into(), 16),
        AttributeValue::Data4(bits) => widened(bits.into(), 32),
        _ => variant.number(dw::DW_AT_discr_value)? as u128,
    })
}

/// Whether a variant or a type has any value. What the budget does not reach is taken to have one.
fn can_exist(entry: Die<'_>, budget: &mut usize) -> bool {
    let Some(left) = budget.checked_sub(1) else { return true };
    *budget = left;
    let has_variant = |part: Die<'_>, budget: &mut usize| {
        part.children_tagged(dw::DW_TAG_variant).any(|variant| can_exist(variant, budget))
    };
    match entry.tag() {
        dw::DW_TAG_base_type => entry.name().is_none_or(|name| name != "!"),
        dw::DW_TAG_enumeration_type => entry.children().next().is_some(),
        dw::DW_TAG_structure_type | dw::DW_TAG_variant => {
            entry.fields().filter_map(Die::type_die).all(|field| can_exist(field, budget))
                && variant_parts(entry).into_iter().all(|part| has_variant(part, budget))
        }
        _ => true,
    }
}
