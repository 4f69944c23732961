//! The checks of libstdc++ and libc++. They print their text and keep no copy, so it is read from what they were given.

use super::message::{caller_of, near_frames};
use super::runtime_calls::RuntimeCalls;
use crate::address::{Address, Linked};
use crate::bytes::text;
use crate::diagnose::Assert;
use crate::dump::elf::PT_LOAD;
use crate::process::{Image, Process};
use crate::stack::{Routine, Stack};

/// How far below the stack pointer `fprintf` has put its text together.
const PRINTED_DEPTH: u64 = 16 << 10;
/// Bytes of an image's data in which the debug mode's record is looked for, if it has no symbol.
const SEARCHED_DATA: u64 = 1 << 20;

/// A failed `__glibcxx_assert`, if its text can be had.
pub fn assert(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls<'_>) -> Option<Assert> {
    let printed = || parse_assert(&printed(stack, first_frame, b": Assertion '")?);
    if calls.include(&[Routine::LibraryAssert]) {
        return caller_of(stack, first_frame, Routine::LibraryAssert)
            .and_then(|it| passed_by(stack, it))
            .or_else(printed);
    }
    // A stripped static program has no names, but a call with the same arguments is proof.
    let nameless = near_frames(stack, first_frame).filter(|&frame| stack.frames[frame].function.is_none());
    let mut passed = nameless.filter_map(|frame| passed_by(stack, frame));
    passed.find(|passed| printed().is_some_and(|printed| printed.expression == passed.expression))
}

/// The text of any other check.
pub fn message(stack: &Stack<'_>, first_frame: usize, calls: &RuntimeCalls<'_>) -> Option<String> {
    if let Some(caller) = caller_of(stack, first_frame, Routine::DebugModeError) {
        return debug_mode_error(stack.thread.process, stack.frames[caller].image?);
    }
    if !calls.include(&[Routine::VerboseAbort]) {
        return None;
    }
    let passed = || {
        let caller = caller_of(stack, first_frame, Routine::VerboseAbort)?;
        let read = |address: u64| stack.thread.process.read_message(Address(address));
        match read(stack.constants_passed_by::<1>(caller)?[0])? {
            format if format == "%s" => read(stack.constants_passed_by::<2>(caller)?[1]),
            format => Some(format).filter(|format| !format.contains('%')),
        }
    };
    let message = passed().or_else(|| printed(stack, first_frame, b"assertion "))?;
    // The header's path and line come first.
    let start = ["libc++ Hardening assertion ", "assertion "].into_iter().find_map(|start| message.find(start));
    Some(message[start.unwrap_or(0)..].trim_end().to_owned())
}

/// The arguments of a frame's call, taken as a file, a line, a function and a condition.
fn passed_by(stack: &Stack<'_>, frame: usize) -> Option<Assert> {
    let [file, line, _, condition] = stack.constants_passed_by(frame)?;
    let text = |address: u64| stack.thread.process.read_message(Address(address));
    let (expression, file, line) = (text(condition)?, text(file)?, u32::try_from(line).ok()?);
    Some(Assert { expression: Some(expression), file: Some(file), line: Some(line), ..Assert::default() })
}

/// The line with that part that printing has left on the stack, if all copies agree.
fn printed(stack: &Stack<'_>, first_frame: usize, part: &[u8]) -> Option<String> {
    let (process, top) = (stack.thread.process, stack.stack_pointer(first_frame)?);
    let bottom = top.minus(PRINTED_DEPTH).max(process.memory.region_at(top)?.start);
    let bytes = process.read_vec(bottom, top.0.checked_sub(bottom.0)? as usize)?;
    let is_text = |byte: &u8| (b' '..=b'~').contains(byte);
    let mut lines = memchr::memmem::find_iter(&bytes, part).filter_map(|at| {
        let start = bytes[..at].iter().rposition(|byte| !is_text(byte)).map_or(0, |before| before + 1);
        let end = at + bytes[at..].iter().position(|byte| !is_text(byte))?;
        (bytes[end] == b'\n').then_some((start, at, end))
    });
    let (start, at, end) = lines.next()?;
    lines.all(|(_, other, other_end)| bytes[other..other_end] == bytes[at..end]).then(|| text(&bytes[start..end]))
}

