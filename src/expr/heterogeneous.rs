//! What LLVM adds to DWARF expressions for GPUs: lanes and address spaces.
//!
//! Upstream clang tags each location with `xderef`, and means one lane when it names a vector
//! register. The extensions for heterogeneous debugging put locations on the stack, and pick the
//! lane themselves.

use gimli::{DwOp, Reader as _, constants as dw};

use super::arithmetic::Number;
use super::machine::{Entry, Machine};
use super::{EntryParameter, Evaluator, Flaw, Held, Location, Missing};
use crate::address::{Linked, Pointer, Space};
use crate::isa::RegisterId;
use crate::limits;
use crate::symbols::dwarf::{Die, Reader};

/// LLVM's extensions, as numbered after `DW_OP_LLVM_user`.
const USER: u8 = 0xe9;
const NOP: u64 = 1;
const FORM_ASPACE_ADDRESS: u64 = 2;
const PUSH_LANE: u64 = 3;
const OFFSET: u64 = 4;
const OFFSET_UCONST: u64 = 5;
const BIT_OFFSET: u64 = 6;
const CALL_FRAME_ENTRY_REG: u64 = 7;
const UNDEFINED: u64 = 8;
const ASPACE_BREGX: u64 = 9;
const PIECE_END: u64 = 10;
const EXTEND: u64 = 11;
const SELECT_BIT_PIECE: u64 = 12;

/// Older compilers gave each extension a byte of its own, on both sides of `USER`.
fn is_extension(byte: u8) -> bool {
    (0xe1..=0xec).contains(&byte)
}

