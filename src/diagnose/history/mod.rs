//! What a record tells of one grid: the launches that it can be, and the memory that there was then.

mod allocations;
mod launches;

use std::sync::Arc;

pub use allocations::{Allocation, Allocations, Standing};
pub use launches::{Candidate, has_launch_of};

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
        let launches = launches::candidates(record, grid);
        let when =
            launches.first().zip(launches.last()).map(|(first, last)| first.entry.sequence..=last.entry.sequence);
        Self { launches, allocations: Allocations::at(record, when) }
    }
}
