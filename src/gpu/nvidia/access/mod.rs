//! Finds the guilty lanes of a load, store or atomic that faulted.

mod results;
mod weighing;

use super::address::{Flaw, Judge};
use super::dataflow::{LaneHistory, Ran, Turn};
use super::exception::{self, Class};
use super::guilt::Blame;
use super::operand::{Operands, Used};
use crate::address::Space;
use crate::diagnose::address::{AddressMap, Base, Derivation, PAGE, Sketch, Suspect, WarpAccess};
use crate::diagnose::dataflow::is_steady;
use crate::diagnose::{Access, AccessKind, Caveat, Certainty, PartialAddress};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{self, MemoryAccess, Register};

const STACK_POINTER: Register = Register::General(1);

/// A warp's lanes that ran the instruction, or may have.
type Lanes<'p> = [(Lane<'p>, LaneHistory)];

pub struct FaultingAccess<'a> {
    pub operands: Operands<'a>,
    pub access: MemoryAccess,
    pub judge: Judge,
    pub map: AddressMap<'a>,
    pub exception: u32,
    may_exit_alone: bool,
}

/// A lane with what is known of its access.
struct Case<'a, 'p> {
    lane: Lane<'p>,
    history: LaneHistory,
    used: Used<'a>,
    flaw: Option<Flaw>,
}

