//! The part of a crash that a question is about.

use crate::limits;

/// What to look at, and in how much detail.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct View {
    /// A thread's `id`, instead of the blamed thread. `print` also takes a range, such as `gpu:2/0-31`.
    pub thread: Option<String>,
    /// A frame's number in that thread.
    pub frame: Option<usize>,
    /// Report the variables and warnings of every thread, not only of those that are `shown`.
    pub all_threads: bool,
    /// Read every thread's variables, but leave the warnings alone. Saved JSON can then be shown in full later.
    pub(crate) all_variables: bool,
    /// Leave out a printed value's `children`, which only JSON shows.
    pub(crate) without_children: bool,
    /// Read every local variable, not only arguments and CUDA values.
    pub locals: bool,
    /// Report registers.
    pub registers: bool,
    /// The most elements of one array or container to print.
    pub max_elements: usize,
    /// Say in the report how each file, frame and blame was arrived at.
    pub explain: bool,
    /// Report the machine code at the fault, or at `frame`.
    pub disassemble: bool,
    /// Leave secrets unmasked. `print` never masks them.
    pub show_secrets: bool,
}

impl Default for View {
    fn default() -> Self {
        Self {
            thread: None,
            frame: None,
            all_threads: false,
            all_variables: false,
            without_children: false,
            explain: false,
            disassemble: false,
            show_secrets: false,
            locals: false,
            registers: false,
            max_elements: limits::ELEMENTS,
        }
    }
}
