//! Where a lane stands. That is seldom simply its PC.

use std::collections::HashMap;
use std::rc::Rc;

use super::code::{Code, Functions};
use super::dataflow::{LaneHistory, Paths, Ran, Slicer, traces};
use super::exception::ASSERT;
use crate::address::{Address, CodeAddress};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{Barrier, Flow, INSTRUCTION_SIZE, Operation, Register, Source};
use crate::process::Process;

const RETURN_ADDRESS: [Register; 2] = [Register::General(20), Register::General(21)];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stop {
    /// It ran, or may have run, the instruction that faulted in its warp, and has gone on since.
    Fault(Address),
    /// The call that reported the failure would have returned here.
    Assert(Address),
    /// Its PC is just past the trap.
    Trap,
    Waiting {
        barrier: Barrier,
        /// The address after the barrier, if the lane's PC has passed it.
        after: Option<Address>,
    },
    AtMbarrier,
    /// In a loop that reads one address until it changes.
    Polling,
    Running,
}

impl Stop {
    /// The instruction that the lane's innermost frame stands for.
    pub fn place(self, pc: Address) -> CodeAddress {
        match self {
            Self::Fault(at) => CodeAddress::Pc(at),
            Self::Trap => CodeAddress::Pc(pc.minus(INSTRUCTION_SIZE)),
            Self::Assert(after) => CodeAddress::Return(after),
            Self::Waiting { after: Some(after), .. } => CodeAddress::Return(after),
            Self::Waiting { .. } | Self::AtMbarrier | Self::Polling | Self::Running => CodeAddress::Pc(pc),
        }
    }
}

/// All that a lane's history depends on: the faulting PC, its own, whether it is active, and its predicates.
type Circumstances = (Address, Address, bool, u16);

/// Works out stops, and remembers what the many lanes of a launch have in common.
pub struct Stops<'p> {
    process: &'p Process,
    functions: Functions,
    paths: HashMap<Address, Option<(Code<'p>, Rc<Paths>)>>,
    histories: HashMap<Circumstances, LaneHistory>,
    /// By warp and lane, for those whose registers had to be looked at.
    refined: HashMap<(usize, u32), Ran>,
    /// Likewise, for those whose wait took more than their PC to find.
    noted: HashMap<(usize, u32), Stop>,
    /// The flow of the instructions before and at the last PC that was asked about.
    around: Option<(Address, [Option<Flow>; 2])>,
}

impl<'p> Stops<'p> {
    pub fn new(process: &'p Process) -> Self {
        let (functions, paths, histories, refined, noted, around) = Default::default();
        Self { process, functions, paths, histories, refined, noted, around }
    }

    /// A lane that may have come another way than by the faulting instruction stands where it stopped.
    #[inline]
    pub fn of(&mut self, lane: Lane<'p>) -> Stop {
        if self.runs_on(lane) {
            return Stop::Running;
        }
        self.at_fault_if(lane, |ran| matches!(ran, Ran::Yes | Ran::IfEnabled))
    }

    /// Nearly all of a full GPU's lanes are where the last one was, with no fault and no wait in sight.
    #[inline]
    fn runs_on(&self, lane: Lane<'p>) -> bool {
        let is_plain = |flow: &Option<Flow>| !matches!(flow, Some(Flow::Wait(_)));
        let is_untouched = lane.warp.error_pc().is_none() && !lane.warp.is_broken() && lane.exception().is_none();
        is_untouched
            && self.noted.is_empty()
            && self.around.as_ref().is_some_and(|(pc, flows)| *pc == lane.pc() && flows.iter().all(is_plain))
    }

    /// A lane that is blamed or suspected stands at the faulting instruction, unless it cannot have run it.
    pub fn of_accused(&mut self, lane: Lane<'p>) -> Stop {
        self.at_fault_if(lane, |ran| ran != Ran::No)
    }

    pub fn note(&mut self, lane: Lane<'p>, stop: Stop) {
        self.noted.insert((lane.warp.position(), lane.number()), stop);
    }

    fn at_fault_if(&mut self, lane: Lane<'p>, is_enough: fn(Ran) -> bool) -> Stop {
        let warp = lane.warp;
        // The whole warp can be marked, while the lanes that passed the assert wait further on.
        if lane.exception() == Some(ASSERT) && (lane.is_in_system_call() || lane.is_active()) {
            return Stop::Assert(self.after_assert(lane).unwrap_or(lane.pc()));
        }
        if let Some(fault) = warp.error_pc().filter(|_| is_enough(self.history(lane).ran)) {
            return Stop::Fault(fault);
        }
        if let Some(&stop) = self.noted.get(&(warp.position(), lane.number())) {
            return stop;
        }
        match self.flow_around(lane) {
            [Some(Flow::Trap) | None, _] if warp.is_broken() && lane.is_active() => Stop::Trap,
            [Some(Flow::Wait(barrier @ (Barrier::Block | Barrier::Cluster))), _] => {
                Stop::Waiting { barrier, after: Some(lane.pc()) }
            }
            [_, Some(Flow::Wait(barrier))] if barrier == Barrier::Cluster || !lane.is_active() => {
                Stop::Waiting { barrier, after: None }
            }
            [_, Some(Flow::Wait(Barrier::Warp))] if self.lacks_partners(lane) == Some(true) => {
                Stop::Waiting { barrier: Barrier::Warp, after: None }
            }
            _ => Stop::Running,
        }
    }

