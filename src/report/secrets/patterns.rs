//! Finds secrets in text by what stands around them, or by their issuers' prefixes.

use std::ops::Range;

use super::names::{Named, Secrecy, is_switch, secrecy};

pub type Span = Range<usize>;

/// Each issuer's prefix, and the least number of characters after it.
const ISSUED: [(&str, usize); 16] = [
    ("hf_", 30),
    ("sk-", 20),
    ("sk_live_", 16),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghs_", 30),
    ("ghu_", 30),
    ("github_pat_", 30),
    ("glpat-", 20),
    ("nvapi-", 20),
    ("xoxb-", 20),
    ("xoxp-", 20),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("eyJ", 30),
];
/// Fewer characters than this are no secret, wherever they stand.
pub const SHORTEST: usize = 4;

fn is_in_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.')
}

/// The runs of characters that can be a name or a flag.
fn names(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let runs = text.split(|character| !is_in_name(character)).filter(|run| !run.is_empty());
    runs.map(move |run| (run.as_ptr().addr() - text.as_ptr().addr(), run))
}

/// `config.api_key` is about its last part.
fn secrecy_of_path(name: &str, named: Named) -> Secrecy {
    secrecy(name.trim_end_matches('.').rsplit('.').next().unwrap_or(name), named)
}

fn run_from(text: &str, start: usize, ends: impl Fn(char) -> bool) -> Span {
    start..text[start..].find(ends).map_or(text.len(), |length| start + length)
}

/// What looks like a secret in any kind of text.
pub fn anywhere(text: &str) -> impl Iterator<Item = Span> {
    let is_issued = |&(_, word): &(usize, &str)| {
        // A function may start with `hf_` too, but its name has no capitals.
        let is_random = |rest: &str| rest.contains(|it: char| it.is_ascii_uppercase()) || !rest.contains(['_', '-']);
        let mut rests = ISSUED.iter().filter_map(|&(prefix, least)| Some((word.strip_prefix(prefix)?, least)));
        rests.any(|(rest, least)| rest.len() >= least && is_random(rest))
    };
    let issued = names(text).filter(is_issued).map(|(start, word)| start..start + word.len());
    let key = text.split_once("PRIVATE KEY-----").map(|(_, rest)| text.len() - rest.len());
    let key = key.map(|start| start..text[start..].find("-----END").map_or(text.len(), |length| start + length));
    let bearers = text.match_indices("Bearer ").map(|(at, word)| run_from(text, at + word.len(), ends_value));
    issued.chain(key).chain(bearers.filter(|span| span.len() >= 2 * SHORTEST)).chain(in_urls(text))
}

/// The password in `scheme://user:password@host`, or a long token that stands alone before the host.
pub fn in_urls(text: &str) -> impl Iterator<Item = Span> {
    const LONGEST_USER: usize = 20;
    text.match_indices("://").filter_map(|(at, _)| {
        let start = at + "://".len();
        let rest = &text[start..text.floor_char_boundary(start + 4096)];
        let url = &rest[run_from(rest, 0, |it| it.is_whitespace() || it == '"')];
        let host_end = url.find('/').unwrap_or(url.len());
        let after_colon = url[..host_end].find(':').map(|colon| colon + 1);
        let is_port = after_colon.is_some_and(|port| url[port..host_end].bytes().all(|byte| byte.is_ascii_digit()));
        // People leave a password's `/` and `@` unescaped.
        let end = url[..host_end].rfind('@').or_else(|| url.find('@').filter(|_| after_colon.is_some() && !is_port));
        match (after_colon, end) {
            (Some(password), Some(end)) if password < end => Some(start + password..start + end),
            (_, Some(end)) if end >= LONGEST_USER => Some(start..start + end),
            _ => None,
        }
    })
}

/// Text that is cut off before the `@` may still hold the start of a password.
pub fn in_cut_url(text: &str) -> Option<Span> {
    let (_, authority) = text.rsplit_once("://").filter(|(_, rest)| !rest.contains([' ', '/', '@', '"']))?;
    let (_, password) = authority.split_once(':').filter(|(_, port)| port.parse::<u16>().is_err())?;
    Some(text.len() - password.len()..text.len())
}

