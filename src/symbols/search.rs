//! The search for one image's files. It records each place that it tries.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::files::{File, FileCache, SearchPaths};
use super::paths::{and_compressed, file_name, has_compressed_name, with_suffix};
use super::{Attempt, DebugInfoProblem, FileProblem, Purpose, Refusal};
use crate::bytes::{Fields, hex};
use crate::dump::elf::{Elf, PT_LOAD, Segment};

/// What a dump tells of one image.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Wanted {
    pub path: PathBuf,
    pub machine: u16,
    pub build_id: Option<Vec<u8>>,
    /// Addresses and sizes of its loadable segments. They expose most rebuilds of a file with no ID.
    pub layout: Option<Vec<(u64, u64)>>,
    pub is_program: bool,
    pub dump_folder: PathBuf,
    /// Files that turned out not to fit the dump, and why.
    pub misfits: Vec<(PathBuf, Refusal)>,
}

pub fn layout_of(segments: &[Segment]) -> Vec<(u64, u64)> {
    let loads = segments.iter().filter(|segment| segment.kind == PT_LOAD);
    loads.map(|segment| (segment.address, segment.memory_size)).collect()
}

pub(super) struct Search<'a> {
    pub paths: &'a SearchPaths,
    pub cache: &'a FileCache,
    pub wanted: &'a Wanted,
    pub attempts: Vec<Attempt>,
}

type Judgement = Result<(), Refusal>;

fn require(condition: bool, refusal: Refusal) -> Judgement {
    if condition { Ok(()) } else { Err(refusal) }
}

fn has_id(file: &File, id: &[u8]) -> Judgement {
    require(file.build_id.as_deref() == Some(id), Refusal::OtherBuildId(file.build_id.clone()))
}

fn serves(file: &File, purpose: Purpose) -> Judgement {
    match purpose {
        Purpose::Code | Purpose::DumpedCode => require(file.has_code(), Refusal::NoCode),
        Purpose::DebugInfo => require(file.has_dwarf(), Refusal::NoDebugInfo),
        Purpose::Supplement | Purpose::Source => Ok(()),
    }
}

