//! Adds saved reports to the groups, less the crashes that another input has already given.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, mem};

use super::groups::Groups;
use super::{Batch, Group, Job, Unreadable};
use crate::report::Report;

pub struct Merger<'a> {
    groups: &'a Groups,
    /// The signature of each dump that was just read, by its real path.
    read_dumps: HashMap<PathBuf, &'a String>,
    read_names: HashSet<OsString>,
    /// By their numbers of crashes, the reports that may be merges of smaller ones.
    larger: BTreeMap<u64, Vec<Batch>>,
    examples: HashSet<Identity>,
    jobs: BTreeSet<Job>,
    unreadable: Vec<Unreadable>,
}

/// Machines may use one name for their dumps, so a crash is also known by its thread and addresses.
type Identity = (Vec<String>, Option<String>, Option<String>);

fn identity(example: &Report) -> Identity {
    let pc = example.threads.first().and_then(|thread| Some(thread.frames.first()?.pc.clone()));
    (example.dumps.clone(), example.crash.thread.clone(), pc)
}

impl<'a> Merger<'a> {
    pub fn new(groups: &'a Groups, read_dumps: impl Iterator<Item = (&'a PathBuf, &'a String)>) -> Self {
        let read_dumps = read_dumps.filter_map(|(path, signature)| Some((fs::canonicalize(path).ok()?, signature)));
        let read_dumps: HashMap<_, _> = read_dumps.collect();
        let read_names = read_dumps.keys().filter_map(|path| Some(path.file_name()?.to_owned())).collect();
        let (larger, examples, jobs, unreadable) = Default::default();
        Self { groups, read_dumps, read_names, larger, examples, jobs, unreadable }
    }

    pub fn add(&mut self, path: &Path, mut batch: Batch) {
        self.unreadable.append(&mut batch.unreadable);
        let crashes = batch.crashes();
        batch.groups.retain_mut(|group| {
            if self.dumps_were_read(path, &batch.jobs, group, |signature| *signature == group.signature) {
                (group.count, group.dumps) = (group.without_dump, Vec::new());
            }
            group.count > 0
        });
        if crashes > 1 { self.larger.entry(crashes).or_default().push(batch) } else { self.count(batch) }
    }

    fn count(&mut self, Batch { groups, jobs, .. }: Batch) {
        self.jobs.extend(jobs);
        for group in groups {
            self.examples.insert(identity(&group.example));
            self.groups.add(group);
        }
    }

    /// `fits` judges the signature that a dump of the same name has got now.
    fn dumps_were_read(&self, report: &Path, jobs: &[Job], group: &Group, fits: impl Fn(&String) -> bool) -> bool {
        let was_read = |place: &Path| {
            fs::canonicalize(place).is_ok_and(|place| self.read_dumps.get(&place).is_some_and(|now| fits(now)))
        };
        let beside = |dump: &Path| report.with_file_name(dump.file_name().unwrap_or_default());
        // A name with its run's tag is that of one file, wherever it now lies.
        let was_read_by_name = |dump: &Path| {
            dump.file_name().is_some_and(|name| self.read_names.contains(name))
                && jobs.iter().any(|job| dump.file_prefix().is_some_and(|tag| *tag == *job.id))
        };
        let dumps = group.dumps.iter().map(Path::new);
        let dumps = dumps.filter(|dump| was_read_by_name(dump) || was_read(dump) || was_read(&beside(dump)));
        !self.read_dumps.is_empty() && dumps.count() as u64 >= group.count.saturating_sub(group.without_dump)
    }

    /// Adds the reports that smaller ones do not account for.
    pub fn add_larger(&mut self) {
        for reports in mem::take(&mut self.larger).into_values() {
            let (merges, others): (Vec<_>, Vec<_>) = reports.into_iter().partition(|batch| self.is_counted(batch));
            self.jobs.extend(merges.into_iter().flat_map(|batch| batch.jobs));
            others.into_iter().for_each(|batch| self.count(batch));
        }
    }

    /// Whether the inputs gave every crash of a report that is not one of them.
    pub fn has_all_of(&self, path: &Path, mut batch: Batch) -> bool {
        batch
            .groups
            .retain(|group| group.without_dump > 0 || !self.dumps_were_read(path, &batch.jobs, group, |_| true));
        self.is_counted(&batch)
    }

    /// All jobs, and the files that could not be read.
    pub fn finish(self) -> (Vec<Job>, Vec<Unreadable>) {
        (self.jobs.into_iter().collect(), self.unreadable)
    }

    fn is_counted(&self, batch: &Batch) -> bool {
        // Only its job tells one death with no dump from another.
        let has_known_jobs = batch.jobs.iter().all(|job| self.jobs.contains(job));
        batch.groups.iter().all(|group| {
            self.examples.contains(&identity(&group.example))
                && self.groups.have_all_of(group)
                && (group.without_dump == 0 || has_known_jobs)
        })
    }
}
