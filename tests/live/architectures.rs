//! Real dumps exist only for sm_90. Here nvcc's code for other GPUs is loaded by hand into one of them.

use serde_json::Value;

use crate::dump_file::{
    DEVICES, DumpFile, GRIDS, LANES, MULTIPROCESSORS, PARAMETERS, REGISTERS, RELOCATED_IMAGE, WARPS, number, put,
};
use crate::lab::{Lab, tool};
use crate::support::{self, blamed, frames, list};

/// Each with the place of a kernel's parameters in constant bank 0, as nvdisasm shows it.
const ARCHITECTURES: [(u64, u64); 6] = [(75, 0x160), (80, 0x160), (86, 0x160), (90, 0x210), (100, 0x380), (120, 0x380)];
const KERNEL: &str = "_Z7uniformiiPi";

fn address_of(section: usize) -> u64 {
    0x7f00_0000_0000 + ((section as u64) << 20)
}

/// Does what the driver does to a cubin, and gives the address of `KERNEL`.
fn relocate(cubin: &mut [u8]) -> u64 {
    let header = |cubin: &[u8], index: usize| number(cubin, 40, 8) as usize + 64 * index;
    let field = |cubin: &[u8], index: usize, offset, size| number(cubin, header(cubin, index) + offset, size) as usize;
    let entries = |cubin: &[u8], index, size| {
        (field(cubin, index, 24, 8)..).take(field(cubin, index, 32, 8)).step_by(size).collect::<Vec<_>>()
    };
    let sections = 0..number(cubin, 60, 2) as usize;
    let is_loaded = |cubin: &[u8], index| field(cubin, index, 8, 8) & 2 != 0;
    let table = sections.clone().find(|&index| field(cubin, index, 4, 4) == 2).unwrap();
    let (symbols, names) = (entries(cubin, table, 24), field(cubin, field(cubin, table, 40, 4), 24, 8));
    for &symbol in &symbols {
        let section = number(cubin, symbol + 6, 2) as usize;
        if sections.contains(&section) && is_loaded(cubin, section) {
            put(cubin, symbol + 8, 8, address_of(section) + number(cubin, symbol + 8, 8));
            put(cubin, header(cubin, section) + 16, 8, address_of(section));
        }
    }
    for index in sections {
        let (kind @ (4 | 9), target) = (field(cubin, index, 4, 4), field(cubin, index, 44, 4)) else { continue };
        for entry in entries(cubin, index, if kind == 4 { 24 } else { 16 }) {
            let place = field(cubin, target, 24, 8) + number(cubin, entry, 8) as usize;
            if number(cubin, entry + 8, 4) == 2 && !is_loaded(cubin, target) {
                let addend = number(cubin, if kind == 4 { entry + 16 } else { place }, 8);
                put(cubin, place, 8, number(cubin, symbols[number(cubin, entry + 12, 4) as usize] + 8, 8) + addend);
            }
        }
    }
    let is_kernel =
        |&&symbol: &&usize| cubin[names + number(cubin, symbol, 4) as usize..].starts_with(KERNEL.as_bytes());
    number(cubin, symbols.iter().find(is_kernel).unwrap() + 8, 8)
}

/// A dump of `uniform(-7, 9, …)`, and the return address of each call in that kernel.
fn load(lab: &Lab, (sm, parameters_at): (u64, u64), flag: &str) -> (DumpFile, Vec<u64>) {
    let (source, tools) = (support::testdata("nvidia/src/inlined.cu"), tool("cuda/bin"));
    lab.run(&format!("{}/nvcc -arch=sm_{sm} {flag} -cubin -o module.cubin {}", tools.display(), source.display()));
    let mut cubin = std::fs::read(lab.path("module.cubin")).unwrap();
    let entry = relocate(&mut cubin);
    let listing = lab.run(&format!("{}/nvdisasm -c module.cubin", tools.display()));
    let code = listing.split(&format!("\n.text.{KERNEL}:")).nth(1).unwrap().split(".section").next().unwrap();
    let offset = |line: &str| u64::from_str_radix(&line.trim()[2..6], 16).unwrap();
    let returns = code.lines().filter(|line| line.contains("CALL")).map(|line| entry + offset(line) + 16).collect();

    let mut dump = DumpFile::read("inlined-second-lineinfo-light");
    dump.all(RELOCATED_IMAGE).last().unwrap().contents = cubin;
    dump.rows(DEVICES).for_each(|device| put(device, 56, 8, (sm / 10) | (sm % 10) << 32));
    for grid in dump.rows(GRIDS) {
        put(grid, 24, 8, entry);
        put(grid, 48, 8, parameters_at);
    }
    dump.all(PARAMETERS).for_each(|parameters| put(&mut parameters.contents, 0, 8, 9 << 32 | u64::from(-7i32 as u32)));
    dump.rows(LANES).for_each(|lane| put(lane, 0, 8, entry));
    (dump, returns)
}

fn kernel_arguments(report: &Value) -> Vec<&Value> {
    let kernel = list(&blamed(report)["frames"]).last().unwrap();
    list(&kernel["variables"]).iter().map(|variable| &variable["value"]).take(2).collect()
}

/// The stack and the text of each assert in `uniform`.
const ASSERTS: [(&str, &str); 7] = [
    ("checked:4 uniform:22", "i >= 0"),
    ("checked:5 uniform:22", "i < size"),
    ("checked:4 uniform:23", "i >= 0"),
    ("checked:5 uniform:23", "i < size"),
    ("uniform:24", "a != 7"),
    ("checked:4 uniform:25", "i >= 0"),
    ("checked:5 uniform:25", "i < size"),
];

#[test]
fn asserts_inline_chains_and_parameters_are_read_for_every_architecture() {
    let lab = Lab::new();
    for architecture in ARCHITECTURES {
        let (mut dump, returns) = load(&lab, architecture, "-lineinfo");
        assert_eq!(returns.len(), ASSERTS.len());
        for (address, (stack, text)) in returns.into_iter().zip(ASSERTS) {
            dump.all(REGISTERS).for_each(|registers| put(&mut registers.contents, 80, 8, address));
            let report = dump.show();
            assert_eq!(frames(blamed(&report)).join(" "), stack, "{architecture:?}");
            assert_eq!(report["crash"]["assert"]["expression"], text, "{architecture:?}");
            assert_eq!(kernel_arguments(&report), ["-7", "9"], "{architecture:?}");
        }
    }
}

#[test]
fn debug_info_and_register_maps_are_read_for_every_architecture() {
    let lab = Lab::new();
    for architecture in ARCHITECTURES {
        let (mut dump, returns) = load(&lab, architecture, "-G");
        dump.rows(MULTIPROCESSORS).for_each(|row| put(row, 8, 4, 0));
        dump.rows(WARPS).for_each(|warp| put(warp, 48, 4, 0));
        for lane in dump.rows(LANES) {
            put(lane, 0, 8, returns[2] - 16);
            put(lane, 32, 4, 0);
        }
        for registers in dump.all(REGISTERS) {
            registers.contents = [33, 0, 0, 0].repeat(255);
        }
        let report = dump.show();
        assert_eq!(frames(blamed(&report)).join(" "), ASSERTS[2].0, "{architecture:?}");
        assert_eq!(blamed(&report)["frames"][0]["variables"][0]["value"], "33", "{architecture:?}");
        assert_eq!(kernel_arguments(&report), ["-7", "9"], "{architecture:?}");
    }
}
