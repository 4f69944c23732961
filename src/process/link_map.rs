//! A loader's own list of images.

use std::collections::HashSet;

use super::{Image, Process};
use crate::address::{Address, Linked};
use crate::bytes::Fields;
use crate::dump::elf::PT_DYNAMIC;
use crate::limits;

/// One `struct link_map`.
pub struct Entry {
    pub address: Address,
    pub bias: u64,
    pub name: Address,
    pub dynamic: Address,
}

/// Walks the list that the `r_debug` at `debug` heads.
pub fn entries(process: &Process, debug: Address) -> Vec<Entry> {
    let mut seen = HashSet::new();
    let mut next = process.read_address(debug.plus(8));
    let walk = std::iter::from_fn(|| {
        let address = next.filter(|&address| seen.insert(address))?;
        let fields: [u8; 32] = process.read_array(address)?;
        next = fields.u64_at(24).map(Address);
        Some(Entry {
            address,
            bias: fields.u64_at(0)?,
            name: Address(fields.u64_at(8)?),
            dynamic: Address(fields.u64_at(16)?),
        })
    });
    walk.take(limits::LINK_MAP_ENTRIES).collect()
}

fn dynamic_section(image: &Image) -> Option<Address> {
    Some(image.loaded(Linked(image.segment(PT_DYNAMIC)?.address)))
}

/// The dynamic loader's list, which the program's `DT_DEBUG` points to.
pub fn host_entries(process: &Process, program: &Image) -> Vec<Entry> {
    const DT_DEBUG: u64 = 21;
    const NAMESPACES: usize = 16;
    let debug = dynamic_section(program).and_then(|section| {
        let tags = (0..1024).map_while(|index| process.read_array::<16>(section.plus(index * 16)));
        tags.take_while(|tag| tag.u64_at(0) != Some(0)).find(|tag| tag.u64_at(0) == Some(DT_DEBUG))?.u64_at(8)
    });
    // From version 2 on, it leads to the lists of the namespaces that `dlmopen` made.
    let next = |debug: &Address| process.read_address(debug.plus(40)).filter(|_| process.read_u32(*debug) == Some(2));
    let namespaces = std::iter::successors(debug.map(Address), next).take(NAMESPACES);
    namespaces.flat_map(|debug| entries(process, debug)).collect()
}