/// The password in `--user ann:password` or `--proxy ann:password@host`, as curl takes them.
fn in_login(text: &str, flag: &str, start: usize) -> Option<Span> {
    let word = &text[run_from(text, start, ends_value)];
    let login = if flag.ends_with("proxy") { word.rsplit_once('@')?.0 } else { word };
    let (user, password) = login.split_once(':').filter(|(_, rest)| !rest.starts_with("//"))?;
    // Docker's `--user` takes two numbers.
    (flag.starts_with('-') && user.parse::<u32>().is_err())
        .then(|| start + login.len() - password.len()..start + login.len())
}

fn ends_value(character: char) -> bool {
    character.is_whitespace() || "\"'&;".contains(character)
}

/// The values in `--token VALUE`, `token=VALUE` and `token: VALUE`, each with its name's secrecy.
pub fn of_settings(text: &str) -> impl Iterator<Item = (Span, Secrecy)> {
    names(text).filter_map(|(start, name)| {
        let (end, is_flag) = (start + name.len(), name.starts_with('-'));
        let rest = &text[end..];
        if rest.starts_with([' ', '=']) && (name == "-u" || name.ends_with("-user") || name.ends_with("-proxy")) {
            return Some((in_login(text, name, end + 1)?, Secrecy::Certain));
        }
        // The last two are JSON that is quoted once more.
        let (separator, least) = [("=", 1), (": ", 6), (":\t", 6), (" = ", 6), ("\\\": \\\"", 1), ("\\\":\\\"", 1)]
            .into_iter()
            .chain(text[..start].ends_with('<').then_some((">", 1)))
            .chain((is_flag && !is_switch(name)).then_some((" ", 1)))
            .find(|(separator, _)| rest.starts_with(separator))?;
        let is_setting = is_flag || separator == "=" && name.len() > "KEY".len() && name == name.to_ascii_uppercase();
        let secrecy = secrecy_of_path(name, if is_setting { Named::Setting } else { Named::Variable });
        let start = Some(end + separator.len()).filter(|_| secrecy != Secrecy::None)?;
        let schemes = ["Bearer ", "Basic ", "token "];
        let start = start + schemes.iter().find(|&scheme| text[start..].starts_with(scheme)).map_or(0, |it| it.len());
        let span = match separator.as_bytes()[0] {
            b'>' => run_from(text, start, |it| it == '<'),
            b'\\' => run_from(text, start, |it| it == '\\'),
            _ => literal_at(text, start).unwrap_or_else(|| run_from(text, start, ends_value)),
        };
        let value = &text[span.clone()];
        // Comparisons, the next flag, a format's field, an address, and a model's token.
        let is_other = value.starts_with(['=', '%', '{', '$', '<'])
            || value.starts_with("0x") && separator == " = "
            || value.starts_with("--")
            || secrecy == Secrecy::Likely && !is_setting && is_small_number(value);
        (value.len() >= least && !is_other && secrecy.hides(value)).then_some((span, secrecy))
    })
}

fn is_small_number(text: &str) -> bool {
    text.trim_end_matches([',', ')', '.', '}']).parse::<i32>().is_ok()
}

/// The inside of the string literal that starts here. It may be cut off.
fn literal_at(text: &str, start: usize) -> Option<Span> {
    let quote = *text.as_bytes().get(start).filter(|&byte| b"\"'".contains(byte))?;
    let mut is_escaped = false;
    let length = text.as_bytes()[start + 1..].iter().position(|&byte| {
        let ends = byte == b'\n' || byte == quote && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        ends
    });
    Some(start + 1..length.map_or(text.len(), |length| start + 1 + length))
}

/// The insides of all string literals, and all comments.
pub fn prose_in_code(code: &str) -> Vec<Span> {
    let (mut spans, mut at) = (Vec::new(), 0);
    while let Some(start) = code.get(at..).and_then(|rest| rest.find(['"', '\'', '/', '#'])).map(|found| at + found) {
        let is_comment = ["//", "/*", "# "].iter().any(|mark| code[start..].starts_with(mark));
        let span = literal_at(code, start).or(is_comment.then(|| run_from(code, start, |it| it == '\n')));
        at = span.as_ref().map_or(start, |span| span.end) + 1;
        spans.extend(span);
    }
    spans
}

