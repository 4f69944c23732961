//! Cores as the real compressors write them, and large ones.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use crate::programs::{assert_app, assert_no_warnings, build, build_app};
use crate::support::{assert_contains, command, refusal};

#[test]
fn every_compressor_gives_the_same_answer() {
    let lab = build(&build_app("gcc"));
    lab.crash("./app", "plain");
    for packer in [
        "zstd",
        "zstd --long=31",
        "pzstd",
        "gzip",
        "xz -0",
        "xz -0 -T2 --block-size=64k",
        "lz4",
        "lz4 -BD -B4",
        "lz4 -l",
    ] {
        println!("{packer}");
        lab.run(&format!("{packer} -c < plain > packed"));
        assert_no_warnings(&assert_app(&lab.path("packed"), &[]));
    }
}

/// The core of `app`, followed by 200 MiB of zeros.
const LARGE: &str = "cp plain large; truncate -s +200M large; head -c 2M /dev/urandom >> large; zstd -q -1 large";

#[test]
fn a_large_core_shows_progress_on_a_terminal_and_has_a_limit() {
    let lab = build(&build_app("gcc"));
    lab.crash("./app", "plain");
    lab.run(LARGE);
    let show = format!("{} show large.zst", env!("CARGO_BIN_EXE_cudacore"));
    assert_contains(&lab.run(&format!("TERM=xterm script -qec '{show}' /dev/null")), "unpacking");
    assert_eq!(lab.run(&format!("{show} 2>&1 > /dev/null")), "");
    let message = refusal(&[&"show", &lab.path("large.zst"), &"--max-unpacked", &"100M"]);
    assert_contains(&message, "more than 100.00 MiB; raise --max-unpacked");
}

#[test]
fn the_temporary_file_is_sparse_and_has_no_name() {
    let lab = build(&(build_app("gcc") + "mkdir scratch"));
    let core = fs::read(lab.crash("./app", "plain")).unwrap();
    let mut child = command(&[&"show", &"-"]).env("TMPDIR", lab.path("scratch")).stdin(Stdio::piped()).spawn().unwrap();
    // The pipe stays open, so the file is still being written once these return.
    child.stdin.as_ref().unwrap().write_all(&core).unwrap();
    child.stdin.as_ref().unwrap().write_all(&vec![0; 100 << 20]).unwrap();
    let open_files = fs::read_dir(format!("/proc/{}/fd", child.id())).unwrap().map(|entry| entry.unwrap().path());
    let mut temporary = open_files.filter(|link| fs::read_link(link).unwrap().starts_with(lab.path("scratch")));
    let file = fs::metadata(temporary.next().expect("a temporary file")).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(file.blocks() * 512 <= 2 * core.len() as u64);
    assert_eq!((file.nlink(), fs::read_dir(lab.path("scratch")).unwrap().count()), (0, 0));
}
