//! Threads to frames.

pub mod amdgpu;
mod call_sites;
mod evidence;
mod fold;
mod guess;
mod host;
mod merged;
pub mod nvidia;
mod ownership;
mod state;

use gimli::constants as dw;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use state::CallState;

use crate::address::{Address, CodeAddress, Linked, Pointer};
use crate::dump::linux::Signal;
use crate::dump::nvidia::Lane;
use crate::expr::Location;
use crate::isa::Registers;
use crate::process::{Image, ImageKind, Process, Thread, ThreadState};
use crate::symbols::CodeFrame;
use crate::symbols::dwarf::{Die, FunctionScope, SourceLine};
use crate::symbols::spelling::TRAP_FUNCTION;
use crate::warning::Code;
use evidence::CodeReader;

const SIGNAL_FRAME: &str = "<signal handler called>";

/// How a frame was found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Trust {
    /// From registers that the dump or a signal frame holds.
    Context,
    /// By the compiler's unwind or call-site information.
    Cfi,
    /// From a return address that the GPU recorded.
    Recorded,
    /// From the GPU's record of the faulting instruction.
    ErrorPc,
    /// Guessed by following frame pointers. Frames before it may be missing.
    FramePointer,
    /// Guessed by searching the stack for a return address.
    Scan,
}

impl Trust {
    pub(crate) fn is_guess(self) -> bool {
        matches!(self, Self::FramePointer | Self::Scan)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallKind {
    Ordinary,
    /// Left by a jump, so it is known only from debug info.
    Tail,
    SignalHandlerReturn,
}

/// One activation of a real function. Inlining makes it one or more frames.
#[derive(Clone)]
pub struct Call {
    /// Where its lines come from.
    pub pc: CodeAddress,
    /// Where its registers belong. A GPU thread runs on past a fault, even out of the function.
    pub register_pc: Option<CodeAddress>,
    pub trust: Trust,
    pub kind: CallKind,
    pub registers: Registers,
    pub cfa: Option<Pointer>,
    /// The signal that interrupted it.
    pub signal: Option<Signal>,
    /// It stopped because it ran the trap instruction at `pc`.
    pub trapped: bool,
    /// It is part of a cycle that repeats this often.
    pub repeats: Option<u32>,
    /// The next call in the list is not its caller.
    pub callers_left_out: bool,
}

impl Call {
    fn new(pc: CodeAddress, trust: Trust, registers: Registers) -> Self {
        Self {
            pc,
            register_pc: Some(pc),
            trust,
            kind: CallKind::Ordinary,
            registers,
            cfa: None,
            signal: None,
            trapped: false,
            repeats: None,
            callers_left_out: false,
        }
    }
}

pub struct Frame<'p> {
    /// Its position in `Stack::calls`.
    pub call: usize,
    pub image: Option<&'p Image>,
    pub function: Option<String>,
    pub source: Option<SourceLine>,
    pub inlined: bool,
    pub scope: Option<FunctionScope<'p>>,
    /// It is the program's own code, and not a runtime's or a system header's.
    pub own: bool,
}

impl Frame<'_> {
    /// The category and message, if this is clang's frame for a trap.
    pub fn trap_message(&self) -> Option<(&str, &str)> {
        let text = self.function.as_ref()?.strip_prefix(TRAP_FUNCTION)?.strip_prefix('$')?;
        Some(text.split_once('$').unwrap_or(("", text)))
    }

    /// Whether its unit describes only lines and functions, as with `-g1` or `-gline-tables-only`.
    pub fn has_only_lines(&self, pc: CodeAddress) -> bool {
        let has_types = || {
            let (image, _) = self.image.zip(self.source.as_ref())?;
            let units = image.module()?.dwarf()?.units_at(image.linked(pc.for_lookup()));
            // Under LTO, a function's declaration is in another unit than its code.
            let declared = self.scope.as_ref().and_then(|scope| Some(scope.function.lineage().last()?.unit));
            let unit = declared.or(units.into_iter().flatten().next()).filter(|unit| unit.warning.is_none())?;
            let root = unit.root()?;
            (root.unsigned(dw::DW_AT_language)? != u64::from(dw::DW_LANG_Mips_Assembler.0)).then_some(())?;
            let is_typed = |die: Die<'_>| die.has(dw::DW_AT_type) || die.has(dw::DW_AT_byte_size);
            Some(root.children().any(|die| is_typed(die) || die.children().any(is_typed)))
        };
        has_types() == Some(false)
    }

    pub fn is_named(&self, names: &[&str]) -> bool {
        self.function.as_ref().is_some_and(|name| names.contains(&name.trim_start_matches("__GI_")))
    }
}

