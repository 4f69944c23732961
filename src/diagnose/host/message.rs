//! What the C library printed before it aborted. glibc keeps only the process's last message, which may be
//! another thread's, or that of a failure which the program survived.

use super::runtime_calls::RuntimeCalls;
use crate::address::Address;
use crate::bytes::Fields;
use crate::diagnose::Assert;
use crate::process::{Image, ImageKind, Process};
use crate::stack::{Routine, Stack, Stacks};

const PAGE: usize = 4096;
/// Pages that are looked at for the message when the C library's file is missing.
const SEARCHED_PAGES: usize = 16 << 10;
/// Frames between the stop and a failed assert.
const ASSERT_DEPTH: usize = 16;

/// The functions that leave a message, other than `assert`'s.
const PRINTERS: [Routine; 2] = [Routine::FatalMessage, Routine::AssertPerror];
/// Those that abort only through them.
const CHECKERS: [Routine; 2] = [Routine::Allocate, Routine::StackSmashed];
const SILENT: [Routine; 3] = [Routine::Abort, Routine::Raise, Routine::Terminate];

/// The last message, and the stack that it may belong to.
pub struct Message<'s, 'p> {
    pub text: Option<String>,
    stacks: &'s Stacks<'p>,
    stack: &'s Stack<'p>,
    first_frame: usize,
}

impl<'s, 'p> Message<'s, 'p> {
    pub fn new(stacks: &'s Stacks<'p>, stack: &'s Stack<'p>, first_frame: usize) -> Self {
        Self { text: last_message(stacks.process), stacks, stack, first_frame }
    }

    /// The assert that this stack failed, if its text can be had.
    pub fn assert(&self, calls: &RuntimeCalls<'_>) -> Option<Assert> {
        let (stack, printed) = (self.stack, self.text.as_deref().and_then(parse_assert));
        if !calls.include(&[Routine::AssertFail]) {
            // A stripped static program has no names, but a call with the same arguments is proof.
            return near_frames(stack, self.first_frame).find_map(|frame| {
                let passed = passed_by(stack, frame)?;
                let is_nameless = stack.function_called_by(frame).is_none();
                (printed.clone().or_else(|| left_by_musl(stack, frame).filter(|_| is_nameless))? == passed)
                    .then_some(passed)
            });
        }
        let caller = caller_of(stack, self.first_frame, Routine::AssertFail);
        let is_at_caller = |printed: &Assert| {
            let source = caller.and_then(|frame| stack.frames[frame].source.as_ref());
            let place = printed.file.as_deref().zip(printed.line);
            source.zip(place).is_some_and(|(source, (file, line))| source.is_at(file, line))
        };
        match (caller.and_then(|frame| passed_by(stack, frame)), printed) {
            // Where nothing explains that they differ, neither is believed.
            (Some(passed), Some(printed)) => (passed == printed || self.has_rival()).then_some(passed),
            (None, Some(printed)) => (is_at_caller(&printed) || !self.has_rival()).then_some(printed),
            (passed, None) => passed.or_else(|| left_by_musl(stack, caller?)),
        }
    }

    /// Whether it is from one of the C library's own checks on this stack. `None` if that cannot be told.
    pub fn is_own_check(&self, calls: &RuntimeCalls<'_>) -> Option<bool> {
        let mut from_abort =
            self.stack.frames[self.first_frame..].iter().skip_while(|frame| frame.routine != Some(Routine::Abort));
        let left_one = match from_abort.nth(1) {
            _ if calls.include(&PRINTERS) => true,
            // A stripped library has no names for the functions that print.
            Some(caller) => caller.function.is_none() && caller.image.is_some_and(Image::is_c_runtime),
            None if calls.include(&SILENT) || calls.throw() => false,
            None if calls.include(&CHECKERS) => true,
            None => return None,
        };
        match left_one && parse_assert(self.text.as_ref()?).is_none() {
            true if self.has_rival() => None,
            is_own => Some(is_own),
        }
    }

