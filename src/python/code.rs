//! Code objects, and the variables of a frame that runs one.

use std::collections::BTreeSet;

use super::lines::{self, LineRange};
use super::{Object, Python, Version};
use crate::address::Address;
use crate::dump::record::PythonFrame;
use crate::limits;

const LINE_TABLE_BYTES: usize = 16 << 20;
const LOCALS: usize = 1 << 16;

const OPTIMIZED: i32 = 1;
const HAS_STAR_ARGUMENTS: [i32; 2] = [4, 8];
/// In the kinds of a code object's locals.
const CELL_OR_FREE: u8 = 0xc0;

pub struct Code {
    pub name: String,
    /// With its class and the functions around it. 3.10 has only the name.
    pub qualified_name: String,
    pub file: String,
    pub first_line: u32,
    pub(super) lines: Vec<LineRange>,
}

/// One running call of a Python function.
#[derive(Clone, Copy)]
pub struct Activation {
    pub frame: Address,
    pub code: Address,
    pub line: Option<u32>,
}

pub struct Local {
    pub name: String,
    pub value: Object,
    pub is_argument: bool,
}

impl Code {
    pub fn recorded(version: Version, frame: &PythonFrame<'_>) -> Self {
        Self {
            name: frame.name.clone(),
            qualified_name: frame.qualified_name.clone(),
            file: frame.file.clone(),
            first_line: frame.first_line,
            lines: lines::ranges(version, frame.first_line, frame.line_table),
        }
    }

    /// A frame that has not started is before its first instruction.
    pub fn line_at(&self, offset: i64) -> Option<u32> {
        let Ok(offset) = u64::try_from(offset) else { return (offset >= -2).then_some(self.first_line) };
        self.lines.get(self.lines.partition_point(|range| range.end <= offset))?.line
    }

    /// Where each run of its bytecode ends, and how far below the first line it is. Edits elsewhere leave that alone.
    pub fn layout(&self) -> impl Iterator<Item = (u64, Option<u32>)> {
        self.lines.iter().map(|range| (range.end, range.line.map(|line| line.wrapping_sub(self.first_line))))
    }

    /// How many of its lines with code come before this one. Unlike the line's number, edits elsewhere leave that alone.
    pub fn statement(&self, line: u32) -> usize {
        let earlier =
            self.lines.iter().filter_map(|range| range.line).filter(|&other| other > self.first_line && other < line);
        BTreeSet::from_iter(earlier).len()
    }

    /// From 3.13 the interpreter puts a frame of its own under an `__init__` that it calls directly.
    pub fn is_shim(&self) -> bool {
        self.file == "__init__" && self.lines.iter().all(|range| range.line.is_none())
    }
}

