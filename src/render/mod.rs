//! One file per output format. All of them work from a report's plain data.

mod folding;
pub mod html;
pub mod json;
pub mod junit;
pub mod markdown;
mod ranks;
pub mod recognition;
pub mod summary;
pub mod text;
mod verdict;
pub mod words;
