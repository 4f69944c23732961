//! The decoder against `llvm-mc`'s disassembly of every opcode.

use super::*;
use crate::isa::amdgcn::Generation::Gfx11;

struct Case {
    line: String,
    generation: Generation,
    name: String,
    operands: Vec<String>,
    /// What follows the last operand.
    modifiers: Vec<String>,
    code: Vec<u8>,
    decoded: Instruction,
}

fn cases() -> Vec<Case> {
    let packed = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/amd/opcodes.txt.zst")).unwrap();
    let listing = String::from_utf8(zstd::decode_all(&packed[..]).unwrap()).unwrap();
    let mut cases = Vec::new();
    for line in listing.lines() {
        let (head, text) = line.split_once(" | ").unwrap();
        let (target, words) = head.split_once(' ').unwrap();
        let generation = [Gfx9, Gfx10, Gfx11, Gfx12][target[3..target.len() - 2].parse::<usize>().unwrap() - 9];
        let code: Vec<_> =
            words.split(' ').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes()).collect();
        let decoded = Instruction::decode(generation, if generation == Gfx9 { 64 } else { 32 }, &code).expect(line);
        assert_eq!(decoded.size, code.len(), "{line}");
        for half in text.split(" :: ") {
            let (name, rest) = half.split_once(' ').unwrap_or((half, ""));
            let mut operands: Vec<_> = rest.split(", ").map(str::to_owned).collect();
            let mut modifiers: Vec<_> = operands.pop().unwrap().split(' ').map(str::to_owned).collect();
            operands.push(modifiers.remove(0));
            let name = name.trim_end_matches("_e32").trim_end_matches("_e64").replace("dual_", "");
            cases.push(Case {
                line: line.to_owned(),
                generation,
                name,
                operands,
                modifiers,
                code: code.clone(),
                decoded: decoded.clone(),
            });
        }
    }
    assert!(cases.len() > 15_000);
    cases
}

/// None for an operand that is no scalar or vector register.
fn registers(operand: &str) -> Vec<Operand> {
    let operand = operand.trim_matches(['-', '|']).trim_end_matches(".l").trim_end_matches(".h");
    let numbered = |prefix: &str, start: Operand| {
        let numbers = operand.strip_prefix(prefix)?.trim_matches(['[', ']']);
        let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
        Some((start + first.parse::<u16>().ok()?..=start + last.parse::<u16>().ok()?).collect())
    };
    match operand {
        "vcc" => vec![VCC, VCC + 1],
        "vcc_lo" => vec![VCC],
        "exec" => vec![EXEC, EXEC + 1],
        "exec_lo" => vec![EXEC],
        _ => numbered("s", 0).or(numbered("v", FIRST_VECTOR)).unwrap_or_default(),
    }
}

fn number(text: &str) -> i64 {
    match (text.strip_prefix('-'), text.strip_prefix("0x")) {
        (Some(rest), _) => -number(rest),
        (_, Some(hex)) => i64::from_str_radix(hex, 16).unwrap(),
        _ => text.parse().unwrap_or(0),
    }
}

impl Case {
    fn has(&self, parts: &[&str]) -> bool {
        parts.iter().any(|part| self.name.contains(part))
    }

    fn has_carry(&self) -> bool {
        self.name.starts_with("v_") && self.has(&["_co_", "div_scale", "mad_u64", "mad_i64"])
    }

    /// By the conventions of the assembly language.
    fn written(&self) -> Vec<Operand> {
        let is_memory = !self.name.starts_with("v_") && self.has(&["atomic", "store", "ds_"]);
        let has_result = match self.name.starts_with("ds_") {
            true => registers(&self.operands[0]).first() == Some(&(FIRST_VECTOR + 40)),
            false if is_memory => {
                self.has(&["atomic"])
                    && self.modifiers.iter().any(|it| ["glc", "sc0", "th:TH_ATOMIC_RETURN"].contains(&&it[..]))
            }
            false if self.has(&["v_cmpx"]) => self.generation == Gfx9,
            false => !self.has(&[
                "s_cmp",
                "s_bitcmp",
                "s_set",
                "s_rfe",
                "fork",
                "join",
                "_lds_",
                "s_wait",
                "s_dcache",
                "prefetch",
                "s_atc",
                "s_barrier",
                "s_sleep",
                "s_alloc",
                "ld_scale",
            ]),
        };
        let count = usize::from(has_result)
            + usize::from(self.has_carry() || self.name.starts_with("v_") && self.has(&["_swap"]));
        let exec = self.has(&["v_cmpx", "saveexec", "wrexec"]).then_some(EXEC);
        self.operands.iter().take(count).flat_map(|operand| registers(operand)).chain(exec).collect()
    }

