//! Cores as the real compressors write them, and large ones.

use std::fs;
use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::process::Stdio;

use crate::lab::Lab;
use crate::programs::{assert_app, assert_no_warnings, assert_stack, build, build_app, print, show};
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

/// `dump` and `dump.zst`, of 160 MiB.
fn tensor_core() -> Lab {
    let lab = build("gcc -g tensor.c -o tensor");
    lab.crash("./tensor", "dump");
    lab.run("zstd -q -1 dump");
    lab
}

fn weight(at: u64) -> String {
    ((at * at).wrapping_mul(0x9e37_79b9_7f4a_7c15) | 1 << 63).to_string()
}

#[test]
fn a_large_compressed_core_answers_as_the_plain_one_does() {
    let lab = tensor_core();
    lab.run("head -c 100M dump > cut; zstd -q -1 cut");
    for name in ["dump", "cut"] {
        let [plain, packed] =
            [name, &format!("{name}.zst")].map(|it| show(&lab.path(it), &[&"--locals", &"--all-threads"]));
        assert_eq!(packed.to_string().replace(".zst", ""), plain.to_string());
    }
    let packed = lab.path("dump.zst");
    assert_stack(&show(&packed, &[]), &["step", "main"]);
    assert_eq!(print(&packed, "model.labels[12345678]", &[]), "678");
    assert_eq!(print(&packed, "model.weights[7654321]", &[]), weight(7_654_321));
    // These cross from the blocks that were kept to those that are read again.
    let many = |name: &str| print(&lab.path(name), "*model.weights@40000", &[&"--max-elements", &"0"]);
    assert_contains(&many("dump.zst"), &format!("[39999] = {}", weight(39_999)));
    assert!(many("dump.zst") == many("dump"));
}

#[test]
fn only_the_inside_of_a_tensor_needs_the_whole_core_on_disk() {
    let lab = tensor_core();
    let in_little_space = |expression: &str| {
        let print = format!("{} print dump.zst '{expression}'", env!("CARGO_BIN_EXE_cudacore"));
        lab.run(&format!("trap '' XFSZ; ulimit -f 20000; {print} 2>&1 || echo status $?"))
    };
    assert_eq!(in_little_space("model.labels[12345678]"), "678\n");
    assert_eq!(in_little_space("model.weights[199]").trim(), weight(199));
    let refused = in_little_space("model.weights[7654321]");
    assert!(refused.ends_with("point TMPDIR at a larger disk\nstatus 2\n"), "{refused}");
}
