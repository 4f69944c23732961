//! Checks the decoder against nvdisasm. `testdata/sass/README.md` describes the fixtures.

mod listing;
mod sums;

use std::collections::BTreeMap;

use super::*;
use listing::Line;

const COMPILED: &str = include_str!("../../../testdata/sass/compiled.tsv");
const MUTATED: &str = include_str!("../../../testdata/sass/mutated.tsv");
const ASSERTS: &str = include_str!("../../../testdata/sass/asserts.tsv");

/// Compiler output must be decoded. A mutated word may be declined, but never misread.
#[derive(Clone, Copy, PartialEq)]
enum Origin {
    Compiled,
    Mutated,
}

/// Runs `check` on every line, and shows a few failures for each opcode.
fn check_all(check: impl Fn(&Line, Origin) -> Result<(), String>) {
    let mut failures = BTreeMap::<_, Vec<_>>::new();
    for (origin, name, fixture) in
        [(Origin::Compiled, "compiled.tsv", COMPILED), (Origin::Mutated, "mutated.tsv", MUTATED)]
    {
        let full = std::env::var_os("SASS_CORPUS")
            .map(|folder| std::fs::read_to_string(std::path::Path::new(&folder).join(name)).unwrap());
        for line in listing::parse(full.as_deref().unwrap_or(fixture)) {
            if let Err(problem) = check(&line, origin) {
                let group = failures.entry((name, line.instruction.operation())).or_default();
                group.push(format!("{}\n    {problem}", line.raw));
            }
        }
    }
    for ((name, _), group) in &failures {
        println!("{} in {name}, such as\n{}", group.len(), group[group.len() / 2]);
    }
    assert!(failures.is_empty());
}

fn same<T: PartialEq + std::fmt::Debug>(decoded: T, expected: T) -> Result<(), String> {
    if decoded == expected {
        return Ok(());
    }
    Err(format!("decoded {decoded:?}, expected {expected:?}"))
}

#[test]
fn guards_match() {
    check_all(|line, _| {
        let guard = line.instruction.guard().map(|guard| guard.to_string());
        same(guard.as_deref(), line.guard)
    });
}

fn expected_access(line: &Line) -> Option<MemoryAccess> {
    use {AccessKind::*, Space::*};
    let mut operands = line.operands.iter().rev().filter(|text| text.ends_with(']'));
    let operand = operands.next()?;
    let constant = Constant(listing::bank(operand).unwrap_or(u8::MAX));
    let (mnemonic, kind, space) = [
        ("LD", Load, Generic),
        ("LDG", Load, Global),
        ("LDL", Load, Local),
        ("LDS", Load, Shared),
        ("LDSM", Load, Shared),
        ("LDGSTS", Load, Global),
        ("LDC", Load, constant),
        ("ULDC", Load, constant),
        ("LDCU", Load, constant),
        ("ST", Store, Generic),
        ("STG", Store, Global),
        ("STL", Store, Local),
        ("STS", Store, Shared),
        ("STSM", Store, Shared),
        ("ATOM", Atomic, Generic),
        ("ATOMG", Atomic, Global),
        ("ATOMS", Atomic, Shared),
        ("RED", Atomic, Generic),
        ("REDG", Atomic, Global),
    ]
    .into_iter()
    .find(|entry| entry.0 == line.mnemonic)?;
    Some(MemoryAccess {
        mnemonic,
        kind,
        space,
        width: line.width(),
        address: listing::address(operand, line.has("E")),
        lanes: match mnemonic {
            "LDSM" | "STSM" => 8 * line.modifiers.last()?.parse().unwrap_or(1),
            _ => 32,
        },
        condition: line.condition(),
        copies_to: operands.next().map(|text| listing::address(text, false)),
        zero_fill: line.has("ZFILL"),
        overwrites: Writes::Unknown,
    })
}

#[test]
fn memory_accesses_match() {
    check_all(|line, origin| match line.instruction.memory_access() {
        None if origin == Origin::Mutated => Ok(()),
        // What is written has its own test.
        decoded => {
            same(decoded.map(|access| MemoryAccess { overwrites: Writes::Unknown, ..access }), expected_access(line))
        }
    });
}

fn written(line: &Line) -> Vec<Register> {
    let writes = line.instruction.writes();
    let kinds = [Register::General, Register::Uniform, Register::Predicate, Register::UniformPredicate];
    let registers = kinds.into_iter().flat_map(|kind| (0..=254).map(kind));
    registers.filter(|&register| writes.may_write(register)).collect()
}

