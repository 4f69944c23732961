//! `cuda::annotated_ptr`.

use super::names::standalone;
use crate::expr::Missing;
use crate::value::{Inner, Printer, Value, View};

pub static ANNOTATED_PTR: Printer = Printer::cuda(&["cuda::annotated_ptr"], view);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let [pointee, property] = &name.arguments[..] else { return None };
    arrow(format!("{}<{}, {property}>", name.path, standalone(pointee)), &value.member("__repr")?)
}

/// `NAME -> 0x…`, for a class that wraps `pointer`.
pub fn arrow<'p>(name: String, pointer: &Value<'p>) -> Option<View<'p>> {
    let target = pointer.element(0)?;
    let summary = match pointer.integer() {
        Ok(0) => format!("{name} -> nullptr"),
        Ok(address) => format!("{name} -> {address:#x}"),
        Err(Missing::NotInDump) => name,
        Err(Missing::Synthetic) => format!("{name} -> {}", Missing::Synthetic),
        Err(_) => return None,
    };
    Some(View::new(summary).leading_to(Some(Inner::Pointee(target))))
}
