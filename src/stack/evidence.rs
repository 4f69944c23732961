//! What the machine code before a possible return address says of it.

use std::cell::Cell;
use std::ops::Range;

use super::locate;
use crate::address::{Address, CodeAddress};
use crate::isa::{Call, Cpu};
use crate::process::{Image, Process};
use crate::symbols::demangle;

/// Bytes of code that are searched for jumps, for one stack.
const SEARCHED_CODE: usize = 4 << 20;
/// Bytes of code in which a call's arguments are loaded.
const ARGUMENT_CODE: usize = 64;
/// Tail calls in a row that are followed, and the bytes of a function in the middle of them.
const TAIL_CALLS: usize = 3;
const FORWARDER_CODE: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    /// It is no call.
    None,
    /// It calls some other function, so the address is likely left over from earlier.
    CallsAnother,
    /// It is in code that we do not have.
    Unreadable,
    IndirectCall,
    /// It calls the function or library that we are leaving.
    CallsCallee,
}

/// What is known of the function whose caller is wanted.
#[derive(Clone, Default)]
pub struct Callee<'p> {
    pub code: Option<Range<Address>>,
    /// Its image, if that cannot be unwound, so that any call into it may have led here.
    pub opaque_image: Option<&'p Image>,
}

impl Callee<'_> {
    pub fn start(&self) -> Option<Address> {
        Some(self.code.as_ref()?.start)
    }
}

pub struct CodeReader<'p> {
    pub process: &'p Process,
    pub cpu: &'static Cpu,
    searched: Cell<usize>,
}

impl<'p> CodeReader<'p> {
    pub fn new(process: &'p Process, cpu: &'static Cpu) -> Self {
        Self { process, cpu, searched: Cell::new(0) }
    }

    /// The code of a function, by its unwind information or its symbol.
    pub fn function_at(&self, pc: CodeAddress) -> Option<Range<Address>> {
        let (image, address) = locate(self.process, pc)?;
        let module = image.module()?;
        let unwound = module.frame_tables().program_at(address).map(|program| (program.start, program.size));
        let (start, size) =
            unwound.or_else(|| module.symbols().at(address).map(|symbol| (symbol.address(), symbol.size())))?;
        Some(image.loaded(start)..image.loaded(start).plus(size))
    }

    /// `None` where the code is not at hand.
    pub fn is_signal_return(&self, address: Address) -> Option<bool> {
        Some(self.process.bytes_from(address)?.starts_with(self.cpu.signal_return))
    }

    /// A call of a PLT stub counts as one through the stub's slot.
    fn call_before(&self, code: &[u8], end: Address) -> Option<Call> {
        let call = (self.cpu.call_before)(code, end)?;
        let Call::Direct(target) = call else { return Some(call) };
        let slot = self.process.bytes_from(target).and_then(|code| (self.cpu.stub_slot)(code, target));
        Some(slot.map_or(call, Call::ThroughSlot))
    }

    fn code_before(&self, address: Address) -> Option<[u8; 7]> {
        self.process.read_array(address.minus(7))
    }

    /// The name that was called from just before a return address, even if its file is missing.
    pub fn called_function(&self, address: Address) -> Option<String> {
        let symbol = match self.call_before(&self.code_before(address)?, address)? {
            Call::Indirect => None,
            Call::ThroughSlot(slot) => {
                let (image, slot) = locate(self.process, CodeAddress::Pc(slot))?;
                image.module()?.imported_symbol(|place| place == slot)
            }
            Call::Direct(target) => {
                let (image, target) = locate(self.process, CodeAddress::Pc(target))?;
                image.module()?.function_symbol(target)
            }
        };
        Some(demangle::function(&symbol?))
    }

    /// The first three arguments of the call before a return address, if they are loaded just before it.
    pub fn constant_arguments(&self, end: Address) -> Option<[u64; 3]> {
        let (start, code) = self.function_code(end)?;
        let before = code.get(..end.0.wrapping_sub(start.0) as usize)?;
        let from = |at: usize| (self.cpu.constant_arguments)(before.get(at..)?, start.plus(at as u64));
        let arguments = (0..before.len()).rev().take(ARGUMENT_CODE).find_map(|at| {
            let [first, second, third] = from(at)?;
            Some([first?, second?, third?])
        })?;
        (!self.is_shared_call(end)).then_some(arguments)
    }

    /// Whether a jump leads to the call before a return address, past the loading of one of its three arguments.
    /// That is how an optimiser lets several calls share their last instructions.
    pub fn is_shared_call(&self, end: Address) -> bool {
        let Some((start, code)) = self.function_code(end) else { return false };
        let Some(before) = code.get(..end.0.wrapping_sub(start.0) as usize) else { return false };
        let mut targets = self.instructions(code).filter_map(|at| {
            let (code, place) = (&code[at..], start.plus(at as u64));
            (self.cpu.jump_target)(code, place).or_else(|| (self.cpu.branch_target)(code, place))
        });
        targets.any(|target| {
            let rest = before.get(target.0.wrapping_sub(start.0) as usize..).filter(|rest| rest.len() <= ARGUMENT_CODE);
            rest.and_then(|rest| (self.cpu.constant_arguments)(rest, target)).is_some_and(|known| known.contains(&None))
        })
    }

