//! What a lane's registers still hold of the address that an instruction used.

use std::fmt;
use std::ops::RangeInclusive;

use crate::dump::nvidia::Lane;
use crate::isa::sass::{Address, Writes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remnant {
    Whole(u64),
    /// The address lies in the 4 GiB from here.
    HighHalf(u64),
    LowHalf(u32),
    Nothing,
}

impl Remnant {
    pub fn of(address: &Address, lane: Lane<'_>, overwritten: Writes) -> Self {
        let intact = |register| lane.register(register).filter(|_| !overwritten.may_write(register));
        let with_zero =
            |lost| address.evaluate(|register| if Some(register) == lost { Some(0) } else { intact(register) });
        let pair = address.base.filter(|base| base.high.is_some());
        let whole = address.evaluate(intact).map(Self::Whole);
        let high = || with_zero(Some(pair?.low)).map(Self::HighHalf);
        let low = || with_zero(pair?.high).map(|sum| Self::LowHalf(sum as u32));
        whole.or_else(high).or_else(low).unwrap_or(Self::Nothing)
    }

    /// The addresses that it can be, where the high half is known.
    pub fn range(self) -> Option<RangeInclusive<u64>> {
        match self {
            Self::Whole(address) => Some(address..=address),
            Self::HighHalf(start) => Some(start..=start.saturating_add(u32::MAX.into())),
            Self::LowHalf(_) | Self::Nothing => None,
        }
    }

    pub fn whole(self) -> Option<u64> {
        if let Self::Whole(address) = self { Some(address) } else { None }
    }

    pub fn low_half(self) -> Option<u32> {
        match self {
            Self::Whole(address) => Some(address as u32),
            Self::LowHalf(low) => Some(low),
            Self::HighHalf(_) | Self::Nothing => None,
        }
    }
}

impl fmt::Display for Remnant {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Whole(address) => write!(formatter, "{address:#x}"),
            Self::HighHalf(start) => write!(formatter, "{:#x}????????", start.wrapping_add(1 << 31) >> 32),
            Self::LowHalf(low) => write!(formatter, "0x????{low:08x}"),
            Self::Nothing => formatter.write_str("an unknown address"),
        }
    }
}
