//! Adds saved reports to the groups, less the crashes that another input has already given.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::groups::Groups;
use super::{Batch, Group, Unreadable};
use crate::error::Result;

pub struct Merger<'a> {
    groups: &'a Groups,
    /// The signature of each dump that was just read, by its real path.
    read_dumps: HashMap<PathBuf, &'a String>,
    /// The groups of reports that are merges themselves, perhaps of the very reports beside them.
    second_hand: Vec<Group>,
    unreadable: Vec<Unreadable>,
    merged: bool,
}

impl<'a> Merger<'a> {
    pub fn new(groups: &'a Groups, read_dumps: impl Iterator<Item = (&'a PathBuf, &'a String)>) -> Self {
        let read_dumps = read_dumps.filter_map(|(path, signature)| Some((fs::canonicalize(path).ok()?, signature)));
        Self {
            groups,
            read_dumps: read_dumps.collect(),
            second_hand: Vec::new(),
            unreadable: Vec::new(),
            merged: false,
        }
    }

    pub fn add(&mut self, path: &Path, report: Result<Option<Batch>>) {
        match report {
            Ok(None) => {}
            Ok(Some(batch)) => {
                self.merged = true;
                self.unreadable.extend(batch.unreadable);
                for group in batch.groups {
                    match () {
                        () if self.dumps_were_read(path, &group) => {}
                        () if batch.merged => self.second_hand.push(group),
                        () => self.groups.add(group),
                    }
                }
            }
            Err(error) => self.unreadable.push(Unreadable::new(path, error.problem())),
        }
    }

    fn dumps_were_read(&self, report: &Path, group: &Group) -> bool {
        let was_read = |place: &Path| {
            fs::canonicalize(place).is_ok_and(|place| self.read_dumps.get(&place) == Some(&&group.signature))
        };
        let beside = |dump: &Path| report.with_file_name(dump.file_name().unwrap_or_default());
        let dumps = group.dumps.iter().map(Path::new).filter(|dump| was_read(dump) || was_read(&beside(dump)));
        !self.read_dumps.is_empty() && dumps.count() as u64 >= group.count
    }

    /// Returns whether there was any report.
    pub fn finish(mut self, unreadable: &mut Vec<Unreadable>) -> bool {
        self.second_hand.retain(|group| !self.groups.have_all_of(group));
        self.second_hand.into_iter().for_each(|group| self.groups.add(group));
        unreadable.extend(self.unreadable);
        self.merged
    }
}
