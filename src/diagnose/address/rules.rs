//! Finds the lanes of a faulted warp whose global addresses were bad.
//!
//! Some lane's address was not mapped. The lanes that can be cleared are set aside, and the first rule that accuses any of
//! the rest speaks. Each rule states what it takes for granted. Anything less is a hunch, which only orders the suspects.

use std::ops::RangeInclusive;

use super::map::{AddressMap, FAR, NULL_PAGE, PAGE, Zone};
use super::sketch::Sketch;
use crate::address::Address;
use crate::diagnose::evidence::{AddressFlaw, Offset};

/// No memory is mapped in smaller pieces.
const SMALLEST_PAGE: u64 = 4 << 10;

/// What is known of one lane that ran the instruction, or may have.
#[derive(Clone, Debug)]
pub struct Suspect {
    /// The addresses that it can have used.
    pub addresses: RangeInclusive<u64>,
    /// The pointer that its address was made from.
    pub base: Option<u64>,
    /// For an address that is lost in part or whole.
    pub sketch: Option<Sketch>,
    /// Its index overflowed 32 bits.
    pub overflowed: bool,
    /// Its access is known to have succeeded.
    pub cleared: bool,
}

pub struct WarpAccess<'a> {
    pub lanes: &'a [Suspect],
    pub map: &'a AddressMap<'a>,
    /// No lane that ran the instruction has exited.
    pub all_present: bool,
    /// The addresses are those that faulted, and not those of a later turn of a loop.
    pub same_turn: bool,
    /// Each turn moves each address the same way, so one that was out of bounds still is.
    pub steady: bool,
}

pub struct Accusation {
    /// By position among the suspects.
    pub lanes: Vec<(usize, AddressFlaw)>,
    pub proven: bool,
}

type Open<'a> = [(usize, &'a Suspect)];
type Rule = fn(&WarpAccess<'_>, &Open<'_>) -> Option<Accusation>;

const RULES: [Rule; 11] = [
    outside_allocations,
    only_page_left,
    same_lost_operands,
    unmapped,
    null_base,
    host_mapping,
    past_saved_memory,
    beyond_driver_memory,
    far_from_base,
    overflowed,
    farthest_from_base,
];

impl WarpAccess<'_> {
    pub fn accuse(&self) -> Option<Accusation> {
        let open = self.open();
        let mut found = RULES.iter().filter_map(|rule| rule(self, &open));
        let first = found.next()?;
        // A later rule may reach the same lanes and more, as where only the farthest are provably bad.
        let has_first =
            |other: &Accusation| first.lanes.iter().all(|lane| other.lanes.iter().any(|same| same.0 == lane.0));
        let wider = (first.lanes.len() < open.len())
            .then(|| found.find(|other| other.lanes.len() > first.lanes.len() && has_first(other)));
        Some(wider.flatten().unwrap_or(first))
    }

    /// The lanes that are not cleared, and how many of them at the front have the oddest addresses.
    pub fn suspects(&self) -> (Vec<usize>, usize) {
        let mut open = if self.same_turn { self.open() } else { self.lanes.iter().enumerate().collect() };
        // Low halves alone say little, unless nearly all lie together.
        let mut low_pages = Vec::from_iter(self.lanes.iter().map(Suspect::page_of_low_half));
        low_pages.sort_unstable();
        let lie_together =
            low_pages.chunk_by(|a, b| a == b).any(|same| same[0].is_some() && same.len() * 4 >= self.lanes.len() * 3);
        let pages_of = |lane: &Suspect| {
            lane.page_of_low_half()
                .filter(|_| lie_together)
                .map_or_else(|| lane.pages().into_inner(), |page| (page, page))
        };
        let mut pages: Vec<_> = self.lanes.iter().map(pages_of).collect();
        pages.sort_unstable();
        let (first, last) = pages.get(pages.len() / 2).copied().unwrap_or_default();
        let oddness = |lane: &Suspect| {
            // An index is seldom meant to be negative.
            let is_before = lane.base.is_some_and(|base| *lane.addresses.end() < base / PAGE * PAGE);
            let (start, end) = pages_of(lane);
            let gap = start.saturating_sub(last).max(first.saturating_sub(end));
            // Two addresses of which only the high halves are left can be neighbours, though those differ.
            (is_before, if start == end { gap } else { gap.saturating_sub(1) })
        };
        let most = open.iter().map(|(_, lane)| oddness(lane)).max();
        open.sort_by_key(|(_, lane)| Some(oddness(lane)) != most);
        // In a later turn of a loop the oddest means little, unless it is very odd.
        let is_wild = most.is_some_and(|(_, pages)| pages >= (1 << 30) / PAGE);
        let odd = open.iter().filter(|(_, lane)| Some(oddness(lane)) == most).count();
        (
            open.iter().map(|&(index, _)| index).collect(),
            if (self.same_turn || is_wild) && odd * 4 <= self.lanes.len() && odd < open.len() { odd } else { 0 },
        )
    }

    fn open(&self) -> Vec<(usize, &Suspect)> {
        let is_open =
            |(_, lane): &(usize, &Suspect)| !lane.cleared && self.map.zone(lane.addresses.clone()) != Zone::Mapped;
        let open: Vec<_> = self.lanes.iter().enumerate().filter(is_open).collect();
        let outside: Vec<_> =
            open.iter().copied().filter(|(_, lane)| !self.map.is_allocated(&lane.addresses)).collect();
        // Memory can be allocated, and still not be this GPU's to use.
        if outside.is_empty() && self.is_complete() { open } else { outside }
    }

    /// A program can also reach one allocation from another by their distance, and a pool is far from all else.
    fn own_base(&self, lane: &Suspect) -> Option<u64> {
        lane.base.filter(|&base| !self.map.is_in_pool(lane.start()) || self.map.is_in_pool(base))
    }

    /// Whether one of the open lanes must be out of bounds.
    fn is_complete(&self) -> bool {
        self.all_present && (self.same_turn || self.steady)
    }
}

