//! Reads many dumps at once into groups, each with its other half if it has one.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;

use indicatif::{ProgressBar, ProgressDrawTarget};

use super::groups::Groups;
use super::pairing::{self, Candidate, Pairs};
use crate::dump::{Dump, unpack};
use crate::error::{Error, Result};
use crate::postmortem::{Inspector, View};
use crate::{mapping, parallel};

/// Which signature each dump got, or why it got none.
pub type Outcome<'a> = (&'a PathBuf, Result<String>);

pub struct Reader<'r> {
    inspector: &'r Inspector,
    view: &'r View,
    jobs: usize,
    progress: &'r ProgressBar,
    mishaps_before: u64,
}

/// Failures that one job can cause for another: they share the temporary folder, and the files that they have mapped.
fn mishaps() -> u64 {
    unpack::shortages() + mapping::tears()
}

impl<'r> Reader<'r> {
    pub fn new(inspector: &'r Inspector, view: &'r View, jobs: usize, progress: &'r ProgressBar) -> Self {
        Self { inspector, view, jobs, progress, mishaps_before: mishaps() }
    }

    /// After a mishap it starts again with one job, so that the result does not depend on their number.
    pub fn read_all<'a>(&self, cores: &[&'a PathBuf], gpu_dumps: &[&'a PathBuf]) -> (Groups, Vec<Outcome<'a>>) {
        if cores.is_empty() && gpu_dumps.is_empty() {
            // Drawing it would wipe a line that `run`'s command left unfinished.
            self.progress.set_draw_target(ProgressDrawTarget::hidden());
        }
        self.progress.set_length((cores.len() + gpu_dumps.len()) as u64);
        let mut read = Reader { inspector: &self.inspector.afresh(), ..*self }.pass(cores, gpu_dumps);
        if self.must_start_again() {
            read = Reader { inspector: &self.inspector.afresh(), jobs: 1, ..*self }.pass(cores, gpu_dumps);
        }
        self.progress.finish_and_clear();
        read
    }

    fn must_start_again(&self) -> bool {
        self.jobs > 1 && mishaps() != self.mishaps_before
    }

    fn each<'a, T: Send>(&self, paths: &[&'a PathBuf], work: impl Fn(&'a PathBuf) -> T + Sync) -> Vec<T> {
        let results = parallel::map(self.jobs, paths, |&path| (!self.must_start_again()).then(|| work(path)));
        results.into_iter().flatten().collect()
    }

    fn pass<'a>(&self, cores: &[&'a PathBuf], gpu_dumps: &[&'a PathBuf]) -> (Groups, Vec<Outcome<'a>>) {
        let (groups, mut outcomes, pairs) = self.read_gpu_dumps(gpu_dumps, cores);
        let paired: BTreeSet<_> = pairs.into_values().collect();
        let cores: Vec<_> = cores.iter().copied().filter(|core| !paired.contains(core)).collect();
        self.progress.set_position((gpu_dumps.len() + paired.len()) as u64);
        let open = |path: &PathBuf| Ok(vec![Dump::open(path, self.inspector.unpack)?]);
        outcomes.extend(self.each(&cores, |path| (path, self.read(&groups, || open(path)))));
        (groups, outcomes)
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
        let read = |core| catch_unwind(|| Candidate::read(core, unpack)).ok().flatten();
        let candidates: Vec<_> = self.each(cores, read).into_iter().flatten().collect();
        let (groups, outcomes, claims) = self.gpu_pass(dumps, |gpu| pairing::core_for(gpu, &candidates));
        let pairs = pairing::settle(&claims);
        if pairs == claims {
            return (groups, outcomes, pairs);
        }
        self.gpu_pass(dumps, |gpu| pairs.get(&gpu.path).copied())
    }

    fn gpu_pass<'a>(
        &self,
        dumps: &[&'a PathBuf],
        core_for: impl Fn(&Dump) -> Option<&'a PathBuf> + Sync,
    ) -> (Groups, Vec<Outcome<'a>>, Pairs<'a>) {
        self.progress.set_position(0);
        let groups = Groups::default();
        let results = self.each(dumps, |path| {
            let mut taken = None;
            let outcome = self.read(&groups, || {
                let gpu = Dump::open(path, self.inspector.unpack)?;
                // A core that cannot be opened says why when its own turn comes.
                let core = core_for(&gpu).and_then(|core| Some((core, Dump::open(core, self.inspector.unpack).ok()?)));
                let (core_path, core) = core.unzip();
                taken = core_path;
                Ok(core.into_iter().chain([gpu]).collect())
            });
            let taken = taken.filter(|_| outcome.is_ok());
            ((path, outcome), taken)
        });
        let claims = results.iter().filter_map(|((gpu, _), core)| Some((*gpu, (*core)?))).collect();
        (groups, results.into_iter().map(|(outcome, _)| outcome).collect(), claims)
    }

    /// Adds one crash and returns its signature. A fault of ours on one dump does not cost the others.
    pub fn read(&self, groups: &Groups, open: impl FnOnce() -> Result<Vec<Dump>>) -> Result<String> {
        let outcome = catch_unwind(AssertUnwindSafe(|| self.add(groups, open()?)));
        self.progress.inc(1);
        outcome.unwrap_or_else(|_| Err(Error::new("made cudacore fail; please report this as a bug, with the dump")))
    }

    /// Values are read only for a group's example.
    fn add(&self, groups: &Groups, dumps: Vec<Dump>) -> Result<String> {
        let parent = dumps.iter().find_map(|dump| dump.host.as_ref()?.parent_pid);
        let postmortem = self.inspector.join(dumps, None)?;
        let mut report = postmortem.outline(self.view)?;
        if groups.wants_example(&report) {
            report = postmortem.report(self.view)?;
        }
        let signature = report.crash.signature.clone();
        groups.add_dump(report, parent);
        Ok(signature)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::postmortem::Files;

    #[test]
    fn a_panic_becomes_that_dumps_error() {
        let (inspector, view) = (Inspector::new(Files::default()).unwrap(), View::default());
        let outcome = Reader::new(&inspector, &view, 1, &ProgressBar::hidden()).read(&Groups::default(), || panic!());
        assert!(outcome.unwrap_err().problem().contains("report this as a bug"));
    }
}
