//! Checks the decoder against nvdisasm. `testdata/sass/README.md` describes the fixtures.

mod integers;
pub mod listing;
mod spelling;
mod synchronisation;

use std::collections::BTreeMap;

use super::*;
use listing::Line;

const COMPILED: &str = include_str!("../../../testdata/sass/compiled.tsv");
const MUTATED: &str = include_str!("../../../testdata/sass/mutated.tsv");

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
                let group = failures.entry((name, line.mnemonic.to_owned())).or_default();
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
        let guard = line.instruction.guard.map(|guard| guard.to_string());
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
        old_value: line
            .operands
            .get(1)
            .and_then(|text| listing::register(text))
            .filter(|_| matches!(mnemonic, "ATOM" | "ATOMG") && !line.modifiers.iter().any(|it| it.starts_with("CAS"))),
        data: listing::register(line.last_operand()).filter(|_| matches!(mnemonic, "STS" | "STL")),
        zero_fill: line.has("ZFILL"),
        result: line.assigned.iter().copied().min().filter(|first| {
            let is_plain = kind == Load && !matches!(mnemonic, "LDSM" | "LDGSTS") && line.width() < 32;
            is_plain && matches!(first, Register::General(_) | Register::Uniform(_))
        }),
    })
}

#[test]
fn memory_accesses_match() {
    check_all(|line, origin| match line.instruction.memory_access() {
        None if origin == Origin::Mutated => Ok(()),
        decoded => same(decoded, expected_access(line)),
    });
}

fn written(line: &Line) -> Vec<Register> {
    let writes = line.instruction.writes;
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
        let writes = line.instruction.writes;
        let mut missed = expected_writes(line);
        missed.retain(|&register| !writes.may_write(register));
        same(missed, vec![])
    });
}

#[test]
fn writes_of_compiled_code_are_exact() {
    check_all(|line, origin| match line.mnemonic {
        _ if origin == Origin::Mutated => Ok(()),
        "CALL" => same(line.instruction.writes, Writes::Unknown),
        // These are given the size of their largest result.
        "TEX" | "SULD" | "IMMA" => same(line.instruction.writes == Writes::Unknown, false),
        _ if line.instruction.writes == Writes::Unknown => Err("unknown".into()),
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
        same(line.instruction.flow, expected)?;
        if let Operation::CallThrough(pair) = line.instruction.operation {
            same(Some(pair), line.operands[0].split(' ').next().and_then(listing::register))?;
        }
        if let Some(SecondCondition::Predicate(second)) = line.instruction.second_condition {
            same(second.to_string().as_str(), line.operands[0])?;
        }
        let has_condition = match line.mnemonic {
            "BRA" => line.operands.len() > 1 || !line.modifiers.is_empty(),
            "EXIT" => line.condition().is_some(),
            _ => false,
        };
        same(line.instruction.is_conditional(), has_condition || line.guard.is_some())
    });
}

#[test]
fn mnemonics_match() {
    check_all(|line, origin| match line.instruction.mnemonic {
        None if origin == Origin::Mutated => Ok(()),
        // From sm_100 on, a modifier gives a few opcodes another name.
        Some(_) if line.has("XOR") && !line.mnemonic.contains("SET") || line.mnemonic.contains("FH") => Ok(()),
        decoded => same(decoded, Some(line.mnemonic)),
    });
}

#[test]
fn warp_sync_masks_match() {
    check_all(|line, origin| {
        let expected = (line.mnemonic == "WARPSYNC").then(|| {
            let named = line.operands.iter().find_map(|text| listing::source_operand(text));
            match named.unwrap_or(Source::ZERO) {
                _ if line.has("ALL") => Source::Immediate(u32::MAX.into()),
                Source::Immediate(mask) => Source::Immediate(mask & 0xffff_ffff),
                source => source,
            }
        });
        match line.instruction.operation {
            Operation::WarpSync(mask) => same(Some(mask), expected),
            _ if origin == Origin::Mutated => Ok(()),
            _ => same(None, expected),
        }
    });
}

#[test]
fn integer_arithmetic_matches() {
    check_all(|line, origin| match line.instruction.operation {
        Operation::Integer(decoded) => same(Some(decoded), line.as_integer()),
        Operation::Other if origin == Origin::Compiled && !line.has("S64") && !line.has("U64") => {
            same(None, line.as_integer())
        }
        _ => Ok(()),
    });
}

#[test]
fn comparisons_match() {
    check_all(|line, origin| match line.instruction.operation {
        Operation::Compare(decoded) => same(Some(decoded), line.as_comparison()),
        _ if origin == Origin::Mutated => Ok(()),
        _ => same(None, line.as_comparison()),
    });
}

#[test]
fn predicate_logic_matches() {
    check_all(|line, origin| match line.instruction.operation {
        Operation::PredicateLogic(decoded) => same(Some(decoded), line.as_predicate_logic()),
        _ if origin == Origin::Mutated => Ok(()),
        _ => same(None, line.as_predicate_logic()),
    });
}

#[test]
fn special_registers_match() {
    check_all(|line, _| {
        let axis = |text: &str| "XYZ".find(text).map(|axis| axis as u8);
        let expected = match line.last_operand().split_once('.').unwrap_or((line.last_operand(), "")) {
            _ if !matches!(line.mnemonic, "S2R" | "S2UR") => None,
            ("SR_LANEID", _) => Some(SpecialRegister::Lane),
            ("SR_CgaCtaId", _) => Some(SpecialRegister::Rank),
            (_, "") => None,
            ("SR_TID", name) => axis(name).map(SpecialRegister::Thread),
            ("SR_CTAID", name) => axis(name).map(SpecialRegister::Block),
            _ => None,
        };
        let decoded = match line.instruction.operation {
            Operation::ReadSpecial(destination, special) => Some((destination, special)),
            _ => None,
        };
        same(decoded, listing::register(line.operands[0]).zip(expected))
    });
}

#[test]
fn moves_match() {
    check_all(|line, origin| match line.instruction.as_move() {
        None if origin == Origin::Mutated => Ok(()),
        decoded => same(decoded, line.as_move()),
    });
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
    assert_eq!([0, 61, 130].map(Generation::of), [None; 3]);
}

#[test]
fn no_word_panics() {
    let mut state = 1u128;
    for generation in Generation::ALL {
        let mut bytes = vec![];
        for opcode in 0..4096 {
            state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
            for rest in [0, u128::MAX, state, state.swap_bytes(), !state] {
                bytes.extend((rest << 12 | opcode).to_le_bytes());
            }
        }
        bytes.push(0);
        let code: Vec<_> = Instruction::decode_all(&bytes, generation).collect();
        assert_eq!(code.len(), 5 * 4096);
        for instruction in &code {
            if let Some(access) = instruction.memory_access() {
                assert!(access.address.evaluate(|_| Some(u32::MAX)).is_some());
            }
        }
    }
}
