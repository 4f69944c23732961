//! The machine code around an address.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::dataflow::{Function, JumpTables, Slicer};
use crate::address::{Address, Linked};
use crate::diagnose::dataflow::{Node, Op};
use crate::isa::sass::{Callee, Flow, Generation, INSTRUCTION_SIZE, Instruction, Operation, Spelling, spell};
use crate::process::{Image, Process};
use crate::symbols::cubin::{CubinInfo, Relocation, Text};
use crate::symbols::{Module, Symbol};

/// One code section of a cubin: a function, with those that were cloned into it.
#[derive(Clone, Copy)]
pub struct Code<'p> {
    pub image: &'p Image,
    pub module: &'p Module,
    pub cubin: &'p CubinInfo,
    pub text: Text<'p>,
    /// `None` on an architecture that is not decoded.
    generation: Option<Generation>,
}

impl<'p> Code<'p> {
    pub fn at(process: &'p Process, address: Address, sm: u32) -> Option<Self> {
        let image = process.image_at(address)?;
        let module = image.module()?;
        let cubin = module.cubin()?;
        Some(Self { image, module, cubin, text: cubin.text_at(Linked(address.0))?, generation: Generation::of(sm) })
    }

    fn instructions(self) -> impl Iterator<Item = Instruction> {
        self.generation.into_iter().flat_map(move |generation| Instruction::decode_all(self.text.code, generation))
    }

    /// Decodes it all. `Functions` keeps the result.
    fn slicer(self) -> Option<Slicer> {
        let code = Some(Vec::from_iter(self.instructions())).filter(|code| !code.is_empty())?;
        let relocated =
            self.cubin.code_relocations(self.text).map(|relocation| (relocation.offset / INSTRUCTION_SIZE) as usize);
        let mut function = Function::new(code, self.jump_tables(), relocated.collect());
        let calls = Vec::from_iter(
            (0..function.code.len())
                .filter(|&index| matches!(function.code[index].flow, Flow::Call(Callee::Absolute | Callee::Indirect))),
        );
        // A failed assert ends its thread, so its call spoils no register for the code after it.
        if !calls.is_empty() {
            let whole = Slicer::new(function, Vec::new());
            let asserts = calls
                .into_iter()
                .filter(|&index| self.callee(&whole, index).is_some_and(|symbol| symbol.name() == "__assertfail"))
                .collect();
            function = whole.ssa.machine;
            function.last_calls = asserts;
        }
        Some(Slicer::new(function, self.cubin.parameters(self.text)))
    }

    fn callee(self, slicer: &Slicer, call: usize) -> Option<Symbol<'p>> {
        let relocation = match slicer.function().code[call].operation {
            Operation::CallThrough(pair) => self.relocation_of(slicer, slicer.at(call).register(pair)),
            _ => self.relocation_at(call),
        };
        self.module.symbols().all().nth(relocation?.symbol)
    }

    /// What the loader put in the constant or the immediate that a value comes from.
    pub fn relocation_of(self, slicer: &Slicer, value: Node) -> Option<Relocation> {
        match slicer.ssa.graph.op(value) {
            Op::Launch { bank, offset } => {
                self.cubin.constant_relocation(bank, slicer.ssa.graph.as_constant(offset)?.into())
            }
            Op::Opaque { at, .. } => self.relocation_at(at),
            _ => None,
        }
    }

    fn relocation_at(self, index: usize) -> Option<Relocation> {
        self.cubin.code_relocations(self.text).find(|relocation| relocation.offset / INSTRUCTION_SIZE == index as u64)
    }

    pub fn jump_tables(self) -> JumpTables {
        let index = |offset: u32| (u64::from(offset) / INSTRUCTION_SIZE) as usize;
        let tables = self.cubin.jump_tables(self.text).into_iter();
        tables.map(|(jump, targets)| (index(jump), targets.into_iter().map(index).collect())).collect()
    }

    pub fn index_of(self, address: Address) -> Option<usize> {
        let offset = address.0.checked_sub(self.text.start.0).filter(|offset| offset % INSTRUCTION_SIZE == 0)?;
        (offset < self.text.code.len() as u64).then_some((offset / INSTRUCTION_SIZE) as usize)
    }

    pub fn address_of(self, index: usize) -> Address {
        Address(self.text.start.0).plus(index as u64 * INSTRUCTION_SIZE)
    }

    /// `None` on an architecture that is not decoded, too.
    pub fn instruction(self, address: Address) -> Option<Instruction> {
        let code = &self.text.code[self.index_of(address)? * INSTRUCTION_SIZE as usize..];
        Instruction::decode_all(code, self.generation?).next()
    }

    pub fn word(self, index: usize) -> Option<u128> {
        self.text.code.as_chunks().0.get(index).copied().map(u128::from_le_bytes)
    }

    /// Its targets count from the start of the section.
    pub fn spelling(self, index: usize) -> Option<Spelling> {
        let target = |distance: i64| format!("{:#x}", (index as u64 * INSTRUCTION_SIZE).wrapping_add_signed(distance));
        spell(self.word(index)?, self.generation?, &target)
    }

    pub fn function(self, address: Address) -> Option<Symbol<'p>> {
        self.module.symbols().all_at(Linked(address.0)).find(Symbol::is_function)
    }

    /// Whether a call can return to `address`.
    pub fn follows_call(self, address: Address) -> bool {
        let before = address.minus(INSTRUCTION_SIZE);
        let is_call = |instruction: Instruction| matches!(instruction.flow, Flow::Call(_) | Flow::Unknown);
        self.index_of(before).is_some() && self.instruction(before).is_none_or(is_call)
    }

    /// The return address of the one direct call of `function` in this cubin, if there is just one.
    pub fn only_call_of(self, function: Symbol<'p>) -> Option<Address> {
        let start = function.address();
        let symbols = self.module.symbols().all().enumerate();
        let aliases: HashSet<_> =
            symbols.filter(|(_, symbol)| symbol.address() == start).map(|found| found.0).collect();
        let mut calls = self.cubin.texts().flat_map(|text| {
            let code = Self { text, ..self };
            let relocations = self.cubin.code_relocations(text);
            let naming_it =
                relocations.filter(|relocation| aliases.contains(&relocation.symbol) && relocation.addend == 0);
            let naming_it: HashSet<_> = naming_it.map(|relocation| relocation.offset / INSTRUCTION_SIZE).collect();
            let is_call_of_it = move |&(index, instruction): &(usize, Instruction)| match instruction.flow {
                Flow::Call(Callee::Relative(offset)) => code.address_of(index).plus(offset as u64).0 == start.0,
                Flow::Call(Callee::Absolute) => naming_it.contains(&(index as u64)),
                _ => false,
            };
            code.instructions().enumerate().filter(is_call_of_it).map(move |(index, _)| code.address_of(index + 1))
        });
        calls.next().filter(|_| calls.next().is_none())
    }
}

/// Decodes each code section once.
#[derive(Default)]
pub struct Functions(HashMap<Linked, Option<Rc<Slicer>>>);

impl Functions {
    pub fn slicer(&mut self, code: Code<'_>) -> Option<Rc<Slicer>> {
        self.0.entry(code.text.start).or_insert_with(|| code.slicer().map(Rc::new)).clone()
    }
}
