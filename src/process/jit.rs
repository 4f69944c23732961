//! Code that JIT compilers have registered for debuggers, in lists that `__jit_debug_descriptor` heads.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use super::{Image, ImageKind, Process};
use crate::address::{Address, Linked};
use crate::bytes::Fields;
use crate::dump::elf::{self, Elf, PT_LOAD, Section, Segment};
use crate::limits;
use crate::range_map::RangeMap;
use crate::symbols::{Found, placed_module, placed_segments};

/// All objects have one name, since their order and addresses change from run to run.
const NAME: &str = "[jit]";
/// Of one image's variables, in search of a descriptor that has no symbol.
const SEARCHED_DATA: usize = 16 << 20;

pub struct JitCode {
    objects: Vec<Object>,
    code: RangeMap<usize>,
}

/// An ELF file in the process's memory.
struct Object {
    start: Address,
    size: u64,
    image: OnceLock<Option<Image>>,
}

impl JitCode {
    pub fn find(process: &Process) -> Self {
        let mut seen = HashSet::new();
        let mut objects = Vec::new();
        let images = process.images.iter().filter(|image| image.kind != ImageKind::Gpu && !image.is_runtime());
        for descriptor in images.flat_map(|image| descriptors(process, image)) {
            let mut next = process.read_address(descriptor.plus(16));
            while let Some(entry) = next.filter(|&entry| seen.len() < limits::JIT_OBJECTS && seen.insert(entry)) {
                let Some([following, _previous, start, size]) = words(process, entry) else { break };
                objects.push(Object { start: Address(start), size, image: OnceLock::new() });
                next = Some(Address(following));
            }
        }
        let mut room = limits::JIT_SECTION_TABLES;
        let sections = objects.iter().enumerate().flat_map(|(index, object)| {
            object.segments(process, &mut room).unwrap_or_default().into_iter().map(move |segment| (segment, index))
        });
        let code = sections.filter(|(segment, _)| segment.executable());
        let code = code.map(|(code, index)| (code.address..code.address.saturating_add(code.memory_size), index));
        Self { code: code.collect(), objects }
    }

    /// Where code was replaced and not unregistered, the newer object counts, which comes first in its list.
    pub fn image_at(&self, process: &Process, address: Address) -> Option<&Image> {
        let object = &self.objects[*self.code.all_at(address.0).map(|(_, index)| index).min()?];
        object.image.get_or_init(|| object.read(process)).as_ref()
    }
}

impl Object {
    /// It only glances at memory, so that a snapshot keeps no object that has no frame.
    fn segments(&self, process: &Process, room: &mut u64) -> Option<Vec<Segment>> {
        let header = Elf::parse(process.memory.glance(self.start, elf::HEADER_SIZE as u64)?)?;
        let (offset, size) = header.section_table_extent();
        if header.machine() != process.host.as_ref()?.machine || offset.checked_add(size)? > self.size {
            return None;
        }
        *room = room.checked_sub(size)?;
        Some(placed_segments(Section::table(&process.memory.glance(self.start.plus(offset), size)?)))
    }

    fn read(&self, process: &Process) -> Option<Image> {
        let module = placed_module(NAME.to_owned(), Elf::parse(process.memory.part(self.start, self.size)?)?)?;
        let image = Image::new(NAME.into(), ImageKind::Jit, 0, module.segments.clone());
        Some(Image { found: Found { module: Some(Arc::new(module)), ..Found::default() }, ..image })
    }
}

fn words<const N: usize>(process: &Process, start: Address) -> Option<[u64; N]> {
    let bytes = process.memory.part(start, N as u64 * 8)?;
    Some(std::array::from_fn(|index| bytes.u64_at(index * 8).unwrap_or_default()))
}

/// Each copy of a compiler has its own. It is known by its shape, since its symbol is often hidden or stripped.
fn descriptors(process: &Process, image: &Image) -> Vec<Address> {
    let symbol = image.module().and_then(|module| module.symbols().named("__jit_debug_descriptor"));
    let mut found = Vec::from_iter(symbol.map(|symbol| image.loaded(symbol.address())));
    let data = image.segments.iter().filter(|segment| segment.kind == PT_LOAD && segment.writable());
    for segment in data {
        let start = image.loaded(Linked(segment.address));
        let runs = process.memory.runs(start..start.plus(segment.file_size)).into_iter().filter(|run| run.writable);
        let places = runs.flat_map(|run| {
            let offsets = ((run.start.0.wrapping_neg() % 8) as usize..run.bytes.len().min(SEARCHED_DATA)).step_by(8);
            let is_head = |&offset: &usize| heads_a_list(process, &run.bytes[offset..]) == Some(true);
            offsets.filter(is_head).map(|offset| run.start.plus(offset as u64)).collect::<Vec<_>>()
        });
        found.extend(places);
    }
    found
}

/// Whether these are version 1, an action, any entry, and a first entry with an ELF file.
fn heads_a_list(process: &Process, bytes: &[u8]) -> Option<bool> {
    if bytes.u32_at(0)? != 1 || bytes.u32_at(4)? > 2 {
        return None;
    }
    let first = process.memory.glance(Address(bytes.u64_at(16)?), 32)?;
    Some(first.u64_at(8)? == 0 && *process.memory.glance(Address(first.u64_at(16)?), 4)? == *elf::MAGIC)
}
