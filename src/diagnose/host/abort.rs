//! Why `abort` was called: a failed `assert`, the C library's own checks, or an exception.

use super::exception::Role;
use super::message::{Message, assert_caller};
use super::{exception, search};
use crate::address::Address;
use crate::diagnose::{Assert, Crash, Exception, Kind};
use crate::isa::SIGABRT;
use crate::process::{Process, ThreadState};
use crate::stack::{CallKind, Stack};

/// What the presence of a function says, by the start of its name. The first that applies counts.
const CAUSES: [(&str, &str); 10] = [
    ("__stack_chk_fail", "stack smashing detected"),
    ("__cxa_pure_virtual", "a pure virtual function was called"),
    ("__cxa_deleted_virtual", "a deleted virtual function was called"),
    ("__asan", "AddressSanitizer found an error; its report is in the program's output"),
    ("__tsan", "ThreadSanitizer found an error; its report is in the program's output"),
    ("__msan", "MemorySanitizer found an error; its report is in the program's output"),
    ("__ubsan_handle", "UndefinedBehaviorSanitizer found an error; its report is in the program's output"),
    ("std::thread::~thread", "a std::thread was destroyed before it was joined"),
    ("std::thread::operator=", "a std::thread was assigned to before it was joined"),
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

    pub fn cause(&self) -> Option<&'static str> {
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

/// Returns the frame from which the blame starts.
pub fn describe(stack: &mut Stack<'_>, mut first_frame: usize, crash: &mut Crash) -> usize {
    exception::disown_clangs_helper(stack);
    let (process, mut calls) = (stack.thread.process, RuntimeCalls::of(stack, first_frame));
    let last = Message::new(stack, first_frame);
    let in_assert = ASSERTS.into_iter().any(|name| calls.include(name));
    crash.assert = last.assert(&calls).or_else(|| in_assert.then(Assert::default));
    crash.kind = if crash.assert.is_some() { Kind::Assert } else { Kind::Abort };
    let is_own = last.is_own_check(&calls);
    let message = last.text.clone().filter(|_| is_own == Some(true));
    let message = message.or_else(|| calls.include("__asan").then(|| sanitizer_finding(process))?);
    if crash.assert.is_none() && message.is_none() {
        if let Some(outside) = exception::outside_terminate_handler(stack, first_frame) {
            crash.notes.push("The program's terminate handler then aborted it.".to_owned());
            (first_frame, calls) = (outside, RuntimeCalls::of(stack, outside));
        }
        match exception::current(stack, first_frame, &calls) {
            Some((exception, Role::Thrown)) => crash.exception = Some(exception),
            Some((exception, Role::Unwound)) => {
                let note = "Frames were unwound after the throw, as they are on the way to a noexcept function, \
                    so it may have been thrown further in.";
                crash.notes.push(note.to_owned());
                crash.exception = Some(exception);
            }
            Some((exception, Role::Handled)) => {
                crash.notes.push(format!("A catch block was handling {}", one_line(&exception)));
            }
            Some((exception, Role::Unknown)) => {
                crash
                    .notes
                    .push(format!("Its last exception may or may not have been caught: {}", one_line(&exception)));
            }
            None => {}
        }
    }
    let expression = crash.assert.as_ref().and_then(|assert| assert.expression.as_ref());
    if let Some(text) = last.text.filter(|_| is_own.is_none() && expression.is_none() && crash.exception.is_none()) {
        let doubt = "The C library's last message may be of another thread or an earlier failure";
        crash.notes.push(format!("{doubt}: {}", first_line(&text)));
    }
    let in_handler =
        stack.calls.iter().skip(stack.frames[first_frame].call).any(|call| call.kind == CallKind::SignalHandlerReturn);
    if in_handler && crash.assert.is_none() && message.is_none() && crash.exception.is_none() {
        crash.notes.push("A signal handler raised it, perhaps to pass on a signal from outside.".to_owned());
    }
    crash.summary = match (expression, &crash.exception, message) {
        (Some(expression), ..) => format!("assertion failed: {expression}"),
        (_, Some(exception), _) => format!("uncaught exception {}", one_line(exception)),
        (.., Some(message)) => format!("abort: {}", first_line(&message)),
        _ if in_assert => "assertion failed; its text is only in the program's output".to_owned(),
        _ if calls.throws() => "uncaught exception of an unknown type".to_owned(),
        _ => calls.cause().map_or("abort".to_owned(), |cause| format!("abort: {cause}")),
    };
    place_assert(stack, first_frame, crash);
    first_frame
}

/// An optimiser lets asserts share one call, whose line is then that of only one of them.
fn place_assert(stack: &mut Stack<'_>, first_frame: usize, crash: &mut Crash) {
    let Some(caller) = assert_caller(stack, first_frame) else { return };
    let place = crash.assert.as_ref().and_then(|assert| assert.file.as_ref().zip(assert.line));
    if let Some((file, line)) = place {
        stack.move_to_line(stack.frames[caller].call, file, line);
    }
    let call = stack.frames[caller].call;
    let frames = stack.frames[caller..].iter().take_while(|frame| frame.call == call);
    let lines: Vec<_> = frames.filter_map(|frame| frame.source.as_ref()?.line).collect();
    if !lines.is_empty() && place.is_none_or(|(_, line)| !lines.contains(&line)) && stack.shares_its_call(caller) {
        crash.notes.push("The optimiser merged several asserts, so the line may be another one's.".to_owned());
    }
}

fn one_line(exception: &Exception) -> String {
    match exception.what.as_ref().filter(|&what| *what != exception.type_name) {
        Some(what) => format!("{}: {}", exception.type_name, first_line(what)),
        None => exception.type_name.clone(),
    }
}

fn first_line(text: &str) -> String {
    let mut lines = text.lines().filter(|line| !line.trim().is_empty());
    format!("{}{}", lines.next().unwrap_or_default(), if lines.next().is_some() { " …" } else { "" })
}

/// Reads `==PID==ERROR: AddressSanitizer: heap-use-after-free on address ...` from the report's buffer.
fn sanitizer_finding(process: &Process) -> Option<String> {
    let start = format!("=={}==ERROR: ", process.host.as_ref()?.pid?);
    let found = search(process, start.as_bytes(), Address(0)).next()?;
    let report = process.read_message(found.plus(start.len() as u64))?;
    Some(report.lines().next()?.split(" on ").next()?.to_owned())
}
