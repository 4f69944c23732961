//! Compiles programs, crashes them and reads their cores. `scripts/live-tests.sh` installs the tools.

mod aarch64;
mod architectures;
mod blame;
mod browser;
mod cubin_files;
mod damage;
mod deadlocks;
mod deaths;
mod debug_info;
mod derived;
#[path = "../nvidia/dump_file.rs"]
mod dump_file;
mod folded;
mod gates;
mod gdb;
mod guesses;
mod hard_stacks;
mod images;
mod lab;
mod languages;
mod library_checks;
mod limits;
mod messages;
mod missing_runtime;
mod names;
mod nvidia;
mod other_machine;
mod packing;
mod panics;
mod programs;
mod python;
mod recipes;
mod regions;
mod registers;
mod run;
mod scarcity;
mod scopes;
mod secrets;
mod source;
mod source_links;
#[path = "../support/mod.rs"]
mod support;
mod traps;
mod triage;
mod types;
mod variables;
