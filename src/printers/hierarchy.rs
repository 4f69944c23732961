//! `cuda::hierarchy` and the descriptions of its levels.

use super::extents::{Stored, length_text};
use super::tuple::leaves;
use crate::value::{Printer, Type, Value, View};

pub static HIERARCHY: Printer = Printer::cuda(&["cuda::hierarchy"], hierarchy);
pub static LEVEL: Printer = Printer::cuda(&["cuda::hierarchy_level_desc"], level);

/// `grid`, for a type whose first argument is `cuda::grid_level`.
fn level_name(ty: Type<'_>) -> Option<String> {
    Some(ty.name().arguments.first()?.rsplit("::").next()?.trim_end_matches("_level").to_owned())
}

fn hierarchy<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let mut view = View::new(format!("cuda::hierarchy bottom_unit={}", level_name(value.ty)?));
    let is_level = |ty: Type<'_>| ty.name().stem() == "hierarchy_level_desc";
    for leaf in leaves(&value.member("__descs_")?)? {
        let description = if is_level(leaf.ty) { leaf } else { leaf.base(is_level)? };
        view = view.with(level_name(description.ty)?.as_str(), level(&description)?.summary);
    }
    Some(view)
}

fn level<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let extents = Stored::of(&value.member("__exts_")?)?.extents(value.ty.name().arguments.get(1)?)?;
    let [x, y, z] = <[_; 3]>::try_from(extents).ok()?.map(|length| length_text(&length));
    Some(View::new(format!("dims=(x={x}, y={y}, z={z})")))
}
