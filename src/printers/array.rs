//! `cuda::std::array` and `inplace_vector`, which hold their elements themselves.

use crate::value::{Elements, Invalid, Printer, Value, View};

pub static ARRAY: Printer = Printer::cuda(&["cuda::std::array"], array);
pub static INPLACE_VECTOR: Printer = Printer::cuda(&["cuda::std::inplace_vector"], inplace_vector);

fn array<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let length = name.arguments.get(1)?.parse().ok()?;
    if length == 0 {
        return Some(View::new(name.whole));
    }
    let elements = value.member("__elems_").filter(|elements| elements.ty.length() == Some(length))?;
    Some(View::new(name.whole).with_elements(Elements::run(&elements, length)?))
}

fn inplace_vector<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let capacity: u64 = name.arguments.get(1)?.parse().ok()?;
    let length = if capacity == 0 { 0 } else { value.member("__size_")?.word()? };
    if length > capacity {
        return Some(View::new(name.whole).with_placeholder(Invalid::Count(length.into())));
    }
    let view = View::new(format!("{} of length {length}, capacity {capacity}", name.whole));
    if length == 0 {
        return Some(view);
    }
    // Elements that need constructing lie in an array of bytes.
    let storage = value.member("__elems_")?;
    let is_raw = value.base(|base| base.name().stem() == "__inplace_vector_destruct_base").is_some();
    let element = if is_raw { value.ty.template_type(0)? } else { storage.ty.target() };
    Some(view.with_elements(Elements::from_first(storage.part(0, element), length)?))
}
