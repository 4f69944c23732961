//! Whose DWARF a file holds, and where that differs from the standard's.

use crate::dump::elf::{EM_AMDGPU, EM_CUDA};

#[derive(Clone, Copy)]
pub enum Dialect {
    /// GCC's and Clang's, for a CPU.
    Standard,
    /// nvcc's, for device code.
    Nvcc,
    /// Clang's, for an AMD GPU.
    Amdgpu,
}

impl Dialect {
    pub fn of_machine(machine: u16) -> Self {
        match machine {
            EM_CUDA => Self::Nvcc,
            EM_AMDGPU => Self::Amdgpu,
            _ => Self::Standard,
        }
    }

    /// Otherwise only an entry's mangled name tells its scopes.
    pub fn has_namespaces(self) -> bool {
        match self {
            Self::Standard | Self::Amdgpu => true,
            Self::Nvcc => false,
        }
    }

    /// Otherwise only a unit's functions tell where its code is.
    pub fn has_unit_ranges(self) -> bool {
        match self {
            Self::Standard | Self::Amdgpu => true,
            Self::Nvcc => false,
        }
    }
}
