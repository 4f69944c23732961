//! A job does with `--record` what it does without.

use super::{LINKED, Run, built, compile, marked, place, record, run_under, same_output};
use crate::lab::Lab;
use crate::support::{assert_contains, frames, list};

#[test]
fn the_driver_gets_the_same_arguments_and_the_job_the_same_results() {
    let lab = built();
    compile(&lab, "launches.c -DBY_LOOKUP=12080 -DCUDA_API_PER_THREAD_DEFAULT_STREAM -o per_thread");
    let forms = "plain buffered extended cooperative library_kernel reloaded refused";
    for (job, modes) in [
        ("memory", "device pitched managed pinned pinned_with_flags registered ordered pooled mapped reset"),
        ("memory", "failed_free failed_allocation"),
        ("launches", forms),
        ("per_thread", forms),
        ("graphs", "captured cloned exec_reused node kernel_node old_node own_memory"),
    ] {
        let printed = same_output(&lab, "", &format!("for mode in {modes}; do ./{job} $mode healthy; done"));
        assert_eq!(printed.matches("checksum").count(), modes.split(' ').count(), "{printed}");
    }
}

#[test]
fn programs_that_do_not_use_the_driver_run_as_usual() {
    let lab = Lab::new();
    lab.write("hello.c", "#include <stdio.h>\nint main(int count, char** words) { puts(words[0]); }");
    lab.run("musl-gcc hello.c -o musl; gcc -static hello.c -o static");
    let script = "./musl; ./static; seq 3 | sort -r | tr -d '\\n'";
    assert_eq!(same_output(&lab, "", script), "./musl\n./static\n321");
}

#[test]
fn system_calls_do_not_stop_the_job() {
    let script = "/usr/bin/time -f %w dd if=/dev/zero of=/dev/null bs=1 count=10000 status=none 2>&1";
    let waits: u32 = record(&built(), script).stdout.trim().parse().unwrap();
    assert!(waits < 1000, "{waits}");
}

#[test]
fn a_users_own_audit_library_is_still_loaded() {
    let lab = built();
    compile(&lab, "audit.c -shared -fPIC -o audit.so");
    let launcher = format!("env LD_AUDIT={}", lab.path("audit.so").display());
    assert_contains(&same_output(&lab, &launcher, "./launches plain healthy"), "audited\n");
    let run = run_under(&lab, &launcher, "--record", "./launches plain");
    assert_contains(&run.stdout, "audited\n");
    run.assert_launch("launches.c", "plain");
}

#[test]
fn a_users_own_preloaded_allocator_is_still_loaded() {
    let lab = built();
    for allocator in ["libjemalloc.so.2", "libtcmalloc_minimal.so.4"] {
        let launcher = format!("env LD_PRELOAD={allocator}");
        let script = format!("./launches plain healthy; grep -q {allocator} /proc/self/maps");
        assert_contains(&same_output(&lab, &launcher, &script), "plain: checksum");
        run_under(&lab, &launcher, "--record", "./launches plain").assert_launch("launches.c", "plain");
    }
}

#[test]
fn programs_with_sanitizers_start_and_are_recorded() {
    let lab = built();
    for sanitizer in ["address", "leak", "thread", "undefined"] {
        compile(&lab, &format!("launches.c -fsanitize={sanitizer} {LINKED} -o {sanitizer}"));
        // The job frees nothing, and ThreadSanitizer cannot start with every layout of the address space.
        let job = format!("LSAN_OPTIONS=detect_leaks=0 setarch -R ./{sanitizer} plain");
        assert_contains(&same_output(&lab, "", &format!("{job} healthy")), "plain: checksum");
        record(&lab, &job).assert_launch("launches.c", "plain");
    }
}

#[test]
fn a_job_runs_as_usual_without_room_for_its_record() {
    let lab = built();
    lab.write("small.sh", "mkdir -p dumps; mount -t tmpfs -o size=1m none dumps; exec \"$@\"");
    // This mode fills the ring, so it would touch pages that the disk lacks.
    for (launcher, limit) in [("", "ulimit -f 100;"), ("unshare -Urm sh -e small.sh", "")] {
        assert_contains(&same_output(&lab, launcher, &format!("{limit} ./launches late healthy")), "late: checksum");
    }
}

fn stacks(run: &Run) -> Vec<Vec<String>> {
    list(&run.report()["threads"]).iter().map(frames).collect()
}

#[test]
fn a_hang_in_the_driver_has_the_same_signature_and_frames() {
    let lab = built();
    let [without, with] =
        ["--timeout 2s", "--timeout 2s --record"].map(|options| run_under(&lab, "", options, "exec ./launches hang"));
    assert_eq!((with.status, without.status), (Some(124), Some(124)));
    assert_eq!(place(&with.crash()["location"]), marked("launches.c", "hang"), "{}", with.context());
    assert_eq!(with.crash()["signature"].as_str().unwrap(), without.crash()["signature"].as_str().unwrap());
    assert_eq!(stacks(&with), stacks(&without));
}

#[test]
fn a_fault_has_the_same_signature() {
    let lab = built();
    let (without, with) = (run_under(&lab, "", "", "./memory device"), record(&lab, "./memory device"));
    assert_eq!(with.crash()["signature"].as_str().unwrap(), without.crash()["signature"].as_str().unwrap());
}
