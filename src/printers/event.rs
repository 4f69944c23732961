//! `cuda::event_ref` and the classes that own an event.

use crate::value::{Printer, Value, View};

pub static EVENT: Printer = Printer::cuda(&["cuda::event_ref", "cuda::event", "cuda::timed_event"], view);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let handle = value.member("__event_")?.word()?;
    Some(View::new(value.ty.name().whole).with("handle", format!("{handle:#x}")))
}
