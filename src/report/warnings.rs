//! Gathers the warnings of one answer, from the dump, images and stacks that it rests on.

use std::collections::{BTreeMap, BTreeSet};

use super::{Form, Report, Warning, wording};
use crate::diagnose::{Gap, Verdict, debug_info_gap};
use crate::dump::record::RECORDER;
use crate::postmortem::Analysis;
use crate::process::Image;
use crate::stack::{CallKind, Concern, Stack, roles};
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
        let mut warnings = Self::of_dumps(analysis);
        warnings.warnings.extend(analysis.verdict().finding.gaps.iter().map(wording::gap));
        warnings
    }

    /// The same, less those about the verdict and its code.
    pub fn of_dumps(analysis: &Analysis<'_>) -> Self {
        Self { warnings: analysis.process.damage.iter().map(wording::damage).collect(), ..Self::default() }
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

    /// Says why the program's own frame of a launch has no line.
    pub fn add_recorded_calls(&mut self, verdict: &Verdict<'_>) {
        let own = verdict.launch.as_ref().and_then(|launch| launch.calls.first()?.call.own_frame());
        let Some((stack, frame)) = own.filter(|&(stack, frame)| stack.frames[frame].source.is_none()) else { return };
        stack.frames[frame].image.into_iter().for_each(|image| self.add_image(image));
        self.warnings.extend(debug_info_gap(stack, frame).as_ref().map(wording::gap));
    }

    pub fn add_image(&mut self, image: &Image) {
        match &image.found.problem {
            _ if image.path.ends_with(RECORDER) => {}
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

/// A GPU's report folds the host's frames that are not the program's own, and shows few values. `listed` are the stacks
/// whose warnings the report has.
pub fn mark_minor(report: &mut Report, verdict: &Verdict<'_>, shown: &[&Stack<'_>], listed: &[&Stack<'_>]) {
    let Some(gpu) = &report.crash.gpu else { return };
    let (mut minor, mut telling) = (Warnings::default(), Warnings::default());
    listed.iter().for_each(|stack| minor.add_files_of(stack));
    // Each such frame has its mark, and there is no cure.
    minor.warnings.extend(listed.first().map(|stack| wording::concern(&Concern::GuessedFrames, stack.thread.id())));
    for stack in shown.iter().copied().chain(verdict.blamed.iter().map(|blamed| &*blamed.stack)) {
        let printed = stack.frames.iter().filter(|frame| frame.own || stack.thread.is_gpu());
        printed.filter_map(|frame| frame.image).for_each(|image| telling.add_image(image));
    }
    telling.add_recorded_calls(verdict);
    if gpu.kernel.as_deref().is_some_and(roles::is_prebuilt_kernel) {
        minor.add(wording::gap(&Gap::NoGpuLineInfo));
    }
    if !may_show_gpu_memory(report) {
        minor.add(wording::gap(&Gap::LightDump));
    }
    let (minor, telling) = (minor.finish(), telling.finish());
    for warning in &mut report.warnings {
        warning.minor = minor.contains(warning) && !telling.contains(warning);
    }
}

fn may_show_gpu_memory(report: &Report) -> bool {
    let frames =
        report.threads.iter().filter(|thread| thread.shown && thread.is_gpu()).flat_map(|thread| &thread.frames);
    !report.values.is_empty()
        || frames.flat_map(|frame| &frame.variables).any(|variable| variable.form == Form::Missing)
}
