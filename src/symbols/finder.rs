//! Finds an image's files, and makes sure that they are the ones that ran.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{env, fs};

use super::dwarf::SplitFiles;
use super::paths::{Sysroot, and_compressed, file_name, open_elf, with_suffix};
use super::{Module, sections};
use crate::bytes::{Bytes, Fields, hex};
use crate::dump::elf::{EM_AMDGPU, ET_CORE, Elf, PT_LOAD, Segment};
use crate::dump::unpack;
use crate::memo::Memo;
use crate::warning::{Code, Warning};

/// Files of one folder that are opened in search of a renamed one.
const FOLDER_ENTRIES: usize = 4096;

/// Where the user says that files are.
#[derive(Clone, Debug, Default)]
pub struct SearchPaths {
    pub exe: Option<PathBuf>,
    pub sysroot: Sysroot,
    pub debug_dirs: Vec<PathBuf>,
    pub source_dirs: Vec<PathBuf>,
}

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
    /// Files that the dump has no ID for, and that turned out not to fit it.
    pub misfits: Vec<PathBuf>,
}

pub fn layout_of(segments: &[Segment]) -> Vec<(u64, u64)> {
    let loads = segments.iter().filter(|segment| segment.kind == PT_LOAD);
    loads.map(|segment| (segment.address, segment.memory_size)).collect()
}

#[derive(Clone, Default)]
pub struct Found {
    pub module: Option<Arc<Module>>,
    pub file: Option<PathBuf>,
    pub debug_file: Option<PathBuf>,
    /// Why the file is missing or in doubt.
    pub warning: Option<Warning>,
}

struct File {
    path: PathBuf,
    elf: Elf,
    build_id: Option<Vec<u8>>,
}

impl File {
    fn has_dwarf(&self) -> bool {
        sections::exists(&self.elf, ".debug_info")
    }

    /// Linkers put the section table last.
    fn is_cut_short(&self) -> bool {
        let (offset, size) = self.elf.section_table_extent();
        offset.saturating_add(size) > self.elf.bytes.len() as u64
    }

    /// A debug file keeps the headers of the code that it lacks.
    fn has_code(&self) -> bool {
        self.elf.sections().len() == 0 || self.is_cut_short() || self.elf.section_named(".text").is_some()
    }
}

/// Serves any number of dumps, and opens and parses each file once.
#[derive(Default)]
pub struct Finder {
    pub paths: SearchPaths,
    files: Memo<PathBuf, Option<File>>,
    folders: Memo<PathBuf, HashMap<Vec<u8>, Vec<PathBuf>>>,
    found: Memo<Wanted, Found>,
    modules: Memo<[Option<PathBuf>; 2], Arc<Module>>,
}

impl Finder {
    pub fn new(paths: SearchPaths) -> Self {
        Self { paths, ..Self::default() }
    }

    fn open(&self, path: &Path) -> Option<&File> {
        fs::metadata(path).ok()?;
        let path = fs::canonicalize(path).ok()?;
        let file = self.files.get_or_init(path.clone(), || {
            let elf = open_elf(&path).filter(|elf| elf.file_type() != ET_CORE)?;
            Some(File { build_id: elf.build_id(), path, elf })
        });
        file.as_ref()
    }

    pub fn open_elf(&self, path: &Path) -> Option<&Elf> {
        Some(&self.open(path)?.elf)
    }

    /// The places where a file of the crashed machine may be, likeliest first.
    pub fn places(&self, path: &Path, dump_folder: &Path, is_program: bool) -> Vec<PathBuf> {
        let mut places: Vec<_> = self.paths.exe.iter().filter(|_| is_program).cloned().collect();
        places.extend(self.paths.sysroot.candidates(path));
        let folders = [dump_folder].into_iter().chain(self.paths.exe.as_deref().and_then(Path::parent));
        for folder in folders.chain(self.paths.debug_dirs.iter().map(PathBuf::as_path)) {
            places.extend(path.file_name().into_iter().flat_map(|name| and_compressed(&folder.join(name))));
        }
        places.push(dump_folder.join(path));
        // A bundle may hold the core at the top of a copy of the machine's files.
        places.extend(Sysroot(Some(dump_folder.to_owned())).resolve(path));
        places
    }

