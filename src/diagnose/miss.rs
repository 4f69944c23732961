//! The allocation and the tensor that a bad address missed. They tell what the dump alone cannot: freed, or overrun.

use std::ops::Range;

use super::address::{BadAddress, HostMemory, Mistake, Origin, PAGE};
use super::history::{Allocation, Allocations, Standing};
use super::{BulkCopy, Caveat, Certainty, GpuSide, Reason, Tensor, Why};
use crate::dump::record::format::Memory;
use crate::python::NamedTensor;

#[derive(Clone, Debug, Default)]
pub struct Miss {
    pub allocation: Option<Allocation>,
    /// The largest that the pointer leads into, and that lies within the allocation.
    pub tensor: Option<NamedTensor>,
    /// One that starts there too, and claims more memory than there is.
    pub overstated: Option<NamedTensor>,
    /// A freed allocation that had both the pointer and the address, before `allocation` took the pointer's place.
    pub predecessor: Option<Allocation>,
}

impl Miss {
    /// What the address should have stayed within.
    pub fn bounds(&self) -> Option<&Range<u64>> {
        self.tensor.as_ref().map(|it| &it.range).or(self.allocation.as_ref().map(|it| &it.range))
    }
}

/// Sharpens the cause, and says what it then rests on.
pub fn settle(side: &mut GpuSide, tensors: &[NamedTensor]) -> Option<Miss> {
    let (past, none) = (side.history.past().cloned(), Allocations::default());
    let allocations = past.as_ref().map_or(&none, |past| &past.allocations);
    side.copy.iter_mut().filter(|copy| !copy.faulted_in_shared).for_each(|copy| choose_descriptor(copy, allocations));
    let described = side.copy.as_ref().and_then(|copy| copy.tensor.as_ref()).filter(|_| side.bad_address);
    let claimed = described.map(|tensor| tensor.base..tensor.last_byte().saturating_add(1));
    let may_lack_calls = past.as_ref().is_some_and(|past| past.may_lack_calls());
    let memory = Surroundings { allocations, tensors, claimed, may_lack_calls };
    let is_recalled = side.evidence.iter().any(|evidence| evidence.caveats.contains(&Caveat::Recalled));
    if let (None, Some(claimed)) = (&side.why, &memory.claimed) {
        let reason = Reason::LostAddress {
            base: Some(claimed.start),
            pointer: Origin::Descriptor,
            index: None,
            is_light: false,
        };
        side.why = Some(Why { reason, certainty: Certainty::Unknown });
    }
    let why = side.why.as_mut()?;
    let (miss, certainty) = match &mut why.reason {
        Reason::BadAddress(address) => memory.of_address(address, why.certainty)?,
        Reason::LostAddress { base, index, .. } => match base.and_then(|base| memory.of_pointer(base)) {
            Some(miss) => (miss, Certainty::Inferred),
            None => {
                side.why = index.is_some().then(|| why.clone());
                return None;
            }
        },
        _ => return None,
    };
    why.certainty = if is_recalled || may_lack_calls { certainty.at_most_inferred() } else { certainty };
    Some(miss)
}

/// Where a copy's own descriptor is lost, it is taken to be the only one passed whose tensor is not all allocated.
fn choose_descriptor(copy: &mut BulkCopy, allocations: &Allocations) {
    let is_bad = |tensor: &&Tensor| {
        let home = allocations.at_address(tensor.base);
        home.is_some_and(|it| it.standing == Standing::Freed || !it.range.contains(&tensor.last_byte()))
    };
    let mut bad = copy.passed.iter().filter(is_bad);
    if let Some(first) = bad.next().filter(|first| bad.all(|other| other.base == first.base)) {
        copy.tensor = Some(first.clone());
    }
}

struct Surroundings<'a> {
    allocations: &'a Allocations,
    tensors: &'a [NamedTensor],
    /// What a TMA descriptor says that its tensor spans.
    claimed: Option<Range<u64>>,
    may_lack_calls: bool,
}

