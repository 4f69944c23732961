//! A lane's variables: in registers, private memory, LDS, global memory and the kernel's arguments.

use serde_json::Value;

use crate::builder::{ARGUMENTS, Core, Dump, HEAP, LDS_APERTURE, QUEUE, Stop, Wave, longs, put, words};
use crate::facts::{Object, Site, TARGETS, number, object};
use crate::support::{self, assert_contains, blamed, list, stdout};

/// The first active lane of `Wave::at`.
pub const LANE: usize = 5;

/// Puts a value where the debug info says that a variable is, if it has a place.
pub fn set_variable(core: &Core, wave: &mut Wave, site: &Site, name: &str, value: &[u8]) {
    match site.variable(name) {
        Value::Number(offset) => {
            let base = core.object.function(name.split('.').next().unwrap()).get("frame_base");
            let frame = base.map_or(0, |base| wave.scalars[number(base) as usize] / core.stack_scale());
            wave.set_private(core.lanes(), LANE, u64::from(frame) + offset.as_u64().unwrap(), value);
        }
        Value::Array(registers) => {
            for (register, word) in registers.iter().zip(value.chunks(4)) {
                wave.vectors[number(register) as usize][LANE] = u32::from_le_bytes(word.try_into().unwrap());
            }
        }
        _ => {}
    }
}

#[track_caller]
pub fn shown<'a>(report: &'a Value, frame: usize, name: &str) -> &'a str {
    let variables = list(&blamed(report)["frames"][frame]["variables"]);
    variables.iter().find(|variable| variable["name"] == name).expect(name)["value"].as_str().unwrap()
}

/// The trap of `values.hip`, in the second wave of a workgroup on the last die.
fn values(object: Object) -> Core {
    let mut core = Core::trapped(object, "values_kernel");
    let (site, mut wave) = (object.trap("values_kernel"), core.waves.remove(0));
    let frame = if object.level == "O0" { 16 } else { 0 };
    wave.scalars[33] = frame * core.stack_scale();
    wave.die = core.dies - 1;
    let params = [words(&[4, 1.5_f32.to_bits()]), longs(&[1 << 40])].concat();
    let arguments = [
        ("count", words(&[10])),
        ("data", longs(&[HEAP])),
        ("params", params),
        ("weights", longs(&[HEAP + 8])),
        ("shape", words(&[2, 3, 4])),
    ];
    for ((_, value), place) in arguments.iter().zip(list(&object.function("values_kernel")["arguments"])) {
        put(&mut core.arguments, number(&place[0]) as usize, value);
    }
    let item = u64::from(frame) + site.variable("values_kernel.item").as_u64().unwrap_or(0);
    let in_aperture = if object.target == "gfx1250" { (LANE as u64) << 52 | core.scratch(0, 1) } else { 0 };
    let locals = [
        ("item", words(&[12])),
        ("wide", longs(&[(1 << 40) + 12])),
        ("slot", longs(&[LDS_APERTURE + 20])),
        ("own", longs(&[core.private_aperture()[0] + in_aperture + item])),
        ("history", words(&(100..140).collect::<Vec<_>>())),
    ];
    for (name, value) in arguments.iter().chain(&locals) {
        set_variable(&core, &mut wave, &site, &format!("values_kernel.{name}"), value);
    }
    let first = Wave { number: 0, stop: Stop::Running, scratch: Vec::new(), ..wave.clone() };
    Core { waves: vec![first, wave], lds: words(&[0, 0, 0, 0, 0, 55]), heap: words(&[70, 71, 72]), ..core }
}

#[track_caller]
fn assert_prints(core: &Core, expected: &[(&str, &str)]) {
    let dump = core.dump();
    let path = dump.merged();
    for (expression, value) in expected {
        assert_eq!(stdout(&[&"print", &path, expression]), *value, "{:?} {expression}", core.object);
    }
}

#[test]
fn unoptimised_code_has_every_variable() {
    for target in TARGETS {
        let expected = [
            ("count", "10"),
            ("data[1]", "71"),
            ("params.scale", "1.5"),
            ("wide", "1099511627788"),
            ("history[39]", "139"),
            ("*slot", "55"),
            ("*own", "12"),
            ("*&item", "12"),
            ("device_counter", "7"),
            ("limits[1]", "20"),
            ("tile", "<optimized out>"),
        ];
        assert_prints(&values(object("values", target, "O0")), &expected);
    }
}

#[test]
fn optimised_code_has_its_frame_and_its_launch_arguments() {
    for target in TARGETS {
        let expected =
            [("history[7]", "107"), ("count", "10"), ("params.offset", "1099511627776"), ("own", "<optimized out>")];
        assert_prints(&values(object("values", target, "O2")), &expected);
    }
}

