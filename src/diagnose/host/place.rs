//! Which frame the verdict names, and what is in doubt about it.

use std::sync::Arc;

use crate::diagnose::{AbortReason, BareTrap, Cause, Note};
use crate::stack::{Fold, Frame, Role, Routine, Stack, roles};

/// Frames from the stop within which a call of an allocator or a check is looked for.
const LIBRARY_DEPTH: usize = 32;

/// An allocator or a library of checks has private functions, whose names say nothing or are stripped.
/// They are known by who called them. What such a library calls back through a pointer is the program's again.
pub fn disown_private_functions(stack: &mut Arc<Stack<'_>>, first_frame: usize) {
    let last = stack.frames.len().min(first_frame + LIBRARY_DEPTH);
    for index in (first_frame..last.saturating_sub(1)).rev() {
        if let Some(role) = library_role(stack, index) {
            let frame = &mut Arc::make_mut(stack).frames[index];
            (frame.own, frame.role) = (false, role);
        }
    }
}

fn library_role(stack: &Stack<'_>, index: usize) -> Option<Role> {
    let (frame, caller) = (&stack.frames[index], &stack.frames[index + 1]);
    let image = frame.image.filter(|_| frame.own)?;
    let is_inside =
        |role: Role| caller.role == role && !caller.own && caller.image.is_some_and(|it| std::ptr::eq(it, image));
    if frame.inlined {
        return (is_inside(Role::Allocator) && roles::has_allocator(image)).then_some(Role::Allocator);
    }
    let (is_nameless, called) = (frame.function.is_none(), stack.function_called_by(index + 1));
    let is_allocators = || is_nameless || called.is_some() && roles::has_allocator(image);
    if (is_inside(Role::Allocator) || called.is_some_and(roles::is_allocator_entry)) && is_allocators() {
        return Some(Role::Allocator);
    }
    let by_checks = is_inside(Role::CheckHelper) || called.is_some_and(roles::is_check_library);
    (is_nameless && by_checks).then_some(Role::Library)
}

/// Whether the program ended itself, and left no text that tells where.
fn gave_up(cause: &Cause) -> bool {
    use AbortReason::{Terminate, Unexplained, UnknownException};
    matches!(
        cause,
        Cause::Abort(Terminate | Unexplained | UnknownException)
            | Cause::UncaughtException(_)
            | Cause::Trap(BareTrap::Host)
    )
}

/// If the program gave up in a function like `die`, the frame that called it. The name alone is no proof: the function
/// must be declared not to return, be told a line as `gpuAssert` is, or lack the lines that its caller has.
pub fn past_own_helpers(stack: &Stack<'_>, first_frame: usize, cause: &Cause) -> Option<usize> {
    let first = stack.own_frame(first_frame).filter(|_| gave_up(cause))?;
    let past = (first..stack.frames.len()).find(|&frame| stack.frames[frame].role != Role::CheckHelper)?;
    // A handler was called by the runtime or the kernel.
    let caller = Some(&stack.frames[past]).filter(|caller| caller.own)?;
    let is_helper = |frame: &Frame<'_>| {
        frame.is_declared_noreturn() || frame.has_parameter("line") || frame.source.is_none() && caller.source.is_some()
    };
    (first..past).rfind(|&frame| is_helper(&stack.frames[frame])).map(|helper| helper + 1)
}

pub fn doubts(stack: &Stack<'_>, first_frame: usize, cause: &Cause) -> Vec<Note> {
    let Some(own) = stack.own_frame(first_frame) else { return Vec::new() };
    let folded = stack.frames[own].fold.clone().map(|fold| match fold {
        Fold::OneOf(others) => Note::MayBeTwin(others),
        Fold::LineOf(function, source) => Note::LineOfTwin { function, file: source.file, line: source.line },
    });
    // An assert and a panic name their own line. A C++ library's names only its header's.
    let may_be_merged = match cause {
        Cause::Assert { .. } => stack.routine_called_by(own) == Some(Routine::LibraryAssert),
        Cause::Abort(AbortReason::CppLibraryCheck(_)) => true,
        cause => gave_up(cause) && !stack.frames[first_frame..own].iter().any(|frame| frame.role == Role::Allocator),
    };
    let lines = may_be_merged.then(|| stack.lines_that_reach(own)).flatten();
    let merged = lines.filter(|lines| lines.len() > 1).map(|lines| Note::MergedCalls(lines.into_iter().collect()));
    folded.into_iter().chain(merged).collect()
}
