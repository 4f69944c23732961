//! The interpreters' threads, and the frames of each.

use std::collections::HashSet;
use std::iter::successors;
use std::ops::Range;

use super::layout::{self, GilAt, OWNED_BY_C, Version};
use super::{Activation, Code, Python};
use crate::address::Address;
use crate::dump::linux::HostThread;
use crate::limits;

const INTERPRETERS: usize = 1 << 10;
const THREADS: usize = 1 << 16;
const STATE_BYTES: u64 = 360;
/// A thread's record lies at its thread pointer on x86-64, and just below it on AArch64.
const PTHREAD_BYTES: u64 = 4096;

/// One thread's state in one interpreter.
pub struct ThreadState {
    address: Address,
    pthread: u64,
    tid: Option<u64>,
}

/// The frames that one native call of the interpreter's loop runs, innermost first.
pub struct Run {
    /// An address in that call's part of the native stack.
    pub anchor: Option<Address>,
    pub frames: Vec<Activation>,
}

pub struct Gil<'a> {
    /// A thread that waits for it sleeps on a word in here.
    pub range: Range<Address>,
    pub holder: Option<&'a ThreadState>,
}

impl ThreadState {
    /// A thread's ID can be that of the parent after `fork`, so it counts only where the core has no thread pointer.
    pub fn is_of(&self, thread: &HostThread) -> Option<bool> {
        let by_pointer = thread.thread_pointer.map(|pointer| pointer.0.wrapping_sub(self.pthread) < PTHREAD_BYTES);
        by_pointer.or(self.tid.map(|tid| tid == u64::from(thread.tid)))
    }
}

/// A linked list, up to its end, a link that leads back, or `most` entries.
fn chain(
    first: Option<Address>,
    most: usize,
    next: impl Fn(Address) -> Option<Address>,
) -> impl Iterator<Item = Address> {
    let mut seen = HashSet::new();
    successors(first, move |&entry| next(entry)).take_while(move |&entry| seen.insert(entry)).take(most)
}

impl Python<'_> {
    /// The main one is last.
    pub(super) fn interpreters(&self) -> impl Iterator<Item = Address> {
        let first = self.pointer(self.runtime, self.layout.first_interpreter);
        chain(first, INTERPRETERS, |interpreter| self.pointer(interpreter, self.layout.interpreter.next))
    }

    pub fn threads(&self) -> &[ThreadState] {
        let of_interpreter = |interpreter| {
            let first = self.pointer(interpreter, self.layout.interpreter.first_thread);
            let all = chain(first, THREADS, |thread| self.pointer(thread, layout::Thread::NEXT));
            all.take_while(move |&thread| self.pointer(thread, layout::Thread::INTERPRETER) == Some(interpreter))
        };
        let state = |address| {
            let tid = self.layout.thread.tid.and_then(|offset| self.word(address, offset));
            Some(ThreadState { address, pthread: self.word(address, self.layout.thread.pthread)?, tid })
        };
        self.threads
            .get_or_init(|| self.interpreters().flat_map(of_interpreter).take(THREADS).filter_map(state).collect())
    }

    /// A free-threaded build has one too, which an extension can switch on.
    pub fn gils(&self) -> impl Iterator<Item = Gil<'_>> {
        const BYTES: u64 = 208;
        self.interpreters().filter_map(|interpreter| {
            let start = match self.layout.interpreter.gil {
                GilAt::InRuntime(offset) => self.runtime.plus(offset),
                GilAt::BehindPointer(offset) => self.pointer(interpreter, offset)?,
            };
            let fields = start.plus(if self.layout.is_free_threaded { 8 } else { 0 });
            let last_holder = self.pointer(fields, 8).filter(|_| self.int(fields, 16) == Some(1));
            let holder = self.threads().iter().find(|thread| Some(thread.address) == last_holder);
            Some(Gil { range: fields..fields.plus(BYTES), holder })
        })
    }

    /// The thread's frames, innermost first, and whether they are all that it had.
    pub fn runs(&self, thread: &ThreadState) -> (Vec<Run>, bool) {
        let (version, layout) = (self.layout.version, self.layout.frame);
        let c_frames = self.c_frames(thread);
        let innermost = match self.layout.thread.frame {
            Some(offset) => self.word(thread.address, offset),
            None => c_frames.first().and_then(|&first| self.word(first, self.layout.frame_in_c_frame())),
        };
        let (mut runs, mut frames, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut next = innermost.map(Address);
        while let Some(frame) = next.filter(|&frame| frame.0 != 0 && seen.len() < limits::FRAMES && seen.insert(frame))
        {
            let marker = self.byte(frame, layout.marker);
            let is_shim = version >= Version(12) && marker >= Some(OWNED_BY_C);
            if !is_shim {
                let Some((activation, code)) = self.activation(frame) else { break };
                frames.extend((!code.is_shim()).then_some(activation));
            }
            if is_shim || version == Version(10) || version == Version(11) && marker == Some(1) {
                runs.push(Run { anchor: is_shim.then_some(frame), frames: std::mem::take(&mut frames) });
            }
            next = self.word(frame, layout.previous).map(Address);
        }
        let is_whole = next == Some(Address(0));
        runs.extend((!frames.is_empty()).then_some(Run { anchor: None, frames }));
        if version < Version(12) {
            // Each run has one C frame. That of a run which is just starting or ending is there without it.
            let on_stack = c_frames.split_last().map_or(&[][..], |(_root, rest)| rest);
            let spare = if is_whole { on_stack.len().saturating_sub(runs.len()) } else { 0 };
            runs.iter_mut().zip(&on_stack[spare..]).for_each(|(run, &c_frame)| run.anchor = Some(c_frame));
        }
        runs.retain(|run| !run.frames.is_empty());
        (runs, is_whole)
    }

    /// Up to 3.12 each call of the interpreter's loop links a record on its stack into a list.
    fn c_frames(&self, thread: &ThreadState) -> Vec<Address> {
        let first = self.layout.thread.c_frame.and_then(|offset| self.pointer(thread.address, offset));
        let previous = if self.layout.version == Version(11) { 16 } else { 8 };
        // The last one lies in the thread's state, and 3.10 never sets its link.
        let is_root = |c_frame: Address| c_frame.0.wrapping_sub(thread.address.0) < STATE_BYTES;
        chain(first, limits::FRAMES, |c_frame| self.pointer(c_frame, previous).filter(|_| !is_root(c_frame))).collect()
    }

    fn activation(&self, frame: Address) -> Option<(Activation, &Code)> {
        let layout = self.layout.frame;
        let address = self.reference(frame, layout.code)?;
        let code = self.code(address)?;
        let offset = if self.layout.version == Version(10) {
            i64::from(self.int(frame, layout.instruction)?) * 2
        } else {
            let copy = layout.copy.and_then(|offset| self.int(frame, offset)).filter(|&copy| copy > 0);
            let start = match copy {
                // The array of copies starts with its length.
                Some(copy) => self.pointer(self.pointer(address, self.layout.code.copies)?, 8 + 8 * copy as u64)?,
                None => address.plus(self.layout.code.bytecode),
            };
            self.word(frame, layout.instruction)?.wrapping_sub(start.0).cast_signed()
        };
        Some((Activation { frame, code: address, line: code.line_at(offset) }, code))
    }
}
