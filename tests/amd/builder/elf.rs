//! The three kinds of file: the kernel's host core, the runtime's GPU core, and the two merged.

use super::{Memory, longs, put, words};

const NOTE: u32 = 4;
const LOAD: u32 = 1;
pub const HOST_THREAD: u32 = 4242;

struct Segment<'a> {
    kind: u32,
    flags: u32,
    address: u64,
    saved: &'a [u8],
    size: usize,
    align: u64,
}

pub fn note(owner: &str, kind: u32, contents: &[u8]) -> Vec<u8> {
    let mut note = words(&[owner.len() as u32 + 1, contents.len() as u32, kind]);
    for part in [format!("{owner}\0").as_bytes(), contents] {
        note.extend(part);
        note.resize(note.len().next_multiple_of(4), 0);
    }
    note
}

fn file(machine: u16, segments: &[Segment<'_>], padded: bool) -> Vec<u8> {
    let mut file = b"\x7fELF\x02\x01\x01".to_vec();
    put(&mut file, 7, [if machine == 224 { 64 } else { 0 }]);
    put(&mut file, 16, [words(&[4 | u32::from(machine) << 16, 1]), longs(&[0, 64, 0])].concat());
    put(&mut file, 48, words(&[0, 64 | 56 << 16, segments.len() as u32, 0]));
    let mut offset = 64 + 56 * segments.len();
    let mut contents = Vec::new();
    for segment in segments {
        let padding = if segment.kind == LOAD { offset.next_multiple_of(16) - offset } else { 0 };
        offset += padding;
        file.extend(words(&[segment.kind, segment.flags]));
        let (saved, size) = (segment.saved.len() as u64, segment.size as u64);
        file.extend(longs(&[offset as u64, segment.address, 0, saved, size, segment.align]));
        contents.extend(vec![0; if padded { padding } else { 0 }]);
        contents.extend(segment.saved);
        offset += segment.saved.len();
    }
    [file, contents].concat()
}

fn notes(bytes: &[u8], align: u64) -> Segment<'_> {
    Segment { kind: NOTE, flags: 0, address: 0, saved: bytes, size: 0, align }
}

fn loads(memory: &Memory, flags: u32, align: u64) -> impl DoubleEndedIterator<Item = Segment<'_>> {
    memory.iter().map(move |(&address, saved)| Segment { kind: LOAD, flags, address, saved, size: saved.len(), align })
}

/// The runtime writes section flags for flags, and exponents for alignments.
fn gpu_loads(memory: &Memory) -> impl DoubleEndedIterator<Item = Segment<'_>> {
    loads(memory, 3, 4)
}

/// One x86-64 thread that has taken SIGABRT.
pub fn host_notes() -> Vec<u8> {
    let mut status = vec![0; 336];
    put(&mut status, 12, [6]);
    put(&mut status, 32, words(&[HOST_THREAD]));
    put(&mut status, 112 + 16 * 8, longs(&[0x40_1000]));
    let mut process = vec![0; 136];
    put(&mut process, 24, words(&[HOST_THREAD]));
    put(&mut process, 56, "./app");
    [note("CORE", 1, &status), note("CORE", 3, &process)].concat()
}

/// Into a pipe, one version of the runtime writes no padding.
pub fn gpu(note: &[u8], memory: &Memory, padded: bool) -> Vec<u8> {
    let mut pages = memory.clone();
    pages.values_mut().for_each(|bytes| bytes.resize(bytes.len().next_multiple_of(4096), 0));
    file(224, &[notes(note, 2)].into_iter().chain(gpu_loads(&pages)).collect::<Vec<_>>(), padded)
}

/// The kernel lists the GPU's mappings but cannot save them.
pub fn host(host_notes: &[u8], host: &Memory, gpu: &Memory) -> Vec<u8> {
    let unsaved = loads(gpu, 6, 4096).map(|segment| Segment { saved: &[], ..segment });
    let segments = [notes(host_notes, 4)].into_iter().chain(unsaved).chain(loads(host, 6, 4096));
    file(62, &segments.collect::<Vec<_>>(), true)
}

pub fn merged(both_notes: &[u8], host: &Memory, gpu: &Memory) -> Vec<u8> {
    let segments = [notes(both_notes, 4)].into_iter().chain(loads(host, 6, 4096)).chain(gpu_loads(gpu).rev());
    file(62, &segments.collect::<Vec<_>>(), true)
}

/// A code object as the loader lays it out.
pub fn load(object: &[u8]) -> Vec<u8> {
    let long = |offset: usize| u64::from_le_bytes(object[offset..offset + 8].try_into().unwrap()) as usize;
    let mut image = Vec::new();
    for header in (0..usize::from(object[56])).map(|index| long(32) + index * 56).filter(|&at| object[at] == 1) {
        let (offset, address, saved, size) =
            (long(header + 8), long(header + 16), long(header + 32), long(header + 40));
        put(&mut image, address, vec![0; size]);
        put(&mut image, address, &object[offset..offset + saved]);
    }
    image
}
