//! Finds callers where there is no call frame information: frame pointers, then a careful scan.

use super::{Call, Trust, locate};
use crate::address::{Address, CodeAddress};
use crate::isa::{self, Cpu, Registers, SignalFrame};
use crate::process::{Image, Process};
use crate::symbols::demangle;

/// Stack slots that one scan looks at.
const SCAN_SLOTS: u64 = 16 << 10;
/// Bytes of a function that are searched for a tail call.
const SEARCHED_CODE: u64 = 512;

/// What the instruction before a possible return address says of it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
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

/// The function that was called from just before a return address, even if its file is missing.
pub fn called_function(process: &Process, cpu: &Cpu, return_address: Address) -> Option<String> {
    let imported = |slot: Address| {
        let image = process.image_at(slot)?;
        image.module()?.imported_symbol(image.linked(slot))
    };
    let symbol = match (cpu.call_before)(&process.read_array::<7>(return_address.minus(7))?, return_address)? {
        isa::Call::Indirect => None,
        isa::Call::ThroughSlot(slot) => imported(slot),
        isa::Call::Direct(target) => {
            (cpu.stub_slot)(process.bytes_from(target)?, target).and_then(imported).or_else(|| {
                let (image, address) = locate(process, CodeAddress::Pc(target))?;
                image.module()?.function_symbol(address)
            })
        }
    };
    Some(demangle::function(&symbol?))
}

/// What is known of the function whose caller is wanted.
#[derive(Clone, Copy)]
struct Callee<'p> {
    image: Option<&'p Image>,
    start: Option<Address>,
}

pub struct Guesser<'p> {
    process: &'p Process,
    cpu: &'static Cpu,
    code_mask: u64,
    /// Callers' frames lie at or above this.
    floor: Address,
    /// The last value that was known. Code without frame pointers may have reused the register.
    frame_pointer: Option<Address>,
    /// The floor when that was. Whoever reused the register since has saved it above here.
    floor_of_frame_pointer: Address,
}

impl<'p> Guesser<'p> {
    pub fn new(process: &'p Process, cpu: &'static Cpu, code_mask: u64) -> Self {
        Self { process, cpu, code_mask, floor: Address(0), frame_pointer: None, floor_of_frame_pointer: Address(0) }
    }

    /// A signal handler can run on a stack of its own, above or below the one it interrupted.
    pub fn enter_stack(&mut self, registers: &Registers) {
        self.floor = Address(registers.word(self.cpu.stack_pointer).unwrap_or(0));
    }

    pub fn note(&mut self, registers: &Registers) {
        if let Some(word) = registers.word(self.cpu.frame_pointer) {
            (self.frame_pointer, self.floor_of_frame_pointer) = (Some(Address(word)), self.floor);
        }
    }

    /// Accepts a frame address if the walk makes progress and stays in the process's memory.
    pub fn advance_to(&mut self, cfa: Address, pc: CodeAddress) -> bool {
        let progress = cfa > self.floor || cfa == self.floor && matches!(pc, CodeAddress::Pc(_));
        // After a stack overflow the innermost frame lies in the guard, but not far into it.
        let plausible =
            progress && (self.process.memory.region_at(cfa.minus(1)).is_some() || cfa.0 - self.floor.0 < 1 << 20);
        if plausible {
            self.floor = cfa;
        }
        plausible
    }

    pub fn strip(&self, return_address: u64) -> Address {
        Address(return_address & self.code_mask)
    }

    pub fn stack_is_saved(&self) -> bool {
        self.process.read_address(self.floor).is_some()
    }

    /// What the kernel saved at `stack`, if `pc` is where a handler returns to. Where that code is
    /// in a missing file, the shape of the frame decides.
    pub fn signal_frame(&self, pc: Address, stack: Address) -> Option<SignalFrame> {
        let code = self.process.bytes_from(pc);
        code.map_or_else(|| self.process.is_code(pc), |code| code.starts_with(self.cpu.signal_return)).then_some(())?;
        (self.cpu.signal_frame)(stack, &|address, buffer| self.process.read(address, buffer))
    }

