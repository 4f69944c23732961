//! Finds the files of any number of images, and parses each file once.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dwarf::SplitFiles;
use super::files::{File, FileCache, SearchPaths};
use super::paths::{file_name, with_suffix};
use super::search::{Search, Wanted};
use super::{Attempt, FileProblem, Module, Purpose, Refusal};
use crate::dump::elf::Elf;
use crate::memo::Memo;

/// The outcome of the search for one image's files.
#[derive(Clone, Default)]
pub struct Found {
    pub module: Option<Arc<Module>>,
    pub file: Option<PathBuf>,
    pub debug_file: Option<PathBuf>,
    pub problem: Option<FileProblem>,
    /// Every place that was tried, in order.
    pub attempts: Arc<[Attempt]>,
}

/// How much of a file a dump holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Whole,
    /// Only some tables of its loaded segments.
    Tables,
}

#[derive(Default)]
pub struct Finder {
    pub paths: SearchPaths,
    cache: FileCache,
    found: Memo<Wanted, Found>,
    /// By the paths of the code and the debug file.
    modules: Memo<[Option<PathBuf>; 2], Arc<Module>>,
}

impl Finder {
    pub fn new(paths: SearchPaths) -> Self {
        Self { paths, ..Self::default() }
    }

    pub fn open_elf(&self, path: &Path) -> Result<&Elf, Refusal> {
        Ok(&self.cache.open(path)?.elf)
    }

    pub fn find(&self, wanted: &Wanted) -> &Found {
        self.found.get_or_init(wanted.clone(), || self.search(wanted))
    }

    fn search(&self, wanted: &Wanted) -> Found {
        let mut search = Search { paths: &self.paths, cache: &self.cache, wanted, attempts: Vec::new() };
        let code = search.code_file();
        let debug = if code.is_some_and(File::has_dwarf) { None } else { search.debug_file(code) };
        let key = [code, debug].map(|file| file.map(|file| file.path.clone()));
        let module = debug.or(code).map(|with_dwarf| {
            let supplement = search.supplement(with_dwarf);
            let module = self.modules.get_or_init(key.clone(), || {
                let loaded = code.map(|code| code.elf.clone());
                let mut module = Module::new(file_name(&wanted.path), loaded, with_dwarf.elf.clone());
                module.set_companions(supplement, self.split_files(code, with_dwarf, wanted));
                Arc::new(module)
            });
            module.clone()
        });
        let [file, debug_file] = key;
        Found { module, file, debug_file, problem: search.problem(code, debug), attempts: search.attempts.into() }
    }

    /// Uses what a dump holds of a file, with any debug file that can be found for it.
    pub fn with_dumped_file(&self, wanted: &Wanted, elf: Elf, extent: Extent) -> Found {
        let mut search = Search { paths: &self.paths, cache: &self.cache, wanted, attempts: Vec::new() };
        let code = File { path: wanted.path.clone(), build_id: elf.build_id(), elf };
        if extent == Extent::Tables {
            // For the record of why no file serves.
            search.code_file();
        }
        search.attempts.push(Attempt { path: code.path.clone(), purpose: Purpose::DumpedCode, refusal: None });
        let debug = if code.has_dwarf() { None } else { search.debug_file(Some(&code)) };
        let with_dwarf = debug.unwrap_or(&code);
        let mut module = Module::new(file_name(&wanted.path), Some(code.elf.clone()), with_dwarf.elf.clone());
        module.set_companions(search.supplement(with_dwarf), self.split_files(Some(&code), with_dwarf, wanted));
        let lacks_nothing = extent == Extent::Whole || debug.is_some() && code.elf.section_named(".eh_frame").is_some();
        Found {
            module: Some(Arc::new(module)),
            file: None,
            debug_file: debug.map(|file| file.path.clone()),
            problem: search.problem(Some(&code).filter(|_| lacks_nothing), debug),
            attempts: search.attempts.into(),
        }
    }

    fn split_files(&self, code: Option<&File>, with_dwarf: &File, wanted: &Wanted) -> SplitFiles {
        let neighbours = code.into_iter().chain([with_dwarf]).filter_map(|file| file.path.parent().map(Path::to_owned));
        let mut folders: Vec<_> =
            neighbours.chain(self.paths.debug_dirs.iter().cloned()).chain([wanted.dump_folder.clone()]).collect();
        folders.dedup();
        let mut packages: Vec<_> = code.iter().map(|file| with_suffix(&file.path, ".dwp")).collect();
        packages.extend(folders.iter().map(|folder| folder.join(file_name(&wanted.path) + ".dwp")));
        SplitFiles::new(packages, folders, self.paths.sysroot.clone())
    }
}
