//! Which instruction a crash is about, and a host's code around it.

use std::collections::HashSet;

use super::instruction::{AFTER, Listed, OperandValue, around};
use super::{Blamed, Cause, Kind, Note, Verdict};
use crate::address::{Address, CodeAddress};
use crate::isa::{Cpu, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
use crate::limits;
use crate::process::Process;
use crate::stack::{Stack, Trust, function_extent};

/// An instruction of a call.
#[derive(Clone, Copy)]
pub struct Site {
    pub frame: usize,
    pub pc: CodeAddress,
    /// It raised the fault or the trap.
    pub has_failed: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Operands {
    All,
    /// The data that a host moves may be a secret, which no mask would find in a number.
    WithoutHostData,
}

impl Site {
    pub fn of_frame(stack: &Stack<'_>, frame: usize) -> Self {
        Self { frame, pc: stack.call_of(&stack.frames[frame]).pc, has_failed: false }
    }
}

impl Verdict<'_> {
    /// The instruction that failed, or else the program's own call that did.
    pub fn site(&self) -> Option<Site> {
        let blamed @ Blamed { stack, first_frame, .. } = self.blamed.as_ref()?;
        let call = stack.call_of(stack.frames.get(*first_frame)?);
        let earlier = self.finding.notes.iter().find_map(|note| match note {
            Note::AccessWasEarlier(at, _) => Some(CodeAddress::Pc(*at)),
            _ => None,
        });
        let has_failed = match stack.cpu() {
            None => earlier.is_some() || call.trapped || call.trust == Trust::ErrorPc,
            Some(_) => {
                let is_raised = self
                    .finding
                    .signal
                    .is_some_and(|it| [SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP].contains(&it.number));
                let is_own = matches!(self.finding.cause.kind(), Kind::Trap | Kind::Signal)
                    && !matches!(self.finding.cause, Cause::SentSignal { .. });
                is_raised
                    && is_own
                    && matches!(call.pc, CodeAddress::Pc(_))
                    && stack.thread.process.is_code(call.pc.address())
            }
        };
        Some(match has_failed || stack.cpu().is_none() {
            true => Site { frame: *first_frame, pc: earlier.unwrap_or(call.pc), has_failed },
            false => Site::of_frame(stack, blamed.frame().unwrap_or(*first_frame)),
        })
    }
}

/// x86 can only be decoded forward, so without its function's start nothing before the PC is known.
pub fn host_code(process: &Process, cpu: &Cpu, pc: CodeAddress) -> Vec<Listed> {
    let extent =
        function_extent(process, pc).filter(|it| pc.address().0.wrapping_sub(it.start.0) <= limits::LISTED_FUNCTION);
    let from = |start: Address| {
        let (mut next, end) = (Some(start), extent.as_ref().map(|extent| extent.end));
        std::iter::from_fn(move || {
            let address = next.filter(|&address| end.is_none_or(|end| address < end))?;
            let code = process.read_up_to(address, 16);
            let spelled = (cpu.spell)(&code, address, &|_| None);
            let bytes = code.get(..spelled.as_ref().map_or(cpu.instruction_alignment, |it| it.size))?.to_vec();
            // After bytes that cannot be decoded, the boundaries are not known.
            next = (spelled.is_some() || cpu.instruction_alignment > 1).then(|| address.plus(bytes.len() as u64));
            let raw = || format!("(bad) {:#x}", crate::bytes::little_endian(&bytes));
            let target = spelled.as_ref().and_then(|it| it.target);
            Some(Listed { address, text: spelled.map(|it| it.text).ok_or_else(raw), bytes, target })
        })
    };
    let is_marked = |listed: &Listed| match pc {
        CodeAddress::Pc(pc) => listed.address == pc,
        CodeAddress::Return(end) => listed.address.plus(listed.bytes.len() as u64) == end,
    };
    let up_to_window =
        |start| from(start).take_while(|listed| listed.address.0 <= pc.address().0.saturating_add(16 * AFTER as u64));
    let whole = extent.as_ref().map(|extent| around(up_to_window(extent.start), is_marked));
    whole.filter(|listed| !listed.is_empty()).unwrap_or_else(|| from(pc.address()).take(AFTER + 1).collect())
}

/// None for a call that has been made, whose registers are spent.
pub fn host_operands(stack: &Stack<'_>, cpu: &Cpu, site: Site, detail: Operands) -> Vec<OperandValue> {
    let CodeAddress::Pc(pc) = site.pc else { return Vec::new() };
    let register = |name: &str| stack.register_named(Some(stack.frames[site.frame].call), name);
    let word =
        |name: &str| register(name).and_then(|it| it.location.number(it.size.min(8) as usize, stack.thread).ok());
    let code = stack.thread.process.read_up_to(pc, 16);
    let Some(mut spelled) = (cpu.spell)(&code, pc, &|name| word(name).map(|word| word as u64)) else {
        return Vec::new();
    };
    let mut seen = HashSet::new();
    spelled.registers.retain(|name| {
        seen.insert(name.clone()) && (detail == Operands::All || spelled.address_registers.contains(name))
    });
    let values = spelled
        .registers
        .into_iter()
        .filter_map(|name| Some(OperandValue::of_register(name.clone(), &register(&name)?, stack)));
    values.chain(spelled.addresses.into_iter().map(OperandValue::of_address)).collect()
}
