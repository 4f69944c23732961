//! Thrust's pointers and vectors.

use super::pointer::arrow;
use crate::value::{Elements, Invalid, Kind, Printer, Value, View};

pub static POINTER: Printer = Printer::cuda(&["thrust::device_ptr", "thrust::pointer"], |value| {
    arrow(short_name(value)?, &raw_pointer(value.clone())?)
});

/// `universal_vector` is an alias of the base.
pub static VECTOR: Printer =
    Printer::cuda(&["thrust::device_vector", "thrust::host_vector", "thrust::detail::vector_base"], vector);

/// The arguments after the element type name allocators and tags, at great length.
fn short_name(value: &Value<'_>) -> Option<String> {
    let name = value.ty.name();
    Some(format!("{}<{}>", name.path, name.arguments.first()?))
}

/// An iterator adapts a fancy pointer, which adapts a raw one.
fn raw_pointer(iterator: Value<'_>) -> Option<Value<'_>> {
    let layers = std::iter::successors(Some(iterator), |outer| outer.member("m_iterator"));
    layers.take(4).find(|layer| layer.ty.kind() == Kind::Pointer)
}

fn vector<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, storage) = (short_name(value)?, value.member("m_storage")?);
    let (length, capacity) = (value.member("m_size")?.word()?, storage.member("m_size")?.word()?);
    if length > capacity {
        return Some(View::new(name).with_placeholder(Invalid::Count(length.into())));
    }
    let elements = Elements::run(&raw_pointer(storage.member("m_begin")?)?, length)?;
    Some(View::new(format!("{name} of length {length}, capacity {capacity}")).with_elements(elements))
}
