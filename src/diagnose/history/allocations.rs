//! Whose each address was at the time of a launch.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

use crate::dump::record::Record;
use crate::dump::record::format::{Entry, Event, FREED, LIVE, LOST_ALLOCATIONS, Memory, Site};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub range: Range<u64>,
    pub memory: Memory,
    pub standing: Standing,
    pub allocated: Site,
    pub freed: Option<Site>,
    /// The sequence number of that.
    pub freed_at: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// From before the launch to the end.
    Live,
    /// Before the launch.
    Freed,
    /// It was there at the launch, and perhaps not while the kernel ran.
    FreedLater,
    /// The record does not show whether it was there.
    Unsure,
}

#[derive(Debug, Default)]
pub struct Allocations {
    all: Vec<Allocation>,
    /// By their starts: the end of each stretch, and the position of the last allocation that had it.
    owners: BTreeMap<u64, (u64, usize)>,
}

impl Allocations {
    /// `when` spans the launches that it can be. With none, it is the end of the record.
    pub fn at(record: &Record, when: Option<RangeInclusive<u64>>) -> Self {
        // One that is missing may have taken the place of any that was freed.
        if record.has_flag(LOST_ALLOCATIONS) {
            return Self::default();
        }
        let slots: Vec<_> = record.slots(FREED).collect();
        let freed = slots.as_chunks().0.iter().filter_map(|&[made, end]| Some((made?, Some(end?))));
        let mut lives: Vec<_> = freed.chain(record.slots(LIVE).flatten().map(|made| (made, None))).collect();
        lives.sort_by_key(|(made, _)| made.sequence);
        // The process can die with one in both tables.
        lives.dedup_by_key(|(made, _)| made.sequence);
        let mut allocations = Self::default();
        for (made, end) in lives {
            allocations.add(allocation(made, end, when.as_ref()));
        }
        allocations.join_mappings();
        allocations
    }

    fn add(&mut self, allocation: Option<Allocation>) {
        let Some(allocation) = allocation else { return };
        let Range { start, end } = allocation.range;
        let overlapping = self.owners.range(..end).rev().take_while(|(_, (last, _))| *last > start);
        for (first, (last, owner)) in overlapping.map(|(&first, &rest)| (first, rest)).collect::<Vec<_>>() {
            self.owners.remove(&first);
            self.owners.extend((first < start).then_some((first, (start, owner))));
            self.owners.extend((end < last).then_some((end, (last, owner))));
        }
        self.owners.insert(start, (end, self.all.len()));
        self.all.push(allocation);
    }

    /// A growing range is mapped piece by piece, and an array may span the pieces.
    fn join_mappings(&mut self) {
        let mut previous: Option<usize> = None;
        for (&start, (end, owner)) in &mut self.owners {
            let own = &self.all[*owner];
            let joins = |&earlier: &usize| {
                let other = &self.all[earlier];
                (own.memory, other.memory) == (Memory::Mapped, Memory::Mapped)
                    && (other.range.end, own.range.clone()) == (start, start..*end)
                    && (own.standing, own.freed) == (other.standing, other.freed)
            };
            if let Some(earlier) = previous.filter(joins) {
                (self.all[earlier].range.end, *owner) = (*end, earlier);
            }
            previous = Some(*owner);
        }
    }

    /// The last one that had this address.
    pub fn at_address(&self, address: u64) -> Option<&Allocation> {
        let (_, &(end, owner)) = self.owners.range(..=address).next_back()?;
        (address < end).then(|| &self.all[owner])
    }

    /// Whether any of these addresses may have been allocated when the kernel ran.
    pub fn may_hold_any(&self, addresses: &RangeInclusive<u64>) -> bool {
        let stretches = self.owners.range(..=addresses.end()).rev().take_while(|(_, (end, _))| end > addresses.start());
        stretches.into_iter().any(|(_, &(_, owner))| self.all[owner].standing != Standing::Freed)
    }

    /// The live one that ends or starts nearest to an address that none has, within `reach`.
    pub fn nearest(&self, address: u64, reach: u64) -> Option<&Allocation> {
        let around = [self.owners.range(..=address).next_back(), self.owners.range(address..).next()];
        let live = around.into_iter().flatten().map(|(_, &(_, owner))| &self.all[owner]);
        let distance =
            |it: &&Allocation| it.range.start.saturating_sub(address).max(address.saturating_sub(it.range.end));
        live.filter(|it| it.standing == Standing::Live && distance(it) <= reach).min_by_key(distance)
    }
}

fn allocation(made: Entry, end: Option<Entry>, when: Option<&RangeInclusive<u64>>) -> Option<Allocation> {
    let Event::Allocate { memory, start, size } = made.event else { return None };
    let (first, last) = when.map_or((u64::MAX, u64::MAX), |when| (*when.start(), *when.end()));
    let standing = match end.map(|end| end.sequence) {
        _ if made.sequence > last => return None,
        Some(_) if memory == Memory::OfGraph => Standing::Unsure,
        // It may have been freed only after the launch.
        Some(_) if when.is_none() => Standing::FreedLater,
        Some(freed) if freed < first => Standing::Freed,
        _ if made.sequence > first => Standing::Unsure,
        Some(_) => Standing::FreedLater,
        None => Standing::Live,
    };
    let range = Some(start..start.checked_add(size)?).filter(|range| !range.is_empty())?;
    Some(Allocation {
        range,
        memory,
        standing,
        allocated: made.site,
        freed: end.map(|end| end.site),
        freed_at: end.map(|end| end.sequence),
    })
}
