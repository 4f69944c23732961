//! The dead process: one or two dumps joined with their files.

mod assurance;
mod binding;
mod comparison;
mod file_choice;
mod file_copies;
mod gpu;
mod headers;
mod held;
mod host_images;
mod image;
mod jit;
pub mod link_map;
mod listed_images;
mod loaded_tables;
mod pointers;
mod recorded;
mod runtime;
mod startup;
mod thread;
mod thread_id;
mod thread_set;
mod tls;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use assurance::Assurance;
pub use binding::Bound;
pub use comparison::Difference;
pub use gpu::{DwarfDialect, GpuThreads, LaneId, LaunchShape, Storage};
pub use image::{Image, ImageKind};
pub use recorded::Recorded;
pub use runtime::Runtime;
pub use startup::command_line;
pub use thread::{Thread, ThreadState};
pub use thread_id::ThreadId;
pub use thread_set::ThreadSet;

use crate::address::Address;
use crate::bytes::text;
use crate::dump::linux::LinuxCore;
use crate::dump::memory::{MemoryMap, gather};
use crate::dump::{Damage, Dump, GpuDump};
use crate::error::{Error, Result};
use crate::limits;
use crate::range_map::RangeMap;
use crate::symbols::{Finder, Unverified};
use jit::JitCode;
use startup::Startup;

pub struct Process {
    /// The host core comes first.
    pub dump_paths: Vec<PathBuf>,
    pub host: Option<LinuxCore>,
    pub gpu: Option<Arc<dyn GpuThreads>>,
    pub record: Option<Box<Recorded>>,
    pub memory: MemoryMap,
    /// Kept apart because the host reserves the same addresses, in larger regions.
    device_memory: MemoryMap,
    /// All but JIT objects, which only `image_at` finds.
    pub images: Vec<Image>,
    image_ranges: RangeMap<usize>,
    jit_code: OnceLock<JitCode>,
    startup: OnceLock<Option<Startup>>,
    environment: OnceLock<Vec<String>>,
    /// Files that the stacks show to be other builds, each after the recorded path that it was tried for.
    refuted_files: Vec<(PathBuf, PathBuf)>,
    pub finder: Arc<Finder>,
    /// What is wrong with the dumps. It does not change once they are open.
    pub damage: Vec<Damage>,
}

impl Process {
    fn empty(dump_paths: Vec<PathBuf>, finder: Arc<Finder>) -> Self {
        Self {
            dump_paths,
            host: None,
            gpu: None,
            record: None,
            memory: MemoryMap::default(),
            device_memory: MemoryMap::default(),
            images: Vec::new(),
            image_ranges: RangeMap::from_iter([]),
            jit_code: OnceLock::new(),
            startup: OnceLock::new(),
            environment: OnceLock::new(),
            refuted_files: Vec::new(),
            finder,
            damage: Vec::new(),
        }
    }

    /// The host's side and all memory, and the GPU's part that is still to be attached.
    pub fn new(mut dumps: Vec<Dump>, finder: Arc<Finder>) -> Result<(Self, Option<GpuDump>)> {
        dumps.sort_by_key(|dump| dump.host.is_none());
        check_pair(&dumps)?;
        let mut process = Self::empty(dumps.iter().map(|dump| dump.path.clone()).collect(), finder);
        let mut gpu = None;
        for dump in dumps {
            let memory = if dump.host.is_some() { &mut process.memory } else { &mut process.device_memory };
            *memory = MemoryMap::new(dump.regions);
            process.damage.extend(dump.damage);
            process.host = process.host.or(dump.host);
            gpu = dump.gpu.or(gpu);
        }
        process.add_images(host_images::find(&process));
        Ok((process, gpu))
    }

    /// Weighs how far the stacks disagree with images, which go by their index. It must precede the GPU's images.
    /// Returns whether a file was refused, and the images were found anew.
    pub fn reconsider(&mut self, differences: Vec<(usize, Difference)>) -> bool {
        let refuted = self.refuted_files.len();
        for (index, difference) in differences {
            let image = &mut self.images[index];
            match (image.assurance.despite(difference), &image.found.file) {
                (Some(assurance), _) => image.assurance = assurance,
                (None, Some(file)) => self.refuted_files.push((image.path.clone(), file.clone())),
                (None, None) => image.assurance = Assurance::Doubtful(Unverified::Differs),
            }
            image.note_doubt();
        }
        if self.refuted_files.len() == refuted {
            return false;
        }
        (self.images, self.image_ranges, self.jit_code) = (Vec::new(), RangeMap::from_iter([]), OnceLock::new());
        self.add_images(host_images::find(self));
        true
    }

    pub fn add_images(&mut self, images: Vec<Image>) {
        if images.is_empty() {
            return;
        }
        self.images.extend(images);
        let ranges = self
            .images
            .iter()
            .enumerate()
            .flat_map(|(index, image)| image.ranges.iter().map(move |range| (range.clone(), index)));
        self.image_ranges = ranges.collect();
    }

