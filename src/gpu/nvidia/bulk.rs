//! The thread that issued a TMA or bulk copy that faulted, and what the copy was.
//!
//! The GPU records the copy's own instruction, though the warp has long gone on.

use std::ops::RangeInclusive;

use super::cause::earlier_block_finished;
use super::dataflow::{LaneHistory, Paths, Ran, Turn};
use super::exception::{self, Class};
use super::guilt::Blame;
use super::memory;
use super::operand::Operands;
use crate::address::{Address, Space};
use crate::diagnose::address::{BadAddress, Circumstances, Derivation, Expression, Mistake, Origin};
use crate::diagnose::dataflow::{Edge, Values, is_fixed, is_steady};
use crate::diagnose::{Access, AccessKind, BulkCopy, Caveat, Certainty, Footprint, PartialAddress, Rule, Tensor};
use crate::dump::nvidia::Lane;
use crate::dump::nvidia::tensor_map::{self, TensorMap};
use crate::isa::sass::{self, Extent, Operation, Register};

/// The loop in which lanes take turns to issue one copy is no longer than this.
const ELECTION: usize = 12;
const ALIGNMENT: u32 = 16;

/// `ran` has the lanes that came to the instruction, or may have. There is at least one.
pub fn blame<'a, 'p: 'a>(
    operands: &Operands<'a>,
    copy: sass::BulkCopy,
    exception: u32,
    ran: &[(Lane<'p>, LaneHistory)],
) -> Blame<'p> {
    let mut blame = issuer(operands, ran);
    let &(lane, history) = ran.iter().find(|found| found.0.number() == blame.lanes[0].number()).unwrap_or(&ran[0]);
    let at = operands.paths.slicer.at(operands.paths.fault);
    let nodes = |first: Register, count: u8| Vec::from_iter((0..count).map(|word| at.register(first.plus(word))));
    let wanted = match copy.extent {
        Extent::Bytes { global, size } => [nodes(global, 2), nodes(size, 1)].concat(),
        Extent::Tensor { descriptor, coordinates, rank, .. } => {
            [nodes(descriptor, 2), nodes(coordinates, rank)].concat()
        }
    };
    let mut values = operands.values(lane, history, &wanted);
    let is_lost = |values: &Values<'_>| wanted.iter().any(|&node| values.get(node).is_none());
    // A warp that waits in the copy's loop holds the operands of its next turn.
    let next = if is_lost(&values) { operands.at_stop(lane).filter(|next| !is_lost(next)) } else { None };
    let is_next = next.is_some();
    values = next.unwrap_or(values);
    let mut found = BulkCopy {
        writes_global: copy.writes_global,
        bytes: None,
        range: None,
        coordinates: None,
        tensor: None,
        missing_descriptor: None,
        may_be_later: false,
    };
    let (footprint, derivation, varying) = match copy.extent {
        Extent::Bytes { global, size } => {
            let pair = [at.register(global), at.register(global.plus(1))];
            found.bytes = values.get(at.register(size)).map(|units| u64::from(units & 0xffff) * u64::from(ALIGNMENT));
            let footprint = values.pair(pair).zip(found.bytes).map(|(start, bytes)| Footprint {
                range: start..=start.saturating_add(bytes.max(1) - 1),
                bytes,
                last_run: start,
            });
            (footprint, Derivation::of(&mut values, pair), nodes(global, 1))
        }
        Extent::Tensor { descriptor, coordinates, rank, is_box } => {
            let place = values.pair([at.register(descriptor), at.register(descriptor.plus(1))]);
            let mut bytes = [0; tensor_map::SIZE];
            let is_held =
                place.is_some_and(|place| memory::read(operands.process, lane, Address(place).into(), &mut bytes));
            let map = TensorMap::parse(&bytes)
                .filter(|map| is_held && map.base != 0 && map.dimensions.len() == usize::from(rank));
            found.missing_descriptor = place.filter(|_| !is_held);
            found.coordinates =
                nodes(coordinates, rank).into_iter().map(|node| Some(values.get(node)? as i32)).collect();
            found.tensor = map.clone().map(|TensorMap { base, element, dimensions, strides, box_size, .. }| Tensor {
                base,
                element,
                dimensions,
                strides,
                box_size,
            });
            let footprint = || {
                found.tensor.as_ref()?.footprint(found.coordinates.as_ref().filter(|_| is_box)?, &map.as_ref()?.steps)
            };
            (footprint(), None, [nodes(coordinates, rank), nodes(descriptor, 1)].concat())
        }
    };
    let turn = Turn::new(operands.paths.function(), innermost_loop(operands.paths).into_iter().flatten());
    found.may_be_later = is_next || !varying.iter().all(|&node| is_fixed(&values, node, &turn));
    let base = found
        .tensor
        .as_ref()
        .map(|tensor| tensor.base)
        .or(derivation.as_ref().and_then(|it| Some(it.base.as_ref()?.0)));
    let address = footprint.as_ref().map(|footprint| match exception::describe(exception).0 {
        Class::Misaligned => *footprint.range.start(),
        _ => footprint.surest_address(base.is_some_and(|base| *footprint.range.start() < base)),
    });
    // A copy that only ever moves on is still out of bounds in a later turn.
    let is_global_fault = exception::is_unmapped(exception)
        || exception == exception::WRONG_SPACE
        || address.is_some_and(|address| address % u64::from(ALIGNMENT) != 0);
    let map = memory::address_map(operands.process, lane.warp);
    let is_steady = varying.iter().all(|&node| is_steady(&values, node, &turn));
    blame.address = address.filter(|&address| {
        is_global_fault && (is_steady || base.is_some_and(|base| map.is_out_of_reach(base, address)))
    });
    blame.evidence.caveats.extend((found.may_be_later && blame.address.is_some()).then_some(Caveat::MayBeLaterTurn));
    found.bytes = footprint.as_ref().map(|footprint| footprint.bytes).or(found.bytes);
    found.range = footprint.map(|footprint| footprint.range);
    blame.access = Some(Access {
        kind: if copy.writes_global { AccessKind::BulkStore } else { AccessKind::BulkLoad },
        width: found.bytes.and_then(|bytes| bytes.try_into().ok()).unwrap_or(0),
        space: Space::Generic,
        address: blame.address.map_or(PartialAddress::Nothing, PartialAddress::Whole),
    });
    blame.why = blame.address.map(|address| {
        let in_tensor = || Derivation {
            base: base.map(|base| (base, Origin::Descriptor)),
            offset: Expression::Number((address.wrapping_sub(base.unwrap_or(0)) as i64).into(), Origin::Computed),
            wrap: None,
        };
        let derivation = derivation.unwrap_or_else(in_tensor);
        if exception::describe(exception).0 == Class::Misaligned {
            return (
                BadAddress { mistake: Mistake::Misaligned { width: ALIGNMENT }, address, derivation },
                Certainty::Proven,
            )
                .into();
        }
        let is_for_all_blocks = matches!(derivation.base, Some((_, Origin::Argument(_) | Origin::Descriptor)));
        let is_overstated =
            found.tensor.as_ref().is_some_and(|tensor| map.is_out_of_reach(tensor.base, tensor.last_byte()));
        let others = Circumstances {
            base_faulted: false,
            is_too_short: is_overstated || is_for_all_blocks && earlier_block_finished(lane.warp),
        };
        BadAddress::unmapped(address, derivation, &map, others).into()
    });
    blame.copy = Some(found);
    blame
}

