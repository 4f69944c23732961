//! What the jumps in a frame's code tell.

use std::collections::BTreeSet;
use std::ops::Range;

use gimli::constants as dw;

use super::call_sites::Site;
use super::{Call, Stack, Trust, code_frames, function_at};
use crate::address::{Address, CodeAddress, Linked};
use crate::isa::{Flow, Instruction, Registers};
use crate::symbols::dwarf::Die;

/// Bytes of one stretch of a function that are read.
const SEARCHED_CODE: u64 = 256 << 10;
/// Instructions in which a call's arguments are loaded.
const ARGUMENT_INSTRUCTIONS: usize = 12;
/// Jumps to one call whose lines are compared.
const COMPARED_JUMPS: usize = 64;

impl Stack<'_> {
    /// In code that GCC optimised, the lines that lead straight to a host frame's call or trap.
    /// GCC makes one of several that do not return, and gives it the line of only one.
    pub fn lines_that_reach(&self, frame: usize) -> Option<BTreeSet<u32>> {
        let (process, frame) = (self.thread.process, &self.frames[frame]);
        let pc = self.call_of(frame).pc;
        let (image, function) = function_at(process, pc).filter(|(_, function)| is_optimised_by_gcc(*function))?;
        let loaded = |code: Range<u64>| image.loaded(Linked(code.start))..image.loaded(Linked(code.end));
        let parts: Vec<_> = function.ranges().into_iter().map(loaded).collect();
        let part = parts.iter().find(|part| part.contains(&pc.for_lookup()))?;
        let mut before = self.instructions(part.clone())?;
        before.retain(|it| it.address <= pc.for_lookup());
        let stop = before.pop()?;
        let loads = before.iter().rev().take(ARGUMENT_INSTRUCTIONS).take_while(|it| it.flow == Flow::Straight);
        let entries = loads.last().unwrap_or(&stop).address..=stop.address;

        let code: Vec<_> = parts.into_iter().filter_map(|part| self.instructions(part)).flatten().collect();
        let goes_on = |previous: &Instruction, next: Address| match previous.flow {
            Flow::Straight | Flow::Branch => true,
            Flow::Call => !self.calls_noreturn(next),
            Flow::End => false,
        };
        let arrives = |pair: &&[Instruction]| {
            // A jump that nothing runs into is an exception's landing pad, and has the line of whatever lies before it.
            pair[1].jump.is_some_and(|jump| entries.contains(&jump.target()))
                && (pair[1].flow == Flow::Branch || goes_on(&pair[0], pair[1].address))
        };
        let jumps: Vec<_> = code.windows(2).filter(arrives).map(|pair| pair[1]).take(COMPARED_JUMPS).collect();
        let line = |instruction: &Instruction| {
            let chain = code_frames(process, CodeAddress::Pc(instruction.address));
            chain.iter().find(|code| code.function == frame.function).or(chain.last())?.source.as_ref()?.line
        };
        let entry = jumps.iter().filter_map(|it| Some(it.jump?.target())).min()?;
        let falls_in = before.iter().rfind(|it| it.address < entry).filter(|it| goes_on(it, entry));
        let arrivals: Vec<_> = jumps.iter().chain(falls_in).filter_map(|it| Some((it.flow, line(it)?))).collect();
        // What runs on into the call is just the statement before it, unless one such way has the call's own line.
        let has_own_line = arrivals.iter().any(|arrival| Some(arrival.1) == line(&stop));
        Some(arrivals.into_iter().filter(|&(flow, _)| flow == Flow::Branch || has_own_line).map(|it| it.1).collect())
    }

    fn calls_noreturn(&self, return_address: Address) -> bool {
        let call = Call::new(CodeAddress::Return(return_address), Trust::Cfi, Registers::default());
        let callee = Site::of(self.thread.process, &call).and_then(Site::origin);
        callee.is_some_and(|callee| callee.inherited_flag(dw::DW_AT_noreturn))
    }

    pub(super) fn instructions(&self, code: Range<Address>) -> Option<Vec<Instruction>> {
        let size = code.end.0.checked_sub(code.start.0).filter(|&size| size <= SEARCHED_CODE)?;
        let bytes = self.thread.process.read_vec(code.start, size as usize)?;
        Some((self.cpu()?.instructions)(&bytes, code.start).collect())
    }
}

/// clang gives merged code no line. GCC mostly records its flags, and only optimised code has call sites.
fn is_optimised_by_gcc(function: Die<'_>) -> bool {
    let producer = function.unit.root().and_then(|root| root.string_bytes(dw::DW_AT_producer));
    let level =
        producer.as_deref().and_then(|text| text.split(|&byte| byte == b' ').rfind(|flag| flag.starts_with(b"-O")));
    producer.as_deref().is_some_and(|text| text.starts_with(b"GNU "))
        && level.map_or_else(|| !function.call_sites().is_empty(), |level| level != b"-O0")
}
