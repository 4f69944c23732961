//! Where a host thread keeps an image's thread-local variables.

use super::{Image, ImageKind, Process, Thread, ThreadState, link_map};
use crate::address::Address;
use crate::dump::elf::PT_TLS;
use crate::isa::TlsLayout;
use crate::limits;

impl Thread<'_> {
    pub(super) fn thread_pointer(self) -> Option<Address> {
        let ThreadState::Host(thread, cpu) = self.state else { return None };
        thread.thread_pointer.or_else(|| listed_thread_pointer(self.process, thread.tid, cpu.tls))
    }

    pub fn tls_block(self, image: &Image) -> Option<Address> {
        let ThreadState::Host(_, cpu) = self.state else { return None };
        let (process, pointer) = (self.process, self.thread_pointer()?);
        let segment = image.segment(PT_TLS)?;
        let align = segment.align.max(1);
        if image.kind == ImageKind::Program {
            // The ABI fixes the program's block next to the thread pointer.
            return Some(match cpu.tls {
                TlsLayout::Below => {
                    let end = segment.address.checked_add(segment.memory_size)?.checked_next_multiple_of(align)?;
                    pointer.minus(end - segment.address)
                }
                TlsLayout::Above => pointer.plus(16u64.checked_next_multiple_of(align)?),
            });
        }
        let block = match loaded_module(process, image)? {
            Module::Glibc { id, entry } => match glibc_field(process, entry, "l_tls_offset") {
                Some(offset @ 1..0xffff_ffff) if cpu.tls == TlsLayout::Below => pointer.minus(offset),
                Some(offset @ 1..0xffff_ffff) => pointer.plus(offset),
                _ => glibc_block(process, pointer, cpu.tls, id)
                    .filter(|_| knows_module(process, pointer, cpu.tls, id) == Some(true))?,
            },
            Module::Musl { id } => {
                let vector = if cpu.tls == TlsLayout::Below { pointer.plus(8) } else { pointer.minus(8) };
                process.read_address(process.read_address(vector)?.plus(id * 8))?
            }
        };
        // A thread that never used the block has none.
        (block.0 != 0 && block.0 != u64::MAX).then_some(block)
    }

    /// All blocks of a glibc thread. Without the C library's file, their images are not known.
    pub fn unnamed_tls_blocks(self) -> Vec<Address> {
        const MOST_BLOCKS: u64 = 1024;
        let ThreadState::Host(thread, cpu) = self.state else { return Vec::new() };
        (1..MOST_BLOCKS).map_while(|id| glibc_block(self.process, thread.thread_pointer?, cpu.tls, id)).collect()
    }
}

/// The number by which the loader knows an image's thread-locals.
pub(super) fn module_number(process: &Process, image: &Image) -> Option<u64> {
    if image.kind == ImageKind::Program {
        return Some(1);
    }
    loaded_module(process, image).map(|(Module::Glibc { id, .. } | Module::Musl { id })| id)
}

/// A library, as its loader knows it.
enum Module {
    Glibc { id: u64, entry: Address },
    Musl { id: u64 },
}

fn loaded_module(process: &Process, library: &Image) -> Option<Module> {
    let entries = link_map::host_entries(process, process.program()?);
    let position = entries.iter().position(|entry| entry.bias == library.bias)?;
    let entry = entries[position].address;
    if let Some(id) = glibc_field(process, entry, "l_tls_modid") {
        return Some(Module::Glibc { id, entry });
    }
    // musl never unloads a library, so modules are numbered in the order of its list.
    process.symbol_address("__dls3", Image::is_c_runtime)?;
    let has_tls = |bias: u64| process.images.iter().any(|image| image.bias == bias && image.segment(PT_TLS).is_some());
    Some(Module::Musl { id: entries[..=position].iter().filter(|entry| has_tls(entry.bias)).count() as u64 })
}

