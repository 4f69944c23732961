//! `cuda::std::tuple` and `pair`.

use crate::value::{Printer, Value, View};

pub static TUPLE: Printer = Printer::cuda(&["cuda::std::tuple"], tuple);
pub static PAIR: Printer = Printer::cuda(&["cuda::std::pair"], |value| pair(View::new(value.ty.name().whole), value));

fn tuple<'p>(value: &Value<'p>) -> Option<View<'p>> {
    Some(numbered(View::new(value.ty.name().whole), leaves(value)?.iter().map(Value::referent).collect()))
}

pub fn numbered<'p>(view: View<'p>, children: Vec<Value<'p>>) -> View<'p> {
    children.into_iter().enumerate().fold(view, |view, (index, child)| view.with(&format!("[{index}]"), child))
}

pub fn pair<'p>(view: View<'p>, value: &Value<'p>) -> Option<View<'p>> {
    Some(view.with("first", value.member("first")?).with("second", value.member("second")?))
}

/// The elements of a tuple of libcu++ or libc++.
pub fn leaves<'p>(tuple: &Value<'p>) -> Option<Vec<Value<'p>>> {
    let count = tuple.ty.name().arguments.len();
    if count == 0 {
        return Some(Vec::new());
    }
    let mut elements: Vec<_> = (0..count).map(|_| None).collect();
    for leaf in tuple.member("__base_")?.bases() {
        let name = leaf.ty.name();
        if name.stem() == "__tuple_leaf" {
            let index: usize = name.arguments.first()?.parse().ok()?;
            *elements.get_mut(index)? = Some(content(&leaf, "__value_")?);
        }
    }
    elements.into_iter().collect()
}

/// What a tuple's leaf holds: its own member of that name, or else the empty class that it derives from.
pub fn content<'p>(leaf: &Value<'p>, name: &str) -> Option<Value<'p>> {
    let members = leaf.ty.members();
    let member =
        members.iter().find(|member| member.name == name).or_else(|| members.iter().find(|member| member.is_base()))?;
    Some(leaf.of_member(member))
}
