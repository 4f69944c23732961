//! Offline crash inspector for GPU programs.

mod address;
mod bytes;
mod diagnose;
mod dump;
mod error;
mod expr;
mod isa;
mod limits;
mod memo;
mod parallel;
mod printers;
mod process;
mod range_map;
pub mod report;
mod stack;
mod symbols;
mod value;
mod warning;
