//! Callers, by the prologue where clang gives no unwind rules, and by rules like those of AMD's compiler.

use serde_json::Value;

use crate::builder::{Core, HEAP, SCRATCH, Stop, Wave, longs, words};
use crate::facts::{Object, every_build, object};
use crate::machine::Machine;
use crate::support::{self, assert_contains, blamed, frames, list, warnings};
use crate::variables::{LANE, set_variable, shown};

const ALL: u64 = u64::MAX;

pub fn leaf_trap(object: Object) -> Core {
    let core = Core::new(object, "leaf_kernel", Vec::new());
    let (trap, mut machine) = (object.trap("leaf_check"), Machine::start(&core, ALL));
    set_variable(
        &core,
        &mut machine.wave,
        &object.site("leaf_kernel", "returns", 0),
        "leaf_kernel.seed",
        &words(&[41]),
    );
    set_variable(
        &core,
        &mut machine.wave,
        &object.site("leaf_kernel", "returns", 0),
        "leaf_kernel.data",
        &longs(&[HEAP]),
    );
    machine.call_from("leaf_kernel", 0);
    machine.run("leaf_check", "prologue", trap.pc);
    set_variable(&core, &mut machine.wave, &trap, "leaf_check.value", &words(&[-9_i32 as u32]));
    set_variable(&core, &mut machine.wave, &trap, "leaf_check.origin", &longs(&[HEAP]));
    machine.diverge(1 << LANE);
    Core { waves: vec![machine.stopped(trap.pc + 4, Stop::Trap(2))], ..core.clone() }
}

#[test]
fn a_leaf_function_returns_through_s30() {
    for object in every_build("traps") {
        let report = support::json(&[&"show", &leaf_trap(object).dump().merged(), &"--locals"]);
        let expected = [object.trap("leaf_check").frames(), vec!["leaf_kernel:27".to_owned()]].concat();
        assert_eq!(frames(blamed(&report)), expected, "{object:?}");
        assert_eq!(blamed(&report)["frames"][2]["trust"], "recorded");
        assert_eq!([shown(&report, 1, "value"), shown(&report, 2, "seed")], ["-9", "41"], "{object:?}");
    }
}

#[test]
fn a_function_that_has_called_another_does_not_trust_s30() {
    for object in every_build("traps") {
        let core = Core::new(object, "deep_kernel", Vec::new());
        let mut machine = Machine::start(&core, ALL);
        machine.call_from("deep_kernel", 0);
        machine.run("middle", "prologue", ALL);
        machine.call_from("middle", 0);
        let after_call = machine.stopped(object.trap("middle").pc, Stop::Trap(2));
        machine.run("leaf_check", "prologue", object.trap("leaf_check").pc);
        let in_call = Wave { number: 2, ..machine.stopped(object.trap("leaf_check").pc, Stop::Trap(2)) };

        let dump = Core { waves: vec![after_call, in_call], ..core.clone() }.dump();
        let report = support::json(&[&"show", &dump.merged(), &"--all-threads"]);
        assert_eq!(frames(&report["threads"][0])[1..], ["middle:33", "deep_kernel:38"], "{object:?}");
        assert_eq!(frames(&report["threads"][1])[1..], ["leaf_check:21", "middle:31", "deep_kernel:38"], "{object:?}");
        // The debug info has the arguments in v0 to v2 until the call returns, but this build's callee overwrites those.
        let arguments = &report["threads"][1]["frames"][2]["variables"];
        if (object.target, object.level) == ("gfx90a", "O2") {
            assert_eq!([&arguments[0]["value"], &arguments[1]["value"]], ["<optimized out>"; 2], "{object:?}");
        }
    }
}

/// The index of the call that `descend` makes on this line.
fn call_on_line(object: Object, line: u32) -> usize {
    (0..2).find(|&index| object.site("descend", "returns", index).frames() == [format!("descend:{line}")]).unwrap()
}

/// Just after the call that makes `descend` three deep.
fn recursing(core: &Core) -> Machine<'_> {
    let mut machine = Machine::start(core, ALL);
    machine.call_from("recursive_kernel", 0);
    for depth in [2, 1] {
        machine.run("descend", "prologue", ALL);
        let site = core.object.site("descend", "returns", call_on_line(core.object, 14));
        set_variable(core, &mut machine.wave, &site, "descend.depth", &words(&[depth]));
        machine.call_from("descend", call_on_line(core.object, 14));
    }
    machine
}

/// `entering` are the lanes that call `__assert_fail`.
fn failed_assertion(object: Object, entering: u64) -> Core {
    let core = Core::new(object, "recursive_kernel", Vec::new());
    let (trap, mut machine) = (object.trap("__assert_fail"), recursing(&core));
    machine.run("descend", "prologue", ALL);
    machine.diverge(entering);
    machine.call_from("descend", call_on_line(object, 13));
    // On gfx1100 the trap comes after the epilogue, to which it does not return.
    machine.run("__assert_fail", "prologue", trap.pc);
    set_variable(&core, &mut machine.wave, &trap, "__assert_fail.assertion", &longs(&[object.address("assertion")]));
    set_variable(&core, &mut machine.wave, &trap, "__assert_fail.line", &words(&[13]));
    machine.diverge(1 << LANE);
    Core { waves: vec![machine.stopped(trap.pc, Stop::Trap(2))], ..core.clone() }
}

