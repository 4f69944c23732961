//! The access behind a memory violation, and its cause. Registers are filled in from `faults.hip` and its listings.

use serde_json::{Value, json};

use crate::builder::{ARGUMENTS, BIAS, Core, Dump, HEAP, LDS_APERTURE, OBJECT_COPY, RING, Stop, Wave, longs, put};
use crate::facts::{Object, TARGETS, number, object};
use crate::support::{self, assert_contains, blamed, list};

const HEAP_SIZE: u64 = 0x1_0000;
/// Arrays in the heap, beside the one at its start.
const INDICES: u64 = HEAP + 0x4000;
const OUT: u64 = HEAP + 0x8000;
const HOST_ARRAY: u64 = 0x5600_0000_0000;
const BLOCK: u64 = 2;

fn decoded_builds() -> impl Iterator<Item = Object> + Clone {
    let wave64 = ["gfx1030", "gfx1200"].map(|target| object("faults64", target, "O2"));
    TARGETS.into_iter().filter(|&target| target != "gfx1250").map(built_for).chain(wave64)
}

fn built_for(target: &'static str) -> Object {
    object("faults", target, "O2")
}

/// The first wave of a block, with all lanes active, at one of the kernel's waits.
fn stopped(object: Object, kernel: &'static str, wait: usize, arguments: &[u64]) -> Core {
    let wave =
        Wave { exec: u64::MAX, number: 0, ..Wave::at(object.site(kernel, "waits", wait).pc, Stop::MemoryViolation) };
    let (arguments, heap, wave64) = (longs(arguments), vec![0; HEAP_SIZE as usize], object.program == "faults64");
    Core { arguments, heap, wave64, ..Core::new(object, kernel, vec![wave]) }
}

/// In a kernel that has cleared its registers.
fn forgetful(object: Object, kernel: &'static str, arguments: &[u64]) -> Core {
    stopped(object, kernel, list(&object.function(kernel)["waits"]).len() - 1, arguments)
}

fn set_scalars(core: &mut Core, first: usize, pairs: &[u64]) {
    let halves = pairs.iter().flat_map(|&pair| [pair as u32, (pair >> 32) as u32]);
    core.waves[0].scalars[first..].iter_mut().zip(halves).for_each(|(register, half)| *register = half);
}

fn set_vector(core: &mut Core, register: usize, value: impl Fn(u64) -> u64) {
    core.waves[0].vectors[register] = std::array::from_fn(|lane| value(lane as u64) as u32);
}

fn set_vector_pair(core: &mut Core, first: usize, value: impl Fn(u64) -> u64) {
    set_vector(core, first, &value);
    set_vector(core, first + 1, |lane| value(lane) >> 32);
}

fn dump(core: &Core) -> Dump {
    let mut dump = core.dump();
    dump.host.insert(HOST_ARRAY, vec![1; 0x2000]);
    dump.list_device_mappings();
    dump
}

fn crash(core: &Core) -> Value {
    dump(core).report()["crash"].take()
}

#[track_caller]
fn assert_found(crash: &Value, access: &str, address: u64, threads: [u64; 2], why: &str) {
    assert_eq!(crash["summary"], format!("GPU memory violation: {access} {address:#x}"), "{crash:#}");
    assert_eq!(crash["address"], format!("{address:#x}"));
    let guilty = list(&crash["gpu"]["guilty"]);
    assert_eq!(
        (guilty.len(), [&guilty[0]["first"][0], &guilty[0]["last"][0]]),
        (1, threads.map(Value::from).each_ref()),
        "{crash:#}"
    );
    assert_eq!(crash["why"]["code"], why, "{crash:#}");
}

#[track_caller]
fn assert_silent(crash: &Value) {
    assert_eq!([&crash["why"], &crash["address"], &crash["gpu"]["thread"]], [&Value::Null; 3], "{crash:#}");
    assert_eq!([&crash["summary"], &crash["note_codes"][0]], ["GPU memory violation", "access_may_be_earlier"]);
}

fn last_lane(core: &Core) -> u64 {
    core.lanes() as u64 - 1
}

