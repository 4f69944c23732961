//! Call frame rules: from a function's registers to its caller's.

use gimli::{DwCfa, Reader as _, constants as dw};

use super::evaluate::block;
use super::{Defect, Evaluator, Flaw, FrameState, Location, Missing};
use crate::address::{Linked, Pointer};
use crate::isa::{Register, RegisterId, Registers};
use crate::limits;
use crate::symbols::FrameProgram;
use crate::symbols::dwarf::Reader;

const DEF_ASPACE_CFA: DwCfa = DwCfa(0x30);
const DEF_ASPACE_CFA_SF: DwCfa = DwCfa(0x31);
/// More than any processor has.
const MOST_RULES: usize = 2048;

#[derive(Clone, Debug)]
enum Rule {
    Undefined,
    Same,
    Offset(i64),
    ValueOffset(i64),
    Register(RegisterId),
    Expression(Reader),
    ValueExpression(Reader),
}

#[derive(Clone, Debug, Default)]
struct Row {
    cfa_register: Option<RegisterId>,
    cfa_offset: i64,
    cfa_space: Option<u64>,
    cfa_expression: Option<Reader>,
    rules: Vec<(RegisterId, Rule)>,
}

impl Row {
    fn rule(&self, id: RegisterId) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.0 == id).map(|rule| &rule.1)
    }

    fn set(&mut self, id: RegisterId, rule: Option<Rule>) {
        self.rules.retain(|rule| rule.0 != id);
        self.rules.extend(rule.map(|rule| (id, rule)));
    }
}

/// The rules that hold at one address.
pub struct FrameRules {
    row: Row,
    return_register: RegisterId,
}

/// All that call frame rules need.
pub struct RegisterState<'a>(pub &'a Registers);

impl FrameState<'_> for RegisterState<'_> {
    fn register(&self, id: RegisterId) -> Location {
        Location::of_register(self.0.get(id))
    }
}

pub struct Unwound {
    pub registers: Registers,
    /// `None` where the rules say that there is no caller.
    pub return_address: Option<Result<u64, Missing>>,
}

impl FrameRules {
    /// `None` for an entry with no rules at all, as upstream clang emits for GPUs.
    pub fn at(program: &FrameProgram, pc: Linked) -> Result<Option<Self>, Defect> {
        let initial = run(program, program.initial.clone(), &Row::default(), Linked(u64::MAX))?;
        let row = run(program, program.instructions.clone(), &initial, pc)?;
        let has_cfa = row.cfa_register.is_some() || row.cfa_expression.is_some();
        Ok(has_cfa.then_some(Self { row, return_register: program.return_register }))
    }

    /// The canonical frame address: the stack pointer as it was before the call.
    pub fn cfa(&self, evaluator: &Evaluator<'_, '_>) -> Result<Pointer, Missing> {
        if let Some(code) = &self.row.cfa_expression {
            return match evaluator.location(code.clone(), None) {
                Location::Memory(pointer) => Ok(pointer),
                Location::Missing(why) => Err(why),
                Location::Held(..) => Err(Flaw::WrongOperand.into()),
            };
        }
        let register = self.row.cfa_register.ok_or(Flaw::NoFrameAddress)?;
        let value = evaluator.register_plus(register.0, self.row.cfa_offset)?.bits as u64;
        match self.row.cfa_space {
            Some(space) => Ok(Pointer::new(evaluator.address_space(space).ok_or(Flaw::UnknownAddressSpace)?, value)),
            None => Ok(evaluator.thread.stack_pointer(value)),
        }
    }

    /// Whether the rules say that there is no caller.
    pub fn is_outermost(&self) -> bool {
        matches!(self.row.rule(self.return_register), Some(Rule::Undefined))
    }

    /// The register that the CFA is counted from.
    pub fn cfa_register(&self) -> Option<RegisterId> {
        self.row.cfa_register.filter(|_| self.row.cfa_expression.is_none())
    }

    /// How far from the CFA a register is saved.
    pub fn saved_at(&self, id: RegisterId) -> Option<i64> {
        if let Rule::Offset(offset) = self.row.rule(id)? { Some(*offset) } else { None }
    }

    /// Applies the rules. `kept` are the registers that a call preserves where there is no rule.
    pub fn unwind(&self, evaluator: &Evaluator<'_, '_>, cfa: Pointer, kept: Registers) -> Unwound {
        let size_of = |id: RegisterId| evaluator.thread.register_size(id);
        let restore = |id: RegisterId, rule: &Rule| {
            evaluator.steps.set(0);
            let value = |pointer: Pointer| Location::of_bytes(&pointer.address.0.to_le_bytes());
            let location = match rule {
                Rule::Undefined => Location::Missing(Missing::OptimizedOut),
                Rule::Same => evaluator.frame.register(id),
                Rule::Register(other) => evaluator.frame.register(*other),
                Rule::Offset(offset) => Location::Memory(cfa.plus(*offset as u64)),
                Rule::ValueOffset(offset) => value(cfa.plus(*offset as u64)),
                Rule::Expression(code) => evaluator.location(code.clone(), Some(cfa)),
                Rule::ValueExpression(code) => match evaluator.location(code.clone(), Some(cfa)) {
                    Location::Memory(pointer) => value(pointer),
                    other => other,
                },
            };
            let mut bytes = vec![0; size_of(id)];
            location.read(&mut bytes, evaluator.thread).map(|()| Register::from_bytes(&bytes))
        };
        let mut registers = kept;
        let mut return_address = None;
        for (id, rule) in &self.row.rules {
            let restored = restore(*id, rule);
            if *id == self.return_register && !matches!(rule, Rule::Undefined) {
                return_address = Some(restored.as_ref().map(Register::word).map_err(|&why| why));
            }
            registers.set(*id, restored.ok());
        }
        if self.row.rule(self.return_register).is_none() {
            // A leaf leaves its return address in the link register.
            return_address = Some(restore(self.return_register, &Rule::Same).map(|register| register.word()));
        }
        Unwound { registers, return_address }
    }
}

