//! Finds the guilty lanes of a fault. The dump marks the whole warp.

use super::address::{Flaw, Judge, Sight};
use super::exception::{self, Class};
use super::operand::Remnant;
use crate::address::Space;
use crate::diagnose::Certainty;
use crate::dump::nvidia::{Lane, Warp};
use crate::isa::sass::{self, AccessKind, Known, LeadUp, MemoryAccess, Passage, Paths, Ran, Register};
use crate::plural::counted;
use crate::process::Process;
use crate::stack::nvidia::Stops;

const STACK_POINTER: Register = Register::General(1);

pub struct Blame<'p> {
    /// The guilty lanes, or if `certainty` is unknown, those among which a guilty one is.
    pub lanes: Vec<Lane<'p>>,
    pub certainty: Certainty,
    pub evidence: String,
    /// The faulting access in words, such as "4-byte load from 0x0".
    pub access: Option<String>,
    pub address: Option<u64>,
    pub stack_overflow: bool,
}

impl<'p> Blame<'p> {
    pub fn new(lanes: Vec<Lane<'p>>, certainty: Certainty, evidence: impl Into<String>) -> Self {
        Self { lanes, certainty, evidence: evidence.into(), access: None, address: None, stack_overflow: false }
    }
}

/// Judges warps that raised the same exception at the same instruction. There is at least one.
pub fn blame<'p>(process: &'p Process, warps: &[Warp<'p>], exception: u32, stops: &mut Stops<'p>) -> Option<Blame<'p>> {
    let first = warps.first()?;
    let paths = stops.paths(first.lanes().next()?).map(|found| found.1);
    let access = paths.as_deref().and_then(|paths| Access::new(process, *first, paths, exception));
    let judge = |&warp: &Warp<'p>| {
        let all: Vec<_> = warp.lanes().map(|lane| (lane, stops.passage(lane))).collect();
        let ran: Vec<_> = all.iter().copied().filter(|(_, passage)| passage.ran != Ran::No).collect();
        match &access {
            _ if ran.is_empty() => Blame::new(warp.lanes().collect(), Certainty::Unknown, EXITED),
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
                known[0].evidence += "; it can also be a thread of the warp that has exited";
            }
        }
        (Some(_), 0) => {}
        (Some(first), more) => {
            first.evidence +=
                &format!("; in {} that faulted here no thread can be named", counted(more as u64, "more warp"));
        }
    }
    known.into_iter().reduce(|mut all, next| {
        all.lanes.extend(next.lanes);
        all.certainty = if all.certainty == next.certainty { all.certainty } else { Certainty::Inferred };
        all
    })
}

const EXITED: &str = "no remaining thread of the warp ran the faulting instruction, so the guilty one has exited";

/// Blames a lane for being the only one that can have faulted.
fn only_lane<'p>(lanes: &[Lane<'p>]) -> Option<Blame<'p>> {
    let &[lane] = lanes else { return None };
    Some(match lane.warp.exited() {
        0 => Blame::new(vec![lane], Certainty::Proven, "no other thread of the warp ran the faulting instruction"),
        _ => Blame::new(
            vec![lane],
            Certainty::Inferred,
            "the warp's other threads have exited or did not run the faulting instruction",
        ),
    })
}

/// For a fault that is not of a decoded memory access.
fn blame_instruction<'p>(ran: Vec<(Lane<'p>, Passage)>, exception: u32, decoded: bool) -> Blame<'p> {
    let lanes: Vec<_> = ran.iter().map(|found| found.0).collect();
    let sure: Vec<_> = ran.iter().filter(|(_, passage)| passage.ran == Ran::Yes).map(|found| found.0).collect();
    let warp = lanes[0].warp;
    match exception::describe(exception).0 {
        // An unoptimised function checks its stack pointer, and traps.
        Class::StackOverflow if warp.is_broken() && lanes.iter().any(|lane| lane.is_active()) => {
            let active = lanes.into_iter().filter(|lane| lane.is_active()).collect();
            Blame::new(active, Certainty::Proven, "the function's own check of the stack pointer failed")
        }
        Class::Instruction if !sure.is_empty() => Blame::new(sure, Certainty::Inferred, "these threads ran the instruction"),
        _ => only_lane(&lanes).unwrap_or_else(|| {
            let why = match warp.error_pc() {
                None => "the GPU did not record the faulting instruction; the line is where the warp stopped, some way after it",
                Some(_) if decoded => "the dump marks the whole warp, and the faulting instruction is no plain load, store or atomic",
                Some(_) => "the dump marks the whole warp, and the faulting instruction cannot be decoded",
            };
            Blame::new(lanes, Certainty::Unknown, why)
        }),
    }
}

