//! Many dumps and saved reports to groups, one for each bug.

mod family;
mod groups;
mod inputs;
mod merge;
mod model;
mod odd;
mod pairing;
mod places;
pub mod saved;

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressDrawTarget};

pub use groups::Groups;
pub use inputs::is_named_like_dump;
pub use model::{Batch, Group, Job, Status, Unreadable};

use crate::dump::Dump;
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::parallel;
use crate::postmortem::{Inspector, View};
use crate::report::SCHEMA;
use inputs::Content;
use merge::Merger;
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

/// Those of `files` that are the GPU dump of one of `cores`.
pub fn gpu_dumps_of(cores: &[PathBuf], files: impl Iterator<Item = PathBuf>, unpack: UnpackOptions) -> Vec<PathBuf> {
    if cores.is_empty() {
        return Vec::new();
    }
    let candidates =
        LazyCell::new(|| cores.iter().filter_map(|core| Candidate::read(core, unpack)).collect::<Vec<_>>());
    let fits = |path: &Path| Dump::open(path, unpack).is_ok_and(|dump| pairing::core_for(&dump, &candidates).is_some());
    files.filter(|path| inputs::content_of(path) == Content::GpuDump && fits(path)).collect()
}

/// Which signature each dump got, or why it got none.
type Outcome<'a> = (&'a PathBuf, Result<String>);

impl Triage {
    /// `outputs` and the baseline may lie among the dumps, and are passed over. The baseline counts if it is named.
    pub fn group(&self, paths: &[PathBuf], outputs: &[PathBuf]) -> Result<Batch> {
        self.group_with(paths, outputs, Vec::new())
    }

    /// `dumpless` are crashes that no file stands for.
    pub fn group_with(&self, paths: &[PathBuf], outputs: &[PathBuf], dumpless: Vec<Group>) -> Result<Batch> {
        let excluded = outputs.iter().chain(&self.baseline.path).filter(|path| !paths.contains(path));
        let (files, mut unreadable) = inputs::walk(paths, excluded)?;
        let contents = parallel::map(self.jobs, &files, |path| inputs::content_of(path));
        let with = |wanted: Content| -> Vec<_> {
            files.iter().zip(&contents).filter(|&(_, &content)| content == wanted).map(|(path, _)| path).collect()
        };
        let (mut cores, gpu_dumps) = (with(Content::Core), with(Content::GpuDump));
        if cores.is_empty() && gpu_dumps.is_empty() {
            // Drawing it would wipe a line that `run`'s command left unfinished.
            self.progress.set_draw_target(ProgressDrawTarget::hidden());
        }
        self.progress.set_length((cores.len() + gpu_dumps.len()) as u64);

        let (groups, mut outcomes, pairs) = self.read_gpu_dumps(&gpu_dumps, &cores);
        let paired: BTreeSet<_> = pairs.into_values().collect();
        cores.retain(|core| !paired.contains(core));
        self.progress.set_position((gpu_dumps.len() + paired.len()) as u64);
        outcomes.extend(parallel::map(self.jobs, &cores, |&path| {
            (path, self.guarded(|| self.add(&groups, vec![Dump::open(path, self.inspector.unpack)?])))
        }));
        self.progress.finish_and_clear();

        let mut piped = Vec::new();
        for path in paths.iter().filter(|path| inputs::is_stream(path)) {
            match unpack::open_input(path, self.inspector.unpack) {
                Ok(input) if saved::may_be_report(&input.bytes) => piped.push((path, saved::parse(path, &input.bytes))),
                input => outcomes.push((path, self.guarded(|| self.add(&groups, vec![Dump::parse(path, input?)?])))),
            }
        }

        for (path, outcome) in &outcomes {
            unreadable.extend(outcome.as_ref().err().map(|error| Unreadable::new(path, error.problem())));
        }
        dumpless.into_iter().for_each(|group| groups.add(group));
        groups.count_generations();
        let read = outcomes.iter().filter_map(|(path, outcome)| Some((*path, outcome.as_ref().ok()?)));
        let reports = with(Content::Json);
        let mut merger = Merger::new(&groups, read.take_while(|_| !reports.is_empty() || !piped.is_empty()));
        // In order, since different machines' examples can have the same name.
        for chunk in reports.chunks(self.jobs.saturating_mul(8)) {
            let saved = parallel::map(self.jobs, chunk, |&path| (path, saved::read(path, self.inspector.unpack)));
            saved.into_iter().for_each(|(path, report)| merger.add(path, report));
        }
        piped.into_iter().for_each(|(path, report)| merger.add(path, report));
        let (jobs, unreadable_reports) = merger.finish();
        unreadable.extend(unreadable_reports);
        unreadable.sort();
        unreadable.dedup();
        Ok(Batch {
            schema: SCHEMA,
            baseline: self.baseline.path.as_ref().map(|path| path.display().to_string()),
            groups: groups.finish(&self.baseline.signatures),
            unreadable,
            jobs,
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
        let parent = dumps.iter().find_map(|dump| dump.host.as_ref()?.parent_pid);
        let postmortem = self.inspector.join(dumps)?;
        let mut report = postmortem.outline();
        if groups.wants_example(&report) {
            report = postmortem.report(&self.view)?;
        }
        let signature = report.crash.signature.clone();
        groups.add_dump(report, parent);
        Ok(signature)
    }

    /// Keeps a fault of ours on one dump from costing the others.
    fn guarded(&self, work: impl FnOnce() -> Result<String>) -> Result<String> {
        let outcome = catch_unwind(AssertUnwindSafe(work));
        self.progress.inc(1);
        outcome.unwrap_or_else(|_| Err(Error::new("made cudacore fail; please report this as a bug, with the dump")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postmortem::Files;

    #[test]
    fn a_panic_becomes_that_dumps_error() {
        let (inspector, view) = (Inspector::new(Files::default()).unwrap(), View::default());
        let triage =
            Triage { inspector, view, baseline: Baseline::default(), jobs: 1, progress: ProgressBar::hidden() };
        assert!(triage.guarded(|| panic!("a bug")).unwrap_err().problem().contains("report this as a bug"));
    }
}
