//! Finds AMD GPU code objects in clang's offload bundles, plain or compressed.

use super::sections::{Compression, inflate};
use crate::bytes::{Bytes, Fields};
use crate::dump::elf::{EM_AMDGPU, Elf};

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";

pub fn starts_like_bundle(head: &[u8]) -> bool {
    head.starts_with(PLAIN) || head.starts_with(COMPRESSED)
}

/// The code objects in a file that is one, in a run of bundles, or in a host program's fat binary.
/// A bundle is unpacked only when the iterator reaches it.
pub fn code_objects(file: Bytes) -> impl Iterator<Item = Elf> {
    let elf = Elf::parse(file.clone());
    let mut rest = match &elf {
        Some(elf) => elf.contents_of(".hip_fatbin"),
        None => Some(file),
    };
    let bundles = std::iter::from_fn(move || {
        let bytes = rest.take()?;
        // Each translation unit has a bundle, and zeros pad the space between them.
        let bundle = bytes.part_up_to(bytes.iter().position(|&byte| byte != 0)? as u64, u64::MAX);
        let (entries, size) = if bundle.starts_with(COMPRESSED) { compressed(&bundle)? } else { plain(&bundle)? };
        rest = Some(bundle.part_up_to(size, u64::MAX));
        Some(entries)
    });
    elf.into_iter().chain(bundles.flatten().filter_map(Elf::parse)).filter(|elf| elf.machine() == EM_AMDGPU)
}

/// The entries of the bundle that the bytes start with, and its size.
fn plain(bundle: &Bytes) -> Option<(Vec<Bytes>, u64)> {
    let count = bundle.strip_prefix(PLAIN)?.u64_at(0)?;
    let (mut entries, mut position, mut end) = (Vec::new(), PLAIN.len() + 8, 0);
    for _ in 0..count {
        let entry = bundle.get(position..)?;
        let (offset, size, id_length) = (entry.u64_at(0)?, entry.u64_at(8)?, entry.u64_at(16)?);
        position = (position + 24).checked_add(id_length.try_into().ok()?)?;
        entries.extend(bundle.part(offset, size));
        end = offset.saturating_add(size).max(end);
    }
    Some((entries, end.max(position as u64)))
}

fn compressed(bundle: &Bytes) -> Option<(Vec<Bytes>, u64)> {
    let (header_size, size, plain_size) = match bundle.u16_at(4)? {
        // The first version does not say where it ends, so nothing after it is found.
        1 => (20, bundle.len() as u64, bundle.u32_at(8)?.into()),
        2 => (24, bundle.u32_at(8)?.into(), bundle.u32_at(12)?.into()),
        3 => (32, bundle.u64_at(8)?, bundle.u64_at(16)?),
        _ => return None,
    };
    let method = if bundle.u16_at(6)? == 0 { Compression::Zlib } else { Compression::Zstd };
    let unpacked = inflate(method, &bundle.part(header_size, size.checked_sub(header_size)?)?, plain_size);
    Some((unpacked.ok().and_then(|bytes| plain(&bytes)).map_or(Vec::new(), |found| found.0), size))
}