/// The load, store or atomic that faulted.
struct Access<'a> {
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

impl<'a> Access<'a> {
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
    fn surely_ran(&self, lane: Lane<'_>, passage: Passage) -> bool {
        let changed = |(register, before)| {
            !passage.since.may_write(register) && lane.register(register).is_some_and(|now| now != before)
        };
        passage.ran == Ran::Yes || passage.ran == Ran::IfEnabled && self.witness.is_some_and(changed)
    }

    fn blame<'p>(&self, mut ran: Vec<(Lane<'p>, Passage)>) -> Blame<'p> {
        if ran.iter().any(|(lane, _)| lane.number() < self.access.lanes) {
            ran.retain(|(lane, _)| lane.number() < self.access.lanes);
        }
        let remnant = |address, &(lane, passage): &(Lane<'p>, Passage)| {
            (lane, Remnant::of(address, self.lead_up, self.process, lane, passage.since))
        };
        if let Some(destination) = &self.access.copies_to {
            let lanes: Vec<_> = ran.iter().map(|found| remnant(destination, found)).collect();
            let flaws = lanes.iter().map(|&(lane, remnant)| self.judge.flaw_of_copy(lane, remnant)).collect();
            if let Some((mut blame, remnant)) = self.weigh(&ran, &lanes, flaws) {
                blame.access = Some(format!("{}-byte copy to shared memory at {remnant}", self.access.width));
                return blame;
            }
        }
        let lanes: Vec<_> = ran.iter().map(|found| remnant(&self.access.address, found)).collect();
        let mut flaws: Vec<_> = lanes.iter().map(|&(lane, remnant)| self.judge.flaw(lane, remnant)).collect();
        let all_present = !self.may_exit_alone || ran[0].0.warp.exited() == 0 || self.overflows_stack();
        self.judge.compare(&lanes, &mut flaws, Sight { exact: self.exact, all_present });
        let (mut blame, remnant) =
            self.weigh(&ran, &lanes, flaws).unwrap_or_else(|| self.without_flaw(&ran, &lanes, all_present));
        if self.overflows_stack() {
            blame.stack_overflow = true;
            blame.evidence = format!("the stack pointer is past the end of the stack, and {}", blame.evidence);
        }
        blame.access = Some(self.words(blame.lanes[0], remnant));
        blame.address = self.judge.space_of(blame.lanes[0], remnant).map(|pointer| pointer.address.0).or(blame.address);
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
        ran: &[(Lane<'p>, Passage)],
        lanes: &[(Lane<'p>, Remnant)],
        flaws: Vec<Option<Flaw>>,
    ) -> Option<(Blame<'p>, Remnant)> {
        let bad = flaws.into_iter().enumerate().filter_map(|(index, flaw)| Some((index, flaw?)));
        let (mut sure, unsure): (Vec<_>, Vec<_>) =
            bad.partition(|&(index, _)| self.surely_ran(ran[index].0, ran[index].1));
        // An address that is certainly bad explains the fault, so those that only look bad may be good.
        let has_proof = sure.iter().any(|(_, flaw)| flaw.proven);
        let doubtful = sure.extract_if(.., |(_, flaw)| has_proof && !flaw.proven).count();
        let chosen = if sure.is_empty() { &unsure } else { &sure };
        let (first, flaw) = chosen.first()?;
        let remnant = lanes[*first].1;
        let others_are_good = || {
            lanes.iter().enumerate().all(|(index, lane)| index == *first || self.judge.clears(lane.0, lane.1, remnant))
        };
        let mut evidence = match chosen.len() {
            1 => format!("its address {}", flaw.why),
            _ => format!("the first one's address {}", flaw.why),
        };
        let certainty = match (sure.len(), unsure.len()) {
            (0, 1) if others_are_good() => Certainty::Inferred,
            // A lane that did not run the instruction holds any value at all, so a bad one is no evidence.
            (0, _) => {
                let why = "the dump does not show which of these threads ran the instruction";
                let suspects = lanes.iter().map(|lane| lane.0).collect();
                return Some((Blame::new(suspects, Certainty::Unknown, why), Remnant::Nothing));
            }
            _ if has_proof => Certainty::Proven,
            _ => Certainty::Inferred,
        };
        match remnant {
            Remnant::HighHalf(_) => evidence += "; the address's low half has been overwritten",
            Remnant::LowHalf(_) => evidence += "; the address's high half has been overwritten",
            _ => {}
        }
        if doubtful > 0 {
            evidence += &format!("; {doubtful} more in the warp may be bad too");
        }
        if !sure.is_empty() && !unsure.is_empty() {
            evidence +=
                &format!("; {} more in the warp hold bad addresses, with no sign that they used them", unsure.len());
        }
        let mut blame = Blame::new(chosen.iter().map(|&(index, _)| lanes[index].0).collect(), certainty, evidence);
        blame.address = remnant.whole();
        Some((blame, remnant))
    }

    fn without_flaw<'p>(
        &self,
        ran: &[(Lane<'p>, Passage)],
        lanes: &[(Lane<'p>, Remnant)],
        all_present: bool,
    ) -> (Blame<'p>, Remnant) {
        let all: Vec<_> = lanes.iter().map(|found| found.0).collect();
        let sure: Vec<_> =
            ran.iter().filter(|&&(lane, passage)| self.surely_ran(lane, passage)).map(|found| found.0).collect();
        let is_first = |found: &(Lane<'_>, Remnant)| found.1.whole().is_some() && found.1 == lanes[0].1;
        let same_in_all = match self.access.address.base {
            None => Some(Certainty::Proven),
            Some(_) => {
                ((self.exact || self.overflows_stack()) && lanes.iter().all(is_first)).then_some(Certainty::Inferred)
            }
        };
        let found = only_lane(&all).or_else(|| {
            let certainty = same_in_all.filter(|_| !sure.is_empty())?;
            Some(Blame::new(sure, certainty, "all threads that ran the instruction used the same address"))
        });
        if let Some(mut blame) = found.filter(|_| all_present || self.access.address.base.is_none()) {
            // After another turn of a loop, the registers hold another address.
            let remnant = if self.exact { lanes[0].1 } else { Remnant::Nothing };
            blame.address = remnant.whole();
            return (blame, remnant);
        }
        let overwritten = self.access.address.registers().filter(|&register| {
            ran.iter().any(|(_, passage)| passage.since.union(self.access.overwrites).may_write(register))
        });
        let overwritten: Vec<_> = overwritten.map(|register| register.to_string()).collect();
        let why = match overwritten.join(" and ") {
            _ if lanes.iter().all(|found| found.1.whole().is_some()) => {
                "no thread's address stands out, and the dump has no list of allocations".to_owned()
            }
            names if names.is_empty() => "the dump lacks the registers of the address".to_owned(),
            names if lanes.iter().all(|found| found.1 == Remnant::Nothing) => {
                format!("the address was in {names}, which may have been overwritten before the warp was stopped")
            }
            _ => "part of the address has been overwritten, and in what is left no thread stands out".to_owned(),
        };
        let shared_by_all = Some(lanes[0].1).filter(|&first| {
            self.exact && matches!(first, Remnant::HighHalf(_)) && lanes.iter().all(|lane| lane.1 == first)
        });
        (Blame::new(all, Certainty::Unknown, why), shared_by_all.unwrap_or(Remnant::Nothing))
    }

    fn words(&self, lane: Lane<'_>, remnant: Remnant) -> String {
        let (verb, preposition) = match self.access.kind {
            AccessKind::Load => ("load", "from"),
            AccessKind::Store => ("store", "to"),
            AccessKind::Atomic => ("atomic", "on"),
        };
        let found = self.judge.space_of(lane, remnant);
        let space = match (found.map(|pointer| pointer.space), self.access.space) {
            (Some(Space::Shared), _) | (_, sass::Space::Shared) => Some("shared"),
            (Some(Space::Local), _) | (_, sass::Space::Local) => Some("local"),
            (_, sass::Space::Constant(_)) => Some("constant"),
            _ => None,
        };
        let target = match (space, found, remnant) {
            (Some(space), Some(pointer), _) => format!(" {preposition} {space} memory at {}", pointer.address),
            (Some(space), None, _) => format!(" {preposition} {space} memory"),
            (None, _, Remnant::Nothing) => String::new(),
            (None, ..) => format!(" {preposition} {remnant}"),
        };
        format!("{}-byte {verb}{target}", self.access.width)
    }
}