    fn formula(&self) -> Option<Formula> {
        let signed = self.has(&["_i32", "_i64"]);
        let mut words = self.name.split('_').skip(1).filter(|&word| word != "nc");
        let is_scalar = self.name.starts_with("s_");
        let has_carry = self.has_carry() || is_scalar && self.name.ends_with("u32");
        Some(match (words.next()?, words.next()?) {
            ("mov" | "movk", _) | ("pk", "mov") => Formula::Move,
            ("add", "lshl") => Formula::AddShift,
            ("lshl", "add") => Formula::ShiftAdd,
            ("lshl", "or") => Formula::ShiftOr,
            ("add" | "addc", _) if has_carry => Formula::AddCarry,
            ("sub" | "subb" | "subrev" | "subbrev", _) if has_carry => Formula::SubtractBorrow,
            ("add" | "add3" | "addk", _) => Formula::Add,
            ("sub" | "subrev", _) => Formula::Subtract,
            ("mul", "hi") => Formula::MultiplyHigh { signed },
            ("mul" | "mulk", next) if is_scalar || next == "lo" => Formula::Multiply,
            ("mul" | "mad", _) => Formula::MultiplyAdd { signed },
            ("lshl" | "lshlrev", _) => Formula::ShiftLeft,
            ("lshr" | "lshrrev" | "ashr" | "ashrrev", _) => Formula::ShiftRight { signed },
            ("bfe", "u32") => Formula::Extract,
            ("cndmask", _) => Formula::Select,
            ("cmp" | "cmpx", order) if self.has(&["_i32", "_u32"]) => {
                let orders = ["f", "lt", "eq", "le", "gt", "ne", "ge", "t"].iter().position(|&each| each == order)?;
                Formula::Compare { orders: orders as u8, signed }
            }
            (first, second) => {
                let (a, b, c) = (0xf0, 0xcc, 0xaa);
                Formula::Logic(match (first, second) {
                    ("and", "or") => a & b | c,
                    ("andn2", _) | ("and", "not1") => a & !b,
                    ("and", _) => a & b,
                    ("or", _) => a | b,
                    ("or3", _) => a | b | c,
                    ("xor", _) => a ^ b,
                    _ => return None,
                })
            }
        })
    }

    fn sources(&self) -> Vec<Source> {
        let skipped = match self.has(&["addk", "mulk"]) || self.has(&["v_cmpx"]) && self.generation > Gfx9 {
            true => 0,
            false => 1 + usize::from(self.has_carry()),
        };
        let source = |operand: &String| match (registers(operand).first(), number(operand)) {
            (Some(&first), _) => Source::Register(first),
            (_, value) if self.has(&["k_"]) && self.name.starts_with("s_") => Source::Integer((value as i16).into()),
            (_, value @ -16..=64) => Source::Integer(value as i32),
            (_, value) => Source::Literal(value as u32),
        };
        let mut sources: Vec<_> = self.operands[skipped..].iter().map(source).collect();
        if self.has(&["rev_"]) {
            sources.swap(0, 1);
        }
        if self.has(&["pk_mov"]) {
            sources.dedup();
        }
        sources.extend(self.has(&["saveexec"]).then_some(Source::Register(EXEC)));
        sources.extend(self.has(&["s_addc", "s_subb", "s_add_co_ci", "s_sub_co_ci"]).then_some(Source::Register(SCC)));
        // The halves of a dual instruction do not print VCC.
        sources.extend((self.has(&["cndmask"]) && sources.len() == 2).then_some(Source::Register(VCC)));
        sources.resize(3, Source::Integer(0));
        sources
    }
}

#[track_caller]
fn assert_none(wrong: impl Iterator<Item = String>) {
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.is_empty(), "{} are wrong:\n{}", wrong.len(), wrong[..wrong.len().min(60)].join("\n"));
}

#[test]
fn no_write_is_missed() {
    let misses = |case: &Case| {
        case.decoded.flow != Flow::Unknown && case.written().iter().any(|&each| !case.decoded.writes.includes(each))
    };
    assert_none(cases().into_iter().filter(misses).map(|case| case.line));
}

#[test]
fn computations_have_the_formulas_and_operands_that_llvm_prints() {
    let (mut count, mut wrong) = (0, Vec::new());
    for case in cases() {
        let Effect::Compute(all) = &case.decoded.effect else { continue };
        let written = case.written();
        // Half of a dual instruction may not be followed.
        let Some(found) = all.iter().rfind(|each| written.contains(&each.result)) else {
            wrong.extend((!case.line.contains("::")).then_some(case.line));
            continue;
        };
        let is_wide = if case.has(&["v_cmp"]) { case.generation == Gfx9 } else { case.has(&["64", "pk_mov"]) };
        let carry = matches!(found.formula, Formula::AddCarry | Formula::SubtractBorrow)
            .then(|| if case.has_carry() { registers(&case.operands[1])[0] } else { SCC });
        let result = if case.has(&["v_cmpx", "saveexec"]) { EXEC } else { written[0] };
        let is_right = (Some(found.formula), found.wide, found.carry, found.result)
            == (case.formula(), is_wide, carry, result)
            && found.sources[..] == case.sources()
            && case.modifiers == Vec::from_iter(case.has(&["pk_mov"]).then_some("op_sel:[0,1]"))
            && !case.operands.iter().any(|operand| operand.starts_with(['-', '|']) && !registers(operand).is_empty());
        wrong.extend((!is_right).then(|| format!("{}: {found:?}", case.line)));
        count += 1;
    }
    assert_none(wrong.into_iter());
    assert!(count > 1500, "{count}");
}

