//! The files that a crash leaves, alone, together, merged, and damaged.

use std::{env, fs};

use serde_json::Value;

use crate::builder::{Core, Dump, HEAP, SAVE_AREA, elf, put, words};
use crate::facts::{VERBOSE_FRAMES, object, unpacked};
use crate::support::{self, assert_contains, blamed, command, frames, refusal, stdout, testdata, warnings};

fn trapped() -> Dump {
    Core::trapped(object("traps", "gfx90a", "O2"), "verbose_kernel").dump()
}

/// As where the driver, and not the runtime, allocates the save area.
fn with_waves_in_gpu_file() -> Dump {
    let mut dump = trapped();
    dump.gpu.extend(dump.host.remove_entry(&SAVE_AREA));
    dump
}

#[test]
fn two_files_in_either_order_say_what_the_merged_one_does() {
    for dump in [trapped(), with_waves_in_gpu_file()] {
        let (merged, host, gpu) = (dump.report(), dump.host_core(), dump.gpu_core());
        assert_eq!(frames(blamed(&merged)), VERBOSE_FRAMES);
        for report in [support::json(&[&"show", &host, &gpu]), support::json(&[&"show", &gpu, &host])] {
            assert_eq!([&report["crash"], &report["threads"]], [&merged["crash"], &merged["threads"]]);
            assert_eq!(warnings(&report, "missing_host_core"), [""; 0]);
        }
    }
}

#[test]
fn the_host_core_of_another_process_is_noticed() {
    let mut dump = trapped();
    dump.host.clear();
    assert_eq!(warnings(&support::json(&[&"show", &dump.host_core(), &dump.gpu_core()]), "unrelated_dumps").len(), 1);
}

#[test]
fn a_gpu_file_alone_says_what_the_host_core_would_add() {
    let mut dump =
        Core { queue_exceptions: 1 << 4, ..Core::trapped(object("values", "gfx90a", "O2"), "values_kernel") }.dump();
    dump.host.clear();
    let report = support::json(&[&"show", &dump.gpu_core()]);
    assert_contains(&warnings(&report, "missing_host_core")[0], "the waves' registers");
    assert_eq!(
        [&report["crash"]["gpu"]["exception"], &report["crash"]["gpu"]["device"]],
        ["memory violation", "gfx90a"]
    );
    let exe = dump.write("app.co", object("values", "gfx90a", "O2").bytes());
    assert_eq!(stdout(&[&"print", &dump.gpu_core(), &"device_counter", &"--exe", &exe]), "7");
}

#[test]
fn a_gpu_file_with_waves_gives_the_kernel_and_with_the_program_the_line() {
    let dump = with_waves_in_gpu_file();
    let report = support::json(&[&"show", &dump.gpu_core()]);
    assert_eq!(frames(blamed(&report)), ["verbose_kernel:?"]);
    assert_eq!(report["crash"]["pc_rewound"], true);
    assert_contains(&warnings(&report, "missing_file")[0], "--exe");
    let exe = dump.write("app", unpacked("amd/host/compressed.zst"));
    assert_eq!(frames(blamed(&support::json(&[&"show", &dump.gpu_core(), &"--exe", &exe]))), VERBOSE_FRAMES);
}

#[test]
fn a_gpu_file_from_a_pipe_lacks_its_padding() {
    let mut dump = with_waves_in_gpu_file();
    let unpadded = elf::gpu(&dump.note, &dump.gpu, false);
    assert_ne!(unpadded.len(), elf::gpu(&dump.note, &dump.gpu, true).len());
    dump.gpu.clear();
    let report = support::json(&[&"show", &dump.host_core(), &dump.write("piped", unpadded)]);
    assert_eq!(frames(blamed(&report)), VERBOSE_FRAMES);
    assert_eq!(warnings(&report, "truncated"), [""; 0]);
}

#[test]
fn a_gpu_file_that_met_its_size_limit_is_read_as_far_as_it_goes() {
    let dump = trapped();
    let mut file = elf::gpu(&dump.note, &dump.gpu, true);
    assert_eq!(dump.gpu.keys().last(), Some(&HEAP));
    file.truncate(file.len() - 4096);
    let show = |file: &[u8]| support::json(&[&"show", &dump.host_core(), &dump.write("cut", file)]);
    assert_eq!(warnings(&show(&file), "truncated").len(), 1);
    assert_eq!(frames(blamed(&show(&file))), VERBOSE_FRAMES);
    // An older runtime leaves the headers of what it did not write as zeros.
    put(&mut file, 64 + 2 * 56, [0; 56]);
    assert_eq!(frames(blamed(&show(&file))), VERBOSE_FRAMES);
}

#[test]
fn entries_of_the_note_may_grow() {
    let mut dump = trapped();
    let old = dump.note.split_off(20);
    let grown = [&old[..56], &old[56..176], &old[176..240], &old[240..]].map(|part| [part, &[0xff; 8]].concat());
    let mut contents = grown.concat();
    put(&mut contents, 16, words(&[24, 0, 1, 128, 2, 72]));
    dump.note = elf::note("AMDGPU", 33, &contents);
    assert_eq!(frames(blamed(&dump.report())), VERBOSE_FRAMES);
}

#[test]
fn a_note_of_another_version_is_refused() {
    let mut dump = trapped();
    dump.note[20] = 2;
    assert_contains(&refusal(&[&"show", &dump.gpu_core()]), "version 2");
    let report = dump.report();
    assert_contains(&warnings(&report, "unsupported_gpu")[0], "version 2");
    assert_eq!(report["crash"]["gpu"], Value::Null);
}

#[test]
fn no_word_of_the_note_or_the_headers_can_crash_the_reader() {
    let area = trapped().area(0).len();
    let in_note = (20..trapped().note.len()).step_by(4).map(|offset| (None, offset));
    // The header, the control stack, and the hardware registers and temporaries below the LDS.
    let in_area = [0..16, 0x1000 - 20..0x1000, area - 2752..area - 2624].into_iter().flat_map(|range| range.step_by(4));
    for (die, offset) in in_note.chain(in_area.map(|offset| (Some(0), offset))) {
        let mut dump = trapped();
        put(if let Some(die) = die { dump.area(die) } else { &mut dump.note }, offset, [0xff; 4]);
        let output = command(&[&"show", &dump.merged(), &"--locals"]).output().unwrap();
        assert_eq!(output.status.code(), Some(0), "{die:?} {offset}: {}", support::text_of(&output.stderr));
    }
}

/// With `UPDATE_SEED` set, this writes the file instead.
#[test]
fn the_stored_core_is_what_the_builder_writes() {
    let built = fs::read(crate::callers::leaf_trap(object("traps", "gfx90a", "O0")).dump().merged()).unwrap();
    if env::var_os("UPDATE_SEED").is_some() {
        fs::write(testdata("amd/trap.core.zst"), zstd::encode_all(&built[..], 19).unwrap()).unwrap();
    }
    assert!(unpacked("amd/trap.core.zst") == built, "run this test with UPDATE_SEED=1");
}
