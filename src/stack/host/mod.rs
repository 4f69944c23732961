//! Unwinds a CPU thread: by call frame information where there is any, and else by guessing.

mod cfi;
mod guess;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::evidence::{Callee, CodeReader};
use super::{BreakOff, Call, Concern, Routine, Trust, UnwindDamage, Walk, locate};
use crate::address::{Address, CodeAddress};
use crate::dump::linux::{HostThread, Signal};
use crate::dump::record::RECORDER;
use crate::expr::FrameRules;
use crate::isa::Cpu;
use crate::limits;
use crate::process::{Image, Process, Thread};
use cfi::Step;

pub fn walk(thread: Thread<'_>, host: &HostThread, cpu: &'static Cpu, signal: Option<Signal>) -> Walk {
    let mut walker = Walker {
        thread,
        code: CodeReader::new(thread.process, cpu),
        code_mask: thread.process.host.as_ref().map_or(cpu.code_mask, |core| core.code_mask),
        rules: HashMap::new(),
        position: Position::default(),
        broke_off: None,
        damage: BTreeMap::new(),
    };
    let mut calls = Vec::new();
    let mut next = Some(walker.interrupted(host.pc, host.registers.clone(), signal));
    while let Some(mut call) = next {
        next = walker.caller(&mut call);
        calls.push(call);
        if calls.len() == limits::FRAMES {
            walker.broke_off = Some(BreakOff::TooDeep);
            break;
        }
    }
    // A scan also unwinds from addresses that it then rejects.
    let is_on_stack = |pc: Address| calls.iter().any(|call| call.pc.address() == pc);
    let damage = walker.damage.into_iter().filter(|&(pc, _)| is_on_stack(pc));
    let concerns = damage.map(|(pc, cause)| Concern::BadUnwindInfo { pc, cause }).collect();
    Walk { calls: without_recorder(thread.process, calls), broke_off: walker.broke_off, concerns }
}

/// A stack is the same with and without `run --record`. A thread that was stopped in the recorder keeps that frame.
fn without_recorder(process: &Process, mut calls: Vec<Call>) -> Vec<Call> {
    let is_recorder = |call: &Call| {
        process
            .image_at(call.pc.for_lookup())
            .is_some_and(|image| image.is_gpu_runtime() && image.path.ends_with(RECORDER))
    };
    calls.retain(|call| call.trust == Trust::Context || !is_recorder(call));
    calls
}

struct Walker<'p> {
    thread: Thread<'p>,
    code: CodeReader<'p>,
    code_mask: u64,
    /// Recursion visits the same few addresses again and again.
    rules: HashMap<CodeAddress, Option<(&'p Image, Rc<FrameRules>)>>,
    position: Position,
    /// The first break counts, since later ones may follow from it.
    broke_off: Option<BreakOff>,
    damage: BTreeMap<Address, UnwindDamage>,
}

/// How far a walk has come.
#[derive(Clone, Copy, Default)]
struct Position {
    /// Callers' frames lie at or above this.
    floor: Address,
    /// The last value that was known. Code without frame pointers may have reused the register.
    frame_pointer: Option<Address>,
    /// The floor when that was. Whoever reused the register since has saved it above here.
    floor_of_frame_pointer: Address,
}

impl Position {
    fn note_frame_pointer(&mut self, value: Address) {
        (self.frame_pointer, self.floor_of_frame_pointer) = (Some(value), self.floor);
    }
}

impl<'p> Walker<'p> {
    fn process(&self) -> &'p Process {
        self.thread.process
    }

    fn cpu(&self) -> &'static Cpu {
        self.code.cpu
    }

    /// Removes a pointer-authentication code.
    fn strip(&self, return_address: u64) -> Address {
        Address(return_address & self.code_mask)
    }

    fn caller(&mut self, call: &mut Call) -> Option<Call> {
        let any_way = |walker: &Self, callee: &Callee<'_>| {
            walker.computed_frame_pointer(callee).or_else(|| walker.saved_frame_pointer(callee))
        };
        let guess = match self.step(call, any_way) {
            Step::Caller(caller) => return Some(caller),
            Step::Outermost => return None,
            Step::NotInDump => {
                self.broke_off.get_or_insert(BreakOff::StackNotInDump);
                return None;
            }
            Step::NoRules | Step::RegisterUnknown => self.guess_caller(call),
            Step::BadFrame => {
                self.broke_off.get_or_insert(BreakOff::SavedRegistersOverwritten);
                self.guess_caller(call)
            }
            Step::BadReturnAddress(address) => {
                self.broke_off.get_or_insert(BreakOff::BadReturnAddress(address));
                self.any_caller()
            }
        };
        if guess.is_none() && self.process().read_address(self.position.floor).is_none() {
            self.broke_off.get_or_insert(BreakOff::StackNotInDump);
        } else if guess.is_none() && !may_be_outermost(self.process(), call) {
            self.broke_off.get_or_insert(BreakOff::NoUnwindInfo(call.pc.address()));
        }
        guess
    }
}

/// musl starts threads in code without unwind information, and a missing file can hide any start.
fn may_be_outermost(process: &Process, call: &Call) -> bool {
    locate(process, call.pc).is_some_and(|(image, address)| {
        let starts_threads = |name: String| Routine::named(&name) == Some(Routine::ThreadStart);
        image.is_c_runtime()
            || image.module().is_none_or(|module| module.function_symbol(address).is_none_or(starts_threads))
    })
}
