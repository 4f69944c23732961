//! Compiles the recorder, which the program carries inside it. Cargo cannot yet depend on a shared library.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const SOURCES: [&str; 3] = ["recorder", "src/dump/record/format.rs", "src/python/layout.rs"];

fn main() {
    SOURCES.iter().for_each(|path| println!("cargo::rerun-if-changed={path}"));
    println!("cargo::rerun-if-env-changed=RUSTC_WORKSPACE_WRAPPER");
    let variable = |name: &str| env::var_os(name).unwrap_or_else(|| panic!("Cargo has not set {name}"));
    // Under `cargo clippy` the wrapper lints it too.
    let mut words = env::var_os("RUSTC_WORKSPACE_WRAPPER").into_iter().chain([variable("RUSTC")]);
    let mut rustc = Command::new(words.next().unwrap_or_default());
    rustc.args(words).args(["recorder/lib.rs", "--edition=2024", "--crate-type=cdylib", "--crate-name=recorder"]);
    rustc.arg("--target").arg(variable("TARGET"));
    rustc.arg("-o").arg(PathBuf::from(variable("OUT_DIR")).join("recorder.so"));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(["-Copt-level=3", "-Clto", "-Ccodegen-units=1", "-Cpanic=abort", "-Cstrip=symbols"]);
    // Stacks pass through it, also where its file is gone.
    rustc.args(["-Cforce-unwind-tables", "-Cforce-frame-pointers", "-Ctarget-feature=-crt-static"]);
    rustc.args(["-Clink-arg=-nostdlib", "-Clink-arg=-Wl,-z,defs,--build-id,-Bsymbolic"]);
    let status = rustc.status().expect("cannot run rustc");
    assert!(status.success(), "cannot compile the recorder");
}
