//! How each dialect of DWARF describes types. No other file of this layer knows who produced an entry.

mod amdgpu;
mod nvcc;

use crate::address::Space;
use crate::symbols::dwarf::{Dialect, Die};

/// A pointer into one memory of a GPU, which is narrower than a generic pointer.
pub struct NarrowPointer {
    pub space: Space,
    pub size: u64,
}

impl Dialect {
    /// Whether a class's entry has the name that the source gave it.
    pub fn keeps_type_names(self) -> bool {
        match self {
            Self::Standard | Self::Amdgpu => true,
            Self::Nvcc => false,
        }
    }

    /// The qualified name of a type, where its entry's own name and parents do not give it.
    pub fn rebuilt_type_name(self, ty: Die<'_>) -> Option<String> {
        match self {
            Self::Standard | Self::Amdgpu => None,
            Self::Nvcc => nvcc::type_name(ty),
        }
    }

    /// The qualified name of an enumerator, where the written one is not the source's.
    pub fn rebuilt_enumerator_name(self, written: &str) -> Option<String> {
        match self {
            Self::Standard | Self::Amdgpu => None,
            Self::Nvcc => nvcc::enumerator_name(written),
        }
    }

    /// Whether a data member of this name stands for a base class.
    pub fn is_base_member(self, name: &str) -> bool {
        match self {
            Self::Standard | Self::Amdgpu => false,
            Self::Nvcc => nvcc::is_base_member(name),
        }
    }

    /// Whether a pointer counts from a base that is not known, as one to `__seg_gs` does.
    pub fn is_in_unknown_space(self, pointer: Die<'_>) -> bool {
        let has_class = |die: Die<'_>| die.unsigned(gimli::DW_AT_address_class) > Some(0);
        match self {
            Self::Standard => has_class(pointer),
            Self::Nvcc | Self::Amdgpu => false,
        }
    }

    /// `None` for a pointer type whose values are generic addresses.
    pub fn narrow_pointer(self, pointer: Die<'_>) -> Option<NarrowPointer> {
        match self {
            Self::Standard | Self::Nvcc => None,
            Self::Amdgpu => amdgpu::narrow_pointer(pointer),
        }
    }
}
