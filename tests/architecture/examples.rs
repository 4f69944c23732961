//! The checks themselves, on small made-up trees.

use super::{Sources, circles, imports, layer_faults, vendor_faults};

fn tree(files: &[(&str, &str)]) -> Sources {
    files.iter().map(|&(name, text)| (name.to_owned(), text.to_owned())).collect()
}

/// The files that `a.rs` imports if it has this text.
fn imported_by(text: &str) -> Vec<String> {
    let sources = tree(&[
        ("lib.rs", "mod a; mod b; pub use b::Renamed as Public;"),
        ("a.rs", text),
        ("b/mod.rs", "pub mod c; mod d; pub use c::C as Renamed; pub use d::*; pub use std::fmt; pub struct B;"),
        ("b/c.rs", "pub struct C; pub fn f() {} pub mod inline { pub struct I; }"),
        ("b/d.rs", "pub struct D;"),
    ]);
    imports(&sources).into_iter().filter(|import| import.from == "a.rs").map(|import| import.to).collect()
}

#[test]
fn a_name_leads_to_the_file_that_defines_it() {
    for (text, expected) in [
        ("use crate::b::B;", &["b/mod.rs"][..]),
        ("use super::b::{c::{self, C}, B};", &["b/c.rs", "b/mod.rs"]),
        ("use crate::Public;", &["b/c.rs"]),
        ("use crate::b::D;", &["b/d.rs"]),
        ("use crate::b::c::inline::I;", &["b/c.rs"]),
        ("use crate::b::*; fn g(_: D) {}", &["b/d.rs", "b/mod.rs"]),
        ("fn g() { use crate::b::c::f; }", &["b/c.rs"]),
        ("fn g() { crate::b::Renamed::new(); }", &["b/c.rs"]),
        ("use crate::b as other; fn g(_: Vec<other::D>) {}", &["b/d.rs", "b/mod.rs"]),
        (r#"fn g() { println!("{}", [crate::b::c::f()].len()); }"#, &["b/c.rs"]),
        ("struct S { #[arg(value_parser = crate::b::c::f)] field: u8 }", &["b/c.rs"]),
        ("mod inner { use super::super::b::D; }", &["b/d.rs"]),
    ] {
        assert_eq!(imported_by(text), expected, "{text}");
    }
}

#[test]
fn tests_comments_and_other_crates_do_not_count() {
    for text in [
        "#[cfg(test)] use crate::b::B;",
        "#[cfg(test)] mod tests;",
        "#[cfg(test)] mod tests { use crate::b::B; }",
        "struct S; impl S { #[cfg(test)] fn g(_: crate::b::B) {} }",
        "/// Like [`crate::b::B`].\npub(crate) const TEXT: &str = \"crate::b::B\";",
        "use crate::b::fmt; use quote::quote; use gimli::*; fn g(_: gimli::B) {}",
    ] {
        assert_eq!(imported_by(text), [""; 0], "{text}");
    }
}

#[test]
fn a_circle_of_any_length_is_found() {
    let sources = tree(&[
        ("lib.rs", "mod a; mod b; mod c; mod outside; pub use a::A;"),
        ("a.rs", "pub struct A(crate::b::B);"),
        ("b.rs", "use crate::c::C; pub struct B(C);"),
        ("c.rs", "pub struct C(Box<crate::A>);"),
        ("outside.rs", "use crate::A;"),
    ]);
    let expected =
        "these files import each other in a circle:\n  a.rs imports b.rs\n  b.rs imports c.rs\n  c.rs imports a.rs";
    assert_eq!(circles(&sources), [expected]);
}

#[test]
fn a_child_may_import_what_its_parent_defines() {
    let sources = tree(&[
        ("lib.rs", "mod a;"),
        ("a/mod.rs", "mod child; pub struct Shared; fn f() { child::g(); }"),
        ("a/child.rs", "use super::Shared; pub fn g() {}"),
    ]);
    assert_eq!(circles(&sources), [""; 0]);
}

#[test]
fn a_reexport_closes_a_circle_only_where_it_is_used() {
    let count = |code: &str| {
        let parent = format!("mod child; pub use child::Child; pub struct A; {code}");
        let child = "pub struct Child(crate::b::B);";
        let other = "pub struct B(crate::a::A);";
        circles(&tree(&[("lib.rs", "mod a; mod b;"), ("a/mod.rs", &parent), ("a/child.rs", child), ("b.rs", other)]))
            .len()
    };
    assert_eq!(count(""), 0);
    assert_eq!(count("fn f(child: u8) -> u8 { child }"), 0);
    assert_eq!(count("fn f(_: Child) {}"), 1);
}

/// The faults of a tree in which one top-level module imports another.
fn layer_faults_of(from: &str, to: &str) -> Vec<String> {
    let (from_name, to_name) = (super::top_name(from), super::top_name(to));
    let (root, import) = (format!("mod {from_name}; mod {to_name};"), format!("use crate::{to_name}::T;"));
    layer_faults(&tree(&[("lib.rs", &root), (from, &import), (to, "pub struct T;")]))
}

#[test]
fn a_layer_may_import_only_earlier_ones() {
    for (earlier, later) in [
        ("isa/mod.rs", "dump/mod.rs"),
        ("bytes.rs", "isa/mod.rs"),
        ("gpu/mod.rs", "postmortem.rs"),
        ("cli/mod.rs", "fuzzing.rs"),
    ] {
        assert_eq!(layer_faults_of(later, earlier), [""; 0]);
        assert_eq!(layer_faults_of(earlier, later), [format!("{earlier} imports {later}, which is in a later layer")]);
    }
}

#[test]
fn some_layers_are_kept_apart_both_ways() {
    for (earlier, later) in [
        ("printers/mod.rs", "diagnose/mod.rs"),
        ("query/mod.rs", "diagnose/mod.rs"),
        ("capture/mod.rs", "render/mod.rs"),
    ] {
        let expected = format!("{later} imports {earlier}, but those two layers are kept apart");
        assert_eq!(layer_faults_of(later, earlier), [expected]);
        assert_eq!(layer_faults_of(earlier, later).len(), 1);
    }
}

#[test]
fn a_new_folder_must_be_given_a_place() {
    assert_eq!(layer_faults_of("misc/mod.rs", "isa/mod.rs"), ["misc/ is not a layer: give it a place in LAYERS"]);
}

#[test]
fn only_listed_files_may_import_a_vendor() {
    let sources = tree(&[
        ("lib.rs", "mod isa; mod stack;"),
        ("isa/mod.rs", "pub mod sass;"),
        ("isa/sass/mod.rs", "pub struct Instruction;"),
        ("stack/mod.rs", "mod nvidia; mod host; fn f() { nvidia::unwind(); }"),
        ("stack/nvidia.rs", "use crate::isa::sass::Instruction; pub fn unwind() {}"),
        ("stack/host.rs", "use crate::isa::sass::Instruction;"),
    ]);
    assert_eq!(vendor_faults(&sources, &["stack/mod.rs", "stack/host.rs"]), [""; 0]);
    assert_eq!(
        vendor_faults(&sources, &["stack/mod.rs", "isa/mod.rs"]),
        [
            "isa/mod.rs imports no vendor's file: take it out of MAY_IMPORT_VENDORS",
            "stack/host.rs is shared code, but imports a vendor's isa/sass/mod.rs",
        ]
    );
}
