//! What a lane can have done between a faulting instruction and the place where it stopped.
//!
//! The search runs backwards from the stop. A predicate that nothing has written since a branch
//! still tells which way the lane went there.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use super::constants::straight_line_start;
use super::{Flow, Instruction, LeadUp, Predicate, Register, Writes};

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

/// For each jump through a table, the indices that it can lead to.
pub type JumpTables = HashMap<usize, Vec<usize>>;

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
    code: Vec<Instruction>,
    fault: usize,
    /// The straight line that leads to the faulting instruction.
    lead_up: LeadUp,
    /// The jumps and direct calls to each index.
    jumps_to: HashMap<usize, Vec<usize>>,
    /// A warp is stopped before it uses the result of a load that faulted.
    until_result: Reach,
    unbounded: Reach,
    steps: Cell<usize>,
}

impl Paths {
    /// `code` is a whole function, and `fault` an index into it.
    pub fn new(code: Vec<Instruction>, tables: JumpTables, fault: usize) -> Option<Self> {
        let scoreboard = code.get(fault)?.result_scoreboard();
        let mut jumps_to: HashMap<usize, Vec<usize>> = HashMap::new();
        for (index, instruction) in code.iter().enumerate() {
            instruction.targets(index, &tables).for_each(|target| jumps_to.entry(target).or_default().push(index));
        }
        let entries = tables.values().flatten().copied().filter(|&entry| entry <= fault);
        let lead_up = LeadUp::of(&code[entries.fold(straight_line_start(&code, fault), usize::max)..=fault]);
        let [until_result, unbounded] =
            [scoreboard, None].map(|scoreboard| Reach::of(&code, &tables, fault, scoreboard));
        Some(Self { code, fault, lead_up, jumps_to, until_result, unbounded, steps: Cell::new(0) })
    }

    /// The function, and the index of the faulting instruction.
    pub fn code(&self) -> (&[Instruction], usize) {
        (&self.code, self.fault)
    }

    /// The straight line that ends with the faulting instruction.
    pub fn lead_up(&self) -> &LeadUp {
        &self.lead_up
    }

    /// Whether every lane that ran the faulting instruction had just run the one at `index`.
    pub(super) fn ran_with_fault(&self, index: usize) -> bool {
        self.fault.checked_sub(index).is_some_and(|distance| self.lead_up.ran_before_last(distance))
    }

    /// The instructions that can run just before `index`, and whether each gets there by a jump.
    pub(super) fn sources(&self, index: usize) -> impl Iterator<Item = (usize, bool)> {
        let above = index.checked_sub(1).filter(|&above| self.code[above].can_fall_through());
        let jumps = self.jumps_to.get(&index).into_iter().flatten();
        above.map(|above| (above, false)).into_iter().chain(jumps.map(|&jump| (jump, true)))
    }

    /// Whether the warp can have run the instruction again before it was stopped.
    pub fn may_repeat(&self) -> bool {
        self.until_result.passed[self.fault]
    }

    /// Whether any way leads from the faulting instruction to `stop`, which is `None` in another function.
    pub fn leads_to(&self, stop: Option<usize>) -> bool {
        self.unbounded.leaves
            || stop.is_some_and(|stop| stop == self.fault || self.unbounded.stops.get(stop) == Some(&true))
    }

    /// Whether a lane can have run the instruction and exited before the warp was stopped.
    pub fn may_exit(&self) -> bool {
        self.code
            .iter()
            .zip(&self.until_result.passed)
            .any(|(instruction, &passed)| passed && instruction.flow() == Flow::Exit)
    }

    /// Whether some of the lanes that ran the instruction can have exited, and others not.
    pub fn may_exit_alone(&self) -> bool {
        let parts_lanes = |instruction: &Instruction| match instruction.flow() {
            Flow::Branch { offset: None } => true,
            _ => instruction.diverts() && instruction.is_conditional(),
        };
        let mut passed = self.code.iter().zip(&self.until_result.passed).filter(|found| *found.1);
        self.may_exit() && passed.any(|found| parts_lanes(found.0))
    }

