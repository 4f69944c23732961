//! One spelling for C++ names, whichever compiler wrote them: GDB's, without ABI namespaces.

const BUILTIN_WORDS: [&str; 8] = ["signed", "unsigned", "short", "long", "int", "char", "double", "__int128"];
/// How the name of clang's inlined function for a trap starts. `$CATEGORY$MESSAGE` follows.
pub const TRAP_FUNCTION: &str = "__clang_trap_msg";
pub const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// Inline namespaces that only carry a library's version.
pub fn is_abi_namespace(name: &str) -> bool {
    let digits = |text: &str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    let versioned =
        |prefix: &str| name.strip_prefix(prefix).and_then(|rest| rest.split('_').next()).is_some_and(digits);
    name.strip_prefix("__").is_some_and(digits)
        || ["__version_bump_ver", "THRUST_", "CUB_", "_V_"].into_iter().any(versioned)
}

fn is_word(token: &str) -> bool {
    token.starts_with(is_word_character) || token == ANONYMOUS_NAMESPACE
}

fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$' | '~')
}

fn tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let first = text.chars().next()?;
        let word = text.find(|character| !is_word_character(character)).unwrap_or(text.len());
        let length = match first {
            _ if &text[..word] == "operator" => word + operator_length(&text[word..]),
            _ if word > 0 => word,
            _ if text.starts_with(ANONYMOUS_NAMESPACE) => ANONYMOUS_NAMESPACE.len(),
            _ if text.starts_with("::") => 2,
            '\'' => text.get(2..).and_then(|rest| rest.find('\'')).map_or(1, |end| end + 3),
            _ => first.len_utf8(),
        };
        let (token, rest) = text.split_at(length);
        text = rest;
        Some(token)
    })
}

fn operator_length(text: &str) -> usize {
    const OPERATORS: [&str; 13] = ["<=>", "<<=", ">>=", "->*", "()", "[]", "<<", ">>", "<=", ">=", "->", "<", ">"];
    let bracketed = OPERATORS.into_iter().find(|operator| text.starts_with(operator));
    bracketed.map_or_else(|| text.bytes().take_while(|byte| b"+-*/%^&|!=,".contains(byte)).count(), str::len)
}

fn builtin_name(words: &[&str]) -> String {
    let count = |word: &str| words.iter().filter(|&&other| other == word).count();
    let base = match count("long") {
        _ if count("char") > 0 && count("signed") > 0 => "signed char",
        _ if count("char") > 0 => "char",
        _ if count("short") > 0 => "short",
        _ if count("__int128") > 0 => "__int128",
        0 if count("double") > 0 => "double",
        _ if count("double") > 0 => "long double",
        0 => "int",
        1 => "long",
        _ => "long long",
    };
    if count("unsigned") > 0 { format!("unsigned {base}") } else { base.to_owned() }
}

fn append(output: &mut String, token: &str) {
    let last = output.chars().next_back().unwrap_or('(');
    let after_name = is_word_character(last) || last == '>';
    let space = match token {
        "const" | "volatile" => after_name || matches!(last, '*' | ')'),
        "[" => after_name && !output.ends_with("new") && !output.ends_with("delete"),
        "<" => last == '<' && output.ends_with("operator<") || output.ends_with("operator<<"),
        _ => is_word(token) && is_word_character(last),
    };
    if space || last == ',' {
        output.push(' ');
    }
    output.push_str(token);
}

/// `pair<const long int, char *>` becomes `pair<long const, char*>`.
pub fn canonical(name: &str) -> String {
    let mut output = String::with_capacity(name.len());
    // For each open bracket, the qualifiers that wait for the end of their type's name.
    let mut waiting: Vec<Vec<&str>> = vec![Vec::new()];
    let mut at_type_start = true;
    let mut tokens = tokens(name).peekable();
    while let Some(token) = tokens.next() {
        let declarator = token == "(" && matches!(tokens.peek(), Some(&"*" | &"&"));
        if declarator || matches!(token, "*" | "&" | "," | ">" | ")" | "[") {
            let qualifiers = waiting.last_mut().map(std::mem::take).unwrap_or_default();
            qualifiers.into_iter().for_each(|qualifier| append(&mut output, qualifier));
        }
        match token {
            "const" | "volatile" if at_type_start => {
                waiting.last_mut().into_iter().for_each(|qualifiers| qualifiers.push(token));
                continue;
            }
            // nvcc leaves the comma before an empty pack.
            "," if tokens.peek() == Some(&">") => {}
            _ if BUILTIN_WORDS.contains(&token) => {
                let mut words = vec![token];
                words.extend(std::iter::from_fn(|| tokens.next_if(|next| BUILTIN_WORDS.contains(next))));
                append(&mut output, &builtin_name(&words));
            }
            _ if output.ends_with("::") && is_abi_namespace(token) && tokens.next_if_eq(&"::").is_some() => {}
            _ if token.starts_with(|first: char| first.is_ascii_digit()) => {
                let number = token.trim_end_matches(['u', 'U', 'l', 'L']);
                append(&mut output, if number.parse::<u128>().is_ok() { number } else { token });
            }
            "(" if declarator && !output.ends_with(['(', ' ']) => output.push_str(" ("),
            _ => append(&mut output, token),
        }
        match token {
            "<" | "(" => waiting.push(Vec::new()),
            ">" | ")" if waiting.len() > 1 => drop(waiting.pop()),
            _ => {}
        }
        at_type_start = matches!(token, "<" | "(" | ",");
    }
    waiting.concat().into_iter().for_each(|qualifier| append(&mut output, qualifier));
    output
}

