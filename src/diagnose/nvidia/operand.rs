//! What a lane's registers still tell of the address that an instruction used.

use std::fmt;
use std::ops::RangeInclusive;

use crate::address::{Pointer, Space};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{Address, LeadUp, Remains, Writes};
use crate::process::{Process, nvidia};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Remnant {
    Whole(u64),
    /// The address lies in the 4 GiB from here.
    HighHalf(u64),
    LowHalf(u32),
    Nothing,
}

impl Remnant {
    /// `since` is what the lane may have written after the instruction.
    pub fn of(address: &Address, lead_up: &LeadUp, process: &Process, lane: Lane<'_>, since: Writes) -> Self {
        let constant = |bank, offset| {
            let mut word = [0; 4];
            nvidia::read(process, lane, Pointer::new(Space::Constant(bank), offset), &mut word)
                .then(|| u32::from_le_bytes(word))
        };
        let indices = [lane.thread(), lane.warp.block().index];
        let remains = Remains { since, indices, register: &|register| lane.register(register), constant: &constant };
        let intact = |register| lead_up.value(register, &remains);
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

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::dump::Dump;
    use crate::dump::unpack::UnpackOptions;
    use crate::isa::sass::Ran;
    use crate::stack::nvidia::Stops;

    /// The GPU is the reference for the arithmetic: its results are still in most dumps' registers.
    #[test]
    fn an_address_worked_out_again_is_the_one_that_the_gpu_had() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/nvidia");
        let mut compared = 0;
        for name in ["async", "global", "most", "red", "shared-lane", "skipped", "streams", "vector", "volume"] {
            let options = UnpackOptions { max_size: u64::MAX, progress: false };
            let dump = Dump::open(&folder.join(format!("{name}-lineinfo-light.nvcudmp.zst")), options).unwrap();
            let process = Process::new(vec![dump], Default::default()).unwrap();
            let mut stops = Stops::new(&process);
            let warp = process.nvidia.as_ref().unwrap().warps().find(|warp| warp.error_pc().is_some()).unwrap();
            for lane in warp.lanes() {
                let (paths, passage) = (stops.paths(lane).unwrap().1, stops.passage(lane));
                let (code, fault) = paths.code();
                let (address, lead_up) = (code[fault].memory_access().unwrap().address, LeadUp::to(code, fault));
                let remnant = |since| Remnant::of(&address, &lead_up, &process, lane, since);
                let setters = address.registers().map(|register| {
                    code[..fault]
                        .iter()
                        .rev()
                        .map(|setter| setter.writes())
                        .find(|writes| writes.may_write(register))
                        .unwrap()
                });
                let again = remnant(setters.fold(passage.since, Writes::union));
                if passage.ran == Ran::Yes && again.whole().is_some() {
                    assert_eq!(again, remnant(passage.since), "{name}, lane {}", lane.number());
                    compared += 1;
                }
            }
        }
        assert!(compared >= 96, "{compared}");
    }
}
