//! Where a host thread keeps an image's thread-local variables.

use super::{Image, ImageKind, Process, Thread, ThreadState, link_map};
use crate::address::Address;
use crate::dump::elf::PT_TLS;
use crate::isa::TlsLayout;

impl Thread<'_> {
    pub fn tls_block(self, image: &Image) -> Option<Address> {
        let ThreadState::Host(thread, cpu) = self.state else { return None };
        let (process, pointer) = (self.process, thread.thread_pointer?);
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
        let entries = link_map::host_entries(process, process.program()?);
        let position = entries.iter().position(|entry| entry.bias == image.bias)?;
        let vector = |glibc: bool| {
            process.read_address(match cpu.tls {
                TlsLayout::Below => pointer.plus(8),
                TlsLayout::Above if glibc => pointer,
                TlsLayout::Above => pointer.minus(8),
            })
        };
        let block = if let Some(id) = glibc_field(process, entries[position].address, "l_tls_modid") {
            match glibc_field(process, entries[position].address, "l_tls_offset") {
                Some(offset @ 1..0xffff_ffff) if cpu.tls == TlsLayout::Below => pointer.minus(offset),
                Some(offset @ 1..0xffff_ffff) => pointer.plus(offset),
                _ => {
                    let vector = vector(true)?;
                    (id <= process.read_address(vector.minus(16))?.0).then_some(())?;
                    process.read_address(vector.plus(id.checked_mul(16)?))?
                }
            }
        } else {
            // musl never unloads a library, so modules are numbered in the order of its list.
            process.symbol_address("__dls3", Image::is_c_runtime)?;
            let has_tls =
                |bias: u64| process.images.iter().any(|image| image.bias == bias && image.segment(PT_TLS).is_some());
            let id = entries[..=position].iter().filter(|entry| has_tls(entry.bias)).count() as u64;
            process.read_address(vector(false)?.plus(id * 8))?
        };
        // A thread that never used the block has none.
        (block.0 != 0 && block.0 != u64::MAX).then_some(block)
    }
}

/// A private field of `struct link_map`. glibc publishes its offset for debuggers.
fn glibc_field(process: &Process, entry: Address, field: &str) -> Option<u64> {
    let description = process.symbol_address(&format!("_thread_db_link_map_{field}"), Image::is_c_runtime)?;
    Some(process.read_address(entry.plus(process.read_u32(description.plus(8))?.into()))?.0)
}
