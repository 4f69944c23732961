//! Spellings of type names that printers share.

use crate::symbols::spelling::elide_templates;

/// `dynamic_extent`, as a template argument.
pub const DYNAMIC_EXTENT: &str = "18446744073709551615";

/// A template argument as GDB writes the type on its own: `char const*` becomes `const char *`.
pub fn standalone(argument: &str) -> String {
    if elide_templates(argument, 0, "").contains(" (") {
        return argument.to_owned();
    }
    let after_arguments = argument.rfind('>').map_or(0, |at| at + 1);
    let declarator = argument[after_arguments..].find(['*', '&']).map_or(argument.len(), |at| after_arguments + at);
    let (mut name, declarator) = argument.split_at(declarator);
    let mut qualifiers = String::new();
    for qualifier in [" volatile", " const"] {
        if let Some(rest) = name.strip_suffix(qualifier) {
            (name, qualifiers) = (rest, format!("{} {qualifiers}", qualifier.trim()));
        }
    }
    format!("{qualifiers}{name} {declarator}").trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn qualifiers_move_to_the_front_and_stars_stand_apart() {
        for (argument, expected) in [
            ("double const", "const double"),
            ("int const volatile", "const volatile int"),
            ("char const* const*", "const char * const*"),
            ("box<int const*> const", "const box<int const*>"),
            ("int (*)(char const*)", "int (*)(char const*)"),
        ] {
            assert_eq!(standalone(argument), expected);
        }
    }
}
