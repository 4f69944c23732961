//! Collects crashes by signature from any thread. The result does not depend on their order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::baseline::Baseline;
use super::family::Family;
use super::{Group, Site, Status, odd};
use crate::report::signature::{RestingPlace, was_interrupted};
use crate::report::{Code, Report, Role, Worker};

/// The least is the best example: the one that tells most, and then the first by name.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Merit(Reverse<[bool; 5]>, Vec<String>);

impl Merit {
    /// It reads only what an outline has too.
    pub fn of(report: &Report) -> Self {
        let has_line = report.crash.location.as_ref().is_some_and(|place| place.line.is_some());
        let whole = !report.warnings.iter().any(|warning| warning.code == Code::Truncated.name());
        let (has_threads, dumps) = (!report.threads.is_empty(), report.dumps.len());
        Self(Reverse([has_threads, dumps > 0, has_line, whole, dumps > 1]), report.dumps.clone())
    }
}

/// Each place keeps an example until the baseline has said which of them are new.
type Parts = Vec<(Merit, Group)>;

#[derive(Default)]
pub struct Groups {
    by_signature: Mutex<BTreeMap<String, Parts>>,
    family: Mutex<Family>,
}

impl Groups {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Parts>> {
        self.by_signature.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether this crash would become its group's example. Once it would not, it never will.
    pub fn wants_example(&self, report: &Report) -> bool {
        let groups = self.lock();
        let part = groups.get(&report.crash.signature).and_then(|parts| Some(&parts[part_for(report, parts)?]));
        part.is_none_or(|(best, _)| Merit::of(report) < *best)
    }

    /// `parent` is the PID of the process's parent.
    pub fn add_dump(&self, report: Report, parent: Option<u32>) {
        self.family.lock().unwrap_or_else(PoisonError::into_inner).add(&report, parent);
        self.add(Group::of(report));
    }

    /// For when all dumps are added, and no saved report is.
    pub fn count_generations(&self) {
        let (family, mut least) = (self.family.lock().unwrap_or_else(PoisonError::into_inner), BTreeMap::new());
        for (signature, count) in family.generations() {
            least.entry(signature).and_modify(|least| *least = count.min(*least)).or_insert(count);
        }
        for (_, group) in self.lock().values_mut().flatten() {
            group.generations = least.get(group.signature.as_str()).copied().unwrap_or(0);
        }
    }

    pub fn add(&self, added: Group) {
        let (merit, mut groups) = (Merit::of(&added.example), self.lock());
        let parts = groups.entry(added.signature.clone()).or_default();
        let Some((best, group)) = part_for(&added.example, parts).map(|index| &mut parts[index]) else {
            return parts.push((merit, added));
        };
        let other = if merit < *best { mem::replace(group, added) } else { added };
        *best = merit.min(best.clone());
        absorb(group, other);
    }

    /// Whether the group with that signature has as many crashes, and every file that `other` names.
    pub fn have_all_of(&self, other: &Group) -> bool {
        self.lock().get(&other.signature).is_some_and(|parts| {
            let dumps: BTreeSet<_> = parts.iter().flat_map(|(_, part)| &part.dumps).collect();
            let count = parts.iter().fold(0, |sum, (_, part)| part.count.saturating_add(sum));
            count >= other.count && other.dumps.iter().all(|dump| dumps.contains(dump))
        })
    }

    fn into_parts(self) -> impl Iterator<Item = Parts> {
        self.by_signature.into_inner().unwrap_or_else(PoisonError::into_inner).into_values()
    }

    /// One for each signature and place.
    pub fn into_vec(self) -> Vec<Group> {
        self.into_parts().flatten().map(|(_, group)| group).collect()
    }

    /// The groups as a report lists them.
    pub fn finish(self, baseline: &Baseline) -> Vec<Group> {
        let mut groups: Vec<_> = self.into_parts().filter_map(|parts| joined(parts, baseline)).collect();
        join_ranks_without_gpu_dump(&mut groups);
        for group in &mut groups {
            group.dumps.sort();
            group.ranks.sort_unstable();
            group.ranks.dedup();
            baseline.judge(group);
            group.summary.clone_from(&group.example.crash.summary);
            group.thread.clone_from(&group.example.crash.thread);
            (group.odd, group.frame) = (false, None);
        }
        odd::mark(&mut groups);
        groups.sort_by_cached_key(|group| {
            (
                !group.odd,
                group.status,
                group.example.worker() == Some(Worker::Idle),
                Reverse(group.count),
                group.summary.clone(),
            )
        });
        odd::put_first_failure_first(&mut groups);
        groups
    }
}

fn part_for(report: &Report, parts: &Parts) -> Option<usize> {
    let key = |report| Site::of(report).map(|site| (site.line, site.words(), site.wording));
    let wanted = key(report);
    parts.iter().position(|(_, part)| key(&part.example) == wanted)
}

fn joined(mut parts: Parts, baseline: &Baseline) -> Option<Group> {
    parts.sort_by_cached_key(|(merit, part)| {
        let site = Site::of(&part.example);
        let status = site.as_ref().map_or(Status::Known, |site| baseline.status_of(&part.signature, site));
        (status, merit.clone(), site.map(|site| (site.line, site.text, site.wording)))
    });
    let mut parts = parts.into_iter().map(|(_, part)| part);
    let mut group = parts.next()?;
    parts.for_each(|other| absorb(&mut group, other));
    Some(group)
}

/// A driver does not always write the dump that it is asked for, and the hang must have the same groups on every run.
/// So a Python rank that waits for its GPU joins those at the same line, if they agree on their kernels.
fn join_ranks_without_gpu_dump(groups: &mut Vec<Group>) {
    let line = |group: &Group| {
        let main = group.example.python_thread().filter(|_| was_interrupted(&group.example.crash))?;
        main.frames.iter().find(|frame| frame.role == Role::GpuCall)?;
        Some(RestingPlace::of(main)?.key)
    };
    let lacks_dump = |group: &mut Group| group.example.crash.gpu.is_none() && line(group).is_some();
    for lone in groups.extract_if(.., lacks_dump).collect::<Vec<_>>() {
        let wanted = line(&lone);
        let mut peers = groups.iter_mut().filter(|group| group.example.crash.gpu.is_some() && line(group) == wanted);
        match (peers.next(), peers.next()) {
            (Some(only), None) => absorb(only, lone),
            _ => groups.push(lone),
        }
    }
}

/// Adds all but the example.
fn absorb(group: &mut Group, mut other: Group) {
    group.count = group.count.saturating_add(other.count);
    group.without_dump = group.without_dump.saturating_add(other.without_dump);
    group.generations = group.generations.min(other.generations);
    // The longer list stays where it is, or a batch would take quadratic time.
    if other.dumps.len() > group.dumps.len() {
        mem::swap(&mut group.dumps, &mut other.dumps);
    }
    group.dumps.append(&mut other.dumps);
    group.ranks.append(&mut other.ranks);
    group.places.append(&mut other.places);
    // Of equal places the one that is quoted and has most dumps comes first, and stays.
    group.places.sort_by_cached_key(|site| {
        let (file, line) = site.position();
        let order = (Reverse(site.words()), Reverse(site.dumps.len()), site.dumps.clone());
        (file.map(str::to_owned), line, Reverse(site.wording.clone()), order, site.file.clone(), site.text.clone())
    });
    group.places.dedup_by(|later, first| later.may_be(first));
}
