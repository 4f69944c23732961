//! One file per output format. All of them work from a report's plain data.

pub mod text;
pub mod words;
