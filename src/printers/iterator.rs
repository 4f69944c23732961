//! The iterators of Thrust and libcu++, and those of the standard library that they adapt.

use std::rc::Rc;

use super::first_of;
use super::pointer::arrow;
use super::thrust::{raw_pointer, short_name};
use super::tuple::leaves;
use crate::expr::{Location, Missing};
use crate::limits;
use crate::value::{Dereferenced, Inner, Kind, Printer, Value, View};

/// What `begin()` of a Thrust vector gives.
pub static NORMAL: Printer = Printer::cuda(&["thrust::detail::normal_iterator"], |value| {
    arrow(short_name(value)?, &raw_pointer(value.clone())?)
});

#[rustfmt::skip]
pub static FANCY: Printer = Printer::cuda(
    &[
        "thrust::constant_iterator", "cuda::constant_iterator",
        "thrust::counting_iterator", "cuda::counting_iterator",
        "thrust::discard_iterator", "cuda::discard_iterator",
        "thrust::permutation_iterator", "cuda::permutation_iterator",
        "thrust::reverse_iterator", "cuda::std::reverse_iterator",
        "thrust::strided_iterator", "cuda::strided_iterator",
        "thrust::transform_iterator", "cuda::transform_iterator",
        "thrust::zip_iterator", "cuda::zip_iterator",
    ],
    view,
);

pub static STANDARD_REVERSE: Printer = Printer::standard(&["std::reverse_iterator"], view);

/// A `std::vector`'s. It looks like the raw struct.
pub static STANDARD_NORMAL: Printer =
    Printer::standard(&["__gnu_cxx::__normal_iterator", "std::__wrap_iter"], |value| {
        let (name, pointer) = wrapped_pointer(value)?;
        let view = View::default().with(name, pointer.clone());
        Some(view.leading_to(sequence(move |distance| element(&pointer, Ok(distance), 0))))
    });

fn wrapped_pointer<'p>(iterator: &Value<'p>) -> Option<(&'static str, Value<'p>)> {
    let names = ["_M_current", "__i_"]
        .into_iter()
        .filter(|_| STANDARD_NORMAL.names.contains(&iterator.ty.name().path.as_str()));
    names.filter_map(|name| Some((name, iterator.member(name)?))).find(|(_, member)| member.ty.kind() == Kind::Pointer)
}

fn sequence<'p>(at: impl Fn(i64) -> Option<Dereferenced<'p>> + 'p) -> Option<Inner<'p>> {
    Some(Inner::Sequence(Rc::new(move |distance| at(distance).unwrap_or(Dereferenced::Computed))))
}

fn is_integer(value: &Value<'_>) -> bool {
    matches!(value.ty.kind(), Kind::Integer | Kind::Character)
}

/// A stride is a member, or else a template argument.
#[derive(Clone)]
enum Stride<'p> {
    Stored(Value<'p>),
    Fixed(i64),
}