/// `scale_rows` waits for its load.
fn scale_rows(target: &'static str, x: u64, block: u64, stride: u64) -> Core {
    let mut core =
        Core { grid_size: [256 * 40_000, 1, 1], ..stopped(built_for(target), "scale_rows", 0, &[x, stride]) };
    core.waves[0].group[0] = block as u32;
    let at = |lane: u64| i64::from((block * stride + lane) as i32) as u64;
    let product = (block * stride) as u32 as u64;
    match target {
        "gfx90a" => set_scalars(&mut core, 0, &[x, product, ARGUMENTS, block]),
        "gfx942" | "gfx950" => set_scalars(&mut core, 0, &[ARGUMENTS, block | product << 32, x]),
        "gfx1030" => set_scalars(&mut core, 0, &[x, stride, ARGUMENTS, block]),
        _ => set_scalars(&mut core, 0, &[x, stride]),
    }
    core.waves[0].scalars[15] = block as u32;
    set_vector_pair(&mut core, 0, |lane| x.wrapping_add(at(lane).wrapping_mul(4)));
    core
}

/// `gather` waits for its second load, which has overwritten half of its own address.
fn gather(target: &'static str, index: i32) -> Core {
    let mut core = stopped(built_for(target), "gather", 1, &[HEAP, INDICES, OUT]);
    let (row, loaded) = (|lane| BLOCK * 256 + lane, |lane| if lane == 9 { i64::from(index) } else { lane as i64 });
    (0..64).for_each(|lane| {
        put(&mut core.heap, (INDICES - HEAP + 4 * row(lane)) as usize, (loaded(lane) as i32).to_le_bytes())
    });
    match target {
        "gfx942" => set_scalars(&mut core, 0, &[ARGUMENTS, BLOCK, HEAP, INDICES, OUT]),
        "gfx1030" => set_scalars(&mut core, 0, &[HEAP, INDICES, OUT, BLOCK]),
        _ => set_scalars(&mut core, 0, &[OUT, 0, HEAP, INDICES]),
    }
    core.waves[0].scalars[15] = BLOCK as u32;
    set_vector_pair(&mut core, 0, |lane| OUT + 4 * row(lane));
    set_vector(&mut core, 3, |lane| HEAP.wrapping_add_signed(4 * loaded(lane)) >> 32);
    core
}

/// `add` waits for both of its loads, on gfx942.
fn add(a: u64, b: u64, n: u64) -> Core {
    let mut core = stopped(built_for("gfx942"), "add", 0, &[a, b, OUT, n, 0, 256 << 32]);
    core.waves[0].exec = u64::MAX >> (64 - (n - BLOCK * 256).min(64));
    set_scalars(&mut core, 0, &[ARGUMENTS, OUT, a, b]);
    for (register, array) in [(0, OUT), (2, b), (4, a)] {
        set_vector_pair(&mut core, register, |lane| array + 4 * (BLOCK * 256 + lane));
    }
    core
}

/// `follow` waits for its second load, on gfx942.
fn follow(rows: u64, pointer: impl Fn(u64) -> u64) -> Core {
    let mut core = stopped(built_for("gfx942"), "follow", 1, &[rows, OUT]);
    set_scalars(&mut core, 0, &[rows, OUT]);
    set_vector(&mut core, 0, |lane| 4 * lane);
    set_vector_pair(&mut core, 2, pointer);
    core
}

/// `sum` waits for its load, on gfx942, and has moved its pointer on already.
fn sum(x: u64, stride: u64, turn: u64) -> Core {
    let mut core = stopped(built_for("gfx942"), "sum", 0, &[x, OUT, 1000, stride]);
    set_scalars(&mut core, 0, &[4 * stride, 1000 - turn - 1, x, OUT]);
    set_vector(&mut core, 0, |lane| 4 * lane);
    set_vector_pair(&mut core, 2, |lane| x + 4 * ((turn + 1) * stride + lane));
    core
}

