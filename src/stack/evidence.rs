//! Judges a possible return address by the machine code before it, which should be a call of the right function.

use std::cell::Cell;
use std::ops::Range;

use super::{function_extent, locate};
use crate::address::{Address, CodeAddress};
use crate::isa::{Call, Cpu, Jump};
use crate::memo::Memo;
use crate::process::{Image, Process};
use crate::symbols::demangle;

/// Bytes of code that are searched for jumps, for one stack.
const SEARCHED_CODE: usize = 4 << 20;
/// Bytes of code in which a call's arguments are loaded.
const ARGUMENT_CODE: usize = 64;
/// Tail calls in a row that are followed.
const TAIL_CALLS: usize = 3;
/// The size in bytes up to which a function in the middle of such a row is searched too.
const FORWARDER_CODE: u64 = 32;

/// What the instruction before a possible return address is, from the least convincing to the most.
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
    /// How much of [`SEARCHED_CODE`] has been used.
    searched: Cell<usize>,
    /// By the function's start. A scan of a stack meets calls of the same functions again and again.
    jumps_out: Memo<Address, Vec<JumpOut>>,
}

/// A jump that may be a tail call.
struct JumpOut {
    target: Address,
    /// Where it leads in the end, if the target is a PLT stub.
    past_stub: Option<Address>,
}

impl<'p> CodeReader<'p> {
    pub fn new(process: &'p Process, cpu: &'static Cpu) -> Self {
        Self { process, cpu, searched: Cell::new(0), jumps_out: Memo::default() }
    }

    /// Whether this is the stub that signal handlers return to. `None` where the code is not at hand.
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

    /// Enough bytes for the longest call instruction, not counting prefixes.
    fn code_before(&self, address: Address) -> Option<[u8; 7]> {
        self.process.read_array(address.minus(7))
    }

    /// The name that was called from just before a return address, even if its file is missing.
    pub fn called_function(&self, address: Address) -> Option<String> {
        Some(demangle::function(&self.called_symbol(address, |_| true)?))
    }

    /// Its symbol. That of a direct call counts only if the target `is_telling`.
    pub fn called_symbol(&self, address: Address, is_telling: impl Fn(Address) -> bool) -> Option<String> {
        match self.call_before(&self.code_before(address)?, address)? {
            Call::ThroughSlot(slot) => {
                let (image, slot) = locate(self.process, CodeAddress::Pc(slot))?;
                image.module()?.imported_symbol(|place| place == slot)
            }
            Call::Direct(target) if is_telling(target) => {
                let (image, target) = locate(self.process, CodeAddress::Pc(target))?;
                image.module()?.function_symbol(target)
            }
            Call::Direct(_) | Call::Indirect => None,
        }
    }

    /// The first `N` arguments of the call before a return address, if they are loaded just before it.
    pub fn constant_arguments<const N: usize>(&self, end: Address) -> Option<[u64; N]> {
        let (start, code) = self.function_code(end)?;
        let before = code.get(..end.0.wrapping_sub(start.0) as usize)?;
        let from = |at: usize| (self.cpu.constant_arguments)(before.get(at..)?, start.plus(at as u64));
        let arguments = (0..before.len())
            .rev()
            .take(ARGUMENT_CODE)
            .find_map(|at| from(at)?.into_iter().take(N).collect::<Option<Vec<_>>>()?.try_into().ok())?;
        (!self.is_shared_call(end, N)).then_some(arguments)
    }

    /// Whether a jump leads to the call before a return address, past the loading of one of its `count` arguments.
    /// That is how an optimiser lets several calls share their last instructions.
    pub fn is_shared_call(&self, end: Address, count: usize) -> bool {
        let Some((start, code)) = self.function_code(end) else { return false };
        let Some(before) = code.get(..end.0.wrapping_sub(start.0) as usize) else { return false };
        let skips_an_argument = |target: Address| {
            let rest = before.get(target.0.wrapping_sub(start.0) as usize..).filter(|rest| rest.len() <= ARGUMENT_CODE);
            rest.and_then(|rest| (self.cpu.constant_arguments)(rest, target))
                .is_some_and(|known| known[..count].contains(&None))
        };
        self.jumps(code, start).map(Jump::target).any(skips_an_argument)
    }

