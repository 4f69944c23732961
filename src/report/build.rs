//! A verdict and its process to a report.

use std::collections::HashSet;

use super::signature::{signature, was_interrupted};
use super::values::{self, Chosen};
use super::{Excerpt, Frame, HostProcess, Kind, Module, Register, Report, SCHEMA, Symbols, Thread, Variable, View};
use crate::bytes::hex;
use crate::diagnose::{GpuGroup, Verdict};
use crate::process::{Image, ImageKind, Process};
use crate::stack::Stack;
use crate::symbols::source;
use crate::value::{Reach, Search, frame_variables, parameter_text};
use crate::warning::{Code, Warning};
use crate::{limits, parallel};

/// With fewer threads than this, starting workers costs more than it saves.
const PARALLEL_THREADS: usize = 8;

/// Without `chosen`, only what the signature needs is filled in.
pub fn report<'p>(process: &'p Process, verdict: &Verdict<'p>, chosen: Option<&Chosen<'_, 'p>>) -> Report {
    let mut report = Report {
        schema: SCHEMA,
        dumps: process.dump_paths.iter().map(|path| path.display().to_string()).collect(),
        process: process.host.as_ref().map(|core| HostProcess {
            pid: core.pid,
            command: core.command.clone(),
            architecture: core.cpu.name.to_owned(),
        }),
        crash: verdict.crash.clone(),
        threads: threads(process, verdict, chosen),
        ..Report::default()
    };
    report.crash.signature = signature(&report);
    if let Some(chosen) = chosen {
        add_values(&mut report, chosen);
        report.crash.source = verdict.blamed().and_then(|stack| excerpt(stack, verdict.crash.location.as_ref()?.frame));
        report.modules = process.images.iter().map(module).collect();
        verdict.blamed().into_iter().for_each(warn_without_debug_info);
    }
    report.warnings = warnings(process);
    report
}

/// A GPU's driver is seldom where its dump is read, so one line says that for all its libraries.
pub fn warnings(process: &Process) -> Vec<Warning> {
    let mut warnings = process.warnings.to_vec();
    let is_absent = |image: &&Image| {
        image.is_gpu_runtime()
            && image
                .found
                .warning
                .as_ref()
                .is_some_and(|warning| warning.code == Code::MissingFile.name() && warnings.contains(warning))
    };
    let absent: Vec<_> = process.images.iter().filter(is_absent).collect();
    if !absent.is_empty() {
        warnings.retain(|warning| absent.iter().all(|image| image.found.warning.as_ref() != Some(warning)));
        let names = absent.iter().map(|image| image.name()).collect::<Vec<_>>().join(", ");
        let message = format!(
            "the GPU runtime's files were not found ({names}), so its frames have no names; --sysroot can supply them"
        );
        warnings.push(Code::MissingFile.warning(message));
    }
    warnings
}

fn threads<'p>(process: &'p Process, verdict: &Verdict<'p>, chosen: Option<&Chosen<'_, 'p>>) -> Vec<Thread> {
    let crash = &verdict.crash;
    let chosen_id = chosen.map(|chosen| chosen.stack().thread.id());
    let describe = |stack: &Stack<'p>| {
        let (id, view) = (stack.thread.id(), chosen.map(|chosen| chosen.view));
        let is_chosen = Some(id) == chosen_id;
        let shown =
            is_chosen || view.is_some_and(|view| view.thread.is_none()) && crash.host_threads.contains(&id.to_string());
        let view = view
            .filter(|view| shown || view.all_threads || crash.kind == Kind::Snapshot && stack.thread.is_gpu())
            .map(|view| View { frame: view.frame.filter(|_| is_chosen), ..view.clone() });
        Thread { id: id.to_string(), count: 1, shown, frames: frames(stack, view.as_ref()), ..Thread::default() }
    };
    let of_group = |group: &GpuGroup<'p>| {
        let ranges = group.ranges.iter().take(limits::REPORTED_RANGES).copied().collect();
        Thread { count: group.count, ranges, state: group.state.clone(), ..describe(&group.stack) }
    };
    let mut threads: Vec<_> =
        verdict.host_stack.iter().map(describe).chain(verdict.gpu_groups.iter().map(of_group)).collect();
    if chosen.is_none() && !was_interrupted(crash) {
        return threads;
    }
    let blamed = verdict.host_stack.as_ref().map(|stack| stack.thread.id());
    let others: Vec<_> = process.host_threads().filter(|thread| Some(thread.id()) != blamed).collect();
    let jobs = if others.len() < PARALLEL_THREADS { 1 } else { parallel::cores() };
    threads.extend(parallel::map(jobs, &others, |&thread| describe(&Stack::of(thread))));
    // A chosen lane need not be the one that stands for its group.
    let lane = chosen.map(Chosen::stack).filter(|stack| stack.thread.is_gpu());
    if let Some(lane) = lane.filter(|lane| threads.iter().all(|thread| thread.id != lane.thread.id().to_string())) {
        threads.push(describe(lane));
    }
    threads
}