/// Each token with the byte at which it starts and the number of brackets around it.
fn nested_tokens(text: &str) -> impl Iterator<Item = (usize, usize, &str)> {
    let mut depth = 0usize;
    tokens(text).map(move |token| {
        if matches!(token, ">" | ")" | "}" | "]") {
            depth = depth.saturating_sub(1);
        }
        let item = (token.as_ptr().addr() - text.as_ptr().addr(), depth, token);
        depth += usize::from(matches!(token, "<" | "(" | "{" | "["));
        item
    })
}

/// Splits at each `separator` that is outside all brackets.
pub fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    let mut parts = Vec::new();
    let mut start = 0;
    for (at, _, _) in nested_tokens(text).filter(|&(_, depth, token)| depth == 0 && token == separator) {
        parts.push(text[start..at].trim());
        start = at + separator.len();
    }
    parts.extend(Some(text[start..].trim()).filter(|last| !last.is_empty()));
    parts
}

/// The part of a name that every compiler spells alike.
pub fn stem(name: &[u8]) -> &[u8] {
    &name[..memchr::memchr(b'<', name).unwrap_or(name.len())]
}

pub fn last_stem(qualified: &str) -> &[u8] {
    stem(split_outside_brackets(qualified, "::").last().unwrap_or(&"").as_bytes())
}

/// `a<int>::b<char, 3>` becomes `a<int>::b` and its two arguments.
pub fn split_template(name: &str) -> (&str, Vec<&str>) {
    let open = nested_tokens(name).filter(|&(_, depth, token)| depth == 0 && token == "<").last();
    match (open, name.strip_suffix('>')) {
        (Some((at, ..)), Some(inner)) if at < inner.len() => {
            (name[..at].trim_end(), split_outside_brackets(&inner[at + 1..], ","))
        }
        _ => (name, Vec::new()),
    }
}

/// Replaces every list of template arguments that is inside `levels` or more others.
pub fn elide_templates(name: &str, levels: usize, replacement: &str) -> String {
    let mut output = String::new();
    let (mut depth, mut copied_to) = (0, 0);
    for (at, _, token) in nested_tokens(name) {
        match token {
            "<" => {
                if depth == levels {
                    output.push_str(&name[copied_to..at]);
                    copied_to = at;
                }
                depth += 1;
            }
            ">" if depth > 0 => {
                depth -= 1;
                if depth == levels {
                    output.push_str(replacement);
                    copied_to = at + 1;
                }
            }
            _ => {}
        }
    }
    output + &name[copied_to..]
}

/// A demangled function without its parameter list and what follows that.
pub fn without_parameters(name: &str) -> &str {
    let last = nested_tokens(name).filter(|&(_, depth, token)| depth == 0 && matches!(token, "(" | "::")).last();
    match last {
        Some((at, _, "(")) => name[..at].trim_end(),
        _ => name,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_compilers_spellings_become_gdbs() {
        for (written, expected) in [
            ("span<const int, 18446744073709551615UL>", "span<int const, 18446744073709551615>"),
            ("pair<const char *, long unsigned int>", "pair<char const*, unsigned long>"),
            ("a<const b<const short int> &, char *const>", "a<b<short const> const&, char* const>"),
            ("extents<int, >", "extents<int>"),
            ("a<b<int> >", "a<b<int>>"),
            ("cuda::std::__4::array<cuda::__version_bump_ver4_::event, 2>", "cuda::std::array<cuda::event, 2>"),
            ("f<int (*)(const int, long long int), int[3]>", "f<int (*)(int const, long long), int [3]>"),
            ("f<const (anonymous namespace)::S, '>'>", "f<(anonymous namespace)::S const, '>'>"),
            ("S::operator<<", "S::operator<<"),
            ("S::operator()<const int>", "S::operator()<int const>"),
            ("operator new", "operator new"),
        ] {
            assert_eq!(canonical(written), expected);
        }
    }

    #[test]
    fn names_are_split_only_outside_brackets() {
        assert_eq!(split_template("a<x>::b<c<d, e>, f(g, h)>"), ("a<x>::b", vec!["c<d, e>", "f(g, h)"]));
        assert_eq!(split_template("S::operator>"), ("S::operator>", vec![]));
        assert_eq!(elide_templates("a<b<c>>::operator<", 0, ""), "a::operator<");
        assert_eq!(elide_templates("a<b<c>, d>", 1, "<…>"), "a<b<…>, d>");
        assert_eq!(
            without_parameters("f(int)::{lambda()#1}::operator()(char) const"),
            "f(int)::{lambda()#1}::operator()"
        );
    }
}
