//! Symbol names to the names that people wrote.

use std::borrow::Cow;
use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::spelling::{canonical, split_outside_brackets, without_parameters};
use crate::limits;

/// Substitutions let a short symbol expand without end.
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > limits::STRING_BYTES { Err(fmt::Error) } else { Ok(()) }
    }
}

/// Kernels from template libraries nest deeper than the demangler allows by default.
const RECURSION: u32 = 400;

fn cpp(symbol: &str) -> Option<String> {
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(RECURSION));
    let options = DemangleOptions::new().no_return_type().hide_expression_literal_types();
    let mut output = Bounded(String::new());
    parsed.ok()?.structured_demangle(&mut output, &options.recursion_limit(RECURSION)).ok()?;
    Some(output.0)
}

fn is_rust(symbol: &str) -> bool {
    let hash = symbol.strip_suffix('E').and_then(|rest| rest.get(rest.len().checked_sub(19)?..));
    symbol.starts_with("_R") || hash.is_some_and(|hash| hash.starts_with("17h"))
}

/// With `-rdc`, nvcc's own copy of a function is `NAME$34`. Clang's lambdas, `$_34`, are no such copies.
fn without_copy_number(symbol: &str) -> &str {
    let is_number = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    symbol
        .rsplit_once('$')
        .filter(|(stem, number)| !stem.is_empty() && is_number(number))
        .map_or(symbol, |split| split.0)
}

/// The whole name, with parameters. Versions and suffixes such as `.cold` are dropped.
pub fn symbol(symbol: &str) -> String {
    let plain = symbol.split('@').next().unwrap_or(symbol);
    if is_rust(plain) {
        return addr2line::demangle_auto(Cow::Borrowed(plain), Some(gimli::DW_LANG_Rust)).into_owned();
    }
    let plain = plain.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(plain);
    let plain = without_copy_number(plain);
    let Some(name) = plain.starts_with("_Z").then(|| cpp(plain)).flatten() else {
        return plain.to_owned();
    };
    // nvcc puts what has internal linkage in a namespace that is named after a hash of the build.
    let name =
        name.strip_prefix("_INTERNAL_").and_then(|rest| rest.split_once("::")).map_or(&name[..], |split| split.1);
    match name.strip_prefix("{vtable(").and_then(|rest| rest.strip_suffix(")}")) {
        Some(class) => format!("vtable for {}", canonical(class)),
        None => canonical(name),
    }
}

/// The qualified name, without parameters.
pub fn function(name: &str) -> String {
    without_parameters(&symbol(name)).to_owned()
}

/// A name from DWARF. GCC gives the body of an OpenMP region its symbol, `_Z4workv._omp_fn.0`, for a name.
pub fn outlined(name: String) -> String {
    if name.contains("._omp_fn.") { function(&name) } else { name }
}

/// The types of a function's parameters.
pub fn parameters(name: &str) -> Option<Vec<String>> {
    let whole = symbol(name);
    let list = whole[without_parameters(&whole).len()..].trim().strip_prefix('(')?.strip_suffix(')')?;
    Some(split_outside_brackets(list, ",").into_iter().map(str::to_owned).collect())
}

/// A mangled type, as `typeid` names it.
pub fn type_name(mangled: &str) -> Option<String> {
    let function = cpp(&format!("_Z1f{mangled}"))?;
    Some(canonical(function.strip_prefix("f(")?.strip_suffix(')')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_is_named_as_its_function() {
        assert_eq!(symbol("_Z3recPKfPKli$34"), "rec(float const*, long const*, int)");
        assert_eq!(function("c_function$7"), "c_function");
        assert_eq!(function("_Z3runIZ4mainE3$_0EvT_"), "run<main::$_0>");
        assert_eq!(outlined("_ZN2ns1SIiE3runEi._omp_fn.0".to_owned()), "ns::S<int>::run");
        assert_eq!(outlined("main._omp_fn.1".to_owned()), "main");
    }
}
