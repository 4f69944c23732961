//! The `cudacore` command.

fn main() {}