#[test]
fn pointers_into_private_memory_and_lds_have_four_bytes() {
    for target in ["gfx90a", "gfx1200"] {
        let mut core = Core::trapped(object("pointers", target, "O0"), "pointers_kernel");
        let (site, mut wave) = (core.object.trap("pointers_kernel"), core.waves.remove(0));
        wave.scalars[33] = 16 * core.stack_scale();
        let items = 16 + number(site.variable("pointers_kernel.items")) as u32;
        set_variable(&core, &mut wave, &site, "pointers_kernel.items", &words(&[11, 12, 13]));
        set_variable(&core, &mut wave, &site, "pointers_kernel.places", &words(&[items, items + 8, 20, u32::MAX]));
        let first = Wave { number: 0, stop: Stop::Running, scratch: Vec::new(), ..wave.clone() };
        let expected = [
            ("*places.own[0]", "11"),
            ("places.own[0][1]", "12"),
            ("*places.own[1]", "13"),
            ("*places.slot", "55"),
            ("places.slot", "(Local) 0x14"),
        ];
        assert_prints(&Core { waves: vec![first, wave], lds: words(&[0, 0, 0, 0, 0, 55]), ..core }, &expected);
    }
}

#[test]
fn launch_arguments_are_marked_and_never_invented() {
    let notes = |report: &Value| report["crash"]["notes"].to_string();
    assert!(!notes(&values(object("values", "gfx942", "O0")).report()).contains("at the launch"));
    let mut dump = values(object("values", "gfx942", "O2")).dump();
    assert_contains(&notes(&dump.report()), "at the launch");
    dump.host.remove(&ARGUMENTS);
    assert_eq!(shown(&dump.report(), 1, "count"), "<optimized out>");
    // The packet in the ring is now that of a later launch.
    let core = Core { kernel: "load_kernel", ..Core::trapped(object("traps", "gfx942", "O2"), "verbose_kernel") };
    assert_eq!(shown(&core.report(), 3, "data"), "<optimized out>");
}

#[test]
fn cuda_types_go_through_the_printers() {
    for level in ["O0", "O2"] {
        let report = values(object("values", "gfx1030", level)).report();
        assert_contains(shown(&report, 1, "weights"), &format!("access_property::streaming> -> {:#x}", HEAP + 8));
        assert_contains(shown(&report, 1, "shape"), "[2] = 4");
    }
}

#[test]
fn each_lane_has_its_own_part_of_a_register() {
    for (target, lanes) in [("gfx90a", 64), ("gfx1200", 32)] {
        let mut core = Core::trapped(object("traps", target, "O2"), "verbose_kernel");
        let register = number(&core.object.trap("verbose_kernel").variable("verbose_kernel.value")[0]) as usize;
        core.waves[0].vectors[register][5..7].copy_from_slice(&[-5_i32 as u32, -6_i32 as u32]);
        let print = |core: &Core, lane: u32| {
            let thread = format!("gpu:2,0,0/{},0,0", lanes + lane);
            stdout(&[&"print", &core.dump().merged(), &"value", &"--frame", &"3", &"--thread", &thread])
        };
        assert_eq!([print(&core, 5), print(&core, 6)], ["-5", "-6"]);
        // Only newer GPUs can release their vector registers.
        core.waves[0].released_vectors = true;
        assert_eq!(print(&core, 5), if lanes == 32 { "<optimized out>" } else { "-5" });
    }
}

#[test]
fn private_memory_is_found_by_the_queue_or_by_flat_scratch() {
    for (target, without_queue) in [("gfx90a", "<not in dump>"), ("gfx942", "12"), ("gfx1200", "12")] {
        let core = values(object("values", target, "O0"));
        let mut dump = core.dump();
        let item = |dump: &Dump| stdout(&[&"print", &dump.merged(), &"item"]);
        let queue = dump.host.remove_entry(&QUEUE);
        assert_eq!(item(&dump), without_queue, "{target}");
        dump.host.extend(queue);
        // FLAT_SCRATCH is the only value in the save area that points at private memory.
        let scratch = longs(&[core.scratch(core.dies - 1, 1)]);
        for area in dump.host.values_mut() {
            if let Some(offset) = memchr::memmem::find(area, &scratch) {
                put(area, offset, [0; 8]);
            }
        }
        assert_eq!(item(&dump), "12", "{target}");
    }
}

#[test]
fn arguments_are_shown_without_debug_info() {
    let core = Core { uri: Some("file:///gone".into()), ..values(object("values", "gfx90a", "O2")) };
    let report = support::json(&[&"show", &core.dump().merged()]);
    assert_eq!([shown(&report, 0, "param0"), shown(&report, 0, "param1")], ["10", &format!("{HEAP:#x}")]);
    assert_eq!(blamed(&report)["frames"][0]["variables"][2]["type"], "Params");
}

#[test]
fn expressions_know_the_launch_the_registers_and_the_address_spaces() {
    for target in ["gfx90a", "gfx1200"] {
        let mut core = values(object("values", target, "O0"));
        (core.waves[1].scalars[20], core.waves[1].scalars[21], core.waves[1].vectors[7][LANE]) = (3, 1, 0x4d);
        let (thread, block) = ((core.lanes() + LANE).to_string(), core.waves[1].group[0].to_string());
        let expected = [
            ("threadIdx.x", thread.as_str()),
            ("blockIdx.x", block.as_str()),
            ("data[count / 5] * params.scale", "108"),
            ("*history@2", "{[0] = 100, [1] = 101}"),
            ("((@shared int *)0)[5]", "55"),
            ("$v7", "77"),
            ("/x $s[20:21]", "0x100000003"),
        ];
        assert_prints(&core, &expected);
    }
}
