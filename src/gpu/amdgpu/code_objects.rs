//! Lists the code objects that were loaded, and finds the file of each.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::loaded::{self, Loaded};
use super::uri::Uri;
use crate::address::Address;
use crate::bytes::{Bytes, text};
use crate::dump::amdgpu::AmdGpu;
use crate::dump::elf::Elf;
use crate::dump::unpack;
use crate::process::{Image, ImageKind, Process, link_map};
use crate::range_map::RangeMap;
use crate::symbols::paths::file_name;
use crate::symbols::{Attempt, FileProblem, Found, Module, Purpose, Refusal, Unverified, bundle};

/// A process with more code objects gets the full search only for those that hold a wave.
const FEW_OBJECTS: usize = 8;

pub fn images(process: &Process, gpu: &AmdGpu) -> Vec<Image> {
    let name = |address: Address| process.read_c_string(address).map(|name| text(&name));
    let listed = link_map::entries(process, gpu.snapshot.debug).into_iter();
    let listed: BTreeMap<_, _> = listed.map(|entry| (Address(entry.bias), name(entry.name))).collect();
    // A PC can lie just past the last instruction.
    let pcs: BTreeSet<_> = gpu.waves.iter().map(|wave| wave.pc.minus(1)).collect();
    let in_use: BTreeSet<_> = pcs.iter().filter_map(|pc| Some(*listed.range(..=pc).next_back()?.0)).collect();
    let image = |start: Address, name: Option<String>, thorough: bool| {
        let uri = name.as_deref().and_then(Uri::parse);
        let name = name.unwrap_or_else(|| format!("unlisted@{start}"));
        Search { process, gpu, start, name, uri, thorough, refused: RefCell::default() }.image()
    };
    let few = listed.len() <= FEW_OBJECTS;
    let mut images: Vec<_> =
        listed.into_iter().map(|(start, name)| image(start, name, few || in_use.contains(&start))).collect();

    let covered: RangeMap<()> =
        images.iter().flat_map(|image| &image.ranges).map(|range| (range.clone(), ())).collect();
    let unlisted = match process.host {
        None if images.is_empty() && pcs.is_empty() => Loaded::all(process),
        _ => Loaded::holding(process, pcs.iter().copied().filter(|pc| covered.get(pc.0).is_none())),
    };
    let few = unlisted.len() <= FEW_OBJECTS;
    images.extend(unlisted.iter().map(|loaded| image(loaded.start, None, few || !pcs.is_empty())));
    images
}

/// A code object that may be the one that was loaded.
struct Candidate {
    elf: Elf,
    /// The file that holds it, unless it lies in the dump.
    file: Option<PathBuf>,
}

impl Candidate {
    fn has_dwarf(&self) -> bool {
        self.elf.section_named(".debug_info").is_some()
    }
}

struct Search<'p> {
    process: &'p Process,
    gpu: &'p AmdGpu,
    start: Address,
    name: String,
    uri: Option<Uri>,
    thorough: bool,
    refused: RefCell<Vec<Attempt>>,
}

