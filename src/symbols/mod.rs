//! Finds and verifies an image's files, and answers what they say of addresses and names.

#[cfg(test)]
mod against_addr2line;
pub mod bundle;
pub mod cubin;
pub mod demangle;
pub mod dwarf;
mod finder;
mod frame_tables;
mod module;
pub mod paths;
mod relocations;
mod sections;
pub mod source;
pub mod spelling;
mod symtab;

pub use finder::{Finder, Found, SearchPaths, Wanted, layout_of};
pub use frame_tables::FrameProgram;
pub use module::{CodeFrame, Module};
pub use relocations::{Binding, Definition};
pub use symtab::Symbol;
