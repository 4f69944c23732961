//! The kinds of address that must not be confused.

use std::fmt;

/// An address in the dead process.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Address(pub u64);

impl Address {
    pub fn plus(self, bytes: u64) -> Self {
        Self(self.0.wrapping_add(bytes))
    }

    pub fn minus(self, bytes: u64) -> Self {
        Self(self.0.wrapping_sub(bytes))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:#x}", self.0)
    }
}

/// An address as the linker assigned it: what symbols and DWARF speak of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Linked(pub u64);

/// Where a frame's code stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum CodeAddress {
    /// The instruction that faulted or was about to run.
    Pc(Address),
    /// Just past the instruction of interest, which may be the last of its line or function.
    Return(Address),
}

impl CodeAddress {
    pub fn address(self) -> Address {
        let (Self::Pc(address) | Self::Return(address)) = self;
        address
    }

    /// An address inside the instruction of interest.
    pub fn for_lookup(self) -> Address {
        match self {
            Self::Pc(address) => address,
            Self::Return(address) => address.minus(1),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    /// What an ordinary pointer means: global memory, or on a GPU a window onto another space.
    Generic,
    /// Private to one GPU thread.
    Local,
    /// The private memory of a whole AMD wave, with its lanes interleaved.
    WaveLocal,
    /// Shared by a GPU block.
    Shared,
    /// An NVIDIA constant bank. Bank 0 holds the kernel's parameters.
    Constant(u8),
}

/// An address together with the space that it counts in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Pointer {
    pub space: Space,
    pub address: Address,
}

impl Pointer {
    pub fn new(space: Space, address: u64) -> Self {
        Self { space, address: Address(address) }
    }

    pub fn plus(self, bytes: u64) -> Self {
        Self { address: self.address.plus(bytes), ..self }
    }
}

impl From<Address> for Pointer {
    fn from(address: Address) -> Self {
        Self { space: Space::Generic, address }
    }
}

/// A device's place on the PCI bus. No dump holds the domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PciAddress {
    pub bus: u8,
    pub device: u8,
    pub function: Option<u8>,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:02x}:{:02x}", self.bus, self.device)?;
        self.function.map_or(Ok(()), |function| write!(formatter, ".{function}"))
    }
}
