//! The operations that refer to a type or another entry, or to a value at the function's start.

use gimli::{DwOp, Reader as _, UnitOffset, constants as dw};

use super::arithmetic::{Encoding, Number};
use super::evaluate::block;
use super::machine::{Entry, Machine};
use super::{EntryParameter, Evaluator, Flaw, Missing};
use crate::isa::RegisterId;
use crate::symbols::dwarf::Reader;

impl Evaluator<'_, '_> {
    pub(super) fn typed_step(
        &self,
        operation: DwOp,
        input: &mut Reader,
        machine: &mut Machine,
    ) -> Result<Option<Entry>, Missing> {
        Ok(Some(match operation {
            dw::DW_OP_const_type | dw::DW_OP_GNU_const_type => {
                let (kind, size) = (self.base_type(input)?, input.read_u8()?);
                Entry::Number(Number::typed(crate::bytes::little_endian(&input.split(size.into())?), kind))
            }
            dw::DW_OP_regval_type | dw::DW_OP_GNU_regval_type => {
                let (number, kind) = (input.read_uleb128()?, self.base_type(input)?);
                let register = self.narrowed(number, self.register(number), || Some(kind.1 as u64));
                self.load(Entry::Location(register), kind).into()
            }
            dw::DW_OP_deref_type | dw::DW_OP_GNU_deref_type => {
                input.skip(1)?;
                self.load(machine.pop()?, self.base_type(input)?).into()
            }
            dw::DW_OP_convert | dw::DW_OP_GNU_convert => {
                let kind = self.base_type(input)?;
                machine.pop()?.number().and_then(|number| number.convert(kind)).into()
            }
            dw::DW_OP_reinterpret | dw::DW_OP_GNU_reinterpret => {
                let kind = self.base_type(input)?;
                machine.pop()?.number().map(|number| Number::typed(number.bits, kind)).into()
            }
            dw::DW_OP_entry_value | dw::DW_OP_GNU_entry_value => self.entry_value(block(input)?).into(),
            dw::DW_OP_GNU_parameter_ref => {
                let parameter =
                    self.owner()?.unit.die(UnitOffset(input.read_u32()? as usize)).ok_or(Flaw::DanglingReference)?;
                self.frame
                    .entry_value(EntryParameter::Removed(parameter), self.steps)
                    .map(|bits| Number::generic(bits as u64))
                    .into()
            }
            // GCC gives the place of a string's length so. A procedure would need the caller's stack.
            dw::DW_OP_call4 => {
                let callee =
                    self.owner()?.unit.die(UnitOffset(input.read_u32()? as usize)).ok_or(Flaw::DanglingReference)?;
                if !matches!(callee.tag(), dw::DW_TAG_variable | dw::DW_TAG_formal_parameter) {
                    return Err(Flaw::UnknownOperation.into());
                }
                Entry::Location(self.variable(callee))
            }
            dw::DW_OP_GNU_variable_value => {
                self.integer_in(self.section_reference(input)?).map(|value| Number::generic(value as u64)).into()
            }
            _ => return self.heterogeneous_step(operation, input, machine),
        }))
    }

    fn base_type(&self, input: &mut Reader) -> Result<(Encoding, usize), Missing> {
        let offset = input.read_uleb128()?;
        if offset == 0 {
            return Ok((Encoding::Generic, 8));
        }
        let die = self.owner()?.unit.die(UnitOffset(offset as usize)).ok_or(Flaw::DanglingReference)?;
        let encoding = match gimli::DwAte(die.unsigned(dw::DW_AT_encoding).unwrap_or(0) as u8) {
            dw::DW_ATE_float => Encoding::Float,
            dw::DW_ATE_signed | dw::DW_ATE_signed_char => Encoding::Signed,
            _ => Encoding::Unsigned,
        };
        Ok((encoding, die.unsigned(dw::DW_AT_byte_size).unwrap_or(1) as usize))
    }

    fn entry_value(&self, mut code: Reader) -> Result<Number, Missing> {
        let operation = DwOp(code.read_u8()?);
        let (register, kind) = match operation {
            dw::DW_OP_regval_type | dw::DW_OP_GNU_regval_type => {
                (code.read_uleb128()?, Some(self.base_type(&mut code)?))
            }
            dw::DW_OP_regx => (code.read_uleb128()?, None),
            _ if (dw::DW_OP_reg0..=dw::DW_OP_reg31).contains(&operation) => {
                ((operation.0 - dw::DW_OP_reg0.0).into(), None)
            }
            _ => return Err(Missing::OptimizedOut),
        };
        let bits = self.frame.entry_value(EntryParameter::Register(RegisterId(register)), self.steps)?;
        Ok(Number::typed(bits, kind.unwrap_or((Encoding::Generic, 8))))
    }
}