#[test]
fn recursion_is_followed_through_saved_registers() {
    for object in every_build("calls") {
        // The lanes that hold the return address are saved only if they were active at the call.
        for entering in [ALL, 1 << LANE, 1 << LANE | 1] {
            let report = failed_assertion(object, entering).report();
            let expected = ["__assert_fail:7", "descend:13", "descend:14", "descend:14", "recursive_kernel:19"];
            assert_eq!(frames(blamed(&report)), expected, "{object:?} {entering:#x}");
            assert_eq!([&report["crash"]["kind"], &report["crash"]["location"]["function"]], ["assert", "descend"]);
            if object.level == "O0" {
                assert_eq!([shown(&report, 2, "depth"), shown(&report, 3, "depth")], ["1", "2"], "{object:?}");
                assert_eq!(report["crash"]["summary"], "assertion failed: depth != 0");
                assert_eq!(report["crash"]["assert"]["line"], 13);
            }
        }
    }
}

#[test]
fn a_wave_can_be_preempted_anywhere_in_a_prologue_or_epilogue() {
    for object in every_build("calls") {
        let mut core = Core::new(object, "recursive_kernel", Vec::new());
        let (mut waves, mut machine) = (Vec::new(), recursing(&core));
        for part in ["prologue", "epilogue"] {
            for pc in machine.addresses("descend", part) {
                let mut partly = machine.clone();
                partly.run("descend", part, pc);
                waves.push(Wave { group: [waves.len() as u32, 0, 0], ..partly.stopped(pc, Stop::Running) });
            }
            machine.run("descend", part, ALL);
            machine.call_from("descend", call_on_line(object, 14));
        }
        let count = waves.len();
        assert!(count > 20, "{object:?}");
        core.waves = waves;
        let report = core.report();
        let stacks: Vec<_> = list(&report["threads"]).iter().filter(|thread| thread["id"] != "4242").collect();
        assert_eq!(stacks.len(), count);
        for stack in stacks {
            let pc = &stack["frames"][0]["offset"];
            assert_eq!(frames(stack)[1..], ["descend:14", "descend:14", "recursive_kernel:19"], "{object:?} {pc}");
        }
    }
}

#[track_caller]
fn assert_ends_at(report: &Value, last: &str, kernel: &str) {
    assert_eq!(frames(blamed(report)).last().unwrap(), last);
    assert_contains(&warnings(report, "callers_lost")[0], last.split(':').next().unwrap());
    assert_eq!(report["crash"]["gpu"]["kernel"], kernel);
}

#[test]
fn a_stack_that_cannot_be_followed_ends_and_says_why() {
    let mut core = leaf_trap(object("traps", "gfx90a", "O2"));
    // This is code, but no call precedes it.
    core.waves[0].scalars[30] += 4;
    assert_ends_at(&core.report(), "leaf_check:21", "leaf_kernel");

    let mut dump = failed_assertion(object("calls", "gfx1030", "O2"), ALL).dump();
    dump.gpu.retain(|address, _| address >> 32 != SCRATCH >> 32);
    assert_ends_at(&dump.report(), "descend:13", "recursive_kernel");
}

#[test]
fn the_rules_and_locations_of_amds_compiler_are_followed() {
    for target in ["gfx90a", "gfx1100"] {
        let object = object("rules", target, "O0");
        let mut core = Core { lds: words(&[0, 0, 88, 99]), ..Core::new(object, "rules_kernel", Vec::new()) };
        let (lanes, scale) = (core.lanes(), core.stack_scale());
        let mut wave = Wave { exec: 1 << LANE, ..Wave::at(object.address("in_inner") + 4, Stop::Trap(2)) };
        let [outer, kernel] = ["in_outer", "in_kernel"].map(|name| object.address(name));
        // Of the lanes of v40 that `outer` uses, only lane 1 entered `inner` and was saved.
        wave.scalars[4..8].copy_from_slice(&[1 << LANE | 0b10, 0, 32 * scale, 8]);
        wave.scalars[30..34].copy_from_slice(&[outer as u32, (outer >> 32) as u32, 0, 64 * scale]);
        wave.vectors[40][..3].copy_from_slice(&[kernel as u32, 0xbad, 16 * scale]);
        wave.set_private(lanes, 1, 64 + 256 / lanes as u64, &words(&[(kernel >> 32) as u32]));
        for (frame, value) in [(64, 3), (32, 2), (16, 1)] {
            wave.set_private(lanes, LANE, frame + 4, &words(&[value]));
        }
        wave.scratch.resize(0x2000, 0);
        wave.vectors[1][LANE] = 44;
        core.waves.push(wave);
        let report = support::json(&[&"show", &core.dump().merged(), &"--locals"]);
        assert_eq!(frames(blamed(&report)), ["inner:?", "outer:?", "rules_kernel:?"], "{target}");
        assert_eq!(blamed(&report)["frames"][2]["trust"], "cfi");
        let expected = [
            (0, "of_inner", "3"),
            (1, "of_outer", "2"),
            (2, "of_kernel", "1"),
            (0, "in_v1", "44"),
            (0, "in_lds", "88"),
            (0, "in_lds_at_s7", "99"),
            (0, "repeated", "16843009"),
            (0, "joined", "65538"),
            (0, "undefined", "<optimized out>"),
        ];
        for (frame, name, value) in expected {
            assert_eq!(shown(&report, frame, name), value, "{target} {name}");
        }
    }
}