    /// `stop` is the index of the lane's next instruction, if that is in this function.
    /// `active` says that the warp was running this lane when it was stopped.
    pub fn history(&self, stop: Option<usize>, active: bool, predicates: Predicates<'_>) -> LaneHistory {
        let elsewhere = if active || self.until_result.leaves { LaneHistory::UNKNOWN } else { LaneHistory::NEVER };
        let Some(stop) = stop.filter(|&stop| stop < self.code.len()) else { return elsewhere };
        let reach = match (self.until_result.stops[stop], self.unbounded.stops[stop]) {
            (true, _) => &self.until_result,
            (false, true) if active => &self.unbounded,
            // Some faults stop a warp at once.
            _ if stop == self.fault && active => return self.through_fault(Writes::nothing(), true, predicates),
            _ if stop == self.fault && !self.unbounded.stops[stop] => return LaneHistory::NEVER,
            _ => return elsewhere,
        };
        let searches = [Some(reach), None].map(|within| self.search(stop, Writes::nothing(), within, predicates));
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
        let search = self.search(self.fault, since.union(self.code[self.fault].writes()), None, predicates);
        search.is_none_or(|search| search.from_entry || search.from_elsewhere || search.since_fault.is_some())
    }

    fn through_fault(&self, since: Writes, no_way_around: bool, predicates: Predicates<'_>) -> LaneHistory {
        let instruction = self.code[self.fault];
        let conditions = [instruction.guard(), instruction.memory_access().and_then(|access| access.condition)];
        let held = conditions.map(|condition| holds(condition, since.union(instruction.writes()), predicates));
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
            search.from_elsewhere |= index != 0 && self.sources(index).next().is_none();
            for (source, jumped) in self.sources(index) {
                if source == self.fault {
                    search.since_fault = Some(search.since_fault.map_or(after, |since| since.union(after)));
                } else if within.is_none_or(|reach| reach.passed[source])
                    && let Some(written) = self.code[source].written_before(after, jumped, predicates)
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

impl Reach {
    fn of(code: &[Instruction], tables: &JumpTables, fault: usize, scoreboard: Option<u32>) -> Self {
        let none = vec![false; code.len()];
        let mut reach = Self { stops: none.clone(), passed: none, leaves: false, computed_jump: false };
        let mut pending = vec![fault];
        while let Some(index) = pending.pop() {
            let instruction = code[index];
            reach.computed_jump |= instruction.flow() == Flow::Branch { offset: None } && !tables.contains_key(&index);
            reach.leaves |=
                reach.computed_jump || matches!(instruction.flow(), Flow::Call(_) | Flow::Return | Flow::Unknown);
            let next = instruction
                .can_fall_through()
                .then_some(index + 1)
                .into_iter()
                .chain(instruction.targets(index, tables));
            for next in next.filter(|&next| next < code.len()) {
                let is_new = !std::mem::replace(&mut reach.stops[next], true);
                if is_new && !scoreboard.is_some_and(|scoreboard| code[next].waits_for(scoreboard)) {
                    reach.passed[next] = true;
                    pending.push(next);
                }
            }
        }
        reach
    }
}

impl Instruction {
    fn targets(self, index: usize, tables: &JumpTables) -> impl Iterator<Item = usize> {
        self.target(index).into_iter().chain(tables.get(&index).into_iter().flatten().copied())
    }

    fn diverts(self) -> bool {
        matches!(self.flow(), Flow::Branch { .. } | Flow::Return | Flow::Exit)
    }

    fn can_fall_through(self) -> bool {
        !self.diverts() || self.is_conditional()
    }

    /// The scoreboard that is released when a load's result has arrived.
    fn result_scoreboard(self) -> Option<u32> {
        Some(self.bits(110, 3)).filter(|&number| number < 6 && self.memory_access().is_some())
    }

    fn waits_for(self, scoreboard: u32) -> bool {
        self.bit(116 + scoreboard)
    }

    /// Adds this instruction to what is written after it. `None` if the lane cannot have left it that way.
    fn written_before(self, after: Writes, jumped: bool, predicates: Predicates<'_>) -> Option<Writes> {
        let both = after.union(self.changes());
        match holds(self.guard(), both, predicates) {
            Some(false) => (!jumped).then_some(after),
            Some(true) if !jumped && self.diverts() && !self.has_second_condition() => None,
            _ => Some(both),
        }
    }
}