impl<'a> FaultingAccess<'a> {
    pub fn new(
        operands: Operands<'a>,
        map: AddressMap<'a>,
        exception: u32,
        warps: &[Vec<(Lane<'a>, LaneHistory)>],
    ) -> Option<Self> {
        let paths = operands.paths;
        let access = paths.instruction().memory_access().filter(|&access| {
            exception::describe(exception).0 == Class::Misaligned
                || exception::is_of_bad_address(exception, Some(access))
        })?;
        let warp = warps.iter().flatten().next()?.0.warp;
        let mut faulting = Self {
            operands,
            access,
            judge: Judge::new(warp.grid(), access, exception),
            map,
            exception,
            may_exit_alone: paths.may_exit_alone(),
        };
        let read: Vec<_> = warps.iter().flat_map(|lanes| faulting.addresses_read(lanes)).collect();
        read.into_iter().for_each(|address| faulting.map.note_read(address));
        Some(faulting)
    }

    fn is_same_turn(&self) -> bool {
        !self.operands.paths.may_repeat()
    }

    /// With its predicate gone, a load still shows by its result that it ran.
    fn surely_ran(&self, case: &Case<'_, '_>) -> bool {
        let changed = |register| {
            let before =
                case.used.values.computed(self.operands.paths.slicer.at(self.operands.paths.fault).register(register));
            !case.history.since.may_write(register)
                && before.zip(case.lane.register(register)).is_some_and(|(before, now)| before != now)
        };
        case.history.ran == Ran::Yes || case.history.ran == Ran::IfEnabled && self.access.result.is_some_and(changed)
    }

    /// A misaligned address would have raised another exception, so a lane that holds one has not used it.
    fn is_stale(&self, case: &Case<'_, '_>) -> bool {
        let is_misaligned = case.used.address.low_half().is_some_and(|low| !low.is_multiple_of(self.access.width));
        is_misaligned && !self.access.zero_fill && exception::is_unmapped(self.exception) && !self.surely_ran(case)
    }

    pub fn blame<'p: 'a>(&self, ran: &Lanes<'p>) -> Blame<'p> {
        let mut ran = ran.to_vec();
        if ran.iter().any(|(lane, _)| lane.number() < self.access.lanes) {
            ran.retain(|(lane, _)| lane.number() < self.access.lanes);
        }
        let cases = |address, flaw: fn(&Judge, Lane<'_>, PartialAddress) -> Option<Flaw>| {
            let case = |&(lane, history): &(Lane<'p>, LaneHistory)| {
                let used = self.operands.used(address, lane, history);
                Case { lane, history, flaw: flaw(&self.judge, lane, used.address), used }
            };
            ran.iter().map(case).collect::<Vec<_>>()
        };
        if let Some((mut blame, address)) =
            self.access.copies_to.as_ref().and_then(|to| self.weigh(&cases(to, Judge::flaw_of_copy)))
        {
            blame.access =
                Some(Access { kind: AccessKind::Copy, width: self.access.width, space: Space::Shared, address });
            return blame;
        }
        let (mut cases, mut served) = (cases(&self.access.address, Judge::flaw), self.served(&ran));
        if exception::describe(self.exception).0 == Class::Misaligned {
            cases
                .iter_mut()
                .filter(|case| case.flaw.is_none())
                .for_each(|case| case.flaw = self.judge.lost_misalignment(&case.used));
        } else if !cases.iter().all(|case| self.is_stale(case)) {
            (cases, served) = cases.into_iter().zip(served).filter(|(case, _)| !self.is_stale(case)).unzip();
        }
        let all_present = !self.may_exit_alone || ran[0].0.warp.exited() == 0 || self.overflows_stack();
        let suspects = self.compare(&mut cases, &served, all_present);
        let (mut blame, used) = self.weigh(&cases).unwrap_or_else(|| self.without_flaw(&cases, all_present));
        if let (Some((order, oddest)), Certainty::Unknown) =
            (suspects.filter(|(order, _)| !order.is_empty()), blame.certainty)
        {
            (blame.lanes, blame.oddest) = (order.into_iter().map(|index| cases[index].lane).collect(), oddest);
            blame.evidence.caveats.extend((oddest > 0).then_some(Caveat::OddestFirst(oddest)));
        }
        if blame.certainty == Certainty::Unknown {
            let mut lanes = blame.lanes.clone();
            lanes[blame.oddest..].sort_by_key(|lane| lane.number());
            let case = |lane: Lane<'p>| cases.iter().find(|case| case.lane.number() == lane.number());
            let known = lanes.into_iter().filter_map(case).filter(|case| case.used.address != PartialAddress::Nothing);
            blame.addresses = known.map(|case| (case.lane, case.used.address)).collect();
            blame.may_be_later_turn = !self.is_same_turn();
        }
        blame.evidence.stack_exhausted = self.overflows_stack();
        blame.access = Some(self.as_made_by(blame.lanes[0], used));
        blame.address = self.judge.space_of(blame.lanes[0], used).map(|pointer| pointer.address.0).or(blame.address);
        blame
    }

    /// Adds the flaws that show only beside the other lanes' addresses. For global ones, it returns the suspects in order.
    fn compare(&self, cases: &mut [Case<'_, '_>], served: &[bool], all_present: bool) -> Option<(Vec<usize>, usize)> {
        let lanes: Vec<_> = cases.iter().map(|case| (case.lane, case.used.address)).collect();
        let mut flaws: Vec<_> = cases.iter_mut().map(|case| case.flaw.take()).collect();
        self.judge.compare(&lanes, &mut flaws);
        cases.iter_mut().zip(flaws).for_each(|(case, flaw)| case.flaw = flaw);
        let is_explained = cases.iter().any(|case| case.flaw.is_some() && self.surely_ran(case));
        let is_unmapped = exception::is_unmapped(self.exception);
        let may_be_global = matches!(self.access.space, sass::Space::Global | sass::Space::Generic);
        if exception::describe(self.exception).0 != Class::BadAddress || !may_be_global || is_explained && !is_unmapped
        {
            return None;
        }
        let page = |case: &Case<'_, '_>| case.used.address.whole().map(|address| address / PAGE);
        // Pointers and formulas cost time, and are not needed then.
        let is_one_page = all_present
            && self.is_same_turn()
            && !self.map.has_record()
            && cases.iter().all(|case| page(case).is_some() && page(case) == page(&cases[0]));
        let suspect = |(case, &served): (&mut Case<'_, '_>, &bool)| {
            let Used { values, nodes, address, .. } = &mut case.used;
            let cleared = served || is_unmapped && self.judge.is_on_chip(case.lane, *address);
            let derivation = if is_one_page || cleared { None } else { Derivation::of(values, *nodes) };
            Suspect {
                addresses: address.range().unwrap_or(0..=u64::MAX),
                base: if is_one_page { None } else { Base::of(values, nodes[1]).and_then(|base| base.value) },
                sketch: if address.whole().is_some() { None } else { Sketch::of(values, *nodes) },
                overflowed: derivation.is_some_and(|derivation| derivation.wrap.is_some()),
                cleared,
            }
        };
        let suspects: Vec<_> = cases.iter_mut().zip(served).map(suspect).collect();
        let (first, same_turn) = (&cases[0].used, self.is_same_turn());
        let steady = !same_turn
            && is_steady(
                &first.values,
                first.nodes[0],
                &Turn::new(self.operands.paths.function(), self.operands.paths.followers()),
            );
        // A global address that has strayed into a window is as much out of bounds as one that is not mapped.
        let is_global =
            is_unmapped || self.exception == exception::WRONG_SPACE && self.access.space == sass::Space::Global;
        let all_present = all_present && is_global && !is_explained;
        let warp = WarpAccess { lanes: &suspects, map: &self.map, all_present, same_turn, steady };
        if let Some(accusation) = warp.accuse() {
            let is_recalled = cases.iter().any(|case| case.used.is_recalled);
            for (index, why) in accusation.lanes {
                cases[index].flaw.get_or_insert(Flaw { why, proven: accusation.proven && !is_recalled });
            }
        }
        Some(warp.suspects()).filter(|_| is_unmapped)
    }

    /// A fixed offset from the stack pointer is out of range only if the stack has run out.
    fn overflows_stack(&self) -> bool {
        let from_stack_pointer = self.access.address.registers().eq([STACK_POINTER]);
        self.exception == exception::OUT_OF_RANGE && self.access.space == sass::Space::Local && from_stack_pointer
    }

    /// The access of one lane, with a generic address resolved to the space that it stands for.
    fn as_made_by(&self, lane: Lane<'_>, used: PartialAddress) -> Access {
        let kind = match self.access.kind {
            sass::AccessKind::Load => AccessKind::Load,
            sass::AccessKind::Store => AccessKind::Store,
            sass::AccessKind::Atomic => AccessKind::Atomic,
        };
        let (space, address) = match (self.judge.space_of(lane, used), self.access.space) {
            (Some(pointer), _) => (pointer.space, PartialAddress::Whole(pointer.address.0)),
            (None, sass::Space::Shared) => (Space::Shared, PartialAddress::Nothing),
            (None, sass::Space::Local) => (Space::Local, PartialAddress::Nothing),
            (None, sass::Space::Constant(bank)) => (Space::Constant(bank), PartialAddress::Nothing),
            (None, sass::Space::Global | sass::Space::Generic) => (Space::Generic, used),
        };
        Access { kind, width: self.access.width, space, address }
    }
}