/// The life ranges, less their faults. They leave out `PR` and the highest uniform registers, and
/// show a load's condition as assigned, though it can be negated and so is an input.
fn expected_writes(line: &Line) -> Vec<Register> {
    let mut registers = line.assigned.clone();
    if let (true, Some(condition)) = (line.mnemonic.starts_with("LD"), line.condition()) {
        registers.retain(|&register| Some(register) != condition.register());
    }
    match line.mnemonic {
        "REDUX" => registers.extend(listing::register(line.operands[0])),
        "ELECT" => registers.extend(listing::register(line.operands[1])),
        _ => {}
    }
    let mask = listing::number(line.last_operand()).unwrap_or(0x7f);
    let masked = (0..7).filter(|bit| mask >> bit & 1 == 1);
    match line.operands[0] {
        "PR" => registers.extend(masked.map(Register::Predicate)),
        "UPR" => registers.extend(masked.map(Register::UniformPredicate)),
        _ => {}
    }
    registers.sort();
    registers.dedup();
    registers
}

#[test]
fn no_write_is_missed() {
    check_all(|line, _| {
        let writes = line.instruction.writes();
        let mut missed = expected_writes(line);
        missed.retain(|&register| !writes.may_write(register));
        same(missed, vec![])
    });
}

#[test]
fn writes_of_compiled_code_are_exact() {
    check_all(|line, origin| match line.mnemonic {
        _ if origin == Origin::Mutated => Ok(()),
        "CALL" => same(line.instruction.writes(), Writes::Unknown),
        // These are given the size of their largest result.
        "TEX" | "SULD" | "IMMA" => same(line.instruction.writes() == Writes::Unknown, false),
        _ if line.instruction.writes() == Writes::Unknown => Err("unknown".into()),
        _ => same(written(line), expected_writes(line)),
    });
}

#[test]
fn flow_matches() {
    check_all(|line, _| {
        let expected = match line.mnemonic {
            "BRA" => Flow::Branch { offset: line.target() },
            "BRX" | "BRXU" | "JMP" => Flow::Branch { offset: None },
            "CALL" if line.operands[0].starts_with(['R', 'U']) => Flow::Call(Callee::Indirect),
            "CALL" if line.has("ABS") => Flow::Call(Callee::Absolute),
            "CALL" => Flow::Call(Callee::Relative(line.target().ok_or("no target")?)),
            "RET" => Flow::Return,
            "EXIT" => Flow::Exit,
            "BPT" if line.has("TRAP") => Flow::Trap,
            "BAR" if !line.has("ARV") => Flow::Wait(Barrier::Block),
            "UCGABAR_WAIT" => Flow::Wait(Barrier::Cluster),
            "WARPSYNC" => Flow::Wait(Barrier::Warp),
            "BSYNC" => Flow::Wait(Barrier::Reconvergence),
            _ => Flow::FallsThrough,
        };
        same(line.instruction.flow(), expected)?;
        let has_condition = match line.mnemonic {
            "BRA" => line.operands.len() > 1 || !line.modifiers.is_empty(),
            "EXIT" => line.condition().is_some(),
            _ => false,
        };
        same(line.instruction.is_conditional(), has_condition || line.guard.is_some())
    });
}

#[test]
fn warp_sync_masks_match() {
    // Each register holds its own number.
    let read = |register| if let Register::General(number) = register { Some(number.into()) } else { None };
    check_all(|line, origin| {
        let expected = (line.mnemonic == "WARPSYNC").then(|| {
            let mut operands = line.operands.iter();
            let named = operands.find_map(|text| {
                listing::register(text).and_then(read).or(listing::number(text).map(|mask| mask as u32))
            });
            if line.has("ALL") { u32::MAX } else { named.unwrap_or(0) }
        });
        match line.instruction.warp_sync_mask(read) {
            None if origin == Origin::Mutated => Ok(()),
            decoded => same(decoded, expected),
        }
    });
}

#[test]
fn sums_match() {
    check_all(|line, _| line.instruction.as_sum().map_or(Ok(()), |sum| same(Some(sum), line.as_sum())));
    let decoded: Vec<_> = listing::parse(COMPILED).filter(|line| line.instruction.as_sum().is_some()).collect();
    for (mnemonic, modifier) in [
        ("IADD3", "X"),
        ("IMAD", "WIDE"),
        ("IMAD", "X"),
        ("LEA", "HI"),
        ("SHF", "L"),
        ("UIADD3", "X"),
        ("ULEA", "HI"),
        ("UIMAD", "WIDE"),
    ] {
        assert!(decoded.iter().any(|line| line.mnemonic == mnemonic && line.has(modifier)), "{mnemonic}.{modifier}");
    }
}

#[test]
fn moves_match() {
    check_all(|line, origin| match line.instruction.as_move() {
        None if origin == Origin::Mutated => Ok(()),
        decoded => same(decoded, line.as_move()),
    });
}