/// Runs instructions until they pass `pc`.
fn run(program: &FrameProgram, mut input: Reader, initial: &Row, pc: Linked) -> Result<Row, Defect> {
    let mut row = initial.clone();
    let mut remembered = Vec::new();
    let mut address = program.start.0;
    let register = |input: &mut Reader| input.read_uleb128().map(RegisterId);
    let scaled =
        |input: &mut Reader| input.read_uleb128().map(|offset| (offset as i64).wrapping_mul(program.data_alignment));
    let scaled_signed =
        |input: &mut Reader| input.read_sleb128().map(|offset| offset.wrapping_mul(program.data_alignment));
    while !input.is_empty() && address <= pc.0 {
        let byte = input.read_u8()?;
        let operand = u64::from(byte & 0x3f);
        let operation = DwCfa(if byte & 0xc0 == 0 { byte } else { byte & 0xc0 });
        let mut advance = |distance: u64| {
            // nvcc relies on this wrapping at 32 bits.
            address = address.wrapping_add(distance.wrapping_mul(program.code_alignment) & 0xffff_ffff);
        };
        match operation {
            dw::DW_CFA_advance_loc => advance(operand),
            dw::DW_CFA_advance_loc1 => advance(input.read_u8()?.into()),
            dw::DW_CFA_advance_loc2 => advance(input.read_u16()?.into()),
            dw::DW_CFA_advance_loc4 => advance(input.read_u32()?.into()),
            dw::DW_CFA_set_loc => address = input.read_u64()?,
            dw::DW_CFA_offset => row.set(RegisterId(operand), Some(Rule::Offset(scaled(&mut input)?))),
            dw::DW_CFA_offset_extended => row.set(register(&mut input)?, Some(Rule::Offset(scaled(&mut input)?))),
            dw::DW_CFA_offset_extended_sf => {
                row.set(register(&mut input)?, Some(Rule::Offset(scaled_signed(&mut input)?)))
            }
            dw::DW_CFA_val_offset => row.set(register(&mut input)?, Some(Rule::ValueOffset(scaled(&mut input)?))),
            dw::DW_CFA_val_offset_sf => {
                row.set(register(&mut input)?, Some(Rule::ValueOffset(scaled_signed(&mut input)?)))
            }
            dw::DW_CFA_undefined => row.set(register(&mut input)?, Some(Rule::Undefined)),
            dw::DW_CFA_same_value => row.set(register(&mut input)?, Some(Rule::Same)),
            dw::DW_CFA_register => row.set(register(&mut input)?, Some(Rule::Register(register(&mut input)?))),
            dw::DW_CFA_expression => row.set(register(&mut input)?, Some(Rule::Expression(block(&mut input)?))),
            dw::DW_CFA_val_expression => {
                row.set(register(&mut input)?, Some(Rule::ValueExpression(block(&mut input)?)))
            }
            dw::DW_CFA_restore | dw::DW_CFA_restore_extended => {
                let id = if operation == dw::DW_CFA_restore { RegisterId(operand) } else { register(&mut input)? };
                row.set(id, initial.rule(id).cloned());
            }
            dw::DW_CFA_remember_state => remembered.push(row.clone()),
            dw::DW_CFA_restore_state => row = remembered.pop().ok_or(Flaw::EmptyStack)?,
            dw::DW_CFA_def_cfa | dw::DW_CFA_def_cfa_sf | DEF_ASPACE_CFA | DEF_ASPACE_CFA_SF => {
                row.cfa_expression = None;
                row.cfa_register = Some(register(&mut input)?);
                let signed = matches!(operation, dw::DW_CFA_def_cfa_sf | DEF_ASPACE_CFA_SF);
                row.cfa_offset = if signed { scaled_signed(&mut input)? } else { input.read_uleb128()? as i64 };
                row.cfa_space = matches!(operation, DEF_ASPACE_CFA | DEF_ASPACE_CFA_SF)
                    .then(|| input.read_uleb128())
                    .transpose()?;
            }
            dw::DW_CFA_def_cfa_register => (row.cfa_register, row.cfa_expression) = (Some(register(&mut input)?), None),
            dw::DW_CFA_def_cfa_offset => row.cfa_offset = input.read_uleb128()? as i64,
            dw::DW_CFA_def_cfa_offset_sf => row.cfa_offset = scaled_signed(&mut input)?,
            dw::DW_CFA_def_cfa_expression => row.cfa_expression = Some(block(&mut input)?),
            dw::DW_CFA_GNU_args_size => input.skip_leb128()?,
            // Authentication bits are stripped from every return address, signed or not.
            dw::DW_CFA_nop | dw::DW_CFA_AARCH64_negate_ra_state | DwCfa(0x2c) => {}
            _ => return Err(Flaw::UnknownFrameInstruction(byte).into()),
        }
        if remembered.len() > limits::NESTING || row.rules.len() > MOST_RULES {
            return Err(Flaw::TooLong.into());
        }
    }
    Ok(row)
}
