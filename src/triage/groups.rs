//! Collects crashes by signature from any thread. The result does not depend on their order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::family::Family;
use super::{Group, Status, odd};
use crate::report::{Code, Report};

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

#[derive(Default)]
pub struct Groups {
    by_signature: Mutex<BTreeMap<String, (Merit, Group)>>,
    family: Mutex<Family>,
}

impl Groups {
    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, (Merit, Group)>> {
        self.by_signature.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether this crash would become its group's example. Once it would not, it never will.
    pub fn wants_example(&self, report: &Report) -> bool {
        self.lock().get(&report.crash.signature).is_none_or(|(best, _)| Merit::of(report) < *best)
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
        for (signature, (_, group)) in self.lock().iter_mut() {
            group.generations = least.get(signature.as_str()).copied().unwrap_or(0);
        }
    }

    pub fn add(&self, mut added: Group) {
        let merit = Merit::of(&added.example);
        let mut groups = self.lock();
        let Some((best, group)) = groups.get_mut(&added.signature) else {
            groups.insert(added.signature.clone(), (merit, added));
            return;
        };
        group.count = group.count.saturating_add(added.count);
        group.without_dump = group.without_dump.saturating_add(added.without_dump);
        group.generations = group.generations.min(added.generations);
        group.dumps.append(&mut added.dumps);
        if merit < *best {
            (*best, group.example) = (merit, added.example);
        }
    }

    /// Whether the group with that signature has as many crashes, and every file that `other` names.
    pub fn have_all_of(&self, other: &Group) -> bool {
        self.lock().get(&other.signature).is_some_and(|(_, group)| {
            let dumps: BTreeSet<_> = group.dumps.iter().collect();
            group.count >= other.count && other.dumps.iter().all(|dump| dumps.contains(dump))
        })
    }

    pub fn into_vec(self) -> Vec<Group> {
        let groups = self.by_signature.into_inner().unwrap_or_else(PoisonError::into_inner);
        groups.into_values().map(|(_, group)| group).collect()
    }

    /// The groups as a report lists them.
    pub fn finish(self, known: &BTreeSet<String>) -> Vec<Group> {
        let mut groups = self.into_vec();
        for group in &mut groups {
            group.dumps.sort();
            group.status = if known.contains(&group.signature) { Status::Known } else { Status::New };
            group.summary.clone_from(&group.example.crash.summary);
            group.thread.clone_from(&group.example.crash.thread);
            (group.odd, group.frame) = (false, None);
        }
        odd::mark(&mut groups);
        groups.sort_by_cached_key(|group| (!group.odd, group.status, Reverse(group.count), group.summary.clone()));
        groups
    }
}
