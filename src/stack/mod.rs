//! Threads to frames. `passes` has the steps in their order.

mod bindings;
mod cache;
mod call;
mod call_sites;
mod code;
mod ending;
mod evidence;
mod flow;
mod folded;
mod frame;
mod gpu;
mod host;
mod merged;
mod outcome;
mod passes;
mod python;
mod recorded;
mod recursion;
mod refutation;
mod registers;
pub mod roles;
mod state;
mod tail_calls;
mod twins;

use std::ops::Range;
use std::sync::{Arc, OnceLock};

pub use cache::Stacks;
pub use call::{BreakOff, Call, CallKind, CallerLoss, Concern, Trust, UnwindDamage, Walk};
pub use code::{code_frames, frame_rules, function_at, function_extent, locate, trap_message};
pub use frame::{Fold, Frame, FrameKind};
pub use gpu::{GpuStacks, KernelParameter, NamedRegister, Standing, Unwinder};
pub use outcome::LostOutcome;
pub use python::{Setting, Worker};
pub use refutation::refute_files;
pub use roles::{Role, Routine, Wait};

use crate::address::{Address, CodeAddress};
use crate::isa::Cpu;
use crate::process::{LaneId, Thread};
use crate::symbols::DebugInfoProblem;
use crate::symbols::source::Place;
use call_sites::Site;
use evidence::CodeReader;

/// What ran a stack's code, and so can tell of its registers.
#[derive(Clone, Copy)]
enum Processor<'p> {
    Host(&'static Cpu),
    Gpu(&'p dyn GpuStacks, LaneId),
    /// The thread is not in the dump.
    Gone,
}

#[derive(Clone)]
pub struct Stack<'p> {
    pub thread: Thread<'p>,
    processor: Processor<'p>,
    /// Only a host thread has one.
    pub setting: Option<Arc<Setting<'p>>>,
    /// Innermost first, as are the frames.
    pub calls: Vec<Call>,
    pub frames: Vec<Frame<'p>>,
    pub concerns: Vec<Concern>,
    /// For each call, the name that its code called.
    callees: Vec<OnceLock<Option<String>>>,
    debug_info_problems: OnceLock<Vec<DebugInfoProblem>>,
}

impl<'p> Stack<'p> {
    pub fn call_of(&self, frame: &Frame<'_>) -> &Call {
        &self.calls[frame.call]
    }

    /// The innermost frame, from `start` outward, that is the program's own.
    pub fn own_frame(&self, start: usize) -> Option<usize> {
        (start..self.frames.len()).find(|&index| self.frames[index].own)
    }

    /// Whether a frame was guessed, or was found from one that was.
    pub fn rests_on_guess(&self, frame: usize) -> bool {
        let inward = self.calls[..=self.frames[frame].call].iter().rev();
        inward.take_while(|call| call.trust != Trust::Context).any(|call| call.trust.is_guess())
    }

    /// The positions of one call's frames.
    fn frames_of(&self, call: usize) -> Range<usize> {
        self.frames.partition_point(|frame| frame.call < call)..self.frames.partition_point(|frame| frame.call <= call)
    }

    /// The processor of a host thread.
    pub fn cpu(&self) -> Option<&'static Cpu> {
        match self.processor {
            Processor::Host(cpu) => Some(cpu),
            Processor::Gpu(..) | Processor::Gone => None,
        }
    }

    /// What is wrong with the debug info of its calls.
    pub fn debug_info_problems(&self) -> &[DebugInfoProblem] {
        self.debug_info_problems.get_or_init(|| self.find_debug_info_problems())
    }

    fn find_debug_info_problems(&self) -> Vec<DebugInfoProblem> {
        let mut problems = Vec::new();
        // The frame of a signal's return is made without debug info.
        for call in self.calls.iter().filter(|call| call.kind != CallKind::SignalHandlerReturn) {
            let Some((image, address)) = locate(self.thread.process, call.pc) else { continue };
            problems.extend(image.module().map_or(Vec::new(), |module| module.problems_at(address)));
        }
        problems.dedup();
        problems
    }

    /// A host frame's code, and the address at which its call ends.
    fn call_site(&self, frame: usize) -> Option<(CodeReader<'p>, Address)> {
        let CodeAddress::Return(end) = self.call_of(&self.frames[frame]).pc else { return None };
        Some((CodeReader::new(self.thread.process, self.cpu()?), end))
    }

    /// The name that a host frame's code called. It is known even where the callee's frame is not.
    pub fn function_called_by(&self, frame: usize) -> Option<&str> {
        let call = self.call_of(&self.frames[frame]);
        let read = || match call.kind {
            CallKind::Tail => Site::of(self.thread.process, call)?.origin()?.function_name(),
            _ => self.call_site(frame).and_then(|(code, end)| code.called_function(end)),
        };
        self.callees[self.frames[frame].call].get_or_init(read).as_deref()
    }

    pub fn routine_called_by(&self, frame: usize) -> Option<Routine> {
        Routine::named(self.function_called_by(frame)?)
    }

    /// The first `N` arguments of a host frame's call, if its code loads them as constants.
    pub fn constants_passed_by<const N: usize>(&self, frame: usize) -> Option<[u64; N]> {
        self.call_site(frame).and_then(|(code, end)| code.constant_arguments(end))
    }

    /// Whether a host frame's call is reached with several sets of its first `count` constant arguments.
    pub fn shares_its_call(&self, frame: usize, count: usize) -> bool {
        self.call_site(frame).is_some_and(|(code, end)| code.is_shared_call(end, count))
    }

    /// Whether a nameless frame is `__clang_call_terminate`, by what its code does.
    pub fn is_noexcept_helper(&self, frame: usize) -> bool {
        if self.frames[frame].function.is_some() {
            return false;
        }
        let caller = self.calls.get(self.frames[frame].call + 1);
        let called = self.call_site(frame).and_then(|(code, end)| code.first_calls(caller?.pc.address(), end));
        called.is_some_and(|called| called == roles::NOEXCEPT_HELPER_CALLS)
    }

    pub fn stack_pointer(&self, frame: usize) -> Option<Address> {
        self.call_of(&self.frames[frame]).registers.word(self.cpu()?.stack_pointer).map(Address)
    }

    /// Empty unless the call is that of a GPU kernel.
    pub fn kernel_parameters(&self, call: usize) -> Vec<KernelParameter> {
        match self.processor {
            Processor::Gpu(gpu, lane) => gpu.kernel_parameters(self.thread.process, lane, &self.calls[call]),
            Processor::Host(_) | Processor::Gone => Vec::new(),
        }
    }

    /// Empty unless the debug info has one entry for each of the kernel's parameters.
    pub fn kernel_parameter_names(&self) -> Vec<Option<String>> {
        let Some(kernel) = self.frames.last() else { return Vec::new() };
        let names = Vec::from_iter(kernel.parameters().map(|parameter| parameter.name()));
        if names.len() == self.kernel_parameters(kernel.call).len() { names } else { Vec::new() }
    }

    /// What is needed to find a frame's source file.
    pub fn source_place(&self, frame: usize) -> Option<Place<'_>> {
        let frame = &self.frames[frame];
        let (source, image) = (frame.source.as_ref()?, frame.image?);
        Some(Place {
            file: &source.file,
            line: source.line?,
            module: image.module()?,
            address: image.linked(self.call_of(frame).pc.for_lookup()),
            function: frame.function.as_deref(),
            scope: frame.scope.as_ref(),
            inlined: frame.inlined,
        })
    }
}