    /// The warp turns to the lanes at a `WARPSYNC` now and then, so they can be active and yet unable to pass.
    fn lacks_partners(&self, lane: Lane<'p>) -> Option<bool> {
        let instruction = Code::at(self.process, lane.pc(), lane.warp.device().sm)?.instruction(lane.pc())?;
        let mask = match instruction.operation {
            Operation::WarpSync(Source::Register(register)) => lane.register(register)?,
            Operation::WarpSync(Source::Immediate(mask)) => mask as u32,
            _ => return None,
        };
        let is_named = |other: &Lane<'_>| mask.checked_shr(other.number()).is_some_and(|bits| bits & 1 != 0);
        Some(lane.warp.lanes().filter(is_named).any(|other| other.pc() != lane.pc()))
    }

    /// With line info, the driver moves the PC back to where an inlined function starts, which can be
    /// just after another assert. The call's return address is still in its registers.
    fn after_assert(&self, lane: Lane<'p>) -> Option<Address> {
        let [low, high] = RETURN_ADDRESS.map(|register| lane.register(register).map(u64::from));
        let address = Address(high? << 32 | low?);
        Code::at(self.process, lane.pc(), lane.warp.device().sm)?.follows_call(address).then_some(address)
    }

    fn flow_around(&mut self, lane: Lane<'p>) -> [Option<Flow>; 2] {
        let pc = lane.pc();
        let known = self.around.filter(|known| known.0 == pc).unwrap_or_else(|| {
            let code = Code::at(self.process, pc, lane.warp.device().sm);
            (pc, [pc.minus(INSTRUCTION_SIZE), pc].map(|address| code?.instruction(address).map(|found| found.flow)))
        });
        self.around.insert(known).1
    }

    /// The function that has this instruction, and its index there.
    pub fn locate(&mut self, lane: Lane<'p>, address: Address) -> Option<(Code<'p>, Rc<Slicer>, usize)> {
        let code = Code::at(self.process, address, lane.warp.device().sm)?;
        Some((code, self.functions.slicer(code)?, code.index_of(address)?))
    }

    /// The function in which the lane's warp faulted, and the ways through it.
    pub fn paths(&mut self, lane: Lane<'p>) -> Option<(Code<'p>, Rc<Paths>)> {
        let fault = lane.warp.error_pc()?;
        let paths = self.paths.entry(fault).or_insert_with(|| {
            let code = Code::at(self.process, fault, lane.warp.device().sm)?;
            Some((code, Rc::new(Paths::new(self.functions.slicer(code)?, code.index_of(fault)?)?)))
        });
        paths.clone()
    }

    /// How the lane got from its warp's faulting instruction to its PC.
    pub fn history(&mut self, lane: Lane<'p>) -> LaneHistory {
        let (Some(fault), Some((code, paths))) = (lane.warp.error_pc(), self.paths(lane)) else {
            return LaneHistory::UNKNOWN;
        };
        // When the lanes that faulted exit, the warp goes on with those on another branch.
        if !paths.leads_to(code.index_of(lane.pc())) && lane.warp.exited() > 0 {
            return LaneHistory::NEVER;
        }
        let files = [Register::Predicate, Register::UniformPredicate];
        let predicates = files.into_iter().flat_map(|kind| lane.register_file(kind).take(8));
        let predicates = predicates.fold(0, |bits, (_, value)| bits << 1 | u16::from(value != 0));
        let history = *self.histories.entry((fault, lane.pc(), lane.is_active(), predicates)).or_insert_with(|| {
            let predicate = |register| lane.register(register).map(|value| value != 0);
            paths.history(code.index_of(lane.pc()), lane.is_active(), &predicate)
        });
        if matches!(history.ran, Ran::Yes | Ran::No) {
            return history;
        }
        let ran = *self
            .refined
            .entry((lane.warp.position(), lane.number()))
            .or_insert_with(|| traces::ran(self.process, &paths, lane, history, code.index_of(lane.pc())));
        if ran == Ran::No { LaneHistory::NEVER } else { LaneHistory { ran, ..history } }
    }
}