    pub fn dump_folder(&self) -> &Path {
        let folder = self.dump_paths.first().and_then(|path| path.parent());
        folder.filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    pub fn image_at(&self, address: Address) -> Option<&Image> {
        let mapped = self.mapped_image_at(address);
        let is_known = mapped.is_some_and(|image| image.kind == ImageKind::Gpu || image.is_code(address));
        if is_known || !self.memory.region_at(address).is_some_and(|region| region.executable) {
            return mapped;
        }
        // A compiler may also put its code in a static buffer.
        self.jit_code.get_or_init(|| JitCode::find(self)).image_at(self, address).or(mapped)
    }

    fn mapped_image_at(&self, address: Address) -> Option<&Image> {
        self.image_ranges.get(address.0).map(|&index| &self.images[index])
    }

    pub fn program(&self) -> Option<&Image> {
        self.images.iter().find(|image| image.kind == ImageKind::Program)
    }

    /// The known bytes from `address` on: the dumps', or a file's where they cannot have changed.
    pub fn bytes_from(&self, address: Address) -> Option<&[u8]> {
        self.device_memory.saved_from(address).or_else(|| self.memory.saved_from(address)).or_else(|| {
            let image = self.mapped_image_at(address)?;
            let made_writable =
                image.kind != ImageKind::Gpu && self.memory.region_at(address).is_some_and(|region| region.writable);
            image.module().filter(|_| !made_writable)?.constant_bytes(image.linked(address))
        })
    }

    pub fn read(&self, address: Address, buffer: &mut [u8]) -> bool {
        gather(address, buffer, |address| self.bytes_from(address)) == buffer.len()
    }

    pub fn read_array<const N: usize>(&self, address: Address) -> Option<[u8; N]> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).then_some(bytes)
    }

    pub fn read_vec(&self, address: Address, size: usize) -> Option<Vec<u8>> {
        let mut bytes = vec![0; size];
        self.read(address, &mut bytes).then_some(bytes)
    }

    /// As many of `size` bytes as are there.
    pub fn read_up_to(&self, address: Address, size: usize) -> Vec<u8> {
        let mut bytes = vec![0; size];
        let length = gather(address, &mut bytes, |address| self.bytes_from(address));
        bytes.truncate(length);
        bytes
    }

    pub fn read_u32(&self, address: Address) -> Option<u32> {
        self.read_array(address).map(u32::from_le_bytes)
    }

    /// Only from a GPU dump's own memory.
    pub fn read_device_u32(&self, address: Address) -> Option<u32> {
        self.device_memory.saved_from(address)?.first_chunk().copied().map(u32::from_le_bytes)
    }

    pub fn read_address(&self, address: Address) -> Option<Address> {
        self.read_array(address).map(u64::from_le_bytes).map(Address)
    }

    /// A string, if its end is there too.
    pub fn read_c_string(&self, address: Address) -> Option<Vec<u8>> {
        self.read_string_up_to(limits::STRING_BYTES, address).filter(|string| string.len() < limits::STRING_BYTES)
    }

    /// Text for people, of which the start is better than nothing.
    pub fn read_message(&self, address: Address) -> Option<String> {
        let string = self.read_string_up_to(limits::STRING_BYTES, address)?;
        Some(text(&string) + if string.len() < limits::STRING_BYTES { "" } else { "…" })
    }

    pub fn read_string_up_to(&self, limit: usize, address: Address) -> Option<Vec<u8>> {
        let mut string = Vec::new();
        while string.len() < limit {
            let run = self.bytes_from(address.plus(string.len() as u64)).filter(|run| !run.is_empty())?;
            let run = &run[..run.len().min(limit - string.len())];
            let end = memchr::memchr(0, run);
            string.extend(&run[..end.unwrap_or(run.len())]);
            if end.is_some() {
                break;
            }
        }
        Some(string)
    }

    /// The regions of both dumps.
    pub fn all_memory(&self) -> impl Iterator<Item = &crate::dump::memory::Region> {
        self.device_memory.regions().iter().chain(self.memory.regions())
    }

    /// Whether the host could have run code at `address`.
    pub fn is_code(&self, address: Address) -> bool {
        match self.memory.region_at(address) {
            Some(region) => region.executable,
            // gcore leaves out mappings that the files can supply.
            None => self.image_at(address).is_some_and(|image| image.is_code(address)),
        }
    }

    /// Where a symbol of the program or a library was loaded.
    pub fn symbol_address(&self, name: &str, among: impl Fn(&Image) -> bool) -> Option<Address> {
        let mut images = self.images.iter().filter(|image| among(image));
        images.find_map(|image| Some(image.loaded(image.module()?.symbols().named(name)?.address())))
    }
}

fn check_pair(dumps: &[Dump]) -> Result<()> {
    match dumps {
        [_] => Ok(()),
        [first, second] if first.host.is_some() && second.host.is_none() => Ok(()),
        [first, second] => {
            let kind = if first.host.is_some() { "a host core" } else { "a GPU dump" };
            let other = first.path.display();
            let problem =
                format!("is {kind}, and so is {other}; name one host core and its GPU dump, or use `cudacore batch`");
            Err(Error::in_file(&second.path, problem))
        }
        _ => Err(Error::new("name one dump, or a host core and its GPU dump")),
    }
}
