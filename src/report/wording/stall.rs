//! Who waits for what in a stuck block.

use super::position::position;
use super::{Statement, say};
use crate::diagnose::ThreadRange;
use crate::diagnose::stall::{Awaited, BarrierState, Stall, StallKind, Wait};
use crate::plural::counted;

/// Waits and ranges of threads that one line names.
const LISTED: usize = 4;

pub fn cause(stall: &Stall) -> Option<Statement> {
    let (first, block) = (stall.waits.first()?, position(stall.block));
    let (barrier, waiters) = (name(first.on), waiters(first));
    let (code, text) = match (stall.kind?, first.state) {
        (StallKind::MissingBytes, Some(BarrierState { missing_bytes: surplus @ ..0, .. })) => (
            "missing_bytes",
            format!("{barrier} has had {} bytes more than were announced; {waiters} on it", surplus.unsigned_abs()),
        ),
        (StallKind::MissingBytes, Some(state)) => (
            "missing_bytes",
            format!("{barrier} still expects {} bytes that no copy is bringing; {waiters} on it", state.missing_bytes),
        ),
        (StallKind::MissingArrivals, Some(state)) => {
            let reason = match (first.signallers, stall.exited.is_empty()) {
                _ if matches!(first.on, Awaited::Mbarrier(_)) && state.missing_arrivals == state.arrivals => {
                    "either none is coming or the wait names the wrong phase"
                }
                (0, _) => "no other thread has an arrival ahead of it",
                (_, true) => "the other threads have gone on to other waits",
                (_, false) => "the other threads have exited or gone on to other waits",
            };
            ("missing_arrivals", format!("{barrier} {}, and {reason}; {waiters} on it", lack(state)))
        }
        (StallKind::Deadlock, _) => {
            let each =
                stall.waits.iter().take(LISTED).map(|wait| format!("{} on {}", self::waiters(wait), name(wait.on)));
            ("deadlock", format!("the waits need each other: {}", Vec::from_iter(each).join(", and ")))
        }
        _ => {
            let others: u32 = stall.waits[1..].iter().filter(|wait| wait.state.is_some()).map(Wait::count).sum();
            let rest =
                if others > 0 { format!(", while {others} more wait for them at a barrier") } else { String::new() };
            ("spin", format!("{waiters} for {barrier} to change{rest}"))
        }
    };
    Some(say(code, format!("in block {block}, {text}")))
}

pub fn details(stall: &Stall) -> Vec<String> {
    let wait = |(index, wait): (usize, &Wait)| {
        let is_said = index == 0 && stall.kind != Some(StallKind::Deadlock);
        let state = wait.state.filter(|_| !is_said).map(|state| format!(" {}", lack(state))).unwrap_or_default();
        format!("{}{state}: {}", name(wait.on), ranges(&wait.threads))
    };
    let more_waits = (stall.waits.len() > LISTED)
        .then(|| format!("and {}", counted((stall.waits.len() - LISTED) as u64, "more wait")));
    let exited = (!stall.exited.is_empty()).then(|| format!("exited: {}", ranges(&stall.exited)));
    let more = (stall.more_blocks > 0)
        .then(|| format!("all threads wait in {} too", counted(stall.more_blocks as u64, "more block")));
    stall.waits.iter().enumerate().take(LISTED).map(wait).chain(more_waits).chain(exited).chain(more).collect()
}

fn name(on: Awaited) -> String {
    match on {
        Awaited::Mbarrier(offset) => format!("the mbarrier at {offset:#x}"),
        Awaited::Named(0) => "barrier 0 (__syncthreads)".to_owned(),
        Awaited::Named(id) => format!("barrier {id}"),
        Awaited::Memory { address: None, .. } => "a word of memory".to_owned(),
        Awaited::Memory { is_shared, address: Some(address) } => {
            format!("{} memory at {address:#x}", if is_shared { "shared" } else { "global" })
        }
    }
}

fn waiters(wait: &Wait) -> String {
    if wait.count() == 1 { "1 thread waits".to_owned() } else { format!("{} threads wait", wait.count()) }
}

fn lack(BarrierState { arrivals, missing_arrivals, is_exact, missing_bytes }: BarrierState) -> String {
    let bound = if is_exact { "" } else { "up to " };
    let of_arrivals =
        (missing_arrivals > 0).then(|| format!("{bound}{missing_arrivals} of {}", counted(arrivals.into(), "arrival")));
    let of_bytes = (missing_bytes > 0).then(|| format!("{missing_bytes} bytes"));
    format!("lacks {}", Vec::from_iter(of_arrivals.into_iter().chain(of_bytes)).join(" and "))
}

fn ranges(ranges: &[ThreadRange]) -> String {
    let range = |range: &ThreadRange| {
        if range.count == 1 {
            position(range.first)
        } else {
            format!("{}-{}", position(range.first), position(range.last))
        }
    };
    let listed = ranges.iter().take(LISTED).map(range).chain((ranges.len() > LISTED).then(|| "…".to_owned()));
    format!(
        "{} {}",
        if matches!(ranges, [only] if only.count == 1) { "thread" } else { "threads" },
        Vec::from_iter(listed).join(", ")
    )
}
