//! Stacks as a report's threads, frames and variables.

use std::sync::Arc;

use super::secrets::{Secrets, value_text};
use super::warnings::Warnings;
use super::{Frame, Kind, Register, Thread, Trust, Variable, python_values, values, wording};
use crate::diagnose::GpuGroup;
use crate::postmortem::{Analysis, Chosen, View};
use crate::process::Image;
use crate::stack::{self, Stack};
use crate::value::{frame_variables, kernel_parameters};
use crate::{limits, parallel};

/// With fewer threads than this, starting workers costs more than it saves.
const PARALLEL_THREADS: usize = 8;

/// The blamed host thread and the GPU's groups, and if they are wanted the other host threads. None has variables.
pub fn outline(analysis: &Analysis<'_>, with_others: bool) -> Vec<Thread> {
    let threads = collect(analysis, with_others, |stack| bare(stack, None));
    threads.into_iter().map(|(_, thread)| thread).collect()
}

/// Every thread, each with its stack.
pub fn described<'a, 'p>(
    analysis: &'a Analysis<'p>,
    chosen: &Chosen<'a, 'p>,
    secrets: Option<&Arc<Secrets>>,
) -> Vec<(&'a Stack<'p>, Thread)> {
    let (verdict, view, chosen_id) = (analysis.verdict(), chosen.view, chosen.stack.thread.id());
    let is_snapshot = verdict.finding.cause.kind() == Kind::Snapshot;
    let describe = |stack: &Stack<'p>| {
        let id = stack.thread.id();
        let is_gpu_caller = verdict.gpu_callers.iter().any(|caller| caller.thread.id() == id);
        let runs_python = verdict.python.as_ref().is_some_and(|place| place.stack.thread.id() == id);
        let is_deadlocked = verdict.deadlock.iter().any(|blocked| blocked.thread == id);
        // After a fault, the launch's stack takes the place of the host's later one, which alone has variables.
        let has_run_on = verdict.launch.is_some() && !is_snapshot && !view.locals;
        let is_telling = (is_gpu_caller || runs_python) && !has_run_on || is_deadlocked;
        let shown = id == chosen_id || view.thread.is_none() && is_telling;
        let has_variables = shown || view.all_threads || view.all_variables || is_snapshot && stack.thread.is_gpu();
        let view = View { frame: view.frame.filter(|_| id == chosen_id), ..view.clone() };
        let mut warnings = Warnings::default();
        warnings.add_stack(stack);
        Thread {
            shown,
            waits_for: analysis.blocked(stack).as_ref().map(wording::waits_for),
            warnings: warnings.finish(),
            ..bare(stack, has_variables.then_some(Reading { view: &view, secrets }))
        }
    };
    let mut threads = collect(analysis, true, describe);
    // A chosen lane need not be the one that stands for its group.
    if chosen.stack.thread.is_gpu() && threads.iter().all(|(_, thread)| thread.id != chosen_id.to_string()) {
        threads.push((chosen.stack, describe(chosen.stack)));
    }
    threads
}

fn collect<'a, 'p>(
    analysis: &'a Analysis<'p>,
    with_others: bool,
    describe: impl Fn(&Stack<'p>) -> Thread + Sync,
) -> Vec<(&'a Stack<'p>, Thread)> {
    let verdict = analysis.verdict();
    let blamed = verdict.blamed.as_ref().map(|blamed| &*blamed.stack).filter(|stack| stack.cpu().is_some());
    let mut threads = Vec::from_iter(blamed.map(|stack| (stack, describe(stack))));
    threads.extend(verdict.gpu_groups.iter().map(|group| (&*group.stack, of_group(group, describe(&group.stack)))));
    if with_others {
        let blamed_id = blamed.map(|stack| stack.thread.id());
        let others: Vec<_> = analysis.process.host_threads().filter(|thread| Some(thread.id()) != blamed_id).collect();
        let jobs = if others.len() < PARALLEL_THREADS { 1 } else { parallel::cores() };
        threads.extend(parallel::map(jobs, &others, |&thread| {
            let stack = analysis.stack_of(thread);
            (stack, describe(stack))
        }));
    }
    threads
}

fn of_group(group: &GpuGroup<'_>, one_of_them: Thread) -> Thread {
    let (activity, state) = group.activity.map(|activity| wording::activity(activity).into_pair()).unzip();
    let ranges = group.ranges.iter().take(limits::REPORTED_RANGES).copied().collect();
    Thread { count: group.count, ranges, state, activity, ..one_of_them }
}

/// Which of a frame's variables and registers are read, and what is masked in them.
#[derive(Clone, Copy)]
struct Reading<'a> {
    view: &'a View,
    secrets: Option<&'a Arc<Secrets>>,
}