/// A kernel's parameter, as far as it is known without DWARF.
pub struct KernelParameter {
    /// Its type, where the kernel's mangled name or metadata gives it.
    pub type_name: Option<String>,
    pub size: u64,
    pub location: Location,
}

/// What a target's unwinder found.
#[derive(Default)]
pub struct Walk {
    calls: Vec<Call>,
    /// Why it stops short of the outermost function, if it does.
    broke_off: Option<(Code, String)>,
}

pub struct Stack<'p> {
    pub thread: Thread<'p>,
    pub calls: Vec<Call>,
    pub frames: Vec<Frame<'p>>,
}

/// The image, and the address in it, that stand for a code address.
pub fn locate(process: &Process, pc: CodeAddress) -> Option<(&Image, Linked)> {
    let image = process.image_at(pc.for_lookup())?;
    Some((image, image.linked(pc.for_lookup())))
}

/// The function that is not inlined.
pub fn function_at(process: &Process, pc: CodeAddress) -> Option<(&Image, Die<'_>)> {
    let (image, address) = locate(process, pc)?;
    let mut units = image.module()?.dwarf()?.units_at(address).into_iter().flatten();
    Some((image, units.find_map(|unit| unit.function_at(address))?))
}

pub fn code_frames(process: &Process, pc: CodeAddress) -> Vec<CodeFrame<'_>> {
    let located = locate(process, pc).inspect(|(image, _)| process.warnings.extend(image.found.warning.clone()));
    let frames = located.and_then(|(image, address)| Some(image.module()?.frames_at(address, &process.warnings)));
    frames.unwrap_or_else(|| vec![CodeFrame::default()])
}

impl<'p> Stack<'p> {
    pub fn of(thread: Thread<'p>) -> Self {
        let is_first =
            thread.process.host_threads().next().is_some_and(|first| !thread.is_gpu() && first.id() == thread.id());
        Self::stopped_by(thread, thread.process.host.as_ref().and_then(|core| core.signal).filter(|_| is_first))
    }

    /// The stack of a host thread to which `signal` belongs, whichever thread took it.
    pub fn stopped_by(thread: Thread<'p>, signal: Option<Signal>) -> Self {
        let walk = match thread.state {
            ThreadState::Host(host, cpu) => host::walk(thread, host, cpu, signal),
            ThreadState::Nvidia(lane) => nvidia::walk(thread, lane, nvidia::Stops::new(thread.process).of(lane)),
            ThreadState::Amd(lane) => amdgpu::walk(thread, lane),
            ThreadState::Absent => nvidia::walk_exited(thread.process),
        };
        Self::of_walk(thread, walk)
    }

    /// The stack of an NVIDIA lane whose stop the caller has decided.
    pub fn of_lane(process: &'p Process, lane: Lane<'p>, stop: nvidia::Stop) -> Self {
        let thread = Thread { process, state: ThreadState::Nvidia(lane) };
        Self::of_walk(thread, nvidia::walk(thread, lane, stop))
    }

    fn of_walk(thread: Thread<'p>, walk: Walk) -> Self {
        let warnings = &thread.process.warnings;
        let mut stack = Self { thread, calls: Vec::new(), frames: Vec::new() };
        let mut reached_main = false;
        for call in fold::fold(walk.calls, warnings) {
            let callee = stack.calls.last().filter(|callee| !callee.callers_left_out);
            let tail_calls = callee.map_or(Vec::new(), |callee| call_sites::tail_calls(thread, callee, &call));
            tail_calls.into_iter().chain([call]).for_each(|call| stack.push(call));
            // What lies beyond `main` is the C runtime's start-up code.
            reached_main = stack.frames.last().is_some_and(|frame| {
                frame.is_named(&["main"]) && frame.image.is_some_and(|image| image.kind == ImageKind::Program)
            });
            if reached_main {
                break;
            }
        }
        if let Some((code, why)) =
            walk.broke_off.filter(|(code, _)| !reached_main || matches!(code, Code::BrokenStack) && stack.has_guesses())
        {
            warnings.add(code, why);
        }
        if stack.has_guesses() {
            let message =
                "frames marked as guessed were found without unwind information, so some may be wrong or missing";
            warnings.add(Code::GuessedFrames, message);
        }
        stack
    }

    fn has_guesses(&self) -> bool {
        self.calls.iter().any(|call| call.trust.is_guess())
    }

