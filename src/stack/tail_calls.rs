//! Restores the functions that left by a jump, and so have no frame on the stack.

use super::call_sites::{Function, Site, tail_call_chains};
use super::{Call, CallKind};
use crate::address::CodeAddress;
use crate::isa::Cpu;
use crate::process::Process;

/// Only the host's compilers describe call sites, so without a `cpu` nothing is added.
pub fn restore(process: &Process, cpu: Option<&'static Cpu>, calls: Vec<Call>) -> impl Iterator<Item = Call> {
    let mut callee = None;
    calls.into_iter().flat_map(move |caller| {
        let mut restored = Vec::new();
        if let (Some(cpu), Some(callee)) = (cpu, callee) {
            for pc in only_chain(process, callee, &caller).unwrap_or_default() {
                // Such a function has given up its stack frame, so only preserved registers still count.
                let call = Call::new(pc, caller.trust, cpu.preserved(&caller.registers));
                restored.push(Call { kind: CallKind::Tail, repeats: caller.repeats, ..call });
            }
        }
        callee = (caller.kind == CallKind::Ordinary && !caller.callers_left_out).then_some(caller.pc);
        restored.into_iter().chain([caller])
    })
}

/// The jumps between `caller` and `callee`, innermost first, if there is just one way from the one to the other.
fn only_chain(process: &Process, callee: CodeAddress, caller: &Call) -> Option<Vec<CodeAddress>> {
    if caller.trust.is_guess() {
        return None;
    }
    let (site, reached) = (Site::of(process, caller)?, Function::at(process, callee)?);
    if site.calls(reached) {
        return None;
    }
    let called = site.target(process).filter(|called| called.die != reached.die)?;
    let [chain] = <[_; 1]>::try_from(tail_call_chains(process, called, reached)?).ok()?;
    chain.into_iter().rev().map(Site::pc).collect()
}
