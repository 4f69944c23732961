//! A stack of a Python, PyTorch or GPU job, with each run of other people's frames as one row.

use std::ops::RangeInclusive;

use super::detail::Detail;
use crate::plural::counted;
use crate::report::signature::callee;
use crate::report::{Frame, FrameKind, Report, Role, Thread, Trust};
use crate::symbols::plain_name;

/// Packages that one row names.
const LISTED_PACKAGES: usize = 3;

pub enum Row {
    Frame(usize),
    Folded(RangeInclusive<usize>, String),
}

/// The stacks of other programs have few such frames, and each of those may matter. A deadlock shows several, and says what each waits for.
pub fn applies(report: &Report, thread: &Thread, detail: Detail) -> bool {
    let is_layered = |frame: &Frame| frame.kind == FrameKind::Python || frame.operator.is_some();
    let is_deadlock = report.crash.why.is_some() && thread.waits_for.is_some();
    let is_of_gpu = report.crash.gpu.is_some() && detail.is_narrow();
    is_deadlock
        || is_of_gpu
        || !thread.is_gpu() && report.threads.iter().flat_map(|thread| &thread.frames).any(is_layered)
}

/// With `--all-threads`, only the interpreter's C frames are left out.
pub fn rows(report: &Report, thread: &Thread, detail: Detail) -> Vec<Row> {
    let (frames, unfolded, chosen) = (&thread.frames, detail.all_threads, detail.frame);
    // Where a driver or a library happened to be says nothing of a kernel's fault.
    let may_have_failed = report.crash.gpu.is_none();
    let is_python = |frame: &Frame| frame.kind == FrameKind::Python;
    // A thread that runs only packages' Python still shows where it was.
    let stand_in = frames.iter().position(is_python).filter(|_| !frames.iter().any(|it| it.own && is_python(it)));
    let is_kept = |&index: &usize| {
        let frame = &frames[index];
        let follows_signal = index > 0 && frames[index - 1].role == Role::SignalReturn;
        let stopped_there = (index == 0 || follows_signal) && frame.trust == Trust::Context && frame.wait.is_none();
        let failed_there = may_have_failed && stopped_there && frame.role != Role::AbortPath;
        let is_kernel_or_unknown = thread.is_gpu() && (index + 1 == frames.len() || frame.role == Role::Unknown);
        let is_telling = frame.own || frame.role == Role::TrapMessage || failed_there || is_kernel_or_unknown;
        let is_asked_for = !frame.registers.is_empty() || unfolded && frame.role != Role::Interpreter;
        is_telling || is_asked_for || [chosen, stand_in].contains(&Some(index))
    };
    let numbers: Vec<_> = (0..frames.len()).collect();
    let row = |run: &[usize]| {
        let range = run[0]..=run[run.len() - 1];
        let shown: Vec<_> =
            run.iter().filter(|&index| is_kept(index) || frames[*index].role != Role::Interpreter).collect();
        // What starts a thread or the interpreter tells nothing.
        let is_start = *range.end() + 1 == frames.len() && run[0] > 0;
        let has_package = frames[range.clone()].iter().any(|frame| frame.role == Role::Library);
        match shown[..] {
            [&only] if is_kept(&only) || !is_start => Some(Row::Frame(only)),
            [] => None,
            _ if is_start && !has_package => None,
            _ => Some(Row::Folded(range.clone(), description(&frames[range], !is_start, thread.is_gpu()))),
        }
    };
    numbers.chunk_by(|a, b| !is_kept(a) && !is_kept(b)).filter_map(row).collect()
}

/// `9 frames in libtorch_cpu and torch (aten::add)`
fn description(run: &[Frame], is_called: bool, is_gpu: bool) -> String {
    let has_packages = run.iter().any(|frame| matches!(frame.role, Role::Library | Role::GpuCall));
    let is_named = |frame: &&Frame| {
        matches!(frame.role, Role::Library | Role::GpuCall) || !has_packages && frame.role != Role::Interpreter
    };
    let mut packages = Vec::new();
    for package in run.iter().filter(is_named).filter_map(|frame| package(frame, is_gpu)) {
        if !packages.contains(&package) {
            packages.push(package);
        }
    }
    let more = if packages.len() > LISTED_PACKAGES { ", …" } else { "" };
    packages.truncate(LISTED_PACKAGES);
    let place = if packages.is_empty() { String::new() } else { format!(" in {}{more}", packages.join(", ")) };
    let operator =
        run.iter().rev().find_map(|frame| frame.operator.as_deref()).or_else(|| callee(run).filter(|_| is_called));
    let guessed = if run.iter().any(|frame| frame.trust.is_guess()) { " [guessed]" } else { "" };
    format!(
        "… {}{place}{}{guessed}",
        counted(run.len() as u64, "frame"),
        operator.map_or(String::new(), |name| format!(" ({})", plain_name(name)))
    )
}

/// A library's name without its version, the namespace of code that was compiled into the program, or a Python package.
fn package(frame: &Frame, is_gpu: bool) -> Option<String> {
    if frame.kind == FrameKind::Python {
        return python_package(frame).map(str::to_owned);
    }
    let module = frame.module.as_deref()?;
    // A kernel's module is named by its number, or by its place in a file.
    if !is_gpu && (frame.role != Role::Library || module.contains(".so")) {
        return module.split(['.', '-']).next().map(str::to_owned);
    }
    Some(plain_name(frame.function.as_ref()?).split_once("::")?.0.to_owned())
}

/// Its top folder or file.
fn python_package(frame: &Frame) -> Option<&str> {
    let parts: Vec<_> = frame.file.as_deref()?.split('/').collect();
    let root = parts.iter().rposition(|part| part.ends_with("-packages") || part.starts_with("python3"));
    let name = root.and_then(|root| parts.get(root + 1)).or(parts.last())?;
    Some(name.trim_start_matches("<frozen ").trim_start_matches('<').split(['.', '>']).next().unwrap_or(name))
}
