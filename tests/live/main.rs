//! Compiles programs, crashes them and reads their cores. `scripts/live-tests.sh` installs the tools.

mod lab;
#[path = "../support/mod.rs"]
mod support;
