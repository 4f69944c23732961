//! The PC after `s_trap 2`, under both trap handlers.

use serde_json::{Value, json};

use crate::builder::{BIAS, Core, Stop, Wave, put};
use crate::facts::{Object, VERBOSE_FRAMES, every_build, object};
use crate::support::{assert_contains, blamed, frames, stdout, warnings};

/// Where each handler leaves the PC, from the trap.
const OLD_HANDLER: u64 = 4;
const NEW_HANDLER: u64 = 0;

fn verbose_trap(object: Object, handler: u64) -> Core {
    Core::new(object, "verbose_kernel", vec![Wave::at(object.trap("verbose_kernel").pc + handler, Stop::Trap(2))])
}

#[track_caller]
fn assert_verbose_trap(core: &Core, pc: u64, rewound: bool) {
    let (report, object) = (core.report(), core.object);
    let crash = &report["crash"];
    assert_eq!(frames(blamed(&report)), VERBOSE_FRAMES, "{object:?}");
    assert_eq!(blamed(&report)["frames"][0]["pc"], format!("{pc:#x}"), "{object:?}");
    assert_eq!(blamed(&report)["frames"][0]["trust"], "context");
    assert_eq!(crash["pc_rewound"], rewound, "{object:?}");
    assert_eq!(crash["summary"], "check verbose: This is verbose trap!");
    assert_eq!(crash["trap"], json!({"category": "check verbose", "message": "This is verbose trap!"}));
    assert_eq!([&crash["kind"], &crash["signal"], &crash["gpu"]["exception"]], ["trap", "SIGABRT", "assert trap"]);
    assert_eq!([&crash["gpu"]["kernel"], &crash["gpu"]["device"]], ["verbose_kernel", object.target]);
    assert_eq!([&crash["location"]["function"], &crash["location"]["file"]], ["inner_check", "/src/traps.hip"]);
    assert_eq!(crash["location"]["line"], 6);
    assert_eq!(warnings(&report, "ambiguous_trap"), [""; 0]);
    assert_eq!(warnings(&report, "callers_lost"), [""; 0]);
}

/// Fails without the rewind.
#[test]
fn the_old_handlers_pc_is_moved_back_to_the_trap() {
    for object in every_build("traps") {
        assert_eq!(object.trap("verbose_kernel").frames(), VERBOSE_FRAMES);
        assert_verbose_trap(&verbose_trap(object, OLD_HANDLER), object.trap("verbose_kernel").pc, true);
    }
}

/// Fails if the rewind is unconditional.
#[test]
fn the_new_handlers_pc_stays_on_the_trap() {
    for object in every_build("traps") {
        assert_verbose_trap(&verbose_trap(object, NEW_HANDLER), object.trap("verbose_kernel").pc, false);
    }
}

#[test]
fn gfx11_waves_are_parked_only_from_abi_9() {
    let object = object("traps", "gfx1100", "O2");
    for (abi, handler) in [(8, OLD_HANDLER), (8, NEW_HANDLER), (9, OLD_HANDLER), (11, NEW_HANDLER)] {
        let core = Core { abi, ..verbose_trap(object, handler) };
        assert_eq!(core.parks(), abi >= 9);
        assert_verbose_trap(&core, object.trap("verbose_kernel").pc, handler == OLD_HANDLER);
    }
}

#[test]
fn the_gfx11_halt_loop_is_a_trap_that_needs_no_rewind() {
    for level in ["O0", "O2"] {
        let object = object("traps", "gfx1100", level);
        let pc = object.site("verbose_kernel", "after_halts", 0).pc;
        for (stop, ttmp_setup) in [(Stop::Halted, true), (Stop::Halted, false), (Stop::Interrupted, true)] {
            let core = Core { ttmp_setup, ..Core::new(object, "verbose_kernel", vec![Wave::at(pc, stop)]) };
            assert_verbose_trap(&core, pc, false);
        }
    }
}

#[test]
fn no_other_stop_is_rewound_or_given_the_message() {
    let object = object("traps", "gfx90a", "O0");
    let trap = object.trap("verbose_kernel").pc;
    let stops = [Stop::Running, Stop::Interrupted, Stop::MemoryViolation, Stop::Trap(1), Stop::Trap(3), Stop::Trap(7)];
    let with_stale_id = Wave { stale_trap_id: 2, ..Wave::at(trap + 4, Stop::IllegalInstruction) };
    let waves = stops.into_iter().flat_map(|stop| [Wave::at(trap, stop), Wave::at(trap + 4, stop)]);
    for wave in waves.chain([with_stale_id]) {
        let (pc, stop) = (wave.pc, wave.stop);
        let report = Core::new(object, "verbose_kernel", vec![wave]).report();
        let threads = report["threads"].as_array().unwrap();
        let frame = &threads.iter().find(|thread| thread["id"] == "gpu:2,0,0/69,0,0").unwrap()["frames"][0];
        assert_eq!(frame["pc"], format!("{pc:#x}"), "{stop:?}");
        assert!(!frame["function"].as_str().unwrap().contains("trap_msg"), "{stop:?}");
        assert_eq!([&report["crash"]["pc_rewound"], &report["crash"]["trap"]], [&Value::Null; 2], "{stop:?}");
    }
}

