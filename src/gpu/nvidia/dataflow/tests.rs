//! The GPU is the reference for what instructions compute: their results are still in the dumps' registers.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Function, JumpTables, Moment, Paths, Ran, Slicer};
use crate::diagnose::dataflow::{Node, Op};
use crate::dump::nvidia::NvidiaDump;
use crate::dump::unpack::UnpackOptions;
use crate::dump::{Dump, GpuDump};
use crate::gpu::nvidia::attach;
use crate::gpu::nvidia::stop::Stops;
use crate::isa::sass::tests::listing;
use crate::isa::sass::{Generation, Instruction, Register, Writes};
use crate::process::Process;

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("testdata/nvidia")
}

fn open(path: &Path) -> (Process, NvidiaDump) {
    let dump = Dump::open(path, UnpackOptions { max_size: u64::MAX, progress: false }).unwrap();
    let Ok((mut process, Some(GpuDump::Nvidia(dump)))) = Process::new(vec![dump], Default::default()) else {
        panic!("{} is no NVIDIA dump", path.display())
    };
    let dump = attach(*dump, &mut process);
    (process, dump)
}

/// `NVIDIA_DUMPS` can name a folder with many more, such as a set of generated faults.
#[test]
fn every_register_holds_what_its_instructions_compute() {
    let folder = std::env::var_os("NVIDIA_DUMPS").map_or_else(folder, PathBuf::from);
    let files = walkdir::WalkDir::new(folder).into_iter().map(|file| file.unwrap().into_path());
    let (mut computed, mut wrong) = (0, Vec::new());
    for path in files.filter(|path| path.to_string_lossy().contains(".nvcudmp")) {
        let (process, dump) = open(&path);
        let mut stops = Stops::new(&process);
        // The driver's own code has run in a lane that failed an assert.
        for lane in
            dump.warps().take(16).flat_map(|warp| warp.lanes().step_by(5)).filter(|lane| !lane.is_in_system_call())
        {
            let Some((_, slicer, stop)) = stops.locate(lane, lane.pc()) else { continue };
            let values = slicer.values(&process, lane, Moment { spoiled: Writes::Unknown, ..Moment::at(stop) });
            for (register, held) in lane.register_file(Register::General) {
                let node = slicer.at(stop).register(register);
                let Some(value) = values.computed(node) else { continue };
                computed += usize::from(!slicer.ssa.graph.op(node).operands().is_empty());
                wrong.extend((value != held).then(|| format!("{}: {register} at {:#x}", path.display(), 16 * stop)));
            }
        }
    }
    wrong.dedup();
    assert!(wrong.is_empty() && computed > 3000, "{computed} were computed\n{}", wrong.join("\n"));
}

/// `testdata/nvidia/README.md` says which threads ran the faulting instruction.
#[test]
fn no_lane_is_said_to_have_run_what_it_did_not() {
    let cases: [(&str, Vec<u32>); 5] = [
        ("switch-lineinfo-light", vec![7, 20]),
        ("switch-G-light", vec![36, 49, 62]),
        ("skipped-lineinfo-light", (8..32).collect()),
        ("predicated-lineinfo-light", (8..32).collect()),
        ("tensor-rows-lineinfo-light", vec![37]),
    ];
    for (name, ran) in cases {
        let (process, dump) = open(&folder().join(format!("{name}.nvcudmp.zst")));
        let mut stops = Stops::new(&process);
        for lane in dump.warps().find(|warp| warp.error_pc().is_some()).unwrap().lanes() {
            let (thread, found) = (lane.thread()[0], stops.history(lane).ran);
            assert_ne!(found, if ran.contains(&thread) { Ran::No } else { Ran::Yes }, "{name}, thread {thread}");
        }
    }
}

#[test]
fn a_switchs_targets_are_those_that_cuobjdump_lists() {
    let (process, dump) = open(&folder().join("switch-lineinfo-light.nvcudmp.zst"));
    let warp = dump.warps().find(|warp| warp.error_pc().is_some()).unwrap();
    let tables = Stops::new(&process).paths(warp.lanes().next().unwrap()).unwrap().0.jump_tables();
    assert_eq!(
        (tables.len(), &tables[&0x3e][..], &tables[&0x70][..]),
        (4, &[0x41, 0x4a, 0x3f, 0x89][..], &[0x78, 0x7e, 0x71][..])
    );
}