    /// The start and the code of the function that a return address is in.
    fn function_code(&self, address: Address) -> Option<(Address, &'p [u8])> {
        let Range { start, end } = function_extent(self.process, CodeAddress::Return(address))?;
        let size = (end.0.wrapping_sub(start.0) as usize).min(SEARCHED_CODE);
        Some((start, self.process.bytes_from(start)?.get(..size)?))
    }

    fn jumps<'a>(&self, code: &'a [u8], start: Address) -> impl Iterator<Item = Jump> + 'a {
        (self.cpu.instructions)(code, start).filter_map(|instruction| instruction.jump)
    }

    /// The names that a function has called up to the return address `end`, if it has done next to
    /// nothing else since the call that returns to `entered`.
    pub fn first_calls(&self, entered: Address, end: Address) -> Option<Vec<String>> {
        const SHORT: u64 = 24;
        let (start, code) = self.function_code(end).filter(|(start, _)| end.0.wrapping_sub(start.0) <= SHORT)?;
        if self.call_before(&self.code_before(entered)?, entered)? != Call::Direct(start) {
            return None;
        }
        // Each instruction ends where the next one starts.
        let starts = (self.cpu.instructions)(code, start).map(|instruction| instruction.address);
        let ends = starts.skip(1).take_while(|&address| address < end);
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

    /// Whether a call from `from` to `target` enters the callee's image, where that cannot be unwound.
    /// We cannot see how missing libraries call one another, so a call into any of them counts.
    fn enters(&self, from: Address, target: Address, callee: &Callee<'_>) -> bool {
        let Some((opaque, entered)) = callee.opaque_image.zip(self.process.image_at(target)) else { return false };
        let is_entered = |image: &Image| std::ptr::eq(image, entered);
        let both_missing = opaque.module().is_none() && entered.module().is_none();
        // In a stripped program with musl linked in, the library is the code without unwind information.
        let is_unknown = |pc: CodeAddress| function_extent(self.process, pc).is_none();
        if is_entered(opaque) && opaque.is_static_program() && callee.code.is_none() {
            return is_unknown(CodeAddress::Pc(target)) && !is_unknown(CodeAddress::Return(from));
        }
        (is_entered(opaque) || both_missing) && !self.process.image_at(from).is_some_and(is_entered)
    }

    /// Whether the function at `start` seems to make a tail call to the callee, or to have it as its cold part.
    fn jumps_into(&self, start: Address, callee: &Callee<'_>, tail_calls_left: usize) -> bool {
        let Some(wanted) = callee.code.as_ref().filter(|_| self.searched.get() < SEARCHED_CODE) else { return false };
        let size =
            function_extent(self.process, CodeAddress::Pc(start)).map_or(0, |code| code.end.0.saturating_sub(start.0));
        let code = self.process.bytes_from(start).unwrap_or_default();
        let code = &code[..code.len().min(size as usize).min(SEARCHED_CODE)];
        self.searched.set(self.searched.get() + code.len());
        // Some functions, such as musl's `free`, do nothing but jump to another.
        let forwards = |target: Address| {
            let is_short = |code: Range<Address>| code.start == target && code.end <= target.plus(FORWARDER_CODE);
            tail_calls_left > 1
                && target.0.wrapping_sub(start.0) >= size
                && function_extent(self.process, CodeAddress::Pc(target)).is_some_and(is_short)
                && self.jumps_into(target, callee, tail_calls_left - 1)
        };
        self.jumps_out(code, start)
            .iter()
            .any(|jump| wanted.contains(&jump.target) || jump.past_stub == Some(wanted.start) || forwards(jump.target))
    }

    fn jumps_out(&self, code: &[u8], start: Address) -> &[JumpOut] {
        let past_stub = |target: Address| {
            self.process.read_address((self.cpu.stub_slot)(self.process.bytes_from(target)?, target)?)
        };
        self.jumps_out.get_or_init(start, || {
            let may_leave = self.jumps(code, start).filter(|jump| matches!(jump, Jump::MayLeave(_)));
            let mut targets: Vec<_> = may_leave.map(Jump::target).collect();
            targets.sort_unstable();
            targets.dedup();
            targets.into_iter().map(|target| JumpOut { target, past_stub: past_stub(target) }).collect()
        })
    }
}
