//! AMD cores among others.

use crate::builder::Core;
use crate::facts::object;
use crate::support::{json, list};

#[test]
fn a_pair_is_one_crash_and_builds_of_one_trap_are_one_group() {
    let [optimised, plain] = [("gfx90a", "O2"), ("gfx942", "O0")]
        .map(|(target, level)| Core::trapped(object("traps", target, level), "verbose_kernel").dump());
    let files = [optimised.host_core(), optimised.gpu_core(), plain.gpu_core(), plain.host_core()];
    let batch = json(&[&"batch", &files[0], &files[1], &files[2], &files[3]]);
    let [group] = list(&batch["groups"]) else { panic!("{batch}") };
    assert_eq!((&group["count"], list(&group["dumps"]).len()), (&2.into(), 4));
    assert_eq!(group["signature"], plain.report()["crash"]["signature"]);
}