    /// Whether another thread, or this one's signal handler, is failing too and may have replaced the message.
    fn has_rival(&self) -> bool {
        let routines = |stack: &Stack<'_>, frame: usize| {
            [stack.frames[frame].routine, stack.routine_called_by(frame)].into_iter().flatten()
        };
        let prints = |routine: Routine| routine == Routine::AssertFail || PRINTERS.contains(&routine);
        let is_failing = |stack: &Stack<'_>| {
            let mut all = (0..stack.frames.len()).flat_map(|frame| routines(stack, frame));
            all.any(|routine| routine == Routine::Abort || prints(routine))
        };
        let mut others = self.stacks.process.host_threads().filter(|thread| thread.id() != self.stack.thread.id());
        (0..self.first_frame).flat_map(|frame| routines(self.stack, frame)).any(prints)
            || others.any(|thread| is_failing(self.stacks.of(thread)))
    }
}

pub fn near_frames(stack: &Stack<'_>, first_frame: usize) -> impl Iterator<Item = usize> + use<> {
    (first_frame..stack.frames.len()).take(ASSERT_DEPTH)
}

/// The frame that called that routine.
pub fn caller_of(stack: &Stack<'_>, first_frame: usize, routine: Routine) -> Option<usize> {
    near_frames(stack, first_frame).find(|&frame| stack.routine_called_by(frame) == Some(routine))
}

/// musl passes the expression, file, function and line to `fprintf`, which stores them in a row on the
/// stack. Its `abort` is too small to overwrite them.
fn left_by_musl(stack: &Stack<'_>, caller: usize) -> Option<Assert> {
    const FPRINTF_WORDS: u64 = 40;
    const MOST_LINES: u32 = 1 << 24;
    let (process, image, top) = (stack.thread.process, stack.frames[caller].image?, stack.stack_pointer(caller)?);
    let is_glibc = |image: &Image| image.name().starts_with("libc.so.6");
    if process.images.iter().any(is_glibc) || process.symbol_address("__abort_msg", Image::is_static_program).is_some()
    {
        return None;
    }
    let literal = |place: Address| {
        let address = process.read_address(place)?;
        let is_constant = process.memory.region_at(address).is_none_or(|region| !region.writable);
        if !is_constant || !std::ptr::eq(process.image_at(address)?, image) {
            return None;
        }
        process.read_message(address).filter(|text| !text.is_empty() && !text.contains(char::is_control))
    };
    let mut found = (4..=FPRINTF_WORDS).map(|words| top.minus(words * 8)).filter_map(|place| {
        let line = u32::try_from(process.read_address(place.plus(24))?.0)
            .ok()
            .filter(|line| (1..MOST_LINES).contains(line))?;
        let (expression, file, _function) = (literal(place)?, literal(place.plus(8))?, literal(place.plus(16))?);
        Some(Assert { expression: Some(expression), file: Some(file), line: Some(line), ..Assert::default() })
    });
    // A second row is left over from an earlier call, and nothing tells which that is.
    let first = found.next()?;
    found.all(|other| other == first).then_some(first)
}

/// The arguments of a frame's call, taken as those of `__assert_fail`.
fn passed_by(stack: &Stack<'_>, frame: usize) -> Option<Assert> {
    let [expression, file, line] = stack.constants_passed_by(frame)?;
    let text = |address: u64| stack.thread.process.read_message(Address(address));
    let (expression, file, line) = (text(expression)?, text(file)?, u32::try_from(line).ok()?);
    Some(Assert { expression: Some(expression), file: Some(file), line: Some(line), ..Assert::default() })
}

/// It lies in a mapping of its own, after the mapping's size.
fn last_message(process: &Process) -> Option<String> {
    let Some(pointer) =
        process.symbol_address("__abort_msg", |image| image.is_c_runtime() || image.kind == ImageKind::Program)
    else {
        return message_in_any_page(process);
    };
    let block = process.read_address(pointer).filter(|block| block.0 != 0)?;
    Some(process.read_message(block.plus(4))?.trim_ascii().to_owned())
}

fn message_in_any_page(process: &Process) -> Option<String> {
    let anonymous =
        process.memory.regions().iter().filter(|region| region.writable && process.image_at(region.start).is_none());
    // The kernel joins the mapping to a neighbour, at one end of it.
    let pages = anonymous.flat_map(|region| {
        let pages = (0..region.size / PAGE as u64).map(|index| region.start.plus(index * PAGE as u64));
        pages.clone().take(16).chain(pages.rev().take(16))
    });
    let pages = pages.filter_map(|start| process.memory.saved_from(start)?.get(..PAGE));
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
