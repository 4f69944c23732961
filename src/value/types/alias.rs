//! Types that are known by a name alone: from a function's mangled signature, or as a standard typedef.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use super::{Base, Builtin, Type};

const POINTER_SIZE: u64 = 8;

/// Like a typedef, it stands for another type: `builtin` behind so many `pointers`.
#[derive(Clone, Copy)]
pub(super) struct Alias {
    pub name: &'static str,
    pub builtin: Builtin,
    pub pointers: u8,
    pub is_from_mangled: bool,
}

const TYPEDEFS: [(&str, &str); 21] = [
    ("int8_t", "signed char"),
    ("uint8_t", "unsigned char"),
    ("int16_t", "short"),
    ("uint16_t", "unsigned short"),
    ("int32_t", "int"),
    ("uint32_t", "unsigned int"),
    ("int64_t", "long"),
    ("uint64_t", "unsigned long"),
    ("intptr_t", "long"),
    ("uintptr_t", "unsigned long"),
    ("ptrdiff_t", "long"),
    ("ssize_t", "long"),
    ("size_t", "unsigned long"),
    ("uint", "unsigned int"),
    ("half", "__half"),
    ("half2", "__half2"),
    ("nv_bfloat16", "__nv_bfloat16"),
    ("nv_bfloat162", "__nv_bfloat162"),
    ("at::Half", "__half"),
    ("at::BFloat16", "__nv_bfloat16"),
    ("cuComplex", "float2"),
];

impl Type<'_> {
    /// `builtin` under another name, behind so many `pointers`.
    pub fn alias(name: &'static str, builtin: Builtin, pointers: u8) -> Self {
        Self::of(Base::Alias(Alias { name, builtin, pointers, is_from_mangled: false }))
    }

    /// A built-in type, or a typedef of one from the headers of C or CUDA.
    pub fn well_known(name: &str) -> Option<Self> {
        match TYPEDEFS.iter().find(|(known, _)| *known == name.trim_start_matches("std::")) {
            Some((name, meaning)) => Some(Self::alias(name, Builtin::named(meaning)?, 0)),
            None => Builtin::named(name).map(Self::from),
        }
    }

    /// The type of `size` bytes that a demangler spells `name`. A name tells nothing of a class's layout, so one that
    /// is not CUDA's own is opaque, and a pointer to it points to `void`.
    pub(in crate::value) fn from_mangled(name: &str, size: u64) -> Self {
        let (core, pointers) = without_pointers(name);
        let (builtin, pointers) = match Builtin::named(core) {
            target if pointers > 0 && size == POINTER_SIZE => (target.unwrap_or(Builtin::Void), pointers),
            Some(builtin) if pointers == 0 && builtin.size() == Some(size) => (builtin, 0),
            _ => (Builtin::Opaque(size), 0),
        };
        Self::of(Base::Alias(Alias { name: interned(name), builtin, pointers, is_from_mangled: true }))
    }

    pub fn is_from_mangled(self) -> bool {
        self.declarator.is_empty() && matches!(self.base, Base::Alias(Alias { is_from_mangled: true, .. }))
    }

    /// The class that a mangled name gives no layout for, and the levels of pointer to it.
    pub fn unknown_class(self) -> Option<(&'static str, u8)> {
        let Base::Alias(alias) = self.base else { return None };
        Some(without_pointers(alias.name)).filter(|(core, _)| self.is_from_mangled() && Builtin::named(core).is_none())
    }
}

fn without_pointers(name: &str) -> (&str, u8) {
    let (mut core, mut pointers) = (unqualified(name), 0u8);
    while let Some(target) = core.strip_suffix('*') {
        (core, pointers) = (unqualified(target), pointers.saturating_add(1));
    }
    (core, pointers)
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
            ("c10::Half const*", 8, "__half *"),
            ("dim3", 12, "dim3"),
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
