//! One thread of the dead process: a CPU thread, an NVIDIA lane or an AMD lane.

use std::fmt;
use std::str::FromStr;

use super::{Process, amdgpu, nvidia};
use crate::address::{Address, Pointer, Space};
use crate::dump::linux::HostThread;
use crate::error::{Error, Result};
use crate::isa::{Cpu, RegisterId};

/// The name by which reports and `--thread` know a thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum ThreadId {
    Host(u32),
    /// `grid` tells launches apart, and is given only where the dump holds several.
    Gpu {
        grid: Option<u64>,
        block: [u32; 3],
        thread: [u32; 3],
    },
    /// An AMD lane whose place in its dispatch is not known.
    Wave {
        wave: u32,
        lane: u32,
    },
    /// The dump has no thread.
    Absent,
}

impl fmt::Display for ThreadId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Host(tid) => write!(formatter, "{tid}"),
            Self::Gpu { grid, block: [bx, by, bz], thread: [x, y, z] } => {
                let grid = grid.map_or(String::new(), |grid| format!("grid{grid}/"));
                write!(formatter, "gpu:{grid}{bx},{by},{bz}/{x},{y},{z}")
            }
            Self::Wave { wave, lane } => write!(formatter, "gpu:wave{wave}/lane{lane}"),
            Self::Absent => formatter.write_str("none"),
        }
    }
}

impl FromStr for ThreadId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let triple = |text: &str| {
            let mut numbers = text.split(',').map(|number| number.trim().parse().ok());
            let triple = [numbers.next()??, numbers.next().unwrap_or(Some(0))?, numbers.next().unwrap_or(Some(0))?];
            numbers.next().is_none().then_some(triple)
        };
        let gpu = || {
            let (grid, block, thread) = match text.strip_prefix("gpu:")?.split('/').collect::<Vec<_>>()[..] {
                [wave, lane] if wave.starts_with("wave") => {
                    return Some(Self::Wave {
                        wave: wave[4..].parse().ok()?,
                        lane: lane.strip_prefix("lane")?.parse().ok()?,
                    });
                }
                [block, thread] => (None, block, thread),
                [grid, block, thread] => (Some(grid.strip_prefix("grid")?.parse().ok()?), block, thread),
                _ => return None,
            };
            Some(Self::Gpu { grid, block: triple(block)?, thread: triple(thread)? })
        };
        text.parse().ok().map(Self::Host).or_else(gpu).ok_or_else(|| {
            Error::new(format!("`{text}` is no thread id; give a host TID, or gpu:BLOCK/THREAD as in gpu:2,0,0/5,0,0"))
        })
    }
}

#[derive(Clone, Copy)]
pub enum ThreadState<'p> {
    Host(&'p HostThread, &'static Cpu),
    Nvidia(crate::dump::nvidia::Lane<'p>),
    Amd(crate::dump::amdgpu::Lane<'p>),
    /// Stands in where a GPU dump holds no thread. Globals can still be read.
    Absent,
}

#[derive(Clone, Copy)]
pub struct Thread<'p> {
    pub process: &'p Process,
    pub state: ThreadState<'p>,
}

impl Thread<'_> {
    pub fn id(self) -> ThreadId {
        match self.state {
            ThreadState::Host(thread, _) => ThreadId::Host(thread.tid),
            ThreadState::Nvidia(lane) => nvidia::id(self.process, lane),
            ThreadState::Amd(lane) => amdgpu::id(self.process, lane),
            ThreadState::Absent => ThreadId::Absent,
        }
    }

    pub fn is_gpu(self) -> bool {
        matches!(self.state, ThreadState::Nvidia(_) | ThreadState::Amd(_))
    }

    /// Reads memory as this thread saw it, and says whether all of it was there.
    pub fn read(self, pointer: Pointer, buffer: &mut [u8]) -> bool {
        match self.state {
            ThreadState::Nvidia(lane) => nvidia::read(self.process, lane, pointer, buffer),
            ThreadState::Amd(lane) => amdgpu::read(self.process, lane, pointer, buffer),
            _ => pointer.space == Space::Generic && self.process.read(pointer.address, buffer),
        }
    }

    /// The place that a stack or frame pointer with this value names.
    pub fn stack_pointer(self, value: u64) -> Pointer {
        match self.state {
            ThreadState::Nvidia(_) => Pointer::new(Space::Local, value),
            ThreadState::Amd(lane) => amdgpu::stack_pointer(lane, value),
            _ => Address(value).into(),
        }
    }

    /// The bytes of a register that a callee saves.
    pub fn register_size(self, id: RegisterId) -> usize {
        match self.state {
            ThreadState::Nvidia(_) => 4,
            ThreadState::Amd(lane) => amdgpu::register_size(lane, id),
            _ => 8,
        }
    }
}

impl Process {
    /// The thread that took the signal comes first.
    pub fn host_threads(&self) -> impl Iterator<Item = Thread<'_>> {
        let states =
            self.host.iter().flat_map(|core| core.threads.iter().map(|thread| ThreadState::Host(thread, core.cpu)));
        states.map(|state| Thread { process: self, state })
    }

    pub fn thread(&self, id: ThreadId) -> Option<Thread<'_>> {
        let lane = || {
            let state = nvidia::lane(self, id)
                .map(ThreadState::Nvidia)
                .or_else(|| amdgpu::lane(self, id).map(ThreadState::Amd));
            state.map(|state| Thread { process: self, state })
        };
        self.host_threads().find(|thread| thread.id() == id).or_else(lane)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_read_back_as_they_print() {
        for id in ["123", "gpu:2,0,0/5,1,0", "gpu:grid7/2,0,0/5,1,0", "gpu:wave3/lane0"] {
            assert_eq!(id.parse::<ThreadId>().unwrap().to_string(), id);
        }
        assert_eq!("gpu:2/5".parse::<ThreadId>().unwrap().to_string(), "gpu:2,0,0/5,0,0");
        assert!("gpu:1,2,3,4/5".parse::<ThreadId>().is_err());
    }
}
