//! Cores that are cut short, or that outgrow the ELF header's counts.

use std::fs;

use serde_json::Value;

use crate::packing::PACKERS;
use crate::support::{assert_contains, blamed, frames, json, list, refusal, warnings};
use crate::{Folder, VERDICT, assert_same_answer, solver_core, unpacked};

const HEADER: usize = 64;
const ENTRY: usize = 56;

fn word(bytes: &[u8], at: usize) -> usize {
    usize::from_le_bytes(bytes[at..at + 8].try_into().unwrap())
}

fn segment_table(core: &[u8]) -> &[u8] {
    &core[HEADER..][..ENTRY * usize::from(u16::from_le_bytes([core[56], core[57]]))]
}

/// Checks that all that a damaged core's report says is true of the whole one.
#[track_caller]
fn assert_nothing_invented(report: &Value, whole: &Value) {
    for thread in list(&report["threads"]) {
        let truth = list(&whole["threads"]).iter().find(|other| other["id"] == thread["id"]).unwrap();
        assert!(frames(truth).starts_with(&frames(thread)), "{:?}", frames(thread));
    }
    for (frame, truth) in list(&blamed(report)["frames"]).iter().zip(list(&blamed(whole)["frames"])) {
        for (variable, truth) in list(&frame["variables"]).iter().zip(list(&truth["variables"])) {
            assert!(variable == truth || variable["value"].as_str().unwrap().contains("<not in dump>"), "{variable}");
        }
    }
}

#[test]
fn a_cut_anywhere_leaves_a_true_report() {
    let (folder, core) = (Folder::new(), solver_core());
    let whole = folder.show(&core);
    let starts = segment_table(&core).chunks(ENTRY).skip(1).map(|entry| word(entry, 8));
    let first_thread_only = word(segment_table(&core), 8) + 400;
    let in_main_stack = (1..8).map(|pages| core.len() - pages * 4096 + 3000);
    for cut in starts.step_by(3).chain(in_main_stack).chain([first_thread_only]).filter(|&cut| cut < core.len()) {
        let report = folder.show(&core[..cut]);
        assert_eq!(report["crash"]["signal"], "SIGILL", "{cut}");
        assert_contains(&warnings(&report, "truncated").concat(), "is missing");
        if cut != first_thread_only {
            assert_eq!(report["crash"]["summary"], VERDICT, "{cut}");
            assert_nothing_invented(&report, &whole);
        } else {
            assert_contains(&warnings(&report, "truncated").concat(), "threads");
        }
    }
}

/// The machine that reads a core has a C library at the recorded path too, and seldom the same one.
#[test]
fn without_a_build_id_the_copy_that_fits_is_used() {
    let (folder, core) = (Folder::new(), solver_core());
    let before_the_library = &core[..core.len() / 2];
    let root = folder.path().join("root");
    fs::create_dir_all(root.join("usr/lib/x86_64-linux-gnu")).unwrap();
    folder.write("root/usr/lib/x86_64-linux-gnu/libc.so.6", &unpacked("ld-linux-x86-64.so.2.zst"));
    let report = json(&[&"show", &folder.write("core", before_the_library), &"--sysroot", &root]);
    let is_libc = |module: &&Value| module["path"].as_str().unwrap().ends_with("libc.so.6");
    let libc = list(&report["modules"]).iter().find(is_libc).unwrap();
    assert_eq!(libc["build_id"], Value::Null);
    assert_eq!(libc["file"], folder.path().join("libc.so.6").to_str().unwrap());
    assert_eq!(frames(&report["threads"][1]), frames(&folder.show(&core)["threads"][1]));
}

#[test]
fn the_warning_says_how_much_is_missing() {
    let core = solver_core();
    let report = Folder::new().show(&core[..core.len() - 2048]);
    assert_contains(&warnings(&report, "truncated").concat(), "2.00 KiB of ");
}

#[test]
fn a_cut_before_the_first_thread_is_refused() {
    let folder = Folder::new();
    for cut in [HEADER, HEADER + ENTRY + 3, word(segment_table(&solver_core()), 8) + 100] {
        assert_contains(&refusal(&[&"show", &folder.write("core", &solver_core()[..cut])]), "cut short");
    }
}

#[test]
fn a_packed_core_that_is_cut_gives_what_it_holds() {
    let (folder, core) = (Folder::new(), solver_core());
    let whole = folder.show(&core);
    for packed in PACKERS.map(|pack| pack(&core)) {
        let report = folder.show(&packed[..packed.len() - 500]);
        assert_eq!(report["crash"]["summary"], VERDICT);
        assert_contains(&warnings(&report, "truncated").concat(), "is missing");
        assert_nothing_invented(&report, &whole);
    }
}

/// Lays the core out as the kernel would with 70,000 more mappings, all before the real ones.
fn with_many_segments(core: &[u8]) -> Vec<u8> {
    const MORE: usize = 70_000;
    let mut table = segment_table(core).to_vec();
    for entry in table.chunks_mut(ENTRY) {
        let moved = word(entry, 8) + MORE * ENTRY;
        entry[8..16].copy_from_slice(&moved.to_le_bytes());
    }
    let empty = (1..=MORE).flat_map(|page| [1, 0, page * 8192, 0, 0, 4096, 4096]).flat_map(usize::to_le_bytes);
    let mut large = [&core[..HEADER], &table[..ENTRY], &empty.collect::<Vec<_>>(), &table[ENTRY..]].concat();
    large.extend(&core[HEADER + table.len()..]);
    // The true count is in the one section header, at the end of the file.
    let section_at = large.len();
    large[40..48].copy_from_slice(&section_at.to_le_bytes());
    large[56..62].copy_from_slice(&[0xff, 0xff, 64, 0, 1, 0]);
    large.extend([0; 64]);
    large[section_at + 44..][..4].copy_from_slice(&((MORE + table.len() / ENTRY) as u32).to_le_bytes());
    large
}

#[test]
fn more_than_65535_segments_even_when_their_count_is_cut_off() {
    let (folder, core) = (Folder::new(), solver_core());
    let (whole, large) = (folder.show(&core), with_many_segments(&core));
    assert_same_answer(&folder.show(&large), &whole);
    assert_same_answer(&folder.show(&large[..large.len() - 64]), &whole);
}

/// Kernels with `core_sort_vma` write mappings in order of size.
#[test]
fn mappings_may_come_in_any_order() {
    let (folder, mut core) = (Folder::new(), solver_core());
    let whole = folder.show(&core);
    let segments: Vec<u8> = segment_table(&core)[ENTRY..].chunks(ENTRY).rev().flatten().copied().collect();
    core[HEADER + ENTRY..][..segments.len()].copy_from_slice(&segments);

    let note = memchr::memmem::find(&core, b"ELIFCORE\0").unwrap() + 12;
    let count = word(&core, note);
    let (table, names) = core[note + 16..].split_at(count * 24);
    let names: Vec<_> = names.split_inclusive(|&byte| byte == 0).take(count).collect();
    let files: Vec<u8> = table.chunks(24).rev().chain(names.into_iter().rev()).flatten().copied().collect();
    core[note + 16..][..files.len()].copy_from_slice(&files);
    assert_same_answer(&folder.show(&core), &whole);
}
