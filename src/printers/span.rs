//! `cuda::std::span`.

use super::names::DYNAMIC_EXTENT;
use crate::value::{Elements, Printer, Value, View};

pub static SPAN: Printer = Printer::cuda(&["cuda::std::span"], view);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, data) = (value.ty.name(), value.member("__data_")?);
    let length = match name.arguments.get(1)?.as_str() {
        DYNAMIC_EXTENT => value.member("__size_")?.word()?,
        fixed => fixed.parse().ok()?,
    };
    // The raw members say more than a list of dead elements.
    if data.absence().is_some() && data.location.synthetic_target().is_none() {
        return None;
    }
    let view = View::new(name.whole.replace(&format!(", {DYNAMIC_EXTENT}>"), ", dynamic_extent>"));
    // It has no elements to show, but its length is not 0.
    if data.word() == Some(0) && length > 0 {
        return Some(view);
    }
    Some(view.with_elements(Elements::run(&data, length)?))
}
