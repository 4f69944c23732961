//! Symbol names to the names that people wrote.
//!
//! addr2line demangles Rust. C++ goes to `cpp_demangle` directly, because addr2line calls it with no bound on the
//! output and no options, and its version 0.5 cannot read the template parameters that clang now mangles.

mod fortran;
mod modules;

use std::fmt;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};

use super::spelling::{canonical, elide_templates, split_outside_brackets, without_parameters};
use crate::limits;

/// Output that stops at a limit. A mangled name can refer back to its own parts, so a short one can expand to gigabytes.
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
    let outside_modules = || {
        let symbol = modules::without_modules(symbol)?;
        let name = || Some(itanium(&symbol.name)?.trim_end_matches([' ', '&']).trim_end_matches(" const").to_owned());
        symbol.whole.as_deref().and_then(itanium).or_else(name)
    };
    let initializer = || Some(format!("initializer for module {}", modules::initialized_module(symbol)?));
    itanium(symbol).or_else(outside_modules).or_else(initializer)
}

fn itanium(symbol: &str) -> Option<String> {
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default().recursion_limit(RECURSION));
    let options = DemangleOptions::new().no_return_type().hide_expression_literal_types();
    let mut output = Bounded(String::new());
    parsed.ok()?.structured_demangle(&mut output, &options.recursion_limit(RECURSION)).ok()?;
    Some(output.0)
}

/// Rust's own scheme starts with `_R`. Its older one looks like C++, but ends with `17h` and a hash of 16 digits.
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
        return addr2line::demangle(plain, gimli::DW_LANG_Rust).unwrap_or_else(|| plain.to_owned());
    }
    let plain = plain.split('.').next().filter(|stem| !stem.is_empty()).unwrap_or(plain);
    let plain = without_copy_number(plain);
    // A C function such as `i` would be taken for a mangled type.
    if !plain.starts_with("_Z") {
        return fortran::demangled(plain).unwrap_or_else(|| plain.to_owned());
    }
    let Some(name) = cpp(plain) else { return plain.to_owned() };
    // nvcc puts what has internal linkage in a namespace that is named after a hash of the build.
    let name =
        name.strip_prefix("_INTERNAL_").and_then(|rest| rest.split_once("::")).map_or(&name[..], |split| split.1);
    canonical(name)
}

/// The qualified name, without parameters.
pub fn function(name: &str) -> String {
    without_parameters(&symbol(name)).to_owned()
}

/// A name from DWARF. GCC gives the body of an OpenMP region its symbol, `_Z4workv._omp_fn.0`, for a name.
pub fn outlined(name: String) -> String {
    if name.contains("._omp_fn.") { function(&name) } else { name }
}

/// Whether a C++ symbol is that of something in a class, a namespace or a function.
pub fn has_scope(symbol: &str) -> bool {
    ["_ZN", "_ZZ", "_ZS"].into_iter().any(|start| symbol.starts_with(start))
}

/// The name of a C++ function with its scopes, if `symbol` is that of the function that is called `bare` there.
pub fn with_scopes(bare: &str, symbol: &str) -> Option<String> {
    let whole = has_scope(symbol).then(|| function(symbol))?;
    let stem = |name: &str| elide_templates(name, 0, "").split("[abi:").next().map(str::to_owned);
    (stem(split_outside_brackets(&whole, "::").last()?) == stem(bare)).then_some(whole)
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

    #[test]
    fn both_of_rusts_schemes_lose_their_hashes() {
        assert_eq!(symbol("_ZN4core9panicking9panic_fmt17h0123456789abcdefE"), "core::panicking::panic_fmt");
        assert_eq!(symbol("_RNvNtCs1234_4core9panicking9panic_fmt"), "core::panicking::panic_fmt");
        assert_eq!(symbol("_Reset"), "_Reset");
    }

    #[test]
    fn the_template_parameters_that_clang_mangles_are_read() {
        // From clang 22 and libc++. `Tn` declares the `enable_if` parameter.
        let mangled = "_ZNSt3__18weak_ptrIiEC2IiTnNS_9enable_ifIXsr17__compatible_withIT_iEE5valueEiE4typeELi0EEERKNS_10shared_ptrIS4_EE";
        assert_eq!(function(mangled), "std::weak_ptr<int>::weak_ptr<int, 0>");
    }

    #[test]
    fn fortran_symbols_have_their_modules() {
        for (mangled, expected) in [
            ("__grid_MOD_relax.constprop.0", "grid::relax"),
            ("_QMgridFrelaxPinner", "grid::relax::inner"),
            ("_QQmain", "_QQmain"),
            ("__grid_MOD___copy_grid_Cell", "__grid_MOD___copy_grid_Cell"),
            ("__MY_MOD_init", "__MY_MOD_init"),
        ] {
            assert_eq!(symbol(mangled), expected);
        }
    }

    #[test]
    fn modules_are_left_out_and_later_references_still_fit() {
        // The answers are those of GNU's `nm -C`, less `@geo.core`.
        for (mangled, expected) in [
            ("_ZN3geoW3geoW4core3Box4areaES2_", "geo::Box::area(geo::Box)"),
            ("_ZN3geoW3geoW4core3getINS_S1_3BoxEEEiT_S3_", "geo::get<geo::Box>(geo::Box, geo::Box)"),
            ("_ZW3geoW4core6hiddenPN3geoS0_3BoxES3_", "hidden(geo::Box*, geo::Box*)"),
            ("_ZGIW3geoW4core", "initializer for module geo.core"),
        ] {
            assert_eq!(symbol(mangled), expected);
        }
        let deep = format!("_Z1f{}W1m1T", "P".repeat(100_000));
        assert_eq!(symbol(&deep), deep);
    }

    #[test]
    fn a_vtable_is_named_as_gdb_names_it() {
        assert_eq!(symbol("_ZTVN2ns1SIKlEE"), "vtable for ns::S<long const>");
    }

    #[test]
    fn a_name_that_expands_without_end_stays_mangled() {
        // Each parameter is `pair<P, P>`, where `P` is the parameter before it.
        let doubling = |count: usize| {
            let parameters = ('0'..='9').chain('A'..='Z').take(count).map(|index| format!("S_IS{index}_S{index}_E"));
            format!("_Z1f4pairIiiE{}", parameters.collect::<String>())
        };
        assert_eq!(symbol(&doubling(1)), "f(pair<int, int>, pair<pair<int, int>, pair<int, int>>)");
        assert_eq!(symbol(&doubling(36)), doubling(36));
    }
}