impl<'p> Evaluator<'_, 'p> {
    pub(super) fn heterogeneous_step(
        &self,
        operation: DwOp,
        input: &mut Reader,
        machine: &mut Machine,
    ) -> Result<Option<Entry>, Missing> {
        let extension = match operation.0 {
            _ if self.gpu().is_none() => return Err(Flaw::UnknownOperation.into()),
            _ if operation == dw::DW_OP_xderef => return self.untag(input, machine).map(Some),
            USER => input.read_uleb128()?,
            byte if is_extension(byte) => u64::from(byte - if byte < USER { 0xdf } else { 0xe0 }),
            _ => return Err(Flaw::UnknownOperation.into()),
        };
        let pop_number = |machine: &mut Machine| Ok::<_, Missing>(machine.pop()?.number()?.bits as u64);
        let location = match extension {
            NOP => return Ok(None),
            PUSH_LANE => {
                let (_, lane) = self.thread.lane().ok_or(Missing::OptimizedOut)?;
                return Ok(Some(Entry::Number(Number::generic(lane.lane.into()))));
            }
            FORM_ASPACE_ADDRESS => {
                let space = pop_number(machine)?;
                self.in_space(space, machine.pop()?.number())
            }
            ASPACE_BREGX => {
                let address = self.register_plus(input.read_uleb128()?, input.read_sleb128()?);
                self.in_space(pop_number(machine)?, address)
            }
            OFFSET | OFFSET_UCONST | BIT_OFFSET => {
                let amount = if extension == OFFSET_UCONST { input.read_uleb128()? } else { pop_number(machine)? };
                let location = machine.pop()?.location();
                match extension {
                    BIT_OFFSET if amount % 8 != 0 => Location::Missing(Flaw::WrongOperand.into()),
                    BIT_OFFSET => location.plus((amount as i64 / 8) as u64),
                    _ => location.plus(amount),
                }
            }
            CALL_FRAME_ENTRY_REG => {
                let id = RegisterId(input.read_uleb128()?);
                let value = self.frame.entry_value(EntryParameter::Register(id), self.steps);
                value.map_or_else(Location::Missing, |bits| Location::of_bytes(&bits.to_le_bytes()))
            }
            UNDEFINED => Location::Missing(Missing::OptimizedOut),
            PIECE_END => machine.pieces.take().ok_or(Flaw::EmptyStack)?.into(),
            EXTEND | SELECT_BIT_PIECE => self.lanes_of(extension, input, machine)?,
            _ => return Err(Flaw::UnknownOperation.into()),
        };
        Ok(Some(Entry::Location(location)))
    }

    /// Repeats one location, or picks each element from one of two by a mask.
    fn lanes_of(&self, extension: u64, input: &mut Reader, machine: &mut Machine) -> Result<Location, Missing> {
        let (bits, count) = (input.read_uleb128()?, input.read_uleb128()?);
        let selection = match extension {
            SELECT_BIT_PIECE => Some((machine.pop()?.number()?.bits, machine.pop()?.location())),
            _ => None,
        };
        let (otherwise, mut whole) = (machine.pop()?.location(), Held::default());
        for index in 0..count {
            self.spend(1)?;
            let (source, offset) = match &selection {
                Some((mask, selected)) if index < 128 && mask >> index & 1 != 0 => {
                    (selected, bits.saturating_mul(index))
                }
                Some(_) => (&otherwise, bits.saturating_mul(index)),
                None => (&otherwise, 0),
            };
            self.append(&mut whole, source, offset, bits)?;
        }
        Ok(whole.into())
    }

    pub(super) fn address_space(&self, number: u64) -> Option<Space> {
        self.gpu()?.address_space(number)
    }

    fn in_space(&self, space: u64, address: Result<Number, Missing>) -> Location {
        let pointer = self.address_space(space).ok_or(Flaw::UnknownAddressSpace.into()).and_then(|space| {
            let mask = if space == Space::Generic { u64::MAX } else { u32::MAX.into() };
            Ok(Pointer::new(space, address?.bits as u64 & mask))
        });
        pointer.map_or_else(Location::Missing, |pointer| Location::Memory(self.generic(pointer)))
    }

    /// A variable's address is given as the program's own pointers to it are.
    fn generic(&self, pointer: Pointer) -> Pointer {
        let generic =
            self.thread.lane().and_then(|(gpu, lane)| gpu.generic_address(self.thread.process, lane, pointer));
        generic.map_or(pointer, Pointer::from)
    }

    /// Upstream clang's `lit1; swap; xderef` loads nothing. It follows an address, or a register's value.
    fn untag(&self, input: &Reader, machine: &mut Machine) -> Result<Entry, Missing> {
        let (tagged, tag) = (machine.pop()?, machine.pop()?.number()?.bits);
        let Entry::Number(number) = tagged else { return Ok(tagged) };
        let owner = self.owner.ok_or(Flaw::DanglingReference)?;
        let first = owner.expression_at(dw::DW_AT_location, self.frame.pc()).and_then(|code| code.first().copied());
        let is_static = matches!(first.map(DwOp), Some(dw::DW_OP_addr | dw::DW_OP_addrx | dw::DW_OP_GNU_addr_index));
        let value = || Entry::Location(Location::of_bytes(&number.bytes()));
        Ok(match input.first().copied().map(DwOp) {
            _ if number.space != Space::Generic => Entry::Number(Number::of_pointer(self.generic(number.pointer()))),
            // The linker does not fill in the addresses of variables in LDS.
            _ if is_static && tag > 1 => Err(Missing::OptimizedOut).into(),
            _ if is_static => tagged,
            Some(dw::DW_OP_piece | dw::DW_OP_bit_piece) => value(),
            // A register that is too small for the variable may hold its address, or only a part.
            None if type_size(owner).is_none_or(|size| size > 4) => Err(Missing::OptimizedOut).into(),
            None => value(),
            Some(_) => tagged,
        })
    }

    /// A register, or this lane's part of a vector register.
    pub(super) fn register(&self, number: u64) -> Location {
        let whole = self.whole_register(number);
        match self.thread.lane().filter(|(gpu, _)| gpu.is_vector_register(RegisterId(number)) && self.owner.is_some()) {
            Some((_, lane)) => {
                let word = whole.plus(u64::from(lane.lane) * 4).number(4, self.thread);
                word.map_or_else(Location::Missing, |word| Location::of_bytes(&(word as u32).to_le_bytes()))
            }
            None => whole,
        }
    }

    /// A register that `rest` of the expression goes on from.
    pub(super) fn register_before(&self, number: u64, rest: &Reader) -> Location {
        let picks_lane = rest.first().is_some_and(|&next| is_extension(next));
        if picks_lane { self.whole_register(number) } else { self.register(number) }
    }

    fn whole_register(&self, number: u64) -> Location {
        if self.thread.lane().is_some_and(|(gpu, _)| gpu.callees_clobber_variables()) && self.may_be_clobbered() {
            return Location::Missing(Missing::OptimizedOut);
        }
        self.frame.register(RegisterId(number))
    }

    /// LLVM lets a callee overwrite any register that its caller does not need afterwards. A caller's
    /// variable is therefore safe only if it is still in the same place when the call has returned.
    fn may_be_clobbered(&self) -> bool {
        // Only a caller's PC, which is the return address less one, is not a multiple of 4.
        let Some(pc) = self.frame.pc().filter(|pc| pc.0 % 4 != 0) else { return false };
        let Some(variable) = self.owner.filter(|owner| owner.has(dw::DW_AT_location)) else { return false };
        let after = Linked(pc.0.wrapping_add(1));
        let [during, later] = [pc, after].map(|pc| variable.expression_at(dw::DW_AT_location, Some(pc)));
        let in_scope = |scope: Die<'_>| scope.ranges().iter().any(|range| range.contains(&after.0));
        during.as_deref() != later.as_deref() || !variable.parent().is_some_and(in_scope)
    }

    pub(super) fn implied_frame_base(&self, function: Die<'p>) -> Option<Pointer> {
        if function.has(dw::DW_AT_frame_base) {
            return None;
        }
        self.gpu()?.implied_frame_base(self.image, self.frame.pc()?)
    }

    /// The value that a kernel's parameter was launched with, if the compiler gives it no place here.
    pub fn launch_argument(&self, variable: Die<'p>) -> Option<Location> {
        let ((gpu, lane), pc) = (self.thread.lane()?, self.frame.pc()?);
        let is_placed =
            variable.has(dw::DW_AT_const_value) || variable.expression_at(dw::DW_AT_location, Some(pc)).is_some();
        let is_parameter = |die: &Die<'_>| die.tag() == dw::DW_TAG_formal_parameter;
        if is_placed || !is_parameter(&variable) {
            return None;
        }
        let arguments = gpu.launch_arguments(lane, self.image, pc)?;
        let parameters: Vec<_> = self.frame.function()?.variables().into_iter().filter(is_parameter).collect();
        let index = parameters.iter().position(|&parameter| parameter == variable)?;
        let &(address, size) = arguments.get(index).filter(|_| arguments.len() == parameters.len())?;
        let fits = type_size(variable).is_none_or(|declared| declared == size);
        (fits && self.thread.process.bytes_from(address).is_some()).then(|| Location::Memory(address.into()))
    }
}

/// The size of a variable's type, where the debug info states it.
fn type_size(variable: Die<'_>) -> Option<u64> {
    let types = std::iter::successors(variable.type_die(), |die| die.type_die());
    types.take(limits::NESTING).take_while(|die| die.tag() != dw::DW_TAG_array_type).find_map(|die| {
        let is_pointer =
            matches!(die.tag(), dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type);
        die.unsigned(dw::DW_AT_byte_size).or(is_pointer.then_some(8))
    })
}
