//! Types that are known only by their names in a function's mangled signature.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::{Base, Builtin, Type};

const POINTER_SIZE: u64 = 8;

impl Type<'_> {
    /// The type of `size` bytes that a demangler spells `name`. A name tells nothing of a class's layout, so a
    /// class is opaque, and a pointer to one points to `void`.
    pub(in crate::value) fn from_mangled(name: &str, size: u64) -> Self {
        let (mut core, mut pointers) = (unqualified(name), 0u8);
        while let Some(target) = core.strip_suffix('*') {
            (core, pointers) = (unqualified(target), pointers.saturating_add(1));
        }
        let (builtin, pointers) = match Builtin::named(core) {
            target if pointers > 0 && size == POINTER_SIZE => (target.unwrap_or(Builtin::Void), pointers),
            Some(builtin) if pointers == 0 && builtin.size() == Some(size) => (builtin, 0),
            _ => (Builtin::Opaque(size), 0),
        };
        Self::of(Base::Mangled { name: interned(name), builtin, pointers })
    }

    pub(in crate::value) fn is_from_mangled(self) -> bool {
        self.declarator.is_empty() && matches!(self.base, Base::Mangled { .. })
    }
}

fn unqualified(mut name: &str) -> &str {
    while let Some(shorter) = [" const", " volatile", " restrict"].iter().find_map(|end| name.strip_suffix(end)) {
        name = shorter;
    }
    name
}

/// A type is `Copy`, so it cannot own its name, and no file holds a demangled one to borrow.
/// Each distinct name is therefore kept once, until the program ends.
fn interned(name: &str) -> &'static str {
    static NAMES: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
    let mut names = NAMES.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = names.get(name) {
        return known;
    }
    let kept: &str = Box::leak(name.into());
    names.insert(kept);
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_keeps_its_spelling_and_gives_what_layout_it_can() {
        for (name, size, meaning) in [
            ("unsigned long long", 8, "unsigned long long"),
            ("float const* const*", 8, "float **"),
            ("Node*", 8, "void *"),
            ("Tile", 12, "<12 bytes>"),
            ("box<int*>", 8, "<8 bytes>"),
            ("int*", 4, "<4 bytes>"),
            ("long", 4, "<4 bytes>"),
        ] {
            let ty = Type::from_mangled(name, size);
            assert_eq!((ty.text().as_str(), ty.plain().text().as_str(), ty.size()), (name, meaning, Some(size)));
        }
    }
}
