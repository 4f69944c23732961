//! Rust's slices, vectors and strings.

use super::first_of;
use crate::limits;
use crate::value::{Builtin, Children, Elements, Invalid, Printer, RUST_SLICE, RUST_STR, Type, Value, View};

pub static SLICE: Printer = Printer::standard(&[RUST_SLICE], |value| {
    elements("slice", value.member("data_ptr")?.element(0)?, value.member("length")?.word()?)
});

pub static STR: Printer = Printer::standard(&[RUST_STR], |value| {
    Some(text(value.member("data_ptr")?.element(0)?, value.member("length")?.word()?))
});

pub static VEC: Printer = Printer::standard(&["alloc::vec::Vec"], |value| {
    elements("Vec", first_element(value, (*value.ty.template_types().first()?)?)?, value.member("len")?.word()?)
});

pub static STRING: Printer = Printer::standard(&["alloc::string::String"], |value| {
    let bytes = value.member("vec")?;
    Some(text(first_element(&bytes, Builtin::Char.into())?, bytes.member("len")?.word()?))
});

/// A vector's pointer lies in several wrappers, and has lost its type.
fn first_element<'p>(vector: &Value<'p>, element: Type<'p>) -> Option<Value<'p>> {
    first_of(vector, &["buf.inner.ptr", "buf.ptr"])?.part(0, element.pointer_to()).element(0)
}

fn elements<'p>(name: &str, first: Value<'p>, length: u64) -> Option<View<'p>> {
    Some(
        View::new(format!("{name} of length {length}"))
            .with_elements(Elements::from_first(first, length)?)
            .on_one_line(),
    )
}

fn text(first: Value<'_>, length: u64) -> View<'_> {
    match length {
        ..=limits::PLAUSIBLE_ELEMENTS => View::default().with_children(Children::Characters(first, length)),
        _ => View::default().with_placeholder(Invalid::Count(length.into())),
    }
}
