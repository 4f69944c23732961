//! Gathers the warnings of one answer, from the dump, images and stacks that it rests on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Warning, wording};
use crate::diagnose::debug_info_gap;
use crate::postmortem::Analysis;
use crate::process::Image;
use crate::stack::{CallKind, Stack};
use crate::symbols::FileProblem;

#[derive(Default)]
pub struct Warnings {
    warnings: BTreeSet<Warning>,
    /// A GPU's driver is seldom where its dump is read, so one line says that for all its libraries.
    absent_gpu_runtime: BTreeMap<u64, String>,
}

impl Warnings {
    /// Those that bear on every answer about a crash.
    pub fn of_crash(analysis: &Analysis<'_>) -> Self {
        let damage = analysis.process.damage.iter().map(wording::damage);
        let gaps = analysis.verdict().finding.gaps.iter().map(wording::gap);
        Self { warnings: damage.chain(gaps).collect(), ..Self::default() }
    }

    pub fn add(&mut self, warning: Warning) {
        self.warnings.insert(warning);
    }

    pub fn add_stack(&mut self, stack: &Stack<'_>) {
        self.warnings.extend(stack.concerns.iter().map(|concern| wording::concern(concern, stack.thread.id())));
        self.warnings.extend(stack.debug_info_problems().iter().map(wording::debug_info_problem));
        self.add_files_of(stack);
    }

    pub fn add_files_of(&mut self, stack: &Stack<'_>) {
        // The frame of a signal's return is made without its file.
        let frames = stack.frames.iter().filter(|frame| stack.call_of(frame).kind != CallKind::SignalHandlerReturn);
        frames.filter_map(|frame| frame.image).for_each(|image| self.add_image(image));
    }

    /// Says so if the program could not be found, or the code that failed has no debug info.
    pub fn add_missing_debug_info(&mut self, stack: &Stack<'_>, first_frame: usize) {
        stack.thread.process.program().into_iter().for_each(|program| self.add_image(program));
        self.warnings.extend(debug_info_gap(stack, first_frame).as_ref().map(wording::gap));
    }

    pub fn add_image(&mut self, image: &Image) {
        match &image.found.problem {
            Some(FileProblem::Missing { .. }) if image.is_gpu_runtime() => {
                self.absent_gpu_runtime.insert(image.start().0, image.name());
            }
            Some(problem) => self.add(wording::file_problem(problem)),
            None => {}
        }
    }

    /// Each once, in an order that does not depend on timing.
    pub fn finish(self) -> Vec<Warning> {
        let absent: Vec<_> = self.absent_gpu_runtime.into_values().collect();
        self.warnings.into_iter().chain((!absent.is_empty()).then(|| wording::absent_gpu_runtime(&absent))).collect()
    }
}