/// The thread's vector of blocks. Its length lies before it, and its first entry is its generation.
fn glibc_vector(process: &Process, pointer: Address, layout: TlsLayout) -> Option<Address> {
    process.read_address(if layout == TlsLayout::Below { pointer.plus(8) } else { pointer })
}

/// A new library takes the ID of one that was closed. A thread's vector keeps the old block until the thread
/// next asks for any, so it counts only if it is of the generation that gave the ID out, or a later one.
fn knows_module(process: &Process, pointer: Address, layout: TlsLayout, id: u64) -> Option<bool> {
    const SLOT_SIZE: u64 = 16;
    let field = |base: Address, name: &str| process.read_address(base.plus(glibc_offset(process, name)?));
    let (mut list, mut index) = (process.read_address(loader_variable(process, "_dl_tls_dtv_slotinfo_list")?)?, id);
    for _ in 0..limits::LINK_MAP_ENTRIES {
        let Some(rest) = index.checked_sub(field(list, "dtv_slotinfo_list_len")?.0) else {
            let slots = list.plus(glibc_offset(process, "dtv_slotinfo_list_slotinfo")?);
            let generation = field(slots.plus(index.checked_mul(SLOT_SIZE)?), "dtv_slotinfo_gen")?;
            return Some(generation <= process.read_address(glibc_vector(process, pointer, layout)?)?);
        };
        (list, index) = (field(list, "dtv_slotinfo_list_next")?, rest);
    }
    None
}

fn glibc_block(process: &Process, pointer: Address, layout: TlsLayout, id: u64) -> Option<Address> {
    let vector = glibc_vector(process, pointer, layout)?;
    if id > process.read_address(vector.minus(16))?.0 {
        return None;
    }
    process.read_address(vector.plus(id.checked_mul(16)?))
}

/// A private field of `struct link_map`.
fn glibc_field(process: &Process, entry: Address, field: &str) -> Option<u64> {
    Some(process.read_address(entry.plus(glibc_offset(process, &format!("link_map_{field}"))?))?.0)
}

fn glibc_symbol(process: &Process, name: &str) -> Option<Address> {
    process.symbol_address(name, |image| image.is_c_runtime() || image.is_static_program())
}

/// It is a global of its own in a static program, and otherwise a field of the dynamic loader's state.
fn loader_variable(process: &Process, name: &str) -> Option<Address> {
    glibc_symbol(process, name).or_else(|| {
        Some(glibc_symbol(process, "_rtld_global")?.plus(glibc_offset(process, &format!("rtld_global_{name}"))?))
    })
}

/// glibc publishes the offsets of some private fields for debuggers.
fn glibc_offset(process: &Process, field: &str) -> Option<u64> {
    process.read_u32(glibc_symbol(process, &format!("_thread_db_{field}"))?.plus(8)).map(u64::from)
}

/// QEMU saves no thread pointer, but glibc lists its threads' descriptors, which lie next to it.
fn listed_thread_pointer(process: &Process, tid: u32, layout: TlsLayout) -> Option<Address> {
    let (link, id) = (glibc_offset(process, "pthread_list")?, glibc_offset(process, "pthread_tid")?);
    let descriptors = ["_dl_stack_user", "_dl_stack_used"].into_iter().filter_map(|list| {
        let head = loader_variable(process, list)?;
        let nodes = std::iter::successors(process.read_address(head), |&node| process.read_address(node));
        Some(nodes.take(limits::LINK_MAP_ENTRIES).take_while(move |&node| node != head).map(|node| node.minus(link)))
    });
    let descriptor = descriptors.flatten().find(|descriptor| process.read_u32(descriptor.plus(id)) == Some(tid))?;
    match layout {
        TlsLayout::Below => Some(descriptor),
        TlsLayout::Above => {
            Some(descriptor.plus(process.read_u32(glibc_symbol(process, "_thread_db_sizeof_pthread")?)?.into()))
        }
    }
}
