//! Tests files that nothing proves right against the stacks: each return address must follow a call that fits.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::ptr;

use super::evidence::CodeReader;
use super::{BreakOff, Call, CallKind, Walk, function_extent, host};
use crate::address::{Address, CodeAddress};
use crate::isa;
use crate::limits;
use crate::process::{Assurance, Difference, Image, Process, Thread, ThreadState};

/// Bytes of one function that are decoded.
const LONGEST_FUNCTION: u64 = 64 << 10;
/// Refusing one file can bring in the next, which is then tested too.
const ROUNDS: usize = 8;

/// Refuses the files that cannot have made the stacks, and doubts those that may not have.
pub fn refute_files(process: &mut Process) {
    for _ in 0..ROUNDS {
        if !process.reconsider(differences(process)) {
            break;
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Flaw {
    NoCall,
    /// It calls a function that can only return, and that is not the callee.
    OtherCallee,
    InsideInstruction,
}

/// What the stacks show of one image. Addresses count once, however many threads have them.
#[derive(Default)]
struct Findings {
    fitting: BTreeSet<Address>,
    without_call: BTreeSet<Address>,
    worst: Option<Difference>,
}

fn differences(process: &Process) -> Vec<(usize, Difference)> {
    let is_open = |image: &Image| image.assurance != Assurance::Proven;
    let Some(core) = process.host.as_ref().filter(|_| process.images.iter().any(is_open)) else { return Vec::new() };
    let code = CodeReader::new(process, core.cpu);
    let mut findings: BTreeMap<usize, Findings> = BTreeMap::new();
    for (number, host) in core.threads.iter().take(limits::CHECKED_THREADS).enumerate() {
        let thread = Thread { process, state: ThreadState::Host(host, core.cpu) };
        let walk = host::walk(thread, host, core.cpu, core.signal.filter(|_| number == 0));
        let sure = walk.calls.iter().take(limits::REPORTED_FRAMES).take_while(|call| !call.trust.is_guess()).count();
        let mut flawed = None;
        for (depth, call) in walk.calls[..sure].iter().enumerate().filter(|(_, call)| call.kind == CallKind::Ordinary) {
            let Some(image) = process.image_at(call.pc.for_lookup()).filter(|image| is_open(image)) else { continue };
            let index = process.images.iter().position(|other| ptr::eq(other, image));
            // Beyond a wrong file the walk is astray, and says nothing of the others.
            let Some(index) = index.filter(|&index| flawed.is_none_or(|flawed| flawed == index)) else { continue };
            let (found, address) = (findings.entry(index).or_default(), call.pc.address());
            if found.fitting.contains(&address) {
                continue;
            }
            let callee = depth.checked_sub(1).map(|inner| &walk.calls[inner]);
            let Some(flaw) = flaw(&code, image, call, callee) else {
                found.fitting.insert(address);
                continue;
            };
            flawed = Some(index);
            found.without_call.extend((flaw == Flaw::NoCall).then_some(address));
            let may_be_overwritten = match flaw {
                Flaw::InsideInstruction => !is_called_directly(&code, call, walk.calls[..sure].get(depth + 1)),
                Flaw::NoCall | Flaw::OtherCallee => looks_overwritten(&walk, address, depth + 1 == sure),
            };
            found.worst =
                found.worst.max(Some(if may_be_overwritten { Difference::Slight } else { Difference::Grave }));
            if may_be_overwritten {
                break;
            }
        }
    }
    let weigh = |(index, found): (usize, Findings)| {
        let is_mostly_wrong = found.without_call.len() > 1 && found.without_call.len() >= found.fitting.len();
        Some((index, found.worst.map(|worst| if is_mostly_wrong { Difference::Certain } else { worst })?))
    };
    findings.into_iter().filter_map(weigh).collect()
}

/// An overflow that reaches a return address has passed over the saved frame pointer, or ends with a string's NUL.
fn looks_overwritten(walk: &Walk, address: Address, is_last_sure: bool) -> bool {
    address.0 as u8 == 0 || is_last_sure && walk.broke_off == Some(BreakOff::SavedRegistersOverwritten)
}

fn flaw(code: &CodeReader<'_>, image: &Image, call: &Call, callee: Option<&Call>) -> Option<Flaw> {
    let end = match call.pc {
        CodeAddress::Pc(pc) => return is_inside_instruction(code, image, pc)?.then_some(Flaw::InsideInstruction),
        CodeAddress::Return(end) => end,
    };
    let Some(made) = call_before(code, image, end)? else {
        // Coroutines and tracers return to the start of a function, or just past its first instruction.
        let is_planted =
            function_extent(code.process, CodeAddress::Pc(end)).is_some_and(|function| end <= function.start.plus(4));
        return (!is_planted).then_some(Flaw::NoCall);
    };
    let (isa::Call::Direct(target), Some(callee)) = (made, callee) else { return None };
    let called = function_extent(code.process, CodeAddress::Pc(target)).filter(|called| called.start == target)?;
    let is_elsewhere = callee.kind == CallKind::Ordinary && !called.contains(&callee.pc.for_lookup());
    let is_in_image = code.process.image_at(callee.pc.for_lookup()).is_some_and(|other| ptr::eq(other, image));
    (is_elsewhere && is_in_image && (code.cpu.only_returns)(file_code(image, &called)?, target))
        .then_some(Flaw::OtherCallee)
}

/// The file is on trial, so its code counts even where the dump has some. `None` if it has none there.
fn call_before(code: &CodeReader<'_>, image: &Image, end: Address) -> Option<Option<isa::Call>> {
    const LONGEST_CALL: u64 = 7;
    Some((code.cpu.call_before)(file_code(image, &(end.minus(LONGEST_CALL)..end))?, end))
}

fn file_code<'a>(image: &'a Image, range: &Range<Address>) -> Option<&'a [u8]> {
    let size = Some(range.end.0.checked_sub(range.start.0)?).filter(|&size| size <= LONGEST_FUNCTION)?;
    image.module()?.constant_bytes(image.linked(range.start))?.get(..size as usize)
}

fn is_inside_instruction(code: &CodeReader<'_>, image: &Image, pc: Address) -> Option<bool> {
    const LOCK_PREFIX: u8 = 0xf0;
    let function = function_extent(code.process, CodeAddress::Pc(pc))?;
    let bytes = file_code(image, &function)?;
    // Old versions of glibc jump past the prefix while a process has one thread.
    let skips_lock = bytes.get((pc.0.checked_sub(function.start.0)? as usize).checked_sub(1)?) == Some(&LOCK_PREFIX);
    let mut starts = (code.cpu.instructions)(bytes, function.start).map(|instruction| instruction.address);
    Some(!skips_lock && starts.find(|&start| start >= pc) != Some(pc))
}

/// If so, no wild jump or return has led into its function.
fn is_called_directly(code: &CodeReader<'_>, call: &Call, caller: Option<&Call>) -> bool {
    let made = caller
        .and_then(|caller| call_before(code, code.process.image_at(caller.pc.for_lookup())?, caller.pc.address())?);
    made.is_some() && made == function_extent(code.process, call.pc).map(|function| isa::Call::Direct(function.start))
}