    /// The frame pointer of a function whose callees we could not unwind. It is still in the
    /// register, or one of them saved it.
    pub fn lost_frame_pointer(&self, image: &'p Image, function: Address) -> Option<Address> {
        let callee = Callee { image: Some(image), start: Some(function) };
        let slots = (1..=SCAN_SLOTS).map(|index| self.floor.minus(index * 8));
        let slots = slots.take_while(|slot| *slot >= self.floor_of_frame_pointer);
        let values = slots.map_while(|slot| self.process.read_address(slot)).chain(self.frame_pointer);
        let records = values.filter_map(|value| self.frame_record_at(value, callee));
        records
            .filter(|&(_, address)| self.evidence(address, callee) > Evidence::CallsAnother)
            .map(|found| found.0)
            .min()
    }

    pub fn caller_of(&mut self, call: &Call, function: Option<Address>) -> Option<Call> {
        let wild = Some(call.pc.address()).filter(|_| !self.process.is_code(call.pc.for_lookup()));
        let start = wild.or(function).or_else(|| self.function_start(call.pc));
        let callee = Callee { image: self.process.image_at(call.pc.for_lookup()), start };
        let record = self.frame_pointer.and_then(|record| self.frame_record_at(record, callee));
        if let Some(caller) = self.before_prologue(call, callee, record.map(|record| record.1)) {
            return Some(caller);
        }
        if record.is_none() && wild.is_some() {
            return self.any_caller();
        }
        // GPU drivers keep frame pointers. Elsewhere the record may be an outer function's, and
        // following it would skip the caller.
        let trusted = record.is_some() && callee.image.is_some_and(Image::is_gpu_runtime);
        let limit = if trusted { self.floor } else { record.map_or(Address(u64::MAX), |record| record.0) };
        self.scan(callee, Evidence::CallsCallee, limit)
            .or_else(|| self.follow(record?))
            .or_else(|| self.scan(callee, Evidence::IndirectCall, limit))
    }

    /// The next call on a stack whose chain of callers is broken.
    pub fn any_caller(&mut self) -> Option<Call> {
        self.scan(Callee { image: None, start: None }, Evidence::CallsAnother, Address(u64::MAX))
    }

    /// The caller of a function that has stored nothing: a leaf, or the target of a bad pointer.
    /// `recorded` is the return address in the current frame record.
    fn before_prologue(&mut self, call: &Call, callee: Callee<'_>, recorded: Option<Address>) -> Option<Call> {
        let CodeAddress::Pc(pc) = call.pc else { return None };
        let untouched = callee.start == Some(pc);
        let (word, stack) = match self.cpu.link_register {
            Some(link) => (call.registers.word(link)?, self.floor),
            None => (self.process.read_address(self.floor)?.0, self.floor.plus(8)),
        };
        let address = self.strip(word);
        // After a call of the callee's own, the link register would point into the callee.
        let is_leaf = self.cpu.link_register.is_some()
            && callee.start.is_some()
            && self.function_start(CodeAddress::Return(address)) != callee.start;
        let needed = if untouched || is_leaf { Evidence::CallsAnother } else { Evidence::CallsCallee };
        (self.evidence(address, callee) >= needed && (untouched || recorded != Some(address))).then_some(())?;
        let mut registers = if untouched { self.cpu.preserved(&call.registers) } else { Registers::default() };
        if untouched || self.cpu.link_register.is_none() {
            registers.set_word(self.cpu.stack_pointer, stack.0);
        } else {
            registers.set_word(self.cpu.frame_pointer, self.frame_pointer?.0);
        }
        self.floor = stack;
        Some(Call::new(CodeAddress::Return(address), Trust::Scan, registers))
    }

    fn function_start(&self, pc: CodeAddress) -> Option<Address> {
        let (image, address) = locate(self.process, pc)?;
        Some(image.loaded(image.module()?.symbols().at(address)?.address()))
    }

