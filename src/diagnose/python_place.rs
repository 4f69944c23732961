//! The line of the user's own Python that a crash belongs to.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Cause;
use crate::process::Image;
use crate::stack::{Role, Stack, Stacks};

pub struct PythonPlace<'p> {
    pub stack: Arc<Stack<'p>>,
    pub frame: usize,
    pub link: PythonLink,
}

/// How a Python frame is tied to what failed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PythonLink {
    /// It is on the blamed thread's stack.
    #[default]
    SameThread,
    /// The blamed thread is a worker, and no other thread can have given it its work. That is an inference.
    WorksFor,
    /// A kernel failed, and this is where the host was by then. It may have run on since the launch.
    HostAfterLaunch,
    /// The dump is a snapshot, and this is where the main thread was.
    MainThread,
}

/// What the verdict has found so far.
pub struct Facts<'a, 'p> {
    pub cause: &'a Cause,
    pub is_on_gpu: bool,
    /// The blamed thread, and the frame at which it failed.
    pub blamed: Option<(&'a Arc<Stack<'p>>, usize)>,
    pub gpu_callers: &'a [Arc<Stack<'p>>],
}

pub fn find<'p>(stacks: &Stacks<'p>, facts: &Facts<'_, 'p>) -> Option<PythonPlace<'p>> {
    stacks.python()?;
    let place = |stack: &Arc<Stack<'p>>, start, link| {
        Some(PythonPlace { frame: stack.own_python_frame(start)?, stack: stack.clone(), link })
    };
    if facts.cause.is_interruption() {
        let main = stacks.main_thread()?;
        let is_blamed = facts.blamed.is_some_and(|(stack, _)| stack.thread.id() == main.thread.id());
        return place(main, 0, if is_blamed { PythonLink::SameThread } else { PythonLink::MainThread });
    }
    match facts.blamed.filter(|_| !facts.is_on_gpu && !facts.cause.is_of_kernel()) {
        Some((stack, first_frame)) => place(stack, first_frame, PythonLink::SameThread)
            .or_else(|| place(employer(stacks, stack)?, 0, PythonLink::WorksFor)),
        None => {
            let caller = only(facts.gpu_callers.iter().filter(|stack| stack.own_python_frame(0).is_some()));
            let host = caller.or_else(|| only(in_own_python(stacks))).or_else(|| stacks.main_thread());
            place(host?, 0, PythonLink::HostAfterLaunch)
        }
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

fn in_own_python<'s, 'p>(stacks: &'s Stacks<'p>) -> impl Iterator<Item = &'s Arc<Stack<'p>>> {
    stacks.of_host().filter(|stack| stack.own_python_frame(0).is_some())
}

/// The one thread whose Python has called into a library that the worker is in, or else the one that runs any Python
/// of the user's.
fn employer<'s, 'p>(stacks: &'s Stacks<'p>, worker: &Stack<'p>) -> Option<&'s Arc<Stack<'p>>> {
    let libraries = |stack: &Stack<'p>, end: usize| -> Vec<&'p Image> {
        let images =
            stack.frames[..end].iter().filter(|frame| frame.role != Role::Interpreter).filter_map(|frame| frame.image);
        images.filter(|image| !image.is_c_runtime() && !image.is_cpp_runtime()).collect()
    };
    let workers = libraries(worker, worker.frames.len());
    let shares = |stack: &&Arc<Stack<'p>>| {
        let called = libraries(stack, stack.own_python_frame(0).unwrap_or(0));
        called.iter().any(|&image| workers.iter().any(|&other| std::ptr::eq(image, other)))
    };
    only(in_own_python(stacks).filter(shares)).or_else(|| only(in_own_python(stacks)))
}
