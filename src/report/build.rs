//! Puts a report together.

use std::path::PathBuf;

use super::identity::Identity;
use super::secrets::Secrets;
use super::signature::{may_hide_other_bugs, signature, unrecorded_signature, was_interrupted};
use super::warnings::{Warnings, mark_minor};
use super::{Crash, HostProcess, Module, Report, SCHEMA, Symbols, Thread, explain, source, threads, values, verdict};
use super::{PythonLink, disassembly, python_place, recorded};
use crate::bytes::hex;
use crate::diagnose::Verdict;
use crate::postmortem::{Analysis, Chosen, View};
use crate::process::Image;
use crate::python::is_framework;
use crate::symbols::{Attempt, FileProblem};

/// Only what the signature, the group's places and the choice of a group's example need.
pub fn outline(analysis: &Analysis<'_>, view: &View) -> Report {
    let mut crash = verdict::crash(analysis.verdict());
    let placed = analysis.verdict().blamed.as_ref().filter(|_| may_hide_other_bugs(&crash));
    if placed.is_some() {
        quote(analysis.verdict(), &mut crash, &mut Warnings::default(), &mut Vec::new());
    }
    let threads = threads::outline(analysis, was_interrupted(&crash));
    // An example is judged by whether a dump or a file is cut short.
    let mut warnings = Warnings::of_crash(analysis);
    analysis.verdict().blamed.iter().for_each(|blamed| warnings.add_files_of(&blamed.stack));
    let mut report = Report { warnings: warnings.finish(), ..signed(analysis, crash, threads) };
    // Its line must read as that of the whole report does.
    if let Some(secrets) = placed.and_then(|blamed| Secrets::for_view(view, analysis.process, [&*blamed.stack])) {
        secrets.mask_source(&mut report.crash);
    }
    report
}

pub fn report<'p>(analysis: &Analysis<'p>, chosen: &Chosen<'_, 'p>) -> Report {
    let (process, view) = (analysis.process, chosen.view);
    let blamed = analysis.verdict().blamed.iter().map(|blamed| &*blamed.stack);
    let blamed = blamed
        .chain(analysis.verdict().python.iter().filter(|it| it.link != PythonLink::SameThread).map(|it| &*it.stack));
    let secrets = Secrets::for_view(view, process, blamed.chain(view.thread.as_ref().map(|_| chosen.stack)));
    let (stacks, threads): (Vec<_>, Vec<_>) =
        threads::described(analysis, chosen, secrets.as_ref()).into_iter().unzip();
    let mut report = signed(analysis, verdict::crash(analysis.verdict()), threads);
    report.process.iter_mut().for_each(|process| process.lost_outcome = analysis.lost_outcome());
    let stacks_where = |is_wanted: &dyn Fn(&Thread) -> bool| -> Vec<_> {
        stacks.iter().zip(&report.threads).filter(|(_, thread)| is_wanted(thread)).map(|(&stack, _)| stack).collect()
    };
    let (shown, listed) =
        (stacks_where(&|thread| thread.shown), stacks_where(&|thread| thread.shown || view.all_threads));

    let (mut warnings, mut source_attempts) = (Warnings::of_crash(analysis), Vec::new());
    listed.iter().for_each(|stack| warnings.add_stack(stack));
    if let Some(blamed) = &analysis.verdict().blamed {
        // The verdict rests on this stack, even where another thread is shown.
        warnings.add_stack(&blamed.stack);
        warnings.add_missing_debug_info(&blamed.stack, blamed.first_frame);
    }
    warnings.add_recorded_calls(analysis.verdict());
    quote(analysis.verdict(), &mut report.crash, &mut warnings, &mut source_attempts);
    report.warnings = warnings.finish();
    (report.values, report.values_left_out) = values::of_shown_threads(chosen, &shown, secrets.as_ref());
    mark_minor(&mut report, analysis.verdict(), &shown, &listed);
    report.modules = process.images.iter().map(module).collect();
    report.explanation = view.explain.then(|| explain::explanation(analysis, &listed, &source_attempts));
    report.crash.instruction = disassembly::unplaced_fault(analysis);
    report.disassembly = view.disassemble.then(|| disassembly::disassembly(analysis, chosen)).flatten();
    secrets.inspect(|secrets| secrets.mask_report(&mut report));
    report
}

fn quote(verdict: &Verdict<'_>, crash: &mut Crash, warnings: &mut Warnings, attempts: &mut Vec<Attempt>) {
    crash.source = verdict.placed().and_then(|it| source::excerpt(&it.stack, it.frame()?, warnings, attempts));
    if let Some((found, launch)) = verdict.launch.as_ref().zip(crash.launch.as_mut()) {
        // Beside the program's own kernel it is not printed, so its lack needs no warning.
        let (mut unsaid, mut tried) = (Warnings::default(), Vec::new());
        let is_printed = launch.of_library_kernel || launch.unmatched || crash.source.is_none();
        recorded::quote(found, launch, if is_printed { &mut *warnings } else { &mut unsaid }, &mut tried);
        attempts.extend(tried.into_iter().filter(|_| is_printed));
    }
    let Some((place, call)) = verdict.python.as_ref().zip(crash.python.as_mut()) else { return };
    let is_location = crash.thread.as_ref() == Some(&call.thread);
    let is_location = is_location && crash.location.as_ref().is_some_and(|location| location.frame == place.frame);
    // Beside a native line the Python one is not printed, so its lack needs no warning.
    let unsaid = (&mut Warnings::default(), &mut Vec::new());
    let (warnings, attempts) = if is_location || crash.location.is_none() { (warnings, attempts) } else { unsaid };
    call.source = python_place::excerpt(place, warnings, attempts);
    if is_location {
        crash.source.clone_from(&call.source);
    }
}

fn signed(analysis: &Analysis<'_>, crash: Crash, threads: Vec<Thread>) -> Report {
    let process = analysis.process;
    let has_framework = process.images.iter().any(|image| is_framework(&image.name()));
    let Identity { rank, host, test } =
        Identity::of(process.environment(), analysis.python().filter(|_| has_framework));
    let mut report = Report {
        schema: SCHEMA,
        dumps: process.dump_paths.iter().map(|path| path.display().to_string()).collect(),
        process: process.host.as_ref().map(|core| HostProcess {
            pid: core.pid,
            command: process.command_line().unwrap_or_default(),
            architecture: core.cpu.name.to_owned(),
            rank,
            worker: has_framework.then(|| analysis.worker()).flatten(),
            host,
            test,
            lost_outcome: None,
        }),
        crash,
        threads,
        ..Report::default()
    };
    report.crash.signature = signature(&report);
    report.crash.unrecorded_signature = unrecorded_signature(&report);
    report
}

fn module(image: &Image) -> Module {
    let rejected = image.found.problem.as_ref().is_some_and(FileProblem::is_mismatch);
    let symbols = match image.module() {
        None if rejected => Symbols::Mismatch,
        None => Symbols::Missing,
        Some(module) if module.has_dwarf() => Symbols::Dwarf,
        Some(module) if module.has_lines() => Symbols::Lines,
        Some(module) if module.symbols().has_full_table() => Symbols::Symtab,
        Some(_) => Symbols::Exports,
    };
    let text = |path: &PathBuf| path.display().to_string();
    Module {
        path: text(&image.path),
        address: image.start().to_string(),
        build_id: image.build_id.as_deref().map(hex),
        symbols,
        file: image.found.file.as_ref().map(text),
        debug_file: image.found.debug_file.as_ref().map(text),
    }
}