/// Each block of the fixture ends with the call of one assert, and is headed by its source line.
#[test]
fn assert_arguments_are_recovered() {
    let blocks: Vec<_> = ASSERTS.split("# line ").skip(1).collect();
    assert!(blocks.len() >= 10);
    for block in blocks {
        let (line_number, lines) = block.split_once('\n').unwrap();
        let lines: Vec<_> = listing::parse(lines).collect();
        let code: Vec<_> = lines.iter().map(|line| line.instruction).collect();
        let known = KnownValues::before(&code, code.len() - 1);
        let get = |number| known.get(Register::General(number)).expect(block);
        let Known::Immediate { value, .. } = get(8) else {
            panic!("no line number in {block}");
        };
        assert_eq!(value.to_string(), line_number);
        let strings = [4, 6, 10].map(|low| match (get(low), get(low + 1)) {
            (Known::Constant { bank: 4, offset }, high) => {
                assert_eq!(high, Known::Constant { bank: 4, offset: offset + 4 });
                offset.to_string()
            }
            (Known::Immediate { origin: low, .. }, Known::Immediate { origin: high, .. }) => {
                let symbol = lines[low].last_operand().strip_prefix("32@lo").unwrap();
                assert_eq!(lines[high].last_operand(), format!("32@hi{symbol}"));
                symbol.to_owned()
            }
            other => panic!("{other:?} in {block}"),
        });
        let [text, file, function] = &strings;
        assert!(text != file && file != function && text != function, "{block}");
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

#[test]
fn values_survive_only_along_one_path() {
    let r7 = |words: &[u128], index| {
        let code: Vec<_> = words.iter().map(|&w| Instruction::new(w, 90)).collect();
        KnownValues::before(&code, index).get(Register::General(7))
    };
    let eight = Some(Known::Immediate { value: 8, origin: 0 });
    assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6], 2), eight);
    assert_eq!(r7(&[MOV_R6_8, BRA_NEXT, MOV_R7_R6], 3), eight);
    assert_eq!(r7(&[MOV_R6_8, BRA_OVER_ONE_IF_P0, MOV_R7_R6, EXIT, EXIT], 2), None);
    assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6, BRA_OVER_ONE_IF_P0, EXIT], 3), eight);
    assert_eq!(r7(&[MOV_R6_8, BRA_OVER_ONE_IF_P0, MOV_R7_R6], 3), None);
    assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6, BRA_BACK_ONE], 2), None);
    assert_eq!(r7(&[MOV_R6_8_IF_P0, MOV_R7_R6], 2), None);
    for last in [CLOCK_TO_R6_R7, CALL_R6, EXIT] {
        assert_eq!(r7(&[MOV_R6_8, MOV_R7_R6, last], 3), None);
    }
}

#[test]
fn a_case_that_another_falls_into_is_reached_through_the_table_too() {
    let code = [BRX_R10, STG_R4, MOV_R6_8, EXIT].map(|word| Instruction::new(word, 90));
    let ran = |targets: &[usize], stop| {
        let paths = Paths::new(code.to_vec(), JumpTables::from([(0, targets.to_vec())]), 1).unwrap();
        paths.history(Some(stop), false, &|_| None).ran
    };
    assert_eq!([ran(&[1], 3), ran(&[1, 2], 3), ran(&[1, 2], 0)], [Ran::Yes, Ran::Maybe, Ran::No]);
}

#[test]
fn addresses_carry_and_wrap() {
    let read = |register| match register {
        Register::General(2) => Some(0xffff_fff0),
        Register::General(3) | Register::Uniform(4) => Some(0x7f00),
        Register::Uniform(5) => Some(1),
        _ => None,
    };
    let evaluate = |text, wide| listing::address(text, wide).evaluate(read);
    assert_eq!(evaluate("[R2.64+0x20]", true), Some(0x7f01_0000_0010));
    assert_eq!(evaluate("[R2.U32+UR4+-0x7f00]", true), Some(0x1_ffff_fff0));
    assert_eq!(evaluate("[R2.X4+UR4]", false), Some(0x7ec0));
    assert_eq!(evaluate("[R4.64]", true), None);
}

#[test]
fn other_architectures_are_not_guessed() {
    for sm in [0, 61, 130] {
        let instruction = Instruction::new(0x0c1e99000000000404047981, sm);
        assert_eq!(instruction.memory_access(), None);
        assert_eq!(instruction.writes(), Writes::Unknown);
        assert_eq!(instruction.flow(), Flow::Unknown);
    }
}

#[test]
fn no_word_panics() {
    let mut state = 1u128;
    for sm in [70, 86, 90, 100, 120] {
        let mut bytes = vec![];
        for opcode in 0..4096 {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
            for rest in [0, u128::MAX, state, state.swap_bytes(), !state] {
                bytes.extend((rest << 12 | opcode).to_le_bytes());
            }
        }
        bytes.push(0);
        let code: Vec<_> = Instruction::decode_all(&bytes, sm).collect();
        assert_eq!(code.len(), 5 * 4096);
        for instruction in &code {
            if let Some(access) = instruction.memory_access() {
                assert!(access.address.evaluate(|_| Some(u32::MAX)).is_some());
            }
            KnownValues::before(&[*instruction], usize::MAX);
        }
    }
}