impl Python<'_> {
    pub fn code(&self, address: Address) -> Option<&Code> {
        let layout = self.layout.code;
        let object = |offset| self.pointer(address, offset).map(Object);
        let read = || {
            let text = |offset| self.whole_text(object(offset)?);
            let first_line = u32::try_from(self.int(address, layout.first_line)?).ok()?;
            let (table, _) = self.bytes(object(layout.line_table)?, LINE_TABLE_BYTES)?;
            Some(Code {
                name: text(layout.name)?,
                qualified_name: text(layout.qualified_name)?,
                file: text(layout.file)?,
                first_line,
                lines: lines::ranges(self.layout.version, first_line, &table),
            })
        };
        self.codes.get_or_init(address, read).as_ref()
    }

    /// The functions and classes that are defined in it.
    pub(super) fn codes_in(&self, code: Address) -> Vec<&Code> {
        let constants = if self.layout.version == Version(10) { 56 } else { self.layout.head + 8 };
        let constants = self.pointer(code, constants).and_then(|tuple| self.tuple_items(Object(tuple), LOCALS));
        let is_code = |constant: &Object| self.type_of(*constant) == self.type_of(Object(code));
        constants.into_iter().flatten().filter(is_code).filter_map(|constant| self.code(constant.0)).collect()
    }

    fn texts_in(&self, tuple: Option<Address>) -> Vec<String> {
        let items = tuple.and_then(|tuple| self.tuple_items(Object(tuple), LOCALS)).unwrap_or_default();
        items.into_iter().map(|name| self.whole_text(name).unwrap_or_default()).collect()
    }

    /// Those that are bound. A module's are its globals.
    pub fn locals(&self, activation: Activation) -> Vec<Local> {
        let (code, layout) = (activation.code, self.layout.code);
        let flags = self.int(code, layout.flags).unwrap_or(0);
        if flags & OPTIMIZED == 0 {
            // The dictionary of a module's or a class's body follows those of the globals and the built-ins.
            let offset = self.layout.frame.globals + if self.layout.version == Version(10) { 8 } else { 16 };
            return self.variables_in(self.pointer(activation.frame, offset));
        }
        let count = |offset| self.int(code, layout.argument_count + offset).unwrap_or(0).max(0) as usize;
        let arguments = count(0) + count(8) + HAS_STAR_ARGUMENTS.iter().filter(|&flag| flags & flag != 0).count();
        let slots = self.slots(code);
        let mut locals: Vec<Local> = Vec::new();
        for (index, (name, is_cell)) in slots.iter().enumerate() {
            let held = self.reference(activation.frame, self.layout.frame.locals + 8 * index as u64).map(Object);
            let Some(value) = held.and_then(|held| if *is_cell { self.in_cell(held) } else { Some(held) }) else {
                continue;
            };
            // In 3.10 an argument that a closure uses moves to a slot of its own.
            let is_argument = slots.iter().take(arguments.min(limits::NESTING)).any(|(argument, _)| argument == name);
            locals.push(Local { name: name.clone(), value, is_argument });
        }
        locals.sort_by_key(|local| !local.is_argument);
        locals
    }

    pub fn globals(&self, activation: Activation) -> Vec<Local> {
        self.variables_in(self.pointer(activation.frame, self.layout.frame.globals))
    }

    /// Whether it is the name of one of the frame's own variables, bound or not.
    pub fn has_slot(&self, activation: Activation, name: &str) -> bool {
        self.slots(activation.code).iter().any(|(slot, _)| slot == name)
    }

    fn variables_in(&self, dict: Option<Address>) -> Vec<Local> {
        let named = dict.and_then(|dict| self.named_entries(Object(dict))).unwrap_or_default();
        named.into_iter().map(|(name, value)| Local { name, value, is_argument: false }).collect()
    }

    /// Each slot's name, and whether it holds a cell.
    fn slots(&self, code: Address) -> Vec<(String, bool)> {
        let offset = self.layout.code.local_names;
        let names = |offset| self.texts_in(self.pointer(code, offset)).into_iter();
        if self.layout.version == Version(10) {
            let cells = names(offset + 16).chain(names(offset + 8)).map(|name| (name, true));
            return names(offset).map(|name| (name, false)).chain(cells).collect();
        }
        let kinds = self.pointer(code, offset + 8).and_then(|kinds| self.bytes(Object(kinds), LOCALS));
        names(offset).zip(kinds.unwrap_or_default().0).map(|(name, kind)| (name, kind & CELL_OR_FREE != 0)).collect()
    }

    /// A frame that has only just started has not yet put its arguments into their cells.
    fn in_cell(&self, held: Object) -> Option<Object> {
        let is_other = self.type_name(held).is_some_and(|name| name != "cell");
        if is_other { Some(held) } else { self.pointer(held.0, self.layout.head).map(Object) }
    }

    /// The values that a function has captured.
    pub fn captured_by(&self, function: Object) -> Vec<Object> {
        const CLOSURE: u64 = 56;
        let closure = self.pointer(function.0, self.layout.head + CLOSURE);
        let cells = closure.and_then(|closure| self.tuple_items(Object(closure), LOCALS)).unwrap_or_default();
        cells.into_iter().filter_map(|cell| self.in_cell(cell)).collect()
    }
}
