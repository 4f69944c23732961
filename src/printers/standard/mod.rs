//! The containers of libstdc++ and libc++, both printed as libstdc++'s GDB printers print the former.

mod linked;
mod nodes;
mod sequence;
mod smart_pointer;
mod string;
mod wrapper;

use crate::plural::counted;
use crate::value::Printer;

pub static FAMILIES: &[&Printer] = &[
    &linked::FORWARD_LIST,
    &linked::HASH_TABLE,
    &linked::LIST,
    &linked::TREE,
    &sequence::ADAPTOR,
    &sequence::ARRAY,
    &sequence::DEQUE,
    &sequence::SPAN,
    &sequence::VECTOR,
    &smart_pointer::SHARED_PTR,
    &smart_pointer::UNIQUE_PTR,
    &string::CUDA_STRING_VIEW,
    &string::STRING,
    &string::STRING_VIEW,
    &wrapper::ATOMIC,
    &wrapper::OPTIONAL,
    &wrapper::PAIR,
    &wrapper::TUPLE,
    &wrapper::VARIANT,
];

/// `std::map with 1 element`
fn with_count(name: &str, count: u64) -> String {
    format!("{name} with {}", counted(count, "element"))
}