/// The literals that code gives to a secret's name, or compares with it.
pub fn of_literals(code: &str) -> impl Iterator<Item = Span> {
    let after_names = names(code).flat_map(|(start, name)| {
        let (end, bytes) = (start + name.len(), code.as_bytes());
        // As in `setenv("HF_TOKEN", …)` and `{"api_key": …}`.
        let is_quoted = start > 0 && b"\"'".contains(&bytes[start - 1]) && bytes.get(end) == Some(&bytes[start - 1]);
        let is_constant = name.len() > "KEY".len() && name == name.to_ascii_uppercase();
        let named = if is_constant || is_quoted && name.starts_with('-') { Named::Setting } else { Named::Variable };
        let is_secret = secrecy_of_path(name, named) != Secrecy::None;
        if is_secret { literals_given(code, end + usize::from(is_quoted), is_constant) } else { Vec::new() }
    });
    // The name of a secret, as `getenv` takes it, is none.
    let is_name = |text: &str| {
        text.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
            && secrecy(text, Named::Setting) != Secrecy::None
    };
    after_names.filter(move |span| span.len() >= SHORTEST && !is_name(&code[span.clone()]))
}

/// The numbers that code assigns to a name which is certainly a secret's.
pub fn of_numbers(code: &str) -> impl Iterator<Item = Span> {
    names(code).filter_map(|(start, name)| {
        let value = code[start + name.len()..].trim_start().strip_prefix('=')?.trim_start();
        let span = run_from(code, code.len() - value.len(), |it| !it.is_ascii_digit());
        (span.len() >= SHORTEST && secrecy_of_path(name, Named::Variable) == Secrecy::Certain).then_some(span)
    })
}

/// `after` is the end of a name, and a macro's name needs no operator.
fn literals_given(code: &str, after: usize, may_be_macro: bool) -> Vec<Span> {
    const LONGEST_STATEMENT: usize = 4096;
    let code = &code[..code.floor_char_boundary(after + LONGEST_STATEMENT)];
    let position = |rest: &str| code.len() - rest.len();
    let rest = code[after..].trim_start();
    let bound = rest.strip_prefix('[').and_then(|rest| Some(rest.split_once(']')?.1));
    let rest = bound.or(rest.strip_prefix(']')).unwrap_or(rest).trim_start();
    // Rust and Python put a type between the name and its value.
    let typed = rest.strip_prefix(':').and_then(|rest| rest.split_once('='));
    let typed = typed.filter(|(ty, _)| ty.chars().all(|it| is_in_name(it) || " &[]<>".contains(it)));
    let Some(value) = rest.strip_prefix('=').or(rest.strip_prefix("!=")).or(typed.map(|(_, value)| value)) else {
        let next = rest.strip_prefix(['(', '{', ',', ':']).or(may_be_macro.then_some(rest));
        return Vec::from_iter(next.and_then(|next| literal_at(code, position(next.trim_start()))));
    };
    let (mut literals, mut depth, mut at) = (Vec::new(), 0, position(value));
    while let Some(&byte) = code.as_bytes().get(at) {
        match byte {
            b'(' | b'{' | b'[' => depth += 1,
            b')' | b'}' | b']' if depth > 0 => depth -= 1,
            b')' | b'}' | b']' | b';' => break,
            b',' | b'&' | b'|' if depth == 0 => break,
            b'\n' if depth == 0 && !code[position(value)..at].trim().is_empty() => break,
            _ => {
                let literal = literal_at(code, at);
                at = literal.as_ref().map_or(at, |literal| literal.end);
                literals.extend(literal);
            }
        }
        at += 1;
    }
    literals
}

/// Words that are too random to be anything but a key or a hash.
pub fn random_words(text: &str) -> impl Iterator<Item = Span> {
    const LEAST: usize = 16;
    let has = |word: &str, kind: fn(&u8) -> bool| word.as_bytes().iter().any(kind);
    let is_random = move |word: &str| {
        word.len() >= LEAST
            && !word.starts_with("0x")
            && has(word, u8::is_ascii_digit)
            && has(word, u8::is_ascii_alphabetic)
    };
    names(text).filter(move |(_, word)| is_random(word)).map(|(start, word)| start..start + word.len())
}
