//! Where a source file may be, and which links may be followed to it.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use crate::symbols::paths::look_up;
use crate::symbols::{Refusal, SearchPaths};

/// How much a candidate's path says for it, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathMatch {
    /// It ends with all that the build itself called the file, such as `vendor/src/utils.c`.
    Whole,
    /// It ends with less, but may be in a copy of one of those folders.
    Part,
    /// It is a namesake in another folder.
    Other,
}

pub struct Candidate {
    pub path: PathBuf,
    pub path_match: PathMatch,
    /// The real path of the searched folder, which no link may leave.
    confined_to: Option<PathBuf>,
}

impl Candidate {
    /// The path without links.
    pub fn resolve(&self) -> Result<PathBuf, Refusal> {
        look_up(&self.path)?;
        let real = self.path.canonicalize()?;
        match &self.confined_to {
            Some(folder) if !real.starts_with(folder) => Err(Refusal::OutsideFolder),
            _ => Ok(real),
        }
    }
}

pub struct RecordedPath<'a> {
    path: &'a Path,
    /// The names after the last `..`.
    names: Vec<Component<'a>>,
    /// How many of the last names tell the file from others of its project.
    telling_names: usize,
    /// Where the compiler ran, if the file is below it.
    build_folder: Option<PathBuf>,
}

impl<'a> RecordedPath<'a> {
    /// `compiled_in` is empty where the debug info does not have it.
    pub fn new(path: &'a Path, compiled_in: &str) -> Self {
        let mut names: Vec<_> =
            path.components().rev().take_while(|part| matches!(part, Component::Normal(_))).collect();
        names.reverse();
        let build: Vec<_> = Path::new(compiled_in).components().filter(|part| *part != Component::CurDir).collect();
        let shared = path.components().zip(&build).take_while(|(ours, theirs)| ours == *theirs).count();
        let telling_names = (path.components().count() - shared).min(names.len());
        let is_below = !compiled_in.is_empty() && shared == build.len();
        Self { path, names, telling_names, build_folder: is_below.then(|| real_path(Path::new(compiled_in))) }
    }

    /// Ever shorter tails under each source folder, then the path itself, then its tails near the dump.
    /// Those whose path says more come first.
    pub fn candidates(&self, paths: &SearchPaths, dump_folder: &Path) -> Vec<Candidate> {
        let given = paths.source_dirs.iter().flat_map(|folder| self.tails_under(folder, PathMatch::Part));
        let in_sysroot = paths.sysroot.resolve(self.path).map(|path| Candidate {
            path,
            path_match: PathMatch::Whole,
            confined_to: paths.sysroot.0.as_deref().map(real_path),
        });
        let searched = paths.source_dirs.iter().chain(&paths.sysroot.0).map(PathBuf::as_path).chain([dump_folder]);
        // Nobody has said that the dump's folder is one of the project's.
        let if_shorter = if self.build_folder.is_some() { PathMatch::Other } else { PathMatch::Part };
        let near_dump = self.tails_under(dump_folder, if_shorter);
        // `-ffile-prefix-map=$ROOT=.` makes `./src/a.c` look as if it lay below the build's own folder.
        let from_root = self
            .tails_under(Path::new("."), PathMatch::Other)
            .into_iter()
            .filter(|it| self.path.is_relative() && it.path_match == PathMatch::Whole);
        let mut candidates: Vec<_> =
            given.chain(in_sysroot).chain([self.in_place(searched)]).chain(near_dump).chain(from_root).collect();
        candidates.sort_by_key(|candidate| candidate.path_match);
        let mut seen = HashSet::new();
        candidates.retain(|candidate| seen.insert((candidate.path.clone(), candidate.confined_to.clone())));
        candidates
    }

    /// The recorded path may lead through links, as home folders do, but not out of a searched folder that it enters.
    fn in_place<'p>(&self, searched: impl Iterator<Item = &'p Path>) -> Candidate {
        let confined_to = if self.path.is_relative() {
            Some(real_path(Path::new(".")))
        } else {
            let entered: Vec<_> = self.path.ancestors().skip(1).map(real_path).collect();
            searched.map(real_path).find(|folder| entered.contains(folder))
        };
        Candidate { path: self.path.to_owned(), path_match: PathMatch::Whole, confined_to }
    }

    fn tails_under(&self, folder: &Path, if_shorter: PathMatch) -> Vec<Candidate> {
        let real_folder = real_path(folder);
        let telling: PathBuf = self.names[self.names.len() - self.telling_names..].iter().collect();
        // In the top folder of the project, a shorter tail is another of its files.
        let is_top = Some(&real_folder) == self.build_folder.as_ref()
            || self.build_folder.is_some() && telling.iter().next().is_some_and(|first| folder.join(first).is_dir());
        let if_shorter = if is_top { PathMatch::Other } else { if_shorter };
        let candidate = |skipped: usize| {
            let tail: PathBuf = self.names[skipped..].iter().collect();
            let path_match = if real_folder.join(&tail).ends_with(&telling) { PathMatch::Whole } else { if_shorter };
            Candidate { path: folder.join(tail), path_match, confined_to: Some(real_folder.clone()) }
        };
        (0..self.names.len()).map(candidate).collect()
    }
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}