    pub fn find(&self, wanted: &Wanted) -> &Found {
        self.found.get_or_init(wanted.clone(), || self.search(wanted))
    }

    fn search(&self, wanted: &Wanted) -> Found {
        let mut rejected: Option<&File> = None;
        let mut by_name = self.places(&wanted.path, &wanted.dump_folder, wanted.is_program);
        // Where nothing proves a file right, a copy that the user brought is likelier than this machine's own.
        by_name.sort_by_key(|place| wanted.build_id.is_none() && *place == wanted.path && place.is_absolute());
        // --exe may name a GPU code object, which is no other build of the program.
        let is_candidate =
            |file: &&File| file.has_code() && file.elf.machine() != EM_AMDGPU && !wanted.misfits.contains(&file.path);
        let file = by_name.iter().filter_map(|path| self.open(path)).filter(is_candidate).find(|file| {
            let matches = is_the_file(file, wanted);
            rejected = rejected.or((!matches).then_some(file));
            matches
        });
        let by_id = |wanted_kind: fn(&File) -> bool| self.with_build_id(wanted.build_id.as_ref()?, wanted, wanted_kind);
        let file = file.or_else(|| by_id(File::has_code));
        let mut linked = None;
        let debug = match file {
            Some(file) if file.has_dwarf() => None,
            _ => {
                let id = wanted.build_id.as_ref().or(file.and_then(|file| file.build_id.as_ref()));
                linked = file.and_then(|file| self.follow_debug_link(file, wanted));
                linked.and_then(Result::ok).or_else(|| self.with_build_id(id?, wanted, File::has_dwarf))
            }
        };
        let stale_debug = linked.and_then(Result::err).filter(|_| debug.is_none());
        // The user should hear that --exe was passed over, even if the right file turned up.
        let rejected_exe = self
            .paths
            .exe
            .as_ref()
            .and_then(|exe| self.open(exe))
            .zip(rejected)
            .is_some_and(|(exe, rejected)| exe.path == rejected.path);
        let warning = match (file, rejected) {
            (_, Some(rejected)) if file.is_none() || rejected_exe => Some(mismatch(rejected, wanted)),
            (None, _) => Some(missing(wanted)),
            _ if let Some(cut) = [file, debug].into_iter().flatten().find(|file| file.is_cut_short()) => {
                Some(Code::Truncated.warning(format!("{} is cut short; copy it again", cut.path.display())))
            }
            _ if stale_debug.is_some() => stale_debug.map(|stale| debug_mismatch(stale, wanted)),
            (Some(file), _) if wanted.build_id.is_none() => Some(unverified(file, wanted)),
            _ => None,
        };
        let key = [file, debug].map(|file| file.map(|file| file.path.clone()));
        let module = debug.or(file).map(|with_dwarf| {
            self.modules.get_or_init(key.clone(), || Arc::new(self.module(file, with_dwarf, wanted))).clone()
        });
        let [file, debug_file] = key;
        Found { module, file, debug_file, warning }
    }

    fn module(&self, file: Option<&File>, with_dwarf: &File, wanted: &Wanted) -> Module {
        let neighbours = file.into_iter().chain([with_dwarf]).filter_map(|file| file.path.parent().map(Path::to_owned));
        let mut folders: Vec<_> =
            neighbours.chain(self.paths.debug_dirs.iter().cloned()).chain([wanted.dump_folder.clone()]).collect();
        folders.dedup();
        let mut packages: Vec<_> = file.iter().map(|file| with_suffix(&file.path, ".dwp")).collect();
        packages.extend(folders.iter().map(|folder| folder.join(file_name(&wanted.path) + ".dwp")));
        let split = SplitFiles::new(packages, folders, self.paths.sysroot.clone());
        let mut module =
            Module::new(file_name(&wanted.path), file.map(|file| file.elf.clone()), with_dwarf.elf.clone());
        module.set_companions(self.supplement(with_dwarf, wanted), split);
        module
    }

