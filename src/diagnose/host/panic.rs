//! A Rust panic that ended the process. The standard library's frames have no variables, and often no names,
//! so its message and place are known by their shapes.

use std::ops::Range;

use super::search;
use crate::address::Address;
use crate::diagnose::Panic;
use crate::limits;
use crate::process::Process;
use crate::stack::{Routine, Stack};

/// Calls from the signal to the function that runs the panic hook.
const HOOK_DEPTH: usize = 16;
/// Calls from there to the one that made the payload and the location.
const PANIC_DEPTH: usize = 5;
const FRAME_WORDS: u64 = 256;
const LONGEST_PATH: u64 = 4096;
/// An exception starts with its class, in either byte order.
const CLASSES: [&[u8]; 2] = [b"MOZ\0RUST", b"TSUR\0ZOM"];
const CATCHER_IN_EXCEPTION: u64 = 24;
const PAYLOAD_IN_EXCEPTION: u64 = 40;

pub struct Found {
    pub panic: Panic,
    /// The calls up to this one are the standard library's.
    pub last_call: usize,
    /// It reached a function that cannot unwind, and the frames further in are gone.
    pub was_unwound: bool,
}

pub fn find(stack: &Stack<'_>, first_frame: usize) -> Option<Found> {
    let first = stack.frames[first_frame].call;
    let near = stack.frames[first_frame..].iter().take_while(|frame| frame.call < first + HOOK_DEPTH);
    let mut near =
        near.filter(|frame| frame.image.is_some_and(|image| !image.is_c_runtime() && !image.is_cpp_runtime()));
    let found = match near.clone().find(|frame| frame.routine == Some(Routine::Panic)) {
        Some(hook) => in_hook(stack, hook.call).unwrap_or(Found {
            panic: Panic::default(),
            last_call: hook.call,
            was_unwound: false,
        }),
        None => {
            near.by_ref().take_while(|frame| frame.function.is_none()).find_map(|frame| in_hook(stack, frame.call))?
        }
    };
    // The library reports a panic that may unwind no further by a second one of its own.
    if !found.panic.file.as_ref().is_some_and(|file| file.ends_with("core/src/panicking.rs")) {
        return Some(found);
    }
    let panic = Panic { message: found.panic.message, ..Panic::default() };
    Some(stopped(stack, found.last_call).unwrap_or(Found { panic, was_unwound: true, ..found }))
}

fn stack_pointer(stack: &Stack<'_>, call: usize) -> Option<Address> {
    stack.calls.get(call)?.registers.word(stack.cpu()?.stack_pointer).map(Address)
}

fn memory_of(stack: &Stack<'_>, call: usize) -> Option<Range<Address>> {
    Some(stack_pointer(stack, call)?..stack_pointer(stack, call + 1)?)
}

fn words_of(stack: &Stack<'_>, call: usize) -> Vec<Address> {
    let Some(memory) = memory_of(stack, call) else { return Vec::new() };
    let places = (0..FRAME_WORDS).map(|index| memory.start.plus(index * 8)).take_while(|place| *place < memory.end);
    places.map_while(|place| stack.thread.process.read_address(place)).collect()
}

/// The hook is given the payload, which its caller holds, and the location, which its callers have passed along.
fn in_hook(stack: &Stack<'_>, call: usize) -> Option<Found> {
    let (process, words, holder) = (stack.thread.process, words_of(stack, call), memory_of(stack, call + 1)?);
    let payloads = words.windows(2).filter(|pair| holder.contains(&pair[0]));
    let payloads: Vec<_> = payloads.filter_map(|pair| Some((pair[0], size_in_table(process, pair[1])?))).collect();
    payloads.first()?;
    let callers: Vec<_> = (call + 1..=call + PANIC_DEPTH).map(|call| (call, words_of(stack, call))).collect();
    let holders = |word: Address| callers.iter().filter(move |(_, words)| words.contains(&word)).map(|it| it.0);
    let locations = words.iter().filter_map(|&word| Some((word, location(process, word)?)));
    // Slots that a frame has not written yet may hold an earlier panic's.
    let weight = |word: Address| holders(word).count() + words.iter().filter(|&&other| other == word).count();
    let (word, (file, line)) = locations.max_by_key(|&(word, _)| weight(word))?;
    let message = payloads.into_iter().find_map(|(payload, size)| text_in(process, payload, size));
    let last_call = holders(word).next_back().unwrap_or(call);
    Some(Found { panic: Panic { message, file: Some(file), line: Some(line) }, last_call, was_unwound: false })
}

/// The panic that one of the calls beyond `inner` has caught, only to abort.
fn stopped(stack: &Stack<'_>, inner: usize) -> Option<Found> {
    let process = stack.thread.process;
    CLASSES.into_iter().flat_map(|class| search(process, class, Address(0))).find_map(|exception| {
        let catcher = process.read_address(exception.plus(CATCHER_IN_EXCEPTION))?;
        let call = (inner + 1..=inner + PANIC_DEPTH).find(|&call| stack_pointer(stack, call) == Some(catcher))?;
        let [payload, table] = [0, 8].map(|offset| process.read_address(exception.plus(PAYLOAD_IN_EXCEPTION + offset)));
        let message = text_in(process, payload?, size_in_table(process, table?)?);
        Some(Found { panic: Panic { message, ..Panic::default() }, last_call: call - 1, was_unwound: true })
    })
}

/// A trait's table starts with the type's destructor, size and alignment, and goes on with its methods.
fn size_in_table(process: &Process, table: Address) -> Option<u64> {
    process.image_at(table)?;
    let [size, alignment, method] = [8, 16, 24].map(|offset| process.read_address(table.plus(offset)));
    (alignment?.0.is_power_of_two() && process.is_code(method?)).then_some(size?.0)
}

/// A file's name with its length, a line and a column.
fn location(process: &Process, place: Address) -> Option<(String, u32)> {
    process.image_at(place)?;
    let length = Some(process.read_address(place.plus(8))?.0).filter(|&length| length <= LONGEST_PATH)?;
    let file = string(process, process.read_address(place)?, length).filter(|file| file.ends_with(".rs"))?;
    Some((file, process.read_u32(place.plus(16)).filter(|&line| line > 0)?))
}

/// The payload is a `&str`, a `String`, or a `String` beside the arguments that it was made of.
fn text_in(process: &Process, payload: Address, size: u64) -> Option<String> {
    let word = |offset: u64| process.read_address(payload.plus(offset));
    let owned = |offset: u64| {
        let (first, second, length) = (word(offset)?, word(offset + 8)?, word(offset + 16)?.0);
        // Releases of Rust differ in whether the capacity or the pointer comes first.
        let (capacity, start) = (first.min(second).0, first.max(second));
        string(process, start, length).filter(|_| length <= capacity && capacity < u32::MAX.into())
    };
    match size {
        16 => string(process, word(0)?, word(8)?.0),
        24 => owned(0),
        32 => owned(0).or_else(|| owned(8)),
        _ => None,
    }
}

fn string(process: &Process, start: Address, length: u64) -> Option<String> {
    let kept = length.min(limits::STRING_BYTES as u64);
    let bytes = process.read_vec(start, kept as usize)?;
    let whole = bytes.utf8_chunks().next()?.valid();
    let is_text =
        !whole.contains('\0') && (whole.len() as u64 == length || kept < length && whole.len() + 4 > bytes.len());
    is_text.then(|| format!("{whole}{}", if kept < length { "…" } else { "" }))
}
