//! What one lane waits for, with the operands that its registers give.

use std::collections::HashMap;
use std::rc::Rc;

use super::loops::{self, Site};
use crate::address::{Address, Space};
use crate::diagnose::dataflow::{Node, Values};
use crate::diagnose::stall::Awaited;
use crate::dump::nvidia::{Lane, WINDOW};
use crate::gpu::nvidia::code::Code;
use crate::gpu::nvidia::dataflow::{Function, Moment, Slicer, traces};
use crate::gpu::nvidia::stop::Stops;
use crate::isa::sass::{self, Flow, Instruction, Mbarrier, MbarrierAction, NamedBarrier, Operation, Writes};
use crate::process::Process;

/// A lane's place in the function that has its wait.
#[derive(Clone)]
pub struct Position<'p> {
    pub code: Code<'p>,
    slicer: Rc<Slicer>,
    moment: Moment,
    pub site: Option<Site>,
    /// The function's instructions that act on a barrier, or whose effect is not seen.
    signals: Rc<[usize]>,
}

/// What a wait is for.
#[derive(Clone, Copy)]
pub struct Operands {
    pub on: Awaited,
    /// Of a named barrier: the threads that it counts, or zero for all. Of an mbarrier: the parity of the phase that must end.
    pub detail: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Passed {
    No,
    Maybe,
    Yes,
}

pub struct Waiters<'p> {
    process: &'p Process,
    /// By PC and innermost return address.
    positions: HashMap<(Address, Option<Address>), Option<Position<'p>>>,
}

impl<'p> Waiters<'p> {
    pub fn new(process: &'p Process) -> Self {
        Self { process, positions: HashMap::new() }
    }

    /// An unoptimised loop spends most of its time in small functions, such as `clock64`. It is found from their caller.
    pub fn position(&mut self, stops: &mut Stops<'p>, lane: Lane<'p>) -> Option<Position<'p>> {
        let (process, caller) = (self.process, lane.callers().first().copied());
        let mut at = |address, lost| {
            let (code, slicer, index) = stops.locate(lane, address)?;
            let moment = Moment { lost, ..Moment::at(index) };
            let site = loops::site(&slicer, &slicer.values(process, lane, moment), index);
            let signals = signals(slicer.function());
            Some(Position { code, slicer, moment, site, signals })
        };
        let found = self.positions.entry((lane.pc(), caller)).or_insert_with(|| {
            let own = at(lane.pc(), Writes::NOTHING)?;
            let code = &own.slicer.function().code;
            let is_leaf = own.site.is_none() && code.iter().all(loops::has_no_effect);
            let written = code.iter().fold(Writes::NOTHING, |all, instruction| all.union(instruction.changes()));
            let outer = caller.filter(|_| is_leaf).and_then(|caller| at(caller, written));
            Some(outer.filter(|outer| matches!(outer.site, Some(Site::Mbarrier(_) | Site::Poll(_)))).unwrap_or(own))
        });
        found.clone()
    }
}

fn signals(function: &Function) -> Rc<[usize]> {
    let may_signal = |&index: &usize| {
        let Instruction { operation, flow, mnemonic, .. } = function.code[index];
        matches!(operation, Operation::NamedBarrier(_) | Operation::Mbarrier(_))
            || matches!(flow, Flow::Call(_) | Flow::Return | Flow::Unknown | Flow::Branch { offset: None })
            || mnemonic.is_none()
    };
    (0..function.code.len()).filter(may_signal).collect()
}