impl Search<'_> {
    fn image(&self) -> Image {
        let loaded = Loaded::at(self.process, self.start);
        let named = self.named().find(|candidate| {
            let fits = self.agrees(candidate) != Some(false) && !self.is_stale_host_file(candidate);
            candidate.file.iter().filter(|_| !fits).for_each(|path| self.refuse(path, Refusal::OtherCode));
            fits
        });
        let by_name = self.refused.borrow().clone();
        let chosen = match named {
            Some(named) if named.has_dwarf() || !self.thorough => Some(named),
            None if !self.thorough => None,
            // The file that was loaded may be a stripped copy of the one that the user has.
            _ => self.by_contents().filter(|found| found.has_dwarf() || named.is_none()).or(named),
        };
        let problem = match &chosen {
            Some(candidate) => self.doubt(candidate),
            None => Some(self.failure(&by_name)),
        };
        let from_memory = || loaded.as_ref().filter(|_| self.thorough)?.to_file();
        let is_whole = chosen.is_some();
        let (elf, file) = chosen.map_or_else(|| (from_memory(), None), |chosen| (Some(chosen.elf), chosen.file));
        let segments = elf.as_ref().map(Elf::segments).or(loaded.map(|loaded| loaded.segments)).unwrap_or_default();
        let build_id = elf.as_ref().and_then(Elf::build_id);
        let module =
            elf.map(|elf| Arc::new(Module::new(file_name(Path::new(&self.name)), is_whole.then(|| elf.clone()), elf)));
        let used = file.clone().map(|path| Attempt { path, purpose: Purpose::Code, refusal: None });
        let attempts = self.refused.take().into_iter().chain(used).collect();
        let found = Found { module, file, debug_file: None, problem, attempts };
        let mut image =
            Image { build_id, found, ..Image::new(self.name.clone().into(), ImageKind::Gpu, self.start.0, segments) };
        if image.ranges.is_empty() {
            image.ranges.extend(self.likely_extent());
        }
        image
    }

    /// With no headers, the waves just above its start are taken to be in it, so that its problem is reported.
    fn likely_extent(&self) -> Option<Range<u64>> {
        const PADDING: u64 = 4 << 12;
        const LARGE_OBJECT: u64 = 256 << 20;
        let size = self.uri.as_ref().and_then(|uri| uri.size).unwrap_or(LARGE_OBJECT).saturating_add(PADDING);
        let pcs = self.gpu.waves.iter().map(|wave| wave.pc.0).filter(|pc| pc.wrapping_sub(self.start.0) < size);
        Some(self.start.0..pcs.max().filter(|_| self.thorough)?.saturating_add(4))
    }

    fn agrees(&self, candidate: &Candidate) -> Option<bool> {
        Loaded::agrees_with(self.process, self.start, &candidate.elf, self.thorough)
    }

    fn path(&self) -> Option<&Path> {
        self.uri.as_ref()?.file.as_deref()
    }

    fn host_image(&self) -> Option<&Image> {
        self.process.images.iter().find(|image| Some(image.path.as_path()) == self.path())
    }

    /// Whether its file has the build ID that the host core records, if both have one.
    fn host_file_agrees(&self, candidate: &Candidate) -> Option<bool> {
        let wanted = self.host_image()?.build_id.as_ref()?;
        Some(self.process.finder.open_elf(candidate.file.as_ref()?).ok()?.build_id()? == *wanted)
    }

    fn is_stale_host_file(&self, candidate: &Candidate) -> bool {
        self.host_file_agrees(candidate) == Some(false)
    }

    fn refuse(&self, path: &Path, why: Refusal) {
        let attempt = Attempt { path: path.to_owned(), purpose: Purpose::Code, refusal: Some(why) };
        if !self.refused.borrow().contains(&attempt) {
            self.refused.borrow_mut().push(attempt);
        }
    }

    /// An offload bundle need not be an ELF file.
    fn open(&self, path: PathBuf) -> Option<(PathBuf, Bytes)> {
        let bytes = match self.process.finder.open_elf(&path) {
            Ok(elf) => Ok(elf.bytes.clone()),
            Err(Refusal::NotElf | Refusal::CoreDump) => {
                unpack::open_regular(&path).and_then(|file| Bytes::map(&file)).map_err(Refusal::from)
            }
            Err(why) => Err(why),
        };
        let bytes = bytes.map_err(|why| self.refuse(&path, why)).ok()?;
        Some((path, bytes))
    }

    /// The places where the file in its URI may be now.
    fn files(&self) -> Vec<PathBuf> {
        let by_name = self.path().map(|path| self.process.finder.paths.places(path, self.process.dump_folder(), false));
        let by_build_id = self.host_image().and_then(|image| image.found.file.clone());
        by_build_id.into_iter().chain(by_name.unwrap_or_default()).collect()
    }

    /// What its URI points to.
    fn named(&self) -> impl Iterator<Item = Candidate> {
        let (offset, size) = self.uri.as_ref().map_or((0, None), |uri| (uri.offset, uri.size));
        let in_memory = size.filter(|_| self.path().is_none()).and_then(|size| {
            let copied = || loaded::copy(self.process, Address(offset), size).map(Bytes::from);
            self.process.memory.part(Address(offset), size).or_else(|| self.thorough.then(copied)?)
        });
        let in_files = self.files().into_iter().filter_map(move |path| {
            let (path, bytes) = self.open(path)?;
            Some((Some(path), size.map_or(Some(bytes.part_up_to(offset, u64::MAX)), |size| bytes.part(offset, size))?))
        });
        in_memory.map(|bytes| (None, bytes)).into_iter().chain(in_files).filter_map(|(file, bytes)| {
            Some(Candidate { elf: Elf::parse(bytes.clone()).and(bundle::code_objects(bytes).next())?, file })
        })
    }

    /// Looks through whole files: `--exe`, the one in its URI, the program, and then the program's libraries.
    fn by_contents(&self) -> Option<Candidate> {
        let from_file = self.path().is_some();
        let host_images = self.process.images.iter().filter(|image| !from_file && !image.is_runtime());
        let paths = self.process.finder.paths.exe.clone().into_iter().chain(self.files());
        let files = paths.chain(host_images.filter_map(|image| image.found.file.clone()));
        let mut unverified: Vec<Candidate> = Vec::new();
        for (path, bytes) in files.filter_map(|path| self.open(path)) {
            for elf in bundle::code_objects(bytes) {
                let candidate = Candidate { elf, file: Some(path.clone()) };
                let is_new = || unverified.iter().all(|known| *known.elf.bytes != *candidate.elf.bytes);
                match self.agrees(&candidate) {
                    _ if self.is_stale_host_file(&candidate) => break,
                    Some(true) => return Some(candidate),
                    None if unverified.len() < 2 && self.could_be(&candidate.elf) && is_new() => {
                        unverified.push(candidate)
                    }
                    _ => {}
                }
            }
        }
        unverified.pop().filter(|_| unverified.is_empty())
    }

    /// With none of its memory in the dump, only its size and processor can tell.
    fn could_be(&self, elf: &Elf) -> bool {
        let size = self.uri.as_ref().and_then(|uri| uri.size);
        size.is_none_or(|size| size == elf.bytes.len() as u64)
            && self.gpu.snapshot.devices.iter().any(|device| device.runs(elf))
    }

    fn doubt(&self, candidate: &Candidate) -> Option<FileProblem> {
        let path = candidate.file.clone()?;
        let is_checked = self.agrees(candidate).or_else(|| self.host_file_agrees(candidate)).is_some();
        (!is_checked).then_some(FileProblem::Unverified { path, why: Unverified::GpuCodeNotInDump })
    }

    /// `by_name` are the refused places that its URI leads to.
    fn failure(&self, by_name: &[Attempt]) -> FileProblem {
        let name = self.name.clone();
        let other = by_name.iter().find(|attempt| attempt.refusal == Some(Refusal::OtherCode));
        let offered = self.process.finder.paths.exe.clone().and_then(|exe| self.open(exe));
        let offered =
            offered.filter(|(_, bytes)| self.thorough && bundle::code_objects(bytes.clone()).next().is_some());
        if let Some(path) = other.map(|attempt| attempt.path.clone()).or(offered.map(|(path, _)| path)) {
            self.refuse(&path, Refusal::OtherCode);
            return FileProblem::OtherGpuCode { path, name };
        }
        let unreadable = by_name.iter().find_map(|attempt| {
            let why = attempt.refusal.clone().filter(Refusal::is_unreadable)?;
            Some(FileProblem::Unreadable { path: attempt.path.clone(), why, is_program: true })
        });
        unreadable.unwrap_or(FileProblem::MissingGpuCode { name })
    }
}
