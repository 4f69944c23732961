//! SASS as text, and the values that a lane gave an instruction.

use super::code::Code;
use super::memory;
use super::operand::Operands;
use super::stop::Stops;
use super::variables::id_of;
use crate::address::{Address, CodeAddress, Pointer, Space};
use crate::diagnose::instruction::{AFTER, BEFORE, Listed, OperandValue};
use crate::dump::nvidia::Lane;
use crate::expr::Missing;
use crate::isa::sass::{self, INSTRUCTION_SIZE, Input, Instruction, Register};
use crate::process::Process;
use crate::stack::{Call, Trust};

fn start_of(pc: CodeAddress) -> Address {
    Address(pc.for_lookup().0 / INSTRUCTION_SIZE * INSTRUCTION_SIZE)
}

pub fn code_around(process: &Process, sm: u32, pc: CodeAddress) -> Option<Vec<Listed>> {
    let code = Code::at(process, pc.for_lookup(), sm)?;
    let marked = code.index_of(start_of(pc))?;
    let listed = |index: usize| {
        let (bits, address) = (code.word(index)?, code.address_of(index));
        let raw = || {
            let mnemonic =
                code.instruction(address).and_then(|it| it.mnemonic).map_or(String::new(), |it| format!("{it} … "));
            format!("{mnemonic}/* {:#018x} {:#018x} */", bits as u64, (bits >> 64) as u64)
        };
        let text = code.spelling(index).map(|spelling| spelling.text).ok_or_else(raw);
        Some(Listed { address, bytes: bits.to_le_bytes().to_vec(), text, target: None })
    };
    Some((marked.saturating_sub(BEFORE)..=marked + AFTER).map_while(listed).collect())
}

/// Of one that has no text, its address is still known.
fn inputs(code: Code<'_>, index: usize, instruction: Instruction) -> Vec<Input> {
    let parts =
        instruction.memory_access().into_iter().flat_map(|access| [access.address.base, access.address.uniform]);
    let of_address = parts.flatten().map(|part| Input::Registers(part.low, 1 + u8::from(part.high.is_some())));
    code.spelling(index).map_or_else(|| of_address.collect(), |spelling| spelling.inputs)
}

/// A lane runs on past its fault, so what it has overwritten since is worked out again where that can be done.
pub fn operands(process: &Process, lane: Lane<'_>, call: &Call) -> Option<Vec<OperandValue>> {
    let code = Code::at(process, call.pc.for_lookup(), lane.warp.device().sm)?;
    let (index, instruction) = (code.index_of(start_of(call.pc))?, code.instruction(start_of(call.pc))?);
    let inputs = inputs(code, index, instruction);
    let values = |register: &dyn Fn(Register) -> Option<u32>, is_inferred: bool| {
        Vec::from_iter(inputs.iter().map(|&input| value(process, lane, input, register, is_inferred)))
    };
    if call.trust != Trust::ErrorPc {
        let has_run = matches!(call.pc, CodeAddress::Return(_));
        let held = |register| {
            call.registers.word(id_of(register)).filter(|_| !has_run || !instruction.changes().may_write(register))
        };
        return Some(values(&|register| held(register).map(|word| word as u32), false));
    }
    let mut stops = Stops::new(process);
    let Some((code, paths)) = stops.paths(lane) else { return Some(values(&|_| None, false)) };
    let (operands, history, at) =
        (Operands::new(process, code, &paths), stops.history(lane), paths.slicer.at(paths.fault));
    let registers = inputs.iter().flat_map(|input| match *input {
        Input::Registers(first, count) => Vec::from_iter((0..count).map(|distance| first.plus(distance))),
        Input::Constant { .. } => Vec::new(),
    });
    let held = operands.values(lane, history, &Vec::from_iter(registers.map(|register| at.register(register))));
    let mut found = values(&|register| held.get(at.register(register)), false);
    if let Some(access) = instruction.memory_access() {
        let used = operands.used(&access.address, lane, history);
        let recalled = values(&|register| used.values.get(at.register(register)), used.is_recalled);
        found
            .iter_mut()
            .zip(recalled)
            .filter(|(own, _)| own.bytes.is_err())
            .for_each(|(own, recalled)| *own = recalled);
        found.extend(whole_address(&access.address, used.address.whole(), used.is_recalled));
    }
    found.iter_mut().for_each(|operand| operand.may_be_later = paths.may_repeat() && operand.bytes.is_ok());
    Some(found)
}

/// It is left out where it is only a register's value again.
fn whole_address(formula: &sass::Address, address: Option<u64>, is_inferred: bool) -> Option<OperandValue> {
    let is_sum = formula.offset != 0 || formula.scale > 1 || formula.base.is_some() && formula.uniform.is_some();
    address.filter(|_| is_sum).map(|address| OperandValue { is_inferred, ..OperandValue::of_address(Address(address)) })
}

fn value(
    process: &Process,
    lane: Lane<'_>,
    input: Input,
    register: &dyn Fn(Register) -> Option<u32>,
    is_inferred: bool,
) -> OperandValue {
    match input {
        Input::Registers(first, count) => {
            let words: Option<Vec<_>> =
                (0..count).map(|distance| register(first.plus(distance)).map(u32::to_le_bytes)).collect();
            let name = if count == 1 { first.to_string() } else { format!("{first}.{}", 32 * u32::from(count)) };
            let is_inferred = is_inferred && words.is_some();
            OperandValue {
                is_inferred,
                ..OperandValue::new(name, words.map(|it| it.concat()).ok_or(Missing::OptimizedOut))
            }
        }
        Input::Constant { bank, offset, words } => {
            let mut bytes = vec![0; 4 * usize::from(words)];
            let is_there = memory::read(process, lane, Pointer::new(Space::Constant(bank), offset), &mut bytes);
            let bytes = is_there.then_some(bytes).ok_or(Missing::NotInDump);
            OperandValue::new(format!("c[{bank:#x}][{offset:#x}]"), bytes)
        }
    }
}