impl<'p> Position<'p> {
    fn values<'a>(&'a self, process: &'a Process, lane: Lane<'a>) -> Values<'a> {
        self.slicer.values(process, lane, self.moment)
    }

    pub fn operands(&self, process: &Process, lane: Lane<'_>) -> Option<Operands> {
        let (Site::Named(index) | Site::Mbarrier(index) | Site::Poll(index)) = self.site?;
        let (at, values) = (self.slicer.at(index), self.values(process, lane));
        let (on, detail) = match self.slicer.function().code[index].operation {
            Operation::NamedBarrier(NamedBarrier { id, threads }) => {
                let count = values.get(at.source(threads, 0))?
                    >> if id == threads && id != sass::Source::ZERO && matches!(id, sass::Source::Register(_)) {
                        16
                    } else {
                        0
                    };
                (Awaited::Named(values.get(at.source(id, 0))? & 0xf), count & 0xfff)
            }
            Operation::Mbarrier(Mbarrier { address, action: MbarrierAction::Test(parity) }) => (
                Awaited::Mbarrier(values.get(at.address(&address)[0])? % WINDOW as u32),
                values.get(at.source(parity, 0))? >> 31,
            ),
            Operation::Access(access) => {
                let address = values.pair(at.address(&access.address));
                let resolved = address
                    .filter(|_| access.space == sass::Space::Generic)
                    .map(|address| lane.warp.grid().resolve(Address(address)));
                let is_shared = access.space == sass::Space::Shared
                    || resolved.is_some_and(|pointer| pointer.space == Space::Shared);
                (
                    Awaited::Memory {
                        is_shared,
                        address: address.map(|address| if is_shared { address % WINDOW } else { address }),
                    },
                    0,
                )
            }
            _ => return None,
        };
        Some(Operands { on, detail })
    }

    /// Whether the lane has code ahead of it that may arrive at this barrier.
    pub fn may_signal(&self, process: &Process, lane: Lane<'_>, barriers: &[Awaited]) -> Vec<bool> {
        let (function, values) = (self.slicer.function(), self.values(process, lane));
        let ahead = function.reach(self.moment.before, |edge| traces::may_take(&self.slicer, &values, edge), None);
        let signals = |&index: &usize, barrier: Awaited| {
            let at = self.slicer.at(index);
            let may_be = |node: Node, modulus: u32, wanted: u32| {
                values.invariant(at.enabled()) != Some(0)
                    && values.invariant(node).is_none_or(|value| value % modulus == wanted)
            };
            match (function.code[index].operation, barrier) {
                (Operation::NamedBarrier(named), Awaited::Named(id)) => may_be(at.source(named.id, 0), 16, id),
                (
                    Operation::Mbarrier(Mbarrier { address, action: MbarrierAction::Signal }),
                    Awaited::Mbarrier(offset),
                ) => may_be(at.address(&address)[0], WINDOW as u32, offset),
                // Code that is not seen, or not decoded, can do anything.
                _ => {
                    let instruction = &function.code[index];
                    let leaves = matches!(
                        instruction.flow,
                        Flow::Call(sass::Callee::Absolute | sass::Callee::Indirect) | Flow::Unknown
                    );
                    leaves
                        || instruction.flow == Flow::Return && !lane.callers().is_empty()
                        || function.jumps_anywhere(index)
                        || instruction.mnemonic.is_none()
                }
            }
        };
        let ahead = || self.signals.iter().filter(|&&index| ahead.contains(index));
        barriers.iter().map(|&barrier| ahead().any(|index| signals(index, barrier))).collect()
    }

    /// Whether another lane, which is at `other`, has been through the named barrier at which this one stands.
    pub fn is_passed_by(&self, process: &Process, lane: Lane<'_>, other: &Self) -> Passed {
        let (Some(Site::Named(own)), function) = (self.site, self.slicer.function()) else { return Passed::No };
        let Some(Operands { on: Awaited::Named(id), detail }) = self.operands(process, lane) else { return Passed::No };
        if !Rc::ptr_eq(&self.slicer, &other.slicer) {
            return Passed::Maybe;
        }
        let (there, is_for_all) = (other.moment.before, detail == 0);
        let leads_to = |from: usize, to| function.reach(from + 1, |_| true, None).contains(to);
        let values = self.values(process, lane);
        let is_same = |&index: &usize| match function.code[index].operation {
            Operation::NamedBarrier(_) if is_for_all => index == own,
            Operation::NamedBarrier(named) => {
                values.invariant(self.slicer.at(index).source(named.id, 0)).is_none_or(|value| value % 16 == id)
            }
            _ => false,
        };
        let happens_once = || lane.callers().is_empty() && function.code[own].guard.is_none() && !leads_to(own, own);
        if is_for_all && self.slicer.ssa.dominates(own, there) && happens_once() {
            Passed::Yes
        } else if self.signals.iter().copied().filter(is_same).any(|index| leads_to(index, there)) {
            Passed::Maybe
        } else {
            Passed::No
        }
    }

    /// Whether the function can arrive at a named barrier without waiting there.
    pub fn has_bare_arrival(&self, process: &Process, lane: Lane<'_>, id: u32) -> bool {
        let values = self.values(process, lane);
        let code = &self.slicer.function().code;
        self.signals.iter().any(|&index| match code[index].operation {
            Operation::NamedBarrier(named) if code[index].flow == Flow::FallsThrough => {
                values.invariant(self.slicer.at(index).source(named.id, 0)).is_none_or(|value| value % 16 == id)
            }
            _ => false,
        })
    }
}
