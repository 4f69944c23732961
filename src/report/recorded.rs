//! A verdict's launch, allocation and tensors, as a report has them.

use super::launch::{Allocation, Launch, PassedTensor, RecordedCall};
use super::warnings::Warnings;
use super::{FunctionStart, python_place, source, threads, wording};
use crate::address::Address;
use crate::diagnose::{self, Verdict};
use crate::dump::record::format::Memory;
use crate::python::only_statement;
use crate::symbols::Attempt;

/// The caller fills in `source`.
pub fn launch(launch: &diagnose::Launch<'_>) -> Option<Launch> {
    let mut all = launch.calls.iter().map(|it| Launch {
        call: call(&it.call),
        stream: format!("{:#x}", it.stream),
        certainty: launch.certainty,
        captured: it.captured.as_ref().map(call),
        for_backward: it.is_for_backward,
        other_stacks: it.other_stacks,
        of_library_kernel: launch.is_of_library_kernel,
        unmatched: launch.is_unmatched,
        ..Launch::default()
    });
    let first = all.next()?;
    let brief = |call: RecordedCall| RecordedCall {
        frames: Vec::from_iter(call.own_frame().cloned()),
        frame: call.frame.map(|_| 0),
        ..call
    };
    let others = all.map(|other| Launch { call: brief(other.call), captured: other.captured.map(brief), ..other });
    Some(Launch { others: others.collect(), ..first })
}

fn call(call: &diagnose::RecordedCall<'_>) -> RecordedCall {
    let (frames, frame) = (call.stack.as_ref().map_or(Vec::new(), threads::frames), call.own_frame().map(|it| it.1));
    let own = frame.map(|index| &frames[index]);
    RecordedCall {
        function: own.and_then(|frame| frame.function.clone()),
        file: own.and_then(|frame| frame.file.clone()),
        line: own.and_then(|frame| frame.line),
        function_start: call.own_frame().and_then(|(stack, index)| FunctionStart::of(stack, index)),
        compiled_from: own.and_then(|frame| frame.line).filter(|_| call.is_compiled()),
        frame,
        thread: call.thread.to_string(),
        frames,
    }
}

/// Fills in `source`, and the line of a compiled function that has only one.
pub fn quote(
    found: &diagnose::Launch<'_>,
    launch: &mut Launch,
    warnings: &mut Warnings,
    attempts: &mut Vec<Attempt>,
) -> Option<()> {
    let first = found.calls.first()?;
    let captured = first.captured.as_ref().and_then(|it| it.own_frame()).zip(launch.captured.as_mut());
    let ((stack, frame), call) = captured.or(first.call.own_frame().zip(Some(&mut launch.call)))?;
    let Some(code) = stack.python_code(frame) else {
        launch.source = source::excerpt(stack, frame, warnings, attempts);
        return Some(());
    };
    let text = python_place::text(stack, &code.script(), call.line?, warnings, attempts)?;
    call.line = call.compiled_from.and_then(|first| only_statement(&text, first)).or(call.line);
    call.frames[frame].line = call.line;
    launch.source = source::excerpt_of(&text, call.line?, None);
    Some(())
}

pub fn allocation(verdict: &Verdict<'_>) -> Option<Allocation> {
    let missed = verdict.missed.as_ref()?;
    let (allocation, places) = missed.miss.allocation.as_ref().zip(missed.places.as_ref())?;
    let kind = match allocation.memory {
        Memory::Device => "device",
        Memory::Pitched => "pitched",
        Memory::Managed => "managed",
        Memory::Host => "host",
        Memory::Registered => "registered",
        Memory::StreamOrdered => "stream_ordered",
        Memory::Mapped => "mapped",
        Memory::Imported => "imported",
        Memory::OfGraph => "graph",
    };
    Some(Allocation {
        start: Address(allocation.range.start).to_string(),
        size: allocation.range.end - allocation.range.start,
        kind: kind.to_owned(),
        allocated: call(&places.allocated),
        freed: places.freed.as_ref().map(call),
    })
}

pub fn tensors(verdict: &Verdict<'_>) -> Vec<PassedTensor> {
    let passed = verdict.passed_tensors.iter().map(|(origin, tensor)| PassedTensor {
        parameter: wording::described(origin),
        name: tensor.name.clone(),
        shape: tensor.shape.clone(),
        element: tensor.element.clone(),
    });
    passed.collect()
}
