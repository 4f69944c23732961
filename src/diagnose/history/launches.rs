//! Matches a grid to the launches and replays that have its function, dimensions and parameters.

use std::collections::{HashMap, HashSet};

use crate::dump::record::format::{Entry, Event, GRAPHS, Item, Kernel, Site, WORK};
use crate::dump::record::{Grid, Record};

/// The places that are kept of one graph's nodes that fit.
const NODES: usize = 8;
const CANDIDATES: usize = 1 << 16;
/// No graph has this handle.
const ANY_GRAPH: u64 = 0;

#[derive(Clone, Copy, Debug)]
pub struct Candidate {
    /// A launch, or a graph's replay.
    pub entry: Entry,
    /// Where that graph was given the kernel.
    pub node: Option<Site>,
    /// Nothing else in the record can have been it instead, other than the other candidates.
    pub is_sure: bool,
}

struct Matcher<'a> {
    record: &'a Record,
    grid: &'a Grid<'a>,
    expected: HashMap<Item, Option<u64>>,
}

impl<'a> Matcher<'a> {
    fn new(record: &'a Record, grid: &'a Grid<'a>) -> Self {
        Self { record, grid, expected: HashMap::new() }
    }

    fn fits(&mut self, kernel: Kernel) -> bool {
        // A dump gives a cooperative grid the size 1, which its blocks may have shown to be wrong.
        let has_size =
            kernel.grid == self.grid.size || kernel.is_cooperative && self.grid.size.iter().all(|&it| it <= 1);
        let expected = || self.record.digest(kernel.function, self.grid);
        has_size && *self.expected.entry(kernel.function).or_insert_with(expected) == Some(kernel.digest)
    }
}

pub fn has_launch_of(record: &Record, grid: &Grid<'_>) -> bool {
    let mut matcher = Matcher::new(record, grid);
    let mut entries = record.slots(WORK).chain(record.slots(GRAPHS)).flatten();
    entries
        .any(|it| matches!(it.event, Event::Launch { kernel, .. } | Event::Node { kernel, .. } if matcher.fits(kernel)))
}

/// The nodes that fit, in each graph.
#[derive(Default)]
struct Graphs {
    nodes: HashMap<u64, Vec<Site>>,
    /// The graphs that have such nodes and were never copied. The body of a conditional node runs all the same.
    unattached: HashSet<u64>,
}

impl Graphs {
    fn add(&mut self, graph: u64, sites: &[Site]) {
        let nodes = self.nodes.entry(graph).or_default();
        for site in sites {
            nodes.extend((nodes.len() < NODES && !nodes.contains(site)).then_some(site));
        }
    }

    fn apply(&mut self, entry: &Entry, fits: &mut impl FnMut(Kernel) -> bool) {
        match entry.event {
            Event::Node { kernel, graph } if fits(kernel) => {
                self.add(graph, &[entry.site]);
                self.unattached.extend((self.unattached.len() < NODES).then_some(graph));
            }
            Event::NewGraph { graph } if graph != ANY_GRAPH => {
                self.nodes.remove(&graph);
                self.unattached.remove(&graph);
            }
            Event::CopyGraph { to, from } if let Some(sites) = self.nodes.get(&from).cloned() => {
                self.add(to, &sites);
                self.unattached.remove(&from);
                self.unattached.extend((to == ANY_GRAPH).then_some(to));
            }
            _ => {}
        }
    }

    /// Each with whether it is known to be in that graph.
    fn run_by(&self, graph: u64) -> Vec<(Site, bool)> {
        let of = |graph: u64, is_sure| self.nodes.get(&graph).into_iter().flatten().map(move |&site| (site, is_sure));
        let mut others = Vec::from_iter(self.unattached.iter().copied().filter(|_| !self.nodes.contains_key(&graph)));
        others.sort_unstable();
        of(graph, true).chain(others.into_iter().flat_map(|other| of(other, false))).take(NODES).collect()
    }
}

pub fn candidates(record: &Record, grid: &Grid<'_>) -> Vec<Candidate> {
    let mut matcher = Matcher::new(record, grid);
    unfinished(record, |kernel| matcher.fits(kernel))
}

/// The oldest first. A launch is ruled out once its own thread has seen its stream's work end well.
pub fn unfinished(record: &Record, mut fits: impl FnMut(Kernel) -> bool) -> Vec<Candidate> {
    let (work, mut graphs) = (record.entries(WORK), Graphs::default());
    let mut waits = HashMap::new();
    for Entry { sequence, site, stream, event } in &work {
        let (key, sequence) = match *event {
            Event::StreamWait { context } => ((site.thread, context, Some(*stream)), *sequence),
            Event::ContextWait { context } => ((site.thread, context, None), *sequence),
            _ => continue,
        };
        waits.insert(key, sequence);
    }
    let has_wrapped = work.len() + 1 >= WORK.entries;
    let (mut changes, mut found) = (record.entries(GRAPHS).into_iter().peekable(), Vec::new());
    for entry in work {
        let (Event::Launch { context, .. } | Event::Replay { context, .. }) = entry.event else { continue };
        let wait = [Some(entry.stream), None]
            .map(|stream| waits.get(&(entry.site.thread, context, stream)))
            .into_iter()
            .max()
            .flatten();
        if wait.is_some_and(|&wait| wait > entry.sequence) || found.len() >= CANDIDATES {
            continue;
        }
        // An earlier launch that fits may have left the ring.
        let is_sure = !has_wrapped || wait.is_some();
        match entry.event {
            Event::Launch { kernel, .. } if fits(kernel) => found.push(Candidate { entry, node: None, is_sure }),
            Event::Replay { graph, .. } => {
                while let Some(change) = changes.next_if(|change| change.sequence < entry.sequence) {
                    graphs.apply(&change, &mut fits);
                }
                let nodes = graphs.run_by(graph).into_iter();
                found.extend(nodes.map(|(site, is_in_it)| Candidate {
                    entry,
                    node: Some(site),
                    is_sure: is_sure && is_in_it,
                }));
            }
            _ => {}
        }
    }
    found
}
