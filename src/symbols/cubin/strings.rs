//! The text of a string constant where the dump has no global memory.
//!
//! Relocation has replaced each symbol's offset in `.nv.global.init` with its load address.

use std::collections::BTreeSet;

use memchr::memmem;

use super::CubinInfo;
use crate::bytes::{Fields, text};
use crate::symbols::Symbol;
use crate::symbols::symtab::Symbols;

impl CubinInfo {
    /// The texts that a string's symbol can stand for.
    pub fn string_candidates(&self, symbols: &Symbols, symbol: Symbol<'_>) -> Vec<String> {
        let data = self.elf.section(symbol.section()).map_or(&[][..], |section| self.contents(&section));
        let neighbours = symbols.all().filter(|other| other.section() == symbol.section() && is_literal(other));
        // Literals follow the data with stricter alignment, whose last bytes can look like text.
        let literals = neighbours.map(|other| other.size()).fold(0, u64::saturating_add);
        let tail = &data[data.len().saturating_sub(literals as usize)..];
        let candidates: BTreeSet<_> =
            strings(data).chain(strings(tail)).filter(|string| string.len() as u64 + 1 == symbol.size()).collect();
        let declared = || self.declared_in_ptx(symbol).into_iter().filter(|string| candidates.contains(&string[..]));
        match (candidates.len() > 1).then(|| declared().collect::<Vec<_>>()) {
            Some(declared) if !declared.is_empty() => declared.iter().map(|string| text(string)).collect(),
            _ => candidates.into_iter().map(text).collect(),
        }
    }

    /// A build with line info keeps its PTX, which has `$str[3] = {104, 105};` for "hi".
    /// Linked files can each have a symbol of the same name.
    fn declared_in_ptx(&self, symbol: Symbol<'_>) -> BTreeSet<Vec<u8>> {
        const MOST_DECLARATIONS: usize = 256;
        let opening = format!(" {}[{}] = {{", symbol.name(), symbol.size());
        let sections =
            self.elf.sections().filter(|section| self.elf.section_name(section).starts_with(b".nv_debug_ptx_txt"));
        let lines = sections.take(MOST_DECLARATIONS).flat_map(|section| {
            let ptx = self.contents(&section);
            memmem::find_iter(ptx, &opening)
                .filter_map(|at| ptx.c_string_at(at + opening.len()))
                .take(MOST_DECLARATIONS)
        });
        let bytes = |line: &[u8]| -> Option<Vec<u8>> {
            let numbers = str::from_utf8(line).ok()?.split_once('}')?.0.split(',');
            numbers.map(|number| number.trim().parse().ok()).filter(|&byte| byte != Some(0)).collect()
        };
        lines.take(MOST_DECLARATIONS).filter_map(bytes).collect()
    }
}

/// By the names that nvcc and clang give to string literals and to `__PRETTY_FUNCTION__`.
fn is_literal(symbol: &Symbol<'_>) -> bool {
    let name = symbol.name();
    ["$str", "_$_str", "__unnamed_", "__PRETTY_FUNCTION__"].iter().any(|prefix| name.starts_with(prefix))
}

/// Each run of text that ends in a NUL.
fn strings(data: &[u8]) -> impl Iterator<Item = &[u8]> {
    let ended = data.split_inclusive(|&byte| byte == 0).filter_map(|run| run.strip_suffix(&[0]));
    ended.filter_map(|run| run.rsplit(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).next())
}
