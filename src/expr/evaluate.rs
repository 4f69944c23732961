//! Runs the operations of a DWARF expression.

use std::cell::Cell;

use gimli::{AttributeValue, DwOp, Reader as _, constants as dw};

use super::arithmetic::{Encoding, Number};
use super::machine::{Entry, Machine};
use super::{Flaw, Held, Location, Missing};
use crate::address::{Linked, Pointer, Space};
use crate::isa::RegisterId;
use crate::limits;
use crate::process::{GpuThreads, Image, ImageKind, Thread};
use crate::symbols::dwarf::{Die, Reader};

/// Bytes of a value that is put together from pieces.
const COMPOSITE_SIZE: u64 = 1 << 20;

#[derive(Clone, Copy)]
pub enum EntryParameter<'p> {
    Register(RegisterId),
    /// A parameter that GCC removed from a clone of its function.
    Removed(Die<'p>),
}

/// What an expression can ask of its frame. The defaults describe no frame at all.
pub trait FrameState<'p> {
    /// The address by which location lists are searched.
    fn pc(&self) -> Option<Linked> {
        None
    }

    fn register(&self, _id: RegisterId) -> Location {
        Location::Missing(Missing::OptimizedOut)
    }

    fn cfa(&self) -> Result<Pointer, Missing> {
        Err(Missing::OptimizedOut)
    }

    /// The function that is not inlined, whose frame base counts.
    fn function(&self) -> Option<Die<'p>> {
        None
    }

    fn entry_value(&self, _parameter: EntryParameter<'p>, _steps: &Cell<usize>) -> Result<u128, Missing> {
        Err(Missing::OptimizedOut)
    }
}

impl FrameState<'_> for () {}

#[derive(Clone, Copy)]
pub struct Evaluator<'a, 'p> {
    pub thread: Thread<'p>,
    pub image: &'p Image,
    pub frame: &'a dyn FrameState<'p>,
    /// The entry that the expression belongs to. Call frame rules have none.
    pub owner: Option<Die<'p>>,
    /// Steps taken so far, shared with the expressions that this one calls on.
    pub steps: &'a Cell<usize>,
}

