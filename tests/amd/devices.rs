//! Which of several GPUs a report names.

use serde_json::{Value, json};

use crate::builder::{Core, Dump, elf, longs, put, words};
use crate::facts::object;
use crate::support::{self, assert_contains};

fn trapped() -> Core {
    Core::trapped(object("traps", "gfx90a", "O2"), "verbose_kernel")
}

/// Moves the core's GPU to c1:03.2, behind one that has ID 7 and a copy queue with these errors.
fn as_second_gpu(core: &Core, errors_of_first: u64) -> Dump {
    let mut dump = core.dump();
    let mut contents = dump.note.split_off(20);
    let mut first = contents[56..176].to_vec();
    put(&mut first, 0, longs(&[0]));
    put(&mut first, 56, words(&[7]));
    put(&mut contents, 24, words(&[2]));
    put(&mut contents, 56 + 60, words(&[0xc1 << 8 | 3 << 3 | 2]));
    put(&mut contents, 176, longs(&[errors_of_first]));
    put(&mut contents, 176 + 44, words(&[7]));
    contents.splice(56..56, first);
    dump.note = elf::note("AMDGPU", 33, &contents);
    dump
}

fn identity(report: &Value) -> Value {
    let gpu = &report["crash"]["gpu"];
    json!([gpu["device"], gpu["device_index"], gpu["kfd_id"], gpu["pci_address"]])
}

#[test]
fn the_gpu_of_the_faulting_wave_is_named_and_is_no_part_of_the_signature() {
    let dump = as_second_gpu(&trapped(), 0);
    assert_eq!(identity(&dump.report()), json!(["gfx90a", null, 0xbeef, "c1:03.2"]));
    assert_eq!(dump.report()["crash"]["signature"], trapped().report()["crash"]["signature"]);
    assert_contains(&support::stdout(&[&"show", &dump.merged()]), " on gfx90a, KFD ID 48879 at PCI c1:03.2\n");
}

#[test]
fn an_error_that_only_the_driver_saw_is_given_with_its_own_gpu() {
    let core = Core { waves: Vec::new(), device_exceptions: 1 << 32, ..trapped() };
    // The first GPU has a lesser error: a preemption failed.
    let report = as_second_gpu(&core, 1 << 29).report();
    assert_eq!(report["crash"]["gpu"]["exception"], "memory violation");
    assert_eq!(identity(&report), json!(["gfx90a", null, 0xbeef, "c1:03.2"]));
}

#[test]
fn no_gpu_is_singled_out_when_nothing_tells_them_apart() {
    let dump = as_second_gpu(&trapped(), 0);
    assert_eq!(identity(&support::json(&[&"show", &dump.gpu_core()])), json!(["gfx90a", null, null, null]));
}
