//! The text of a failed assert. The driver has overwritten the arguments, so they are read from the code.

use std::rc::Rc;

use super::code::{Code, Functions};
use super::dataflow::{Moment, Slicer};
use super::memory;
use crate::address::{Address, CodeAddress, Pointer, Space};
use crate::bytes::text;
use crate::diagnose::dataflow::{Load, Node, Op, Values};
use crate::diagnose::{Assert, Certainty, Reason, Why, comparisons};
use crate::dump::nvidia::Lane;
use crate::isa::sass::{self, Flow, INSTRUCTION_SIZE, Register, Writes};
use crate::limits;
use crate::process::Process;
use crate::stack::{Call, Stack};

const EXPRESSION: Register = Register::General(4);
const FILE: Register = Register::General(6);
const LINE: Register = Register::General(8);
/// The driver's frames and the wrappers of an unoptimised build come before the call with the arguments.
const MOST_WRAPPERS: usize = 8;

/// The driver's handler has used the registers below this.
const HANDLER_REGISTERS: u8 = 32;
/// Instructions between the check and its call.
const LONGEST_PREPARATION: usize = 256;

pub fn read(stack: &Stack<'_>, lane: Lane<'_>) -> Option<(Assert, Option<Why>)> {
    let process = stack.thread.process;
    let from_call = |(index, call): (usize, &Call)| {
        let CodeAddress::Return(address) = call.pc else { return None };
        let site = Site::before(process, address, lane)?;
        let (line, literals) = (site.slicer.ssa.graph.as_constant(site.argument(LINE))?, site.strings(EXPRESSION));
        // Under a wrapper, the registers are no longer this call's.
        let mut values = site.values(if index == 0 { Writes::all_below(HANDLER_REGISTERS) } else { Writes::Unknown });
        let message = if literals.is_none() { Some(site.message(&values)?) } else { None };
        let expressions = literals.unwrap_or_default();
        let mut sources =
            stack.frames.iter().filter(|frame| frame.call == index).filter_map(|frame| frame.source.as_ref());
        let listed = sources.find(|source| source.line == Some(line)).map(|source| source.file.clone());
        let file = only(&site.strings(FILE).unwrap_or_default()).or(listed);
        let expression = only(&expressions).or(message.clone());
        let candidates = if expression.is_some() { Vec::new() } else { expressions };
        let assert = Assert { expression, file, line: Some(line), candidates, is_message: message.is_some() };
        let why = message.map(|message| Why { reason: Reason::Message(message), certainty: Certainty::Proven });
        Some((assert, why.or_else(|| site.compared(&mut values))))
    };
    stack.calls.iter().enumerate().take(MOST_WRAPPERS).find_map(from_call)
}

fn only(candidates: &[String]) -> Option<String> {
    if let [only] = candidates { Some(only.clone()) } else { None }
}

/// A call, and the constants among its arguments.
struct Site<'p> {
    process: &'p Process,
    lane: Lane<'p>,
    code: Code<'p>,
    slicer: Rc<Slicer>,
    index: usize,
}

impl<'p> Site<'p> {
    fn before(process: &'p Process, return_address: Address, lane: Lane<'p>) -> Option<Self> {
        let call = return_address.minus(INSTRUCTION_SIZE);
        let code = Code::at(process, call, lane.warp.device().sm)?;
        Some(Self { process, lane, code, slicer: Functions::default().slicer(code)?, index: code.index_of(call)? })
    }

    fn argument(&self, register: Register) -> Node {
        self.slicer.at(self.index).register(register)
    }

