//! The names of threads.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result};

const ABSENT: &str = "none";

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
    /// A lane whose place in its launch is not known.
    Wave {
        wave: u32,
        lane: u32,
    },
    /// The dump has no thread.
    Absent,
}

impl ThreadId {
    /// A key that sorts as a launch counts its threads, with x fastest.
    pub fn in_launch_order(self) -> Self {
        match self {
            Self::Gpu { grid, block: [bx, by, bz], thread: [x, y, z] } => {
                Self::Gpu { grid, block: [bz, by, bx], thread: [z, y, x] }
            }
            other => other,
        }
    }

    /// Whether it names a GPU's thread, or stands in for one that has exited.
    pub fn is_gpu(self) -> bool {
        match self {
            Self::Host(_) => false,
            Self::Gpu { .. } | Self::Wave { .. } | Self::Absent => true,
        }
    }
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
            Self::Absent => formatter.write_str(ABSENT),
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
        if text == ABSENT {
            return Ok(Self::Absent);
        }
        text.parse().ok().map(Self::Host).or_else(gpu).ok_or_else(|| {
            Error::new(format!("`{text}` is no thread id; give a host TID, or gpu:BLOCK/THREAD as in gpu:2,0,0/5,0,0"))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_read_back_as_they_print() {
        for id in ["123", "gpu:2,0,0/5,1,0", "gpu:grid7/2,0,0/5,1,0", "gpu:wave3/lane0", "none"] {
            assert_eq!(id.parse::<ThreadId>().unwrap().to_string(), id);
        }
        assert_eq!("gpu:2/5".parse::<ThreadId>().unwrap().to_string(), "gpu:2,0,0/5,0,0");
        assert!("gpu:1,2,3,4/5".parse::<ThreadId>().is_err());
    }
}