    /// The saved frame pointer's address and the return address beside it, if they look right.
    fn frame_record_at(&self, record: Address, callee: Callee<'_>) -> Option<(Address, Address)> {
        (record >= self.floor && record.0.is_multiple_of(8)).then_some(())?;
        self.process.memory.region_at(self.floor).filter(|stack| stack.range().contains(&record))?;
        let address = self.strip(self.process.read_address(record.plus(8))?.0);
        (self.evidence(address, callee) > Evidence::None).then_some((record, address))
    }

    fn follow(&mut self, (record, address): (Address, Address)) -> Option<Call> {
        let mut registers = Registers::default();
        registers.set_word(self.cpu.frame_pointer, self.process.read_address(record)?.0);
        self.floor = record.plus(16);
        // On AArch64 the record is not at the top of its frame.
        if self.cpu.link_register.is_none() {
            registers.set_word(self.cpu.stack_pointer, self.floor.0);
        }
        Some(Call::new(CodeAddress::Return(address), Trust::FramePointer, registers))
    }

    fn scan(&mut self, callee: Callee<'_>, needed: Evidence, limit: Address) -> Option<Call> {
        let stack = self.process.memory.region_at(self.floor)?.range();
        let slots = (0..SCAN_SLOTS)
            .map(|index| self.floor.plus(index * 8))
            .take_while(|slot| *slot < limit && stack.contains(slot));
        let mut words = slots.map_while(|slot| Some((slot, self.strip(self.process.read_address(slot)?.0))));
        let (slot, address) = words.find(|&(slot, address)| {
            let evidence = self.evidence(address, callee);
            evidence >= needed && evidence != Evidence::Unreadable || self.signal_frame(address, slot.plus(8)).is_some()
        })?;
        let mut registers = Registers::default();
        self.floor = slot.plus(8);
        match self.cpu.link_register {
            None => registers.set_word(self.cpu.stack_pointer, self.floor.0),
            Some(_) => registers.set_word(self.cpu.frame_pointer, self.process.read_address(slot.minus(8))?.0),
        }
        Some(Call::new(CodeAddress::Return(address), Trust::Scan, registers))
    }

    /// Whether the function at `start` seems to end with a tail call to `target`.
    fn jumps_to(&self, start: Address, target: Address) -> bool {
        let code = locate(self.process, CodeAddress::Pc(start)).and_then(|(image, address)| {
            let size = image.module()?.symbols().at(address)?.size().min(SEARCHED_CODE);
            self.process.bytes_from(start)?.get(..size as usize)
        });
        let code = code.unwrap_or_default();
        (0..code.len()).any(|at| (self.cpu.jump_target)(&code[at..], start.plus(at as u64)) == Some(target))
    }

    fn evidence(&self, address: Address, callee: Callee<'_>) -> Evidence {
        if !self.process.is_code(address.minus(1)) {
            return Evidence::None;
        }
        if self.process.bytes_from(address).is_some_and(|code| code.starts_with(self.cpu.signal_return)) {
            return Evidence::IndirectCall;
        }
        let Some(code) = self.process.read_array::<7>(address.minus(7)) else { return Evidence::Unreadable };
        let through = |slot: Address| self.process.read_address(slot);
        let target = match (self.cpu.call_before)(&code, address) {
            None => return Evidence::None,
            Some(isa::Call::Indirect) => return Evidence::IndirectCall,
            Some(isa::Call::ThroughSlot(slot)) => through(slot),
            Some(isa::Call::Direct(target)) if Some(target) == callee.start => Some(target),
            Some(isa::Call::Direct(target)) if !self.process.is_code(target) => return Evidence::None,
            Some(isa::Call::Direct(target)) => {
                let stub = self.process.bytes_from(target).and_then(|code| (self.cpu.stub_slot)(code, target));
                stub.map_or(Some(target), through)
            }
        };
        let Some(target) = target else { return Evidence::IndirectCall };
        let enters = |image: &Image| {
            let inside =
                |address: Address| self.process.image_at(address).is_some_and(|other| std::ptr::eq(other, image));
            inside(target) && !inside(address)
        };
        match callee.start {
            Some(start) if start == target || self.jumps_to(target, start) => Evidence::CallsCallee,
            None if callee.image.is_some_and(enters) => Evidence::CallsCallee,
            _ => Evidence::CallsAnother,
        }
    }
}