/// Without a view the frames have no variables.
fn frames(stack: &Stack<'_>, view: Option<&View>) -> Vec<Frame> {
    let describe = |(index, frame): (usize, &crate::stack::Frame<'_>)| {
        let call = stack.call_of(frame);
        let wants_registers = view.is_some_and(|view| view.registers && view.frame.unwrap_or(0) == index);
        let registers = if wants_registers { stack.named_registers(frame.call) } else { Vec::new() };
        Frame {
            pc: call.pc.address().to_string(),
            function: frame.function.clone(),
            file: frame.source.as_ref().map(|source| source.file.clone()),
            line: frame.source.as_ref().and_then(|source| source.line),
            module: frame.image.map(Image::name),
            offset: frame.image.map(|image| format!("{:#x}", image.listed(call.pc.address()))),
            inlined: frame.inlined,
            own: frame.own,
            trust: call.trust,
            repeats: call.repeats,
            variables: view.map_or(Vec::new(), |view| variables(stack, index, view)),
            registers: registers
                .into_iter()
                .map(|(name, value)| Register { name, value: format!("{value:#x}") })
                .collect(),
        }
    };
    stack.frames.iter().enumerate().map(describe).collect()
}

fn variables(stack: &Stack<'_>, index: usize, view: &View) -> Vec<Variable> {
    let (frame, format) = (&stack.frames[index], values::format(view));
    let mut variables = frame_variables(stack, index);
    if variables.is_empty() && !frame.inlined {
        let parameters = stack.kernel_parameters(frame.call).into_iter().enumerate();
        let described = parameters.map(|(position, parameter)| Variable {
            name: format!("param{position}"),
            value: parameter_text(&parameter, stack.thread),
            type_name: parameter.type_name.unwrap_or_else(|| format!("<{} bytes>", parameter.size)),
            argument: true,
        });
        return described.collect();
    }
    let is_cuda = |ty| format.printers.for_type(ty).is_some_and(|printer| printer.cuda);
    let every = view.locals || view.frame == Some(index);
    variables
        .retain(|variable| variable.is_argument || !variable.is_artificial && (every || is_cuda(variable.value.ty)));
    let described = variables.into_iter().map(|variable| Variable {
        name: variable.name,
        type_name: variable.value.ty.text(),
        value: format.one_line(&variable.value),
        argument: variable.is_argument,
    });
    described.collect()
}

fn add_values(report: &mut Report, chosen: &Chosen<'_, '_>) {
    let (first, view) = (chosen.stack(), chosen.view);
    let is_other =
        |thread: &&Thread| thread.shown && view.frame.is_none() && thread.id != first.thread.id().to_string();
    let others = report
        .threads
        .iter()
        .filter(is_other)
        .filter_map(|thread| first.thread.process.thread(thread.id.parse().ok()?));
    let others: Vec<_> = others.map(Stack::of).collect();
    let format = values::format(view);
    for stack in [first].into_iter().chain(&others) {
        let frames = (0..stack.frames.len())
            .filter(|&frame| view.frame.map_or(stack.frames[frame].own, |chosen| chosen == frame));
        let (mut search, mut listed_statics) = (Search::new(format, Reach::Distinct), HashSet::new());
        let mut found = values::in_frames(stack, frames, &mut listed_statics, &mut search, format);
        report.values.extend(found.by_ref().take(limits::REPORTED_VALUES).map(|(_, value)| value));
        report.values_left_out |= found.next().is_some();
    }
}

