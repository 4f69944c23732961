//! Restores the functions that left by a jump, and so have no frame on the stack.

use super::call_sites::{Function, Site, tail_call_chains};
use super::{Call, CallKind, roles};
use crate::address::CodeAddress;
use crate::isa::Cpu;
use crate::process::{Image, Process};

/// Only the host's compilers describe call sites, so without a `cpu` nothing is added.
/// Each call comes with those of `calls` that lie beyond it.
pub fn restore<'c>(
    process: &Process,
    cpu: Option<&'static Cpu>,
    calls: &'c [Call],
) -> impl Iterator<Item = (Call, &'c [Call])> {
    let mut callee = None;
    calls.iter().enumerate().flat_map(move |(index, caller)| {
        let mut restored = Vec::new();
        if let (Some(cpu), Some(callee)) = (cpu, callee) {
            for pc in only_chain(process, callee, caller).unwrap_or_default() {
                // Such a function has given up its stack frame, so only preserved registers still count.
                let call = Call::new(pc, caller.trust, cpu.preserved(&caller.registers));
                restored.push((Call { kind: CallKind::Tail, repeats: caller.repeats, ..call }, &calls[index..]));
            }
        }
        callee = (caller.kind == CallKind::Ordinary && !caller.callers_left_out).then_some(caller.pc);
        restored.into_iter().chain([(caller.clone(), &calls[index + 1..])])
    })
}

/// The jumps between `caller` and `callee`, innermost first, if there is just one way from the one to the other.
fn only_chain(process: &Process, callee: CodeAddress, caller: &Call) -> Option<Vec<CodeAddress>> {
    if caller.trust.is_guess() {
        return None;
    }
    let site = Site::of(process, caller)?;
    let Some(reached) = Function::at(process, callee) else { return into_allocator(process, site, callee) };
    if site.calls(reached) {
        return None;
    }
    let called = site.target(process).filter(|called| called.die != reached.die)?;
    let [chain] = <[_; 1]>::try_from(tail_call_chains(process, called, reached)?).ok()?;
    chain.into_iter().rev().map(Site::pc).collect()
}

/// A wrapper of `free` leaves by a jump, and an allocator seldom has the debug info that would show where it lands.
fn into_allocator(process: &Process, site: Site<'_>, callee: CodeAddress) -> Option<Vec<CodeAddress>> {
    const MOST_WRAPPERS: usize = 8;
    let allocates = |image: &Image| image.is_c_runtime() || image.is_static_program() || roles::has_allocator(image);
    let (mut chain, mut function) = (Vec::new(), site.target(process)?);
    while chain.len() < MOST_WRAPPERS {
        let [jump] = <[_; 1]>::try_from(function.tail_calls()).ok()?;
        chain.insert(0, jump.pc()?);
        if roles::is_allocator_entry(&jump.origin()?.function_name()?) {
            return process.image_at(callee.for_lookup()).is_some_and(allocates).then_some(chain);
        }
        function = jump.target(process)?;
    }
    None
}
