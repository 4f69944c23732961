//! A lane's registers, by the names that ROCgdb gives them.

use crate::bytes::Fields;
use crate::dump::amdgpu::Lane;
use crate::expr::Missing;
use crate::isa::amdgcn::{self, FRAME_POINTER, STACK_POINTER, scalar};
use crate::isa::{Register, RegisterId};
use crate::process::Process;
use crate::stack::{Call, NamedRegister, Trust};

/// A caller's other registers are right only if it still needs them.
fn is_kept(call: &Call, id: RegisterId) -> bool {
    call.trust == Trust::Context || [amdgcn::PC, scalar(STACK_POINTER), scalar(FRAME_POINTER)].contains(&id)
}

/// Of a vector register, the lane's own word.
fn own_part(lane: Lane<'_>, id: RegisterId, value: &Register) -> Option<u64> {
    if amdgcn::is_vector(id) {
        value.bytes().u32_at(lane.index as usize * 4).map(u64::from)
    } else {
        Some(value.word())
    }
}

pub fn all(lane: Lane<'_>, call: &Call) -> Vec<(String, u64)> {
    let mut known: Vec<_> = call.registers.iter().filter(|&(id, _)| is_kept(call, id)).collect();
    let special = [amdgcn::PC, amdgcn::STATUS, amdgcn::exec(lane.wave.lanes()), amdgcn::vcc(lane.wave.lanes())];
    known.sort_by_key(|(id, _)| !special.contains(id));
    known.into_iter().filter_map(|(id, value)| Some((amdgcn::register_name(id)?, own_part(lane, id, value)?))).collect()
}

pub fn named(process: &Process, lane: Lane<'_>, call: Option<&Call>, name: &str) -> Option<NamedRegister> {
    if name == "pc" {
        return Some(NamedRegister::of_pc(call.map_or(lane.wave.pc, |call| call.pc.address())));
    }
    let ids = amdgcn::registers_named(name, lane.wave.lanes())?;
    let saved = lane.wave.registers(&|address, buffer| process.read(address, buffer));
    let words = |id: RegisterId| {
        let value = match (saved.get(id), call) {
            (None, _) => Err(Missing::NotInDump),
            (Some(value), None) => Ok(value),
            (_, Some(call)) => call.registers.get(id).filter(|_| is_kept(call, id)).ok_or(Missing::OptimizedOut),
        };
        let bits = value.and_then(|value| own_part(lane, id, value).ok_or(Missing::NotInDump));
        let count = if amdgcn::register_size(id) == 8 { 2 } else { 1 };
        (0..count).map(move |index| bits.map(|bits| (bits >> (32 * index)) as u32))
    };
    Some(NamedRegister::of_words(ids.into_iter().flat_map(words)))
}
