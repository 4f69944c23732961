//! The source language of an entry, as far as it changes what the entry means.

use gimli::{DwLang, constants as dw};

use super::Die;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Cpp,
    Fortran,
    Rust,
    Other(DwLang),
    /// As in the units that `dwz` makes of what others share.
    Unstated,
}

impl Die<'_> {
    pub fn language(self) -> Language {
        let stated = self.unit.root().and_then(|root| root.unsigned(dw::DW_AT_language));
        let Some(stated) = stated.map(|number| DwLang(number as u16)) else { return Language::Unstated };
        match stated {
            dw::DW_LANG_C | dw::DW_LANG_C89 | dw::DW_LANG_C99 | dw::DW_LANG_C11 | dw::DW_LANG_C17 | dw::DW_LANG_C23 => {
                Language::C
            }
            dw::DW_LANG_C_plus_plus
            | dw::DW_LANG_C_plus_plus_03
            | dw::DW_LANG_C_plus_plus_11
            | dw::DW_LANG_C_plus_plus_14
            | dw::DW_LANG_C_plus_plus_17
            | dw::DW_LANG_C_plus_plus_20
            | dw::DW_LANG_C_plus_plus_23
            | dw::DW_LANG_HIP => Language::Cpp,
            dw::DW_LANG_Fortran77
            | dw::DW_LANG_Fortran90
            | dw::DW_LANG_Fortran95
            | dw::DW_LANG_Fortran03
            | dw::DW_LANG_Fortran08
            | dw::DW_LANG_Fortran18
            | dw::DW_LANG_Fortran23 => Language::Fortran,
            dw::DW_LANG_Rust => Language::Rust,
            other => Language::Other(other),
        }
    }

    pub fn is_from_gcc(self) -> bool {
        self.unit
            .root()
            .and_then(|root| root.string_bytes(dw::DW_AT_producer))
            .is_some_and(|name| name.starts_with(b"GNU "))
    }

    /// Clang's header modules have the same tag, and are no scope.
    pub fn is_fortran_module(self) -> bool {
        self.tag() == dw::DW_TAG_module && matches!(self.language(), Language::Fortran | Language::Unstated)
    }

    /// Where the unit does not say, a descriptor or gfortran's index type tells.
    fn is_fortran_array(self) -> bool {
        let has_fortran_index =
            || self.children().next()?.type_die()?.name_bytes().map(|name| name.starts_with(b"integer("));
        match self.language() {
            Language::Unstated => self.has(dw::DW_AT_data_location) || has_fortran_index() == Some(true),
            language => language == Language::Fortran,
        }
    }

    /// The first index of an array's dimensions, unless one states another.
    pub fn default_lower_bound(self) -> i64 {
        match self.language() {
            Language::C | Language::Cpp | Language::Rust => 0,
            Language::Other(other) => other.default_lower_bound().unwrap_or(0) as i64,
            Language::Fortran | Language::Unstated => self.is_fortran_array().into(),
        }
    }

    /// Whether an array's first index runs fastest.
    pub fn is_column_major(self) -> bool {
        let stated = self.unsigned(dw::DW_AT_ordering);
        stated.map_or_else(|| self.is_fortran_array(), |order| order == u64::from(dw::DW_ORD_col_major.0))
    }
}