#[test]
fn a_32_bit_overflow_is_named_with_its_operands() {
    for target in ["gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200"] {
        let core = scale_rows(target, HEAP, 32769, 65536);
        let crash = crash(&core);
        assert_found(&crash, "4-byte load from", HEAP - 4 * 2_147_418_112, [0, last_lane(&core)], "index_overflow");
        let text = crash["why"]["text"].as_str().unwrap();
        ["32769", "65536", "became -2147418112", "8.00 GiB before param0"]
            .iter()
            .for_each(|part| assert_contains(text, part));
        assert_eq!([&crash["gpu"]["certainty"], &crash["why"]["certainty"]], ["proven"; 2], "{target}");
        let access = core.object.site("scale_rows", "accesses", 0).pc;
        assert_contains(crash["notes"][0].as_str().unwrap(), &format!("{access:#x}, in faults.hip:14"));
    }
}

#[test]
fn a_loaded_index_is_read_again_and_its_lane_is_shown() {
    for target in ["gfx942", "gfx1030", "gfx1100", "gfx1200"] {
        for (index, code) in [(2_000_000_000, "past_end"), (-5, "before_start")] {
            let report = dump(&gather(target, index)).report();
            let crash = &report["crash"];
            assert_found(crash, "4-byte load from", HEAP.wrapping_add_signed(4 * i64::from(index)), [9, 9], code);
            assert_contains(
                crash["why"]["text"].as_str().unwrap(),
                &format!("the index {index}, loaded from param1[521]"),
            );
            assert_eq!([&crash["gpu"]["certainty"], &blamed(&report)["id"]], ["inferred", "gpu:2,0,0/9,0,0"]);
        }
    }
}

#[test]
fn an_index_that_has_changed_in_memory_is_not_believed() {
    let mut core = gather("gfx942", 9);
    core.heap = gather("gfx942", 2_000_000_000).heap;
    assert_silent(&crash(&core));
}

#[test]
fn addresses_are_computed_again_from_the_launch() {
    let end = HEAP + HEAP_SIZE;
    for build in decoded_builds() {
        let check = |core: Core, access: &str, address: u64, threads: [u64; 2], why: &str| {
            assert_found(&crash(&core), access, address, [threads[0], threads[1].min(last_lane(&core))], why);
        };
        check(forgetful(build, "fill", &[0]), "8-byte store to", 0, [0, 63], "null");
        check(forgetful(build, "fill", &[end - 80]), "8-byte store to", end, [10, 63], "past_end");
        check(forgetful(build, "fill", &[end + 4096]), "8-byte store to", end + 4096, [0, 63], "bad_pointer");
        check(forgetful(build, "broadcast", &[0, OUT]), "4-byte load from", 0, [0, 63], "null");
        check(forgetful(build, "reverse", &[HEAP, 20]), "2-byte store to", HEAP - 2, [21, 63], "before_start");
        check(forgetful(build, "choose", &[0, OUT, 7]), "4-byte store to", 0, [0, 6], "null");
        let (stride, back) = (5 << 30, 10 << 30);
        check(
            forgetful(build, "wide", &[HEAP, stride, back]),
            "1-byte store to",
            HEAP + (BLOCK + 1) * stride - back,
            [1, 63],
            "past_end",
        );
        let mut core = forgetful(build, "count", &[HEAP, INDICES]);
        put(&mut core.heap, (INDICES - HEAP + 8 * 17) as usize, longs(&[1 << 33]));
        check(core, "4-byte atomic on", HEAP + (4 << 33), [17, 17], "past_end");
    }
}

#[test]
fn both_axes_of_a_block_are_followed() {
    for build in decoded_builds() {
        let core =
            Core { group_size: [16, 16, 1], grid_size: [1600, 16, 1], ..forgetful(build, "tile", &[HEAP, 16_000]) };
        let crash = crash(&core);
        assert_eq!(crash["address"], format!("{:#x}", HEAP + 4 * (16_000 + ((4 >> 1) ^ 3) + 4 * 100)), "{build:?}");
        assert_eq!(crash["gpu"]["thread"], json!([4, 1, 0]), "{build:?}");
    }
}