/// Reads `FILE:LINE: FUNCTION: Assertion 'CONDITION' failed.`, before which there may be stray bytes.
fn parse_assert(line: &str) -> Option<Assert> {
    let (place, expression) = line.strip_suffix("' failed.")?.split_once(": Assertion '")?;
    let place = place.split(": ").next().and_then(|place| place[place.find('/')?..].rsplit_once(':'));
    let (file, line) = place.and_then(|(file, line)| Some((file.to_owned(), line.parse::<u32>().ok()?))).unzip();
    Some(Assert { expression: Some(expression.to_owned()), file, line, ..Assert::default() })
}

/// `__gnu_debug::_Error_formatter`: a file, a line, nine parameters, their number, and the message.
const PARAMETERS: u64 = 16;
const PARAMETER_SIZE: u64 = 56;
const MOST_PARAMETERS: u32 = 9;
const COUNT: u64 = PARAMETERS + MOST_PARAMETERS as u64 * PARAMETER_SIZE;
const MESSAGE: u64 = COUNT + 8;
/// The one object that every check fills in, by its names up to GCC 12 and since.
const FORMATTERS: [&str; 2] = [
    "_ZZN11__gnu_debug16_Error_formatter5_M_atEPKcjS2_E11__formatter",
    "_ZZN11__gnu_debug16_Error_formatter5_S_atEPKcjS2_E11__formatter",
];

fn debug_mode_error(process: &Process, image: &Image) -> Option<String> {
    let named = process.images.iter().filter(|image| !image.is_runtime()).flat_map(|holder| {
        FORMATTERS
            .into_iter()
            .filter_map(move |name| Some(holder.loaded(holder.module()?.symbols().named(name)?.address())))
    });
    let data = image.segments.iter().filter(|segment| segment.kind == PT_LOAD && segment.writable());
    let unnamed = data.flat_map(|segment| {
        let start = image.loaded(Linked(segment.address & !7));
        (0..segment.memory_size.min(SEARCHED_DATA)).step_by(8).map(move |offset| start.plus(offset))
    });
    named.chain(unnamed).find_map(|formatter| formatted(process, formatter))
}

/// The message, with each `%1;` and `%1.field;` filled in.
fn formatted(process: &Process, formatter: Address) -> Option<String> {
    let count = process.read_u32(formatter.plus(COUNT)).filter(|&count| count <= MOST_PARAMETERS)?;
    let string_at = |place: Address| process.read_message(process.read_address(place)?);
    process.read_u32(formatter.plus(8)).filter(|&line| line > 0)?;
    string_at(formatter).filter(|file| file.contains("/c++/"))?;
    let message = string_at(formatter.plus(MESSAGE)).filter(|message| message.contains(' '))?;
    let field = |reference: &str| {
        let (number, field) = reference.split_once('.').unwrap_or((reference, ""));
        let index = number.parse::<u32>().ok()?.checked_sub(1).filter(|&index| index < count)?;
        let parameter = formatter.plus(PARAMETERS + u64::from(index) * PARAMETER_SIZE);
        let (iterator, integer, string) = (1, 3, 4);
        match (process.read_u32(parameter)?, field) {
            (_, "name") => string_at(parameter.plus(8)),
            (kind, "") if kind == integer => Some((process.read_address(parameter.plus(16))?.0 as i64).to_string()),
            (kind, "") if kind == string => string_at(parameter.plus(16)),
            (kind, "state") if kind == iterator => iterator_state(process.read_u32(parameter.plus(36))?),
            _ => None,
        }
    };
    let mut parts = message.split('%');
    let start = parts.next()?.to_owned();
    Some(parts.fold(start, |done, part| match part.split_once(';') {
        Some((reference, rest)) => done + &field(reference).unwrap_or_else(|| "…".to_owned()) + rest,
        None => done + "%" + part,
    }))
}

/// The library's own terms, as its message has them.
fn iterator_state(state: u32) -> Option<String> {
    let term = match state {
        1 => "singular",
        2 => "dereferenceable (start-of-sequence)",
        3 => "dereferenceable",
        4 => "past-the-end",
        5 => "before-begin",
        _ => return None,
    };
    Some(term.to_owned())
}
