//! What a record tells of one grid: the launches that it can be, and the memory that there was then.

mod allocations;
mod launches;

use std::sync::Arc;

pub use allocations::{Allocation, Allocations, Standing};
pub use launches::{Candidate, has_launch_of, unfinished};

use crate::dump::record::format::Event;
use crate::dump::record::{Grid, Record};
use crate::process::Process;

#[derive(Clone, Debug, Default)]
pub enum History {
    /// No record is made for this GPU, or no grid is to blame.
    #[default]
    Inapplicable,
    Unrecorded,
    Known(Arc<Past>),
}

#[derive(Debug)]
pub struct Past {
    /// The oldest first.
    pub launches: Vec<Candidate>,
    pub allocations: Allocations,
}

impl History {
    pub fn of(process: &Process, grid: &Grid<'_>) -> Self {
        process.record.as_ref().map_or(Self::Unrecorded, |it| Self::Known(Past::of(&it.record, grid).into()))
    }

    pub fn past(&self) -> Option<&Arc<Past>> {
        if let Self::Known(past) = self { Some(past) } else { None }
    }
}

impl Past {
    pub fn of(record: &Record, grid: &Grid<'_>) -> Self {
        let past = Self::at(record, launches::candidates(record, grid));
        // A launch that was given memory after it was freed is a bug, whatever the same launch did before that.
        let pointers = grid.parameters.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word));
        let passed = pointers.filter_map(|pointer| past.allocations.at_address(pointer));
        let last = past.launches.last().map_or(0, |launch| launch.entry.sequence);
        let frees = passed.filter(|it| it.standing == Standing::FreedLater).filter_map(|it| it.freed_at);
        let Some(freed) = frees.filter(|&freed| freed < last).min() else { return past };
        let later = past.launches.into_iter().filter(|launch| launch.entry.sequence > freed);
        Self::at(record, later.map(|launch| Candidate { is_sure: false, ..launch }).collect())
    }

    /// What has launched the kernel past the recorder may have allocated and freed that way too.
    pub fn may_lack_calls(&self) -> bool {
        self.launches.is_empty()
    }

    /// A dump does not have that of a cooperative launch.
    pub fn grid_size(&self) -> Option<[u32; 3]> {
        let size = |launch: &Candidate| match launch.entry.event {
            Event::Launch { kernel, .. } => Some(kernel.grid),
            _ => None,
        };
        size(self.launches.first()?).filter(|&first| self.launches.iter().all(|other| size(other) == Some(first)))
    }

    fn at(record: &Record, launches: Vec<Candidate>) -> Self {
        let when =
            launches.first().zip(launches.last()).map(|(first, last)| first.entry.sequence..=last.entry.sequence);
        Self { launches, allocations: Allocations::at(record, when) }
    }
}
