//! Lists the code objects that were loaded, and finds the file of each.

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
use crate::symbols::{Found, Module, bundle};
use crate::warning::{Code, Warning};

/// A process with more code objects gets the full search only for those that hold a wave.
const FEW_OBJECTS: usize = 8;

pub fn images(process: &Process) -> Vec<Image> {
    let Some(gpu) = &process.amd else { return Vec::new() };
    warn_of_gaps(process, gpu);
    let name = |address: Address| process.read_c_string(address).map(|name| text(&name));
    let listed = link_map::entries(process, gpu.snapshot.debug).into_iter();
    let listed: BTreeMap<_, _> = listed.map(|entry| (Address(entry.bias), name(entry.name))).collect();
    // A PC can lie just past the last instruction.
    let pcs: BTreeSet<_> = gpu.waves.iter().map(|wave| wave.pc.minus(1)).collect();
    let in_use: BTreeSet<_> = pcs.iter().filter_map(|pc| Some(*listed.range(..=pc).next_back()?.0)).collect();
    let image = |start: Address, name: Option<String>, thorough: bool| {
        let uri = name.as_deref().and_then(Uri::parse);
        let name = name.unwrap_or_else(|| format!("unlisted@{start}"));
        Search { process, gpu, start, name, uri, thorough }.image()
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

fn warn_of_gaps(process: &Process, gpu: &AmdGpu) {
    let mut pointers = gpu.snapshot.queues.iter().map(|queue| queue.save_area).chain([gpu.snapshot.debug]);
    let is_mapped =
        |address: Address| process.memory.region_at(address).is_some() || process.bytes_from(address).is_some();
    if process.host.is_none() {
        let waves = if gpu.absent_areas > 0 { "the waves' registers, " } else { "" };
        let list = if is_mapped(gpu.snapshot.debug) { "" } else { "the list of code objects and " };
        let message = format!(
            "this is only the GPU's part of the process; name the host core too, which has {waves}{list}the host threads"
        );
        process.warnings.add(Code::MissingHostCore, message);
    } else if process.dump_paths.len() > 1 && !pointers.any(is_mapped) {
        let message =
            "the host core lacks the memory that the GPU dump points to, so they may be of different processes";
        process.warnings.add(Code::UnrelatedDumps, message);
    } else if gpu.absent_areas > 0 {
        let message = "the saved waves of some GPU queues are not in the dump; check that coredump_filter keeps \
                       anonymous memory, and that `ulimit -c` cut nothing off";
        process.warnings.add(Code::Truncated, message);
    }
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
}

impl Search<'_> {
    fn image(&self) -> Image {
        let loaded = Loaded::at(self.process, self.start);
        let mut rejected = None;
        let named = self.named().find(|candidate| {
            let fits = self.agrees(candidate) != Some(false) && !self.is_stale_host_file(candidate);
            rejected = rejected.take().or(candidate.file.clone().filter(|_| !fits));
            fits
        });
        let chosen = match named {
            Some(named) if named.has_dwarf() || !self.thorough => Some(named),
            None if !self.thorough => None,
            // The file that was loaded may be a stripped copy of the one that the user has.
            _ => self.by_contents().filter(|found| found.has_dwarf() || named.is_none()).or(named),
        };
        let warning = match &chosen {
            Some(candidate) => self.doubt(candidate),
            None => Some(self.failure(rejected)),
        };
        let from_memory = || loaded.as_ref().filter(|_| self.thorough)?.to_file();
        let is_whole = chosen.is_some();
        let (elf, file) = chosen.map_or_else(|| (from_memory(), None), |chosen| (Some(chosen.elf), chosen.file));
        let segments = elf.as_ref().map(Elf::segments).or(loaded.map(|loaded| loaded.segments)).unwrap_or_default();
        let build_id = elf.as_ref().and_then(Elf::build_id);
        let module =
            elf.map(|elf| Arc::new(Module::new(file_name(Path::new(&self.name)), is_whole.then(|| elf.clone()), elf)));
        let found = Found { module, file, warning, ..Found::default() };
        let mut image =
            Image { build_id, found, ..Image::new(self.name.clone().into(), ImageKind::Gpu, self.start.0, segments) };
        if image.ranges.is_empty() {
            image.ranges.extend(self.likely_extent());
        }
        image
    }

    /// With no headers, the waves just above its start are taken to be in it, so that its warning is shown.
    fn likely_extent(&self) -> Option<Range<u64>> {
        const PADDING: u64 = 4 << 12;
        const LARGE_OBJECT: u64 = 256 << 20;
        let size = self.uri.as_ref().and_then(|uri| uri.size).unwrap_or(LARGE_OBJECT).saturating_add(PADDING);
        let pcs = self.gpu.waves.iter().map(|wave| wave.pc.0).filter(|pc| pc.wrapping_sub(self.start.0) < size);
        Some(self.start.0..self.thorough.then(|| pcs.max())??.saturating_add(4))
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
        Some(self.process.finder.open_elf(candidate.file.as_ref()?)?.build_id()? == *wanted)
    }

    fn is_stale_host_file(&self, candidate: &Candidate) -> bool {
        self.host_file_agrees(candidate) == Some(false)
    }

    fn open(&self, path: PathBuf) -> Option<(PathBuf, Bytes)> {
        let elf = self.process.finder.open_elf(&path).map(|elf| elf.bytes.clone());
        let bytes = elf.or_else(|| Bytes::map(&unpack::open_regular(&path).ok()?).ok())?;
        Some((path, bytes))
    }

    /// The places where the file in its URI may be now.
    fn files(&self) -> Vec<PathBuf> {
        let by_name = self.path().map(|path| self.process.finder.places(path, self.process.dump_folder(), false));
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

    fn doubt(&self, candidate: &Candidate) -> Option<Warning> {
        let path = candidate.file.as_ref()?.display();
        let is_checked = self.agrees(candidate).or_else(|| self.host_file_agrees(candidate)).is_some();
        let message = format!("the GPU code in {path} is used unchecked, since the dump lacks the code that ran");
        (!is_checked).then(|| Code::UnverifiedFile.warning(message))
    }

    fn failure(&self, rejected: Option<PathBuf>) -> Warning {
        let name = &self.name;
        let offered = self.process.finder.paths.exe.clone().and_then(|exe| self.open(exe));
        let offered =
            offered.filter(|(_, bytes)| self.thorough && bundle::code_objects(bytes.clone()).next().is_some());
        match rejected.or(offered.map(|offered| offered.0)) {
            Some(path) => Code::BuildIdMismatch.warning(format!(
                "{} does not hold the GPU code that ran as {name}, and was not used; pass the build that ran with --exe",
                path.display()
            )),
            None => Code::MissingFile.warning(format!(
                "the GPU code {name} was not found; pass its program, library or code object with --exe"
            )),
        }
    }
}
