//! Many dumps and saved reports to groups, one for each bug.

mod groups;
mod inputs;
mod model;
mod odd;
mod pairing;
pub mod saved;

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

pub use inputs::is_named_like_dump;
pub use model::{Batch, Group, Status, Unreadable};

use crate::dump::Dump;
use crate::dump::unpack::UnpackOptions;
use crate::error::{Error, Result};
use crate::parallel;
use crate::report::{Inspector, SCHEMA, View};
use groups::Groups;
use inputs::Content;
use pairing::{Candidate, Pairs};

/// The signatures of an earlier report.
#[derive(Default)]
pub struct Baseline {
    path: Option<PathBuf>,
    signatures: BTreeSet<String>,
}

impl Baseline {
    pub fn read(path: &Path, options: UnpackOptions) -> Result<Self> {
        let not_a_report =
            || Error::in_file(path, "is not a report; make one with `cudacore batch --output FILE.json`");
        let groups = saved::read(path, options)?.ok_or_else(not_a_report)?.groups;
        Ok(Self { path: Some(path.to_owned()), signatures: groups.into_iter().map(|group| group.signature).collect() })
    }
}

pub struct Triage {
    pub inspector: Inspector,
    /// What each group's example shows.
    pub view: View,
    pub baseline: Baseline,
    pub jobs: usize,
    pub progress: ProgressBar,
}

/// Which signature each dump got, or why it got none.
type Outcome<'a> = (&'a PathBuf, Result<String>);

impl Triage {
    /// `outputs` are passed over, since an earlier run may have left them among the dumps.
    pub fn group(&self, paths: &[PathBuf], outputs: &[PathBuf]) -> Result<Batch> {
        let excluded: Vec<_> = outputs.iter().chain(&self.baseline.path).cloned().collect();
        let named: Vec<_> = excluded.iter().filter(|path| !paths.contains(path)).cloned().collect();
        let (files, mut unreadable) = inputs::walk(paths, &named)?;
        let contents = parallel::map(self.jobs, &files, |path| inputs::content_of(path));
        let with = |wanted: Content| -> Vec<_> {
            files.iter().zip(&contents).filter(|&(_, &content)| content == wanted).map(|(path, _)| path).collect()
        };
        let (mut cores, gpu_dumps) = (with(Content::Core), with(Content::GpuDump));
        self.progress.set_length((cores.len() + gpu_dumps.len()) as u64);

        let (groups, mut outcomes, pairs) = self.read_gpu_dumps(&gpu_dumps, &cores);
        let paired: BTreeSet<_> = pairs.into_values().collect();
        cores.retain(|core| !paired.contains(core));
        self.progress.set_position((gpu_dumps.len() + paired.len()) as u64);
        outcomes.extend(parallel::map(self.jobs, &cores, |&path| {
            (path, self.guarded(|| self.add(&groups, vec![Dump::open(path, self.inspector.unpack)?])))
        }));
        self.progress.finish_and_clear();

        for (path, outcome) in &outcomes {
            unreadable.extend(outcome.as_ref().err().map(|error| Unreadable::new(path, error.problem())));
        }
        unreadable.extend(self.merge(&groups, &with(Content::Json), &outcomes));
        unreadable.sort();
        Ok(Batch {
            schema: SCHEMA,
            baseline: self.baseline.path.as_ref().map(|path| path.display().to_string()),
            groups: groups.finish(&self.baseline.signatures),
            unreadable,
        })
    }