    fn push(&mut self, call: Call) {
        let process = self.thread.process;
        let image = process.image_at(call.pc.for_lookup());
        let code = match call.kind {
            // One frame is enough for glibc's wrappers, and it is the one that GDB shows.
            CallKind::Tail if image.is_some_and(Image::is_c_runtime) => code_frames(process, call.pc)
                .into_iter()
                .take(1)
                .map(|code| CodeFrame { inlined: false, ..code })
                .collect(),
            CallKind::SignalHandlerReturn => {
                vec![CodeFrame { function: Some(SIGNAL_FRAME.to_owned()), ..CodeFrame::default() }]
            }
            _ => code_frames(process, call.pc),
        };
        self.frames.extend(self.frames_of(self.calls.len(), &call, code));
        self.calls.push(call);
    }

    fn frames_of(&self, position: usize, call: &Call, code: Vec<CodeFrame<'p>>) -> Vec<Frame<'p>> {
        let image = self.thread.process.image_at(call.pc.for_lookup());
        let mut frames = Vec::new();
        for CodeFrame { function, source, inlined, scope } in code {
            let mut frame = Frame { call: position, image, function, source, inlined, scope, own: false };
            frame.own = call.kind != CallKind::SignalHandlerReturn && ownership::is_own(&frame, call.pc.for_lookup());
            // The message describes the trap instruction, and says nothing of any other stop.
            if frame.trap_message().is_none() || call.trapped {
                frames.push(frame);
            }
        }
        if let [trap, caller, ..] = &mut frames[..]
            && trap.trap_message().is_some()
        {
            // The line table has 0 at a trap.
            trap.source.clone_from(&caller.source);
        }
        frames
    }

    pub fn call_of(&self, frame: &Frame<'_>) -> &Call {
        &self.calls[frame.call]
    }

    /// The innermost frame, from `start` outward, that is the program's own.
    pub fn own_frame(&self, start: usize) -> Option<usize> {
        (start..self.frames.len()).find(|&index| self.frames[index].own)
    }

    /// A host frame's code, and the address at which its call ends.
    fn call_site(&self, frame: usize) -> Option<(CodeReader<'p>, Address)> {
        match (self.thread.state, self.call_of(&self.frames[frame]).pc) {
            (ThreadState::Host(_, cpu), CodeAddress::Return(end)) => {
                Some((CodeReader::new(self.thread.process, cpu), end))
            }
            _ => None,
        }
    }

    /// The name that a host frame's code called. It is known even where the callee's frame is not.
    pub fn function_called_by(&self, frame: usize) -> Option<String> {
        self.call_site(frame).and_then(|(code, end)| code.called_function(end))
    }

    /// The first three arguments of a host frame's call, if its code loads them as constants.
    pub fn constants_passed_by(&self, frame: usize) -> Option<[u64; 3]> {
        self.call_site(frame).and_then(|(code, end)| code.constant_arguments(end))
    }

    /// Whether a host frame's call is reached with several sets of constant arguments.
    pub fn shares_its_call(&self, frame: usize) -> bool {
        self.call_site(frame).is_some_and(|(code, end)| code.is_shared_call(end))
    }

    /// Whether a host frame's function has done nothing but call these.
    pub fn has_only_called(&self, frame: usize, functions: &[&str]) -> bool {
        let caller = self.calls.get(self.frames[frame].call + 1);
        let called = self.call_site(frame).and_then(|(code, end)| code.first_calls(caller?.pc.address(), end));
        called.is_some_and(|called| called == functions)
    }

    pub fn stack_pointer(&self, frame: usize) -> Option<Address> {
        let ThreadState::Host(_, cpu) = self.thread.state else { return None };
        self.call_of(&self.frames[frame]).registers.word(cpu.stack_pointer).map(Address)
    }

    /// Empty unless the call is that of a GPU kernel.
    pub fn kernel_parameters(&self, call: usize) -> Vec<KernelParameter> {
        match self.thread.state {
            ThreadState::Nvidia(lane) => nvidia::kernel_parameters(self, lane, call),
            ThreadState::Amd(lane) => amdgpu::kernel_parameters(self, lane, call),
            _ => Vec::new(),
        }
    }

    /// The general registers that are known in a call.
    pub fn named_registers(&self, call: usize) -> Vec<(String, u64)> {
        let call = &self.calls[call];
        match self.thread.state {
            ThreadState::Host(_, cpu) => {
                let named = call
                    .registers
                    .iter()
                    .filter_map(|(id, value)| Some((cpu.register_names.get(id.0 as usize)?, value)));
                named.map(|(name, value)| ((*name).to_owned(), value.word())).collect()
            }
            ThreadState::Nvidia(lane) => nvidia::named_registers(lane, call),
            ThreadState::Amd(lane) => amdgpu::named_registers(lane, call),
            ThreadState::Absent => Vec::new(),
        }
    }

    pub fn state(&self, call: usize) -> CallState<'_, 'p> {
        CallState { stack: self, call }
    }
}
