//! Why the guilty lane's address was bad.

use std::collections::HashSet;

use super::access::FaultingAccess;
use super::dataflow::{LaneHistory, Ran, Turn};
use super::exception::{self, Class};
use super::guilt::Blame;
use super::operand::Used;
use crate::address::{Address, Pointer, Space};
use crate::diagnose::address::{
    BadAddress, Base, Circumstances, Derivation, Expression, Mistake, NULL_PAGE, Origin, PAGE,
};
use crate::diagnose::dataflow::is_steady;
use crate::diagnose::{AccessKind, AddressFlaw, Certainty, Reason, Rule, Why};
use crate::dump::nvidia::{Lane, WINDOW, Warp};

/// From sm_90 on, a block's own shared memory starts after so many bytes.
const RESERVED_SHARED_MEMORY: u64 = 1024;

/// An offset stands out if it is so many times as large as those of most of its warp.
const OUTLIER: u64 = 64;
const COMPARED_LANES: usize = 8192;

pub fn explain<'a, 'p: 'a>(
    access: &FaultingAccess<'a>,
    blame: &Blame<'p>,
    mut history: impl FnMut(Lane<'p>) -> LaneHistory,
) -> Option<Why> {
    let (lane, made) = (*blame.lanes.first()?, blame.access.filter(|_| !blame.evidence.stack_exhausted)?);
    let operand = if made.kind == AccessKind::Copy { access.access.copies_to? } else { access.access.address };
    let mut used_by = |lane: Lane<'p>| {
        let history = history(lane);
        (history.ran != Ran::No).then(|| access.operands.used(&operand, lane, history))
    };
    let mut used = used_by(lane)?;
    let Some(address) = made.address.whole().filter(|_| blame.certainty != Certainty::Unknown) else {
        let is_global = made.space == Space::Generic && exception::describe(access.exception).0 != Class::Misaligned;
        return of_pointer(access, blame, &used)
            .or_else(|| is_global.then(|| of_lost_address(access, blame, &used, &mut used_by))?);
    };
    let mut derivation = derive(&mut used, operand.wide)?;
    if !derivation.offset.numbers().iter().any(|(_, origin)| matches!(origin, Origin::Loaded(_))) {
        let mut again = used_by(lane)?;
        access.operands.recall(&mut again.values, again.nodes, lane);
        derivation = derive(&mut again, operand.wide)
            .filter(|_| again.values.pair(again.nodes) == used.address.whole())
            .unwrap_or(derivation);
    }
    let proven =
        |mistake, derivation| Some(Why::from((BadAddress { mistake, address, derivation }, Certainty::Proven)));
    let flaw = if let Rule::BadAddress { flaw, .. } = &blame.evidence.rule { Some(flaw) } else { None };
    let base = derivation.base.as_ref().map(|base| lane.warp.grid().resolve(Address(base.0)));
    let base_in_window = base.filter(|base| base.space != Space::Generic);
    match (exception::describe(access.exception).0, made.space) {
        (Class::Misaligned, _) => proven(Mistake::Misaligned { width: made.width }, derivation),
        // The address has left the window that its pointer lies in.
        (_, Space::Generic) if let Some(Pointer { space, address: start }) = base_in_window => {
            let offset = address.wrapping_sub(derivation.base.as_ref()?.0).wrapping_add(start.0);
            let mistake = Mistake::Outside { space, end: None, is_before: (offset as i64) < 0, reserved: 0 };
            Some((BadAddress { mistake, address: offset, derivation }, Certainty::Inferred).into())
        }
        (_, Space::Generic) => {
            let others =
                derivation.base.as_ref().map(|base| circumstances(access, blame, base, &derivation, &mut used_by));
            let (found, certainty) = BadAddress::unmapped(address, derivation, &access.map, others.unwrap_or_default());
            Some((found, if used.is_recalled { certainty.at_most_inferred() } else { certainty }).into())
        }
        // A global address can stray into the window that stands for shared memory.
        _ if base.is_some() && base_in_window.is_none() => {
            Some(BadAddress::unmapped(used.address.whole()?, derivation, &access.map, Circumstances::default()).into())
        }
        (_, space) => {
            let end = match *flaw? {
                AddressFlaw::PastSharedMemory { size } | AddressFlaw::PastConstantBank { size, .. } => Some(size),
                AddressFlaw::OutsideAnySharedMemory | AddressFlaw::OutsideStack => None,
                _ => return None,
            };
            let derivation =
                if operand.wide { Derivation::of_narrow(&used.values, used.nodes[0])? } else { derivation };
            let is_negative = (address as i32) < 0 && space != Space::Local
                || address % WINDOW >= WINDOW / 2
                    && space == Space::Shared
                    && derivation.offset.value().is_some_and(|value| value < 0);
            let reserved =
                if space == Space::Shared && lane.warp.device().sm >= 90 { RESERVED_SHARED_MEMORY } else { 0 };
            proven(Mistake::Outside { space, end, is_before: is_negative, reserved }, derivation)
        }
    }
}

