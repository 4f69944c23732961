//! Function names without what compilers and builds add to them.

use super::spelling::{ANONYMOUS_NAMESPACE, elide_templates, split_outside_brackets};

/// What compilers append to the parts and copies that they make of a function.
const CLONE_SUFFIXES: [&str; 9] =
    ["._omp_fn", ".omp_outlined", ".cold", ".part", ".isra", ".constprop", ".lto_priv", ".llvm", ".__uniq"];

/// `ns::f<int>(char)::$_0::operator()` becomes `ns::f::{lambda}::operator()`.
pub fn plain_name(name: &str) -> String {
    let end = CLONE_SUFFIXES.iter().filter_map(|suffix| name.find(suffix)).filter(|&at| at > 0).min();
    let name = elide_templates(&name[..end.unwrap_or(name.len())], 0, "");
    let scopes: Vec<_> = split_outside_brackets(&name, "::").into_iter().filter_map(plain_scope).collect();
    scopes.join("::")
}

fn plain_scope(scope: &str) -> Option<&str> {
    let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| scope.starts_with(prefix));
    // nvcc puts static functions in a namespace that is named after a hash of the build.
    if scope.is_empty() || starts(&[ANONYMOUS_NAMESPACE, "_INTERNAL", "_GLOBAL__N"]) {
        return None;
    }
    if starts(&["{lambda", "$_", "'lambda", "(lambda", "{unnamed type"]) {
        return Some("{lambda}");
    }
    let skip = if starts(&["operator()", "operator[]"]) { "operator()".len() } else { 0 };
    // Parameters, qualifiers and ABI tags follow.
    Some(scope[skip..].find(['(', '[']).map_or(scope, |end| &scope[..skip + end]).trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_builds_spelling_of_a_function_is_one_name() {
        for (spellings, expected) in [
            (
                &[
                    "ns::f<int>::{lambda}::operator()",
                    "ns::f<long>(char) const::{lambda(int)#2}::operator()",
                    "ns::f(std::pair<int, int>)::$_0::operator()<float>",
                ][..],
                "ns::f::{lambda}::operator()",
            ),
            (&["load", "(anonymous namespace)::load", "_INTERNAL_1f3a_4_a_cu_9c::load"], "load"),
            (&["step._omp_fn.0", "step.omp_outlined_debug__", "step.part.0.cold", "step[abi:cxx11]"], "step"),
            (&["Grid<float, 3>::operator[]", "Grid<Pair<int, int>, 2>::operator[]"], "Grid::operator[]"),
            (&["Key<int>::operator<"], "Key::operator<"),
        ] {
            spellings.iter().for_each(|spelling| assert_eq!(plain_name(spelling), expected, "{spelling}"));
        }
    }
}
