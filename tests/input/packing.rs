//! Compressed cores, and standard input.

use std::fs::{self, File};
use std::io::Write;
use std::process::Stdio;
use std::time::SystemTime;

use crate::support::{assert_contains, command, refusal, stdout, succeed, text_of, warnings};
use crate::{Folder, VERDICT, assert_same_answer, solver_core};

pub type Packer = fn(&[u8]) -> Vec<u8>;

pub const PACKERS: [Packer; 4] = [
    |bytes| {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        encoder.include_checksum(true).unwrap();
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    },
    |bytes| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    },
    |bytes| liblzma::encode_all(bytes, 0).unwrap(),
    |bytes| {
        let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
        bytes.chunks(4096).for_each(|chunk| encoder.write_all(chunk).unwrap());
        encoder.finish().unwrap()
    },
];

#[test]
fn packing_is_known_by_content_and_may_have_several_frames() {
    let (folder, core) = (Folder::new(), solver_core());
    let whole = folder.show(&core);
    for pack in PACKERS {
        for packed in [pack(&core), core.chunks(core.len() / 3).flat_map(pack).collect()] {
            let report = folder.show(&packed);
            assert_same_answer(&report, &whole);
            assert_eq!(report["warnings"], whole["warnings"]);
        }
    }
}

#[test]
fn standard_input_may_be_a_pipe_or_a_file() {
    let (folder, core) = (Folder::new(), solver_core());
    for bytes in [PACKERS[0](&core), core] {
        let mut show = command(&[&"show", &"-", &"--exe", &folder.path().join("solver")]);
        let redirected = succeed(show.stdin(File::open(folder.write("core", &bytes)).unwrap()));
        assert_contains(&text_of(&redirected.stdout), VERDICT);

        let mut child = show.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(&bytes).unwrap();
        assert_eq!(text_of(&child.wait_with_output().unwrap().stdout), text_of(&redirected.stdout));
    }
}

#[test]
fn a_large_core_goes_through_a_temporary_file() {
    let (folder, mut core) = (Folder::new(), solver_core());
    let whole = folder.show(&core);
    core.resize(40 << 20, 0);
    assert_same_answer(&folder.show(&PACKERS[0](&core)), &whole);

    let output = command(&[&"show", &folder.path().join("core")]).env("TMPDIR", folder.path().join("absent")).output();
    assert_contains(&text_of(&output.unwrap().stderr), "TMPDIR");
}

#[test]
fn the_size_limit_is_stated_and_adjustable() {
    let (folder, core) = (Folder::new(), solver_core());
    let packed = folder.write("core", &PACKERS[0](&core));
    let (enough, too_little) = (core.len().to_string(), (core.len() - 1).to_string());
    assert_contains(&stdout(&[&"show", &packed, &"--max-unpacked", &enough]), VERDICT);
    assert_contains(&refusal(&[&"show", &packed, &"--max-unpacked", &too_little]), "raise --max-unpacked");
}

#[test]
fn a_wrong_checksum_is_reported() {
    let mut packed = PACKERS[0](&solver_core());
    *packed.last_mut().unwrap() ^= 1;
    assert_contains(&warnings(&Folder::new().show(&packed), "damaged_dump").concat(), "may be wrong");
}

#[test]
fn nothing_is_written_beside_or_to_the_inputs() {
    let (folder, core) = (Folder::new(), solver_core());
    let inputs = [folder.write("core.zst", &PACKERS[0](&core)), folder.write("core", &core)];
    let state = || -> Vec<(Vec<u8>, SystemTime)> {
        let mut paths: Vec<_> = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.iter().map(|path| (fs::read(path).unwrap(), path.metadata().unwrap().modified().unwrap())).collect()
    };
    let before = state();
    for input in &inputs {
        stdout(&[&"show", input, &"--all-threads", &"--locals"]);
        stdout(&[&"vars", input]);
        stdout(&[&"print", input, &"steps"]);
        assert_contains(&refusal(&[&"show", input, &"--output", input]), "--output");
    }
    assert!(state() == before);
}
