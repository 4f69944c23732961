//! Unwinds a lane of an AMD GPU wave. All lanes of a wave share its PC and its callers.

use std::collections::HashMap;
use std::rc::Rc;

use gimli::constants as dw;

use super::callers::{Caller, State, Step};
use super::rewind::{Basis, TrapSite};
use super::{id_of, kernel};
use crate::address::{Address, CodeAddress};
use crate::dump::amdgpu::{AmdGpu, Lane};
use crate::expr::FrameRules;
use crate::isa::Register;
use crate::isa::amdgcn::{self, FRAME_POINTER, Frame, Generation, STACK_POINTER, scalar};
use crate::limits;
use crate::process::{Image, Process, Thread, ThreadState};
use crate::stack::{BreakOff, Call, CallerLoss, Concern, Trust, Walk, code_frames, frame_rules, function_at, locate};
use crate::symbols::dwarf::Die;

/// How the caller of the function at some address is found.
enum Plan<'p> {
    Kernel,
    Rules(&'p Image, FrameRules),
    Prologue(Frame),
    Lost(CallerLoss),
}

impl<'p> Plan<'p> {
    fn at(process: &'p Process, pc: CodeAddress, generation: Generation) -> Self {
        let Some((image, address)) = locate(process, pc) else { return Self::Lost(CallerLoss::UnknownCode) };
        let Some(module) = image.module() else { return Self::Lost(CallerLoss::CodeNotFound) };
        if kernel::at(image, address).is_some() {
            return Self::Kernel;
        }
        // Where the rules are damaged the prologue may still do, and `walk` reports them.
        if let Ok(Some((image, rules))) = frame_rules(process, pc) {
            return Self::Rules(image, rules);
        }
        let Some(function) = module.symbols().all_at(address).find(|symbol| symbol.is_function()) else {
            return Self::Lost(CallerLoss::NoRulesOrSymbol);
        };
        let start = image.loaded(function.address());
        let code = process.bytes_from(start).and_then(|code| code.get(..usize::try_from(function.size()).ok()?));
        let frame = code.and_then(|code| Frame::at(generation, code, pc.address().minus(start.0).0 as usize));
        frame.map_or(Self::Lost(CallerLoss::UnreadablePrologue), Self::Prologue)
    }
}

/// Unwinds any number of waves, and studies each address once.
pub struct Unwinder<'p> {
    process: &'p Process,
    plans: HashMap<CodeAddress, Rc<Plan<'p>>>,
}

impl<'p> Unwinder<'p> {
    pub fn new(process: &'p Process) -> Self {
        Self { process, plans: HashMap::new() }
    }

