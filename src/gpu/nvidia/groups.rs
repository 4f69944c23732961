//! Sorts a dump's lanes into groups with the same stack.

use std::collections::{HashMap, HashSet};

use super::stop::{Stop, Stops};
use super::unwind::stack_of;
use crate::address::{Address, CodeAddress};
use crate::diagnose::{Activity, GpuGroup, ThreadRange, ThreadRanges};
use crate::dump::nvidia::{Lane, NvidiaDump};
use crate::isa::sass::Barrier;
use crate::process::Process;
use crate::stack::code_frames;
use crate::symbols::dwarf::SourceLine;

/// A lane's state as raw addresses. Comparing these costs no symbol look-up.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Position {
    grid: usize,
    blamed: bool,
    stop: Stop,
    place: CodeAddress,
    callers: Vec<Address>,
}

/// A frame's function and line. Without a line, a place of interest is told apart by its address.
type Step = (Option<String>, Option<SourceLine>, Option<Address>);

/// In the order in which groups are listed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Standing {
    Blamed,
    Faulted,
    Asserted,
    Trapped,
    Running,
    Polling,
    AtMbarrier,
    Waiting,
}

struct Group<'p> {
    leads: bool,
    standing: Standing,
    /// The widest of the barriers that its lanes wait at.
    barrier: Option<Barrier>,
    first: Lane<'p>,
    stop: Stop,
    has_leader: bool,
    count: u64,
    threads: ThreadRanges,
}

pub fn place_of(lane: Lane<'_>) -> ([u32; 3], [u32; 3]) {
    (lane.warp.block().index, lane.thread())
}

pub fn ranges_of(lanes: &[Lane<'_>]) -> Vec<ThreadRange> {
    let block_size = lanes.first().map(|lane| lane.warp.grid().block_size).unwrap_or_default();
    ThreadRange::join(lanes.iter().copied().map(place_of), block_size)
}

/// The blamed lanes, or in a hang those whose wait holds up the rest, come first. Then come those that run, and of each kind the fewest.
pub fn group<'p>(
    process: &'p Process,
    dump: &'p NvidiaDump,
    stops: &mut Stops<'p>,
    blamed: &[Lane<'p>],
    holding_up: &[Lane<'p>],
) -> Vec<GpuGroup<'p>> {
    let blamed_lanes: HashSet<_> =
        blamed.iter().chain(holding_up).map(|&lane| (lane.warp.block().grid, place_of(lane))).collect();
    let blamed_blocks: HashSet<_> = blamed.iter().chain(holding_up).map(|lane| lane.warp.block().index).collect();
    let mut sorter = Sorter {
        process,
        is_hang: blamed.is_empty(),
        groups: Vec::new(),
        by_position: HashMap::new(),
        by_steps: HashMap::new(),
    };
    let leader = blamed.iter().chain(holding_up).next().map(|&lane| place_of(lane));
    let mut previous: Option<(Position, usize)> = None;
    for warp in dump.warps() {
        let (grid, block) = (warp.block().grid, warp.block().index);
        let has_blamed = blamed_blocks.contains(&block);
        for lane in warp.lanes() {
            let blamed = has_blamed && blamed_lanes.contains(&(grid, place_of(lane)));
            let stop = if blamed { stops.of_accused(lane) } else { stops.of(lane) };
            let position = Position { grid, blamed, stop, place: stop.place(lane.pc()), callers: lane.callers() };
            let index = match &previous {
                Some((same, index)) if *same == position => *index,
                _ => previous.insert((position.clone(), sorter.index_of(position, lane))).1,
            };
            let group = &mut sorter.groups[index];
            if blamed && leader == Some(place_of(lane)) {
                (group.first, group.stop, group.has_leader) = (lane, stop, true);
            }
            group.count += 1;
            group.threads.add(block, lane.thread());
        }
    }
    let mut groups = sorter.groups;
    // The first group holds the first blamed lane, whatever its size.
    groups.sort_by_key(|group| match group.leads {
        true => (false, Standing::Blamed, u64::from(!group.has_leader)),
        false => (true, group.standing, group.count),
    });
    let finish = |group: Group<'p>| GpuGroup {
        stack: stack_of(process, group.first, group.stop),
        count: group.count,
        activity: group.activity(),
        ranges: group.threads.finish(),
    };
    groups.into_iter().map(finish).collect()
}

struct Sorter<'p> {
    process: &'p Process,
    /// Then it matters where the running lanes are.
    is_hang: bool,
    groups: Vec<Group<'p>>,
    by_position: HashMap<Position, usize>,
    by_steps: HashMap<(usize, bool, Standing, Vec<Step>), usize>,
}

impl<'p> Sorter<'p> {
    fn index_of(&mut self, position: Position, lane: Lane<'p>) -> usize {
        if let Some(&index) = self.by_position.get(&position) {
            return index;
        }
        let (standing, barrier) = match position.stop {
            _ if position.blamed && !self.is_hang => (Standing::Blamed, None),
            Stop::Fault(_) => (Standing::Faulted, None),
            Stop::Assert(_) => (Standing::Asserted, None),
            Stop::Trap => (Standing::Trapped, None),
            Stop::Polling => (Standing::Polling, None),
            Stop::AtMbarrier => (Standing::AtMbarrier, None),
            Stop::Running => (Standing::Running, None),
            Stop::Waiting { barrier, .. } => (Standing::Waiting, Some(barrier)),
        };
        let callers = position.callers.iter().map(|&address| (CodeAddress::Return(address), true));
        let places = [(position.place, self.is_hang || standing != Standing::Running)].into_iter().chain(callers);
        let steps = places.flat_map(|(place, matters)| {
            code_frames(self.process, place).into_iter().map(move |frame| {
                let address = (matters && frame.source.is_none()).then_some(place.address());
                (frame.function, frame.source, address)
            })
        });
        let index =
            *self.by_steps.entry((position.grid, position.blamed, standing, steps.collect())).or_insert_with(|| {
                self.groups.push(Group {
                    leads: position.blamed,
                    standing,
                    barrier,
                    first: lane,
                    stop: position.stop,
                    has_leader: false,
                    count: 0,
                    threads: ThreadRanges::new(lane.warp.grid().block_size),
                });
                self.groups.len() - 1
            });
        self.groups[index].barrier = self.groups[index].barrier.min(barrier);
        self.by_position.insert(position, index);
        index
    }
}

impl Group<'_> {
    fn activity(&self) -> Option<Activity> {
        Some(match (self.standing, self.barrier) {
            (Standing::Blamed, _) => return None,
            (Standing::Faulted, _) => Activity::InFaultedWarp,
            (Standing::Asserted, _) => Activity::StoppedByAssert,
            (Standing::Trapped, _) => Activity::StoppedByTrap,
            (Standing::Polling, _) => Activity::Polling,
            (Standing::AtMbarrier, _) => Activity::WaitingAtMbarrier,
            (_, Some(Barrier::Block)) => Activity::WaitingAtBarrier,
            (_, Some(Barrier::Cluster)) => Activity::WaitingAtClusterBarrier,
            (_, Some(Barrier::Warp | Barrier::Reconvergence)) => Activity::WaitingForWarp,
            (_, None) => Activity::Running,
        })
    }
}
