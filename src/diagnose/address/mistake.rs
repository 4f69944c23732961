//! What the program did wrong, to come to a bad address.

use super::base::Origin;
use super::derivation::Derivation;
use super::map::{AddressMap, FAR, HostMemory, NULL_PAGE, PAGE, Zone};
use crate::address::Space;
use crate::diagnose::Certainty;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BadAddress {
    pub mistake: Mistake,
    pub address: u64,
    pub derivation: Derivation,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Mistake {
    Null,
    Misaligned {
        width: u32,
    },
    /// The derivation says where.
    Overflow,
    /// `None` where only the address suggests it.
    HostPointer(Option<HostMemory>),
    /// The pointer itself leads to no device memory.
    BadPointer {
        may_be_host: bool,
    },
    Freed,
    /// The memory is allocated, and not for this GPU or this kind of access.
    NoAccess,
    BeforeStart,
    PastEnd,
    /// Of shared, local or constant memory, which ends there.
    Outside {
        space: Space,
        end: Option<u64>,
        is_before: bool,
        /// So many bytes at its start are the driver's.
        reserved: u64,
    },
    /// The array is too short, or has been freed. The dump does not tell which.
    Unmapped,
}

/// What the launch's other threads show.
#[derive(Clone, Copy, Debug, Default)]
pub struct Circumstances {
    /// An access to the pointer's own page faulted.
    pub base_faulted: bool,
    /// The pointer seems to be good: others have used it with no fault, or a descriptor claims more than can lie there.
    pub is_too_short: bool,
}

impl BadAddress {
    /// For a global address that is known to be bad.
    pub fn unmapped(
        address: u64,
        derivation: Derivation,
        map: &AddressMap<'_>,
        others: Circumstances,
    ) -> (Self, Certainty) {
        let (mistake, certainty) = mistake(address, &derivation, map, others);
        (Self { mistake, address, derivation }, certainty)
    }
}

fn mistake(address: u64, derivation: &Derivation, map: &AddressMap<'_>, others: Circumstances) -> (Mistake, Certainty) {
    use Certainty::{Inferred, Proven, Unknown};
    let zone = |address| map.zone(address..=address);
    let Some((base, origin)) = &derivation.base else {
        return match zone(address) {
            _ if address < NULL_PAGE => (Mistake::Null, Inferred),
            _ if is_plausible_overflow(derivation) => (Mistake::Overflow, Proven),
            _ if map.looks_like_host_heap(address) => (Mistake::HostPointer(None), Inferred),
            _ => (Mistake::Unmapped, Unknown),
        };
    };
    let base = *base;
    let base_faulted = others.base_faulted || base / PAGE == address / PAGE;
    match zone(base) {
        _ if base == 0 && matches!(origin, Origin::Argument(_) | Origin::Loaded(_)) => (Mistake::Null, Proven),
        _ if base < NULL_PAGE => (Mistake::Null, Inferred),
        Zone::Host(_) if base_faulted && !map.was_host_memory(base) => {
            (Mistake::BadPointer { may_be_host: true }, Inferred)
        }
        // A program can register host memory, and then overrun it.
        Zone::Host(memory) if base_faulted => (Mistake::HostPointer(Some(map.name_host_memory(base, memory))), Proven),
        Zone::Host(memory)
            if zone(address) == Zone::Host(memory.clone()) && !others.is_too_short && map.was_host_memory(base) =>
        {
            (Mistake::HostPointer(Some(map.name_host_memory(base, memory))), Inferred)
        }
        Zone::Unknown if base_faulted && map.looks_like_host_heap(base) => (Mistake::HostPointer(None), Inferred),
        Zone::Unmapped => (Mistake::BadPointer { may_be_host: false }, Proven),
        Zone::Unknown if base_faulted => {
            (Mistake::BadPointer { may_be_host: !map.has_host_core() && !map.is_in_pool(base) }, Inferred)
        }
        _ if is_plausible_overflow(derivation) => (Mistake::Overflow, Proven),
        _ if (address.wrapping_sub(base) as i64) < 0 => (Mistake::BeforeStart, Inferred),
        Zone::Mapped => (Mistake::PastEnd, Inferred),
        _ if others.is_too_short || map.is_out_of_reach(base, address) => (Mistake::PastEnd, Inferred),
        _ => (Mistake::Unmapped, Unknown),
    }
}

/// An index that would be beyond any allocation even with 64 bits is wrong in itself.
fn is_plausible_overflow(derivation: &Derivation) -> bool {
    derivation.wrap.as_ref().is_some_and(|wrap| wrap.meant_offset.unsigned_abs() < u128::from(FAR))
}
