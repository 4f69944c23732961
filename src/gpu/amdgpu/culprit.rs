//! Finds the access behind a memory violation, the lanes that made it, and their mistake.
//!
//! A wave stops some way after its bad access, and the dump says neither which it was nor its address. So an access is
//! named only if its address can be shown to be bad, or if it is the only one since the launch that can have been.

use super::dataflow::{Slicer, WaveState};
use super::uses::{Examiner, LaneUses, Use};
use crate::address::{Address, Space};
use crate::diagnose::address::{BadAddress, Circumstances, Derivation, LIMIT, Mistake, NULL_PAGE, Zone};
use crate::diagnose::dataflow::Node;
use crate::diagnose::{Access, AccessKind, AddressFlaw, Caveat, Certainty, Evidence, PartialAddress, Rule, Why};
use crate::dump::amdgpu::{Lane, Reason};
use crate::isa::amdgcn::instruction;
use crate::limits;
use crate::process::Process;

/// An AMD GPU maps memory in pieces this small. The shared rules of `WarpAccess` count on 2 MiB.
const PAGE: u64 = 4 << 10;

pub struct Culprit<'p> {
    pub instruction: Address,
    /// As the first lane made it.
    pub access: Access,
    pub lanes: Vec<Lane<'p>>,
    pub certainty: Certainty,
    pub evidence: Evidence,
    pub why: Option<Why>,
}

/// The lanes of one wave that are accused of one access, each with its address.
struct Accusation<'a> {
    site: usize,
    lanes: Vec<(LaneUses<'a>, u64)>,
    is_by_elimination: bool,
}

/// `waves` has lane 0 of each wave that stopped at one place. They are of one launch.
pub fn find<'p>(process: &'p Process, waves: &[Lane<'p>], reason: Reason) -> Option<Culprit<'p>> {
    let first = *waves.first().filter(|_| matches!(reason, Reason::AddressError | Reason::MemoryViolation))?;
    let plain = Slicer::new(process, first, &[])?;
    let (skips, mut found, mut explained) = (plain.skips(), None::<Culprit<'p>>, 0);
    let mut study: Option<(Vec<usize>, Slicer<'_>, Examiner<'_>)> = None;
    for &wave in waves.iter().filter(|lane| lane.wave.lanes() == first.wave.lanes()).take(limits::EXAMINED_WAVES) {
        let not_taken = not_taken(&plain, &skips, wave);
        if study.as_ref().is_none_or(|study| study.0 != not_taken) {
            let slicer = Slicer::new(process, wave, &not_taken)?;
            let examiner = Examiner::new(process, &slicer, wave.wave.pc);
            study = Some((not_taken, slicer, examiner));
        }
        let Some(own) = study.as_ref().and_then(|(_, slicer, examiner)| in_wave(slicer, examiner, wave, reason)) else {
            continue;
        };
        match &mut found {
            None => found = Some(own),
            Some(all) if (all.instruction, all.certainty) == (own.instruction, own.certainty) => {
                all.lanes.extend(own.lanes)
            }
            Some(_) => continue,
        }
        explained += 1;
    }
    let mut found = found?;
    if let Rule::BadAddress { several, .. } = &mut found.evidence.rule {
        *several = found.lanes.len() > 1;
    }
    let unexplained = (waves.len() - explained) as u64;
    found.evidence.caveats.extend((unexplained > 0).then_some(Caveat::UnexplainedWarps(unexplained)));
    Some(found)
}

/// A wave has been through the body of an `if` if any of its lanes has.
fn not_taken(slicer: &Slicer<'_>, skips: &[(usize, Node)], wave: Lane<'_>) -> Vec<usize> {
    let state = WaveState::new(slicer, wave);
    let lanes: Vec<_> = wave.siblings().map(|lane| state.values(lane)).collect();
    let entered = skips.iter().filter(|skip| lanes.iter().any(|values| values.get(skip.1) == Some(1)));
    entered.map(|skip| skip.0).collect()
}

fn in_wave<'p>(slicer: &Slicer<'_>, examiner: &Examiner<'_>, wave: Lane<'p>, reason: Reason) -> Option<Culprit<'p>> {
    // Without the device's mappings all memory looks like the host's, and another GPU's may be out of this one's reach.
    let may_eliminate = reason == Reason::MemoryViolation
        && slicer.most_accesses() == Some(examiner.sites.len())
        && examiner.map.zone(wave.wave.pc.0..=wave.wave.pc.0) == Zone::Mapped
        && wave.gpu.snapshot.queues.iter().all(|queue| queue.device_id == wave.device().id);
    let state = WaveState::new(slicer, wave);
    let lanes = wave.siblings().map(|lane| examiner.examine(&state, lane)).collect::<Option<_>>()?;
    Some(accuse(lanes, may_eliminate)?.into_culprit(slicer, examiner, wave))
}

