//! Which linker made a file, as far as that tells whether it can have folded identical functions.

use crate::dump::elf::Elf;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linker {
    /// The debug info of a function that it folds gets the address of the one that is kept.
    Gold,
    /// They leave such a function's debug info with no address, but for its lines.
    LldOrMold,
    Other,
}

impl Linker {
    pub(super) fn of(elf: &Elf) -> Self {
        let comment = elf.contents_of(".comment").unwrap_or_default();
        if elf.section_named(".note.gnu.gold-version").is_some() {
            Self::Gold
        } else if ["LLD ", "mold "].iter().any(|name| memchr::memmem::find(&comment, name.as_bytes()).is_some()) {
            Self::LldOrMold
        } else {
            Self::Other
        }
    }
}
