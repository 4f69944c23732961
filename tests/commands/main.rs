//! The command line's contract, on the cores in `testdata/host`. Their README says what happened in each.

mod documents;
mod explain;
mod flags;
mod library;
mod model;
#[path = "../support/mod.rs"]
mod support;
mod verdicts;
