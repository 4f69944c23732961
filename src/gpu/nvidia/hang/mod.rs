//! Finds the blocks in which no thread can go on.
//!
//! A dump of a kernel that is only slow has waiting threads too. So a block counts as stuck only if every thread of it, and
//! of its cluster, is in a wait that the barrier's own state shows to be unmet.

mod loops;
mod waiter;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::groups::ranges_of;
use super::stop::{Stop, Stops};
use crate::address::Address;
use crate::bytes::Fields;
use crate::diagnose::stall::{Awaited, BarrierState, Stall, StallKind, Wait};
use crate::diagnose::{Certainty, ThreadRange};
use crate::dump::nvidia::{Lane, NvidiaDump, Warp};
use crate::isa::sass::{Barrier, INSTRUCTION_SIZE};
use crate::process::Process;
use loops::Site;
use waiter::{Operands, Passed, Position, Waiters};

const WARP: u32 = 32;
/// Stuck blocks whose waits are traced through the code. The others are only counted.
const EXPLAINED_BLOCKS: usize = 8;

pub struct Hang<'p> {
    pub stall: Stall,
    pub certainty: Certainty,
    /// Those of the first wait.
    pub lanes: Vec<Lane<'p>>,
}

/// A block whose lanes all wait.
struct Waiting<'p> {
    warp: Warp<'p>,
    waits: Vec<(Awaited, Option<BarrierState>, Vec<Lane<'p>>)>,
}

/// It also tells `stops` of the waits that a PC alone does not show.
pub fn find<'p>(process: &'p Process, dump: &'p NvidiaDump, stops: &mut Stops<'p>) -> Option<Hang<'p>> {
    let mut waiters = Waiters::new(process);
    let warps: Vec<_> = dump.warps().collect();
    let (mut stuck, mut live_clusters) = (Vec::new(), HashSet::new());
    for block in warps.chunk_by(|a, b| std::ptr::eq(a.block(), b.block())) {
        match waiting(process, block, &mut waiters, stops) {
            Some(found) => stuck.push(found),
            None => _ = live_clusters.insert(cluster_of(block[0])),
        }
    }
    stuck.retain(|block| !block.waits.is_empty() && !live_clusters.contains(&cluster_of(block.warp)));
    // A block that polls may well be waiting for one of the others.
    stuck.sort_by_key(|block| block.waits.iter().any(|wait| matches!(wait.0, Awaited::Memory { .. })));
    let explained = stuck.iter().take(EXPLAINED_BLOCKS).filter_map(|block| {
        let released = is_released(process, block, &mut waiters, stops);
        let mut hang = explain(process, block, &mut waiters, stops);
        if released == Passed::Maybe {
            hang.certainty = hang.certainty.at_most_inferred();
        }
        let awaits_others = hang.stall.kind == Some(StallKind::Spin)
            && matches!(hang.stall.waits[0].on, Awaited::Memory { is_shared: false, .. });
        // Among many blocks at work, a few are always caught just after a barrier.
        let is_chance = released == Passed::Maybe && live_clusters.len() > stuck.len();
        let may_end = released == Passed::Yes || is_chance || awaits_others && !live_clusters.is_empty();
        (!may_end).then_some(hang)
    });
    let mut hang = explained.min_by_key(|hang| (hang.stall.kind.is_none(), hang.stall.kind))?;
    hang.stall.more_blocks = stuck.len() - 1;
    Some(hang)
}

/// A warp that a named barrier has just let go stands where one that waits does. Only the other warps' places tell them apart.
fn is_released<'p>(
    process: &'p Process,
    block: &Waiting<'p>,
    waiters: &mut Waiters<'p>,
    stops: &mut Stops<'p>,
) -> Passed {
    let mut released = Passed::No;
    for (on, _, lanes) in block.waits.iter().filter(|wait| matches!(wait.0, Awaited::Named(_))) {
        let Some(own) = waiters.position(stops, lanes[0]) else { continue };
        let others = block.waits.iter().filter(|wait| wait.0 != *on).flat_map(|wait| &wait.2);
        let places: BTreeMap<_, _> = others.map(|&lane| (lane.pc(), lane)).collect();
        for other in places.into_values().filter_map(|lane| waiters.position(stops, lane)) {
            released = released.max(own.is_passed_by(process, lanes[0], &other));
        }
    }
    released
}

fn cluster_of(warp: Warp<'_>) -> (usize, [u32; 3]) {
    (warp.block().grid, warp.block().cluster_index())
}