impl Suspect {
    fn start(&self) -> u64 {
        *self.addresses.start()
    }

    fn pages(&self) -> RangeInclusive<u64> {
        self.start() / PAGE..=self.addresses.end() / PAGE
    }

    /// For an address whose high half is lost.
    fn page_of_low_half(&self) -> Option<u64> {
        Some(u64::from(self.sketch.as_ref()?.low_half?) / PAGE)
    }

    fn offset(&self) -> Option<Offset> {
        let (base, last) = (self.base?, *self.addresses.end());
        let bytes = self.start().saturating_sub(base).max(base.saturating_sub(last));
        Some(Offset { bytes, is_exact: self.start() == last, is_before: last < base, base: Address(base) })
    }
}

fn each(open: &Open<'_>, proven: bool, flaw: impl Fn(&Suspect) -> Option<AddressFlaw>) -> Option<Accusation> {
    let lanes: Vec<_> = open.iter().filter_map(|&(index, lane)| Some((index, flaw(lane)?))).collect();
    (!lanes.is_empty()).then_some(Accusation { lanes, proven })
}

/// Granted: the record has every allocation that the program's pointers lead into. The driver's own memory is not in it.
fn outside_allocations(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    each(open, true, |lane| match lane.base {
        _ if warp.map.is_freed(&lane.addresses) => Some(AddressFlaw::InFreedMemory),
        Some(base) if warp.map.leaves_allocation(base, &lane.addresses) => Some(AddressFlaw::OutsideAllocation),
        _ => None,
    })
}

/// Granted: a page is mapped whole or not at all.
fn only_page_left(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    let first = open.first().filter(|_| warp.is_complete())?.1.start();
    let fit_in = |size: u64| {
        open.len() == 1
            || open
                .iter()
                .all(|(_, lane)| [lane.start(), *lane.addresses.end()].map(|end| end / size) == [first / size; 2])
    };
    let cleared = warp.lanes.len() - open.len();
    let flaw = match cleared {
        0 => AddressFlaw::WarpInUnmappedPage(Address(first / PAGE * PAGE)),
        _ => AddressFlaw::OthersCleared(cleared),
    };
    each(open, warp.same_turn && fit_in(SMALLEST_PAGE), |_| Some(flaw.clone())).filter(|_| fit_in(PAGE))
}

/// Granted: the same. Where the lanes may lie on both sides of a page's end, the one farthest from its pointer is bad in any case.
fn same_lost_operands(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    let sketches =
        open.iter().map(|(_, lane)| lane.sketch.as_ref()).collect::<Option<Vec<_>>>().filter(|_| warp.is_complete())?;
    let first = sketches.first().filter(|first| sketches.iter().all(|sketch| sketch.has_operands_of(first)))?;
    if sketches.iter().all(|sketch| sketch.shares_page_with(first)) {
        return each(open, false, |_| Some(AddressFlaw::SameLostOperands));
    }
    let side =
        |lane: &Suspect| lane.offset().filter(|offset| offset.bytes > 0).map(|offset| (offset.base, offset.is_before));
    let (_, is_before) = side(open[0].1).filter(|&first| open.iter().all(|(_, lane)| side(lane) == Some(first)))?;
    let distances = sketches.iter().map(|sketch| sketch.distance_from(first)).collect::<Option<Vec<_>>>()?;
    let end = if is_before { distances.into_iter().min() } else { distances.into_iter().max() };
    each(open, false, |lane| {
        lane.offset()
            .filter(|_| lane.sketch.as_ref().and_then(|it| it.distance_from(first)) == end)
            .map(AddressFlaw::FarthestFromBase)
    })
}

