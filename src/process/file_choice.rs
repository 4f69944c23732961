//! Makes an image from the first file that fits the dump, or else from what the dump holds of it.

use std::path::Path;

use super::assurance::{Age, Assurance, Origin};
use super::comparison::compare;
use super::file_copies::FileCopies;
use super::headers::Headers;
use super::held::Held;
use super::{Image, ImageKind, Process, loaded_tables};
use crate::address::Address;
use crate::dump::elf::Segment;
use crate::dump::linux::LinuxCore;
use crate::symbols::{Extent, Found, Module, Refusal, Wanted, layout_of};

pub struct Chooser<'p> {
    pub process: &'p Process,
    pub core: &'p LinuxCore,
    copies: FileCopies<'p>,
}

/// What a dump says of an image before any file is looked at.
pub struct Recorded<'a> {
    pub path: &'a Path,
    pub kind: ImageKind,
    /// Where its first byte was mapped.
    pub start: Address,
    /// Its file had been deleted or replaced, or never had a name.
    pub is_deleted: bool,
}

impl Recorded<'_> {
    pub fn image(&self, bias: u64, segments: &[Segment]) -> Image {
        Image::new(self.path.to_owned(), self.kind, bias, segments.to_vec())
    }
}

impl<'p> Chooser<'p> {
    pub fn new(process: &'p Process, core: &'p LinuxCore) -> Self {
        Self { process, core, copies: FileCopies::new(process, core) }
    }

    pub fn by_headers(&self, recorded: &Recorded<'_>, Headers { segments, bias, build_id }: Headers) -> Image {
        let layout = Some(layout_of(&segments));
        let mut wanted = Wanted { layout, ..self.wanted(recorded, build_id) };
        let (found, assurance) = match self.first_fit(recorded, &mut wanted, |_| Some(bias)) {
            Ok(image) => (image.found, image.assurance),
            Err(found) => {
                let tables = loaded_tables::read(self.process, &segments, bias, self.core.machine, recorded.is_deleted);
                let from_tables = |tables| self.process.finder.with_dumped_file(&wanted, tables, Extent::Tables);
                (tables.map_or(*found, from_tables), Assurance::Proven)
            }
        };
        Image { found, assurance, build_id: wanted.build_id, ..recorded.image(bias, &segments) }
    }

    /// For an image whose headers the dump lacks. `bias_of` places a file, and the error says why there is none.
    pub fn by_fit(
        &self,
        recorded: &Recorded<'_>,
        build_id: Option<Vec<u8>>,
        bias_of: impl Fn(&Module) -> Option<u64>,
    ) -> Result<Image, Box<Found>> {
        self.first_fit(recorded, &mut self.wanted(recorded, build_id), bias_of)
    }

    fn wanted(&self, recorded: &Recorded<'_>, build_id: Option<Vec<u8>>) -> Wanted {
        let refuted = self.process.refuted_files.iter().filter(|(path, _)| path == recorded.path);
        Wanted {
            path: recorded.path.to_owned(),
            machine: self.core.machine,
            build_id,
            layout: None,
            is_program: recorded.kind == ImageKind::Program,
            dump_folder: self.process.dump_folder().to_owned(),
            misfits: refuted.map(|(_, file)| (file.clone(), Refusal::OtherCalls)).collect(),
        }
    }

    fn first_fit(
        &self,
        recorded: &Recorded<'_>,
        wanted: &mut Wanted,
        bias_of: impl Fn(&Module) -> Option<u64>,
    ) -> Result<Image, Box<Found>> {
        let finder = &self.process.finder;
        let image = |wanted: &Wanted, found: Found, is_proven: bool| {
            let module = found.module.clone().ok_or(Refusal::NoCode)?;
            let bias = bias_of(&module).ok_or(Refusal::OtherMappings)?;
            let assurance = match is_proven || wanted.build_id.is_some() {
                true => Assurance::Proven,
                false => {
                    self.assurance(recorded, &module, found.file.as_deref(), bias).ok_or(Refusal::OtherContents)?
                }
            };
            Ok(Image { found, assurance, build_id: wanted.build_id.clone(), ..recorded.image(bias, &module.segments) })
        };
        let from_dump = |wanted: &Wanted, file, is_proven| {
            image(wanted, finder.with_dumped_file(wanted, file, Extent::Whole), is_proven).ok()
        };
        // Whatever has taken its place is in more doubt than the file that `run` saw in use.
        if let Some(image) = self.copies.kept(recorded.start).and_then(|file| from_dump(wanted, file, true)) {
            return Ok(image);
        }
        loop {
            let found = finder.find(wanted).clone();
            let Some(file) = found.file.clone() else {
                let copy = recorded.is_deleted.then(|| self.copies.in_memory(recorded.start)).flatten();
                return copy.and_then(|file| from_dump(wanted, file, false)).ok_or_else(|| found.into());
            };
            match image(wanted, found, false) {
                Ok(image) => return Ok(image),
                Err(why) => wanted.misfits.push((file, why)),
            }
        }
    }

    /// `None` for another build.
    fn assurance(&self, recorded: &Recorded<'_>, module: &Module, path: Option<&Path>, bias: u64) -> Option<Assurance> {
        let file = module.loaded.as_ref()?;
        let comparison = compare(module, file, &Held::of(self.process, &module.segments, bias));
        let is_recorded = |path: &Path| recorded.path.canonicalize().is_ok_and(|recorded| recorded == path);
        let origin = Origin {
            age: path.zip(self.process.dump_paths.first()).map_or(Age::Unknown, |(file, dump)| Age::of(file, dump)),
            is_in_place: !recorded.is_deleted && path.is_some_and(is_recorded),
            has_id: file.build_id().is_some(),
            has_dwarf: module.has_dwarf(),
        };
        Assurance::new(comparison.likeness, &origin).despite(comparison.difference)
    }
}