#[test]
fn accesses_have_the_kinds_widths_and_addresses_that_llvm_prints() {
    let is_wrong = |case: &Case| {
        let is_plain = ["global_", "flat_", "s_load"].iter().any(|start| case.name.starts_with(start))
            && !case.has(&["_lds_", "addtid", "_block", "_tr_", "_inv", "_wb", "ordered"]);
        let Effect::Access(access) = case.decoded.effect else { return is_plain };
        let kinds = [("load", AccessKind::Load), ("store", AccessKind::Store), ("atomic", AccessKind::Atomic)];
        let kind = kinds.iter().find(|kind| case.has(&[kind.0])).unwrap().1;
        let widths: [(&[&str], u32); 8] = [
            (&["x16", "512"], 64),
            (&["x8", "256"], 32),
            (&["x4", "128"], 16),
            (&["x3", "96"], 12),
            (&["x2", "64"], 8),
            (&["pk_"], 4),
            (&["byte", "8"], 1),
            (&["short", "_u16", "_i16", "_b16"], 2),
        ];
        let width = widths.iter().find(|width| case.has(width.0)).map_or(4, |width| width.1);
        let written = case.written();
        let mut rest =
            case.operands[usize::from(!written.is_empty())..].iter().map(|operand| registers(operand).first().copied());
        let (first, last) =
            (rest.next().unwrap().unwrap(), rest.next_back().flatten().filter(|&last| last < FIRST_VECTOR));
        let (base, index) =
            if access.is_scalar { (first, last) } else { (last.unwrap_or(first), last.and(Some(first))) };
        let stated = case.modifiers.iter().find_map(|modifier| modifier.strip_prefix("offset:"));
        let offset = number(stated.unwrap_or(case.operands.last().unwrap()));
        let result = written.first().copied().filter(|_| !case.has(&["d16"]));
        !is_plain
            || (access.kind, access.width, access.base, access.index, access.offset.into(), access.result)
                != (kind, width, base, index, offset, result)
            || access.is_scalar != case.name.starts_with("s_")
    };
    assert_none(cases().into_iter().filter(is_wrong).map(|case| format!("{}: {:?}", case.line, case.decoded.effect)));
}

#[test]
fn branches_calls_and_waits_are_those_that_llvm_names() {
    let is_wrong = |case: &Case| {
        let offset = || 4 * i32::from(number(&case.operands[0]) as i16);
        let flow = match &case.name[..] {
            _ if case.has(&["s_setpc", "s_rfe", "_fork", "cbranch_join", "gpr_idx_on", "subvector"]) => Flow::Unknown,
            _ if case.has(&["s_endpgm", "s_code_end"]) => Flow::End,
            "s_branch" => Flow::Branch { offset: offset(), taken: Taken::Always },
            "s_cbranch_execz" => Flow::Branch { offset: offset(), taken: Taken::IfNoLaneIsActive },
            _ if case.has(&["s_cbranch"]) => Flow::Branch { offset: offset(), taken: Taken::Sometimes },
            _ => Flow::Next,
        };
        let waits =
            case.generation < Gfx12 && case.line.contains("lgkmcnt(0)") || case.line.ends_with("s_wait_kmcnt 0x0");
        flow != case.decoded.flow
            || waits != matches!(case.decoded.effect, Effect::AwaitScalarLoads)
            || case.has(&["s_swappc", "s_call", "s_movreld"]) && case.decoded.writes != Writes::EVERYTHING
            || case.has(&["v_movreld", "v_movrelsd", "v_swaprel"]) && case.decoded.writes != Writes::VECTORS
    };
    assert_none(cases().into_iter().filter(is_wrong).map(|case| case.line));
}

#[test]
fn any_text_is_llvms() {
    let (mut spelled, mut differences) = (0, Vec::new());
    for case in cases() {
        let (_, expected) = case.line.split_once(" | ").unwrap();
        let Some(text) = Instruction::spell(case.generation, if case.generation == Gfx9 { 64 } else { 32 }, &case.code)
        else {
            continue;
        };
        spelled += 1;
        differences.extend((text != expected).then(|| format!("{}\n  {text}", case.line)));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    assert!(spelled > 1500, "{spelled}");
}
