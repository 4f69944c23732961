//! AMD cores among others.

use std::fs;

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

#[test]
fn a_gpu_dump_is_paired_with_the_core_that_it_is_named_after() {
    let dump = Core::trapped(object("traps", "gfx90a", "O2"), "verbose_kernel").dump();
    let (host, gpu) = (fs::read(dump.host_core()).unwrap(), fs::read(dump.gpu_core()).unwrap());
    let packed = zstd::encode_all(&gpu[..], 1).unwrap();
    let names = [
        ("core", "core.gpu", &gpu),
        ("core", "core.gpu.zst", &packed),
        ("core.4242", "core.4242.gpu", &gpu),
        ("app-node7.core", "app-node7.core.gpu", &gpu),
    ];
    for (index, (core_name, gpu_name, contents)) in names.into_iter().enumerate() {
        let write = |name: &str, bytes: &[u8]| dump.write(&format!("{index}/{name}"), bytes);
        let pair = [write(core_name, &host), write(gpu_name, contents)];
        // This one has the same PID, and shares as many words with the GPU dump's name.
        write(&format!("old-{core_name}"), &host);
        let batch = json(&[&"batch", &pair[0].parent().unwrap()]);
        let trap =
            list(&batch["groups"]).iter().find(|group| group["signature"] == dump.report()["crash"]["signature"]);
        assert_eq!(trap.map(|group| &group["dumps"]), Some(&serde_json::json!(pair)), "{gpu_name}");
    }
}