#[test]
fn lanes_that_skipped_the_access_are_not_blamed_though_they_are_active_again() {
    for build in decoded_builds() {
        let last_three = HEAP + HEAP_SIZE - 12;
        let crash_of = |n| crash(&forgetful(build, "clear_some", &[last_three, n]));
        assert_found(&crash_of(5), "4-byte store to", HEAP + HEAP_SIZE, [3, 4], "past_end");
        assert_silent(&crash_of(3));
        assert_silent(&crash(&forgetful(build, "clear_some", &[0, 0])));
    }
    // Lanes from 40 on are inactive, and their registers would give bad addresses.
    let end = HEAP + HEAP_SIZE;
    let at_lane_30 = end - 4 * (BLOCK * 256 + 30);
    assert_found(&crash(&add(HEAP, at_lane_30, BLOCK * 256 + 40)), "4-byte load from", end, [30, 39], "past_end");
    assert_silent(&crash(&add(HEAP, at_lane_30, BLOCK * 256 + 30)));
}

#[test]
fn a_host_pointer_is_named_only_if_nothing_else_can_have_faulted() {
    let address = HOST_ARRAY + 4 * BLOCK * 256;
    let found = crash(&add(HEAP, HOST_ARRAY, 1000));
    assert_found(&found, "4-byte load from", address, [0, 63], "host_pointer");
    assert_contains(found["why"]["text"].as_str().unwrap(), "param1");
    assert_eq!([&found["gpu"]["certainty"], &found["why"]["certainty"]], ["inferred"; 2]);
    // Either may be pinned.
    assert_silent(&crash(&add(HOST_ARRAY + 0x1000, HOST_ARRAY, 1000)));
    // So may this one, and an earlier turn of the loop is out of sight.
    assert_silent(&crash(&sum(HOST_ARRAY, 64, 1)));
    // Nothing tells the device's memory from the host's.
    assert_silent(&add(HEAP, INDICES, 1000).report()["crash"]);
}

#[test]
fn the_overrun_of_what_may_be_pinned_memory_has_no_cause() {
    let crash = crash(&add(HEAP, HOST_ARRAY + 0x2000 - 4 * (BLOCK * 256 + 60), 1000));
    assert_eq!([&crash["address"], &crash["why"]], [&json!(format!("{:#x}", HOST_ARRAY + 0x2000)), &Value::Null]);
}

#[test]
fn an_address_that_a_loop_has_advanced_is_taken_back() {
    let crash = crash(&sum(HEAP, 1024, 16));
    assert_found(&crash, "4-byte load from", HEAP + HEAP_SIZE, [0, 63], "past_end");
    assert_silent(&self::crash(&sum(HEAP, 1024, 15)));
}

#[test]
fn a_loaded_pointer_is_blamed_only_if_its_own_load_was_good() {
    let one_null = |lane| if lane == 40 { 0 } else { OUT };
    let found = crash(&follow(INDICES, one_null));
    assert_found(&found, "4-byte load from", 0, [40, 40], "null");
    assert_contains(found["why"]["text"].as_str().unwrap(), "loaded from param0[40]");
    // The zeros are the result of the first fault.
    let wild = HEAP + (1 << 30);
    assert_found(&crash(&follow(wild, |_| 0)), "8-byte load from", wild, [0, 63], "bad_pointer");
    assert_silent(&crash(&follow(HOST_ARRAY, |_| 0)));
    // These stand for LDS, and are in no mapping.
    assert_silent(&crash(&follow(INDICES, |lane| LDS_APERTURE + 4 * lane)));
}

#[test]
fn nothing_is_said_without_evidence() {
    assert_silent(&crash(&scale_rows("gfx942", HEAP, 2, 256)));
    assert_silent(&crash(&forgetful(built_for("gfx1250"), "fill", &[0])));
    let mut contradicted = scale_rows("gfx942", HEAP, 32769, 65536);
    contradicted.waves[0].scalars[3] += 1;
    assert_silent(&crash(&contradicted));
    let mut not_yet_run = scale_rows("gfx942", HEAP, 32769, 65536);
    not_yet_run.waves[0].pc = not_yet_run.object.site("scale_rows", "accesses", 0).pc;
    assert_silent(&crash(&not_yet_run));
    // Only a host core shows where nothing is mapped.
    let mut alone = dump(&scale_rows("gfx942", HEAP, 32769, 65536));
    alone.gpu.append(&mut alone.host);
    assert_silent(&support::json(&[&"show", &alone.gpu_core()])["crash"]);
}