    fn debug_roots(&self) -> Vec<PathBuf> {
        let mut roots = self.paths.debug_dirs.clone();
        roots.extend(self.paths.sysroot.candidates(Path::new("/usr/lib/debug")));
        roots
    }

    /// Looks in build-ID folders and the debuginfod cache, and then at files of any name.
    fn with_build_id(&self, id: &[u8], wanted: &Wanted, wanted_kind: fn(&File) -> bool) -> Option<&File> {
        let digits = hex(id);
        let (head, tail) = digits.split_at_checked(2)?;
        let roots = self.debug_roots().into_iter().chain([wanted.dump_folder.clone()]);
        let entries = roots.map(|root| root.join(".build-id").join(head).join(tail));
        let entries =
            entries.flat_map(|entry| [with_suffix(&entry, ".debug"), entry]).map(|entry| self.inside_sysroot(entry));
        let caches = debuginfod_caches().into_iter().chain(self.paths.debug_dirs.iter().cloned());
        let cached = caches.flat_map(|cache| ["debuginfo", "executable"].map(|kind| cache.join(&digits).join(kind)));
        // A sysroot may hold a library under its soname only.
        let in_sysroot = wanted.path.parent().and_then(|folder| self.paths.sysroot.resolve(folder));
        let with_exe = self.paths.exe.as_ref().and_then(|exe| Some(fs::canonicalize(exe).ok()?.parent()?.to_owned()));
        let folders =
            [&wanted.dump_folder].into_iter().chain(&self.paths.debug_dirs).chain(&with_exe).chain(&in_sysroot);
        let renamed = folders.flat_map(|folder| self.build_ids_in(folder).get(id).cloned().unwrap_or_default());
        let mut files =
            entries.chain(cached).chain(self.paths.exe.clone()).chain(renamed).filter_map(|path| self.open(&path));
        files.find(|file| file.build_id.as_deref() == Some(id) && wanted_kind(file))
    }

    /// Entries of build-ID folders are often absolute links.
    fn inside_sysroot(&self, path: PathBuf) -> PathBuf {
        let inside = self.paths.sysroot.0.as_ref().and_then(|root| path.strip_prefix(root).ok());
        inside.and_then(|inside| self.paths.sysroot.resolve(inside)).unwrap_or(path)
    }

    fn build_ids_in(&self, folder: &Path) -> &HashMap<Vec<u8>, Vec<PathBuf>> {
        self.folders.get_or_init(folder.to_owned(), || {
            let mut paths: Vec<_> = fs::read_dir(folder)
                .into_iter()
                .flatten()
                .flatten()
                .take(FOLDER_ENTRIES)
                .map(|entry| entry.path())
                .collect();
            paths.sort();
            let mut by_id: HashMap<_, Vec<_>> = HashMap::new();
            for path in paths {
                // Linkers put the ID on the first page, so nothing large is unpacked for this.
                let head = unpack::peek(&path, 4096).ok().and_then(|head| Elf::parse(Bytes::from(head)));
                let Some(head) = head.filter(|head| head.file_type() != ET_CORE) else { continue };
                let id = head
                    .build_id()
                    .or_else(|| Elf::parse(Bytes::map(&unpack::open_regular(&path).ok()?).ok()?)?.build_id());
                if let Some(id) = id {
                    by_id.entry(id).or_default().push(path);
                }
            }
            by_id
        })
    }

