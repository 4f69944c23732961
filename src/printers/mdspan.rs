//! `cuda::std::mdspan` and its wrappers.

use super::extents::{Length, Stored, length_text};
use super::first_of;
use super::names::DYNAMIC_EXTENT;
use crate::expr::Location;
use crate::value::{Elements, Invalid, Kind, Placeholder, Printer, TypeName, Value, View};

pub static MDSPAN: Printer = Printer::cuda(
    &[
        "cuda::std::mdspan",
        "cuda::host_mdspan",
        "cuda::device_mdspan",
        "cuda::managed_mdspan",
        "cuda::restrict_mdspan",
        "cuda::shared_memory_mdspan",
    ],
    view,
);

fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = value.ty.name();
    let [_, extents, layout, _] = &name.arguments[..] else { return None };
    let data = first_of(value, &["__elem_", "__members.__t_val"])?;
    if value.referent().absence().is_some() && data.location.synthetic_target().is_none() {
        return None;
    }
    let stored = Stored::of(value)?;
    let extents = stored.extents(extents)?;
    let lengths: Vec<_> = extents.iter().map(length_text).collect();
    let mut summary = format!("{} rank={}, extents=[{}]", short_name(&name), extents.len(), lengths.join(", "));
    if data.ty.kind() != Kind::Pointer {
        return Some(View::new(summary));
    }
    summary += &data.integer().map_or_else(|why| format!(", data={why}"), |address| format!(", data={address:#x}"));
    let first = data.element(0)?;
    let view = View::new(summary.clone());
    Some(match elements(first.clone(), &extents, layout, &stored.strides) {
        _ if extents.contains(&Ok(0)) || matches!(first.location, Location::Missing(_)) => view,
        _ if data.word() == Some(0) => View::new(summary + " <error: Cannot access memory at address 0x0>"),
        Ok(Some(elements)) => view.with_elements(elements),
        Ok(None) => view,
        Err(placeholder) => view.with_placeholder(placeholder),
    })
}

/// Without the last arguments where those are the defaults.
fn short_name(name: &TypeName) -> String {
    let mut arguments = &name.arguments[..];
    let defaults = [format!("cuda::std::default_accessor<{}>", arguments[0]), "cuda::std::layout_right".to_owned()];
    for default in defaults {
        let Some(shorter) = arguments.strip_suffix(&[default]) else { break };
        arguments = shorter;
    }
    format!("{}<{}>", name.path, arguments.join(", ")).replace(DYNAMIC_EXTENT, "dynamic_extent")
}

/// `None` for a layout that only its own code can follow.
fn elements<'p>(
    first: Value<'p>,
    extents: &[Length],
    layout: &str,
    stored_strides: &[Length],
) -> Result<Option<Elements<'p>>, Placeholder> {
    let length = |length: &Length| {
        let length = (*length)?;
        u64::try_from(length).map_err(|_| Placeholder::from(Invalid::Count(length)))
    };
    let shape = extents.iter().map(length).collect::<Result<Vec<_>, _>>()?;
    let product = |lengths: &[u64]| lengths.iter().fold(1u64, |product, &length| product.wrapping_mul(length));
    let strides: Vec<u64> = match layout.strip_prefix("cuda::std::") {
        Some("layout_right") => (0..shape.len()).map(|dimension| product(&shape[dimension + 1..])).collect(),
        Some("layout_left") => (0..shape.len()).map(|dimension| product(&shape[..dimension])).collect(),
        Some("layout_stride") if stored_strides.len() == shape.len() || shape.is_empty() => {
            stored_strides.iter().map(|stride| stride.map(|stride| stride as u64)).collect::<Result<_, _>>()?
        }
        _ => return Ok(None),
    };
    let Some(size) = first.ty.size() else { return Ok(None) };
    let at = move |indices: &[u64]| {
        let steps = indices.iter().zip(&strides).map(|(index, stride)| index.wrapping_mul(*stride));
        first.part(steps.fold(0, u64::wrapping_add).wrapping_mul(size), first.ty)
    };
    Ok(Some(Elements { shape, at: Box::new(at) }))
}
