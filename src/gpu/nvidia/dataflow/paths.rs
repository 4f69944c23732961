//! What a lane can have done between a faulting instruction and the place where it stopped.
//!
//! The search runs backwards from the stop. A predicate that nothing has written since a branch
//! still tells which way the lane went there.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::function::Function;
use super::slicer::{Moment, Slicer};
use crate::diagnose::dataflow::Edge;
use crate::isa::sass::{Flow, Instruction, Predicate, Register, Writes};

/// Instructions visited for one fault, over all its lanes.
const STEPS: usize = 1 << 22;

/// Whether a lane ran the faulting instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ran {
    /// It cannot have.
    No,
    /// It may have come another way.
    Maybe,
    /// It came by the instruction, whose predicate has been overwritten since.
    IfEnabled,
    /// It must have.
    Yes,
}

/// One lane's way from the faulting instruction to its stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneHistory {
    /// Whether it ran the instruction.
    pub ran: Ran,
    /// What later instructions may have overwritten.
    pub since: Writes,
}

impl LaneHistory {
    /// Nothing is known.
    pub const UNKNOWN: Self = Self { ran: Ran::Maybe, since: Writes::Unknown };
    /// It did not run the instruction.
    pub const NEVER: Self = Self { ran: Ran::No, since: Writes::Unknown };
}

/// The value of a predicate register where the lane stopped.
type Predicates<'a> = &'a dyn Fn(Register) -> Option<bool>;

/// The instructions that can follow the faulting one.
struct Reach {
    /// A lane can have stopped at these.
    stops: Vec<bool>,
    /// A lane can have run these.
    passed: Vec<bool>,
    /// One of them is a call, a return or a jump to unknown targets.
    leaves: bool,
    computed_jump: bool,
}

#[derive(Default)]
struct Search {
    /// What may be written on the ways that start just after the faulting instruction.
    since_fault: Option<Writes>,
    /// A way leads to the stop from the function's entry, and avoids the faulting instruction.
    from_entry: bool,
    /// Likewise from an instruction that only a computed jump or call can reach.
    from_elsewhere: bool,
}

/// The ways through one function, around one faulting instruction.
pub struct Paths {
    pub slicer: Rc<Slicer>,
    pub fault: usize,
    /// The known ways from the entry lead to the fault, and none has a jump to unknown targets, which can lead anywhere.
    pub is_closed: bool,
    /// A warp is stopped before it uses the result of a load that faulted.
    until_result: Reach,
    unbounded: Reach,
    steps: Cell<usize>,
}

impl Paths {
    /// `fault` is an index into the function.
    pub fn new(slicer: Rc<Slicer>, fault: usize) -> Option<Self> {
        let instruction = slicer.function().code.get(fault)?;
        let scoreboard = instruction.scoreboards.result.filter(|_| instruction.memory_access().is_some());
        let [until_result, unbounded] =
            [scoreboard, None].map(|scoreboard| Reach::of(slicer.function(), fault, scoreboard));
        let function = slicer.function();
        let everywhere = function.reach(0, |_| true, None);
        let is_open = |fork| everywhere.contains(fork) && function.jumps_anywhere(fork);
        let is_closed = everywhere.contains(fault) && !function.forks().any(is_open);
        Some(Self { slicer, fault, is_closed, until_result, unbounded, steps: Cell::new(0) })
    }

    pub fn function(&self) -> &Function {
        self.slicer.function()
    }

    pub fn instruction(&self) -> &Instruction {
        &self.function().code[self.fault]
    }

    /// What is left of a lane's registers as they were at the fault.
    pub fn moment(&self, history: LaneHistory, stop: Option<usize>) -> Moment {
        let later = stop.filter(|&stop| stop != self.fault && self.slicer.ssa.dominates(self.fault, stop));
        Moment { lost: history.since.union(self.instruction().writes), later, ..Moment::at(self.fault) }
    }

    /// Whether the warp can have run the instruction at `index` between the fault and its stop.
    pub fn may_follow(&self, index: usize) -> bool {
        self.until_result.passed[index]
    }

    /// Whether the warp can have run the instruction again before it was stopped.
    pub fn may_repeat(&self) -> bool {
        self.may_follow(self.fault)
    }

    /// Whether any way leads from the faulting instruction to `stop`, which is `None` in another function.
    pub fn leads_to(&self, stop: Option<usize>) -> bool {
        self.unbounded.leaves
            || stop.is_some_and(|stop| stop == self.fault || self.unbounded.stops.get(stop) == Some(&true))
    }

    /// Whether a lane can have run the instruction and exited before the warp was stopped.
    pub fn may_exit(&self) -> bool {
        self.followers().any(|index| self.function().code[index].flow == Flow::Exit)
    }

    /// Whether some of the lanes that ran the instruction can have exited, and others not.
    pub fn may_exit_alone(&self) -> bool {
        let function = self.function();
        let parts_lanes = |index: usize| match function.code[index].flow {
            Flow::Branch { offset: None } => true,
            _ => function.diverts(index) && function.code[index].is_conditional(),
        };
        self.may_exit() && self.followers().any(parts_lanes)
    }

    pub fn followers(&self) -> impl Iterator<Item = usize> {
        (0..self.function().code.len()).filter(|&index| self.may_follow(index))
    }

