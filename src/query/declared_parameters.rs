//! Reads the names of a kernel's parameters from its C++ source. Line info has none.

use super::syntax::is_name_character;
use crate::symbols::spelling::{last_stem, split_outside_brackets};

/// Those of the definition of `function` that holds `line`. A parameter without a name gets an empty one.
pub fn names(source: &str, function: &str, line: u32) -> Option<Vec<String>> {
    let (code, stem) = (without_comments(source), str::from_utf8(last_stem(function)).ok()?);
    // A template's name has its return type in front.
    let stem = stem.rsplit(' ').next()?;
    let line_end: usize = code.split_inclusive('\n').take(line as usize).map(str::len).sum();
    let list = code[..line_end].rmatch_indices(stem).find_map(|(at, _)| {
        let rest = code[at + stem.len()..].trim_start().strip_prefix('(')?;
        let (list, rest) = up_to_closing(rest, ['(', ')']).filter(|_| !code[..at].ends_with(is_name_character))?;
        let (_, rest) = up_to_closing(rest.trim_start().strip_prefix('{')?, ['{', '}'])?;
        let last_line = code[..code.len() - rest.len()].lines().count();
        (last_line >= line as usize).then_some(list)
    })?;
    let is_plain = !list.contains('#') && !list.contains("...");
    is_plain.then(|| split_outside_brackets(list, ",").into_iter().map(name).collect())
}

fn name(declaration: &str) -> String {
    let declaration = declaration.split(['=', '[']).next().unwrap_or_default().trim_end_matches([' ', ')', '\n']);
    let ty = declaration.trim_end_matches(is_name_character);
    let has_type = !ty.trim().is_empty() && !ty.ends_with("::");
    if has_type { declaration[ty.len()..].to_owned() } else { String::new() }
}

/// The text before the bracket that closes an open one, and the text after it.
fn up_to_closing(text: &str, [open, close]: [char; 2]) -> Option<(&str, &str)> {
    let mut depth = 1usize;
    let end = text.find(|next| {
        depth = depth + usize::from(next == open) - usize::from(next == close);
        depth == 0
    })?;
    Some((&text[..end], &text[end + 1..]))
}

/// Strings are left out too. Every line keeps its number.
fn without_comments(mut source: &str) -> String {
    let mut code = String::with_capacity(source.len());
    while let Some(next) = source.chars().next() {
        let length = match source.as_bytes() {
            [b'/', b'/', ..] => source.find('\n'),
            [b'/', b'*', ..] => source.find("*/").map(|end| end + 2),
            [b'"', rest @ ..] => rest.iter().position(|byte| b"\"\n".contains(byte)).map(|end| end + 2),
            _ => {
                code.push(next);
                source = &source[next.len_utf8()..];
                continue;
            }
        };
        let (skipped, rest) = source.split_at(length.unwrap_or(source.len()));
        code.extend([" "].into_iter().chain(skipped.matches('\n')));
        source = rest;
    }
    code
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "__global__ void scale(int first) { }
        __global__ void rescale(int other) { }
        template <class T> __global__ void __launch_bounds__(64) scale(
            const T* __restrict__ in,  // rows, (padded)
            Pair<int, T> shape, float (*rows)[4], Tag, ns::Tag, /* bytes */ int n = 4) {
          printf(\"}\");
          scale(n);
        }
        __global__ void packed(Args... args) { }
        #define KERNEL(name) __global__ void name(int hidden)
        KERNEL(scale) { }";

    #[test]
    fn the_names_are_those_of_the_definition_around_the_line() {
        assert_eq!(names(SOURCE, "ns::scale<float>", 7).unwrap(), ["in", "shape", "rows", "", "", "n"]);
        assert_eq!(names(SOURCE, "scale", 1).unwrap(), ["first"]);
        assert_eq!(names(SOURCE, "packed", 9), None);
        assert_eq!(names(SOURCE, "scale", 11), None);
    }
}
