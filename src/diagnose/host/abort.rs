//! Why `abort` was called: a failed `assert`, the C library's own checks, or an exception.

use super::exception;
use crate::bytes::{Fields, text};
use crate::diagnose::{Assert, Crash, Kind};
use crate::process::{ImageKind, Process};
use crate::stack::Stack;

const PAGE: usize = 4096;
/// Pages that are looked at for an assert's text when the C library's file is missing.
const SEARCHED_PAGES: usize = 16 << 10;

pub fn describe(stack: &Stack<'_>, first_frame: usize, crash: &mut Crash) {
    let process = stack.thread.process;
    let runtime = &stack.frames[first_frame..stack.own_frame(first_frame).unwrap_or(stack.frames.len())];
    let message = message(process);
    let in_assert =
        runtime.iter().any(|frame| frame.is_named(&["__assert_fail", "__assert_fail_base", "__assert_perror_fail"]));
    crash.assert = message.as_deref().and_then(parse_assert).or_else(|| in_assert.then(Assert::default));
    crash.kind = if crash.assert.is_some() { Kind::Assert } else { Kind::Abort };
    crash.exception = exception::uncaught(stack, first_frame).filter(|_| crash.assert.is_none() && message.is_none());
    let expression = crash.assert.as_ref().and_then(|assert| assert.expression.as_ref());
    crash.summary = match (expression, &crash.exception, message) {
        (Some(expression), ..) => format!("assertion failed: {expression}"),
        (_, Some(exception), _) => match &exception.what {
            Some(what) => {
                format!("uncaught exception {}: {}", exception.type_name, what.lines().next().unwrap_or_default())
            }
            None => format!("uncaught exception {}", exception.type_name),
        },
        (.., Some(message)) => format!("abort: {}", message.lines().next().unwrap_or_default()),
        _ if in_assert => "assertion failed; this C library keeps no copy of its text".to_owned(),
        _ => "abort".to_owned(),
    };
}

/// What glibc printed before it aborted. It keeps a copy in a mapping of its own, after the mapping's size.
fn message(process: &Process) -> Option<String> {
    let Some(pointer) =
        process.symbol_address("__abort_msg", |image| image.is_c_runtime() || image.kind == ImageKind::Program)
    else {
        return assert_in_any_page(process);
    };
    let block = process.read_address(pointer).filter(|block| block.0 != 0)?;
    Some(text(process.read_c_string(block.plus(4))?.trim_ascii()))
}

fn assert_in_any_page(process: &Process) -> Option<String> {
    let anonymous =
        process.memory.regions().iter().filter(|region| region.writable && process.image_at(region.start).is_none());
    // The kernel joins the mapping to a neighbour, at one end of it.
    let pages =
        anonymous.flat_map(|region| region.saved.chunks(PAGE).take(16).chain(region.saved.chunks(PAGE).rev().take(4)));
    let mut messages = pages.take(SEARCHED_PAGES).filter(|page| matches!(page.u32_at(0), Some(0x1000 | 0x10000)));
    messages.find_map(|page| {
        Some(text(page.c_string_at(4)?.trim_ascii())).filter(|message| parse_assert(message).is_some())
    })
}

/// Reads ``PROGRAM: FILE:LINE: FUNCTION: Assertion `EXPRESSION' failed.``
fn parse_assert(message: &str) -> Option<Assert> {
    let (place, expression) = message.strip_suffix("' failed.")?.split_once("Assertion `")?;
    let (file, line) = place.split(": ").find_map(|part| {
        let (file, line) = part.rsplit_once(':')?;
        Some((file.to_owned(), line.parse::<u32>().ok()?))
    })?;
    Some(Assert { expression: Some(expression.to_owned()), file: Some(file), line: Some(line), ..Assert::default() })
}
