//! Many dumps and saved reports to groups, one for each bug.

mod baseline;
mod family;
mod groups;
mod inputs;
mod merge;
mod model;
mod odd;
mod pairing;
mod places;
mod reader;
pub mod saved;
mod site;

use std::cell::LazyCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use indicatif::ProgressBar;

pub use baseline::Baseline;
pub use groups::Groups;
pub use inputs::{Content, content_of, is_named_like_dump, is_saved_report_in};
pub use model::{Batch, FileFlags, Group, Job, Novelty, Unreadable};
pub use site::{Site, Status};

use crate::dump::Dump;
use crate::dump::unpack::{self, UnpackOptions};
use crate::error::{Error, Result};
use crate::parallel;
use crate::postmortem::{Inspector, View};
use crate::report::{SCHEMA, Secrets};
use merge::Merger;
use pairing::Candidate;
use reader::Reader;

pub struct Triage {
    pub inspector: Inspector,
    /// What each group's example shows.
    pub view: View,
    /// Those that `inspector` was made from.
    pub flags: FileFlags,
    pub baseline: Baseline,
    /// What is known to be secret beyond each dump's own secrets. With `None` nothing is masked.
    pub secrets: Option<Secrets>,
    pub jobs: usize,
    pub progress: ProgressBar,
}

pub struct Grouped {
    pub batch: Batch,
    pub unusable: Option<Unusable>,
}

/// Why the batch is not what was asked for. Its `unreadable` has the file too.
pub enum Unusable {
    /// A named file is neither a dump nor a sound report.
    File(Error),
    /// Dumps were named, and none can be read. Among others that can, a damaged one stops nothing.
    EveryDump(Error),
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

impl Triage {
    /// `outputs` and the baselines may lie among the dumps, and are passed over. A baseline counts if it is named.
    /// `dumpless` are crashes that no file stands for.
    pub fn group(&self, paths: &[PathBuf], outputs: &[PathBuf], dumpless: Vec<Group>) -> Result<Grouped> {
        let excluded = outputs.iter().chain(&self.baseline.paths).filter(|path| !paths.contains(path));
        let (files, mut unreadable) = inputs::walk(paths, excluded)?;
        let contents = parallel::map(self.jobs, &files, |path| inputs::content_of(path));
        let with = |wanted: Content| -> Vec<_> {
            files.iter().zip(&contents).filter(|&(_, &content)| content == wanted).map(|(path, _)| path).collect()
        };
        let reader = Reader::new(&self.inspector, &self.view, self.jobs, &self.progress);
        let (groups, mut outcomes) = reader.read_all(&with(Content::Core), &with(Content::GpuDump));
        let mut piped = Vec::new();
        for path in paths.iter().filter(|path| inputs::is_stream(path)) {
            match unpack::open_input(path, self.inspector.unpack) {
                Ok(input) if saved::may_be_report(&input.bytes) => piped.push((path, saved::parse(path, &input.bytes))),
                input => outcomes.push((path, reader.read(&groups, || Ok(vec![Dump::parse(path, input?)?])))),
            }
        }
        dumpless.into_iter().for_each(|group| groups.add(group));
        groups.count_generations();

        let (reports, replaced) = (with(Content::Json), self.reports_among(outputs, paths));
        let read = outcomes.iter().filter_map(|(path, outcome)| Some((*path, outcome.as_ref().ok()?)));
        let mut merger = Merger::new(&groups, read.take_while(|_| reports.len() + piped.len() + replaced.len() > 0));
        let named: HashSet<_> = paths.iter().map(|path| inputs::real_path(path)).collect();
        let is_named = |path: &Path| named.contains(&inputs::real_path(path));
        let others = with(Content::Other).into_iter().filter(|path| is_named(path));
        let special = paths.iter().filter(|path| inputs::is_special(path));
        let mut unusable: Vec<_> = others.chain(special).map(|path| no_use(path)).collect();
        let mut merge = |(path, report): (&PathBuf, Result<Option<Batch>>)| match report {
            Ok(Some(mut batch)) => {
                batch.groups.iter_mut().for_each(|group| self.mask(group));
                merger.add(path, batch);
            }
            Ok(None) if is_named(path) => unusable.push(no_use(path)),
            Ok(None) => {}
            Err(error) if is_named(path) => unusable.push((path.clone(), error)),
            Err(error) => unreadable.push(Unreadable::new(path, error.problem())),
        };
        // In order, since different machines' examples can have the same name.
        for chunk in reports.chunks(self.jobs.saturating_mul(8)) {
            let saved = parallel::map(self.jobs, chunk, |&path| (path, saved::read(path, self.inspector.unpack)));
            saved.into_iter().for_each(&mut merge);
        }
        piped.into_iter().for_each(merge);
        merger.add_larger();
        for (path, old) in replaced {
            if !merger.has_all_of(path, old) {
                let problem = "is among the inputs, has crashes that no other input has, and is never overwritten";
                return Err(Error::in_file(path, format!("{problem}; give --output another name, or remove it")));
            }
        }

        let (jobs, unreadable_in_reports) = merger.finish();
        let failed = outcomes.iter().filter_map(|(path, outcome)| Some((*path, outcome.as_ref().err()?)));
        let failed = failed.chain(unusable.iter().map(|(path, error)| (path, error)));
        unreadable.extend(failed.map(|(path, error)| Unreadable::new(path, error.problem())));
        unreadable.extend(unreadable_in_reports);
        let batch = self.batch(groups, unreadable, jobs);
        let mut named_dumps = outcomes.into_iter().filter(|(path, _)| batch.groups.is_empty() && is_named(path));
        let unusable = unusable.into_iter().next().map(|(_, error)| Unusable::File(error));
        let unusable = unusable.or_else(|| named_dumps.find_map(|(_, outcome)| outcome.err()).map(Unusable::EveryDump));
        Ok(Grouped { batch, unusable })
    }

    /// Those of `outputs` that would be read as saved reports, if they were not to be replaced.
    fn reports_among<'a>(&self, outputs: &'a [PathBuf], paths: &[PathBuf]) -> Vec<(&'a PathBuf, Batch)> {
        let among = outputs.iter().filter(|output| is_saved_report_in(output, paths));
        among.filter_map(|path| Some((path, saved::read(path, self.inspector.unpack).ok()??))).collect()
    }

    /// A saved report may be of a release that masked nothing.
    fn mask(&self, group: &mut Group) {
        let Some(secrets) = &self.secrets else { return };
        secrets.mask_report(&mut group.example);
        group.summary.clone_from(&group.example.crash.summary);
        group.places.iter_mut().flat_map(|site| &mut site.text).for_each(|text| secrets.mask_code(text));
    }

    fn batch(&self, groups: Groups, mut unreadable: Vec<Unreadable>, jobs: Vec<Job>) -> Batch {
        unreadable.sort();
        unreadable.dedup();
        let mut groups = groups.finish(&self.baseline);
        groups.iter_mut().for_each(|group| self.mask(group));
        // A saved report keeps the flags of the machine on which its dumps lie.
        for group in groups.iter_mut().filter(|group| group.flags == FileFlags::default()) {
            group.flags.clone_from(&self.flags);
        }
        let baselines: Vec<_> = self.baseline.paths.iter().map(|path| path.display().to_string()).collect();
        Batch { schema: SCHEMA, baseline: baselines.first().cloned(), baselines, groups, unreadable, jobs }
    }
}

fn no_use(path: &Path) -> (PathBuf, Error) {
    let problem = "is neither a dump nor a JSON report; leave it out, or name the folder, where it is passed over";
    (path.to_owned(), Error::in_file(path, problem))
}
