//! What the user's Python adds to a signature.

use std::collections::{BTreeMap, BTreeSet};

use crate::report::{Crash, Frame, FrameKind, PythonLink, Wait};
use crate::symbols::plain_name;

/// A function that is on the stack this often is part of a runaway recursion.
const RECURSIVE: usize = 8;
/// Decorators and `torch.nn.Module` put these between a call and what was called.
const WRAPPERS: [&str; 9] = [
    "wrapper",
    "wrapped",
    "_wrapper",
    "inner",
    "decorate_context",
    "__call__",
    "_call_impl",
    "_wrapped_call_impl",
    "<lambda>",
];

/// A file's name tells one `<module>` or `main` from another.
fn label(file: &str, qualified_name: &str) -> String {
    format!("python {}:{qualified_name}", file.rsplit('/').next().unwrap_or_default())
}

pub fn frame_label(frame: &Frame) -> Option<String> {
    Some(label(frame.file.as_ref()?, frame.qualified_name.as_ref()?))
}

/// The place of a crash in which no native frame is the user's own. Which thread of a package faults is chance, and so is
/// which of its functions the processor's features choose.
pub fn place(crash: &Crash, frames: &[Frame]) -> Option<Vec<String>> {
    let call = crash.python.as_ref()?;
    let is_python = |index: usize| frames.get(index).is_some_and(|frame| frame.kind == FrameKind::Python);
    if !crash.location.as_ref().is_none_or(|location| is_python(location.frame)) {
        return None;
    }
    // After a kernel has failed, the host is at a chance place.
    if call.link == PythonLink::HostAfterLaunch {
        return Some(Vec::from_iter(crash.cause.clone()));
    }
    let mut counts = BTreeMap::new();
    let own = frames.iter().filter(|frame| frame.own && crash.stack_overflow);
    own.filter_map(frame_label).for_each(|label| *counts.entry(label).or_insert(0) += 1);
    let cycle: BTreeSet<_> =
        counts.into_iter().filter(|&(_, count)| count >= RECURSIVE).map(|(label, _)| label).collect();
    let place = [label(&call.file, &call.qualified_name)].into_iter().chain(call.binding.clone());
    Some(if cycle.is_empty() { place.collect() } else { cycle.into_iter().collect() })
}

/// The name that tells a lambda from the others of its module. `outward` starts at the frame in question.
pub fn bound_lambda(outward: &[Frame]) -> Option<String> {
    let (lambda, callers) = outward.split_first()?;
    lambda.function.as_deref().filter(|name| plain_name(name).contains("{lambda}"))?;
    callers.iter().take_while(|frame| !frame.own).find_map(|frame| frame.binding.clone())
}

/// What the frame outside these has called, by the name that its author would know.
pub fn callee(inner: &[Frame]) -> Option<&str> {
    let outward_in = || inner.iter().rev();
    let python = outward_in().take_while(|frame| frame.binding.is_none() && frame.operator.is_none());
    let mut functions =
        python.filter(|frame| frame.kind == FrameKind::Python).filter_map(|frame| frame.function.as_deref());
    let operator = || outward_in().find_map(|frame| frame.binding.as_deref().or(frame.operator.as_deref()));
    let wait = || {
        let frame =
            outward_in().find(|frame| frame.wait.is_some_and(|wait| !matches!(wait, Wait::Other | Wait::Possible)))?;
        // The C library's own names for these tell a Python programmer nothing.
        match frame.wait {
            Some(Wait::Sleep) => Some("sleep"),
            Some(Wait::Semaphore) => Some("a lock"),
            _ => frame.function.as_deref(),
        }
    };
    functions.find(|name| !WRAPPERS.contains(name)).or_else(operator).or_else(wait)
}
