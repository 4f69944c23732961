//! Where a thread was when it was interrupted, without what changes from one instant to the next.

use super::{label, module_name};
use crate::report::{Frame, Thread, Trust, Wait};
use crate::symbols::plain_name;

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
                None if index == 0 => (index, module_name(&frame.module).to_owned()),
                _ => (index, label(frame)),
            })
            .collect();
        frames.dedup_by(|(_, a), (_, b)| a == b);

        let wait = waits_in(thread).and_then(|frame| frame.wait);
        // Behind a driver's nameless frames, a pause is part of its polling.
        let mut inner_waits = thread.frames[..innermost].iter().filter_map(|frame| frame.wait);
        let activity = match wait {
            Some(wait) if is_pause(wait) => Activity::Pausing,
            None if inner_waits.all(is_pause) => Activity::Running,
            _ => Activity::Waiting,
        };
        let functions: Vec<_> = frames.iter().map(|(_, name)| name.as_str()).collect();
        Some(Self {
            key: format!("{}\0{}", wait.and_then(token).unwrap_or_default(), functions.join("\0")),
            activity,
            frames,
        })
    }
}

/// An MPI library waits by spinning through many functions, so its caller counts.
fn innermost_own(thread: &Thread) -> Option<usize> {
    let is_mpi_call = |frame: &Frame| frame.trust != Trust::Scan && frame.wait == Some(Wait::Mpi);
    let outside = thread.frames.iter().rposition(is_mpi_call).map_or(0, |call| call + 1);
    (outside..thread.frames.len()).chain(0..outside).find(|&index| thread.frames[index].own)
}

/// The runtime's frame in which a host thread is blocked.
pub fn waits_in(thread: &Thread) -> Option<&Frame> {
    // Names end at a driver's private code, which polls in several ways by turns.
    let mut called = thread.frames[..innermost_own(thread)?].iter().rev().take_while(|frame| frame.function.is_some());
    called.find(|frame| frame.wait.and_then(token).is_some())
}

fn is_pause(wait: Wait) -> bool {
    matches!(wait, Wait::Sleep | Wait::Poll)
}

/// How recipe v1 spells a wait. The vague ones are no part of it, since only some builds of a library name them.
fn token(wait: Wait) -> Option<&'static str> {
    Some(match wait {
        Wait::Mpi => "mpi",
        Wait::Synchronize => "synchronize",
        Wait::Barrier => "barrier",
        Wait::Join => "join",
        Wait::Condition => "cond",
        Wait::Mutex => "mutex",
        Wait::Semaphore => "sem",
        Wait::Sleep => "sleep",
        Wait::Signal => "pause",
        Wait::Poll => "poll",
        Wait::Input => "read",
        Wait::Child => "waitpid",
        Wait::Other | Wait::Possible => return None,
    })
}
