//! `std::array`, `span`, `vector` and `deque`, and the adaptors around them.

use super::string::size_of;
use super::with_count;
use crate::expr::Location;
use crate::limits;
use crate::printers::first_of;
use crate::value::{Elements, Inner, Invalid, Printer, Value, View};

pub static ARRAY: Printer = Printer::standard(&["std::array"], array);
pub static VECTOR: Printer = Printer::standard(&["std::vector"], vector);
pub static DEQUE: Printer = Printer::standard(&["std::deque"], deque);
pub static SPAN: Printer = Printer::standard(&["std::span"], span);
pub static ADAPTOR: Printer = Printer::standard(&["std::stack", "std::queue", "std::priority_queue"], adaptor);

/// GDB prints the raw struct. This adds only the indexing.
fn array<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (name, elements) = ["_M_elems", "__elems_"].into_iter().find_map(|name| Some((name, value.member(name)?)))?;
    let is_there = value.ty.name().arguments.get(1)? != "0" && elements.absence().is_none();
    is_there.then(|| View::default().with(name, elements.clone()).leading_to(Some(Inner::Array(elements))))
}

fn span<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let length = match first_of(value, &["_M_extent._M_extent_value", "__size_"]) {
        Some(stored) => stored.word()?,
        None => value.ty.name().arguments.get(1)?.parse().ok()?,
    };
    let elements = Elements::run(&first_of(value, &["_M_ptr", "__data_"])?, length)?;
    Some(View::new(format!("std::span of length {length}")).with_elements(elements).on_one_line())
}

fn adaptor<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let container = value.member("c")?;
    let inner = deque(&container).or_else(|| vector(&container))?;
    Some(View { summary: format!("{} wrapping: {}", value.ty.name().path, inner.summary), ..inner })
}

fn indexed<'p>(length: u64, at: impl Fn(u64) -> Value<'p> + 'p) -> Elements<'p> {
    Elements { shape: vec![length], at: Box::new(move |indices| at(indices[0])) }
}

/// How far one pointer is past another, in bytes.
fn distance(from: &Value<'_>, to: &Value<'_>) -> Option<i128> {
    Some(to.integer().ok()? - from.integer().ok()?)
}

fn sized<'p>(name: &str, length: i128, capacity: i128, at: impl Fn(u64) -> Value<'p> + 'p) -> View<'p> {
    if length < 0 || length > capacity.min(limits::PLAUSIBLE_ELEMENTS.into()) {
        return View::new(name).with_placeholder(Invalid::Count(length));
    }
    let view = View::new(format!("{name} of length {length}, capacity {capacity}"));
    view.with_elements(indexed(length as u64, at)).on_one_line()
}

fn vector<'p>(value: &Value<'p>) -> Option<View<'p>> {
    if value.ty.name().arguments.first()? == "bool" {
        return bit_vector(value);
    }
    let start = first_of(value, &["_M_impl._M_start", "__begin_"])?;
    let end = first_of(value, &["_M_impl._M_finish", "__end_"])?;
    let limit = first_of(value, &["_M_impl._M_end_of_storage", "__cap_", "__end_cap_.__value_"])?;
    let first = start.element(0)?;
    let size = size_of(first.ty).filter(|&size| size > 0)?;
    let (length, capacity) = (distance(&start, &end)? / i128::from(size), distance(&start, &limit)? / i128::from(size));
    Some(sized("std::vector", length, capacity, move |index| first.part(index.wrapping_mul(size), first.ty)))
}

fn bit_vector<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let start = first_of(value, &["_M_impl._M_start._M_p", "__begin_"])?;
    let (length, capacity) = match value.member("_M_impl") {
        Some(parts) => (
            distance(&start, &parts.member_path("_M_finish._M_p")?)? * 8
                + parts.member_path("_M_finish._M_offset")?.integer().ok()?,
            distance(&start, &parts.member("_M_end_of_storage")?)? * 8,
        ),
        None => (
            value.member("__size_")?.word()?.into(),
            i128::from(first_of(value, &["__cap_", "__cap_alloc_.__value_"])?.word()?) * 64,
        ),
    };
    let (words, boolean) = (start.element(0)?, value.ty.template_type(0)?);
    Some(sized("std::vector<bool>", length, capacity, move |index| {
        let bit = words.location.byte(index / 8, words.thread).map(|byte| byte >> (index % 8) & 1);
        words.at(boolean, bit.map_or_else(Location::Missing, |bit| Location::of_bytes(&[bit])))
    }))
}

/// A deque is an array of pointers to blocks of equal length.
fn deque<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let blocks = first_of(value, &["_M_impl._M_start._M_node", "__map_.__begin_"])?;
    let first_block = blocks.element(0)?;
    let element = first_block.ty.target();
    let size = size_of(element).filter(|&size| size > 0)?;
    let (block_length, skipped, length) = match value.member("_M_impl") {
        Some(parts) => {
            let between = |from: &str, to: &str| distance(&parts.member_path(from)?, &parts.member_path(to)?);
            let block_length = (512 / size).max(1);
            if between("_M_start._M_first", "_M_start._M_last")? != i128::from(block_length * size) {
                return Some(View::new("std::deque").with_placeholder(Invalid::BrokenLinks));
            }
            let skipped = between("_M_start._M_first", "_M_start._M_cur")? / i128::from(size);
            let in_last = between("_M_finish._M_first", "_M_finish._M_cur")? / i128::from(size);
            let in_others = between("_M_start._M_node", "_M_finish._M_node")? / 8 * i128::from(block_length);
            (block_length, skipped as u64, (in_others + in_last - skipped) as u64)
        }
        None => (
            (4096 / size).max(16),
            value.member("__start_")?.word()?,
            first_of(value, &["__size_.__value_", "__size_"])?.word()?,
        ),
    };
    let elements = indexed(length, move |index| {
        let position = skipped.wrapping_add(index);
        let block = first_block.part((position / block_length).wrapping_mul(8), first_block.ty);
        block.at(element, block.target_location().plus((position % block_length).wrapping_mul(size)))
    });
    Some(View::new(with_count("std::deque", length)).with_elements(elements).on_one_line())
}
