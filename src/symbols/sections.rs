//! Debug sections, unpacked where they are compressed.

use std::io::Read;

use crate::bytes::{Bytes, Fields};
use crate::dump::elf::{Elf, Section};
use crate::limits;

#[derive(Clone, Copy)]
pub enum Compression {
    Zlib,
    Zstd,
}

/// Unpacks a stream that says it holds `size` bytes.
pub fn inflate(method: Compression, stream: &[u8], size: u64) -> Result<Bytes, String> {
    if size > limits::SECTION_SIZE {
        return Err(format!("it claims to unpack to {size} bytes, which is past the limit"));
    }
    let mut output = Vec::new();
    match method {
        Compression::Zlib => {
            // Deflate cannot do better, so a damaged size allocates little.
            const BEST_RATIO: u64 = 1032;
            output = vec![0; size.min(stream.len() as u64 * BEST_RATIO) as usize];
            let count = libdeflater::Decompressor::new().zlib_decompress(stream, &mut output);
            output.truncate(count.map_err(|error| error.to_string())?);
        }
        Compression::Zstd => {
            let decoder = zstd::Decoder::with_buffer(stream);
            let read = decoder.and_then(|decoder| decoder.take(size).read_to_end(&mut output));
            read.map_err(|error| error.to_string())?;
        }
    }
    Ok(output.into())
}

fn unpacked(elf: &Elf, section: &Section) -> Result<Bytes, String> {
    let stored = elf.contents(section);
    if (stored.len() as u64) < section.size {
        return Err("the file is cut short".to_owned());
    }
    if !section.compressed() {
        return Ok(stored);
    }
    let method = match stored.u32_at(0) {
        Some(1) => Compression::Zlib,
        Some(2) => Compression::Zstd,
        _ => return Err("its compression method is unknown".to_owned()),
    };
    inflate(method, stored.get(24..).unwrap_or_default(), stored.u64_at(8).unwrap_or(0))
}

/// The name under which older toolchains stored a compressed section.
fn legacy_name(name: &str) -> String {
    name.replacen(".debug", ".zdebug", 1)
}

pub fn exists(elf: &Elf, name: &str) -> bool {
    elf.section_named(name).or_else(|| elf.section_named(&legacy_name(name))).is_some()
}

/// The section's contents; empty if there is none.
pub fn load(elf: &Elf, name: &str) -> Result<Bytes, String> {
    let mut parts: Vec<_> = elf.sections_named(name).map(|section| unpacked(elf, &section)).collect();
    if let Some(legacy) = elf.contents_of(&legacy_name(name)).filter(|_| name.starts_with(".debug")) {
        let size = legacy.array_at(4).map_or(0, u64::from_be_bytes);
        parts.push(inflate(Compression::Zlib, legacy.get(12..).unwrap_or_default(), size));
    }
    let mut parts = parts.into_iter().collect::<Result<Vec<_>, _>>().map_err(|why| format!("{name}: {why}"))?;
    // GCC gives each type unit of a .dwo a section of its own.
    if parts.len() > 1 {
        return Ok(parts
            .iter()
            .flat_map(|part| part.iter().copied())
            .take(elf.bytes.len() * 32)
            .collect::<Vec<_>>()
            .into());
    }
    Ok(parts.pop().unwrap_or_default())
}