    /// The error is a file of the right name that belongs to another build.
    fn follow_debug_link(&self, file: &File, wanted: &Wanted) -> Option<Result<&File, &File>> {
        let link = file.elf.contents_of(".gnu_debuglink")?;
        let name = link.c_string_at(0)?;
        let checksum = link.u32_at((name.len() + 1).next_multiple_of(4))?;
        let original = wanted.path.parent()?;
        let mut folders =
            vec![file.path.parent()?.to_owned(), file.path.with_file_name(".debug"), wanted.dump_folder.clone()];
        for root in self.debug_roots() {
            folders.extend([root.join(original.strip_prefix("/").unwrap_or(original)), root]);
        }
        let paths = folders.into_iter().flat_map(|folder| and_compressed(&folder.join(OsStr::from_bytes(name))));
        let mut named = paths.filter_map(|path| self.open(&path)).filter(|debug| debug.has_dwarf()).peekable();
        let first = *named.peek()?;
        let matching = named.find(|debug| match &file.build_id {
            Some(_) => debug.build_id == file.build_id,
            None => crc32fast::hash(&debug.elf.bytes) == checksum,
        });
        Some(matching.ok_or(first))
    }

    /// The file that dwz moved shared entries to, if `debug` needs one.
    fn supplement(&self, debug: &File, wanted: &Wanted) -> Option<Result<Elf, Warning>> {
        let (name, id) = supplement_link(&debug.elf)?;
        let mut paths = self.places(&debug.path.parent()?.join(&name), &wanted.dump_folder, false);
        if let Ok(inside) = name.strip_prefix("/usr/lib/debug") {
            paths.extend(self.debug_roots().into_iter().map(|root| root.join(inside)));
        }
        let has_id =
            |file: &&File| supplement_link(&file.elf).map(|own| own.1).or(file.build_id.clone()) == Some(id.clone());
        let by_name = paths.iter().filter_map(|path| self.open(path)).find(has_id);
        let found = by_name.or_else(|| self.with_build_id(&id, wanted, |_| true));
        Some(found.map(|file| file.elf.clone()).ok_or_else(|| {
            let (owner, name) = (file_name(&wanted.path), name.display());
            Code::MissingFile.warning(format!(
                "{owner}: its dwz file {name} was not found, so names and types are missing; pass --debug-dir"
            ))
        }))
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

fn is_the_file(file: &File, wanted: &Wanted) -> bool {
    file.elf.machine() == wanted.machine
        && match (&wanted.build_id, &wanted.layout) {
            (Some(_), _) => file.build_id == wanted.build_id,
            (None, Some(layout)) => *layout == layout_of(&file.elf.segments()),
            (None, None) => true,
        }
}

fn cure(wanted: &Wanted) -> &'static str {
    if wanted.is_program { "pass it with --exe" } else { "pass --sysroot, or copy it beside the dump" }
}

fn mismatch(file: &File, wanted: &Wanted) -> Warning {
    let id = |id: &Option<Vec<u8>>| id.as_deref().map_or("none".to_owned(), hex);
    let difference = match wanted.build_id {
        Some(_) => format!("its build ID is {}, the dump has {}", id(&file.build_id), id(&wanted.build_id)),
        None => "its segments differ from the dump's".to_owned(),
    };
    let (path, cure) = (file.path.display(), cure(wanted));
    Code::BuildIdMismatch
        .warning(format!("{path} is another build and was not used ({difference}); find the one that ran and {cure}"))
}

fn debug_mismatch(debug: &File, wanted: &Wanted) -> Warning {
    let (path, owner) = (debug.path.display(), file_name(&wanted.path));
    Code::BuildIdMismatch.warning(format!(
        "{path} is of another build of {owner} and was not used; pass the right one's folder with --debug-dir"
    ))
}

fn missing(wanted: &Wanted) -> Warning {
    let id = wanted.build_id.as_deref().map_or(String::new(), |id| format!(" (build ID {})", hex(id)));
    Code::MissingFile.warning(format!("{}{id} was not found; {}", wanted.path.display(), cure(wanted)))
}

fn unverified(file: &File, wanted: &Wanted) -> Warning {
    let why = match file.build_id {
        // patchelf moves it, as in many Python wheels.
        Some(_) if wanted.layout.is_some() => "its build ID is not on its first page, which is all that a core keeps",
        Some(_) => "the dump lacks its build ID, as after a cut or without bit 4 of coredump_filter",
        None => "it has no build ID; if it is yours, link it with -Wl,--build-id",
    };
    Code::UnverifiedFile.warning(format!("{} is used unchecked, since {why}", file.path.display()))
}
