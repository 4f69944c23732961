//! Steps over an entry's attributes by a plan that is made once for its abbreviation.
//!
//! Outlining units is most of the work on a large program, and gimli decides each form anew for each entry.

use gimli::{Abbreviation, constants as dw};

use super::Header;
use crate::bytes::Fields;

#[derive(Clone, Copy)]
enum Varying {
    Leb128,
    String,
    /// The size of its length field, or 0 for a LEB128.
    Block {
        length_size: u8,
        is_location: bool,
    },
}

#[derive(Default)]
pub struct Plan {
    /// Each attribute of varying size, after the bytes of the fixed ones before it.
    steps: Vec<(usize, Varying)>,
    fixed_tail: usize,
}

impl Plan {
    pub fn new(abbreviation: &Abbreviation, unit: &Header) -> gimli::Result<Self> {
        let mut plan = Self::default();
        for attribute in abbreviation.attributes() {
            if let Some(size) = attribute.size(unit) {
                plan.fixed_tail += size;
                continue;
            }
            let block =
                |length_size| Varying::Block { length_size, is_location: attribute.name() == dw::DW_AT_location };
            let varying = match attribute.form() {
                dw::DW_FORM_string => Varying::String,
                dw::DW_FORM_block | dw::DW_FORM_exprloc => block(0),
                dw::DW_FORM_block1 => block(1),
                dw::DW_FORM_block2 => block(2),
                dw::DW_FORM_block4 => block(4),
                dw::DW_FORM_sdata
                | dw::DW_FORM_udata
                | dw::DW_FORM_ref_udata
                | dw::DW_FORM_strx
                | dw::DW_FORM_addrx
                | dw::DW_FORM_loclistx
                | dw::DW_FORM_rnglistx
                | dw::DW_FORM_GNU_addr_index
                | dw::DW_FORM_GNU_str_index => Varying::Leb128,
                other => return Err(gimli::Error::UnknownForm(other)),
            };
            plan.steps.push((std::mem::take(&mut plan.fixed_tail), varying));
        }
        Ok(plan)
    }

    /// Moves past the attributes, and returns the entry's location expression, or nothing if it has none.
    #[inline]
    pub fn skip<'a>(&self, input: &mut &'a [u8]) -> Option<&'a [u8]> {
        let mut location: &[u8] = &[];
        for &(fixed, varying) in &self.steps {
            input.split_off(..fixed)?;
            match varying {
                Varying::Leb128 => drop(leb128(input)?),
                Varying::String => drop(input.split_off(..=input.c_string_at(0)?.len())?),
                Varying::Block { length_size, is_location } => {
                    let length = match length_size {
                        0 => leb128(input)?,
                        size => crate::bytes::little_endian(input.split_off(..usize::from(size))?) as u64,
                    };
                    let block = input.split_off(..length as usize)?;
                    location = if is_location { block } else { location };
                }
            }
        }
        input.split_off(..self.fixed_tail)?;
        Some(location)
    }
}

#[inline]
pub fn leb128(input: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0u32);
    loop {
        let byte = *input.split_off_first()?;
        number |= u64::from(byte & 0x7f).wrapping_shl(shift);
        if byte < 0x80 {
            return Some(number);
        }
        shift = shift.wrapping_add(7);
    }
}

#[inline]
pub fn signed_leb128(input: &mut &[u8]) -> Option<i64> {
    let before = input.len();
    let number = leb128(input)?;
    let unused = u64::BITS - (7 * (before - input.len())).min(64) as u32;
    Some((number << unused).cast_signed() >> unused)
}
