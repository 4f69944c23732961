//! `atomic` and `atomic_ref`, in `cuda` and `cuda::std`.

use super::names::standalone;
use crate::value::{Child, Printer, Value, View};

pub static ATOMIC: Printer =
    Printer::cuda(&["cuda::atomic", "cuda::atomic_ref", "cuda::std::atomic", "cuda::std::atomic_ref"], view);

const SCOPES: [(&str, &str); 4] = [("0", "system"), ("1", "device"), ("2", "block"), ("10", "thread")];

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let summary = match &name.arguments[..] {
        [held, scope] => {
            // GCC writes the enumerator as a cast number, nvcc as a bare one, and Clang by its name.
            let last = scope.rsplit([')', '_']).next()?;
            let (_, scope) = SCOPES.iter().find(|&&(number, word)| last == number || last == word)?;
            format!("{}<{}, cuda::thread_scope_{scope}>", name.path, standalone(held))
        }
        _ => name.whole.clone(),
    };
    let storage = value.member("__a")?;
    let stored = storage.member("__a_value")?;
    if name.stem() == "atomic_ref" {
        let (view, target) = (View::new(format!("{summary} ptr={:#x}", stored.word()?)), stored.element(0)?);
        return Some(match target.absence() {
            Some(why) => view.with_placeholder(why),
            None => view.with("value", target),
        });
    }
    if storage.ty.name().stem() != "__atomic_small_storage" {
        return Some(View::new(summary).with("value", stored));
    }
    // A type of one or two bytes is widened to 32 bits.
    let widened = stored.member("__a_value")?;
    let held: Child<'_> = match value.ty.template_type(0) {
        Some(ty) => widened.part(0, ty).into(),
        None if name.arguments.first()? == "bool" => (widened.word()? != 0).to_string().into(),
        None if name.arguments.first()?.ends_with("short") || name.arguments.first()?.ends_with("char") => {
            widened.into()
        }
        None => return None,
    };
    Some(View::new(summary).with("value", held))
}
