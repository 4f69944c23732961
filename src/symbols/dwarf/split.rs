//! Split DWARF: the `.dwo` and `.dwp` files that hold what a skeleton unit leaves out.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use gimli::{DebugTypeSignature, DwarfPackage, DwoId, SectionId};

use super::type_units::type_of_unit;
use super::{Reader, Unit, load_sections, reader};
use crate::bytes::Bytes;
use crate::symbols::paths::{Sysroot, open_elf};
use crate::symbols::{DebugInfoProblem, Refusal, sections};

#[derive(Default)]
pub struct SplitFiles {
    /// Where the `.dwp` may be.
    packages: Vec<PathBuf>,
    /// Where a `.dwo` may be, other than where it was compiled.
    folders: Vec<PathBuf>,
    sysroot: Sysroot,
    loaded_packages: OnceLock<Vec<DwarfPackage<Reader>>>,
}

impl SplitFiles {
    pub fn new(packages: Vec<PathBuf>, folders: Vec<PathBuf>, sysroot: Sysroot) -> Self {
        Self { packages, folders, sysroot, loaded_packages: OnceLock::new() }
    }

    fn packages(&self) -> &[DwarfPackage<Reader>] {
        let load = |path: &PathBuf| {
            let elf = open_elf(path).ok()?;
            let section = |id: SectionId| {
                let bytes = id.dwo_name().and_then(|name| sections::load(&elf, name).ok());
                Ok::<_, gimli::Error>(reader(bytes.unwrap_or_default()))
            };
            DwarfPackage::load(section, reader(Bytes::default())).ok()
        };
        self.loaded_packages.get_or_init(|| self.packages.iter().filter_map(load).collect())
    }

    pub(super) fn type_unit_sections(
        &self,
        signature: DebugTypeSignature,
        parent: &gimli::Dwarf<Reader>,
    ) -> Option<Arc<gimli::Dwarf<Reader>>> {
        self.packages().iter().find_map(|package| package.find_tu(signature, parent).ok()?).map(Arc::new)
    }

    pub(super) fn packaged_type_units(&self, parent: &gimli::Dwarf<Reader>) -> Vec<Arc<gimli::Dwarf<Reader>>> {
        let rows = self.packages().iter().flat_map(|package| {
            (1..=package.tu_index.unit_count()).map_while(move |row| package.tu_sections(row, parent).ok())
        });
        rows.map(Arc::new).collect()
    }

    /// Replaces a skeleton with its split unit. Any other unit is returned as it is.
    pub(super) fn complete(&self, mut skeleton: Unit, owner: &str) -> Unit {
        let Some(id) = skeleton.raw.dwo_id else { return skeleton };
        let name = skeleton.raw.dwo_name().ok().flatten();
        let name = name.and_then(|name| skeleton.sections.attr_string(&skeleton.raw, name).ok());
        let name = Path::new(OsStr::from_bytes(name.as_deref().unwrap_or_default()));
        let packaged = self.packages().iter().filter_map(|package| package.find_cu(id, &skeleton.sections).ok()?);
        let mut why = None;
        let separate = self.candidates(&skeleton, name).into_iter().filter_map(|path| {
            let load = |elf| load_sections(&elf, SectionId::dwo_name).map_err(Refusal::Unreadable);
            let sections = open_elf(&path).and_then(load);
            why = why.take().or(sections.as_ref().err().filter(|refusal| refusal.is_unreadable()).cloned());
            let mut sections = sections.ok()?;
            sections.make_dwo(&skeleton.sections);
            Some(sections)
        });
        let Some(mut unit) = packaged.chain(separate).find_map(|sections| unit_with_id(sections, id)) else {
            let (image, name) = (owner.to_owned(), name.to_owned());
            skeleton.problem = Some(DebugInfoProblem::MissingSplitFile { image, name, why });
            return skeleton;
        };
        unit.raw.copy_relocated_attributes(&skeleton.raw);
        unit.raw.line_program = skeleton.raw.line_program;
        unit.raw.comp_dir = skeleton.raw.comp_dir;
        unit.line_sections = skeleton.sections;
        unit
    }

    fn candidates(&self, skeleton: &Unit, name: &Path) -> Vec<PathBuf> {
        let compiled_in = OsStr::from_bytes(skeleton.raw.comp_dir.as_deref().unwrap_or_default());
        let mut paths = self.sysroot.candidates(&Path::new(compiled_in).join(name));
        for folder in &self.folders {
            paths.push(folder.join(name));
            paths.extend(name.file_name().map(|file| folder.join(file)));
        }
        paths
    }
}

fn unit_with_id(sections: gimli::Dwarf<Reader>, id: DwoId) -> Option<Unit> {
    let sections = Arc::new(sections);
    let headers = sections.units().map_while(Result::ok).filter(|header| type_of_unit(header).is_none());
    headers.filter_map(|header| Unit::new(sections.clone(), header).ok()).find(|unit| unit.raw.dwo_id == Some(id))
}