impl<'p> Evaluator<'_, 'p> {
    /// Where a variable is.
    pub fn variable(&self, variable: Die<'p>) -> Location {
        if let Some(argument) = self.launch_argument(variable) {
            return argument;
        }
        if let Some(holder) =
            variable.lineage().find(|die| die.has(dw::DW_AT_location) || die.has(dw::DW_AT_const_value))
        {
            return match holder.value(dw::DW_AT_const_value) {
                Some(AttributeValue::Block(bytes)) => Location::of_bytes(&bytes),
                Some(_) => match (holder.number(dw::DW_AT_const_value), holder.string_bytes(dw::DW_AT_const_value)) {
                    (Some(number), _) => Location::of_bytes(&number.to_le_bytes()),
                    (_, Some(string)) => Location::of_bytes(&[string.bytes(), &[0]].concat()),
                    _ => Location::Missing(Flaw::WrongOperand.into()),
                },
                None => self.in_its_space(holder, self.attribute(holder, dw::DW_AT_location, None)),
            };
        }
        let offset = self.image.module().and_then(|module| module.unplaced_thread_local(variable));
        let address = offset.ok_or(Missing::OptimizedOut).and_then(|offset| self.thread_local(offset));
        address.map_or_else(Location::Missing, |address| Location::Memory(address.into()))
    }

    /// The GPU whose dialect the expression is in, unless the image is the host's.
    pub(super) fn gpu(&self) -> Option<&'p dyn GpuThreads> {
        self.thread.process.gpu.as_deref().filter(|_| self.image.kind == ImageKind::Gpu)
    }

    fn in_its_space(&self, variable: Die<'p>, location: Location) -> Location {
        match (self.gpu(), location) {
            (Some(gpu), Location::Memory(Pointer { space: Space::Generic, address })) => {
                Location::Memory(gpu.variable_place(self.thread.lane().map(|(_, lane)| lane), variable, address))
            }
            (_, location) => location,
        }
    }

    /// Evaluates an attribute that is an expression or a list of them.
    pub fn attribute(&self, owner: Die<'p>, name: gimli::DwAt, object: Option<Pointer>) -> Location {
        match self.expression(owner, name) {
            Ok(code) => Self { owner: Some(owner), ..*self }.location(code, object),
            Err(why) => Location::Missing(why),
        }
    }

    pub(super) fn expression(&self, owner: Die<'p>, name: gimli::DwAt) -> Result<Reader, Missing> {
        owner.read_expression(name, self.frame.pc()).map_err(|_| Flaw::BadLocationList)?.ok_or(Missing::OptimizedOut)
    }

    /// Evaluates an attribute that gives a number and not a place.
    pub fn attribute_value(&self, owner: Die<'p>, name: gimli::DwAt) -> Result<u128, Missing> {
        let code = self.expression(owner, name)?;
        match (Self { owner: Some(owner), ..*self }).run(code, None)? {
            Entry::Location(held @ Location::Held(..)) => self.whole_number(&held),
            other => Ok(other.number()?.bits),
        }
    }

    pub fn location(&self, code: Reader, initial: Option<Pointer>) -> Location {
        self.run(code, initial).map_or_else(Location::Missing, Entry::location)
    }

    pub(super) fn whole_number(&self, location: &Location) -> Result<u128, Missing> {
        location.number(location.held_size().map_or(8, |size| size.min(16)), self.thread)
    }

    pub(super) fn spend(&self, steps: usize) -> Result<(), Missing> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > limits::EXPRESSION_STEPS { Err(Flaw::TooLong.into()) } else { Ok(()) }
    }

    fn run(&self, code: Reader, initial: Option<Pointer>) -> Result<Entry, Missing> {
        let stack = initial.map(|pointer| Entry::Number(Number::of_pointer(pointer))).into_iter().collect();
        self.run_on(Machine { stack, ..Machine::default() }, code)
    }

    pub(super) fn run_on(&self, mut machine: Machine, code: Reader) -> Result<Entry, Missing> {
        // This also bounds how deep expressions can call one another.
        self.spend(limits::EXPRESSION_STEPS / 100)?;
        let mut input = code.clone();
        while !input.is_empty() {
            self.spend(1)?;
            let operation = DwOp(input.read_u8()?);
            self.execute(operation, &code, &mut input, &mut machine).map_err(|why| why.at(operation))?;
        }
        match machine.pieces {
            Some(pieces) => Ok(Entry::Location(pieces.into())),
            None => machine.stack.pop().ok_or(Missing::OptimizedOut),
        }
    }

    /// `input` is the rest of `code`, from the operation's operands on.
    fn execute(
        &self,
        operation: DwOp,
        code: &Reader,
        input: &mut Reader,
        machine: &mut Machine,
    ) -> Result<(), Missing> {
        if !matches!(operation, dw::DW_OP_skip | dw::DW_OP_bra) {
            let pushed = self.step(operation, input, machine)?;
            machine.stack.extend(pushed);
            return Ok(());
        }
        let distance = input.read_i16()?;
        if operation == dw::DW_OP_skip || machine.pop()?.number()?.bits != 0 {
            let target = (code.len() - input.len()).wrapping_add_signed(distance.into());
            *input = code.clone();
            input.skip(target)?;
        }
        Ok(())
    }

    /// Runs an operation that is no jump, and returns what it pushes.
    fn step(&self, operation: DwOp, input: &mut Reader, machine: &mut Machine) -> Result<Option<Entry>, Missing> {
        let constant = |value: u64| Entry::Number(Number::generic(value));
        let since = |first: DwOp| u64::from(operation.0 - first.0);
        let loaded = |linked: u64| constant(self.image.loaded(Linked(linked)).0);
        let indexed = |input: &mut Reader| -> Result<u64, Missing> {
            Ok(self.owner()?.unit.indexed_address(input.read_uleb128()?).ok_or(Flaw::DanglingReference)?)
        };
        Ok(Some(match operation {
            _ if (dw::DW_OP_lit0..=dw::DW_OP_lit31).contains(&operation) => constant(since(dw::DW_OP_lit0)),
            _ if (dw::DW_OP_reg0..=dw::DW_OP_reg31).contains(&operation) => {
                Entry::Location(self.register(since(dw::DW_OP_reg0)))
            }
            _ if (dw::DW_OP_breg0..=dw::DW_OP_breg31).contains(&operation) => {
                self.register_plus(since(dw::DW_OP_breg0), input.read_sleb128()?).into()
            }
            dw::DW_OP_regx => {
                let number = input.read_uleb128()?;
                let register = self.register_before(number, input);
                Entry::Location(self.narrowed(number, register, || self.size_before(input.clone())))
            }
            dw::DW_OP_bregx => self.register_plus(input.read_uleb128()?, input.read_sleb128()?).into(),
            dw::DW_OP_addr => self.static_address(input.read_u64()?, loaded),
            dw::DW_OP_addrx | dw::DW_OP_GNU_addr_index => self.static_address(indexed(input)?, loaded),
            dw::DW_OP_constx | dw::DW_OP_GNU_const_index => constant(indexed(input)?),
            dw::DW_OP_const1u => constant(input.read_u8()?.into()),
            dw::DW_OP_const1s => constant(input.read_i8()? as u64),
            dw::DW_OP_const2u => constant(input.read_u16()?.into()),
            dw::DW_OP_const2s => constant(input.read_i16()? as u64),
            dw::DW_OP_const4u => constant(input.read_u32()?.into()),
            dw::DW_OP_const4s => constant(input.read_i32()? as u64),
            dw::DW_OP_const8u | dw::DW_OP_const8s => constant(input.read_u64()?),
            dw::DW_OP_constu => constant(input.read_uleb128()?),
            dw::DW_OP_consts => constant(input.read_sleb128()? as u64),
            dw::DW_OP_fbreg => {
                let offset = input.read_sleb128()? as u64;
                self.frame_base().map(|base| Number::of_pointer(base.plus(offset))).into()
            }
            dw::DW_OP_call_frame_cfa => self.frame.cfa().map(Number::of_pointer).into(),
            dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address => {
                constant(self.thread_local(machine.pop()?.number()?.bits as u64)?.0)
            }
            dw::DW_OP_push_object_address => Entry::Location(machine.object.clone().ok_or(Flaw::NoObject)?),
            dw::DW_OP_dup => machine.peek(0)?,
            dw::DW_OP_over => machine.peek(1)?,
            dw::DW_OP_pick => machine.peek(input.read_u8()?.into())?,
            dw::DW_OP_drop => return machine.pop().map(|_| None),
            dw::DW_OP_swap | dw::DW_OP_rot => {
                let count = if operation == dw::DW_OP_swap { 2 } else { 3 };
                let start = machine.stack.len().checked_sub(count).ok_or(Flaw::EmptyStack)?;
                machine.stack[start..].rotate_right(1);
                return Ok(None);
            }
            dw::DW_OP_deref => self.load(machine.pop()?, (Encoding::Generic, 8)).into(),
            dw::DW_OP_deref_size => {
                let narrow = self.load(machine.pop()?, (Encoding::Unsigned, input.read_u8()?.into()));
                narrow.map(|number| Number::generic(number.bits as u64)).into()
            }
            dw::DW_OP_abs | dw::DW_OP_neg | dw::DW_OP_not => {
                machine.pop()?.number().and_then(|number| number.unary(operation)).into()
            }
            dw::DW_OP_plus_uconst => {
                let addend = input.read_uleb128()?;
                match machine.pop()? {
                    // A descriptor that the compiler took apart has no address, but still has fields.
                    Entry::Location(held @ Location::Held(..)) if machine.object.is_some() => {
                        Entry::Location(held.plus(addend))
                    }
                    entry => {
                        entry.number().and_then(|number| number.binary(dw::DW_OP_plus, Number::generic(addend))).into()
                    }
                }
            }
            _ if (dw::DW_OP_and..=dw::DW_OP_ne).contains(&operation) => {
                let (right, left) = (machine.pop()?.number(), machine.pop()?.number());
                left.and_then(|left| left.binary(operation, right?)).into()
            }
            dw::DW_OP_stack_value => match machine.pop()? {
                held @ Entry::Location(Location::Held(..)) => held,
                entry => Entry::Location(
                    entry.number().map_or_else(Location::Missing, |number| Location::of_bytes(&number.bytes())),
                ),
            },
            dw::DW_OP_implicit_value => Entry::Location(Location::of_bytes(&block(input)?)),
            dw::DW_OP_implicit_pointer | dw::DW_OP_GNU_implicit_pointer => {
                let target = self.variable(self.section_reference(input)?).plus(input.read_sleb128()? as u64);
                Entry::Location(Held::synthetic_pointer(target).into())
            }
            dw::DW_OP_piece | dw::DW_OP_bit_piece => {
                let size = input.read_uleb128()?;
                let (bits, offset) = if operation == dw::DW_OP_piece {
                    (size.saturating_mul(8), 0)
                } else {
                    (size, input.read_uleb128()?)
                };
                let source = machine.stack.pop().map_or(Location::Missing(Missing::OptimizedOut), Entry::location);
                self.append(machine.pieces.get_or_insert_default(), &source, offset, bits)?;
                return Ok(None);
            }
            dw::DW_OP_nop => return Ok(None),
            // GCC's mark for a variable that is not yet initialised.
            DwOp(0xf0) => return Ok(None),
            _ => return self.typed_step(operation, input, machine),
        }))
    }

    pub(super) fn append(&self, pieces: &mut Held, source: &Location, offset: u64, bits: u64) -> Result<(), Missing> {
        if (pieces.len() as u64).saturating_add(bits / 8) > COMPOSITE_SIZE {
            return Err(Flaw::Oversized.into());
        }
        self.spend(bits as usize / 1024)?;
        pieces.append(source, offset..offset.checked_add(bits).ok_or(Flaw::Oversized)?, self.thread);
        Ok(())
    }

    pub(super) fn owner(&self) -> Result<Die<'p>, Missing> {
        self.owner.ok_or(Flaw::DanglingReference.into())
    }

    pub(super) fn section_reference(&self, input: &mut Reader) -> Result<Die<'p>, Missing> {
        let owner = self.owner()?;
        owner
            .at_section_offset(input.read_offset(owner.unit.raw.header.format())?)
            .ok_or(Flaw::DanglingReference.into())
    }

    /// The linker leaves 0 or -1 for a variable that it discarded.
    fn static_address(&self, linked: u64, loaded: impl Fn(u64) -> Entry) -> Entry {
        let on_host = self.image.kind != ImageKind::Gpu;
        if on_host && (linked == 0 || linked == u64::MAX) { Err(Missing::OptimizedOut).into() } else { loaded(linked) }
    }

    pub(super) fn register_plus(&self, number: u64, offset: i64) -> Result<Number, Missing> {
        let register = self.register(number);
        let value = register.number(register.held_size().map_or(8, |size| size.min(8)), self.thread)?;
        Ok(Number::generic((value as u64).wrapping_add_signed(offset)))
    }

    pub(super) fn load(&self, from: Entry, kind: (Encoding, usize)) -> Result<Number, Missing> {
        Ok(Number::typed(from.location().number(kind.1, self.thread)?, kind))
    }

    fn frame_base(&self) -> Result<Pointer, Missing> {
        let function = self.frame.function().ok_or(Missing::OptimizedOut)?;
        if let Some(base) = self.implied_frame_base(function) {
            return Ok(base);
        }
        match self.attribute(function, dw::DW_AT_frame_base, None) {
            Location::Memory(pointer) => Ok(pointer),
            register => Ok(self.thread.stack_pointer(self.whole_number(&register)? as u64)),
        }
    }
}

pub(super) fn block(input: &mut Reader) -> gimli::Result<Reader> {
    let length = input.read_uleb128()?;
    input.split(length as usize)
}