#[test]
fn adjacent_traps_are_ambiguous_and_both_messages_are_shown() {
    let object = object("adjacent", "gfx942", "O2");
    let report = Core::trapped(object, "pair_kernel").report();
    assert_eq!(report["crash"]["summary"], "check low: Too low");
    let warning = &warnings(&report, "ambiguous_trap")[0];
    assert_contains(warning, "check low: Too low");
    assert_contains(warning, "check high: Too high");
}

#[test]
fn another_wave_settles_adjacent_traps() {
    let object = object("adjacent", "gfx1030", "O2");
    let [low, high] = [0, 1].map(|index| object.site("pair_kernel", "traps", index).pc);
    assert_eq!(low + 4, high);
    // The first wave's PC is between the traps under either handler.
    for (witness, summary, rewound) in [(high + 4, "check low: Too low", true), (low, "check high: Too high", false)] {
        let waves = vec![Wave::at(high, Stop::Trap(2)), Wave { group: [9, 0, 0], ..Wave::at(witness, Stop::Trap(2)) }];
        let report = Core::new(object, "pair_kernel", waves).report();
        assert_eq!((&report["crash"]["summary"], &report["crash"]["pc_rewound"]), (&json!(summary), &json!(rewound)));
        assert_eq!(warnings(&report, "ambiguous_trap"), [""; 0]);
    }
}

#[test]
fn merged_traps_have_no_message_and_the_report_says_how_to_get_one() {
    let report = Core::trapped(object("merged", "gfx1200", "O2"), "pair_kernel").report();
    assert_eq!((&report["crash"]["kind"], &report["crash"]["trap"]), (&json!("trap"), &Value::Null));
    assert_eq!(frames(blamed(&report)), ["pair_kernel:?"]);
    assert_contains(&warnings(&report, "merged_traps")[0], "-enable-tail-merge=false");
}

#[test]
fn a_trap_id_with_no_trap_instruction_is_not_rewound() {
    let object = object("traps", "gfx942", "O2");
    let pc = object.site("load_kernel", "after_loads", 0).pc;
    let report = Core::new(object, "load_kernel", vec![Wave::at(pc, Stop::Trap(2))]).report();
    assert_eq!(blamed(&report)["frames"][0]["pc"], format!("{pc:#x}"));
    assert_eq!(report["crash"]["pc_rewound"], false);
    assert_contains(&warnings(&report, "ambiguous_trap")[0], "no trap instruction");
}

#[test]
fn the_code_object_stands_in_for_code_that_the_dump_lacks() {
    let mut dump = verbose_trap(object("traps", "gfx90a", "O2"), OLD_HANDLER).dump();
    dump.gpu.remove(&BIAS);
    assert_eq!(frames(blamed(&dump.report())), VERBOSE_FRAMES);
}

#[test]
fn without_any_code_the_pc_is_marked_uncertain() {
    let core = verbose_trap(object("traps", "gfx90a", "O2"), OLD_HANDLER);
    let mut dump = Core { uri: Some("file:///gone/app.co".into()), ..core }.dump();
    dump.gpu.remove(&BIAS);
    let report = dump.report();
    assert_eq!((&report["crash"]["signal"], &report["crash"]["pc_rewound"]), (&json!("SIGABRT"), &json!(false)));
    assert_contains(&warnings(&report, "ambiguous_trap")[0], "may be 4 bytes");
    assert_contains(&warnings(&report, "missing_file").join("\n"), "/gone/app.co");
}

#[test]
fn a_literal_that_looks_like_a_trap_is_ambiguous_too() {
    let object = object("traps", "gfx90a", "O0");
    let mut dump = verbose_trap(object, NEW_HANDLER).dump();
    let before = object.trap("verbose_kernel").pc - 4 - BIAS;
    put(dump.gpu.get_mut(&BIAS).unwrap(), before as usize, [0x02, 0x00, 0x92, 0xbf]);
    assert_contains(&warnings(&dump.report(), "ambiguous_trap")[0], "This is verbose trap!");
}

#[test]
fn the_text_shows_the_message_frame_and_the_rewind() {
    let text = |handler| stdout(&[&"show", &verbose_trap(object("traps", "gfx90a", "O0"), handler).dump().merged()]);
    let (old, new) = (text(OLD_HANDLER), text(NEW_HANDLER));
    assert_contains(&old, "#0  __clang_trap_msg$check verbose$This is verbose trap!");
    assert_contains(&old, "SIGABRT");
    assert_contains(&old, "rewound");
    assert!(!new.contains("rewound"), "{new}");
}
