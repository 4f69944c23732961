//! Finds the guilty lanes of a fault. The dump marks the whole warp.

use super::address::{Flaw, Judge, Visibility};
use super::exception::{self, Class};
use super::operand::used_address;
use super::stop::Stops;
use crate::address::Space;
use crate::diagnose::{Access, AccessKind, Caveat, Certainty, Evidence, PartialAddress, Rule};
use crate::dump::nvidia::{Lane, Warp};
use crate::isa::sass::{self, Known, LaneHistory, LeadUp, MemoryAccess, Paths, Ran, Register};
use crate::process::Process;

const STACK_POINTER: Register = Register::General(1);

pub struct Blame<'p> {
    /// The guilty lanes, or if `certainty` is unknown, those among which a guilty one is.
    pub lanes: Vec<Lane<'p>>,
    pub certainty: Certainty,
    pub evidence: Evidence,
    pub access: Option<Access>,
    pub address: Option<u64>,
}

impl<'p> Blame<'p> {
    pub fn new(lanes: Vec<Lane<'p>>, certainty: Certainty, rule: Rule) -> Self {
        Self { lanes, certainty, evidence: rule.into(), access: None, address: None }
    }
}

/// Judges warps that raised the same exception at the same instruction. There is at least one.
pub fn blame<'p>(process: &'p Process, warps: &[Warp<'p>], exception: u32, stops: &mut Stops<'p>) -> Option<Blame<'p>> {
    let first = warps.first()?;
    let paths = stops.paths(first.lanes().next()?).map(|found| found.1);
    let access = paths.as_deref().and_then(|paths| FaultingAccess::new(process, *first, paths, exception));
    let judge = |&warp: &Warp<'p>| {
        let all: Vec<_> = warp.lanes().map(|lane| (lane, stops.history(lane))).collect();
        let ran: Vec<_> = all.iter().copied().filter(|(_, history)| history.ran != Ran::No).collect();
        match &access {
            _ if ran.is_empty() => Blame::new(warp.lanes().collect(), Certainty::Unknown, Rule::NoRemainingLaneRan),
            Some(access) => access.blame(ran),
            None => blame_instruction(ran, exception, paths.is_some()),
        }
    };
    let (unknown, mut known): (Vec<_>, Vec<_>) =
        warps.iter().map(judge).partition(|blame| blame.certainty == Certainty::Unknown);
    match (known.first_mut(), unknown.len()) {
        (None, _) => {
            known = unknown;
            if warps.iter().any(|warp| warp.exited() > 0) && paths.as_deref().is_some_and(Paths::may_exit) {
                known[0].evidence.caveats.push(Caveat::MayHaveExited);
            }
        }
        (Some(_), 0) => {}
        (Some(first), more) => first.evidence.caveats.push(Caveat::UnexplainedWarps(more as u64)),
    }
    known.into_iter().reduce(|mut all, next| {
        all.lanes.extend(next.lanes);
        all.certainty = if all.certainty == next.certainty { all.certainty } else { Certainty::Inferred };
        all
    })
}

/// Blames a lane for being the only one that can have faulted.
fn only_lane<'p>(lanes: &[Lane<'p>]) -> Option<Blame<'p>> {
    let &[lane] = lanes else { return None };
    Some(match lane.warp.exited() {
        0 => Blame::new(vec![lane], Certainty::Proven, Rule::OnlyLaneThatRan),
        _ => Blame::new(vec![lane], Certainty::Inferred, Rule::OnlyRemainingLane),
    })
}

/// For a fault that is not of a decoded memory access.
fn blame_instruction<'p>(ran: Vec<(Lane<'p>, LaneHistory)>, exception: u32, decoded: bool) -> Blame<'p> {
    let lanes: Vec<_> = ran.iter().map(|found| found.0).collect();
    let sure: Vec<_> = ran.iter().filter(|(_, history)| history.ran == Ran::Yes).map(|found| found.0).collect();
    let warp = lanes[0].warp;
    match exception::describe(exception).0 {
        // An unoptimised function checks its stack pointer, and traps.
        Class::StackOverflow if warp.is_broken() && lanes.iter().any(|lane| lane.is_active()) => {
            let active = lanes.into_iter().filter(|lane| lane.is_active()).collect();
            Blame::new(active, Certainty::Proven, Rule::StackCheckFailed)
        }
        Class::Instruction if !sure.is_empty() => Blame::new(sure, Certainty::Inferred, Rule::RanInstruction),
        _ => only_lane(&lanes).unwrap_or_else(|| {
            let why = match warp.error_pc() {
                None => Rule::InstructionNotRecorded,
                Some(_) if decoded => Rule::NotAMemoryAccess,
                Some(_) => Rule::InstructionNotDecoded,
            };
            Blame::new(lanes, Certainty::Unknown, why)
        }),
    }
}

