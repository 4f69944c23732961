//! The entries of functions that may have been folded into others.

use gimli::{UnitOffset, constants as dw};

use super::{Die, UnitRef};
use crate::address::Linked;

impl<'a> UnitRef<'a> {
    /// The functions that were compiled, even if the linker then dropped their code.
    pub fn compiled_functions(self) -> impl Iterator<Item = Die<'a>> {
        self.dies(&self.outline().functions)
    }

    /// The functions that start at `address`, if several do.
    pub fn functions_sharing(self, address: Linked) -> impl Iterator<Item = Die<'a>> {
        let shared = self.unit.shared_starts.get_or_init(|| {
            let start = |die: Die<'_>| Some((die.ranges().first()?.start, die.offset().0 as u32));
            let mut starts: Vec<_> = self.compiled_functions().filter_map(start).collect();
            starts.sort_unstable();
            starts.chunk_by(|a, b| a.0 == b.0).filter(|run| run.len() > 1).collect::<Vec<_>>().concat()
        });
        let from = &shared[shared.partition_point(|start| start.0 < address.0)..];
        let here = from.iter().take_while(move |start| start.0 == address.0);
        here.filter_map(move |start| self.die(UnitOffset(start.1 as usize)))
    }
}

impl Die<'_> {
    /// The functions of this one's unit and source file that have no code and were not inlined.
    /// GCC leaves those that it folds so.
    pub fn codeless_neighbours(self) -> impl Iterator<Item = Self> {
        let file = |die: Self| die.holder_of(dw::DW_AT_decl_file)?.unsigned(dw::DW_AT_decl_file);
        let (unit, own) = (self.unit, file(self));
        let all = unit.unit.codeless_by_file.get_or_init(|| {
            let codeless = unit.dies(&unit.outline().codeless_functions);
            codeless.filter_map(|die| Some((file(die)?, die.offset().0 as u32))).collect()
        });
        all.iter().filter(move |it| Some(it.0) == own).filter_map(move |it| unit.die(UnitOffset(it.1 as usize)))
    }
}
