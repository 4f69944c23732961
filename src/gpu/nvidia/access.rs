//! Finds the guilty lanes of a load, store or atomic that faulted.

use super::address::{Flaw, Judge};
use super::code::Code;
use super::dataflow::{LaneHistory, Paths, Ran, Turn};
use super::exception::{self, Class};
use super::guilt::Blame;
use super::memory;
use super::operand::{Operands, Used};
use crate::address::Space;
use crate::diagnose::address::{AddressMap, Base, Derivation, PAGE, Sketch, Suspect, WarpAccess};
use crate::diagnose::dataflow::{Load, Node, Op, is_steady};
use crate::diagnose::{Access, AccessKind, Caveat, Certainty, PartialAddress, Rule};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{self, MemoryAccess, Register};
use crate::process::Process;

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
        process: &'a Process,
        code: Code<'a>,
        paths: &'a Paths,
        exception: u32,
        warps: &[Vec<(Lane<'a>, LaneHistory)>],
    ) -> Option<Self> {
        let access = paths.instruction().memory_access().filter(|&access| {
            exception::describe(exception).0 == Class::Misaligned
                || exception::is_of_bad_address(exception, Some(access))
        })?;
        let warp = warps.iter().flatten().next()?.0.warp;
        let mut faulting = Self {
            operands: Operands::new(process, code, paths),
            access,
            judge: Judge::new(warp.grid(), access, exception),
            map: memory::address_map(process, warp),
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

    /// What the load has left in the lane's registers, as far as they still hold it: whether it is all zeros.
    fn got_zeros(&self, lane: Lane<'_>, history: LaneHistory) -> Option<bool> {
        let first = self.access.result.filter(|_| exception::is_unmapped(self.exception) && self.is_same_turn())?;
        let registers = (0..self.access.width.div_ceil(4) as u8).map(|word| first.plus(word));
        let words = registers
            .filter(|&register| !history.since.may_write(register))
            .filter_map(|register| lane.register(register));
        words.map(|word| word == 0).reduce(|all, next| all && next)
    }

    /// A load gives zeros to the lanes whose address is not mapped, and their data to the others.
    pub fn served(&self, lanes: &Lanes<'_>) -> Vec<bool> {
        let zeros: Vec<_> = lanes.iter().map(|&(lane, history)| self.got_zeros(lane, history)).collect();
        let has_result = zeros.contains(&Some(true));
        zeros.into_iter().map(|zeros| has_result && zeros == Some(false)).collect()
    }

    /// Those of the lanes that were served, and those of the loads that the first lane's address was made from.
    fn addresses_read(&self, lanes: &Lanes<'a>) -> Vec<u64> {
        let sure = lanes.iter().zip(self.served(lanes)).filter(|((_, history), _)| history.ran == Ran::Yes);
        let mut read = Vec::new();
        for (position, (&(lane, history), served)) in
            sure.enumerate().filter(|&(position, (_, served))| served || position == 0)
        {
            let used = self.operands.used(&self.access.address, lane, history);
            read.extend(used.address.whole().filter(|_| served && !used.is_recalled));
            for node in used.values.slice(used.nodes[0]).into_iter().filter(|_| position == 0) {
                if let Op::Loaded(Load { address, is_global: true, at, .. }) = used.values.graph.op(node)
                    && self.operands.paths.slicer.at(at).enabled() == Node::ONE
                    && used.values.get(node).is_some_and(|word| word != 0)
                {
                    read.extend(used.values.pair(address));
                }
            }
        }
        read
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

    /// The verdict where some lanes have bad addresses, and the address that it speaks of.
    fn weigh<'p>(&self, cases: &[Case<'_, 'p>]) -> Option<(Blame<'p>, PartialAddress)> {
        let bad = cases.iter().filter_map(|case| Some((case, case.flaw.as_ref()?)));
        let (mut sure, unsure): (Vec<_>, Vec<_>) = bad.partition(|(case, _)| self.surely_ran(case));
        // An address that is certainly bad explains the fault, so those that only look bad may be good.
        let has_proof = sure.iter().any(|(_, flaw)| flaw.proven);
        let doubtful = sure.extract_if(.., |(_, flaw)| has_proof && !flaw.proven).count();
        let (chosen, certainty) = match &unsure[..] {
            _ if !sure.is_empty() => {
                (&sure, if has_proof && !sure[0].0.used.is_recalled { Certainty::Proven } else { Certainty::Inferred })
            }
            [] => return None,
            [(_, flaw)] if self.leaves_no_other(cases, flaw) => (&unsure, Certainty::Inferred),
            // A lane that did not run the instruction holds any value at all, so a bad one is no evidence.
            _ => {
                let suspects = cases.iter().map(|case| case.lane).collect();
                return Some((
                    Blame::new(suspects, Certainty::Unknown, Rule::UnknownWhichRan),
                    PartialAddress::Nothing,
                ));
            }
        };
        let (Case { used, .. }, flaw) = chosen[0];
        let rule = Rule::BadAddress { flaw: flaw.why.clone(), several: chosen.len() > 1 };
        let mut blame = Blame::new(chosen.iter().map(|(case, _)| case.lane).collect(), certainty, rule);
        let caveats = [
            matches!(used.address, PartialAddress::HighHalf(_)).then_some(Caveat::LowHalfOverwritten),
            matches!(used.address, PartialAddress::LowHalf(_)).then_some(Caveat::HighHalfOverwritten),
            used.is_recalled.then_some(Caveat::Recalled),
            (!self.is_same_turn() && !flaw.proven).then_some(Caveat::MayBeLaterTurn),
            (doubtful > 0).then_some(Caveat::OthersMayBeBad(doubtful)),
            (!sure.is_empty() && !unsure.is_empty()).then_some(Caveat::OthersMayNotHaveRun(unsure.len())),
        ];
        blame.evidence.caveats.extend(caveats.into_iter().flatten());
        blame.address = used.address.whole();
        Some((blame, used.address))
    }

    /// Whether the one lane with this flaw must have run the instruction, since no other can have faulted.
    fn leaves_no_other(&self, cases: &[Case<'_, '_>], flaw: &Flaw) -> bool {
        let mut others = cases.iter().filter(|case| case.flaw.is_none()).map(|case| case.used.address);
        match exception::describe(self.exception).0 {
            _ if exception::is_unmapped(self.exception) => flaw.why.is_by_elimination() || cases.len() == 1,
            Class::Misaligned => others.all(|used| used.low_half().is_some()),
            _ => others.all(|used| used.range().is_some()),
        }
    }

    fn without_flaw<'p>(&self, cases: &[Case<'_, 'p>], all_present: bool) -> (Blame<'p>, PartialAddress) {
        let all: Vec<_> = cases.iter().map(|case| case.lane).collect();
        let sure: Vec<_> = cases.iter().filter(|case| self.surely_ran(case)).map(|case| case.lane).collect();
        let (first, every) = (cases[0].used.address, |holds: &dyn Fn(PartialAddress) -> bool| {
            cases.iter().all(|case| holds(case.used.address))
        });
        let same_in_all = match self.access.address.base {
            None => Some(Certainty::Proven),
            Some(_) => ((self.is_same_turn() || self.overflows_stack())
                && first.whole().is_some()
                && every(&|used| used == first))
            .then_some(Certainty::Inferred),
        };
        let found = Blame::of_only_lane(&all).or_else(|| {
            let certainty = same_in_all.filter(|_| !sure.is_empty())?;
            Some(Blame::new(sure, certainty, Rule::SameAddressInAll))
        });
        if let Some(mut blame) = found.filter(|_| all_present || self.access.address.base.is_none()) {
            // After another turn of a loop, the registers hold another address.
            let used = if self.is_same_turn() { first } else { PartialAddress::Nothing };
            blame.address = used.whole();
            return (blame, used);
        }
        let own_writes = self.operands.paths.instruction().writes;
        let is_overwritten =
            |&register: &Register| cases.iter().any(|case| case.history.since.union(own_writes).may_write(register));
        let overwritten: Vec<_> =
            self.access.address.registers().filter(is_overwritten).map(|register| register.to_string()).collect();
        let why = if every(&|used| used.whole().is_some()) {
            Rule::NoAddressStandsOut
        } else if overwritten.is_empty() {
            Rule::AddressRegistersMissing
        } else if every(&|used| used == PartialAddress::Nothing) {
            Rule::AddressOverwritten(overwritten)
        } else {
            Rule::AddressPartlyOverwritten
        };
        let is_shared =
            self.is_same_turn() && matches!(first, PartialAddress::HighHalf(_)) && every(&|used| used == first);
        (Blame::new(all, Certainty::Unknown, why), if is_shared { first } else { PartialAddress::Nothing })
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
