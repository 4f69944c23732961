//! What a batch report holds. These types give both the JSON and its schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::{Report, Thread};

/// Many crashes, grouped by cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Batch {
    /// The version of the format.
    pub schema: u32,
    /// The report that `status` compares with. Where it is null, every group is new.
    pub baseline: Option<String>,
    /// Odd ones first, then new ones, then the largest.
    pub groups: Vec<Group>,
    /// The files that look like dumps or saved reports, and could not be read; and a job whose crashes could not all be seen.
    pub unreadable: Vec<Unreadable>,
    /// The command that `run` ran, or those of all the reports that were merged.
    pub jobs: Vec<Job>,
}

/// How a command under `run` ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Job {
    /// What the names of its dumps start with.
    pub id: String,
    /// Its exit status, or 128 plus its signal, or 124 after a time-out.
    pub status: u8,
    /// The signal that it died of, such as `SIGKILL`.
    pub signal: Option<String>,
    /// Whether `run` ended it for taking too long.
    pub timed_out: bool,
}

/// The crashes with one signature.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Group {
    /// The `crash.signature` that they share.
    pub signature: String,
    /// The number of crashes. A host core and its GPU dump are one.
    pub count: u64,
    /// How many of them left no dump, or none that was kept.
    pub without_dump: u64,
    /// Whether the baseline has this signature.
    pub status: Status,
    /// The example's verdict in one line.
    pub summary: String,
    /// Whether these are snapshots that differ from a clear majority of the snapshots of the same program.
    pub odd: bool,
    /// For snapshots, how many generations of snapshots of the same program lie below each, at least: 1 for a launcher of ranks.
    pub generations: u32,
    /// The `id` of the example's thread to look at: the blamed one, or in a snapshot the one that sets it apart.
    pub thread: Option<String>,
    /// In a snapshot, the number of that thread's first frame that sets it apart, where its innermost own frame does not.
    pub frame: Option<usize>,
    /// Every file, as it was named on the machine that read it. It is empty if no crash left a dump.
    pub dumps: Vec<String>,
    /// The whole report of one of the crashes.
    pub example: Report,
}

/// Whether a bug was seen before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The baseline does not have it.
    #[default]
    New,
    /// The baseline has it.
    Known,
}

/// A file that could not be read.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Unreadable {
    /// Its path.
    pub path: String,
    /// Why, and what to try.
    pub reason: String,
}

impl Batch {
    pub fn crashes(&self) -> u64 {
        self.groups.iter().fold(0, |sum, group| sum.saturating_add(group.count))
    }

    pub fn new_groups(&self) -> usize {
        self.groups.iter().filter(|group| group.status == Status::New).count()
    }
}

impl Group {
    /// A group of one.
    pub fn of(report: Report) -> Self {
        Self {
            signature: report.crash.signature.clone(),
            count: 1,
            without_dump: report.dumps.is_empty().into(),
            dumps: report.dumps.clone(),
            example: report,
            ..Self::default()
        }
    }

    pub fn telling_thread(&self) -> Option<&Thread> {
        self.example.threads.iter().find(|thread| Some(&thread.id) == self.thread.as_ref())
    }

    /// The example, with `thread` among those that are shown.
    pub fn example_with_telling_thread(&self) -> Report {
        let mut example = self.example.clone();
        example.warnings = self.example.warnings_with(self.telling_thread());
        example.threads.iter_mut().for_each(|thread| thread.shown |= Some(&thread.id) == self.thread.as_ref());
        example
    }
}

impl Unreadable {
    pub fn new(path: &std::path::Path, reason: impl ToString) -> Self {
        Self { path: path.display().to_string(), reason: reason.to_string() }
    }
}