fn innermost_loop(paths: &Paths) -> Option<RangeInclusive<usize>> {
    let is_election = |span: &RangeInclusive<usize>| span.clone().count() <= ELECTION && elects(paths, span.clone());
    let loops =
        paths.function().loops_around(paths.fault).filter(|span| !is_election(span) && paths.may_follow(*span.end()));
    loops.min_by_key(|span| (span.clone().count(), *span.start()))
}

fn elects(paths: &Paths, mut instructions: impl Iterator<Item = usize>) -> bool {
    instructions.any(|index| {
        paths.function().code[index].operation == Operation::Elect && paths.slicer.ssa.dominates(index, paths.fault)
    })
}

/// The instruction runs once for the warp, whichever lanes are active.
fn issuer<'a, 'p: 'a>(operands: &Operands<'a>, ran: &[(Lane<'p>, LaneHistory)]) -> Blame<'p> {
    let paths = operands.paths;
    let election = paths
        .function()
        .loops_around(paths.fault)
        .find(|span| span.clone().count() <= ELECTION && elects(paths, span.clone()));
    // The lanes that are to issue it come into that loop with its first instruction's guard set.
    let wants_turn = election.as_ref().and_then(|span| {
        let (guard, entry) = (paths.function().code[*span.start()].guard?, span.start().checked_sub(1)?);
        let held = paths.slicer.ssa.along(Edge { from: entry, jumps: false }, guard.register()?);
        Some(if guard.negated { paths.slicer.ssa.graph.negation(held) } else { held })
    });
    let mut ran = ran.to_vec();
    let stands_by = |&(lane, history): &(Lane<'p>, LaneHistory)| {
        wants_turn.is_some_and(|wants| operands.values(lane, history, &[]).get(wants) == Some(0))
    };
    if !ran.iter().all(stands_by) {
        ran.retain(|found| !stands_by(found));
    }
    let (lanes, first_ran): (Vec<_>, _) = (ran.iter().map(|found| found.0).collect(), ran[0].1.ran == Ran::Yes);
    let is_whole = lanes[0].warp.exited() == 0;
    match Blame::of_only_lane(&lanes) {
        // A thread that has nothing more to do exits at once.
        Some(blame) if is_whole || first_ran || !paths.may_exit_alone() => blame,
        _ if election.is_some() && lanes.len() > 1 && first_ran => {
            Blame::new(lanes, Certainty::Unknown, Rule::SeveralIssuedCopies)
        }
        _ if election.is_none() && is_whole && (first_ran || elects(paths, 0..paths.fault)) => {
            Blame::new(vec![lanes[0]], Certainty::Inferred, Rule::ElectedLane)
        }
        _ => Blame::new(lanes, Certainty::Unknown, Rule::UnknownWhichRan),
    }
}
