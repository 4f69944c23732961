//! A block in which every thread waits, and which of its waits holds up the others.

use super::certainty::Certainty;
use super::thread_range::ThreadRange;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Awaited {
    /// By its offset in the block's shared memory.
    Mbarrier(u32),
    Named(u32),
    /// A word that threads read again and again, by its offset in shared memory or its global address.
    Memory {
        is_shared: bool,
        address: Option<u64>,
    },
}

/// The threads of one block that wait for the same thing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wait {
    pub on: Awaited,
    pub threads: Vec<ThreadRange>,
    /// `None` for polled memory, and for an mbarrier if the dump has no shared memory.
    pub state: Option<BarrierState>,
    /// The block's threads that wait elsewhere, and have code ahead of them that may signal this barrier.
    pub signallers: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierState {
    pub arrivals: u32,
    pub missing_arrivals: u32,
    /// Otherwise threads may have arrived without waiting, which a named barrier does not show, and fewer be missing.
    pub is_exact: bool,
    /// Negative where more have come than were announced.
    pub missing_bytes: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stall {
    pub block: [u32; 3],
    /// The first holds up the others, if `kind` is known.
    pub waits: Vec<Wait>,
    pub kind: Option<StallKind>,
    pub exited: Vec<ThreadRange>,
    /// Further blocks that are stuck for the same kind of reason.
    pub more_blocks: usize,
}

/// In the order in which they explain a hang best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StallKind {
    MissingBytes,
    MissingArrivals,
    Deadlock,
    Spin,
}

impl Wait {
    pub fn count(&self) -> u32 {
        self.threads.iter().map(|range| range.count).sum()
    }
}

impl Stall {
    /// Puts the wait that holds up the others first. Other blocks can signal the barriers of one that is `in_cluster`.
    pub fn explain(&mut self, in_cluster: bool) -> Certainty {
        let is_polling = |wait: &Wait| matches!(wait.on, Awaited::Memory { .. });
        if self.waits.iter().any(|wait| wait.state.is_none() && !is_polling(wait)) {
            return Certainty::Unknown;
        }
        // __syncthreads mostly just waits for those that are stuck elsewhere.
        self.waits.sort_by_key(|wait| (wait.on == Awaited::Named(0), wait.count(), wait.on));
        let barrier = |holds: &dyn Fn(&Wait, BarrierState) -> bool| {
            self.waits.iter().position(|wait| wait.state.is_some_and(|state| holds(wait, state)))
        };
        let lacks_bytes = barrier(&|_, state| state.missing_arrivals == 0 && state.missing_bytes != 0);
        // One thread can bring an mbarrier any number of arrivals.
        let abandoned = barrier(&|wait, state| {
            let are_too_few = state.is_exact && wait.signallers < state.missing_arrivals;
            wait.signallers == 0 || matches!(wait.on, Awaited::Named(_)) && are_too_few
        });
        // Those that have arrived at it have gone on to their next wait. The rest could come only if they were among those.
        let begun = barrier(&|wait, state| {
            let are_elsewhere = self.exited.is_empty() && wait.signallers == state.missing_arrivals;
            matches!(wait.on, Awaited::Mbarrier(_)) && state.missing_arrivals < state.arrivals && !are_elsewhere
        });
        let choices = [
            (lacks_bytes, StallKind::MissingBytes),
            (abandoned, StallKind::MissingArrivals),
            (self.waits.iter().position(is_polling), StallKind::Spin),
            (begun, StallKind::MissingArrivals),
            ((self.waits.len() > 1).then_some(0), StallKind::Deadlock),
        ];
        let Some((root, kind)) = choices.into_iter().find_map(|(root, kind)| Some((root?, kind))) else {
            return Certainty::Unknown;
        };
        self.waits[..=root].rotate_right(1);
        self.kind = Some(kind);
        let is_shown =
            kind == StallKind::MissingBytes || kind == StallKind::MissingArrivals && self.waits[0].signallers == 0;
        if is_shown && !in_cluster && !self.waits.iter().any(is_polling) {
            Certainty::Proven
        } else {
            Certainty::Inferred
        }
    }
}
