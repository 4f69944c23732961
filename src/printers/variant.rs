//! `cuda::std::variant`.

use super::first_of;
use super::optional::holding;
use crate::value::{Invalid, Printer, Value, View};

pub static VARIANT: Printer = Printer::cuda(&["cuda::std::variant"], |value| {
    view(value, value.ty.name().whole, |name, held| holding(name, "value", held))
});

/// A variant of libcu++, libc++ or libstdc++. `engaged` makes the view of one that has a value.
pub fn view<'p>(value: &Value<'p>, name: String, engaged: fn(String, Value<'p>) -> View<'p>) -> Option<View<'p>> {
    let stored = first_of(value, &["__impl_.__index_", "__impl_.__index", "__impl.__index", "_M_index"])?;
    let index = stored.word()?;
    if index.count_ones() >= stored.ty.size()?.min(8) as u32 * 8 {
        return Some(View::new(name + " [no contained value]"));
    }
    if index >= value.ty.name().arguments.len() as u64 {
        return Some(View::new(name).with_placeholder(Invalid::Index(index)));
    }
    // The alternatives form a list of nested unions.
    let alternatives = first_of(value, &["__impl_.__data_", "__impl_.__data", "__impl.__data", "_M_u"])?;
    let rest = (0..index).try_fold(alternatives, |list, _| first_of(&list, &["__tail_", "__tail", "_M_rest"]))?;
    let held = first_of(&rest, &["__head_.__value", "__head.__value", "_M_first._M_storage"])?;
    let held = match held.ty.name() {
        wrapper if wrapper.stem() == "__aligned_membuf" => held.part(0, held.ty.template_type(0)?),
        _ => held,
    };
    Some(engaged(format!("{name} [index {index}]"), held))
}
