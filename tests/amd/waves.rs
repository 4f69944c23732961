//! Finding every wave in the save areas, and grouping them.

use serde_json::{Value, json};

use crate::builder::{Core, Dump, SAVE_AREA, Stop, Wave, longs, put, words};
use crate::callers::leaf_trap;
use crate::facts::{TARGETS, VERBOSE_FRAMES, object};
use crate::support::{self, assert_contains, blamed, frames, list, warnings};

/// The state, lane count and innermost frame of each group.
fn groups(report: &Value) -> Vec<(&str, u64, String)> {
    let on_gpu = list(&report["threads"]).iter().filter(|thread| thread["id"].as_str().unwrap().starts_with("gpu:"));
    on_gpu.map(|it| (it["state"].as_str().unwrap(), it["count"].as_u64().unwrap(), frames(it).remove(0))).collect()
}

/// Six workgroups of four waves, spread over the dies. The last wave has trapped.
fn busy(target: &'static str) -> Core {
    let object = object("traps", target, "O2");
    let mut core = Core::trapped(object, "verbose_kernel");
    let (trapped, pc) = (core.waves.remove(0), object.site("load_kernel", "after_loads", 0).pc);
    for (group, number) in (0..6).flat_map(|group| (0..4).map(move |number| (group, number))) {
        let wave = if (group, number) == (5, 3) {
            trapped.clone()
        } else {
            Wave { exec: u64::MAX, ..Wave::at(pc, Stop::Running) }
        };
        core.waves.push(Wave { group: [group, 0, 0], number, die: group % core.dies, ..wave });
    }
    core
}

#[test]
fn every_wave_is_found_and_the_faulting_ones_come_first() {
    let wave64 = ["gfx1030", "gfx1100", "gfx1200"].map(|target| Core { wave64: true, ..busy(target) });
    for core in TARGETS.map(busy).into_iter().chain(wave64) {
        let (target, report) = (core.object.target, core.report());
        let expected = [
            ("stopped by an assert trap", 2, VERBOSE_FRAMES[0].to_owned()),
            ("running", 23 * core.lanes() as u64, core.object.site("load_kernel", "after_loads", 0).frames().remove(0)),
        ];
        assert_eq!(groups(&report), expected, "{target}");
        assert_eq!(report["crash"]["thread"], format!("gpu:5,0,0/{},0,0", 3 * core.lanes() + 5));
        assert_eq!(warnings(&report, "corrupt_control_stack"), [""; 0], "{target}");
    }
}

/// The area is written out here by its offsets, without the builder.
#[test]
fn a_literal_gfx942_save_area_is_read() {
    let object = object("traps", "gfx942", "O2");
    let mut area = vec![0; 0x2480];
    put(&mut area, 0, b"\xec\x0f\x00\x00\x14\x00\x00\x00\x80\x24\x00\x00\x80\x14\x00\x00");
    put(&mut area, 0xfec, b"\xff\xff\xff\xff\x00\x00\x00\x00\x80\x02\x00\x81\x00\x00\x02\x00\x01\x00\x01\x00");
    // The first wave runs in lane 0. The second has trapped in lane 33.
    put(&mut area, 0x21c0 + 4, longs(&[object.site("load_kernel", "after_loads", 0).pc, 1]));
    put(&mut area, 0x2200 + 32, words(&[4, 0, 0, 0]));
    put(&mut area, 0x1940, words(&[111]));
    put(&mut area, 0x2140 + 4, words(&[222]));
    put(&mut area, 0x1880 + 4, longs(&[object.trap("verbose_kernel").pc + 4, 1 << 33]));
    put(&mut area, 0x18c0 + 24, words(&[0x4400_0000, 0, 4, 0, 0, 0x8000_0001]));
    put(&mut area, 0x1000 + 7 * 256 + 33 * 4, words(&[333]));
    put(&mut area, 0x1800 + 25 * 4, words(&[444]));
    put(&mut area, 0x2240 + 508, words(&[555]));
    let mut dump = Core::new(object, "verbose_kernel", Vec::new()).dump();
    *dump.area(0) = area;

    let report = dump.report();
    assert_eq!(
        (frames(blamed(&report)), &report["crash"]["thread"]),
        (VERBOSE_FRAMES.map(String::from).into(), &json!("gpu:4,0,0/97,0,0"))
    );
    assert_eq!(warnings(&report, "corrupt_control_stack"), [""; 0]);
    let registers = |id: &str| {
        let report = support::json(&[&"show", &dump.merged(), &"--registers", &"--thread", &id]);
        let thread = list(&report["threads"]).iter().find(|thread| thread["id"] == id).unwrap();
        let all = list(&thread["frames"][0]["registers"]).iter().map(|it| format!("{}={}", it["name"], it["value"]));
        let all: Vec<_> = all.map(|text| text.replace('"', "")).filter(|text| text.starts_with(['s', 'v'])).collect();
        // 26 scalar and 8 vector registers, with STATUS and VCC.
        assert_eq!(all.len(), 36);
        all.into_iter().filter(|text| !text.ends_with("=0x0")).collect::<Vec<_>>()
    };
    assert_eq!(registers("gpu:4,0,0/0,0,0"), ["s1=0xde", "v0=0x6f"]);
    assert_eq!(registers("gpu:4,0,0/97,0,0"), ["s25=0x1bc", "v7=0x14d"]);
}

