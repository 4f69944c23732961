//! One file per output format. All of them work from a report's plain data.

mod code;
pub mod detail;
mod fitting;
mod folding;
pub mod html;
pub mod json;
pub mod junit;
mod launch;
pub mod markdown;
pub mod page;
pub mod printed;
mod ranks;
pub mod recognition;
mod stacks;
pub mod summary;
mod suspects;
pub mod text;
mod thread_ranges;
mod verdict;
pub mod words;
