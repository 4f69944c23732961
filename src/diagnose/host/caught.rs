//! A thread's list of caught C++ exceptions. `std::terminate` puts an uncaught one on it too.

use crate::address::Address;
use crate::dump::elf::PT_TLS;
use crate::process::{ImageKind, Process, Thread};

/// Words of a thread-local block that are looked at.
const TLS_WORDS: u64 = 8192;
/// The size of a C++ runtime's own block.
const RUNTIME_TLS_WORDS: u64 = 4;
const MOST_NESTED: usize = 64;

/// The thrown object follows the unwinder's header.
const HEADER_SIZE: u64 = 32;
const CATCHER_IN_HEADER: u64 = 24;
/// How far before that header the runtime keeps these.
const NEXT: u64 = 48;
const HOLDERS: u64 = 40;
const LANDING_PAD: u64 = 16;

#[derive(Clone, Copy)]
pub struct Caught {
    pub object: Address,
    /// The stack pointer of the last frame that caught it, if any did.
    pub catcher: Option<Address>,
    /// The `catch` blocks that have it, with `std::terminate` as one.
    pub holders: i32,
    next: Address,
}

/// The latest comes first. The list's head is a thread-local with no symbol in a stripped library.
pub fn list(thread: Thread<'_>) -> Vec<Caught> {
    let process = thread.process;
    let holders = process.images.iter().filter(|image| image.is_cpp_runtime() || image.kind == ImageKind::Program);
    let named = holders.filter_map(|image| Some((thread.tls_block(image)?, image.segment(PT_TLS)?.memory_size / 8)));
    let unnamed = thread.unnamed_tls_blocks().into_iter().map(|block| (block, RUNTIME_TLS_WORDS));
    let mut places = named
        .chain(unnamed)
        .flat_map(|(block, words)| (0..words.min(TLS_WORDS)).map(move |index| block.plus(index * 8)));
    let latest = places.find_map(|place| read(process, process.read_address(place)?));
    std::iter::successors(latest, |caught| read(process, caught.next)).take(MOST_NESTED).collect()
}

fn read(process: &Process, exception: Address) -> Option<Caught> {
    // For libstdc++ and libc++abi: the vendor, where the header is, and where a rethrown exception names the first.
    [(b"GNUCC++", 80, 0), (b"CLNGC++", 96, 8)].into_iter().find_map(|(vendor, header, original)| {
        let header = exception.plus(header);
        let object = match process.read_address(header)?.0.to_be_bytes().strip_prefix(vendor)? {
            [0] => header.plus(HEADER_SIZE),
            _ => process.read_address(exception.plus(original))?,
        };
        let has_landed = process.read_address(header.minus(LANDING_PAD))?.0 != 0;
        Some(Caught {
            object,
            catcher: process.read_address(header.plus(CATCHER_IN_HEADER)).filter(|_| has_landed),
            holders: process.read_u32(header.minus(HOLDERS))? as i32,
            next: process.read_address(header.minus(NEXT))?,
        })
    })
}
