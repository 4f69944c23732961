//! Which GPU a report names.

use serde_json::{Value, json};

use crate::dump_file::*;
use crate::support::{self, assert_contains};
use crate::{sample, show};

fn identity(report: &Value) -> Value {
    json!([report["crash"]["gpu"]["device_index"], report["crash"]["gpu"]["pci_address"]])
}

/// The dump's GPU becomes the second row of three. The rows have the IDs 4 to 6 and the buses 0x9a to 0x9c.
fn among_three(name: &str) -> DumpFile {
    let mut dump = DumpFile::read(name);
    dump.all(DEVICES).for_each(|table| table.contents = table.contents.repeat(3));
    for (row, index) in dump.rows(DEVICES).zip(0..) {
        [(24, 4 + index), (28, 0x9a + index), (32, 0)].into_iter().for_each(|(at, value)| put(row, at, 4, value));
    }
    for kind in [CONTEXTS, GRIDS, MULTIPROCESSORS] {
        dump.all(kind).for_each(|table| put(&mut table.header, 44, 4, 1));
    }
    dump
}

/// Gives the first GPU a copy of the second one's table.
fn copy_to_first(dump: &mut DumpFile, kind: u32) -> &mut Section {
    let mut table = dump.all(kind).next().unwrap().clone();
    put(&mut table.header, 44, 4, 0);
    dump.sections.push(table);
    dump.sections.last_mut().unwrap()
}

/// `cudaDeviceGetPCIBusId` and `nvidia-smi` gave 0000:00:06.0 for GPU 0. The dump has no domain and no function.
#[test]
fn a_real_dump_names_its_gpu_as_cuda_does() {
    let name = "bulk-unmapped-lineinfo-light";
    assert_eq!(identity(&show(name)), json!([0, "00:06"]));
    assert_contains(&support::stdout(&[&"show", &sample(name)]), ": NVIDIA H200 (sm_90), GPU 0 at PCI 00:06\n");
}

#[test]
fn the_faulting_gpu_is_named_among_several_and_is_no_part_of_the_signature() {
    for name in ["illegal-plain-light", "assert-lineinfo-light", "trap-lineinfo", "hang-lineinfo"] {
        let signature = show(name)["crash"]["signature"].take();
        // By `cudacoredump.h`: r346, r400 and r575.
        for size in [72, 80, 88] {
            let mut dump = among_three(name);
            dump.resize_rows(DEVICES, size);
            let report = dump.show();
            assert_eq!((identity(&report), &report["crash"]["signature"]), (json!([5, "9b:00"]), &signature), "{name}");
        }
    }
}

#[test]
fn what_a_row_lacks_or_cannot_mean_is_left_out() {
    let mut dump = among_three("illegal-plain-light");
    dump.rows(DEVICES).for_each(|row| put(row, 28, 4, u32::MAX.into()));
    assert_eq!(identity(&dump.show()), json!([5, null]));
    dump.resize_rows(DEVICES, 24);
    assert_eq!(identity(&dump.show()), json!([null, null]));
}

#[test]
fn a_fault_whose_warp_has_exited_has_the_gpu_and_the_launch_of_its_multiprocessor() {
    let mut dump = among_three("atom-lineinfo-light");
    dump.all(WARPS).for_each(|warps| warps.contents.clear());
    copy_to_first(&mut dump, GRIDS).rows().for_each(|grid| put(grid, 72, 4, 77));
    let report = dump.show();
    assert_eq!(identity(&report), json!([5, "9b:00"]));
    assert_eq!(report["crash"]["gpu"]["grid"], json!([1, 1, 1]));
}

#[test]
fn an_idle_gpu_is_named_only_if_the_process_uses_no_other() {
    let mut dump = among_three("hang-lineinfo");
    dump.all(BLOCKS).for_each(|blocks| blocks.contents.clear());
    assert_eq!(identity(&dump.show()), json!([5, "9b:00"]));
    copy_to_first(&mut dump, CONTEXTS);
    assert_eq!(identity(&dump.show()), json!([null, null]));
}
