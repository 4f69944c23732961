//! One small file per type family. A printer finds members by name, never by offset.

mod access_property;
mod array;
mod atomic;
mod bitset;
mod buffer;
mod complex;
mod event;
mod extents;
mod handle;
mod hierarchy;
mod iterator;
mod mdspan;
mod memory_pool;
mod memory_resource;
mod names;
mod optional;
mod pointer;
mod rust;
mod small_float;
mod span;
mod standard;
mod stream;
mod thrust;
mod time;
mod tuple;
mod variant;
mod vector_type;

use std::sync::LazyLock;

use crate::value::{Printer, PrinterIndex, Printers, Value};

static FAMILIES: &[&Printer] = &[
    &access_property::ACCESS_PROPERTY,
    &array::ARRAY,
    &array::INPLACE_VECTOR,
    &atomic::ATOMIC,
    &bitset::CUDA,
    &bitset::STANDARD,
    &buffer::BUFFER,
    &complex::COMPLEX,
    &event::EVENT,
    &handle::AS_GDB_PRINTS_THEM,
    &handle::RAW_STREAM,
    &hierarchy::HIERARCHY,
    &hierarchy::LEVEL,
    &iterator::FANCY,
    &iterator::NORMAL,
    &iterator::STANDARD_NORMAL,
    &iterator::STANDARD_REVERSE,
    &mdspan::MDSPAN,
    &memory_pool::MEMORY_POOL,
    &memory_resource::ANY_RESOURCE,
    &memory_resource::SHARED_RESOURCE,
    &optional::EXPECTED,
    &optional::OPTIONAL,
    &pointer::ANNOTATED_PTR,
    &rust::SLICE,
    &rust::STR,
    &rust::STRING,
    &rust::VEC,
    &small_float::SMALL_FLOAT,
    &span::SPAN,
    &stream::STREAM,
    &thrust::POINTER,
    &thrust::REFERENCE,
    &thrust::VECTOR,
    &time::DATE,
    &time::DURATION,
    &time::STANDARD_DURATION,
    &time::STANDARD_TIME_POINT,
    &time::TIME_POINT,
    &tuple::PAIR,
    &tuple::TUPLE,
    &variant::VARIANT,
    &vector_type::VECTOR_TYPE,
];

pub fn all() -> Printers {
    static INDEX: LazyLock<PrinterIndex> =
        LazyLock::new(|| FAMILIES.iter().chain(standard::FAMILIES).copied().collect());
    Printers(&INDEX)
}

/// The member at the first of `paths` that this release of the library has.
fn first_of<'p>(value: &Value<'p>, paths: &[&str]) -> Option<Value<'p>> {
    paths.iter().find_map(|path| value.member_path(path))
}