/// Each block of the fixture ends with the call of one assert, and is headed by its source line.
#[test]
fn assert_arguments_are_recovered() {
    let blocks: Vec<_> = include_str!("../../../../testdata/sass/asserts.tsv").split("# line ").skip(1).collect();
    assert!(blocks.len() >= 10);
    for block in blocks {
        let (line_number, lines) = block.split_once('\n').unwrap();
        // The first is the jump that the block follows.
        let lines: Vec<_> = listing::parse(lines).skip(1).collect();
        let relocated = (0..lines.len()).filter(|&index| lines[index].raw.contains("32@")).collect();
        let slicer = Slicer::new(
            Function::new(lines.iter().map(|line| line.instruction).collect(), JumpTables::new(), relocated),
            Vec::new(),
        );
        let graph = &slicer.ssa.graph;
        let get = |number| graph.op(slicer.at(lines.len() - 1).register(Register::General(number)));
        assert_eq!(get(8), Op::Constant(line_number.parse().unwrap()));
        let strings = [4, 6, 10].map(|low| match (get(low), get(low + 1)) {
            (Op::Launch { bank: 4, offset }, Op::Launch { bank: 4, offset: next }) => {
                let offset = graph.as_constant(offset).unwrap();
                assert_eq!(graph.as_constant(next), Some(offset + 4));
                offset.to_string()
            }
            (Op::Opaque { at: low, .. }, Op::Opaque { at: high, .. }) => {
                let symbol = lines[low].last_operand().strip_prefix("32@lo").unwrap();
                assert_eq!(lines[high].last_operand(), format!("32@hi{symbol}"));
                symbol.to_owned()
            }
            other => panic!("{other:?} in {block}"),
        });
        assert_eq!(HashSet::from(strings).len(), 3, "{block}");
    }
}

// sm_90 words, without their scheduling bits.
const MOV_R6_8: u128 = 0x00000f000000000800067802;
const MOV_R6_8_IF_P0: u128 = 0x00000f000000000800060802;
const MOV_R7_R6: u128 = 0x00000f000000000600077202;
const CLOCK_TO_R6_R7: u128 = 0x000150000000000000067805;
const BRA_NEXT: u128 = 0x038000000000000000007947;
const BRA_OVER_ONE_IF_P0: u128 = 0x038000000000000000040947;
const BRA_BACK_ONE: u128 = 0x0383fffffffffffc00f87947;
const CALL_R6: u128 = 0x03c000000000000006007343;
const BRX_R10: u128 = 0x0383fffffffffffc0a047949;
const STG_R4: u128 = 0x0c1019040000000304007986;
const EXIT: u128 = 0x03800000000000000000794d;

fn slicer(words: &[u128], tables: JumpTables) -> Slicer {
    let code = words.iter().map(|&word| Instruction::decode(word, Generation::Sm90)).collect();
    Slicer::new(Function::new(code, tables, HashSet::new()), Vec::new())
}

#[test]
fn a_value_is_known_only_if_every_way_gives_it() {
    let r7 = |words: &[u128], index| {
        let slicer = slicer(&[words, &[EXIT]].concat(), JumpTables::new());
        let node: Node = slicer.at(index).register(Register::General(7));
        slicer.ssa.graph.as_constant(node)
    };
    assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6], 2), Some(8));
    assert_eq!(r7(&[MOV_R6_8, BRA_NEXT, MOV_R7_R6], 3), Some(8));
    assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6, BRA_OVER_ONE_IF_P0, STG_R4], 4), Some(8));
    assert_eq!(r7(&[MOV_R6_8, BRA_OVER_ONE_IF_P0, MOV_R7_R6], 2), None);
    assert_eq!(r7(&[MOV_R6_8, BRA_OVER_ONE_IF_P0, MOV_R7_R6], 3), None);
    assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6, BRA_BACK_ONE], 1), None);
    assert_eq!(r7(&[MOV_R6_8_IF_P0, MOV_R7_R6], 2), None);
    for last in [CLOCK_TO_R6_R7, CALL_R6, EXIT] {
        assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6, last], 3), None);
    }
}

#[test]
fn a_case_that_another_falls_into_is_reached_through_the_table_too() {
    let ran = |targets: &[usize], stop| {
        let slicer = slicer(&[BRX_R10, STG_R4, MOV_R6_8, EXIT], JumpTables::from([(0, targets.to_vec())]));
        Paths::new(Rc::new(slicer), 1).unwrap().history(Some(stop), false, &|_| None).ran
    };
    assert_eq!([ran(&[1], 3), ran(&[1, 2], 3), ran(&[1, 2], 0)], [Ran::Yes, Ran::Maybe, Ran::No]);
}