    /// `stop` is the index of the lane's next instruction, if that is in this function.
    /// `active` says that the warp was running this lane when it was stopped.
    pub fn history(&self, stop: Option<usize>, active: bool, predicates: Predicates<'_>) -> LaneHistory {
        let elsewhere = if active || self.until_result.leaves { LaneHistory::UNKNOWN } else { LaneHistory::NEVER };
        let Some(stop) = stop.filter(|&stop| stop < self.function().code.len()) else { return elsewhere };
        let reach = match (self.until_result.stops[stop], self.unbounded.stops[stop]) {
            (true, _) => &self.until_result,
            (false, true) if active => &self.unbounded,
            // Some faults stop a warp at once.
            _ if stop == self.fault && active => return self.through_fault(Writes::NOTHING, true, predicates),
            _ if stop == self.fault && !self.unbounded.stops[stop] => return LaneHistory::NEVER,
            _ => return elsewhere,
        };
        let searches = [Some(reach), None].map(|within| self.search(stop, Writes::NOTHING, within, predicates));
        let [Some(after), Some(around)] = searches else { return LaneHistory::UNKNOWN };
        match after.since_fault {
            _ if reach.computed_jump && around.from_elsewhere => LaneHistory::UNKNOWN,
            Some(since) if !self.may_arrive(since, predicates) => LaneHistory::NEVER,
            Some(since) => self.through_fault(since, !around.from_entry && !around.from_elsewhere, predicates),
            None if reach.leaves => LaneHistory::UNKNOWN,
            None => LaneHistory::NEVER,
        }
    }

    /// Whether any way into the faulting instruction agrees with the predicates that are left.
    fn may_arrive(&self, since: Writes, predicates: Predicates<'_>) -> bool {
        let search = self.search(self.fault, since.union(self.instruction().writes), None, predicates);
        search.is_none_or(|search| search.from_entry || search.from_elsewhere || search.since_fault.is_some())
    }

    fn through_fault(&self, since: Writes, no_way_around: bool, predicates: Predicates<'_>) -> LaneHistory {
        let instruction = self.instruction();
        let conditions = [instruction.guard, instruction.memory_access().and_then(|access| access.condition)];
        let held = conditions.map(|condition| holds(condition, since.union(instruction.writes), predicates));
        let ran = match held {
            _ if held.contains(&Some(false)) => Ran::No,
            _ if !no_way_around => Ran::Maybe,
            [Some(true), Some(true)] => Ran::Yes,
            _ => Ran::IfEnabled,
        };
        LaneHistory { ran, since }
    }

    /// Walks back from `stop`, never through the faulting instruction. `None` if it takes too long.
    fn search(
        &self,
        stop: usize,
        written: Writes,
        within: Option<&Reach>,
        predicates: Predicates<'_>,
    ) -> Option<Search> {
        let mut search = Search::default();
        let mut written_from = HashMap::from([(stop, written)]);
        let mut pending = BTreeSet::from([stop]);
        while let Some(index) = pending.pop_last() {
            self.steps.set(self.steps.get() + 1);
            if self.steps.get() > STEPS {
                return None;
            }
            let after = written_from[&index];
            search.from_entry |= index == 0;
            search.from_elsewhere |= index != 0 && self.function().edges_into(index).next().is_none();
            for edge @ Edge { from: source, .. } in self.function().edges_into(index) {
                if source == self.fault {
                    search.since_fault = Some(search.since_fault.map_or(after, |since| since.union(after)));
                } else if within.is_none_or(|reach| reach.passed[source])
                    && let Some(written) = written_before(self.function(), edge, after, predicates)
                {
                    let known = written_from.get(&source).copied();
                    let joined = known.map_or(written, |known| known.union(written));
                    if known != Some(joined) {
                        written_from.insert(source, joined);
                        pending.insert(source);
                    }
                }
            }
        }
        Some(search)
    }
}

/// Whether a condition held, given what was written since it was tested.
fn holds(condition: Option<Predicate>, since: Writes, predicates: Predicates<'_>) -> Option<bool> {
    let Some(condition) = condition else { return Some(true) };
    let value = match condition.register() {
        Some(register) if since.may_write(register) => return None,
        Some(register) => predicates(register)?,
        None => true,
    };
    Some(value != condition.negated)
}

/// Adds the edge's instruction to what is written after it. `None` if the lane cannot have left it that way.
fn written_before(function: &Function, edge: Edge, after: Writes, predicates: Predicates<'_>) -> Option<Writes> {
    let instruction = &function.code[edge.from];
    let both = after.union(instruction.changes());
    match holds(instruction.guard, both, predicates) {
        Some(false) => (!edge.jumps).then_some(after),
        Some(true) if !edge.jumps && function.diverts(edge.from) && instruction.second_condition.is_none() => None,
        _ => Some(both),
    }
}

impl Reach {
    fn of(function: &Function, fault: usize, scoreboard: Option<u8>) -> Self {
        let none = vec![false; function.code.len()];
        let mut reach = Self { stops: none.clone(), passed: none, leaves: false, computed_jump: false };
        let mut pending = vec![fault];
        while let Some(index) = pending.pop() {
            reach.computed_jump |= function.jumps_anywhere(index);
            reach.leaves |= reach.computed_jump
                || matches!(function.code[index].flow, Flow::Call(_) | Flow::Return | Flow::Unknown);
            for next in function.successors(index) {
                let is_new = !std::mem::replace(&mut reach.stops[next], true);
                if is_new && !scoreboard.is_some_and(|scoreboard| function.code[next].scoreboards.waits_for(scoreboard))
                {
                    reach.passed[next] = true;
                    pending.push(next);
                }
            }
        }
        reach
    }
}
