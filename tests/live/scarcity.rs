//! Files that shrink while they are read, and disks that are full.

use cudacore::{Files, Inspector, View};
use serde_json::Value;

use crate::lab::Lab;
use crate::programs::build;
use crate::support::{assert_contains, list};

const CUDACORE: &str = env!("CARGO_BIN_EXE_cudacore");

fn with_cores() -> Lab {
    let lab = build("gcc -g two_bugs.c -o app; gcc -shared -fPIC shorten.c -o shorten.so; mkdir dumps small");
    lab.crash("./app first", "dumps/core.1");
    lab.run("cp dumps/core.1 dumps/core.2; cp dumps/core.1 dumps/core.3");
    lab
}

fn counts(batch: &Value) -> (Vec<u64>, Vec<&str>) {
    let unreadable = list(&batch["unreadable"]).iter().map(|file| file["path"].as_str().unwrap());
    (list(&batch["groups"]).iter().map(|group| group["count"].as_u64().unwrap()).collect(), unreadable.collect())
}

#[test]
fn a_dump_that_shrinks_costs_only_itself() {
    for jobs in [1, 4] {
        let lab = with_cores();
        let script = format!(
            "SHORTEN=dumps/core.2 KEEP=0 LD_PRELOAD=./shorten.so {CUDACORE} batch dumps -j {jobs} --format json"
        );
        let batch = serde_json::from_str(&lab.run(&script)).unwrap();
        assert_eq!(counts(&batch), (vec![2], vec!["dumps/core.2"]));
    }
}

#[test]
fn nothing_is_reported_from_bytes_that_are_gone() {
    // The last case raises no signal: the rest of a page just turns to zeros.
    for (file, keep) in [("dumps/core.1", "16384"), ("dumps/core.1", "$(($(stat -c %s dumps/core.1) - 9))")] {
        let show = format!("SHORTEN={file} KEEP={keep} LD_PRELOAD=./shorten.so {CUDACORE} show dumps/core.1");
        let output = with_cores().run(&format!("{show} 2>&1 || echo status $?"));
        assert_contains(&output, &format!("{file}: another process shortened"));
        assert!(output.ends_with("status 2\n") && output.lines().count() == 2, "{output}");
    }
}

#[test]
fn a_program_that_shrinks_after_it_was_opened_gives_an_error() {
    let lab = with_cores();
    let crash = Inspector::new(Files::default()).unwrap().open(&[lab.path("dumps/core.1")]).unwrap();
    lab.run("truncate -s 0 app");
    assert_contains(&crash.report(&View::default()).unwrap_err().to_string(), "another process shortened app");
}

/// Runs a script while `small` is a file system of that size.
fn with_small_disk(lab: &Lab, size: &str, script: &str) -> String {
    lab.write("inside.sh", format!("mount -t tmpfs -o size={size} none small\n{script}"));
    lab.run("unshare -Urm sh -e inside.sh")
}

#[test]
fn room_to_unpack_one_dump_is_enough_for_any_number_of_jobs() {
    let lab = with_cores();
    // These bytes neither pack nor pass for a tensor's, so all beyond the first 32 MiB go to disk.
    let noise = "import os, sys; sys.stdout.buffer.writelines(bytes(8) + os.urandom(4088) for _ in range(90 << 8))";
    lab.run(&format!("python3 -c '{noise}' >noise"));
    lab.run(
        "cat dumps/core.1 noise | zstd -1 >large; rm dumps/*; for n in $(seq 8); do cp large dumps/core.$n.zst; done",
    );
    let batch = |size| {
        let output = with_small_disk(&lab, size, &format!("TMPDIR=small {CUDACORE} batch dumps -j 8 --format json"));
        serde_json::from_str::<Value>(&output).unwrap()
    };
    assert_eq!(counts(&batch("70m")), (vec![8], vec![]));
    let too_small = batch("40m");
    assert_eq!(counts(&too_small).1.len(), 8);
    assert_contains(too_small["unreadable"][0]["reason"].as_str().unwrap(), "point TMPDIR at a larger disk");
}

#[test]
fn a_full_disk_keeps_the_old_report() {
    let script = format!(
        "{CUDACORE} show dumps/core.1 -o small/crash.json; cp small/crash.json before; cat /dev/zero >small/rest 2>&- || true
        {CUDACORE} batch dumps -o small/crash.json 2>&1 || echo status $?; cmp before small/crash.json; ls -A small"
    );
    let output = with_small_disk(&with_cores(), "256k", &script);
    assert_contains(&output, "No space left on device");
    assert!(output.ends_with("status 2\ncrash.json\nrest\n"), "{output}");
}