#[track_caller]
fn assert_corrupt(dump: &Dump, running_waves: u64) {
    let report = dump.report();
    assert_contains(&warnings(&report, "corrupt_control_stack")[0], "queue 7, XCC 0,");
    assert_eq!(frames(blamed(&report)), VERBOSE_FRAMES);
    assert_eq!(groups(&report)[1..], [("running", running_waves * 64, "load_kernel:43".to_owned())]);
}

#[test]
fn a_corrupt_control_stack_costs_only_its_own_waves() {
    // Die 0 has eight waves, whose words end at 0x1000 and follow the state word.
    let (first_wave, state) = (0x1000 - 8 * 4, 0x1000 - 9 * 4);
    let damaged = |offset: usize, word: u32| {
        let mut dump = busy("gfx942").dump();
        put(dump.area(0), offset, words(&[word]));
        dump
    };
    assert_corrupt(&damaged(state, 0), 15);
    assert_corrupt(&damaged(state, 0x8100_0280), 15);
    assert_corrupt(&damaged(first_wave + 3 * 4, 0xbfff_ffff), 18);
    assert_corrupt(&damaged(first_wave + 7 * 4, 1 << 30), 22);
    assert_corrupt(&damaged(4, 0xffff_fff0), 23);
    assert_corrupt(&damaged(0, 0xffff_fff0), 15);
}

#[test]
fn a_save_area_that_is_not_in_the_dump_is_reported() {
    let mut dump = busy("gfx942").dump();
    dump.host.remove(&SAVE_AREA);
    let report = dump.report();
    assert_contains(&warnings(&report, "truncated")[0], "saved waves");
    assert_eq!(frames(blamed(&report)), VERBOSE_FRAMES);
}

/// For a time, the runtime wrote the bytes of die 0's waves as the size of each die's part.
#[test]
fn the_waves_of_every_die_are_found_when_the_note_has_the_wrong_size() {
    let (mut dump, expected) = (busy("gfx942").dump(), busy("gfx942").report());
    let used = u32::from_le_bytes(dump.area(0)[12..16].try_into().unwrap());
    for size in [used, 0] {
        let last_queue = dump.note.len() - 64;
        put(&mut dump.note, last_queue + 56, words(&[size]));
        let report = dump.report();
        assert_eq!(report["crash"]["thread"], "gpu:5,0,0/197,0,0");
        assert_eq!([&report["threads"], &report["warnings"]], [&expected["threads"], &expected["warnings"]]);
    }
}

#[test]
fn a_packet_that_a_later_launch_has_replaced_gives_no_grid() {
    let object = object("traps", "gfx90a", "O2");
    let cores = [(Core::trapped(object, "verbose_kernel"), "verbose_kernel"), (leaf_trap(object), "leaf_kernel")];
    for (core, kernel) in cores {
        let crash = Core { kernel: "load_kernel", ..core }.report()["crash"].take();
        assert_eq!([&crash["gpu"]["kernel"], &crash["thread"]], [kernel, "gpu:wave0/lane5"]);
        assert_eq!([&crash["gpu"]["block"], &crash["gpu"]["grid"]], [&json!([2, 0, 0]), &Value::Null]);
    }
}

#[test]
fn launches_are_told_apart_and_every_id_can_be_chosen() {
    let mut core = Core::trapped(object("traps", "gfx1030", "O2"), "verbose_kernel");
    let first = core.waves[0].clone();
    // The third claims the place of the first.
    core.waves.extend([Wave { packet: 9, ..first.clone() }, first]);
    let (dump, report) = (core.dump(), core.report());
    let ids: Vec<_> = list(&report["threads"]).iter().map(|thread| thread["id"].as_str().unwrap()).collect();
    assert_eq!(ids, ["gpu:grid0/2,0,0/37,0,0", "gpu:grid1/2,0,0/37,0,0", "gpu:wave2/lane5", "4242"]);
    for id in ids {
        let report = support::json(&[&"show", &dump.merged(), &"--thread", &id]);
        assert_eq!(list(&report["threads"]).iter().find(|thread| thread["shown"] == true).unwrap()["id"], id);
    }
    let inactive = support::json(&[&"show", &dump.merged(), &"--thread", &"gpu:grid0/2,0,0/32,0,0"]);
    assert_contains(&warnings(&inactive, "guessed_frames").join("\n"), "was inactive");
}
