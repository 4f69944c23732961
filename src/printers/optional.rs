//! `cuda::std::optional` and `expected`.

use super::first_of;
use crate::value::{Inner, Invalid, Label, Printer, Value, View};

pub static OPTIONAL: Printer = Printer::cuda(&["cuda::std::optional"], optional);
pub static EXPECTED: Printer = Printer::cuda(&["cuda::std::expected"], expected);

/// The value of a `bool`. One that is neither 0 nor 1 was never set.
pub fn flag(flag: &Value<'_>) -> Option<Result<bool, Invalid>> {
    Some(match flag.word()? {
        word @ (0 | 1) => Ok(word == 1),
        other => Err(Invalid::Flag(other)),
    })
}

/// A view whose only child is what `*` reaches.
pub fn holding<'p>(summary: String, label: impl Into<Label>, content: Value<'p>) -> View<'p> {
    View::new(summary).with(label, content.clone()).leading_to(Some(Inner::Held(content)))
}

fn optional<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let (engaged, content) = if name.arguments.first()?.ends_with('&') {
        let pointer = value.member("__value_")?;
        (Ok(pointer.word()? != 0), pointer.element(0)?)
    } else {
        (flag(&value.member("__engaged_")?)?, first_of(value, &["__storage_.__val_", "__val_"])?)
    };
    Some(match engaged {
        Ok(true) => holding(value.ty.resolved_text(), "value", content),
        Ok(false) => View::new("cuda::std::nullopt"),
        Err(invalid) => View::new(name.whole).with_placeholder(invalid),
    })
}

fn expected<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, storage) = (value.ty.name(), value.member("__union_")?);
    Some(match flag(&value.member("__has_val_")?)? {
        Ok(true) if name.arguments.first()? == "void" => View::new(name.whole),
        Ok(true) => holding(name.whole, "value", storage.member("__val_")?),
        Ok(false) => View::new(name.whole).with("error", storage.member("__unex_")?),
        Err(invalid) => View::new(name.whole).with_placeholder(invalid),
    })
}
