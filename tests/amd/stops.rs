//! Stop reasons, the lanes to blame, and when the trap temporaries can be believed.

use serde_json::{Value, json};

use crate::builder::{Core, RING, Stop, Wave};
use crate::facts::{Site, TARGETS, VERBOSE_FRAMES, object};
use crate::support::{self, assert_contains, blamed, frames, warnings};

fn load_site(target: &'static str) -> Site {
    object("traps", target, "O2").site("load_kernel", "after_loads", 0)
}

fn after_load(target: &'static str, stop: Stop) -> Core {
    Core::new(object("traps", target, "O2"), "load_kernel", vec![Wave::at(load_site(target).pc, stop)])
}

fn trapped(target: &'static str) -> Core {
    Core::trapped(object("traps", target, "O2"), "verbose_kernel")
}

#[test]
fn each_reason_has_its_words_and_signal() {
    let reasons = [
        (Stop::MemoryViolation, "gpu_exception", "memory violation", "SIGSEGV"),
        (Stop::AddressError, "gpu_exception", "address error", "SIGBUS"),
        (Stop::IllegalInstruction, "gpu_exception", "illegal instruction", "SIGILL"),
        (Stop::DivisionByZero(true), "gpu_exception", "integer division by zero", "SIGFPE"),
        (Stop::Watchpoint, "gpu_exception", "watchpoint", "SIGTRAP"),
        (Stop::Trap(3), "trap", "debug trap", "SIGTRAP"),
        (Stop::Trap(7), "trap", "trap", "SIGTRAP"),
    ];
    for target in ["gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200", "gfx1250"] {
        for (stop, kind, words, signal) in reasons {
            let report = after_load(target, stop).report();
            let crash = &report["crash"];
            assert_eq!(
                [&crash["kind"], &crash["gpu"]["exception"], &crash["signal"]],
                [kind, words, signal],
                "{target}"
            );
            assert_eq!(frames(blamed(&report)), load_site(target).frames(), "{target} {stop:?}");
        }
    }
}

#[test]
fn waves_that_did_not_fault_are_not_blamed() {
    for target in ["gfx900", "gfx942", "gfx1030", "gfx1200"] {
        for stop in [Stop::Running, Stop::Halted, Stop::Interrupted, Stop::DivisionByZero(false)] {
            let mut dump = after_load(target, stop).dump();
            dump.gpu.append(&mut dump.host);
            let report = support::json(&[&"show", &dump.gpu_core()]);
            assert_eq!(frames(&report["threads"][0]), ["load_kernel:43"], "{target} {stop:?}");
            assert_eq!(report["crash"]["kind"], "snapshot", "{target} {stop:?}");
        }
    }
}

#[test]
fn a_trap_proves_its_active_lanes_guilty() {
    for target in TARGETS {
        let mut core = Core { group_size: [16, 4, 4], grid_size: [64, 18, 12], ..trapped(target) };
        core.waves[0].group = [3, 1, 2];
        let report = core.report();
        let [first, last] = if core.lanes() == 64 { [[5, 0, 1], [6, 0, 1]] } else { [[5, 2, 0], [6, 2, 0]] };
        let gpu = &report["crash"]["gpu"];
        assert_eq!([&gpu["grid"], &gpu["block_size"]], [&json!([4, 5, 3]), &json!([16, 4, 4])], "{target}");
        assert_eq!([&gpu["block"], &gpu["thread"]], [&json!([3, 1, 2]), &json!(first)], "{target}");
        assert_eq!(gpu["guilty"], json!([{"block": [3, 1, 2], "first": first, "last": last, "count": 2}]));
        assert_eq!(gpu["certainty"], "proven");
        assert_eq!(report["crash"]["thread"], format!("gpu:3,1,2/5,{},{}", first[1], first[2]));
    }
}

#[test]
fn a_workgroup_at_the_edge_of_the_grid_is_smaller() {
    let mut core = Core { group_size: [16, 16, 1], grid_size: [42, 16, 1], ..trapped("gfx90a") };
    // Workgroup 2 is 10 wide, so its third wave holds items 128 to 159.
    (core.waves[0].number, core.waves[0].exec) = (2, u64::MAX);
    let report = core.report();
    assert_eq!(report["crash"]["gpu"]["thread"], json!([8, 12, 0]));
    assert_eq!(blamed(&report)["count"], 32);
}

#[test]
fn a_memory_violation_names_a_lane_only_if_it_is_alone() {
    let mut core = after_load("gfx942", Stop::MemoryViolation);
    let gpu = core.report()["crash"]["gpu"].take();
    assert_eq!([&gpu["thread"], &gpu["certainty"], &gpu["guilty"]], [&Value::Null, &json!("unknown"), &json!([])]);
    assert_eq!(gpu["suspects"], json!([{"block": [2, 0, 0], "first": [69, 0, 0], "last": [70, 0, 0], "count": 2}]));
    core.waves[0].exec = 1 << 40;
    let gpu = core.report()["crash"]["gpu"].take();
    assert_eq!([&gpu["thread"], &gpu["certainty"]], [&json!([104, 0, 0]), &json!("inferred")]);
}