/// The load, store or atomic that faulted.
struct FaultingAccess<'a> {
    process: &'a Process,
    lead_up: &'a LeadUp,
    access: MemoryAccess,
    judge: Judge,
    exception: u32,
    exact: bool,
    may_exit_alone: bool,
    /// A register that the load sets, and the constant that it held before.
    witness: Option<(Register, u32)>,
}

impl<'a> FaultingAccess<'a> {
    fn new(process: &'a Process, warp: Warp<'_>, paths: &'a Paths, exception: u32) -> Option<Self> {
        let (code, fault) = paths.code();
        let access = code[fault].memory_access().filter(|&access| {
            exception::describe(exception).0 == Class::Misaligned
                || exception::is_of_bad_address(exception, Some(access))
        })?;
        let before = paths.lead_up().known_values();
        let mut results = (0..u8::MAX).map(Register::General).filter(|&register| access.overwrites.may_write(register));
        let witness = results.find_map(|register| match before.get(register)? {
            Known::Immediate { value, .. } => Some((register, value)),
            Known::Constant { .. } => None,
        });
        let judge = Judge::new(warp.dump, warp.grid(), paths, access, exception);
        Some(Self {
            process,
            lead_up: paths.lead_up(),
            access,
            judge,
            exception,
            exact: !paths.may_repeat(),
            may_exit_alone: paths.may_exit_alone(),
            witness,
        })
    }

    /// With its predicate gone, a load still shows by its result that it ran.
    fn surely_ran(&self, lane: Lane<'_>, history: LaneHistory) -> bool {
        let changed = |(register, before)| {
            !history.since.may_write(register) && lane.register(register).is_some_and(|now| now != before)
        };
        history.ran == Ran::Yes || history.ran == Ran::IfEnabled && self.witness.is_some_and(changed)
    }

