//! What AddressSanitizer found, from the copy that it keeps of its output. The other sanitizers keep none.

use super::search;
use crate::address::{Address, CodeAddress};
use crate::bytes::text;
use crate::diagnose::{AbortReason, AllocatingFrame, Leak};
use crate::limits;
use crate::process::{Image, Process};
use crate::stack::{code_frames, roles};

/// Many bugs can share one wrapper of `malloc`, so its caller is kept too.
const KEPT_FRAMES: usize = 2;
/// Copies of a report's first line that are looked at. Printing leaves a few on the stack.
const TRIED_COPIES: usize = 16;

/// Reads `heap-use-after-free on address ...`
pub fn finding(process: &Process) -> Option<AbortReason> {
    const NAME: &str = "AddressSanitizer";
    let report = last_report(process, NAME)?;
    Some(AbortReason::SanitizerFinding(format!("{NAME}: {}", report.lines().next()?.split(" on ").next()?)))
}

/// The check runs at exit, so only its report can tell where the memory was allocated.
pub fn leaks(process: &Process) -> Option<AbortReason> {
    let report = last_report(process, "LeakSanitizer")?;
    let mut entries: Vec<_> = report.split("irect leak of ").skip(1).collect();
    // Older runtimes keep only 64 KiB.
    let is_whole = report.contains("SUMMARY: ");
    entries.pop_if(|_| !is_whole);
    let leaks: Vec<_> = entries.into_iter().filter_map(|entry| leak(process, entry)).collect();
    (!leaks.is_empty()).then_some(AbortReason::Leaks { leaks, is_whole })
}

/// What follows `==PID==ERROR: NAME: `. The program may have survived earlier reports.
fn last_report(process: &Process, name: &str) -> Option<String> {
    let start = format!("=={}==ERROR: {name}: ", process.host.as_ref()?.pid?);
    let copies = search(process, start.as_bytes(), Address(0)).take(TRIED_COPIES);
    let output =
        copies.filter_map(|copy| process.read_string_up_to(limits::SANITIZER_OUTPUT, copy)).max_by_key(Vec::len)?;
    text(&output).rsplit(&start).next().map(str::to_owned)
}

/// Reads `80 byte(s) in 2 object(s) allocated from:`, and then lines such as `#1 0x55d0c1a2 in load job.c:7`.
fn leak(process: &Process, entry: &str) -> Option<Leak> {
    let (bytes, rest) = entry.split_once(" byte(s) in ")?;
    let (blocks, stack) = rest.split_once(" object(s)")?;
    let address = |line: &str| {
        let (digits, _) = line.split_once('#')?.1.split_once(" 0x")?.1.split_once(' ')?;
        u64::from_str_radix(digits, 16).ok().map(Address)
    };
    let mut calls: Vec<_> = stack.lines().filter_map(address).collect();
    // Each inlined function has a line of its own.
    calls.dedup();
    // The first is the sanitizer's own `malloc` or `strdup`, which clang links into the program.
    let (own, foreign): (Vec<_>, Vec<_>) =
        calls.into_iter().skip(1).flat_map(|call| frames_at(process, call)).partition(|&(_, is_own)| is_own);
    let kept = if own.is_empty() { foreign } else { own };
    let allocated = kept.into_iter().take(KEPT_FRAMES).map(|(frame, _)| frame).collect();
    Some(Leak { bytes: bytes.parse().ok()?, blocks: blocks.parse().ok()?, allocated })
}

/// Each with whether it is the program's own. The sanitizer has already moved the address back into the call.
fn frames_at(process: &Process, call: Address) -> impl Iterator<Item = (AllocatingFrame, bool)> {
    let image = process.image_at(call);
    code_frames(process, CodeAddress::Pc(call)).into_iter().map(move |code| {
        let is_own = roles::classify(&code, image, call, None).own;
        let (file, line) = code.source.map_or((None, None), |source| (Some(source.file), source.line));
        let (module, offset) = (image.map(Image::name), image.map(|image| format!("{:#x}", image.listed(call))));
        (AllocatingFrame { function: code.function, file, line, module, offset }, is_own)
    })
}
