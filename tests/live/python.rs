//! A real program that is stripped and optimised: Debian's Python.

use crate::gdb;
use crate::programs::{build, frame_of, show};
use crate::support::list;

#[test]
fn every_thread_has_gdbs_frames() {
    let lab = build("");
    let core = lab.crash("/usr/bin/python3 abort_in_c.py", "python.core");
    let report = show(&core, &[]);
    assert_eq!(report["crash"]["kind"], "abort");
    assert_eq!(list(&report["threads"]).len(), 4);
    assert_eq!(frame_of(&report, "ffi_call")["trust"], "cfi");
    gdb::assert_same_frames(&report, &gdb::stacks(&lab, "/usr/bin/python3", &core));
}