/// The faults that a guilty lane's pointer explains by itself, whatever was added to it.
fn of_pointer(access: &FaultingAccess<'_>, blame: &Blame<'_>, used: &Used<'_>) -> Option<Why> {
    let base = Base::of(&used.values, used.nodes[1]).filter(|_| blame.certainty != Certainty::Unknown)?;
    let (address, width) = (base.value?, access.access.width);
    let mistake = match exception::describe(access.exception).0 {
        Class::Misaligned => Some(Mistake::Misaligned { width }).filter(|_| address % u64::from(width) != 0)?,
        _ if address < NULL_PAGE => Mistake::Null,
        _ => return None,
    };
    let derivation = Derivation {
        base: Some((address, Origin::of(&used.values, base.nodes[0]))),
        offset: Expression::Number(0, Origin::Computed),
        wrap: None,
    };
    Some((BadAddress { mistake, address, derivation }, Certainty::Inferred).into())
}

/// The address is overwritten, is that of a later turn of a loop, or may be that of a lane which did not use it.
fn of_lost_address<'a, 'p>(
    access: &FaultingAccess<'a>,
    blame: &Blame<'p>,
    used: &Used<'_>,
    used_by: &mut impl FnMut(Lane<'p>) -> Option<Used<'a>>,
) -> Option<Why> {
    let (paths, base) = (access.operands.paths, Base::of(&used.values, used.nodes[1])?);
    let (pointer, is_overwritten) = (Origin::of(&used.values, base.nodes[0]), used.address.whole().is_none());
    // Only a record can tell that the pointer was good, which leaves the index.
    if !is_overwritten && !access.map.has_record() {
        return None;
    }
    let has_lost_index = is_overwritten || paths.may_repeat();
    let index = Derivation::loaded_index(&used.values, used.nodes, is_overwritten).filter(|_| has_lost_index);
    // Each suspect has an element of its own, and so has each turn.
    let is_exact = blame.certainty != Certainty::Unknown && is_overwritten;
    let index = if is_exact { index } else { index.map(Origin::without_element) };
    let mut base_of = |lane| {
        let mut used = used_by(lane)?;
        // That solves for a pointer which the address has overwritten.
        Derivation::of(&mut used.values, used.nodes);
        Base::of(&used.values, used.nodes[1])?.value
    };
    let stays = || {
        !paths.may_repeat() || is_steady(&used.values, base.nodes[0], &Turn::new(paths.function(), paths.followers()))
    };
    let base = match pointer {
        Origin::Argument(_) => base.value,
        _ if access.map.has_record() && blame.lanes.len() <= COMPARED_LANES && stays() => {
            base_of(blame.lanes[0]).filter(|&first| blame.lanes.iter().all(|&lane| base_of(lane) == Some(first)))
        }
        _ => None,
    };
    let is_light = !blame.lanes[0].warp.dump.has_global_memory();
    Some(Why { reason: Reason::LostAddress { base, pointer, index, is_light }, certainty: Certainty::Unknown })
}

fn derive(used: &mut Used<'_>, wide: bool) -> Option<Derivation> {
    if wide { Derivation::of(&mut used.values, used.nodes) } else { Derivation::of_narrow(&used.values, used.nodes[0]) }
}

fn circumstances<'a, 'p>(
    access: &FaultingAccess<'a>,
    blame: &Blame<'p>,
    (base, origin): &(u64, Origin),
    derivation: &Derivation,
    used_by: &mut impl FnMut(Lane<'p>) -> Option<Used<'a>>,
) -> Circumstances {
    let warp = blame.lanes[0].warp;
    let mut offset_of = |lane| {
        let used = used_by(lane)?;
        Base::of(&used.values, used.nodes[1])?.value.filter(|own| own == base)?;
        Some(used.address.whole()?.wrapping_sub(*base))
    };
    let first_of_each_warp = blame.lanes.chunk_by(|a, b| a.warp.position() == b.warp.position()).map(|lanes| lanes[0]);
    let base_faulted =
        first_of_each_warp.filter_map(&mut offset_of).any(|offset| base.wrapping_add(offset) / PAGE == base / PAGE);
    let mut offsets: Vec<_> =
        warp.lanes().filter_map(&mut offset_of).map(|offset| (offset as i64).unsigned_abs()).collect();
    offsets.sort_unstable();
    let own = derivation.offset.value().map_or(0, |offset| offset.unsigned_abs() as u64);
    let stands_out = offsets.len() >= 8 && own / OUTLIER > offsets[offsets.len() * 3 / 4];
    let had_earlier_turns = access.access.result.is_some()
        && !access.operands.paths.may_repeat()
        && derivation.offset.numbers().iter().any(|(_, origin)| **origin == Origin::Advance);
    let is_used_by_all = matches!(origin, Origin::Argument(_)) && offsets.len() == warp.lanes().count();
    Circumstances {
        base_faulted,
        is_too_short: stands_out || had_earlier_turns || is_used_by_all && earlier_block_finished(warp),
    }
}

/// Blocks start in order. One that faulted and then exited would have left a record in its multiprocessor.
pub fn earlier_block_finished(warp: Warp<'_>) -> bool {
    let (dump, own) = (warp.dump, warp.block());
    let position = |[x, y, z]: [u32; 3]| {
        let [width, height, _] = warp.grid().size.map(u128::from);
        (u128::from(z) * height + u128::from(y)) * width + u128::from(x)
    };
    let present =
        dump.warps().map(Warp::block).filter(|block| block.grid == own.grid).map(|block| position(block.index));
    let earlier: HashSet<_> = present.filter(|&other| other < position(own.index)).collect();
    let recorded = dump.faults.iter().filter(|fault| fault.exception != crate::dump::nvidia::UNKNOWN_EXCEPTION).count();
    (earlier.len() as u128) < position(own.index)
        && recorded <= dump.warps().filter(|warp| warp.error_pc().is_some()).count()
}
