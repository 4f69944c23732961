//! The ELF files of this machine, and the places where those of the crashed one may be.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::paths::{Sysroot, and_compressed, look_up, open_elf};
use super::{Refusal, sections};
use crate::bytes::Bytes;
use crate::dump::elf::{ET_CORE, Elf};
use crate::dump::unpack;
use crate::memo::Memo;

/// Files of one folder that are opened in search of a renamed one.
const FOLDER_ENTRIES: usize = 4096;

/// Where the user says that files are.
#[derive(Clone, Debug, Default)]
pub struct SearchPaths {
    pub exe: Option<PathBuf>,
    pub sysroot: Sysroot,
    pub debug_dirs: Vec<PathBuf>,
    pub source_dirs: Vec<PathBuf>,
    /// Installed packages that are the user's own.
    pub own: Vec<PathBuf>,
}

impl SearchPaths {
    /// The places where a file of the crashed machine may be, likeliest first.
    pub fn places(&self, path: &Path, dump_folder: &Path, is_program: bool) -> Vec<PathBuf> {
        let mut places: Vec<_> = self.exe.iter().filter(|_| is_program).cloned().collect();
        places.extend(self.sysroot.candidates(path));
        let folders = [dump_folder].into_iter().chain(self.exe.as_deref().and_then(Path::parent));
        for folder in folders.chain(self.debug_dirs.iter().map(PathBuf::as_path)) {
            places.extend(path.file_name().into_iter().flat_map(|name| and_compressed(&folder.join(name))));
        }
        places.push(dump_folder.join(path));
        // A bundle may hold the core at the top of a copy of the machine's files.
        places.extend(Sysroot(Some(dump_folder.to_owned())).resolve(path));
        places
    }

    pub(super) fn debug_roots(&self) -> Vec<PathBuf> {
        let mut roots = self.debug_dirs.clone();
        roots.extend(self.sysroot.candidates(Path::new("/usr/lib/debug")));
        roots
    }

    /// Entries of build-ID folders are often absolute links.
    pub(super) fn inside_sysroot(&self, path: PathBuf) -> PathBuf {
        let inside = self.sysroot.0.as_ref().and_then(|root| path.strip_prefix(root).ok());
        inside.and_then(|inside| self.sysroot.resolve(inside)).unwrap_or(path)
    }
}

pub(super) struct File {
    pub path: PathBuf,
    pub elf: Elf,
    pub build_id: Option<Vec<u8>>,
}

impl File {
    pub fn has_dwarf(&self) -> bool {
        sections::exists(&self.elf, ".debug_info")
    }

    /// Linkers put the section table last.
    pub fn is_cut_short(&self) -> bool {
        let (offset, size) = self.elf.section_table_extent();
        offset.saturating_add(size) > self.elf.bytes.len() as u64
    }

    /// A debug file keeps the headers of the code that it lacks.
    pub fn has_code(&self) -> bool {
        self.elf.sections().len() == 0 || self.is_cut_short() || self.elf.section_named(".text").is_some()
    }
}

/// Opens each file and lists each folder once.
#[derive(Default)]
pub(super) struct FileCache {
    files: Memo<PathBuf, Result<File, Refusal>>,
    folders: Memo<PathBuf, HashMap<Vec<u8>, Vec<PathBuf>>>,
}

impl FileCache {
    pub fn open(&self, path: &Path) -> Result<&File, Refusal> {
        // Most paths lead nowhere, and one system call tells that.
        look_up(path)?;
        let path = fs::canonicalize(path)?;
        let file = self.files.get_or_init(path.clone(), || {
            let elf = open_elf(&path)?;
            if elf.file_type() == ET_CORE {
                return Err(Refusal::CoreDump);
            }
            Ok(File { build_id: elf.build_id(), path, elf })
        });
        file.as_ref().map_err(Refusal::clone)
    }

    pub fn build_ids_in(&self, folder: &Path) -> &HashMap<Vec<u8>, Vec<PathBuf>> {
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
}