/// Granted: what is added to a pointer is an offset, and not itself an address.
fn null_base(_: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    let may_be_near = |lane: &Suspect| lane.start() < FAR;
    each(open, false, |lane| (lane.base? < NULL_PAGE && may_be_near(lane)).then_some(AddressFlaw::NearNull))
}

/// Granted: the GPU can reach all of a host's mapping, or none of it.
fn host_mapping(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    let (first, last) =
        (open.iter().map(|(_, lane)| lane.start()).min()?, open.iter().map(|(_, lane)| *lane.addresses.end()).max()?);
    let is_one_mapping =
        warp.is_complete() && open.len() == warp.lanes.len() && matches!(warp.map.zone(first..=last), Zone::Host(_));
    each(open, false, |_| is_one_mapping.then_some(AddressFlaw::InHostMemory))
}

fn unmapped(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    each(open, true, |lane| {
        (warp.map.zone(lane.addresses.clone()) == Zone::Unmapped).then_some(AddressFlaw::NotInProcess)
    })
}

/// Granted: a full dump holds the whole of an allocation or none of it.
fn past_saved_memory(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    by_own_base(warp, open, |base, lane| warp.map.has_gap(base, &lane.addresses).then_some(AddressFlaw::NotInDump))
}

/// Granted: an address is meant to lie in the same allocation as its pointer.
fn beyond_driver_memory(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    by_own_base(warp, open, |base, lane| {
        Some(AddressFlaw::BeyondDriverMemory(lane.offset()?)).filter(|_| warp.map.has_fence(base, &lane.addresses))
    })
}

/// Granted: the same.
fn far_from_base(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    by_own_base(warp, open, |_, lane| lane.offset().filter(|offset| offset.bytes >= FAR).map(AddressFlaw::FarFromBase))
}

fn by_own_base(
    warp: &WarpAccess<'_>,
    open: &Open<'_>,
    flaw: impl Fn(u64, &Suspect) -> Option<AddressFlaw>,
) -> Option<Accusation> {
    each(open, false, |lane| flaw(warp.own_base(lane)?, lane))
}

/// Granted: no index is meant to overflow. Of those that did, the farthest is the surest to have hit nothing.
fn overflowed(_: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    let distance = |lane: &Suspect| Some((lane.start() / PAGE).abs_diff(lane.base.filter(|_| lane.overflowed)? / PAGE));
    let farthest = open.iter().filter_map(|(_, lane)| distance(lane)).max().filter(|&pages| pages > 0)?;
    each(open, false, |lane| lane.offset().filter(|_| distance(lane) == Some(farthest)).map(AddressFlaw::Overflowed))
}

/// Granted: a pointer lies in its array, which has no gaps. So if any address on one side of it is outside, the farthest is.
fn farthest_from_base(warp: &WarpAccess<'_>, open: &Open<'_>) -> Option<Accusation> {
    let base = open
        .first()?
        .1
        .base
        .filter(|&base| warp.is_complete() && open.iter().all(|(_, lane)| warp.own_base(lane) == Some(base)))?
        / PAGE;
    // The least and the most pages from the pointer.
    let reach = |lane: &Suspect| match lane.pages().into_inner() {
        (first, last) if first >= base => (first - base, last - base),
        (first, last) => (base.saturating_sub(last), base - first),
    };
    let is_above = open.iter().all(|(_, lane)| *lane.pages().start() >= base);
    if !is_above && open.iter().any(|(_, lane)| *lane.pages().end() > base) {
        return None;
    }
    let most = open.iter().map(|(_, lane)| reach(lane).1).max()?;
    let rivals = open.iter().filter(|(_, lane)| reach(lane).1 == most).count();
    let next = open.iter().map(|(_, lane)| reach(lane).1).filter(|&end| end < most).max().unwrap_or(0);
    // An address of which a half is lost must be the farthest wherever it lies.
    let is_farthest = |lane: &Suspect| {
        let (least, end) = reach(lane);
        end == most && (least == most || rivals == 1 && least >= next)
    };
    each(open, false, |lane| lane.offset().filter(|_| is_farthest(lane)).map(AddressFlaw::FarthestFromBase))
}
