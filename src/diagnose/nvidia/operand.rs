//! What a lane's registers still tell of the address that an instruction used.

use std::fmt;
use std::ops::RangeInclusive;

use crate::dump::nvidia::Lane;
use crate::isa::sass::{Address, LeadUp, Writes};
use crate::process::Process;
use crate::stack::nvidia::with_remains;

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
        let intact = |register| with_remains(process, lane, since, |remains| lead_up.value(register, remains));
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

    fn open(path: &Path) -> Process {
        let dump = Dump::open(path, UnpackOptions { max_size: u64::MAX, progress: false }).unwrap();
        Process::new(vec![dump], Default::default()).unwrap()
    }

    #[test]
    fn a_switchs_targets_are_those_that_cuobjdump_lists() {
        let process =
            open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/nvidia/switch-lineinfo-light.nvcudmp.zst"));
        let warp = process.nvidia.as_ref().unwrap().warps().find(|warp| warp.error_pc().is_some()).unwrap();
        let tables = Stops::new(&process).paths(warp.lanes().next().unwrap()).unwrap().0.jump_tables();
        assert_eq!(
            (tables.len(), &tables[&0x3e][..], &tables[&0x70][..]),
            (4, &[0x41, 0x4a, 0x3f, 0x89][..], &[0x78, 0x7e, 0x71][..])
        );
    }

    #[test]
    fn no_lane_that_must_have_run_the_instruction_is_refuted() {
        let files = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/nvidia")).unwrap();
        let mut checked = 0;
        for path in files.map(|file| file.unwrap().path()).filter(|path| path.to_string_lossy().contains(".nvcudmp")) {
            let process = open(&path);
            let mut stops = Stops::new(&process);
            for lane in process.nvidia.as_ref().unwrap().warps().flat_map(|warp| warp.lanes()) {
                let passage = stops.passage(lane);
                if let (Ran::Yes, Some((_, paths))) = (passage.ran, stops.paths(lane)) {
                    let is_refuted =
                        with_remains(&process, lane, passage.since, |left| paths.lead_up().is_refuted(left));
                    assert!(!is_refuted, "{}, lane {}", path.display(), lane.number());
                    checked += 1;
                }
            }
        }
        assert!(checked > 1000, "{checked}");
    }

    /// The GPU is the reference for the arithmetic: its results are still in most dumps' registers.
    #[test]
    fn an_address_worked_out_again_is_the_one_that_the_gpu_had() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/nvidia");
        let mut compared = 0;
        for name in ["async", "global", "most", "red", "shared-lane", "skipped", "streams", "vector", "volume"] {
            let process = open(&folder.join(format!("{name}-lineinfo-light.nvcudmp.zst")));
            let mut stops = Stops::new(&process);
            let warp = process.nvidia.as_ref().unwrap().warps().find(|warp| warp.error_pc().is_some()).unwrap();
            for lane in warp.lanes() {
                let (paths, passage) = (stops.paths(lane).unwrap().1, stops.passage(lane));
                let (code, fault) = paths.code();
                let (address, lead_up) = (code[fault].memory_access().unwrap().address, paths.lead_up());
                let remnant = |since| Remnant::of(&address, lead_up, &process, lane, since);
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