fn bare(stack: &Stack<'_>, reading: Option<Reading<'_>>) -> Thread {
    let frames = stack.frames.iter().enumerate().map(|(index, each)| frame(stack, index, each, reading));
    Thread { id: stack.thread.id().to_string(), count: 1, frames: frames.collect(), ..Thread::default() }
}

/// With no variables.
pub fn frames(stack: &Stack<'_>) -> Vec<Frame> {
    bare(stack, None).frames
}

fn frame(stack: &Stack<'_>, index: usize, frame: &stack::Frame<'_>, reading: Option<Reading<'_>>) -> Frame {
    let call = stack.call_of(frame);
    let wants_registers =
        reading.is_some_and(|Reading { view, .. }| view.registers && view.frame.unwrap_or(0) == index);
    let registers = if wants_registers { stack.named_registers(frame.call) } else { Vec::new() };
    let code = stack.python_code(index);
    Frame {
        kind: frame.kind,
        pc: call.pc.address().to_string(),
        function: frame.function.clone().map(|function| function + frame.region.as_deref().unwrap_or_default()),
        alternatives: frame.alternatives().to_vec(),
        file: frame.source.as_ref().map(|source| source.file.clone()),
        line: frame.source.as_ref().and_then(|source| source.line),
        qualified_name: code.map(|code| code.qualified_name.clone()),
        statement: code
            .zip(frame.python.and_then(|activation| activation.line))
            .map(|(code, line)| code.statement(line)),
        binding: frame.binding.clone(),
        operator: frame.operator.clone(),
        module: frame.image.map(Image::name),
        offset: frame.image.map(|image| format!("{:#x}", image.listed(call.pc.address()))),
        inlined: frame.inlined,
        own: frame.own,
        role: frame.role,
        wait: frame.wait,
        trust: if code.is_some() { Trust::Recorded } else { call.trust },
        repeats: call.repeats.filter(|_| code.is_none()),
        variables: reading.map_or(Vec::new(), |reading| variables(stack, index, reading)),
        registers: registers.into_iter().map(|(name, value)| Register { name, value: format!("{value:#x}") }).collect(),
    }
}

fn variables(stack: &Stack<'_>, index: usize, Reading { view, secrets }: Reading<'_>) -> Vec<Variable> {
    if stack.frames[index].python.is_some() {
        return python_values::variables(stack, index, view, secrets);
    }
    let format = values::format(view);
    let mut variables = frame_variables(stack, index);
    if variables.is_empty() {
        variables = kernel_parameters(stack, index);
    }
    let is_cuda = |ty| format.printers.for_type(ty).is_some_and(|printer| printer.cuda);
    let every = view.locals || view.frame == Some(index);
    variables
        .retain(|variable| variable.is_argument || !variable.is_artificial && (every || is_cuda(variable.value.ty)));
    let described = variables.into_iter().map(|variable| {
        let (value, form) = value_text(secrets, format, &variable.name, &variable.value);
        Variable {
            name: variable.name,
            type_name: variable.value.ty.text(),
            value,
            form,
            argument: variable.is_argument,
        }
    });
    described.collect()
}
