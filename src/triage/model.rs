//! What a batch report holds. These types give both the JSON and its schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::site::{Site, Status};
use crate::report::{Report, Thread};

/// Many crashes, grouped by cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Batch {
    /// The version of the format.
    pub schema: u32,
    /// The first of `baselines`. Where it is null, every group is new.
    pub baseline: Option<String>,
    /// The reports that `status` compares with.
    pub baselines: Vec<String>,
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
    /// Whether `run` itself was told to stop, as by Ctrl-C or a cancelled workflow.
    pub cancelled: bool,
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
    /// Whether a baseline has this signature, and each of `places`.
    pub status: Status,
    /// Why it is new, where that is not simply another signature.
    pub new_because: Option<Novelty>,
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
    /// The ranks among them, in order.
    pub ranks: Vec<u32>,
    /// Each distinct line at which they failed. It is empty where a message, or more than one place, makes the signature.
    pub places: Vec<Site>,
    /// The flags with which the example's dumps were read.
    pub flags: FileFlags,
    /// The whole report of one of the crashes. It is at a new place, if it can be.
    pub example: Report,
}

/// Why a group is new although a baseline has something like it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Novelty {
    /// The signature is known, from other lines.
    OtherLine,
    /// The same, but a report lacks the source, so an edit of the function may have moved the line.
    PerhapsSourceMissing,
    /// The signature and the line are known, from exceptions whose messages have other words.
    OtherMessage,
    /// A known crash failed at the same instruction of the same build. Only its debug files are missing now.
    DebugFilesMissing,
    /// The same, but it is the baseline that was made without them.
    BaselineLackedDebugFiles,
    /// Its debug files are missing, and with them it might have been a known crash.
    PerhapsDebugFilesMissing,
}

/// The flags that say where files are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FileFlags {
    /// `--exe`
    pub exe: Option<String>,
    /// `--sysroot`
    pub sysroot: Option<String>,
    /// Each `--debug-dir`
    pub debug_dirs: Vec<String>,
    /// Each `--source-dir`
    pub source_dirs: Vec<String>,
    /// Each `--own`
    pub own: Vec<String>,
    /// `--max-unpacked`, in bytes
    pub max_unpacked: Option<u64>,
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

    /// The jobs that were cancelled before they had succeeded. Their later crashes are not known.
    pub fn cut_short(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| job.cancelled && job.status != 0)
    }

    pub fn was_cut_short(&self) -> bool {
        self.cut_short().next().is_some()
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
            ranks: report.process.iter().filter_map(|process| process.rank).collect(),
            places: Site::of(&report).into_iter().collect(),
            example: report,
            ..Self::default()
        }
    }

    /// The places that have a line, other than the example's.
    pub fn other_places(&self) -> impl Iterator<Item = &Site> {
        let own = Site::of(&self.example);
        self.places.iter().filter(move |site| site.line.is_some() && !own.as_ref().is_some_and(|own| own.may_be(site)))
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