impl<'a> Search<'a> {
    /// The first of `places` that holds a file which `judge` accepts.
    fn first(
        &mut self,
        places: impl IntoIterator<Item = PathBuf>,
        purpose: Purpose,
        judge: impl Fn(&File) -> Judgement,
    ) -> Option<&'a File> {
        for path in places {
            let outcome = self.cache.open(&path).and_then(|file| judge(file).map(|()| file));
            let attempt = Attempt { path, purpose, refusal: outcome.as_ref().err().cloned() };
            // Compressed copies are tried in every place, and are worth a mention only where there is one.
            let is_noise = attempt.refusal == Some(Refusal::Absent) && has_compressed_name(&attempt.path);
            if !is_noise && !self.attempts.contains(&attempt) {
                self.attempts.push(attempt);
            }
            if let Ok(file) = outcome {
                return Some(file);
            }
        }
        None
    }

    /// The file that was loaded.
    pub fn code_file(&mut self) -> Option<&'a File> {
        let wanted = self.wanted;
        let mut places = self.paths.places(&wanted.path, &wanted.dump_folder, wanted.is_program);
        // Where nothing proves a file right, a copy that the user brought is likelier than this machine's own.
        places.sort_by_key(|place| wanted.build_id.is_none() && *place == wanted.path && place.is_absolute());
        let by_name = self.first(places, Purpose::Code, |file| is_the_file(file, wanted));
        by_name.or_else(|| self.by_build_id(wanted.build_id.as_ref()?, Purpose::Code))
    }

    /// The separate file with the DWARF that `code` lacks.
    pub fn debug_file(&mut self, code: Option<&File>) -> Option<&'a File> {
        let id = self.wanted.build_id.as_ref().or(code.and_then(|code| code.build_id.as_ref()));
        code.and_then(|code| self.by_debug_link(code)).or_else(|| self.by_build_id(id?, Purpose::DebugInfo))
    }

    /// Looks in build-ID folders and the debuginfod cache, and then at files of any name.
    fn by_build_id(&mut self, id: &[u8], purpose: Purpose) -> Option<&'a File> {
        let (paths, cache, wanted, digits) = (self.paths, self.cache, self.wanted, hex(id));
        let (head, tail) = digits.split_at_checked(2)?;
        let roots = paths.debug_roots().into_iter().chain([wanted.dump_folder.clone()]);
        let entries = roots.map(|root| root.join(".build-id").join(head).join(tail));
        let entries =
            entries.flat_map(|entry| [with_suffix(&entry, ".debug"), entry]).map(|entry| paths.inside_sysroot(entry));
        let caches = debuginfod_caches().into_iter().chain(paths.debug_dirs.iter().cloned());
        let cached = caches.flat_map(|cache| ["debuginfo", "executable"].map(|kind| cache.join(&digits).join(kind)));
        // debuginfod leaves an empty file where its server had none.
        let cached = cached.filter(|path| fs::metadata(path).map_or(true, |file| file.len() > 0));
        // A sysroot may hold a library under its soname only.
        let in_sysroot = wanted.path.parent().and_then(|folder| paths.sysroot.resolve(folder));
        let with_exe = paths.exe.as_ref().and_then(|exe| Some(fs::canonicalize(exe).ok()?.parent()?.to_owned()));
        let folders = [&wanted.dump_folder].into_iter().chain(&paths.debug_dirs).chain(&with_exe).chain(&in_sysroot);
        let renamed = folders.flat_map(|folder| cache.build_ids_in(folder).get(id).cloned().unwrap_or_default());
        // --exe may name any image's file, so it is no other build of those that it does not fit.
        let exe = paths.exe.clone().filter(|exe| cache.open(exe).is_ok_and(|file| has_id(file, id).is_ok()));
        let fits = |file: &File| if purpose == Purpose::Code { is_no_misfit(file, wanted) } else { Ok(()) };
        let places = entries.chain(cached).chain(exe).chain(renamed);
        self.first(places, purpose, |file| serves(file, purpose).and(has_id(file, id)).and(fits(file)))
    }

    fn by_debug_link(&mut self, code: &File) -> Option<&'a File> {
        let link = code.elf.contents_of(".gnu_debuglink")?;
        let name = link.c_string_at(0)?;
        let checksum = link.u32_at((name.len() + 1).next_multiple_of(4))?;
        let original = self.wanted.path.parent()?;
        let mut folders =
            vec![code.path.parent()?.to_owned(), code.path.with_file_name(".debug"), self.wanted.dump_folder.clone()];
        for root in self.paths.debug_roots() {
            folders.extend([root.join(original.strip_prefix("/").unwrap_or(original)), root]);
        }
        let places = folders.into_iter().flat_map(|folder| and_compressed(&folder.join(OsStr::from_bytes(name))));
        self.first(places, Purpose::DebugInfo, |debug| {
            serves(debug, Purpose::DebugInfo)?;
            match &code.build_id {
                Some(id) => has_id(debug, id),
                None => require(crc32fast::hash(&debug.elf.bytes) == checksum, Refusal::OtherChecksum),
            }
        })
    }

    /// The file that dwz moved shared entries to, if `debug` needs one.
    pub fn supplement(&mut self, debug: &File) -> Option<Result<Elf, DebugInfoProblem>> {
        let (name, id) = supplement_link(&debug.elf)?;
        let mut places = self.paths.places(&debug.path.parent()?.join(&name), &self.wanted.dump_folder, false);
        if let Ok(inside) = name.strip_prefix("/usr/lib/debug") {
            places.extend(self.paths.debug_roots().into_iter().map(|root| root.join(inside)));
        }
        let by_name = self.first(places, Purpose::Supplement, |file| {
            let own_id = supplement_link(&file.elf).map(|(_, id)| id).or(file.build_id.clone());
            require(own_id.as_ref() == Some(&id), Refusal::OtherBuildId(own_id))
        });
        let found = by_name.or_else(|| self.by_build_id(&id, Purpose::Supplement));
        let missing = || DebugInfoProblem::MissingSupplement { image: file_name(&self.wanted.path), name };
        Some(found.map(|file| file.elf.clone()).ok_or_else(missing))
    }

    /// The first place that was refused for such a reason.
    fn refused(&self, purpose: Purpose, is_such: fn(&Refusal) -> bool) -> Option<(&Path, &Refusal)> {
        let mut attempts = self.attempts.iter().filter(|attempt| attempt.purpose == purpose);
        attempts
            .find_map(|attempt| Some((attempt.path.as_path(), attempt.refusal.as_ref().filter(|why| is_such(why))?)))
    }

    fn other_build(&self, purpose: Purpose) -> Option<(&'a File, Refusal)> {
        let (path, why) = self.refused(purpose, Refusal::is_other_build)?;
        Some((self.cache.open(path).ok()?, why.clone()))
    }

    /// What the user should hear of the outcome.
    pub fn problem(&self, code: Option<&File>, debug: Option<&File>) -> Option<FileProblem> {
        let Wanted { path, build_id, is_program, .. } = self.wanted.clone();
        // That --exe was passed over matters even if the right file turned up.
        let exe = self.paths.exe.as_ref().and_then(|exe| self.cache.open(exe).ok());
        let matters = |(other, _): &(&File, Refusal)| code.is_none() || exe.is_some_and(|exe| exe.path == other.path);
        if let Some((other, why)) = self.other_build(Purpose::Code).filter(matters) {
            return Some(FileProblem::OtherBuild { path: other.path.clone(), why, wanted_id: build_id, is_program });
        }
        let Some(code) = code else {
            // A barred cache folder says nothing of this file, but a barred path with its name does.
            let barred = self.refused(Purpose::Code, |why| matches!(why, Refusal::Unreachable(_)));
            let barred = barred.filter(|(place, _)| place.file_name() == path.file_name());
            return Some(match self.refused(Purpose::Code, Refusal::is_unreadable).or(barred) {
                Some((path, why)) => FileProblem::Unreadable { path: path.to_owned(), why: why.clone(), is_program },
                None => FileProblem::Missing { path, build_id, is_program },
            });
        };
        if let Some(cut) = [code].into_iter().chain(debug).find(|file| file.is_cut_short()) {
            return Some(FileProblem::CutShort { path: cut.path.clone() });
        }
        if debug.is_none() {
            let image = file_name(&path);
            if let Some((other, _)) = self.other_build(Purpose::DebugInfo) {
                return Some(FileProblem::OtherDebugFile { path: other.path.clone(), image });
            }
            if let Some((path, why)) = self.refused(Purpose::DebugInfo, Refusal::is_unreadable) {
                return Some(FileProblem::UnreadableDebugFile { path: path.to_owned(), why: why.clone(), image });
            }
        }
        None
    }
}

