//! Values in the committed host cores. The sample programs in `testdata/host/src` say what to expect.

mod expectations;
mod expressions;
mod listing;
mod printing;
#[path = "../support/mod.rs"]
mod support;

use std::path::PathBuf;

fn core(name: &str) -> PathBuf {
    support::testdata(&format!("host/{name}.core.zst"))
}
