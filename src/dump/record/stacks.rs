//! The stacks of a record, with the files and the Python code that they name.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::Record;
use super::format::{Item, NATIVE_FRAMES, PYTHON_FRAMES};
use crate::address::Address;
use crate::bytes::{Fields, little_endian};

#[derive(Clone, PartialEq, Eq)]
pub struct RecordedModule<'r> {
    pub path: &'r Path,
    pub is_program: bool,
    pub bias: u64,
    pub range: Range<u64>,
    pub build_id: Option<&'r [u8]>,
    /// Of its code. Only a file with no build ID has one.
    pub digest: u64,
}

pub struct NativeFrame<'r> {
    pub return_address: Address,
    pub module: Option<RecordedModule<'r>>,
}

pub struct PythonFrame<'r> {
    pub name: String,
    pub qualified_name: String,
    pub file: String,
    pub first_line: u32,
    pub line_table: &'r [u8],
    /// In its bytecode.
    pub offset: i32,
}

impl Record {
    /// Innermost first. A frame that is lost could be the program's own, so it takes those outside it along.
    pub fn native_stack(&self, stack: Item) -> Vec<NativeFrame<'_>> {
        let frame = |frame: &[u8]| {
            let module = Item(frame.u32_at(0)?);
            let module = if module == Item::NONE { None } else { Some(self.module(module)?) };
            Some(NativeFrame { return_address: Address(frame.u64_at(4)?), module })
        };
        self.item(stack).unwrap_or_default().chunks(12).take(NATIVE_FRAMES).map_while(frame).collect()
    }

    /// Likewise.
    pub fn python_stack(&self, stack: Item) -> Vec<PythonFrame<'_>> {
        let frame = |frame: &[u8]| {
            let code = self.item(Item(frame.u32_at(0)?))?;
            let part = |index: usize| self.item(Item(code.u32_at(4 * index)?));
            Some(PythonFrame {
                first_line: code.u32_at(0)?,
                file: python_text(part(1)?)?,
                name: python_text(part(2)?)?,
                qualified_name: python_text(part(3)?)?,
                line_table: part(4).unwrap_or_default(),
                offset: frame.u32_at(4)?.cast_signed(),
            })
        };
        self.item(stack).unwrap_or_default().chunks(8).take(PYTHON_FRAMES).map_while(frame).collect()
    }

    fn module(&self, module: Item) -> Option<RecordedModule<'_>> {
        let (fields, rest) = self.item(module)?.split_at_checked(34)?;
        let (build_id, path) = rest.split_at_checked(fields[33].into())?;
        Some(RecordedModule {
            path: Path::new(OsStr::from_bytes(path)),
            is_program: fields[32] != 0,
            bias: fields.u64_at(0)?,
            range: fields.u64_at(8)?..fields.u64_at(16)?,
            build_id: Some(build_id).filter(|id| !id.is_empty()),
            digest: fields.u64_at(24)?,
        })
    }
}

/// The first byte is the size of each character.
fn python_text(item: &[u8]) -> Option<String> {
    let (&width @ (1 | 2 | 4), content) = item.split_first()? else { return None };
    let character = |unit| char::from_u32(little_endian(unit) as u32).unwrap_or(char::REPLACEMENT_CHARACTER);
    Some(content.chunks(width.into()).map(character).collect())
}
