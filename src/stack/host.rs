//! Unwinds a CPU thread.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::evidence::{Callee, CodeReader};
use super::guess::Position;
use super::state::RegisterState;
use super::{Call, CallKind, Trust, Walk, locate};
use crate::address::{Address, CodeAddress, Pointer};
use crate::dump::linux::{HostThread, Signal};
use crate::expr::{Evaluator, FrameRules, Missing};
use crate::isa::{Cpu, Registers, SIGTRAP, SignalFrame};
use crate::limits;
use crate::process::{Image, Process, Thread};
use crate::warning::Code;

pub fn walk(thread: Thread<'_>, host: &HostThread, cpu: &'static Cpu, signal: Option<Signal>) -> Walk {
    let code_mask = thread.process.host.as_ref().map_or(cpu.code_mask, |core| core.code_mask);
    let mut walker = Walker {
        thread,
        code: CodeReader::new(thread.process, cpu),
        code_mask,
        rules: HashMap::new(),
        position: Position::default(),
        broke_off: None,
    };
    let mut calls = Vec::new();
    let mut next = Some(walker.interrupted(host.pc, host.registers.clone(), signal));
    while let Some(mut call) = next {
        next = walker.caller(&mut call);
        calls.push(call);
        if calls.len() == limits::FRAMES {
            walker.broke_off = Some((Code::LimitReached, format!("a stack is cut off after {} calls", limits::FRAMES)));
            break;
        }
    }
    Walk { calls, broke_off: walker.broke_off }
}

pub(super) struct Walker<'p> {
    thread: Thread<'p>,
    pub code: CodeReader<'p>,
    code_mask: u64,
    /// Recursion visits the same few addresses again and again.
    rules: HashMap<CodeAddress, Option<(&'p Image, Rc<FrameRules>)>>,
    pub position: Position,
    broke_off: Option<(Code, String)>,
}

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
    pub fn process(&self) -> &'p Process {
        self.thread.process
    }

    pub fn cpu(&self) -> &'static Cpu {
        self.code.cpu
    }

    /// Removes a pointer-authentication code.
    pub fn strip(&self, return_address: u64) -> Address {
        Address(return_address & self.code_mask)
    }

    /// A call that a signal or the dump stopped in mid-flight, so that all its registers are known.
    fn interrupted(&mut self, pc: Address, registers: Registers, signal: Option<Signal>) -> Call {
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
        (self.process().is_code(pc) && self.code.is_signal_return(pc) != Some(false)).then_some(())?;
        (self.cpu().signal_frame)(stack, &|address, buffer| self.process().read(address, buffer))
    }

    fn caller(&mut self, call: &mut Call) -> Option<Call> {
        let any_way = |walker: &Self, callee: &Callee<'_>| {
            walker.computed_frame_pointer(callee).or_else(|| walker.saved_frame_pointer(callee))
        };
        let guess = match self.step(call, any_way) {
            Step::Caller(caller) => return Some(caller),
            Step::Outermost => return None,
            Step::NotInDump => {
                self.lose_stack();
                return None;
            }
            Step::NoRules | Step::RegisterUnknown => self.guess_caller(call),
            Step::BadFrame => {
                self.break_off("its saved registers were overwritten, so the stack is corrupt");
                self.guess_caller(call)
            }
            Step::BadReturnAddress(address) => {
                self.break_off(&format!(
                    "a return address is {address}, which is not code, so the stack was overwritten"
                ));
                self.any_caller()
            }
        };
        if guess.is_none() && self.process().read_address(self.position.floor).is_none() {
            self.lose_stack();
        } else if guess.is_none() && !may_be_outermost(self.process(), call) {
            let message =
                format!("the code at {} has no unwind information, and no caller was found", call.pc.address());
            self.broke_off.get_or_insert((Code::CallersLost, message));
        }
        guess
    }

    fn break_off(&mut self, why: &str) {
        let message = format!("thread {}: {why}", self.thread.id());
        self.broke_off.get_or_insert((Code::BrokenStack, message));
    }

    /// Said once for all threads, since a cut or a filter takes many stacks.
    fn lose_stack(&mut self) {
        let message = "stack memory is not in the dump, so callers are missing; \
            a whole core needs `ulimit -c unlimited` and bit 0 of coredump_filter";
        self.broke_off.get_or_insert((Code::BrokenStack, message.to_owned()));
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
            let (image, address) = locate(process, call.pc)?;
            Some((image, Rc::new(FrameRules::at(&image.module()?.frame_tables().program_at(address)?, address)?)))
        });
        let Some((image, rules)) = rules.clone() else { return Step::NoRules };
        if rules.is_outermost() {
            return Step::Outermost;
        }
        if frame_pointer.is_some() || rules.cfa_register() != Some(cpu.frame_pointer) {
            return self.step_by_rules(call, image, &rules, Trust::Cfi);
        }
        let callee = Callee { code: self.code.function_at(call.pc), opaque_image: None };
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
        let Some(cfa) = rules.cfa(&evaluator).ok().or_else(by_frame_record) else { return Step::RegisterUnknown };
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
            Some(Err(_)) => Step::RegisterUnknown,
            None => Step::Outermost,
        };
        (call.cfa, self.position.floor) = (Some(cfa), cfa.address);
        step
    }

    /// Whether the walk makes progress and stays in the process's memory.
    fn is_next_frame(&self, cfa: Address, pc: CodeAddress) -> bool {
        let floor = self.position.floor;
        let progress = cfa > floor || cfa == floor && matches!(pc, CodeAddress::Pc(_));
        // After a stack overflow the innermost frame lies in the guard, but not far into it.
        progress && (self.process().memory.region_at(cfa.minus(1)).is_some() || cfa.0 - floor.0 < 1 << 20)
    }
}

/// musl starts threads in code without unwind information, and a missing file can hide any start.
fn may_be_outermost(process: &Process, call: &Call) -> bool {
    locate(process, call.pc).is_some_and(|(image, address)| {
        let starts_threads = |name: String| matches!(name.trim_start_matches('_'), "clone" | "start");
        image.is_c_runtime()
            || image.module().is_none_or(|module| module.function_symbol(address).is_none_or(starts_threads))
    })
}
