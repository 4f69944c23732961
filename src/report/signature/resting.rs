//! Where a thread was when it was interrupted, without what changes from one instant to the next.

use super::{label, module_name, python};
use crate::report::{Frame, FrameKind, Report, Role, Thread, Trust, Wait};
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
    /// The places that count, each with its thread's index. A Python job's helper threads are wherever they were caught.
    pub fn all(report: &Report) -> impl Iterator<Item = (usize, Self)> {
        let main = report.python_thread();
        let counts = move |thread: &Thread| thread.is_gpu() || main.is_none_or(|main| std::ptr::eq(main, thread));
        let threads = report.threads.iter().enumerate().filter(move |(_, thread)| counts(thread));
        threads.filter_map(|(index, thread)| Some((index, Self::of(thread)?)))
    }

    /// One Python function often makes all of a job's calls, so a thread that waits is placed by its statements too.
    fn in_python(thread: &Thread) -> Option<Self> {
        let has_own = thread.frames.iter().any(|frame| frame.own && frame.kind == FrameKind::Python);
        let counts = |frame: &Frame| {
            if has_own { frame.own && frame.trust != Trust::Scan } else { frame.kind == FrameKind::Python }
        };
        let innermost = innermost_own(thread).filter(|_| has_own).or_else(|| thread.frames.iter().position(counts))?;
        let inner = &thread.frames[..innermost];
        let wait = inner.iter().rev().filter_map(|frame| frame.wait).find(|&wait| wait != Wait::Possible);
        let caller = inner.iter().find(|frame| !matches!(frame.role, Role::Wait | Role::Runtime));
        let wants_gil = caller.is_some_and(|frame| frame.role == Role::Interpreter)
            && matches!(wait, Some(Wait::Condition | Wait::Mutex));
        let activity = match wait {
            _ if inner.iter().any(|frame| frame.role == Role::GpuCall) => Activity::Waiting,
            Some(wait) if is_pause(wait) => Activity::Pausing,
            Some(_) if !wants_gil => Activity::Waiting,
            _ => Activity::Running,
        };
        let name = |(index, frame): (usize, &Frame)| {
            let Some(name) = python::frame_label(frame) else {
                return (
                    index,
                    if frame.function.is_some() { label(frame) } else { module_name(&frame.module).to_owned() },
                );
            };
            // Every edit at the top of a script moves its call of `main`.
            let is_placed =
                activity != Activity::Running && (index == innermost || frame.function.as_deref() != Some("<module>"));
            (
                index,
                frame.statement.filter(|_| is_placed).map_or(name.clone(), |statement| format!("{name}#{statement}")),
            )
        };
        let counted = thread
            .frames
            .iter()
            .enumerate()
            .skip(innermost)
            .filter(|&(index, frame)| index == innermost || counts(frame));
        let mut frames: Vec<_> = counted.map(name).collect();
        frames.dedup_by(|(_, a), (_, b)| a == b);
        let names: Vec<_> = frames.iter().map(|(_, name)| name.as_str()).collect();
        // A package may wait in several ways by turns.
        let is_direct =
            activity != Activity::Running && !inner.iter().any(|it| matches!(it.role, Role::Library | Role::GpuCall));
        let wait = wait.and_then(token).filter(|_| is_direct).unwrap_or_default();
        Some(Self { key: format!("{wait}\0{}", names.join("\0")), activity, frames })
    }

    /// It is `None` for a runtime's own threads.
    pub fn of(thread: &Thread) -> Option<Self> {
        if thread.is_gpu() {
            let kernel = thread.frames.last()?.function.as_deref();
            let key = format!("kernel {}", kernel.map(plain_name).unwrap_or_default());
            return Some(Self { key, activity: Activity::OnGpu, frames: Vec::new() });
        }
        if thread.frames.iter().any(|frame| frame.kind == FrameKind::Python) {
            return Self::in_python(thread);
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