#[derive(Clone)]
enum Fancy<'p> {
    Constant { value: Value<'p> },
    Counting { value: Value<'p>, stride: Stride<'p> },
    Discard { index: Value<'p> },
    Permutation { elements: Value<'p>, indices: Value<'p> },
    Reverse { base: Value<'p> },
    Strided { base: Value<'p>, stride: Stride<'p> },
    Transform { base: Value<'p>, function: Option<Value<'p>> },
    Zip { iterators: Value<'p> },
}

/// The part of libcu++'s compressed pair at `index`. An empty class has no member there.
fn boxed<'p>(iterator: &Value<'p>, index: &str) -> Option<Value<'p>> {
    let is_wanted = |base: &Value<'p>| base.ty.name().arguments.first().is_some_and(|first| first == index);
    iterator.member("__store_")?.bases().into_iter().find(is_wanted)?.member("__elem_")
}

impl<'p> Stride<'p> {
    /// Thrust's iterators derive from a class that holds theirs. Before CCCL 3 they count by one.
    fn of_thrust(iterator: &Value<'p>) -> Option<Self> {
        let name = iterator.ty.name();
        let holder = name.arguments.last()?;
        match holder.split_once("compile_time_value<") {
            Some((_, fixed)) => fixed.strip_suffix('>')?.parse().ok().map(Self::Fixed),
            None if holder.contains("runtime_value<") => iterator.member("value").map(Self::Stored),
            None => (name.stem() == "counting_iterator" && name.arguments.len() == 4).then_some(Self::Fixed(1)),
        }
    }

    fn times(&self, count: i64) -> Result<i64, Missing> {
        Ok(count.wrapping_mul(match self {
            Self::Stored(stride) => stride.integer()? as i64,
            Self::Fixed(stride) => *stride,
        }))
    }

    fn added_to(self, view: View<'p>) -> View<'p> {
        match self {
            Self::Stored(stride) => view.with("stride", stride),
            Self::Fixed(1) => view,
            Self::Fixed(stride) => view.with("stride", stride.to_string()),
        }
    }
}

impl<'p> Fancy<'p> {
    fn of(it: &Value<'p>) -> Option<Self> {
        let name = it.ty.name();
        if !FANCY.names.iter().chain(STANDARD_REVERSE.names).any(|known| *known == name.path) {
            return None;
        }
        let base = || it.member("m_iterator").or_else(|| boxed(it, "0"));
        Some(match name.stem() {
            "constant_iterator" => Self::Constant { value: it.member("m_value").or_else(|| boxed(it, "1"))? },
            "counting_iterator" => match it.member("__value_") {
                Some(value) => Self::Counting { value, stride: Stride::Fixed(1) },
                None => Self::Counting { value: base()?, stride: Stride::of_thrust(it)? },
            },
            "discard_iterator" => Self::Discard { index: first_of(it, &["m_iterator.m_iterator", "__index_"])? },
            "permutation_iterator" => Self::Permutation {
                elements: first_of(it, &["m_element_iterator", "__iter_"])?,
                indices: first_of(it, &["m_iterator", "__index_"])?,
            },
            "reverse_iterator" => Self::Reverse { base: first_of(it, &["m_iterator", "current"])? },
            "strided_iterator" => {
                let stride = boxed(it, "1").map(Stride::Stored).or_else(|| Stride::of_thrust(it))?;
                Self::Strided { base: base()?, stride }
            }
            "zip_iterator" => Self::Zip { iterators: first_of(it, &["m_iterator_tuple", "__current_"])? },
            _ => Self::Transform { base: base()?, function: it.member("m_f").or_else(|| boxed(it, "1")) },
        })
    }

    /// What `it[distance]` is. `depth` counts the iterators around this one.
    fn at(&self, distance: Result<i64, Missing>, depth: usize) -> Option<Dereferenced<'p>> {
        let within = |base: &Value<'p>, distance| element(base, distance, depth + 1);
        match self {
            Self::Constant { value } => Some(Dereferenced::Value(value.clone())),
            Self::Counting { value, stride } => {
                let size = value.ty.size().filter(|&size| size <= 16 && is_integer(value))? as usize;
                let sum =
                    distance.and_then(|distance| Ok(value.integer()?.wrapping_add(stride.times(distance)?.into())));
                let location = sum.map_or_else(Location::Missing, |sum| Location::of_bytes(&sum.to_le_bytes()[..size]));
                Some(Dereferenced::Value(value.at(value.ty, location)))
            }
            Self::Discard { .. } | Self::Transform { .. } => None,
            Self::Permutation { elements, indices } => match within(indices, distance)? {
                Dereferenced::Value(index) if is_integer(&index) => {
                    within(elements, index.integer().map(|index| index as i64))
                }
                _ => None,
            },
            Self::Reverse { base } => within(base, distance.map(|distance| !distance)),
            Self::Strided { base, stride } => within(base, distance.and_then(|distance| stride.times(distance))),
            Self::Zip { iterators } => leaves(iterators)?
                .iter()
                .map(|part| within(part, distance))
                .collect::<Option<_>>()
                .map(Dereferenced::Tuple),
        }
    }
}

/// `iterator[distance]`, for a pointer or an iterator that is known here.
fn element<'p>(iterator: &Value<'p>, distance: Result<i64, Missing>, depth: usize) -> Option<Dereferenced<'p>> {
    if depth > limits::ITERATOR_LAYERS {
        return None;
    }
    if let Some(fancy) = Fancy::of(iterator) {
        return fancy.at(distance, depth);
    }
    let pointer = raw_pointer(iterator.clone()).or_else(|| Some(wrapped_pointer(iterator)?.1))?;
    Some(Dereferenced::Value(match distance {
        Ok(distance) => pointer.element(distance.cast_unsigned())?,
        Err(why) => pointer.at(pointer.ty.target(), Location::Missing(why)),
    }))
}

/// The children's own types tell what the long template arguments would.
fn view<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (fancy, view) = (Fancy::of(&value.referent())?, View::new(value.ty.name().path));
    let view = match fancy.clone() {
        Fancy::Constant { value } => view.with("value", value),
        Fancy::Counting { value, stride } => stride.added_to(view.with("value", value)),
        Fancy::Discard { index } => view.with("index", index),
        Fancy::Permutation { elements, indices } => view.with("elements", elements).with("indices", indices),
        Fancy::Reverse { base } | Fancy::Transform { base, function: None } => view.with("base", base),
        Fancy::Strided { base, stride } => stride.added_to(view.with("base", base)),
        Fancy::Transform { base, function: Some(function) } => view.with("base", base).with("function", function),
        Fancy::Zip { iterators } => view.with("iterators", iterators),
    };
    Some(view.leading_to(sequence(move |distance| fancy.at(Ok(distance), 0))))
}
