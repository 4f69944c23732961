//! Finds and verifies an image's files, and answers what they say of addresses and names.

#[cfg(test)]
mod against_addr2line;
pub mod bundle;
mod code_frame;
mod code_pointers;
pub mod cubin;
pub mod demangle;
pub mod dwarf;
mod files;
mod finder;
mod frame_tables;
mod linker;
mod module;
pub mod paths;
mod placed_object;
mod plain_name;
mod problem;
mod relocations;
mod search;
mod sections;
pub mod source;
pub mod spelling;
mod symbol_grid;
mod symtab;

pub use code_frame::CodeFrame;
pub use code_pointers::{CodePointers, for_each_relocation};
pub use files::SearchPaths;
pub use finder::{Extent, Finder, Found};
pub use frame_tables::FrameProgram;
pub use linker::Linker;
pub use module::Module;
pub use placed_object::{placed_module, placed_segments};
pub use plain_name::plain_name;
pub use problem::{Attempt, DebugInfoProblem, FileProblem, LineFlaw, Purpose, Refusal, Unverified};
pub use relocations::{Binding, Definition, relocations};
pub use search::{Wanted, layout_of};
pub use symtab::Symbol;