    /// The start and the code of the function that a return address is in.
    fn function_code(&self, address: Address) -> Option<(Address, &'p [u8])> {
        let Range { start, end } = self.function_at(CodeAddress::Return(address))?;
        let size = (end.0.wrapping_sub(start.0) as usize).min(SEARCHED_CODE);
        Some((start, self.process.bytes_from(start)?.get(..size)?))
    }

    /// The offsets at which instructions start. After an unknown one, any may.
    fn instructions<'a>(&self, code: &'a [u8]) -> impl Iterator<Item = usize> + 'a {
        let (length_of, mut is_lost) = (self.cpu.instruction_length, false);
        let offsets = std::iter::successors(Some(0), move |&at| {
            let length = length_of(code.get(at..)?).filter(|_| !is_lost);
            is_lost = length.is_none();
            Some(at + length.unwrap_or(1))
        });
        offsets.take_while(|&at| at < code.len())
    }

    /// The names that a function has called up to the return address `end`, if it has done next to
    /// nothing else since the call that returns to `entered`.
    pub fn first_calls(&self, entered: Address, end: Address) -> Option<Vec<String>> {
        const SHORT: u64 = 24;
        let (start, code) = self.function_code(end).filter(|(start, _)| end.0.wrapping_sub(start.0) <= SHORT)?;
        (self.call_before(&self.code_before(entered)?, entered)? == Call::Direct(start)).then_some(())?;
        let ends = self.instructions(code).skip(1).map(|at| start.plus(at as u64)).take_while(|&at| at < end);
        Some(ends.chain([end]).filter_map(|end| self.called_function(end)).collect())
    }

    pub fn evidence(&self, address: Address, callee: &Callee<'_>) -> Evidence {
        if !self.process.is_code(address.minus(1)) {
            return Evidence::None;
        }
        if self.is_signal_return(address) == Some(true) {
            return Evidence::IndirectCall;
        }
        let Some(code) = self.code_before(address) else { return Evidence::Unreadable };
        let target = match self.call_before(&code, address) {
            None => return Evidence::None,
            Some(Call::Indirect) => None,
            Some(Call::ThroughSlot(slot)) => self.process.read_address(slot),
            Some(Call::Direct(target)) => Some(target),
        };
        match target {
            None => Evidence::IndirectCall,
            Some(target) if callee.start() == Some(target) => Evidence::CallsCallee,
            Some(target) if !self.process.is_code(target) => Evidence::None,
            Some(target) if self.enters(address, target, callee) || self.jumps_into(target, callee, TAIL_CALLS) => {
                Evidence::CallsCallee
            }
            Some(_) => Evidence::CallsAnother,
        }
    }

    /// Missing libraries call one another unseen, so a call into any of them counts.
    fn enters(&self, from: Address, target: Address, callee: &Callee<'_>) -> bool {
        let Some((opaque, entered)) = callee.opaque_image.zip(self.process.image_at(target)) else { return false };
        let is_entered = |image: &Image| std::ptr::eq(image, entered);
        let both_missing = opaque.module().is_none() && entered.module().is_none();
        // In a stripped program with musl linked in, the library is the code without unwind information.
        let is_unknown = |pc: CodeAddress| self.function_at(pc).is_none();
        if is_entered(opaque) && opaque.is_static_program() && callee.code.is_none() {
            return is_unknown(CodeAddress::Pc(target)) && !is_unknown(CodeAddress::Return(from));
        }
        (is_entered(opaque) || both_missing) && !self.process.image_at(from).is_some_and(is_entered)
    }

    /// Whether the function at `start` seems to make a tail call to the callee, or to have it as its cold part.
    fn jumps_into(&self, start: Address, callee: &Callee<'_>, jumps: usize) -> bool {
        let Some(wanted) = callee.code.as_ref().filter(|_| self.searched.get() < SEARCHED_CODE) else { return false };
        let size = self.function_at(CodeAddress::Pc(start)).map_or(0, |code| code.end.0.saturating_sub(start.0));
        let code = self.process.bytes_from(start).unwrap_or_default();
        let code = &code[..code.len().min(size as usize).min(SEARCHED_CODE)];
        self.searched.set(self.searched.get() + code.len());
        let mut targets = (0..code.len()).filter_map(|at| (self.cpu.jump_target)(&code[at..], start.plus(at as u64)));
        let through_stub = |target: Address| {
            self.process.read_address((self.cpu.stub_slot)(self.process.bytes_from(target)?, target)?)
        };
        // musl's `free`, for one, only jumps on.
        let forwards = |target: Address| {
            let is_short = |code: Range<Address>| code.start == target && code.end <= target.plus(FORWARDER_CODE);
            jumps > 1
                && target.0.wrapping_sub(start.0) >= size
                && self.function_at(CodeAddress::Pc(target)).is_some_and(is_short)
                && self.jumps_into(target, callee, jumps - 1)
        };
        targets.any(|target| wanted.contains(&target) || through_stub(target) == Some(wanted.start) || forwards(target))
    }
}