fn accuse(lanes: Vec<LaneUses<'_>>, may_eliminate: bool) -> Option<Accusation<'_>> {
    let first_unmapped = |lane: &LaneUses<'_>| lane.uses.iter().position(|used| matches!(used, Use::Unmapped(_)));
    let unmapped = lanes.iter().filter_map(first_unmapped).min();
    let site = unmapped.or_else(|| only_page_in_doubt(&lanes).filter(|_| may_eliminate))?;
    let accused = lanes.into_iter().filter_map(|lane| match (lane.uses[site], unmapped) {
        (Use::Unmapped(address), _) | (Use::InDoubt(address), None) => Some((lane, address)),
        _ => None,
    });
    Some(Accusation { site, lanes: accused.collect(), is_by_elimination: unmapped.is_none() })
}

/// The site, if all that is not harmless is one instruction's use of one page.
fn only_page_in_doubt(lanes: &[LaneUses<'_>]) -> Option<usize> {
    let open = lanes.iter().flat_map(|lane| lane.uses.iter().enumerate()).filter(|(_, used)| **used != Use::Harmless);
    let mut pages =
        open.map(|(site, used)| if let Use::InDoubt(address) = used { Some((site, address / PAGE)) } else { None });
    let first = pages.next()??;
    pages.all(|other| other == Some(first)).then_some(first.0)
}

impl Accusation<'_> {
    fn into_culprit<'p>(mut self, slicer: &Slicer<'_>, examiner: &Examiner<'_>, wave: Lane<'p>) -> Culprit<'p> {
        let site = &examiner.sites[self.site];
        let is_recalled = self.lanes.iter().any(|(lane, _)| lane.recalled_from.is_some_and(|from| from <= self.site));
        let certainty = if is_recalled || self.is_by_elimination { Certainty::Inferred } else { Certainty::Proven };
        let lanes = self.lanes.iter().map(|(uses, _)| Lane { index: uses.lane.index, ..wave }).collect();
        let (mut first, address) = self.lanes.swap_remove(0);
        let flaw = match address {
            _ if self.is_by_elimination => AddressFlaw::OnlyPageInDoubt,
            0 => AddressFlaw::Null,
            1..NULL_PAGE => AddressFlaw::NearNull,
            LIMIT.. => AddressFlaw::OutsideAddressSpace,
            _ => AddressFlaw::NotInProcess,
        };
        let mut evidence = Evidence::from(Rule::BadAddress { flaw, several: false });
        evidence.caveats.extend(is_recalled.then_some(Caveat::Recalled));
        let kind = match site.access.kind {
            instruction::AccessKind::Load => AccessKind::Load,
            instruction::AccessKind::Store => AccessKind::Store,
            instruction::AccessKind::Atomic => AccessKind::Atomic,
        };
        let access =
            Access { kind, width: site.access.width, space: Space::Generic, address: PartialAddress::Whole(address) };
        let why =
            Derivation::of(&mut first.values, site.address).and_then(|made| why(examiner, address, made, certainty));
        Culprit { instruction: slicer.address_of(site.index), access, lanes, certainty, evidence, why }
    }
}

fn why(examiner: &Examiner<'_>, address: u64, derivation: Derivation, of_address: Certainty) -> Option<Why> {
    let base = derivation.base.as_ref().map(|base| base.0);
    let base_faulted = base.is_some_and(|base| base / PAGE == address / PAGE);
    let is_base_bad = base_faulted || base.is_some_and(|base| examiner.map.zone(base..=base) == Zone::Unmapped);
    let (found, certainty) = BadAddress::unmapped(
        address,
        derivation,
        &examiner.map,
        Circumstances { base_faulted, ..Circumstances::default() },
    );
    // Pinned memory looks like any other of the host's, so a pointer to it is not at fault for a bad address nearby.
    if matches!(found.mistake, Mistake::HostPointer(_) | Mistake::BadPointer { .. }) && !is_base_bad {
        return None;
    }
    Some((found, if certainty == Certainty::Proven { of_address } else { certainty }).into())
}
