//! What a report says when there is no record.

use super::{built, files, run_under};
use crate::support::assert_contains;

#[test]
fn a_report_that_lacks_the_cause_suggests_a_record() {
    let lab = built();
    let run = run_under(&lab, "", "", "./memory device");
    assert!(run.crash()["launch"].is_null() && run.crash()["allocation"].is_null(), "{}", run.context());
    assert!(run.warns("record_suggested") && !run.warns("not_recorded"), "{}", run.context());
    assert_eq!(files(&lab, ".record"), Vec::<String>::new());
}

#[test]
fn a_crash_that_could_not_be_recorded_says_so() {
    let lab = built();
    lab.write("small.sh", "mkdir -p dumps; mount -t tmpfs -o size=8m none dumps; exec \"$@\"");
    // Both limits leave room for the dumps, but not for a record.
    for (launcher, script) in [
        ("", "env -u LD_PRELOAD ./memory device"),
        ("", "ulimit -f 8192; ./memory device"),
        ("unshare -Urm sh -e small.sh", "./memory device"),
    ] {
        let run = run_under(&lab, launcher, "--record", script);
        assert_eq!(run.crash()["gpu"]["kernel"], "add", "{}", run.context());
        assert!(run.crash()["launch"].is_null(), "{}", run.context());
        assert!(run.warns("not_recorded") && !run.warns("record_suggested"), "{}", run.context());
        assert_contains(&run.stderr, "was not recorded");
    }
}
