//! The properties of a type that differ from one object to the next, such as an array's bounds.

use gimli::{DwAt, constants as dw};

use super::arithmetic::Number;
use super::machine::{Entry, Machine};
use super::{Evaluator, Flaw, Location, Missing, Unsupported};
use crate::bytes::sign_extend;
use crate::symbols::dwarf::Die;

/// What a property is asked of.
#[derive(Clone, Copy, Default)]
pub struct Subject<'a> {
    pub object: Option<&'a Location>,
    /// For an array of any rank, where one entry describes all dimensions.
    pub dimension: Option<u64>,
}

impl<'p> Evaluator<'_, 'p> {
    /// The number that an attribute gives as a constant, a hidden variable or an expression.
    pub fn property(&self, owner: Die<'p>, name: DwAt, subject: Subject<'_>) -> Result<i64, Missing> {
        if let Some(constant) = owner.number(name) {
            return Ok(constant as i64);
        }
        match owner.reference(name) {
            Some(holder) if holder.tag() == dw::DW_TAG_member => return Err(Unsupported::Attribute(name).into()),
            Some(holder) => return self.integer_in(holder),
            None => {}
        }
        let stack = subject.dimension.map(|dimension| Entry::Number(Number::generic(dimension))).into_iter().collect();
        let machine = Machine { stack, object: subject.object.cloned(), pieces: None };
        let result = Self { owner: Some(owner), ..*self }.run_on(machine, self.expression(owner, name)?)?;
        let bits = match result {
            // This one attribute gives the place of its number.
            place if name == dw::DW_AT_string_length => {
                let sizes = [dw::DW_AT_string_length_byte_size, dw::DW_AT_byte_size];
                let size = sizes.into_iter().find_map(|size| owner.unsigned(size)).unwrap_or(8);
                place.location().number(size as usize, self.thread)?
            }
            Entry::Location(held @ Location::Held(..)) => self.whole_number(&held)?,
            other => other.number()?.bits,
        };
        Ok(bits as i64)
    }

    /// The value of a variable, which can be narrower than a word.
    pub(super) fn integer_in(&self, variable: Die<'p>) -> Result<i64, Missing> {
        let size = variable.declared_size().unwrap_or(8);
        if !(1..=16).contains(&size) {
            return Err(Flaw::UnusableType.into());
        }
        let bits = self.variable(variable).number(size as usize, self.thread)?;
        let is_signed =
            variable.sized_type().and_then(|ty| ty.unsigned(dw::DW_AT_encoding)) == Some(dw::DW_ATE_signed.0.into());
        Ok(if is_signed { sign_extend(bits, size as u32 * 8) as i64 } else { bits as i64 })
    }
}
