//! Where a thread was when it was interrupted, without what changes from one instant to the next.

use super::{label, module_name, names, plain_name};
use crate::report::{Frame, Thread, Trust};

pub struct RestingPlace {
    /// What goes into the signature.
    pub key: String,
    pub activity: Activity,
    /// The number and name of each of a host thread's own frames, innermost first.
    pub frames: Vec<(usize, String)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    OnGpu,
    /// In no call that is known to block, so it was caught at a chance place.
    Running,
    /// In a wait that a loop may make between two tries.
    Pausing,
    Waiting,
}

impl RestingPlace {
    /// It is `None` for a runtime's own threads.
    pub fn of(thread: &Thread) -> Option<Self> {
        if thread.is_gpu() {
            let kernel = thread.frames.last()?.function.as_deref();
            let key = format!("kernel {}", kernel.map(plain_name).unwrap_or_default());
            return Some(Self { key, activity: Activity::OnGpu, frames: Vec::new() });
        }
        let innermost = innermost_own(thread)?;
        let own = thread.frames.iter().enumerate().skip(innermost).filter(|(_, frame)| frame.own);
        // Searching a stack also finds what earlier calls left on it.
        let own = own.filter(|&(index, frame)| index == innermost || frame.trust != Trust::Scan);
        let mut frames: Vec<_> = own
            .map(|(index, frame)| match frame.function {
                None if index == 0 => (index, module_name(frame).to_owned()),
                _ => (index, label(frame)),
            })
            .collect();
        frames.dedup_by(|(_, a), (_, b)| a == b);

        let wait = waits_in(thread).and_then(names::wait_in);
        let mut called = thread.frames[..innermost].iter().filter_map(|frame| frame.function.as_deref());
        let activity = match wait {
            Some("sleep" | "poll") => Activity::Pausing,
            None if !called.any(names::may_block) => Activity::Running,
            _ => Activity::Waiting,
        };
        let functions: Vec<_> = frames.iter().map(|(_, name)| name.as_str()).collect();
        Some(Self { key: format!("{}\0{}", wait.unwrap_or_default(), functions.join("\0")), activity, frames })
    }
}

/// An MPI library waits by spinning through many functions, so its caller counts.
fn innermost_own(thread: &Thread) -> Option<usize> {
    let is_mpi_call =
        |frame: &Frame| frame.trust != Trust::Scan && frame.function.as_deref().is_some_and(names::is_mpi_call);
    let outside = thread.frames.iter().rposition(is_mpi_call).map_or(0, |call| call + 1);
    (outside..thread.frames.len()).chain(0..outside).find(|&index| thread.frames[index].own)
}

/// The runtime's function in which a host thread is blocked.
pub fn waits_in(thread: &Thread) -> Option<&str> {
    // Names end at a driver's private code, which polls in several ways by turns.
    let mut called = thread.frames[..innermost_own(thread)?].iter().rev().map_while(|frame| frame.function.as_deref());
    called.find(|function| names::wait_in(function).is_some())
}
