//! The builder and the reader against AMD's own library. `testdata/amd/README.md` says how its answers are recorded.

use std::process::Command;
use std::{env, fs};

use serde_json::{Map, Value, json};

use crate::builder::{Core, LDS_APERTURE, Stop, Wave, words};
use crate::facts::{TARGETS, number, object};
use crate::support::{self, blamed, list, stdout, testdata};
use crate::variables::{LANE, set_variable};

/// The bits of `amd_dbgapi_wave_stop_reasons_t`.
const REASONS: [(u32, &str); 7] = [
    (1, "watchpoint"),
    (9, "integer_division_by_zero"),
    (11, "assert_trap"),
    (12, "trap"),
    (13, "memory_violation"),
    (14, "address_error"),
    (15, "illegal_instruction"),
];

/// Three running waves and a stopped one, on the last die. No two of its registers are alike.
fn busy(target: &'static str, stop: Stop, wave64: bool) -> Core {
    let object = object("values", target, "O0");
    let mut core = Core { wave64, lds: words(&[0, 55]), ..Core::new(object, "values_kernel", Vec::new()) };
    (core.group_size, core.grid_size) = ([128, 1, 1], [128 * 7, 5, 3]);
    let (trap, die) = (object.trap("values_kernel"), core.dies - 1);
    let mut wave = Wave { group: [6, 4, 2], die, ..Wave::at(trap.pc, stop) };
    (1000..).zip(&mut wave.scalars).for_each(|(value, register)| *register = value);
    let vectors = wave.vectors.iter_mut().chain(&mut wave.accumulators);
    (2000..).zip(vectors).for_each(|(value, register)| register[LANE] = value);
    wave.scalars[33] = 0;
    wave.set_private(core.lanes(), LANE, 4, &words(&[66]));
    set_variable(&core, &mut wave, &trap, "values_kernel.slot", &(LDS_APERTURE + 4).to_le_bytes());
    set_variable(&core, &mut wave, &trap, "values_kernel.own", &(core.private_aperture()[0] + 4).to_le_bytes());
    let running = |group, number| Wave { group, number, die, ..Wave::at(trap.pc, Stop::Running) };
    core.waves = vec![running([0; 3], 0), running([0; 3], 1), running(wave.group, 0), wave];
    core
}

fn cases() -> Vec<(String, Core)> {
    use Stop::{AddressError, DivisionByZero, IllegalInstruction, MemoryViolation, Trap, Watchpoint};
    let stops = [Trap(2), Trap(7), MemoryViolation, AddressError, IllegalInstruction, DivisionByZero(true), Watchpoint];
    // Release 0.77 of the library does not know these two.
    let known =
        TARGETS.into_iter().filter(|target| !["gfx950", "gfx1250"].contains(target)).map(|target| (target, false));
    let builds = known.chain(["gfx1030", "gfx1100", "gfx1200"].map(|target| (target, true)));
    let case = |(target, wave64), stop| {
        let core = busy(target, stop, wave64);
        (format!("{target} wave{} {stop:?}", core.lanes()), core)
    };
    builds.flat_map(|build| stops.map(|stop| case(build, stop))).collect()
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:016x}", bytes.iter().fold(0_u64, |sum, &byte| sum.wrapping_mul(1_099_511_628_211) ^ u64::from(byte)))
}

/// There are too many registers to record one by one.
fn registers_checksum(mut registers: Vec<(&str, u64)>) -> String {
    let is_numbered = |name: &str| name.starts_with(['s', 'v', 'a']) && name[1..].parse::<u32>().is_ok();
    registers.retain(|&(name, _)| is_numbered(name) || ["pc", "exec", "vcc"].contains(&name));
    registers.sort_unstable();
    format!("{} {}", registers.len(), checksum(format!("{registers:?}").as_bytes()))
}

fn record(reader: &str) {
    let answer = |(name, core): (String, Core)| {
        let dump = core.dump();
        let output = Command::new(reader).arg(dump.merged()).output().unwrap();
        assert_eq!(support::text_of(&output.stderr), "", "{name}");
        let mut found: Value = serde_json::from_slice(&output.stdout).unwrap();
        let registers = &mut found["stopped"][0]["registers"];
        let pairs = registers.as_object().unwrap().iter().map(|(name, value)| (name.as_str(), number(value)));
        // On gfx10 and later, the library also lists the shared registers, which no compiler uses.
        let is_shared =
            |name: &str| name.strip_prefix('v').and_then(|it| it.parse().ok()) >= Some(core.waves[0].vectors.len());
        *registers = registers_checksum(pairs.filter(|(name, _)| !is_shared(name)).collect()).into();
        found["core"] = checksum(&fs::read(dump.merged()).unwrap()).into();
        format!("\"{name}\": {found}")
    };
    let lines: Vec<_> = cases().into_iter().map(answer).collect();
    fs::write(testdata("amd/dbgapi.json"), format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
}

#[test]
fn amds_library_reads_the_builders_cores_as_we_do() {
    if let Ok(reader) = env::var("DBGAPI_READER") {
        record(&reader);
    }
    let answers: Map<_, _> = serde_json::from_slice(&fs::read(testdata("amd/dbgapi.json")).unwrap()).unwrap();
    for (name, core) in cases() {
        let (theirs, dump) = (&answers[&name], core.dump());
        let path = dump.merged();
        assert_eq!(theirs["core"], checksum(&fs::read(&path).unwrap()), "the builder has changed: record {name} again");
        let [wave] = list(&theirs["stopped"]) else { panic!("{name}: {theirs}") };
        assert_eq!(theirs["waves"], core.waves.len(), "{name}");

        let report = support::json(&[&"show", &path, &"--registers"]);
        let gpu = &report["crash"]["gpu"];
        let reason = REASONS.iter().find(|(bit, _)| number(&wave["reason"]) == 1 << bit).unwrap().1;
        let first_thread = number(&wave["number"]) * core.lanes() as u64 + LANE as u64;
        let items = [0, 1, 2].map(|axis| number(&gpu["grid"][axis]) * number(&gpu["block_size"][axis]));
        assert_eq!(json!([gpu["fault"], gpu["block"], items]), json!([reason, wave["group"], wave["grid"]]), "{name}");
        assert_eq!(report["crash"]["thread"], format!("gpu:6,4,2/{first_thread},0,0"), "{name}");
        let pci = number(&wave["pci"]);
        assert_eq!(gpu["pci_address"], format!("{:02x}:{:02x}.{}", pci >> 8, pci >> 3 & 31, pci & 7), "{name}");

        let value = |text: &Value| u64::from_str_radix(&text.as_str().unwrap()[2..], 16).unwrap();
        let registers = list(&blamed(&report)["frames"][0]["registers"]).iter();
        let registers = registers.map(|it| (it["name"].as_str().unwrap(), value(&it["value"])));
        assert_eq!(registers_checksum(registers.collect()), wave["registers"], "{name}");
        let words = ["*slot", "*own"].map(|expression| stdout(&[&"print", &path, &expression]));
        assert_eq!(words, ["lds", "private"].map(|space| wave[space].to_string()), "{name}");
    }
}
