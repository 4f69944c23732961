//! The questions that a `Postmortem` answers.

use super::{PrintedValue, Report, ValueList, build, values};
use crate::error::Result;
use crate::postmortem::{Postmortem, View};

impl Postmortem {
    /// The verdict, the stacks and the blamed thread's values. Fails if the view's thread or frame does not exist.
    pub fn report(&self, view: &View) -> Result<Report> {
        self.answer(|analysis| Ok(build::report(analysis, &analysis.choose(view)?)))
    }

    /// As much of the report as its group rests on: no variables or modules.
    pub(crate) fn outline(&self, view: &View) -> Result<Report> {
        self.answer(|analysis| Ok(build::outline(analysis, view)))
    }

    /// The value of an expression such as `job.inputs[2]`.
    pub fn print(&self, expression: &str, view: &View) -> Result<PrintedValue> {
        self.answer(|analysis| values::print(analysis, &analysis.choose(view)?, expression))
    }

    /// Every CUDA-typed value, or those of the view's thread or frame.
    pub fn values(&self, view: &View) -> Result<ValueList> {
        self.answer(|analysis| Ok(values::list(analysis, &analysis.choose(view)?)))
    }
}
