//! Every sentence that a report stores. Nothing reads them back, so any of them can be reworded.
//!
//! The code beside each sentence is part of the JSON format, and must stay.

mod bad_address;
mod bulk_copy;
mod cause;
mod evidence;
mod files;
mod frames;
mod gaps;
mod gpu;
mod miss;
mod note;
mod origin;
pub mod position;
mod query;
mod stall;
mod waits;
mod why;

pub use cause::cause;
pub use evidence::{evidence, thread_rule};
pub use files::{absent_gpu_runtime, attempt, changed_source, debug_info_problem, file_problem, refused_source};
pub use frames::{concern, frame_origin};
pub use gaps::{damage, gap};
pub use gpu::{activity, device, numbered_fault};
pub use miss::tensor_type;
pub use note::{HUNG_SCRIPT, note};
pub use origin::described;
pub use query::{
    absent_elements, at_place, doubt, no_variable, no_variables, other_thread, python_error, python_thread,
    search_cut_short, with_cause,
};
pub use waits::{deadlock, waits_for};
pub use why::why;

/// A fact in words, with the stable name by which programs know it.
pub struct Statement {
    pub code: &'static str,
    pub text: String,
}

fn say(code: &'static str, text: impl Into<String>) -> Statement {
    Statement { code, text: text.into() }
}

impl Statement {
    /// The code and the text.
    pub fn into_pair(self) -> (String, String) {
        (self.code.to_owned(), self.text)
    }
}
