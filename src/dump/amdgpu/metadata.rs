//! What a code object's metadata note says of its processor and its kernels' arguments.

use rmpv::ValueRef;

use crate::dump::elf::{self, Elf, PT_NOTE};

const NT_AMDGPU_METADATA: u32 = 32;
const MOST_DEPTH: usize = 32;

pub struct Argument {
    /// From the start of the argument block.
    pub offset: u64,
    pub size: u64,
}

/// The arguments that the source declares, for the kernel with this descriptor symbol.
pub fn arguments(code_object: &Elf, descriptor: &str) -> Option<Vec<Argument>> {
    find(code_object, |metadata| {
        let is_wanted = |kernel: &&ValueRef<'_>| text(kernel, ".symbol") == Some(descriptor);
        let kernel = member(metadata, "amdhsa.kernels")?.as_array()?.iter().find(is_wanted)?;
        let listed = member(kernel, ".args")?.as_array()?.iter();
        let declared =
            listed.filter(|entry| !text(entry, ".value_kind").is_some_and(|kind| kind.starts_with("hidden")));
        let number = |entry: &ValueRef<'_>, key: &str| member(entry, key)?.as_u64();
        declared
            .map(|entry| Some(Argument { offset: number(entry, ".offset")?, size: number(entry, ".size")? }))
            .collect()
    })
}

/// The processor that it was compiled for, such as `gfx90a` or `gfx11-generic`.
pub fn processor(code_object: &Elf) -> Option<String> {
    find(code_object, |metadata| {
        let (_, with_features) = text(metadata, "amdhsa.target")?.split_once("--")?;
        Some(with_features.split(':').next()?.to_owned())
    })
}

fn find<T>(code_object: &Elf, look: impl Fn(&ValueRef<'_>) -> Option<T>) -> Option<T> {
    code_object.segments().iter().filter(|segment| segment.kind == PT_NOTE).find_map(|segment| {
        let bytes = code_object.bytes.part(segment.offset, segment.file_size)?;
        let mut notes = elf::notes(&bytes).filter(|note| note.owner == b"AMDGPU" && note.kind == NT_AMDGPU_METADATA);
        notes.find_map(|mut note| look(&rmpv::decode::read_value_ref_with_max_depth(&mut note.data, MOST_DEPTH).ok()?))
    })
}

fn as_text<'a>(value: &'a ValueRef<'_>) -> Option<&'a str> {
    if let ValueRef::String(text) = value { text.as_str() } else { None }
}

fn member<'a, 'v>(map: &'a ValueRef<'v>, key: &str) -> Option<&'a ValueRef<'v>> {
    let ValueRef::Map(entries) = map else { return None };
    entries.iter().find(|entry| as_text(&entry.0) == Some(key)).map(|entry| &entry.1)
}

fn text<'a>(map: &'a ValueRef<'_>, key: &str) -> Option<&'a str> {
    as_text(member(map, key)?)
}