#[test]
fn garbage_in_the_temporaries_is_not_believed() {
    for target in TARGETS {
        let mut core = Core { ttmp_setup: false, ..trapped(target) };
        // The garbage in this wave's temporaries reads as a trap.
        core.waves.insert(0, after_load(target, Stop::Running).waves.remove(0));
        let report = core.report();
        assert_eq!(report["crash"]["thread"], "gpu:wave1/lane5", "{target}");
        assert_eq!(frames(blamed(&report)), VERBOSE_FRAMES, "{target}");
        assert_eq!(
            (frames(&report["threads"][1]), &report["threads"][1]["state"]),
            (load_site(target).frames(), &json!("running"))
        );
        let gpu = &report["crash"]["gpu"];
        assert_eq!([&gpu["block"], &gpu["thread"], &gpu["grid"]], [&Value::Null; 3], "{target}");
        assert_eq!(gpu["kernel"], "verbose_kernel");
        assert_contains(gpu["evidence"].as_str().unwrap(), "HSA_ENABLE_DEBUG=1");
    }
}

#[test]
fn a_place_is_known_only_where_the_hardware_recorded_it() {
    let thread = |core: Core| core.report()["crash"]["thread"].take();
    assert_eq!(thread(Core { ttmp_setup: false, always_sets_ttmps: true, ..trapped("gfx942") }), "gpu:2,0,0/69,0,0");
    for target in ["gfx90a", "gfx942"] {
        let mut core = trapped(target);
        core.waves[0].started_early = true;
        let report = core.report();
        assert_eq!(
            [&report["crash"]["thread"], &report["crash"]["gpu"]["block"]],
            [&json!("gpu:wave0/lane5"), &Value::Null]
        );
    }
    // Before ABI 10 nothing marks a wave that the handler stopped.
    assert_eq!(Core { abi: 9, ttmp_setup: false, ..trapped("gfx90a") }.report()["crash"]["trap"], Value::Null);
}

#[test]
fn without_the_packet_the_workgroup_and_kernel_are_still_known() {
    let mut dump = trapped("gfx1030").dump();
    dump.host.remove(&RING);
    let crash = dump.report()["crash"].take();
    assert_eq!([&crash["thread"], &crash["gpu"]["kernel"]], ["gpu:wave0/lane5", "verbose_kernel"]);
    assert_eq!([&crash["gpu"]["block"], &crash["gpu"]["thread"]], [&json!([2, 0, 0]), &Value::Null]);
}

#[test]
fn an_error_that_only_the_driver_saw_blames_no_wave() {
    let running = after_load("gfx90a", Stop::Running);
    for core in [Core { device_exceptions: 1 << 32, ..running.clone() }, Core { queue_exceptions: 1 << 4, ..running }] {
        let crash = core.report()["crash"].take();
        assert_eq!([&crash["kind"], &crash["gpu"]["exception"]], ["gpu_exception", "memory violation"]);
        assert_eq!(crash["thread"], "4242");
        assert_eq!([&crash["gpu"]["block"], &crash["gpu"]["thread"], &crash["location"]], [&Value::Null; 3]);
    }
}

/// Newer runtimes write zeros for the driver's errors.
#[test]
fn an_abort_by_the_runtime_is_a_crash_though_nothing_shows_its_reason() {
    let running = after_load("gfx90a", Stop::Running);
    for core in [Core { waves: Vec::new(), ..running.clone() }, running] {
        let mut dump = core.dump();
        dump.abort_in_runtime();
        let report = dump.report();
        assert_eq!([&report["crash"]["kind"], &report["crash"]["cause"]], ["abort", "gpu_runtime_abort"]);
        assert_eq!(warnings(&report, "missing_gpu_dump"), [""; 0]);
        assert_eq!(support::list(&report["threads"]).len(), 1 + core.waves.len());
        dump.gpu.append(&mut dump.host);
        let alone = support::stdout(&[&"show", &dump.gpu_core()]);
        assert!(!alone.contains("no fault"), "{alone}");
    }
}

#[test]
fn an_unknown_target_is_named_and_the_host_is_still_reported() {
    let report = Core { target_version: 130_001, ..trapped("gfx1200") }.report();
    assert_contains(&warnings(&report, "unsupported_gpu")[0], "gfx1301");
    assert_eq!([&report["crash"]["thread"], &report["crash"]["signal"]], ["4242", "SIGABRT"]);
    assert_eq!(support::list(&report["threads"]).len(), 1);
}
