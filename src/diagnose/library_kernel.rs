//! The program's own call behind a kernel of Thrust or CUB in which no frame is its own.

use std::sync::Arc;

use crate::dump::Damage;
use crate::stack::roles::algorithms::{self, Algorithm};
use crate::stack::{Stack, Trust};

pub struct LibraryKernel<'p> {
    pub algorithm: Algorithm,
    pub call: Option<HostCall<'p>>,
}

/// A host thread that is still inside the call of Thrust that launched the kernel.
pub struct HostCall<'p> {
    pub stack: Arc<Stack<'p>>,
    /// The program's own frame. The one before it is Thrust's.
    pub frame: usize,
}

/// `gpu_callers` are the host threads that are inside the GPU's runtime.
pub fn find<'p>(failed: &Stack<'p>, gpu_callers: &[Arc<Stack<'p>>]) -> Option<LibraryKernel<'p>> {
    if !failed.thread.is_gpu() || failed.own_frame(0).is_some() {
        return None;
    }
    let kernel = failed.frames.last()?.function.as_deref()?;
    let algorithm = Algorithm::of_kernel(kernel)?;
    let is_unrelated = |damage: &Damage| matches!(damage, Damage::UnrelatedThreads | Damage::UnrelatedMemory);
    let is_one_process = !failed.thread.process.damage.iter().any(is_unrelated);
    let mut calls = gpu_callers.iter().filter_map(|stack| host_call(stack, kernel, &algorithm));
    let call = calls.next().filter(|first| is_one_process && calls.all(|other| other.line() == first.line()));
    Some(LibraryKernel { algorithm, call })
}

/// Thrust waits for its kernels, so it cannot have returned from the call that failed. CUB does not, so a thread that is
/// in a call of CUB's may be in a later one.
fn host_call<'p>(stack: &Arc<Stack<'p>>, kernel: &str, algorithm: &Algorithm) -> Option<HostCall<'p>> {
    let frame = stack.own_frame(0)?;
    let called = &stack.frames[..frame];
    let names: Vec<_> = called.iter().filter_map(|frame| frame.function.as_deref()).collect();
    let launcher = called.iter().rposition(|it| it.function.as_ref().is_some_and(|it| algorithm.is_launched_by(it)))?;
    // Searching a stack also finds what earlier calls left on it.
    let callers = &stack.calls[called[launcher].call + 1..=stack.frames[frame].call];
    let is_same_call = algorithms::is_thrust(called.last()?.function.as_ref()?)
        && callers.iter().all(|call| call.trust != Trust::Scan)
        && !names.iter().any(|name| algorithms::skips_synchronizing(name))
        && algorithms::has_types_of(kernel, &names);
    is_same_call.then(|| HostCall { stack: stack.clone(), frame })
}

impl HostCall<'_> {
    fn line(&self) -> (Option<&str>, Option<(&str, Option<u32>)>) {
        let frame = &self.stack.frames[self.frame];
        (frame.function.as_deref(), frame.source.as_ref().map(|source| (source.file.as_str(), source.line)))
    }
}
