//! What is no dump gets one line with the cause and the next step.

use std::path::Path;

use crate::packing::PACKERS;
use crate::support::{assert_contains, refusal};
use crate::{Folder, solver_core, unpacked};

#[track_caller]
fn assert_refused(path: &Path, cause: &str, cure: &str) {
    let message = refusal(&[&"show", &path]);
    for part in [path.to_str().unwrap(), cause, cure] {
        assert_contains(&message, part);
    }
    assert_eq!(refusal(&[&"print", &path, &"steps"]), message);
}

#[test]
fn a_missing_file_and_a_folder() {
    let folder = Folder::new();
    assert_refused(&folder.path().join("absent"), "no such file", "check the path");
    assert_refused(folder.path(), "is a folder", "cudacore batch");
}

#[test]
fn files_of_other_kinds_packed_or_not() {
    let folder = Folder::new();
    for (contents, cause, cure) in [
        (Vec::new(), "is empty", "ulimit -c"),
        (unpacked("solver.zst"), "is a program", "--exe"),
        (b"Segmentation fault (core dumped)\n".to_vec(), "is not an ELF core", "name the file"),
        ([&[0; 257][..], b"ustar"].concat(), "is an archive", "extract"),
        (b"BZh91AY&SY".to_vec(), "bzip2", "bzcat"),
        (b"MDMP".to_vec(), "minidump", "LLDB"),
        (solver_core()[..40].to_vec(), "cut short", "ulimit -c"),
    ] {
        assert_refused(&folder.write("plain", &contents), cause, cure);
        assert_refused(&folder.write("packed", &PACKERS[1](&contents)), cause, cure);
    }
}

#[test]
fn other_architectures_are_named() {
    let folder = Folder::new();
    for (class_and_order, type_and_machine, name) in [
        ([1, 1], [4, 0, 3, 0], "32-bit x86"),
        ([1, 1], [4, 0, 40, 0], "32-bit Arm"),
        ([2, 1], [4, 0, 21, 0], "PowerPC"),
        ([2, 1], [4, 0, 243, 0], "RISC-V"),
        ([2, 2], [0, 4, 0, 22], "s390"),
        ([2, 2], [0, 4, 0, 183], "big-endian"),
    ] {
        let mut core = solver_core();
        core[4..6].copy_from_slice(&class_and_order);
        core[16..20].copy_from_slice(&type_and_machine);
        assert_refused(&folder.write("core", &core), name, "x86-64 and AArch64");
    }
}

#[test]
fn a_search_path_that_does_not_exist() {
    let folder = Folder::new();
    let (core, absent) = (folder.write("core", &solver_core()), folder.path().join("absent"));
    for flag in ["--exe", "--sysroot", "--debug-dir", "--source-dir"] {
        assert_contains(&refusal(&[&"show", &core, &flag, &absent]), "absent");
    }
}
