//! Says what crashed, where, and with which values: for Linux cores and NVIDIA and AMD GPU dumps.
//!
//! An [`Inspector`] opens dumps. The [`Postmortem`] that it returns gives a [`report::Report`], which is the
//! JSON of `cudacore show`, and prints values.
//!
//! ```
//! use cudacore::{Files, Inspector, View, report::Kind};
//!
//! let inspector = Inspector::new(Files::default())?;
//! let crash = inspector.open(&["testdata/host/solver.core.zst"])?;
//!
//! let report = crash.report(&View::default())?;
//! assert_eq!(report.crash.kind, Kind::Trap);
//! assert_eq!(report.crash.summary, "check negative: Value must be non-negative!");
//! assert_eq!(crash.print("value", &View::default())?.text, "-1");
//! # Ok::<(), cudacore::Error>(())
//! ```

mod address;
mod bytes;
mod capture;
mod cli;
mod diagnose;
mod dump;
mod error;
mod expr;
#[cfg(fuzzing)]
pub mod fuzzing;
mod gpu;
mod isa;
mod limits;
mod mapping;
mod memo;
mod parallel;
mod plural;
mod postmortem;
mod printers;
mod process;
mod python;
mod query;
mod range_map;
mod render;
pub mod report;
mod shortening;
mod stack;
mod symbols;
mod triage;
mod value;

#[doc(hidden)]
pub use cli::main as run_command_line;
pub use error::Error;
pub use postmortem::{Files, Inspector, Postmortem, View};