fn excerpt(stack: &Stack<'_>, frame: usize) -> Option<Excerpt> {
    const LINES_BEFORE: u32 = 1;
    let (frame, process) = (&stack.frames[frame], stack.thread.process);
    let place = frame.source.as_ref()?;
    let (line, file) = (place.line?, source::find(&place.file, &process.finder.paths, process.dump_folder())?);
    let first_line = line.saturating_sub(LINES_BEFORE).max(1);
    let wanted = (line - first_line + 1) as usize;
    let lines: Vec<_> = file.text.lines().skip(first_line as usize - 1).take(wanted).map(str::to_owned).collect();

    // Times say nothing of a file that was copied, so only one that is still in its place is judged.
    let modified = |path: &std::path::Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    let built =
        frame.image.and_then(|image| modified(&image.path)).filter(|_| file.path.as_os_str() == place.file.as_str());
    if lines.len() < wanted || built.is_some_and(|built| file.modified > Some(built)) {
        let message = format!(
            "{} was changed after the build, so its lines may not match; pass the built one with --source-dir",
            file.path.display()
        );
        process.warnings.add(Code::StaleSource, message);
    }
    (lines.len() == wanted).then_some(Excerpt { first_line, lines })
}

/// Says so if the program, or the library that failed, could not be found or has no debug info.
pub fn warn_without_debug_info(stack: &Stack<'_>) {
    let process = stack.thread.process;
    process.warnings.extend(process.program().and_then(|program| program.found.warning.clone()));
    let image =
        stack.own_frame(0).and_then(|frame| stack.frames[frame].image).filter(|image| image.kind != ImageKind::Gpu);
    if let Some(image) = image.filter(|image| image.module().is_some_and(|module| !module.has_dwarf())) {
        let message = format!(
            "{} has no debug info, so lines and variables are missing; build it with -g, install its debug package, or pass --debug-dir",
            image.name()
        );
        process.warnings.add(Code::NoDebugInfo, message);
    }
    process.warnings.extend(why_only_lines(stack).map(|message| Code::NoDebugInfo.warning(message)));
}

pub fn why_only_lines(stack: &Stack<'_>) -> Option<String> {
    let frame = &stack.frames[stack.own_frame(0).filter(|_| !stack.thread.is_gpu())?];
    let (image, file) = (frame.image?.name(), frame.source.as_ref()?.file.rsplit('/').next()?);
    frame.has_only_lines(stack.call_of(frame).pc).then(|| {
        format!("{image} has lines but no variables for {file}, as with -g1 or -gline-tables-only; build it with -g")
    })
}

fn module(image: &Image) -> Module {
    let rejected = image.found.warning.as_ref().is_some_and(|warning| warning.code == Code::BuildIdMismatch.name());
    let symbols = match image.module() {
        None if rejected => Symbols::Mismatch,
        None => Symbols::Missing,
        Some(module) if module.has_dwarf() => Symbols::Dwarf,
        Some(module) if module.has_lines() => Symbols::Lines,
        Some(module) if module.symbols().has_full_table() => Symbols::Symtab,
        Some(_) => Symbols::Exports,
    };
    let text = |path: &std::path::PathBuf| path.display().to_string();
    Module {
        path: text(&image.path),
        address: image.start().to_string(),
        build_id: image.build_id.as_deref().map(hex),
        symbols,
        file: image.found.file.as_ref().map(text),
        debug_file: image.found.debug_file.as_ref().map(text),
    }
}
