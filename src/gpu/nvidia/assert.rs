//! The text of a failed assert. The driver has overwritten the arguments, so they are read from the code.

use std::rc::Rc;

use super::code::{Code, Functions};
use super::dataflow::Slicer;
use crate::address::{Address, CodeAddress};
use crate::bytes::text;
use crate::diagnose::Assert;
use crate::diagnose::dataflow::{Node, Op};
use crate::isa::sass::{INSTRUCTION_SIZE, Register};
use crate::process::Process;
use crate::stack::Stack;

const EXPRESSION: Register = Register::General(4);
const FILE: Register = Register::General(6);
const LINE: Register = Register::General(8);
/// The driver's frames and the wrappers of an unoptimised build come before the call with the arguments.
const MOST_WRAPPERS: usize = 8;

pub fn read(stack: &Stack<'_>, sm: u32) -> Assert {
    let process = stack.thread.process;
    let from_call = |(index, call): (usize, &crate::stack::Call)| {
        let CodeAddress::Return(address) = call.pc else { return None };
        let site = Site::before(process, address, sm)?;
        let (line, expressions) = (site.slicer.ssa.graph.as_constant(site.argument(LINE))?, site.strings(EXPRESSION)?);
        let mut sources =
            stack.frames.iter().filter(|frame| frame.call == index).filter_map(|frame| frame.source.as_ref());
        let listed = sources.find(|source| source.line == Some(line)).map(|source| source.file.clone());
        let file = only(&site.strings(FILE).unwrap_or_default()).or(listed);
        let expression = only(&expressions);
        let candidates = if expression.is_some() { Vec::new() } else { expressions };
        Some(Assert { expression, file, line: Some(line), candidates })
    };
    stack.calls.iter().enumerate().take(MOST_WRAPPERS).find_map(from_call).unwrap_or_default()
}

fn only(candidates: &[String]) -> Option<String> {
    if let [only] = candidates { Some(only.clone()) } else { None }
}

/// A call, and the constants among its arguments.
struct Site<'p> {
    process: &'p Process,
    code: Code<'p>,
    slicer: Rc<Slicer>,
    index: usize,
}

impl<'p> Site<'p> {
    fn before(process: &'p Process, return_address: Address, sm: u32) -> Option<Self> {
        let call = return_address.minus(INSTRUCTION_SIZE);
        let code = Code::at(process, call, sm)?;
        Some(Self { process, code, slicer: Functions::default().slicer(code)?, index: code.index_of(call)? })
    }

    fn argument(&self, register: Register) -> Node {
        self.slicer.at(self.index).register(register)
    }

    /// The texts that an argument can point to.
    fn strings(&self, low_half: Register) -> Option<Vec<String>> {
        let Code { cubin, module, .. } = self.code;
        let graph = &self.slicer.ssa.graph;
        let relocation = match graph.op(self.argument(low_half)) {
            Op::Launch { bank, offset } => cubin.constant_relocation(bank, graph.as_constant(offset)?.into())?,
            Op::Opaque { at, .. } => {
                cubin.code_relocations(self.code.text).find(|relocation| relocation.offset / INSTRUCTION_SIZE == at as u64)?
            }
            _ => return None,
        };
        let symbol = module.symbols().all().nth(relocation.symbol).filter(|symbol| symbol.is_object())?;
        Some(match self.process.read_c_string(Address(symbol.address().0).plus(relocation.addend)) {
            // Memory that the driver has not filled yet reads as an empty string.
            Some(saved) if !saved.is_empty() => vec![text(&saved)],
            _ if relocation.addend == 0 => cubin.string_candidates(module.symbols(), symbol),
            _ => Vec::new(),
        })
    }
}