    fn values(&self, lost: Writes) -> Values<'_> {
        self.slicer.values(self.process, self.lane, Moment { lost, ..Moment::at(self.index) })
    }

    /// A text that a parameter holds or points to.
    fn message(&self, values: &Values<'_>) -> Option<String> {
        let pointer = [EXPRESSION, EXPRESSION.plus(1)].map(|half| self.argument(half));
        let start = values
            .pair(pointer)
            .map(|address| Pointer::from(Address(address)))
            .or_else(|| self.copied_from(values, pointer[0]))?;
        let byte = |offset| {
            let mut byte = [0];
            memory::read(self.process, self.lane, start.plus(offset), &mut byte).then_some(byte[0])
        };
        let bytes: Option<Vec<_>> =
            (0..limits::STRING_BYTES as u64).map(byte).take_while(|&byte| byte != Some(0)).collect();
        bytes.filter(|bytes| !bytes.is_empty()).map(|bytes| text(&bytes))
    }

    /// To take a parameter's address, a kernel copies it to its stack.
    fn copied_from(&self, values: &Values<'_>, pointer: Node) -> Option<Pointer> {
        let (graph, code) = (values.graph, &self.slicer.function().code);
        // The stack pointer and the window onto local memory are not in a light dump, and cancel out.
        let on_stack = |node| {
            let unknown = values
                .slice(node)
                .into_iter()
                .filter(|&part| matches!(graph.op(part), Op::Launch { .. }) && values.argument(part).is_none());
            values.supposing(node, &Vec::from_iter(unknown.map(|part| (part, 0))))
        };
        let start = on_stack(pointer)?;
        let mut stores = code[..self.index].iter().enumerate().filter_map(|(index, instruction)| {
            let store = instruction
                .memory_access()
                .filter(|access| access.space == sass::Space::Local && access.kind == sass::AccessKind::Store)?;
            let at = self.slicer.at(index);
            (on_stack(at.address(&store.address)[0])? == start).then(|| store.data.map(|data| at.register(data)))
        });
        let offset = match graph.op(stores.next().filter(|_| stores.next().is_none())??) {
            Op::Launch { bank: 0, offset } => offset,
            Op::Loaded(Load { at, address, .. }) if code[at].memory_access()?.space == sass::Space::Constant(0) => {
                address[0]
            }
            _ => return None,
        };
        Some(Pointer::new(Space::Constant(0), graph.as_constant(offset)?.into()))
    }

    /// The values in the branch that leads to the call. Loaded ones come from a full dump's memory.
    fn compared(&self, values: &mut Values<'_>) -> Option<Why> {
        let (function, mut index) = (self.slicer.function(), self.index);
        let decides = |index: usize| {
            let instruction = &function.code[index];
            function.diverts(index) && instruction.is_conditional() || matches!(instruction.flow, Flow::Call(_))
        };
        let mut edges = Vec::new();
        for _ in 0..LONGEST_PREPARATION {
            edges = function.edges_into(index).collect();
            match edges[..] {
                [only] if !decides(only.from) => index = only.from,
                _ => break,
            }
        }
        let conditions: Vec<_> = edges.iter().map(|edge| self.slicer.at(edge.from).leaves(edge.jumps)).collect();
        let recalled = conditions.iter().filter(|&&condition| memory::recall(self.process, values, condition)).count();
        // Memory that has changed since would make every way to the call look closed.
        let open: Vec<_> = conditions.into_iter().filter(|&condition| values.get(condition) != Some(0)).collect();
        let pairs = comparisons(values, *open.first().filter(|_| open.len() == 1)?);
        let certainty = if recalled > 0 { Certainty::Inferred } else { Certainty::Proven };
        (!pairs.is_empty()).then_some(Why { reason: Reason::Comparisons(pairs), certainty })
    }

    /// The texts that an argument can point to.
    fn strings(&self, low_half: Register) -> Option<Vec<String>> {
        let Code { cubin, module, .. } = self.code;
        let relocation = self.code.relocation_of(&self.slicer, self.argument(low_half))?;
        let symbol = module.symbols().all().nth(relocation.symbol).filter(|symbol| symbol.is_object())?;
        Some(match self.process.read_c_string(Address(symbol.address().0).plus(relocation.addend)) {
            // Memory that the driver has not filled yet reads as an empty string.
            Some(saved) if !saved.is_empty() => vec![text(&saved)],
            _ if relocation.addend == 0 => cubin.string_candidates(module.symbols(), symbol),
            _ => Vec::new(),
        })
    }
}
