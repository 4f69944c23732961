//! The questions that a `Postmortem` answers.

use super::{PrintedValue, Report, ValueList, build, disassembly, printing, value_rows, values};
use crate::error::Result;
use crate::postmortem::{Postmortem, View};
use crate::query::Lookups;

impl Postmortem {
    /// The verdict, the stacks and the blamed thread's values. Fails if the view's thread or frame does not exist.
    pub fn report(&self, view: &View) -> Result<Report> {
        self.answer(|analysis| {
            analysis.prepare_stacks();
            Ok(build::report(analysis, &analysis.choose(view)?))
        })
    }

    /// As much of the report as its group rests on: no variables or modules.
    pub(crate) fn outline(&self, view: &View) -> Result<Report> {
        self.answer(|analysis| Ok(build::outline(analysis, view)))
    }

    /// The value of an expression such as `job.inputs[2]`. With a range as the view's `thread`, or with `all_threads`, it
    /// has a row for each distinct value.
    pub fn print(&self, expression: &str, view: &View) -> Result<PrintedValue> {
        self.answer(|analysis| {
            let in_one_thread = || printing::print(analysis, &analysis.choose(view)?, expression, &Lookups::default());
            value_rows::print(analysis, view, expression).unwrap_or_else(in_one_thread)
        })
    }

    /// The cubin or AMD code object that holds the fault, or the view's frame, for the vendor's disassembler.
    pub fn code_object(&self, view: &View) -> Result<Vec<u8>> {
        self.answer(|analysis| disassembly::code_object(analysis, &analysis.choose(view)?))
    }

    /// Every CUDA-typed value, or those of the view's thread or frame.
    pub fn values(&self, view: &View) -> Result<ValueList> {
        self.answer(|analysis| Ok(values::list(analysis, &analysis.choose(view)?)))
    }
}
