//! What gfx1250 adds: the extended dispatch packet, clusters, and 1,024 vector registers.

use serde_json::{Value, json};

use crate::builder::{Core, Dump, RING, Stop, Wave, put, words};
use crate::facts::object;
use crate::support::{self, assert_contains, blamed, frames, list};
use crate::variables::{LANE, set_variable, shown};

fn trapped(target: &'static str) -> Core {
    Core::trapped(object("traps", target, "O2"), "verbose_kernel")
}

/// Overwrites a part of the packet that `Wave::at` names.
fn change_packet(dump: &mut Dump, offset: usize, bytes: &[u8]) {
    put(dump.host.get_mut(&RING).unwrap(), 3 * 64 + offset, bytes);
}

fn launch(report: &Value) -> Value {
    json!([report["crash"]["gpu"]["grid"], report["crash"]["gpu"]["block_size"], report["crash"]["thread"]])
}

/// The bytes are those of `hsa_amd_ext_kernel_dispatch_packet_t`, written without the builder.
#[test]
fn an_extended_packet_is_read_whatever_is_left_of_its_header() {
    // As submitted, in formats 3 and 4; marked invalid; and with the whole first word replaced.
    for header in [[0, 0x15, 3, 1], [0, 0x15, 4, 1], [1, 0, 3, 1], [1, 0, 4, 3], [1, 0, 0, 0]] {
        for (target, thread) in [("gfx1250", "gpu:2,0,0/37,0,0"), ("gfx942", "gpu:2,0,0/69,0,0")] {
            let mut dump = trapped(target).dump();
            change_packet(&mut dump, 0, &header);
            change_packet(&mut dump, 12, b"\x10\x00\x00\x00\x01\x00\x01\x00\x01\x01\x01\x7f");
            assert_eq!(launch(&dump.report()), json!([[16, 1, 1], [256, 1, 1], thread]), "{target} {header:?}");
        }
    }
}

#[test]
fn a_standard_packet_of_three_dimensions_is_not_taken_for_an_extended_one() {
    for kind in [1, 2] {
        let mut dump = Core { cluster_size: None, grid_size: [1024, 70_000, 3], ..trapped("gfx1250") }.dump();
        change_packet(&mut dump, 0, &[kind, 0, 3, 0]);
        assert_eq!(launch(&dump.report()), json!([[4, 70_000, 3], [256, 1, 1], "gpu:2,0,0/37,0,0"]));
    }
}

#[test]
fn a_packet_of_another_kind_is_no_launch() {
    // A barrier on a value, and an agent's dispatch.
    for header in [[0, 0, 2, 0], [4, 0, 3, 0]] {
        let mut dump = Core { cluster_size: None, ..trapped("gfx1250") }.dump();
        change_packet(&mut dump, 0, &header);
        assert_eq!(launch(&dump.report()), json!([null, null, "gpu:wave0/lane5"]));
    }
}

#[test]
fn a_grid_can_have_more_than_2_to_the_32_work_items() {
    let mut core = trapped("gfx1250");
    core.waves[0].group = [30_000_000, 0, 0];
    let mut dump = core.dump();
    change_packet(&mut dump, 12, &words(&[40_000_000]));
    assert_eq!(launch(&dump.report()), json!([[40_000_000, 1, 1], [256, 1, 1], "gpu:30000000,0,0/37,0,0"]));
}

fn clustered() -> Core {
    let mut core = Core { cluster_size: Some([4, 2, 2]), grid_size: [256 * 12, 6, 4], ..trapped("gfx1250") };
    let first = Wave { group: [11, 4, 3], ..core.waves.remove(0) };
    core.waves = vec![first.clone(), Wave { group: [9, 5, 3], ..first }];
    core
}

#[test]
fn workgroups_of_one_cluster_have_their_own_places() {
    let (dump, chosen) = (clustered().dump(), "gpu:9,5,3/38,0,0");
    let report = dump.report();
    assert_eq!(launch(&report), json!([[12, 6, 4], [256, 1, 1], "gpu:11,4,3/37,0,0"]));
    let guilty: Vec<_> = list(&report["crash"]["gpu"]["guilty"]).iter().map(|range| &range["block"]).collect();
    assert_eq!(json!(guilty), json!([[11, 4, 3], [9, 5, 3]]));
    let report = support::json(&[&"show", &dump.merged(), &"--thread", &chosen]);
    assert_eq!(list(&report["threads"]).iter().find(|thread| thread["shown"] == true).unwrap()["id"], chosen);
}

#[test]
fn only_the_packet_tells_whether_a_wave_is_in_a_cluster() {
    // The temporaries name cluster (2,2,1), and a place in it that an earlier wave may have left.
    let mut dump = clustered().dump();
    change_packet(&mut dump, 20, &[1, 1, 1]);
    assert_eq!(dump.report()["crash"]["gpu"]["block"], json!([2, 2, 1]));
    dump.host.remove(&RING);
    let gpu = dump.report()["crash"]["gpu"].take();
    assert_eq!(gpu["block"], Value::Null);
    assert_contains(gpu["evidence"].as_str().unwrap(), "packet is not in the dump");

    let mut plain = trapped("gfx1250").dump();
    plain.host.remove(&RING);
    assert_eq!(plain.report()["crash"]["gpu"]["block"], json!([2, 0, 0]));
}

fn wide_wave(pc: u64) -> Wave {
    Wave { vectors: vec![[0; 64]; 1024], ..Wave::at(pc, Stop::Trap(2)) }
}

#[test]
fn variables_and_registers_are_read_from_all_four_banks() {
    let object = object("wide", "gfx1250", "O2");
    let (mut core, trap) = (Core::new(object, "wide_kernel", Vec::new()), object.trap("wide_kernel"));
    let (mut wave, names) = (wide_wave(trap.pc), ["first", "second", "third", "fourth"]);
    for (name, value) in names.into_iter().zip(11..) {
        set_variable(&core, &mut wave, &trap, &format!("wide_kernel.{name}"), &words(&[value]));
    }
    wave.vectors[1023][LANE] = 15;
    core.waves.push(wave);
    let report = support::json(&[&"show", &core.dump().merged(), &"--locals", &"--registers"]);
    assert_eq!(names.map(|name| shown(&report, 0, name)), ["11", "12", "13", "14"]);
    let registers = list(&blamed(&report)["frames"][0]["registers"]).iter();
    let set = registers.filter(|it| it["name"].as_str().unwrap().starts_with('v') && it["value"] != "0x0");
    // As `llvm-objdump` names the targets of the four loads.
    assert_eq!(set.map(|it| &it["name"]).collect::<Vec<_>>(), ["v1", "v282", "v563", "v844", "v1023"]);
}

#[test]
fn a_return_address_is_found_in_a_high_register() {
    let object = object("wide", "gfx1250", "O2");
    let halves = |function: &str| {
        let address = object.site(function, "returns", 0).pc;
        [address as u32, (address >> 32) as u32]
    };
    let mut wave = wide_wave(object.trap("stop").pc);
    wave.scalars[30..32].copy_from_slice(&halves("crowded"));
    // `crowded` writes `v1 /*v257*/`. The real v1 holds another address that follows a call.
    wave.vectors[257][..2].copy_from_slice(&halves("crowded_kernel"));
    wave.vectors[1][..2].copy_from_slice(&halves("crowded"));
    let report = Core::new(object, "crowded_kernel", vec![wave]).report();
    assert_eq!(frames(blamed(&report)), ["stop:10", "crowded:17", "crowded_kernel:37"]);
}
