//! AMD GPU cores. No GPU wrote them: `builder` puts real code objects into the published format.

mod bad_addresses;
mod batch;
mod builder;
mod callers;
mod code_objects;
mod dbgapi;
mod devices;
mod facts;
mod files;
mod gfx1250;
mod machine;
mod rewind;
mod stops;
#[path = "../support/mod.rs"]
mod support;
mod variables;
mod waves;
