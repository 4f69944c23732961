//! AMD machine code as text, and the registers that an instruction reads.

use super::registers;
use crate::address::{Address, CodeAddress};
use crate::diagnose::instruction::{Listed, OperandValue, around};
use crate::dump::amdgpu::Lane;
use crate::expr::Missing;
use crate::isa::amdgcn::instruction::{Effect, Flow, Instruction, Writes};
use crate::limits;
use crate::process::Process;
use crate::stack::{Call, Stack, function_extent};

/// From `start` on, each with its bytes.
fn decoded<'a>(
    process: &'a Process,
    lane: Lane<'a>,
    start: Address,
) -> impl Iterator<Item = (Address, Vec<u8>, Instruction)> {
    let mut next = start;
    std::iter::from_fn(move || {
        let mut code = process.read_up_to(next, 20);
        let instruction = Instruction::decode(lane.wave.layout.generation, lane.wave.lanes(), &code)?;
        code.truncate(instruction.size);
        let address = next;
        next = address.plus(instruction.size as u64);
        Some((address, code, instruction))
    })
}

pub fn code_around(process: &Process, lane: Lane<'_>, pc: CodeAddress) -> Vec<Listed> {
    let (layout, extent) = (lane.wave.layout, function_extent(process, pc));
    let extent = extent
        .filter(|it| it.end.0.wrapping_sub(it.start.0) <= limits::LISTED_FUNCTION)
        .unwrap_or(pc.address()..pc.address().plus(64));
    let listed = |(address, bytes, _): (Address, Vec<u8>, _)| {
        // gfx1250 switches between banks of registers, so only the text of its traps is sure.
        let is_sure = !layout.clusters
            || bytes.first_chunk().is_some_and(|&word| layout.generation.trap_id(u32::from_le_bytes(word)).is_some());
        let words = bytes.as_chunks().0.iter().map(|&word| format!("{:#010x}", u32::from_le_bytes(word)));
        let text = Instruction::spell(layout.generation, lane.wave.lanes(), &bytes).filter(|_| is_sure);
        let text = text.ok_or_else(|| format!(".long {}", Vec::from_iter(words).join(", ")));
        Listed { address, bytes, text, target: None }
    };
    let all = decoded(process, lane, extent.start).take_while(|(address, ..)| *address < extent.end).map(listed);
    around(all, |listed| listed.holds(pc.for_lookup()))
}

/// A wave stops some way after a bad access. A register counts only if nothing on the straight way there writes it.
pub fn operands(stack: &Stack<'_>, lane: Lane<'_>, call: &Call, at: Address) -> Vec<OperandValue> {
    let (process, stop) = (stack.thread.process, call.pc.address());
    let Some((_, _, instruction)) = decoded(process, lane, at).next().filter(|_| !lane.wave.layout.clusters) else {
        return Vec::new();
    };
    let Effect::Access(access) = instruction.effect else { return Vec::new() };
    let since = decoded(process, lane, at).take_while(|(address, ..)| *address < stop).take(limits::WAVE_ACCESSES * 16);
    let (mut writes, mut reached) = (Writes::NOTHING, at);
    for (address, bytes, later) in since {
        writes = writes.union(if later.flow == Flow::Next { later.writes } else { Writes::EVERYTHING });
        reached = address.plus(bytes.len() as u64);
    }
    let value = |(name, (first, words)): (String, (u16, u16))| {
        let is_kept = reached == stop && (first..first + words).all(|register| !writes.includes(register));
        let value =
            OperandValue::of_register(name.clone(), &registers::named(process, lane, Some(call), &name)?, stack);
        Some(if is_kept { value } else { OperandValue { bytes: Err(Missing::OptimizedOut), ..value } })
    };
    access.address_registers().filter_map(value).collect()
}
