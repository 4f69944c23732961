//! Thrust's pointers, references and vectors.

use super::pointer::arrow;
use crate::value::{Elements, Inner, Invalid, Kind, Printer, Type, Value, View};

pub static POINTER: Printer = Printer::cuda(&["thrust::device_ptr", "thrust::pointer"], |value| {
    arrow(short_name(value)?, &raw_pointer(value.clone())?)
});

pub static REFERENCE: Printer = Printer::cuda(&["thrust::device_reference"], |value| {
    let pointer = raw_pointer(value.member("ptr")?)?;
    let (view, target) = (View::new(format!("{} ptr={:#x}", short_name(value)?, pointer.word()?)), pointer.element(0)?);
    Some(view.with("value", target.clone()).leading_to(Some(Inner::Held(target))))
});

/// `universal_vector` is an alias of the base.
pub static VECTOR: Printer =
    Printer::cuda(&["thrust::device_vector", "thrust::host_vector", "thrust::detail::vector_base"], vector);

/// The arguments after the element type name allocators and tags, at great length.
pub fn short_name(value: &Value<'_>) -> Option<String> {
    let name = value.ty.name();
    Some(format!("{}<{}>", name.path, name.arguments.first()?))
}

/// These only pass on what they adapt. A program's own `iterator_adaptor` may do anything.
fn is_plain(layer: &Value<'_>) -> bool {
    let is_pointer = |ty: Type<'_>| POINTER.names.contains(&ty.name().path.as_str());
    layer.ty.name().path == "thrust::detail::normal_iterator"
        || is_pointer(layer.ty)
        || layer.base(is_pointer).is_some()
}

/// An iterator adapts a fancy pointer, which adapts a raw one.
pub fn raw_pointer(iterator: Value<'_>) -> Option<Value<'_>> {
    let layers = std::iter::successors(Some(iterator), |outer| outer.member("m_iterator").filter(|_| is_plain(outer)));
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
