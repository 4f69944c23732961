//! Finds a caller by the kernel's signal frame or the compiler's call frame information.

use std::cell::Cell;
use std::rc::Rc;

use super::Walker;
use crate::address::{Address, CodeAddress, Pointer};
use crate::dump::linux::Signal;
use crate::expr::{Evaluator, FrameRules, Missing, RegisterState};
use crate::isa::{Registers, SIGTRAP, SignalFrame};
use crate::process::Image;
use crate::stack::evidence::Callee;
use crate::stack::{Call, CallKind, Trust, UnwindDamage, frame_rules, function_extent};

/// Where a signal frame or the unwind information leads.
pub(super) enum Step {
    Caller(Call),
    Outermost,
    NoRules,
    RegisterUnknown,
    NotInDump,
    BadFrame,
    BadReturnAddress(Address),
}

impl<'p> Walker<'p> {
    /// A call that a signal or the dump stopped in mid-flight, so that all its registers are known.
    pub fn interrupted(&mut self, pc: Address, registers: Registers, signal: Option<Signal>) -> Call {
        let cpu = self.cpu();
        // A signal handler can run on a stack of its own, above or below the one it interrupted.
        self.position.floor = Address(registers.word(cpu.stack_pointer).unwrap_or(0));
        if signal.is_some_and(|signal| self.has_passed_trap(pc, signal)) {
            return Call {
                signal,
                trapped: true,
                ..Call::new(CodeAddress::Pc(pc.minus(1)), Trust::Context, registers)
            };
        }
        let code = self.process().read_array::<4>(pc);
        let trapped = signal
            .is_some_and(|signal| signal.number == cpu.trap_signal && code.is_some_and(|code| (cpu.is_trap)(&code)));
        Call { signal, trapped, ..Call::new(CodeAddress::Pc(pc), Trust::Context, registers) }
    }

    /// The byte before the PC may also end another instruction, so the signal must be the processor's,
    /// or one that a handler raised again. A debugger's own breakpoints raise the same, with the PC put back.
    fn has_passed_trap(&self, pc: Address, signal: Signal) -> bool {
        let by_debugger = self.process().host.as_ref().is_some_and(|core| core.written_by_debugger);
        signal.number == SIGTRAP
            && matches!(signal.code, None | Some(libc::SI_KERNEL | libc::SI_TKILL))
            && !by_debugger
            && self.cpu().passed_trap.is_some_and(|trap| self.process().read_array(pc.minus(1)) == Some([trap]))
    }

    /// What the kernel saved at `stack`, if `pc` is where a handler returns to. Where that code is
    /// in a missing file, the shape of the frame decides.
    pub fn signal_frame(&self, pc: Address, stack: Address) -> Option<SignalFrame> {
        if !self.process().is_code(pc) || self.code.is_signal_return(pc) == Some(false) {
            return None;
        }
        (self.cpu().signal_frame)(stack, &|address, buffer| self.process().read(address, buffer))
    }

    /// `recover` finds the frame pointer where the rules need it and a guess has lost it.
    pub fn step(&mut self, call: &mut Call, recover: fn(&Self, &Callee<'_>) -> Option<Address>) -> Step {
        let (process, cpu) = (self.process(), self.cpu());
        let frame_pointer = call.registers.word(cpu.frame_pointer).map(Address);
        if let Some(value) = frame_pointer {
            self.position.note_frame_pointer(value);
        }
        let stack = call.registers.word(cpu.stack_pointer).map(Address);
        if let Some(saved) = stack.and_then(|stack| self.signal_frame(call.pc.address(), stack)) {
            call.kind = CallKind::SignalHandlerReturn;
            return Step::Caller(self.interrupted(saved.pc, saved.registers, saved.fault.map(Signal::from)));
        }
        let rules = self.rules.entry(call.pc).or_insert_with(|| {
            let found = frame_rules(process, call.pc).unwrap_or_else(|cause| {
                self.damage.insert(call.pc.address(), cause);
                None
            });
            found.map(|(image, rules)| (image, Rc::new(rules)))
        });
        let Some((image, rules)) = rules.clone() else { return Step::NoRules };
        if rules.is_outermost() {
            return Step::Outermost;
        }
        if frame_pointer.is_some() || rules.cfa_register() != Some(cpu.frame_pointer) {
            return self.step_by_rules(call, image, &rules, Trust::Cfi);
        }
        let callee = Callee { code: function_extent(self.code.process, call.pc), opaque_image: None };
        let Some(recovered) = recover(self, &callee) else { return Step::RegisterUnknown };
        call.registers.set_word(cpu.frame_pointer, recovered.0);
        self.step_by_rules(call, image, &rules, Trust::FramePointer)
    }

    fn step_by_rules(&mut self, call: &mut Call, image: &'p Image, rules: &FrameRules, trust: Trust) -> Step {
        let (process, cpu, steps) = (self.process(), self.cpu(), Cell::new(0));
        let frame = RegisterState(&call.registers);
        let evaluator = Evaluator { thread: self.thread, image, frame: &frame, owner: None, steps: &steps };
        // Following a frame pointer on AArch64 loses the stack pointer, but the frame record
        // lies at a known distance from the CFA.
        let by_frame_record = || {
            let record = Address(call.registers.word(cpu.frame_pointer).filter(|_| cpu.link_register.is_some())?);
            Some(Pointer::from(record.minus(rules.saved_at(cpu.frame_pointer)? as u64)))
        };
        let cfa = match rules.cfa(&evaluator).or_else(|why| by_frame_record().ok_or(why)) {
            Ok(cfa) => cfa,
            Err(why) => return self.rules_failed(call.pc, why),
        };
        if !self.is_next_frame(cfa.address, call.pc) {
            return Step::BadFrame;
        }
        let unwound = rules.unwind(&evaluator, cfa, cpu.preserved(&call.registers));
        let step = match unwound.return_address.map(|word| word.map(|word| self.strip(word))) {
            Some(Ok(address)) if process.is_code(address) || process.is_code(address.minus(1)) => {
                // A return-address column is no register of the caller's.
                let mut registers = unwound.registers.filtered(cpu.callee_saved);
                registers.set_word(cpu.stack_pointer, cfa.address.0);
                Step::Caller(Call::new(CodeAddress::Return(address), trust, registers))
            }
            Some(Ok(Address(0))) if image.is_runtime() => Step::Outermost,
            Some(Ok(address)) => Step::BadReturnAddress(address),
            Some(Err(Missing::NotInDump)) => Step::NotInDump,
            Some(Err(why)) => self.rules_failed(call.pc, why),
            None => Step::Outermost,
        };
        (call.cfa, self.position.floor) = (Some(cfa), cfa.address);
        step
    }

    fn rules_failed(&mut self, pc: CodeAddress, why: Missing) -> Step {
        if let Missing::BadDebugInfo(defect) = why {
            self.damage.insert(pc.address(), UnwindDamage::Rules(defect));
        }
        Step::RegisterUnknown
    }

    /// Whether the walk makes progress and stays in the process's memory.
    fn is_next_frame(&self, cfa: Address, pc: CodeAddress) -> bool {
        let floor = self.position.floor;
        let progress = cfa > floor || cfa == floor && matches!(pc, CodeAddress::Pc(_));
        // After a stack overflow the innermost frame lies in the guard, but not far into it.
        progress && (self.process().memory.region_at(cfa.minus(1)).is_some() || cfa.0 - floor.0 < 1 << 20)
    }
}