#[test]
fn the_cause_is_the_same_from_two_files_and_leaves_the_signature_alone() {
    let found = dump(&scale_rows("gfx90a", HEAP, 32769, 65536));
    let (merged, apart) = (found.report(), support::json(&[&"show", &found.host_core(), &found.gpu_core()]));
    assert_eq!([&merged["crash"]["why"]["code"], &apart["crash"]["why"]["code"]], ["index_overflow"; 2]);
    assert_eq!(merged["crash"]["signature"], crash(&scale_rows("gfx90a", HEAP, 2, 256))["signature"]);
}

#[test]
fn registers_give_the_address_without_the_launch() {
    let mut dump = dump(&scale_rows("gfx942", HEAP, 32769, 65536));
    dump.host.remove(&RING);
    let crash = dump.report()["crash"].take();
    assert_eq!(crash["address"], format!("{:#x}", HEAP - 4 * 2_147_418_112));
    assert_eq!([&crash["thread"], &crash["gpu"]["certainty"]], ["gpu:wave0/lane0", "unknown"]);
    assert_eq!(crash["why"]["code"], "before_start", "{crash:#}");
}

#[test]
fn each_wave_is_judged_by_its_own_addresses() {
    let mut core = forgetful(built_for("gfx942"), "fill", &[HEAP + HEAP_SIZE - 8 * 100]);
    core.waves = (0..3).map(|number| Wave { number, ..core.waves[0].clone() }).collect();
    let crash = crash(&core);
    assert_found(&crash, "8-byte store to", HEAP + HEAP_SIZE, [100, 191], "past_end");
    assert_contains(crash["gpu"]["evidence"].as_str().unwrap(), "1 more warp");
}

#[test]
fn damaged_code_costs_only_the_cause() {
    let mut random = 1_u64;
    let mut next = || {
        random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (random >> 33) as usize
    };
    for build in decoded_builds().cycle().take(33) {
        let core = forgetful(build, ["wide", "clear_some", "count", "choose"][next() % 4], &[HEAP, INDICES, 1]);
        let (mut dump, entry) = (dump(&core), number(&build.function(core.kernel)["entry"]) as usize);
        let (image, file) = (dump.gpu.get_mut(&BIAS).unwrap(), dump.host.get_mut(&OBJECT_COPY).unwrap());
        let in_file = file.windows(96).position(|code| code == &image[entry..entry + 96]).unwrap();
        for (offset, byte) in [(); 3].map(|()| (next() % 96, next() as u8)) {
            (image[entry + offset], file[in_file + offset]) = (byte, byte);
        }
        assert_eq!(dump.report()["crash"]["gpu"]["kernel"], core.kernel);
    }
}

#[test]
fn the_listing_marks_the_earlier_access_and_the_saved_object_is_the_compilers() {
    let core = scale_rows("gfx942", HEAP, 32_768, 65_536);
    let (dump, folder) = (dump(&core), tempfile::TempDir::new().unwrap());
    let saved = folder.path().join("code.o");
    let report = support::json(&[&"show", &dump.merged(), &"--disassemble", &"--save-code", &saved]);
    let marked = Vec::from_iter(list(&report["disassembly"]["instructions"]).iter().filter(|it| !it["mark"].is_null()));
    assert_eq!([&marked[0]["mark"], &marked[1]["mark"]], ["faulted", "next"]);
    assert_eq!(marked[0]["text"], "global_load_dword v2, v[0:1], off");
    let address = format!("{:#x}", HEAP.wrapping_sub(8 << 30));
    assert_eq!(
        marked[0]["operands"],
        json!([{"name": "v[0:1]", "value": address, "inferred": false, "may_be_later": false}])
    );
    assert_eq!(marked[1]["address"], format!("{:#x}", core.object.site("scale_rows", "waits", 0).pc));
    assert!(std::fs::read(saved).unwrap() == core.object.bytes());
}