    fn plan(&mut self, lane: Lane<'_>, pc: CodeAddress) -> Rc<Plan<'p>> {
        let plan = || Rc::new(Plan::at(self.process, pc, lane.wave.layout.generation));
        self.plans.entry(pc).or_insert_with(plan).clone()
    }

    /// The address of each call of a wave, innermost first.
    pub fn addresses(&mut self, lane: Lane<'p>, trap: Option<TrapSite>) -> Vec<CodeAddress> {
        let pc = first_pc(lane, trap);
        match *self.plan(lane, pc) {
            Plan::Kernel | Plan::Lost(_) => vec![pc],
            _ => self.calls(lane, pc).0.iter().map(|call| call.pc).collect(),
        }
    }

    fn calls(&mut self, lane: Lane<'p>, pc: CodeAddress) -> (Vec<Call>, Option<CallerLoss>) {
        let process = self.process;
        let step = Step { thread: Thread { process, state: ThreadState::Gpu(lane.gpu, id_of(lane)) }, lane };
        let registers = lane.wave.registers(&|address, buffer| process.read(address, buffer));
        let mut state = State::new(registers);
        let (mut calls, mut next) = (Vec::new(), (pc, Trust::Context));
        let loss = loop {
            let (pc, trust) = next;
            state.registers.set(amdgcn::PC, Some(Register::Word64(pc.address().0)));
            let plan = self.plan(lane, pc);
            state.decide(|register, stack_pointer| match &*plan {
                Plan::Prologue(frame) => frame.expected(register, stack_pointer),
                Plan::Kernel => (register == FRAME_POINTER).then_some(0),
                _ => None,
            });
            let mut call = Call::new(pc, trust, state.registers.clone());
            let found = match &*plan {
                Plan::Kernel => Ok(None),
                Plan::Rules(image, rules) => step.by_rules(image, rules, &state).map(|(cfa, caller)| {
                    call.cfa = Some(cfa);
                    caller.map(|caller| (caller, Trust::Cfi))
                }),
                Plan::Prologue(frame) => step.by_prologue(frame, &state).map(|caller| Some((caller, Trust::Recorded))),
                Plan::Lost(why) => Err(*why),
            };
            calls.push(call);
            match found {
                Ok(Some((caller, _)))
                    if calls.len() > 1 && !is_lower(&caller, &state, pc) || calls.len() == limits::WAVE_CALLS =>
                {
                    break Some(CallerLoss::Circle);
                }
                Ok(Some((caller, trust))) => {
                    next = (CodeAddress::Return(caller.return_address), trust);
                    state = caller.state;
                }
                Ok(None) => break None,
                Err(why) => break Some(why),
            }
        };
        (calls, loss)
    }
}

/// The stack grows upward, and a function that calls another has a frame.
fn is_lower(caller: &Caller, callee: &State, callee_pc: CodeAddress) -> bool {
    match [&caller.state, callee].map(|state| state.registers.word(scalar(STACK_POINTER))) {
        [Some(caller), Some(callee)] if caller != callee => caller < callee,
        _ => caller.return_address != callee_pc.address(),
    }
}

fn first_pc(lane: Lane<'_>, trap: Option<TrapSite>) -> CodeAddress {
    CodeAddress::Pc(trap.map_or(lane.wave.pc, |trap| trap.pc))
}

/// For each wave that has a place in a launch, the descriptor of the kernel at the bottom of its stack.
pub fn kernels(process: &Process, gpu: &AmdGpu) -> Vec<Option<Address>> {
    let (mut unwinder, mut known) = (Unwinder::new(process), HashMap::new());
    let kernel_of = |lane| {
        let Lane { wave, .. } = lane;
        *known.entry((wave.origin.queue, wave.position?.packet, wave.pc)).or_insert_with(|| {
            let outermost = unwinder.addresses(lane, TrapSite::of(process, gpu, wave)).pop()?;
            let (image, address) = locate(process, outermost)?;
            Some(kernel::at(image, address)?.1)
        })
    };
    gpu.first_lanes().map(kernel_of).collect()
}

pub fn walk<'p>(process: &'p Process, lane: Lane<'p>) -> Walk {
    let trap = TrapSite::of(process, lane.gpu, lane.wave);
    let (mut calls, loss) = Unwinder::new(process).calls(lane, first_pc(lane, trap));
    calls[0].trapped = trap.is_some_and(|trap| trap.basis != Basis::Contradicted);
    for index in 1..calls.len() {
        let returned = result_registers(process, calls[index - 1].pc);
        (0..returned).for_each(|number| calls[index].registers.set(amdgcn::vector(number, lane.wave.lanes()), None));
    }
    let mut concerns = Vec::from_iter(trap.and_then(|trap| trap.doubt(process)));
    if !lane.is_active() && lane.wave.exec != 0 {
        concerns.push(Concern::InactiveLane);
    }
    for call in calls.iter().filter(|call| call.cfa.is_none()) {
        let damage = frame_rules(process, call.pc).err();
        concerns.extend(damage.map(|cause| Concern::BadUnwindInfo { pc: call.pc.address(), cause }));
    }
    let broke_off = loss.zip(calls.last()).map(|(why, call)| {
        let function = code_frames(process, call.pc).pop().and_then(|frame| frame.function);
        BreakOff::CallersLost { pc: call.pc.address(), function, why }
    });
    Walk { calls, broke_off, concerns }
}

/// How many vector registers, from v0, may take a function's result. In `x = f(x)` the caller's
/// variable seems to stay in one of them throughout the call.
fn result_registers(process: &Process, callee: CodeAddress) -> u16 {
    let result = function_at(process, callee).map(|(_, function)| function.type_die());
    let is_small = |die: Die<'_>| matches!(die.tag(), dw::DW_TAG_base_type | dw::DW_TAG_pointer_type);
    match result {
        Some(None) => 0,
        Some(Some(die)) if is_small(die) => die.unsigned(dw::DW_AT_byte_size).unwrap_or(8).div_ceil(4).min(32) as u16,
        _ => 32,
    }
}
