//! Builds a stack, in a row of passes:
//!
//! 1. unwind: the host's walker or the GPU finds the calls
//! 2. fold recursion
//! 3. restore tail calls
//! 4. symbolize: each call becomes its function and those inlined into it
//! 5. end at `main`
//! 6. give each frame its role
//! 7. tell folded functions apart
//! 8. put Python's frames on the native calls that run them, and name the functions that Python has called

use std::sync::Arc;

use super::code::{code_frames, region_suffix, settle_trap_frame};
use super::roles::{self, Classification, Role, SIGNAL_FRAME};
use super::{
    Call, CallKind, Concern, Frame, GpuStacks, Processor, Setting, Stack, Walk, ending, host, recursion, tail_calls,
};
use crate::dump::linux::{HostThread, Signal};
use crate::isa::Cpu;
use crate::process::{Image, LaneId, Process, Thread, ThreadState};
use crate::symbols::CodeFrame;
use crate::symbols::dwarf::SourceLine;

impl<'p> Stack<'p> {
    /// `signal` is the one that stopped the thread, whichever thread took it.
    pub fn of_host(
        process: &'p Process,
        setting: Option<Arc<Setting<'p>>>,
        host: &'p HostThread,
        cpu: &'static Cpu,
        signal: Option<Signal>,
    ) -> Self {
        let thread = Thread { process, state: ThreadState::Host(host, cpu) };
        let mut stack = Self::build(thread, Processor::Host(cpu), setting, host::walk(thread, host, cpu, signal));
        stack.merge_python_frames(host);
        stack.name_bindings();
        stack
    }

    pub fn of_lane(process: &'p Process, gpu: &'p dyn GpuStacks, lane: LaneId, walk: Walk) -> Self {
        Self::build(Thread { process, state: ThreadState::Gpu(gpu, lane) }, Processor::Gpu(gpu, lane), None, walk)
    }

    /// `process` has only its files.
    pub(super) fn of_record(process: &'p Process, cpu: &'static Cpu, setting: Arc<Setting<'p>>, walk: Walk) -> Self {
        Self::build(Thread { process, state: ThreadState::Absent }, Processor::Host(cpu), Some(setting), walk)
    }

    /// What is known of a thread that is not in the dump.
    pub fn without_thread(process: &'p Process, walk: Walk) -> Self {
        Self::build(Thread { process, state: ThreadState::Absent }, Processor::Gone, None, walk)
    }

    fn build(thread: Thread<'p>, processor: Processor<'p>, setting: Option<Arc<Setting<'p>>>, walk: Walk) -> Self {
        let process = thread.process;
        let (calls, frames, callees, debug_info_problems) = Default::default();
        let mut stack =
            Self { thread, processor, setting, calls, frames, concerns: walk.concerns, callees, debug_info_problems };

        let (calls, left_out) = recursion::fold(walk.calls);
        let (mut code, mut reached_main) = (Vec::new(), false);
        // This is lazy, so no debug info is read for the C runtime's start-up code beyond `main`.
        for (call, beyond) in tail_calls::restore(process, stack.cpu(), &calls) {
            let symbolized = symbolize(process, &call);
            reached_main = ending::is_last(process, &call, &symbolized, beyond);
            code.push(symbolized);
            stack.calls.push(call);
            if reached_main {
                break;
            }
        }
        stack.callees.resize_with(stack.calls.len(), Default::default);
        stack.frames = code.into_iter().enumerate().flat_map(|(call, code)| stack.give_roles(call, code)).collect();
        stack.tell_folded_apart();

        let has_guesses = stack.calls.iter().any(|call| call.trust.is_guess());
        // A break beyond `main` matters only if it may be why `main` was guessed.
        let broke_off = walk.broke_off.filter(|why| !reached_main || why.is_broken_stack() && has_guesses);
        stack.concerns.extend(broke_off.map(Concern::BrokeOff));
        stack.concerns.extend(has_guesses.then_some(Concern::GuessedFrames));
        stack.concerns.extend((left_out > 0).then_some(Concern::CallsLeftOut(left_out)));
        stack
    }

    /// The frames of one call.
    pub(super) fn give_roles(&self, position: usize, code: Vec<CodeFrame<'p>>) -> Vec<Frame<'p>> {
        let call = &self.calls[position];
        let pc = call.pc.for_lookup();
        let image = self.thread.process.image_at(pc);
        let frame = |code: CodeFrame<'p>| {
            let Classification { own, role, routine, wait } = match call.kind {
                CallKind::SignalHandlerReturn => Classification::foreign(Role::SignalReturn),
                CallKind::Ordinary | CallKind::Tail => {
                    roles::classify(&code, image, pc, self.setting.as_ref().map(|it| &it.ownership))
                }
            };
            let region = region_suffix(&code, image, pc);
            let CodeFrame { function, source, inlined, scope } = code;
            let operator = function.as_deref().filter(|_| self.cpu().is_some()).and_then(roles::operator);
            let other = Frame::default();
            Frame {
                call: position,
                image,
                function,
                region,
                source,
                inlined,
                scope,
                own,
                role,
                routine,
                wait,
                operator,
                ..other
            }
        };
        code.into_iter().map(frame).collect()
    }
}

/// The functions of one call, innermost first.
fn symbolize<'p>(process: &'p Process, call: &Call) -> Vec<CodeFrame<'p>> {
    if call.kind == CallKind::SignalHandlerReturn {
        return vec![CodeFrame { function: Some(SIGNAL_FRAME.to_owned()), ..CodeFrame::default() }];
    }
    let mut code = code_frames(process, call.pc);
    // One frame is enough for glibc's wrappers, and it is the one that GDB shows.
    if call.kind == CallKind::Tail && process.image_at(call.pc.for_lookup()).is_some_and(Image::is_c_runtime) {
        code.truncate(1);
        code[0].inlined = false;
    }
    // A row with no line keeps the file of the row before it, which may be an inlined header's.
    if let Some(CodeFrame { source: Some(source @ SourceLine { line: None, .. }), scope: Some(scope), .. }) =
        code.first_mut()
        && let Some(file) = scope.function.declaration_file()
    {
        source.file = file;
    }
    settle_trap_frame(&mut code, call.trapped);
    code
}
