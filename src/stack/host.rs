//! Unwinds a CPU thread.

use std::cell::Cell;
use std::collections::HashMap;
use std::rc::Rc;

use super::guess::Guesser;
use super::state::RegisterState;
use super::{Call, CallKind, Trust, Walk, locate};
use crate::address::{Address, CodeAddress, Pointer};
use crate::dump::linux::{HostThread, Signal};
use crate::expr::{Evaluator, FrameRules, Missing};
use crate::isa::{Cpu, Registers};
use crate::limits;
use crate::process::{Image, Process, Thread};
use crate::warning::Code;

pub fn walk(thread: Thread<'_>, host: &HostThread, cpu: &'static Cpu) -> Walk {
    let core = thread.process.host.as_ref();
    let signal = core.filter(|core| std::ptr::eq(&raw const core.threads[0], host)).and_then(|core| core.signal);
    let code_mask = core.map_or(cpu.code_mask, |core| core.code_mask);
    let mut walker = Walker {
        thread,
        cpu,
        rules: HashMap::new(),
        guesser: Guesser::new(thread.process, cpu, code_mask),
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

struct Walker<'p> {
    thread: Thread<'p>,
    cpu: &'static Cpu,
    /// Recursion visits the same few addresses again and again.
    rules: HashMap<CodeAddress, Option<(&'p Image, Rc<FrameRules>)>>,
    guesser: Guesser<'p>,
    broke_off: Option<(Code, String)>,
}

impl<'p> Walker<'p> {
    /// A call that a signal or the dump stopped in mid-flight, so that all its registers are known.
    fn interrupted(&mut self, pc: Address, registers: Registers, signal: Option<Signal>) -> Call {
        self.guesser.enter_stack(&registers);
        let code = self.thread.process.read_array::<4>(pc);
        let trapped = signal.is_some_and(|signal| {
            signal.number == self.cpu.trap_signal && code.is_some_and(|code| (self.cpu.is_trap)(&code))
        });
        Call { signal, trapped, ..Call::new(CodeAddress::Pc(pc), Trust::Context, registers) }
    }

    fn break_off(&mut self, why: &str) {
        let message = format!("thread {}: {why}", self.thread.id());
        self.broke_off.get_or_insert((Code::BrokenStack, message));
    }

    fn caller(&mut self, call: &mut Call) -> Option<Call> {
        let process = self.thread.process;
        self.guesser.note(&call.registers);
        let stack = call.registers.word(self.cpu.stack_pointer).map(Address);
        if let Some(saved) = stack.and_then(|stack| self.guesser.signal_frame(call.pc.address(), stack)) {
            call.kind = CallKind::SignalHandlerReturn;
            return Some(self.interrupted(saved.pc, saved.registers, saved.fault.map(Signal::from)));
        }
        let rules = self.rules.entry(call.pc).or_insert_with(|| {
            let (image, address) = locate(process, call.pc)?;
            Some((image, Rc::new(FrameRules::at(&image.module()?.frame_tables().program_at(address)?, address)?)))
        });
        match rules.clone() {
            Some((_, rules)) if rules.is_outermost() => None,
            Some((image, rules)) => self.caller_by_rules(call, image, &rules),
            None => self.guess(call, None),
        }
    }

    fn guess(&mut self, call: &Call, function: Option<Address>) -> Option<Call> {
        let guess = self.guesser.caller_of(call, function);
        if guess.is_none() && !self.guesser.stack_is_saved() {
            self.lose_stack();
        } else if guess.is_none() && !may_be_outermost(self.thread.process, call) {
            let message =
                format!("the code at {} has no unwind information, and no caller was found", call.pc.address());
            self.broke_off.get_or_insert((Code::CallersLost, message));
        }
        guess
    }

    /// Said once for all threads, since a cut or a filter takes many stacks.
    fn lose_stack(&mut self) {
        let message = "stack memory is not in the dump, so callers are missing; \
            a whole core needs `ulimit -c unlimited` and bit 0 of coredump_filter";
        self.broke_off.get_or_insert((Code::BrokenStack, message.to_owned()));
    }

    fn caller_by_rules(&mut self, call: &mut Call, image: &'p Image, rules: &FrameRules) -> Option<Call> {
        let (cpu, steps) = (self.cpu, Cell::new(0));
        let function = image.loaded(rules.function_start);
        let mut trust = Trust::Cfi;
        if rules.cfa_register() == Some(cpu.frame_pointer)
            && call.registers.get(cpu.frame_pointer).is_none()
            && let Some(record) = self.guesser.lost_frame_pointer(image, function)
        {
            call.registers.set_word(cpu.frame_pointer, record.0);
            trust = Trust::FramePointer;
        }
        let registers = call.registers.clone();
        let frame = RegisterState(&registers);
        let evaluator = Evaluator { thread: self.thread, image, frame: &frame, owner: None, steps: &steps };
        // Following a frame pointer on AArch64 loses the stack pointer, but the frame record
        // lies at a known distance from the CFA.
        let by_frame_record = || {
            let record = Address(registers.word(cpu.frame_pointer).filter(|_| cpu.link_register.is_some())?);
            Some(Pointer::from(record.minus(rules.saved_at(cpu.frame_pointer)? as u64)))
        };
        let cfa = rules.cfa(&evaluator).ok().or_else(by_frame_record);
        let Some(cfa) = cfa.filter(|cfa| self.guesser.advance_to(cfa.address, call.pc)) else {
            if cfa.is_some() {
                self.break_off("its saved registers were overwritten, so the stack is corrupt");
            }
            return self.guess(call, Some(function));
        };
        call.cfa = Some(cfa);
        let mut unwound = rules.unwind(&evaluator, cfa, cpu.preserved(&registers));
        unwound.registers.set_word(cpu.stack_pointer, cfa.address.0);
        let why = match unwound.return_address?.map(|word| self.guesser.strip(word)) {
            Ok(address) if self.thread.process.is_code(address) || self.thread.process.is_code(address.minus(1)) => {
                // A return-address column is no register of the caller's.
                let registers = unwound.registers.filtered(|id| (cpu.callee_saved)(id) || id == cpu.stack_pointer);
                return Some(Call::new(CodeAddress::Return(address), trust, registers));
            }
            Ok(Address(0)) if image.is_runtime() => return None,
            Ok(address) => format!("a return address is {address}, which is not code, so the stack was overwritten"),
            Err(Missing::NotInDump) => {
                self.lose_stack();
                return None;
            }
            Err(_) => return self.guess(call, Some(function)),
        };
        self.break_off(&why);
        self.guesser.any_caller()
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
