//! `cuda::std::tuple` and `pair`.

use crate::value::{Label, Printer, Value, View};

pub static TUPLE: Printer = Printer::cuda(&["cuda::std::tuple"], tuple);
pub static PAIR: Printer = Printer::cuda(&["cuda::std::pair"], |value| pair(View::new(value.ty.name().whole), value));

fn tuple<'p>(value: &Value<'p>) -> Option<View<'p>> {
    Some(numbered(View::new(value.ty.name().whole), leaves(value)?.iter().map(Value::referent).collect()))
}

pub fn numbered<'p>(view: View<'p>, children: Vec<Value<'p>>) -> View<'p> {
    children
        .into_iter()
        .enumerate()
        .fold(view, |view, (index, child)| view.with(Label::Index(vec![index as i64]), child))
}

pub fn pair<'p>(view: View<'p>, value: &Value<'p>) -> Option<View<'p>> {
    Some(view.with("first", value.member("first")?).with("second", value.member("second")?))
}

/// The elements of a tuple of libcu++ or libc++.
pub fn leaves<'p>(tuple: &Value<'p>) -> Option<Vec<Value<'p>>> {
    let arguments = tuple.ty.name().arguments;
    if arguments.is_empty() {
        return Some(Vec::new());
    }
    let (storage, mut elements) = (tuple.member("__base_")?, vec![None; arguments.len()]);
    for leaf in storage.bases() {
        let name = leaf.ty.name();
        if name.stem() == "__tuple_leaf" {
            let index: usize = name.arguments.first()?.parse().ok()?;
            *elements.get_mut(index)? = Some(content(&leaf, "__value_")?);
        }
    }
    // nvcc's device DWARF has no leaf for an empty class.
    let empty = |index: usize| {
        let ty = tuple.ty.template_type(index).filter(|ty| ty.size() == Some(1) && ty.members().is_empty())?;
        Some(storage.part(0, ty))
    };
    elements.into_iter().enumerate().map(|(index, element)| element.or_else(|| empty(index))).collect()
}

/// What a tuple's leaf holds: its own member of that name, or else the empty class that it derives from.
pub fn content<'p>(leaf: &Value<'p>, name: &str) -> Option<Value<'p>> {
    let members = leaf.ty.members();
    let member =
        members.iter().find(|member| member.name == name).or_else(|| members.iter().find(|member| member.is_base()))?;
    Some(leaf.of_member(member))
}