    /// Reads each GPU dump, with its core if it has one.
    ///
    /// Only an open GPU dump can say which cores it fits, and they cannot all stay open. So each takes its best
    /// core at once, and in the rare case that two took the same one, the pass is made again.
    fn read_gpu_dumps<'a>(
        &self,
        dumps: &[&'a PathBuf],
        cores: &[&'a PathBuf],
    ) -> (Groups, Vec<Outcome<'a>>, Pairs<'a>) {
        let cores = if dumps.is_empty() { &[] } else { cores };
        let unpack = self.inspector.unpack;
        let read = |&core: &&'a PathBuf| catch_unwind(|| Candidate::read(core, unpack)).ok().flatten();
        let candidates: Vec<_> = parallel::map(self.jobs, cores, read).into_iter().flatten().collect();
        let (groups, outcomes, claims) = self.gpu_pass(dumps, |gpu| pairing::core_for(gpu, &candidates));
        let pairs = pairing::settle(&claims);
        if pairs == claims {
            return (groups, outcomes, pairs);
        }
        self.progress.set_position(0);
        self.gpu_pass(dumps, |gpu| pairs.get(&gpu.path).copied())
    }

    fn gpu_pass<'a>(
        &self,
        dumps: &[&'a PathBuf],
        core_for: impl Fn(&Dump) -> Option<&'a PathBuf> + Sync,
    ) -> (Groups, Vec<Outcome<'a>>, Pairs<'a>) {
        let groups = Groups::default();
        let results = parallel::map(self.jobs, dumps, |&path| {
            let mut taken = None;
            let outcome = self.guarded(|| {
                let gpu = Dump::open(path, self.inspector.unpack)?;
                // A core that cannot be opened says why when its own turn comes.
                let core = core_for(&gpu).and_then(|core| Some((core, Dump::open(core, self.inspector.unpack).ok()?)));
                let (core_path, core) = core.unzip();
                let signature = self.add(&groups, core.into_iter().chain([gpu]).collect())?;
                taken = core_path;
                Ok(signature)
            });
            ((path, outcome), taken)
        });
        let claims = results.iter().filter_map(|((gpu, _), core)| Some((*gpu, (*core)?))).collect();
        (groups, results.into_iter().map(|(outcome, _)| outcome).collect(), claims)
    }

    /// Adds one crash and returns its signature. Values are read only for a group's example.
    fn add(&self, groups: &Groups, dumps: Vec<Dump>) -> Result<String> {
        let postmortem = self.inspector.join(dumps)?;
        let mut report = postmortem.outline();
        if groups.wants_example(&report) {
            report = postmortem.report(&self.view)?;
        }
        let signature = report.crash.signature.clone();
        groups.add(Group::of(report));
        Ok(signature)
    }

    /// Keeps a fault of ours on one dump from costing the others.
    fn guarded(&self, work: impl FnOnce() -> Result<String>) -> Result<String> {
        let outcome = catch_unwind(AssertUnwindSafe(work));
        self.progress.inc(1);
        outcome.unwrap_or_else(|_| Err(Error::new("made cudacore fail; please report this as a bug, with the dump")))
    }

    /// Adds saved reports, less the crashes whose dumps were just read.
    fn merge(&self, groups: &Groups, reports: &[&PathBuf], outcomes: &[Outcome<'_>]) -> Vec<Unreadable> {
        let outcomes = if reports.is_empty() { &[] } else { outcomes };
        let counted: HashMap<_, _> = outcomes
            .iter()
            .filter_map(|(path, outcome)| Some((fs::canonicalize(path).ok()?, outcome.as_ref().ok()?)))
            .collect();
        let mut unreadable = Vec::new();
        // In order, since different machines' examples can have the same name.
        for chunk in reports.chunks(self.jobs.saturating_mul(8)) {
            for (path, saved) in
                parallel::map(self.jobs, chunk, |path| (path, saved::read(path, self.inspector.unpack)))
            {
                let batch = saved.unwrap_or_else(|error| {
                    Some(Batch { unreadable: vec![Unreadable::new(path, error.problem())], ..Batch::default() })
                });
                let Some(batch) = batch else { continue };
                unreadable.extend(batch.unreadable);
                for group in batch.groups {
                    let was_counted = |dump: &&String| {
                        let beside = path.with_file_name(Path::new(dump).file_name().unwrap_or_default());
                        let mut places =
                            [Path::new(dump), &beside].into_iter().filter_map(|at| fs::canonicalize(at).ok());
                        places.any(|place| counted.get(&place) == Some(&&group.signature))
                    };
                    if counted.is_empty() || (group.dumps.iter().filter(was_counted).count() as u64) < group.count {
                        groups.add(group);
                    }
                }
            }
        }
        unreadable.dedup();
        unreadable
    }
}
