//! Decides which host core goes with which GPU dump. Thread IDs repeat across containers, so a match is not enough.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::bytes::Bytes;
use crate::dump::elf::{Elf, PT_NOTE};
use crate::dump::unpack::{self, UnpackOptions};
use crate::dump::{Dump, HostOutline};
use crate::symbols::paths::file_name;

/// The kernel writes the notes first. This much holds those of about a thousand threads.
const NOTES_SIZE: u64 = 16 << 20;
const FIRST_READ: u64 = 256 << 10;
const PACKED: [&str; 4] = ["zst", "gz", "xz", "lz4"];

/// A core that could be the host's side of a GPU dump.
pub struct Candidate<'a> {
    path: &'a PathBuf,
    host: HostOutline,
}

impl<'a> Candidate<'a> {
    /// Unpacks no more of the core than its notes, if they come first.
    pub fn read(path: &'a PathBuf, options: UnpackOptions) -> Option<Self> {
        let from_head = |size: u64| {
            let head = Bytes::from(unpack::peek(path, size).ok()?);
            let segments = Elf::parse(head.clone())?.segments();
            let notes = segments.iter().filter(|segment| segment.kind == PT_NOTE);
            Some((notes.map(|segment| segment.offset.saturating_add(segment.file_size)).max()?, head))
        };
        let head = match from_head(FIRST_READ) {
            Some((end, head)) if end <= FIRST_READ => Some(head),
            Some((end, _)) if end <= NOTES_SIZE => from_head(end).map(|(_, head)| head),
            _ => None,
        };
        let dump = match head {
            Some(bytes) => Dump::parse(path, bytes.into()),
            None => Dump::open(path, options),
        };
        // A merged core has its GPU's side already.
        let dump = dump.ok().filter(|dump| dump.gpu.is_none())?;
        let mut host = dump.host?;
        if let Some(signal) = host.signal.filter(|_| !host.written_by_debugger) {
            // A GPU's runtime ends the process with `abort`. A core of any fault is a crash of its own.
            if [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP].contains(&signal.number) {
                return None;
            }
            // So is an `abort` by any thread but the one that the GPU dump names.
            if signal.code == Some(libc::SI_TKILL) {
                host.threads.truncate(1);
            }
        }
        Some(Self { path, host: HostOutline::new(host, &dump.regions) })
    }

    fn fits(&self, dump: &Dump) -> bool {
        let is_named_after =
            |pid: u32| words(&dump.path).contains(&pid.to_string()) || are_twins(self.path, &dump.path);
        dump.gpu.as_ref().is_some_and(|gpu| gpu.fits(&self.host, is_named_after))
    }
}

/// The one core that `gpu` fits, or of several the one that lies nearest.
pub fn core_for<'a>(gpu: &Dump, candidates: &[Candidate<'a>]) -> Option<&'a PathBuf> {
    nearest(&gpu.path, candidates.iter().filter(|candidate| candidate.fits(gpu)).map(|candidate| candidate.path))
}

/// Each GPU dump's core.
pub type Pairs<'a> = BTreeMap<&'a PathBuf, &'a PathBuf>;

/// Gives a core that several GPU dumps claim to the nearest, or to none.
pub fn settle<'a>(claims: &Pairs<'a>) -> Pairs<'a> {
    let mut claimants: BTreeMap<_, Vec<_>> = BTreeMap::new();
    claims.iter().for_each(|(&gpu, &core)| claimants.entry(core).or_default().push(gpu));
    claimants.into_iter().filter_map(|(core, gpus)| Some((nearest(core, gpus.into_iter())?, core))).collect()
}

fn nearest<'a>(path: &Path, others: impl Iterator<Item = &'a PathBuf>) -> Option<&'a PathBuf> {
    let mut ranked: Vec<_> = others.map(|other| (nearness(path, other), other)).collect();
    ranked.sort();
    match ranked[..] {
        [.., (second, _), (first, _)] if first == second => None,
        _ => Some(ranked.last()?.1),
    }
}

/// Shared folders count most, then lying side by side, then names: `rank3.core` and `rank3.nvcudmp` share a word.
fn nearness(a: &Path, b: &Path) -> (usize, bool, bool, usize) {
    let shared_folders = a.iter().zip(b).take_while(|(a, b)| a == b).count();
    (shared_folders, a.parent() == b.parent(), are_twins(a, b), words(a).intersection(&words(b)).count())
}

/// ROCm's runtime names its dump as the kernel names the core, and adds `.gpu`.
fn are_twins(a: &Path, b: &Path) -> bool {
    let unpacked = |path: &Path| match path.extension() {
        Some(extension) if PACKED.iter().any(|&known| known == extension) => path.with_extension(""),
        _ => path.to_owned(),
    };
    let (a, b) = (unpacked(a), unpacked(b));
    a.with_added_extension("gpu") == b || b.with_added_extension("gpu") == a
}

/// The parts of a file's name, less those that only say what kind of file it is.
fn words(path: &Path) -> BTreeSet<String> {
    let is_kind = |word: &&str| *word == "core" || PACKED.contains(word);
    file_name(path).split(['.', '-', '_']).filter(|word| !is_kind(word)).map(str::to_owned).collect()
}
