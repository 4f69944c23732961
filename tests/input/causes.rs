//! A damaged program or library costs only what it must, and the report says why.

use std::ops::Range;
use std::os::unix::fs::symlink;

use object::read::elf::ElfFile64;
use object::{LittleEndian, Object, ObjectSection};
use serde_json::Value;

use crate::support::{assert_contains, blamed, command, frames, json, list, stdout, succeed, text_of, warnings};
use crate::{Folder, unpacked};

fn section(program: &[u8], name: &str) -> Range<usize> {
    let elf = ElfFile64::<LittleEndian>::parse(program).unwrap();
    let (offset, size) = elf.section_by_name(name).unwrap().file_range().unwrap();
    offset as usize..(offset + size) as usize
}

/// A folder with the core of `deaths segv`, and the program with one section changed.
fn with_damage(name: &str, damage: impl FnOnce(&mut [u8])) -> (Folder, Value) {
    let (folder, mut program) = (Folder::new(), unpacked("deaths.zst"));
    let range = section(&program, name);
    damage(&mut program[range]);
    folder.write("deaths", &program);
    let report = folder.show(&unpacked("segv.core.zst"));
    (folder, report)
}

#[track_caller]
fn assert_warns(report: &Value, code: &str, part: &str) {
    assert_contains(&warnings(report, code).join("\n"), part);
}

/// The instructions of a DWARF 5 line program, which follow its header.
fn instructions(lines: &mut [u8]) -> &mut [u8] {
    let header_length = u32::from_le_bytes(lines[8..12].try_into().unwrap());
    &mut lines[12 + header_length as usize..]
}

#[test]
fn an_intact_program_has_no_warnings() {
    assert_eq!(list(&with_damage(".debug_line", |_| {}).1["warnings"]), [Value::Null; 0]);
}

#[test]
fn a_corrupt_line_program_is_named() {
    // A special opcode, an extended one of length 0, and one that only advances the line.
    for (filler, cause) in [(0xff, "ends in the middle"), (0x00, "unexpected end"), (0x03, "")] {
        let (_, report) = with_damage(".debug_line", |lines| instructions(lines).fill(filler));
        assert_eq!(frames(blamed(&report)), ["next_weight:?", "main:?"]);
        assert_warns(&report, "bad_debug_info", "deaths: the line program at .debug_line+0x0 is damaged");
        assert_warns(&report, "bad_debug_info", cause);
    }
}

#[test]
fn a_unit_that_cannot_even_claim_its_code_is_named() {
    // The header's version, and then the root entry's abbreviation.
    for place in [4, 12] {
        let (_, report) = with_damage(".debug_info", |info| info[place] = 0x7f);
        assert_warns(&report, "bad_debug_info", "the unit at .debug_info+0x0 is unreadable");
    }
}

#[test]
fn a_bad_expression_says_what_is_wrong_with_it() {
    const FBREG: u8 = 0x91;
    for (expression, cause) in [
        ([FBREG, 0x80], "cut short at DW_OP_fbreg"),
        ([0x06, 0x96], "empty stack at DW_OP_deref"),
        ([0xff, 0x96], "unsupported operation at opcode 0xff"),
    ] {
        let (folder, _) = with_damage(".debug_info", |info| {
            let places = Vec::from_iter((0..info.len() - 3).filter(|&at| info[at..at + 2] == [2, FBREG]));
            places.into_iter().for_each(|at| info[at + 1..at + 3].copy_from_slice(&expression));
        });
        let printed = stdout(&[&"print", &folder.path().join("core"), &"node"]);
        assert_eq!(printed, format!("(const struct node *) <unreadable debug info: {cause}>"));
    }
}

#[test]
fn damaged_unwind_rules_are_named_and_the_caller_is_guessed() {
    // `DW_CFA_def_cfa_offset 16; DW_CFA_offset rbp`, as after each function's `push`.
    const PROLOGUE: [u8; 4] = [0x0e, 0x10, 0x86, 0x02];
    let (_, report) = with_damage(".eh_frame", |table| {
        let places = Vec::from_iter(memchr::memmem::find_iter(table, &PROLOGUE));
        places.into_iter().for_each(|at| table[at] = 0x3f);
    });
    assert_warns(&report, "bad_debug_info", "unknown call frame instruction 0x3f");
    assert_eq!(frames(blamed(&report)), ["next_weight:19", "main:42"]);
    assert_eq!(blamed(&report)["frames"][1]["trust"], "frame_pointer");

    let (_, report) = with_damage(".eh_frame", |table| table.fill(0xee));
    assert_warns(&report, "bad_debug_info", "the unwind information for 0x");
}

/// A link to itself cannot be read even by root.
#[test]
fn a_file_that_cannot_be_read_is_not_called_absent() {
    let (folder, core) = (Folder::new(), unpacked("segv.core.zst"));
    assert_warns(&folder.show(&core), "missing_file", "was not found");
    symlink("deaths", folder.path().join("deaths")).unwrap();
    assert_warns(
        &folder.show(&core),
        "missing_file",
        "deaths was not used, since it cannot be reached: Too many levels",
    );

    let folder = Folder::new();
    folder.write("deaths", b"version https://git-lfs.github.com/spec/v1\n");
    let report = json(&[&"show", &folder.write("core", &core)]);
    assert_warns(&report, "missing_file", "deaths was not used, since it is not a 64-bit ELF file");
}

#[test]
fn a_cache_folder_that_cannot_be_entered_is_no_unreadable_file() {
    let folder = Folder::new();
    let (cache, core) = (folder.path().join("cache"), folder.write("core", &unpacked("segv.core.zst")));
    symlink("cache", &cache).unwrap();
    let output = succeed(command(&[&"show", &core, &"--explain"]).env("DEBUGINFOD_CACHE_PATH", cache));
    let text = text_of(&output.stdout);
    assert_contains(&text, "/executable (code: it cannot be reached");
    assert_contains(&text, "was not found");
    assert!(!text.contains("was not used"), "{text}");
}