    fn blame<'p>(&self, mut ran: Vec<(Lane<'p>, LaneHistory)>) -> Blame<'p> {
        if ran.iter().any(|(lane, _)| lane.number() < self.access.lanes) {
            ran.retain(|(lane, _)| lane.number() < self.access.lanes);
        }
        let used = |address, &(lane, history): &(Lane<'p>, LaneHistory)| {
            (lane, used_address(address, self.lead_up, self.process, lane, history.since))
        };
        if let Some(destination) = &self.access.copies_to {
            let lanes: Vec<_> = ran.iter().map(|found| used(destination, found)).collect();
            let flaws = lanes.iter().map(|&(lane, used)| self.judge.flaw_of_copy(lane, used)).collect();
            if let Some((mut blame, used)) = self.weigh(&ran, &lanes, flaws) {
                blame.access = Some(Access {
                    kind: AccessKind::Copy,
                    width: self.access.width,
                    space: Space::Shared,
                    address: used,
                });
                return blame;
            }
        }
        let lanes: Vec<_> = ran.iter().map(|found| used(&self.access.address, found)).collect();
        let mut flaws: Vec<_> = lanes.iter().map(|&(lane, used)| self.judge.flaw(lane, used)).collect();
        let all_present = !self.may_exit_alone || ran[0].0.warp.exited() == 0 || self.overflows_stack();
        self.judge.compare(&lanes, &mut flaws, Visibility { exact: self.exact, all_present });
        let (mut blame, used) =
            self.weigh(&ran, &lanes, flaws).unwrap_or_else(|| self.without_flaw(&ran, &lanes, all_present));
        blame.evidence.stack_exhausted = self.overflows_stack();
        blame.access = Some(self.as_made_by(blame.lanes[0], used));
        blame.address = self.judge.space_of(blame.lanes[0], used).map(|pointer| pointer.address.0).or(blame.address);
        blame
    }

    /// A fixed offset from the stack pointer is out of range only if the stack has run out.
    fn overflows_stack(&self) -> bool {
        let from_stack_pointer = self.access.address.registers().eq([STACK_POINTER]);
        self.exception == exception::OUT_OF_RANGE && self.access.space == sass::Space::Local && from_stack_pointer
    }

    /// The verdict where some lanes have bad addresses, and the address that it speaks of.
    fn weigh<'p>(
        &self,
        ran: &[(Lane<'p>, LaneHistory)],
        lanes: &[(Lane<'p>, PartialAddress)],
        flaws: Vec<Option<Flaw>>,
    ) -> Option<(Blame<'p>, PartialAddress)> {
        let bad = flaws.into_iter().enumerate().filter_map(|(index, flaw)| Some((index, flaw?)));
        let (mut sure, unsure): (Vec<_>, Vec<_>) =
            bad.partition(|&(index, _)| self.surely_ran(ran[index].0, ran[index].1));
        // An address that is certainly bad explains the fault, so those that only look bad may be good.
        let has_proof = sure.iter().any(|(_, flaw)| flaw.proven);
        let doubtful = sure.extract_if(.., |(_, flaw)| has_proof && !flaw.proven).count();
        let chosen = if sure.is_empty() { &unsure } else { &sure };
        let (first, flaw) = chosen.first()?;
        let used = lanes[*first].1;
        let others_are_good =
            || lanes.iter().enumerate().all(|(index, lane)| index == *first || self.judge.clears(lane.0, lane.1, used));
        let certainty = match (sure.len(), unsure.len()) {
            (0, 1) if others_are_good() => Certainty::Inferred,
            // A lane that did not run the instruction holds any value at all, so a bad one is no evidence.
            (0, _) => {
                let why = Rule::UnknownWhichRan;
                let suspects = lanes.iter().map(|lane| lane.0).collect();
                return Some((Blame::new(suspects, Certainty::Unknown, why), PartialAddress::Nothing));
            }
            _ if has_proof => Certainty::Proven,
            _ => Certainty::Inferred,
        };
        let rule = Rule::BadAddress { flaw: flaw.why.clone(), several: chosen.len() > 1 };
        let mut blame = Blame::new(chosen.iter().map(|&(index, _)| lanes[index].0).collect(), certainty, rule);
        let caveats = &mut blame.evidence.caveats;
        match used {
            PartialAddress::HighHalf(_) => caveats.push(Caveat::LowHalfOverwritten),
            PartialAddress::LowHalf(_) => caveats.push(Caveat::HighHalfOverwritten),
            PartialAddress::Whole(_) | PartialAddress::Nothing => {}
        }
        if doubtful > 0 {
            caveats.push(Caveat::OthersMayBeBad(doubtful));
        }
        if !sure.is_empty() && !unsure.is_empty() {
            caveats.push(Caveat::OthersMayNotHaveRun(unsure.len()));
        }
        blame.address = used.whole();
        Some((blame, used))
    }

    fn without_flaw<'p>(
        &self,
        ran: &[(Lane<'p>, LaneHistory)],
        lanes: &[(Lane<'p>, PartialAddress)],
        all_present: bool,
    ) -> (Blame<'p>, PartialAddress) {
        let all: Vec<_> = lanes.iter().map(|found| found.0).collect();
        let sure: Vec<_> =
            ran.iter().filter(|&&(lane, history)| self.surely_ran(lane, history)).map(|found| found.0).collect();
        let is_first = |found: &(Lane<'_>, PartialAddress)| found.1.whole().is_some() && found.1 == lanes[0].1;
        let same_in_all = match self.access.address.base {
            None => Some(Certainty::Proven),
            Some(_) => {
                ((self.exact || self.overflows_stack()) && lanes.iter().all(is_first)).then_some(Certainty::Inferred)
            }
        };
        let found = only_lane(&all).or_else(|| {
            let certainty = same_in_all.filter(|_| !sure.is_empty())?;
            Some(Blame::new(sure, certainty, Rule::SameAddressInAll))
        });
        if let Some(mut blame) = found.filter(|_| all_present || self.access.address.base.is_none()) {
            // After another turn of a loop, the registers hold another address.
            let used = if self.exact { lanes[0].1 } else { PartialAddress::Nothing };
            blame.address = used.whole();
            return (blame, used);
        }
        let overwritten = self.access.address.registers().filter(|&register| {
            ran.iter().any(|(_, history)| history.since.union(self.access.overwrites).may_write(register))
        });
        let overwritten: Vec<_> = overwritten.map(|register| register.to_string()).collect();
        let why = if lanes.iter().all(|found| found.1.whole().is_some()) {
            Rule::NoAddressStandsOut
        } else if overwritten.is_empty() {
            Rule::AddressRegistersMissing
        } else if lanes.iter().all(|found| found.1 == PartialAddress::Nothing) {
            Rule::AddressOverwritten(overwritten)
        } else {
            Rule::AddressPartlyOverwritten
        };
        let shared_by_all = Some(lanes[0].1).filter(|&first| {
            self.exact && matches!(first, PartialAddress::HighHalf(_)) && lanes.iter().all(|lane| lane.1 == first)
        });
        (Blame::new(all, Certainty::Unknown, why), shared_by_all.unwrap_or(PartialAddress::Nothing))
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
