//! Takes a real dump apart and writes it back changed, for cases that no GPU at hand makes.

// Each test program uses its own part of this module.
#![allow(dead_code)]

use std::io::Write;

use serde_json::Value;
use tempfile::NamedTempFile;

use crate::support;

// Section types of `cudacoredump.h`, counted from `SHT_LOUSER`.
pub const GLOBAL_MEMORY: u32 = 2;
pub const REGISTERS: u32 = 5;
pub const RELOCATED_IMAGE: u32 = 7;
pub const DEVICES: u32 = 9;
pub const CONTEXTS: u32 = 10;
pub const MULTIPROCESSORS: u32 = 11;
pub const GRIDS: u32 = 12;
pub const BLOCKS: u32 = 13;
pub const WARPS: u32 = 14;
pub const LANES: u32 = 15;
pub const PARAMETERS: u32 = 18;

pub fn number(bytes: &[u8], offset: usize, size: usize) -> u64 {
    bytes[offset..][..size].iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}

pub fn put(bytes: &mut [u8], offset: usize, size: usize, value: u64) {
    bytes[offset..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
}

#[derive(Clone)]
pub struct Section {
    pub header: Vec<u8>,
    pub contents: Vec<u8>,
}

impl Section {
    pub fn rows(&mut self) -> impl Iterator<Item = &mut [u8]> {
        self.contents.chunks_exact_mut(number(&self.header, 56, 8) as usize)
    }
}

#[derive(Clone)]
pub struct DumpFile {
    header: Vec<u8>,
    pub sections: Vec<Section>,
}

impl DumpFile {
    pub fn read(name: &str) -> Self {
        let packed = std::fs::read(support::testdata(&format!("nvidia/{name}.nvcudmp.zst"))).unwrap();
        let bytes = zstd::decode_all(&packed[..]).unwrap();
        let headers = bytes[number(&bytes, 40, 8) as usize..].chunks_exact(64).take(number(&bytes, 60, 2) as usize);
        let section = |header: &[u8]| {
            let contents = &bytes[number(header, 24, 8) as usize..][..number(header, 32, 8) as usize];
            Section { header: header.to_vec(), contents: contents.to_vec() }
        };
        Self { header: bytes[..64].to_vec(), sections: headers.map(section).collect() }
    }

    pub fn all(&mut self, kind: u32) -> impl Iterator<Item = &mut Section> {
        self.sections.iter_mut().filter(move |section| number(&section.header, 4, 4) == 0x8000_0000 + u64::from(kind))
    }

    pub fn rows(&mut self, kind: u32) -> impl Iterator<Item = &mut [u8]> {
        self.all(kind).flat_map(Section::rows)
    }

    /// Cuts or pads every row of a kind of table.
    pub fn resize_rows(&mut self, kind: u32, size: usize) {
        for table in self.all(kind) {
            let resized = table.rows().flat_map(|row| row.iter().copied().chain(std::iter::repeat(0xa5)).take(size));
            table.contents = resized.collect();
            put(&mut table.header, 56, 8, size as u64);
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let (mut bytes, mut table) = (self.header.clone(), Vec::new());
        for Section { header, contents } in &self.sections {
            let start = table.len();
            table.extend(header);
            put(&mut table, start + 24, 8, bytes.len() as u64);
            put(&mut table, start + 32, 8, contents.len() as u64);
            bytes.extend(contents);
        }
        let table_offset = bytes.len() as u64;
        put(&mut bytes, 40, 8, table_offset);
        put(&mut bytes, 60, 2, self.sections.len() as u64);
        [bytes, table].concat()
    }

    pub fn show(&self) -> Value {
        support::json(&[&"show", &written(&self.bytes()).path()])
    }
}

pub fn written(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}
