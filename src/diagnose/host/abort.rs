//! Why `abort` was called: a failed `assert`, the C library's own checks, or an exception.

use super::{exception, search};
use crate::address::Address;
use crate::bytes::Fields;
use crate::diagnose::{Assert, Crash, Kind};
use crate::isa::SIGABRT;
use crate::process::{ImageKind, Process, ThreadState};
use crate::stack::Stack;

const PAGE: usize = 4096;
/// Pages that are looked at for the C library's message when its file is missing.
const SEARCHED_PAGES: usize = 16 << 10;

/// What the presence of a function says, by the start of its name. The first that applies counts.
const CAUSES: [(&str, &str); 8] = [
    ("__stack_chk_fail", "stack smashing detected"),
    ("__cxa_pure_virtual", "a pure virtual function was called"),
    ("__asan", "AddressSanitizer found an error; its report is in the program's output"),
    ("__tsan", "ThreadSanitizer found an error; its report is in the program's output"),
    ("__msan", "MemorySanitizer found an error; its report is in the program's output"),
    ("__ubsan_handle", "UndefinedBehaviorSanitizer found an error; its report is in the program's output"),
    ("std::thread::~thread", "a std::thread was destroyed before it was joined"),
    ("std::terminate", "std::terminate was called"),
];
const ASSERTS: [&str; 4] =
    ["__assert_fail", "__assert_perror_fail", "std::__glibcxx_assert_fail", "std::__replacement_assert"];

/// The functions between the stop and the program's own code.
pub struct RuntimeCalls(Vec<String>);

impl RuntimeCalls {
    pub fn of(stack: &Stack<'_>, first_frame: usize) -> Self {
        let own = stack.own_frame(first_frame).unwrap_or(stack.frames.len());
        let names = stack.frames[first_frame..own].iter().filter_map(|frame| frame.function.clone());
        // Where a library cannot be unwound, the call into it still has a name.
        let called = (first_frame..stack.frames.len().min(own + 1)).filter_map(|frame| stack.function_called_by(frame));
        Self(names.chain(called).collect())
    }

    pub fn include(&self, prefix: &str) -> bool {
        self.0.iter().any(|name| name.trim_start_matches("__GI_").starts_with(prefix))
    }

    pub fn throws(&self) -> bool {
        ["__cxa_throw", "__cxa_rethrow", "std::__throw_", "std::rethrow_exception"]
            .into_iter()
            .any(|name| self.include(name))
    }

    fn cause(&self) -> Option<&'static str> {
        CAUSES.into_iter().find(|(prefix, _)| self.include(prefix)).map(|(_, cause)| cause)
    }
}

/// Whether the signal that interrupted a call was its own SIGABRT. glibc leaves the arguments of
/// `tgkill` in the registers, so no symbols are needed.
pub fn was_interrupted(stack: &Stack<'_>, call: usize) -> bool {
    let ThreadState::Host(thread, cpu) = stack.thread.state else { return false };
    let [_, receiver, signal] = cpu.system_call_arguments.map(|id| stack.calls[call].registers.word(id));
    let by_name = |frame: usize| {
        let calls = RuntimeCalls::of(stack, frame);
        calls.include("abort") || ASSERTS.into_iter().any(|name| calls.include(name))
    };
    (receiver, signal) == (Some(thread.tid.into()), Some(SIGABRT as u64))
        || stack.frames.iter().position(|frame| frame.call == call).is_some_and(by_name)
}

pub fn describe(stack: &Stack<'_>, first_frame: usize, crash: &mut Crash) {
    let (process, calls) = (stack.thread.process, RuntimeCalls::of(stack, first_frame));
    let message = message(process).or_else(|| calls.include("__asan").then(|| sanitizer_finding(process))?);
    let in_assert = ASSERTS.into_iter().any(|name| calls.include(name));
    crash.assert = message.as_deref().and_then(parse_assert).or_else(|| in_assert.then(Assert::default));
    crash.kind = if crash.assert.is_some() { Kind::Assert } else { Kind::Abort };
    if crash.assert.is_none() && message.is_none() {
        crash.exception = exception::uncaught(stack, first_frame, &calls);
    }
    let expression = crash.assert.as_ref().and_then(|assert| assert.expression.as_ref());
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    crash.summary = match (expression, &crash.exception, message) {
        (Some(expression), ..) => format!("assertion failed: {expression}"),
        (_, Some(exception), _) => match exception.what.as_ref().filter(|&what| *what != exception.type_name) {
            Some(what) => format!("uncaught exception {}: {}", exception.type_name, first_line(what)),
            None => format!("uncaught exception {}", exception.type_name),
        },
        (.., Some(message)) => format!("abort: {}", first_line(&message)),
        _ if in_assert => "assertion failed; its text is only in the program's output".to_owned(),
        _ if calls.throws() => "uncaught exception of an unknown type".to_owned(),
        _ => calls.cause().map_or("abort".to_owned(), |cause| format!("abort: {cause}")),
    };
}

/// What glibc printed before it aborted. It keeps a copy in a mapping of its own, after the mapping's size.
fn message(process: &Process) -> Option<String> {
    let Some(pointer) =
        process.symbol_address("__abort_msg", |image| image.is_c_runtime() || image.kind == ImageKind::Program)
    else {
        return message_in_any_page(process);
    };
    let block = process.read_address(pointer).filter(|block| block.0 != 0)?;
    Some(process.read_message(block.plus(4))?.trim_ascii().to_owned())
}

/// Reads `==PID==ERROR: AddressSanitizer: heap-use-after-free on address ...` from the report's buffer.
fn sanitizer_finding(process: &Process) -> Option<String> {
    let start = format!("=={}==ERROR: ", process.host.as_ref()?.pid?);
    let found = search(process, start.as_bytes(), Address(0)).next()?;
    let report = process.read_message(found.plus(start.len() as u64))?;
    Some(report.lines().next()?.split(" on ").next()?.to_owned())
}

fn message_in_any_page(process: &Process) -> Option<String> {
    let anonymous =
        process.memory.regions().iter().filter(|region| region.writable && process.image_at(region.start).is_none());
    // The kernel joins the mapping to a neighbour, at one end of it.
    let pages =
        anonymous.flat_map(|region| region.saved.chunks(PAGE).take(16).chain(region.saved.chunks(PAGE).rev().take(16)));
    let mut messages = pages.take(SEARCHED_PAGES).filter(|page| matches!(page.u32_at(0), Some(0x1000 | 0x10000)));
    messages.find_map(|page| {
        let message = page.c_string_at(4)?;
        let is_alone = page[4 + message.len()..].iter().all(|&byte| byte == 0);
        let message = str::from_utf8(message.strip_suffix(b"\n")?).ok()?;
        (is_alone && message.contains(' ')).then(|| message.to_owned())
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
