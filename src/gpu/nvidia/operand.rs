//! What a lane's registers still tell of the address that an instruction used.

use super::stop::with_surviving_state;
use crate::diagnose::PartialAddress;
use crate::dump::nvidia::Lane;
use crate::isa::sass::{Address, LeadUp, Writes};
use crate::process::Process;

/// `since` is what the lane may have written after the instruction.
pub fn used_address(
    address: &Address,
    lead_up: &LeadUp,
    process: &Process,
    lane: Lane<'_>,
    since: Writes,
) -> PartialAddress {
    let intact = |register| with_surviving_state(process, lane, since, |surviving| lead_up.value(register, surviving));
    let with_zero = |lost| address.evaluate(|register| if Some(register) == lost { Some(0) } else { intact(register) });
    let pair = address.base.filter(|base| base.high.is_some());
    let whole = address.evaluate(intact).map(PartialAddress::Whole);
    let high = || with_zero(Some(pair?.low)).map(PartialAddress::HighHalf);
    let low = || with_zero(pair?.high).map(|sum| PartialAddress::LowHalf(sum as u32));
    whole.or_else(high).or_else(low).unwrap_or(PartialAddress::Nothing)
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;
    use crate::dump::nvidia::NvidiaDump;
    use crate::dump::unpack::UnpackOptions;
    use crate::dump::{Dump, GpuDump};
    use crate::gpu::nvidia::attach;
    use crate::gpu::nvidia::stop::Stops;
    use crate::isa::sass::Ran;

    fn open(path: &Path) -> (Process, NvidiaDump) {
        let dump = Dump::open(path, UnpackOptions { max_size: u64::MAX, progress: false }).unwrap();
        let Ok((mut process, Some(GpuDump::Nvidia(dump)))) = Process::new(vec![dump], Default::default()) else {
            panic!("{} is no NVIDIA dump", path.display())
        };
        let dump = attach(*dump, &mut process);
        (process, dump)
    }

    #[test]
    fn a_switchs_targets_are_those_that_cuobjdump_lists() {
        let (process, dump) =
            open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/nvidia/switch-lineinfo-light.nvcudmp.zst"));
        let warp = dump.warps().find(|warp| warp.error_pc().is_some()).unwrap();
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
            let (process, dump) = open(&path);
            let mut stops = Stops::new(&process);
            for lane in dump.warps().flat_map(|warp| warp.lanes()) {
                let history = stops.history(lane);
                if let (Ran::Yes, Some((_, paths))) = (history.ran, stops.paths(lane)) {
                    let is_refuted =
                        with_surviving_state(&process, lane, history.since, |left| paths.lead_up().is_refuted(left));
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
            let (process, dump) = open(&folder.join(format!("{name}-lineinfo-light.nvcudmp.zst")));
            let mut stops = Stops::new(&process);
            let warp = dump.warps().find(|warp| warp.error_pc().is_some()).unwrap();
            for lane in warp.lanes() {
                let (paths, history) = (stops.paths(lane).unwrap().1, stops.history(lane));
                let (code, fault) = paths.code();
                let (address, lead_up) = (code[fault].memory_access().unwrap().address, paths.lead_up());
                let used = |since| used_address(&address, lead_up, &process, lane, since);
                let setters = address.registers().map(|register| {
                    code[..fault]
                        .iter()
                        .rev()
                        .map(|setter| setter.writes())
                        .find(|writes| writes.may_write(register))
                        .unwrap()
                });
                let again = used(setters.fold(history.since, Writes::union));
                if history.ran == Ran::Yes && again.whole().is_some() {
                    assert_eq!(again, used(history.since), "{name}, lane {}", lane.number());
                    compared += 1;
                }
            }
        }
        assert!(compared >= 96, "{compared}");
    }
}