fn waiting<'p>(
    process: &'p Process,
    warps: &[Warp<'p>],
    waiters: &mut Waiters<'p>,
    stops: &mut Stops<'p>,
) -> Option<Waiting<'p>> {
    let (mut in_waits, mut all_wait, mut live) = (Vec::new(), true, 0);
    for lane in warps.iter().flat_map(|warp| warp.lanes()) {
        live += 1;
        let position = waiters.position(stops, lane).filter(|position| position.site.is_some());
        match position.as_ref().and_then(|position| position.site) {
            Some(Site::Mbarrier(_)) => stops.note(lane, Stop::AtMbarrier),
            Some(Site::Poll(_)) => stops.note(lane, Stop::Polling),
            Some(Site::Named(_)) => {}
            None => all_wait &= matches!(stops.of(lane), Stop::Waiting { .. }),
        }
        in_waits.extend(position.map(|position| (lane, position)));
    }
    if !all_wait && !in_waits.iter().any(|(_, position)| matches!(position.site, Some(Site::Named(_)))) {
        return None;
    }
    let mut by_barrier: BTreeMap<Awaited, Vec<(Lane<'p>, Position<'p>, u32)>> = BTreeMap::new();
    for (lane, position) in
        in_waits.into_iter().filter(|(_, position)| all_wait || matches!(position.site, Some(Site::Named(_))))
    {
        let Operands { on, detail } = position.operands(process, lane)?;
        by_barrier.entry(on).or_default().push((lane, position, detail));
    }
    let mut waits = Vec::new();
    for (on, members) in by_barrier {
        let (lane, position, detail) = &members[0];
        let state = match on {
            Awaited::Mbarrier(offset) => lane
                .warp
                .shared_memory_of_rank(lane.warp.block().rank())
                .and_then(|memory| memory.u64_at(offset as usize))
                .map(|word| {
                    all_wait &= members.iter().all(|member| u64::from(member.2) == word >> 63);
                    mbarrier_state(word)
                }),
            Awaited::Named(id) => {
                let arrived_warps =
                    members.iter().map(|member| member.0.warp.position()).collect::<HashSet<_>>().len() as u32;
                let (arrivals, arrived) =
                    if *detail == 0 { (live, members.len() as u32) } else { (*detail, arrived_warps * WARP) };
                let is_exact = !position.has_bare_arrival(process, *lane, id);
                Some(BarrierState {
                    arrivals,
                    missing_arrivals: arrivals.saturating_sub(arrived),
                    is_exact,
                    missing_bytes: 0,
                })
            }
            Awaited::Memory { .. } => None,
        };
        let is_met = state.is_some_and(|state| state.missing_arrivals == 0 && state.missing_bytes == 0);
        all_wait &= !is_met;
        for (lane, position, _) in members.iter().filter(|_| !is_met) {
            if let Some(Site::Named(index)) = position.site {
                stops.note(
                    *lane,
                    Stop::Waiting {
                        barrier: Barrier::Block,
                        after: Some(Address(position.code.address_of(index).0 + INSTRUCTION_SIZE)),
                    },
                );
            }
        }
        waits.push((on, state, members.into_iter().map(|member| member.0).collect()));
    }
    all_wait.then_some(Waiting { warp: warps[0], waits })
}

/// The counts are kept negated. The top bit is the parity of the present phase.
fn mbarrier_state(word: u64) -> BarrierState {
    let count = |start: u32| ((word >> start) as u32).wrapping_neg() & 0xf_ffff;
    let bytes = ((word >> 21) as i32) << 11 >> 11;
    BarrierState { arrivals: count(1), missing_arrivals: count(43), is_exact: true, missing_bytes: -bytes }
}

fn explain<'p>(
    process: &'p Process,
    block: &Waiting<'p>,
    waiters: &mut Waiters<'p>,
    stops: &mut Stops<'p>,
) -> Hang<'p> {
    let barriers: Vec<_> = block.waits.iter().map(|wait| wait.0).collect();
    let own_wait: HashMap<_, _> =
        block.waits.iter().flat_map(|(on, _, lanes)| lanes.iter().map(move |lane| (lane.thread(), *on))).collect();
    let (mut signallers, mut present) = (vec![0; barriers.len()], HashSet::new());
    for lane in block.warp.siblings().flat_map(Warp::lanes) {
        present.insert(lane.thread());
        let signals = waiters.position(stops, lane).map(|position| position.may_signal(process, lane, &barriers));
        for index in (0..barriers.len()).filter(|&index| own_wait.get(&lane.thread()) != Some(&barriers[index])) {
            signallers[index] += u32::from(signals.as_ref().is_none_or(|signals| signals[index]));
        }
    }
    let (index, size @ [width, height, depth]) =
        (block.warp.block().index, block.warp.grid().block_size.map(|length| length.min(1024)));
    let started = (0..depth).flat_map(|z| (0..height).flat_map(move |y| (0..width).map(move |x| [x, y, z]))).take(1024);
    let exited =
        ThreadRange::join(started.filter(|thread| !present.contains(thread)).map(|thread| (index, thread)), size);
    let wait = |((on, state, lanes), signallers): (&(_, _, Vec<_>), _)| Wait {
        on: *on,
        threads: ranges_of(lanes),
        state: *state,
        signallers,
    };
    let mut stall = Stall {
        block: index,
        waits: block.waits.iter().zip(signallers).map(wait).collect(),
        kind: None,
        exited,
        more_blocks: 0,
    };
    let certainty = stall.explain(block.warp.block().blocks_in_cluster() > 1);
    let first = block.waits.iter().find(|wait| wait.0 == stall.waits[0].on && stall.kind.is_some());
    Hang { lanes: first.map(|wait| wait.2.clone()).unwrap_or_default(), stall, certainty }
}