impl Surroundings<'_> {
    fn within(&self, allocation: Option<&Allocation>, pointer: u64) -> Miss {
        let fits = |tensor: &&NamedTensor| {
            allocation.is_none_or(|it| it.range.start <= tensor.range.start && tensor.range.end <= it.range.end)
        };
        // The first of equals has the nearest name.
        let there = self.tensors.iter().rev().filter(|tensor| tensor.range.contains(&pointer));
        let size = |tensor: &&NamedTensor| tensor.range.end - tensor.range.start;
        Miss {
            allocation: allocation.cloned(),
            tensor: there.clone().filter(fits).max_by_key(size).cloned(),
            overstated: there.filter(|tensor| !fits(tensor) && tensor.range.start == pointer).max_by_key(size).cloned(),
            predecessor: None,
        }
    }

    /// A freed allocation's place is often taken by a smaller one. Its tensor then claims just what was freed.
    fn stale(&self, pointer: u64, live: &Miss) -> Option<&Allocation> {
        let claimed = self.claimed.as_ref().or(live.overstated.as_ref().map(|tensor| &tensor.range))?;
        let freed = self.allocations.at_address(claimed.end - 1).filter(|it| it.standing == Standing::Freed)?;
        (freed.range.start == pointer && freed.range.end - claimed.end < PAGE).then_some(freed)
    }

    /// For an access whose address is lost.
    fn of_pointer(&self, pointer: u64) -> Option<Miss> {
        let allocation = self.allocations.at_address(pointer)?;
        match allocation.standing {
            Standing::Freed => Some(bare(allocation)),
            Standing::Live if self.may_lack_calls => None,
            Standing::Live => {
                let miss = self.within(Some(allocation), pointer);
                let may_overrun = self.claimed.as_ref().is_none_or(|claimed| claimed.end > allocation.range.end);
                self.stale(pointer, &miss).map(bare).or(Some(miss).filter(|_| may_overrun))
            }
            Standing::FreedLater | Standing::Unsure => None,
        }
    }

    fn of_address(&self, bad: &mut BadAddress, before: Certainty) -> Option<(Miss, Certainty)> {
        use Certainty::{Inferred, Proven};
        let (address, base) = (bad.address, bad.derivation.base.as_ref().map(|base| base.0));
        let pointer = base.unwrap_or(address);
        let [home, hit] = [pointer, address].map(|address| self.allocations.at_address(address));
        let beside = |miss: Miss, certainty| {
            let bounds = miss.bounds().filter(|bounds| !bounds.contains(&address))?;
            Some(match bad.mistake {
                Mistake::Overflow => (Mistake::Overflow, miss, before),
                _ if address < bounds.start => (Mistake::BeforeStart, miss, certainty),
                _ => (Mistake::PastEnd, miss, certainty),
            })
        };
        let (mistake, miss, certainty) = match (&bad.mistake, home) {
            (Mistake::Null | Mistake::Misaligned { .. } | Mistake::Outside { .. }, _) => return None,
            // The host's own allocator can be given addresses that the driver has let go.
            (Mistake::HostPointer(Some(HostMemory::Anonymous)), Some(home))
                if home.standing == Standing::Freed
                    && home.range.start != pointer
                    && home.memory != Memory::Registered =>
            {
                return None;
            }
            (_, Some(home)) if home.standing == Standing::Unsure => return None,
            (_, Some(home)) if home.standing == Standing::Freed => {
                (Mistake::Freed, bare(home), if base.is_some() && hit == Some(home) { Proven } else { Inferred })
            }
            (Mistake::Overflow, Some(home)) if home.range.contains(&address) => return None,
            (_, Some(home)) if home.range.contains(&address) => match home.standing {
                Standing::FreedLater => (Mistake::Freed, bare(home), Inferred),
                _ if self.may_lack_calls => return None,
                _ => (Mistake::NoAccess, bare(home), Inferred),
            },
            (_, Some(home)) => {
                let (miss, hit) = (self.within(Some(home), pointer), hit.filter(|it| it.standing == Standing::Freed));
                let was_one_range = |it: &&Allocation| {
                    (it.memory, home.memory, it.range.start) == (Memory::Mapped, Memory::Mapped, home.range.end)
                };
                match self.stale(pointer, &miss).or(hit.filter(was_one_range)) {
                    Some(stale) => (Mistake::Freed, bare(stale), Inferred),
                    None => {
                        let predecessor = hit.filter(|it| it.range.contains(&pointer)).cloned();
                        let is_sure = predecessor.is_none() && home.standing == Standing::Live;
                        beside(Miss { predecessor, ..miss }, if is_sure { Proven } else { Inferred })?
                    }
                }
            }
            (Mistake::HostPointer(_), None) => return None,
            (mistake, None) if base.is_none() || matches!(mistake, Mistake::BadPointer { .. }) => {
                let nearest = self.allocations.nearest(pointer, PAGE)?;
                beside(Miss { allocation: Some(nearest.clone()), ..Miss::default() }, Inferred)?
            }
            // Without a record, a tensor that starts at the pointer shows that the pointer itself is good.
            (_, None) => {
                let miss = Some(self.within(None, pointer));
                beside(miss.filter(|miss| miss.bounds().is_some_and(|bounds| bounds.start == pointer))?, Inferred)?
            }
        };
        bad.mistake = mistake;
        Some((miss, certainty))
    }
}

/// With no tensor: one that lies in freed memory now is another.
fn bare(allocation: &Allocation) -> Miss {
    Miss { allocation: Some(allocation.clone()), ..Miss::default() }
}