fn is_no_misfit(file: &File, wanted: &Wanted) -> Judgement {
    wanted.misfits.iter().find(|(path, _)| *path == file.path).map_or(Ok(()), |(_, why)| Err(why.clone()))
}

fn is_the_file(file: &File, wanted: &Wanted) -> Judgement {
    // --exe may name a GPU code object, which is no other build of the program.
    require(file.has_code() && !file.elf.is_for_gpu(), Refusal::NoCode)?;
    is_no_misfit(file, wanted)?;
    require(file.elf.machine() == wanted.machine, Refusal::OtherProcessor)?;
    match (&wanted.build_id, &wanted.layout) {
        (Some(id), _) => has_id(file, id),
        (None, Some(layout)) => require(*layout == layout_of(&file.elf.segments()), Refusal::OtherLayout),
        (None, None) => Ok(()),
    }
}

/// The name and ID of a dwz file. In DWARF 5's form, that file itself has one with no name.
fn supplement_link(elf: &Elf) -> Option<(PathBuf, Vec<u8>)> {
    // DWARF 5 has a version and a flag before the name, and a length before the ID.
    let gnu = elf.contents_of(".gnu_debugaltlink").map(|link| (link, 0, 0));
    let (link, before_name, before_id) = gnu.or_else(|| Some((elf.contents_of(".debug_sup")?, 3, 1)))?;
    let name = link.c_string_at(before_name)?;
    Some((OsStr::from_bytes(name).into(), link.get(before_name + name.len() + 1 + before_id..)?.to_vec()))
}

fn debuginfod_caches() -> Vec<PathBuf> {
    let under = |variable: &str, folder: &str| env::var_os(variable).map(|base| Path::new(&base).join(folder));
    let caches = [
        under("DEBUGINFOD_CACHE_PATH", ""),
        under("XDG_CACHE_HOME", "debuginfod_client"),
        under("HOME", ".cache/debuginfod_client"),
        under("HOME", ".debuginfod_client_cache"),
    ];
    caches.into_iter().flatten().collect()
}
