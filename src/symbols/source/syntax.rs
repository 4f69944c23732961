//! The little of each language that is needed to judge one line of it.

use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// C and its relatives.
    C,
    Rust,
    Fortran,
    Python,
    Assembly,
}

#[derive(Clone, Copy)]
pub struct Word<'t> {
    pub text: &'t str,
    /// Its first byte in the line.
    pub start: usize,
    /// Whether `(` or `!` follows.
    pub is_called: bool,
}

impl Word<'_> {
    /// By the convention for the names of macros.
    pub fn is_in_capitals(&self) -> bool {
        self.text.len() > 1
            && self.text.contains(|letter: char| letter.is_ascii_uppercase())
            && !self.text.contains(|letter: char| letter.is_ascii_lowercase())
    }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

pub fn words(line: &str) -> impl Iterator<Item = Word<'_>> {
    let pieces = line.split(|letter: char| letter.is_ascii() && !is_in_word(letter as u8));
    pieces.filter(|text| !text.is_empty()).map(move |text| {
        let start = text.as_ptr().addr() - line.as_ptr().addr();
        Word { text, start, is_called: line[start + text.len()..].trim_start().starts_with(['(', '!']) }
    })
}

impl Syntax {
    /// By the extension. `None` for a file that is not source code.
    pub fn of(path: &Path) -> Option<Self> {
        match path.extension()?.to_str()?.to_ascii_lowercase().as_str() {
            "c" | "cc" | "cpp" | "cxx" | "c++" | "cppm" | "ixx" | "cu" | "cuh" | "hip" | "cl" | "h" | "hh" | "hpp"
            | "hxx" | "inl" | "ipp" | "tcc" | "inc" | "tpp" => Some(Self::C),
            "rs" => Some(Self::Rust),
            "f" | "for" | "f77" | "f90" | "f95" | "f03" | "f08" | "cuf" => Some(Self::Fortran),
            "py" | "pyx" => Some(Self::Python),
            "s" | "ptx" => Some(Self::Assembly),
            _ => None,
        }
    }

    pub fn has_word(self, line: &str, name: &str) -> bool {
        // Fortran's symbols end in an underscore.
        let is_fortran_name = |word: &str| word.trim_end_matches('_').eq_ignore_ascii_case(name.trim_end_matches('_'));
        words(line).any(|word| word.text == name || self == Self::Fortran && is_fortran_name(word.text))
    }

    /// Whether compilers make functions of that name without marking them as theirs.
    pub fn may_be_generated(self, name: &str) -> bool {
        const NVCC_PREFIXES: [&str; 5] = ["__nv_", "__cuda", "__sti_", "__device_stub_", "__wrapper_"];
        match self {
            Self::Fortran => name.starts_with("__") || matches!(name, "main" | "MAIN__"),
            _ => NVCC_PREFIXES.iter().any(|prefix| name.starts_with(prefix)),
        }
    }

    /// Whether a compiler could make code of the line. OpenMP's regions start at a directive.
    pub fn has_code(self, line: &str) -> bool {
        let line = line.trim();
        let is_comment = match self {
            Self::C | Self::Rust | Self::Assembly => {
                let after_block = line.strip_prefix("/*").map(|rest| rest.split_once("*/").map_or("", |parts| parts.1));
                line.starts_with("//") || after_block == Some("")
            }
            Self::Fortran => line.starts_with('!') && !line.starts_with("!$"),
            Self::Python => line.starts_with('#'),
        };
        let is_directive = self == Self::C && line.starts_with('#') && !self.has_word(line, "pragma");
        !line.is_empty() && !is_comment && !is_directive
    }

    /// Whether a function's last code can be on the line.
    pub fn ends_function(self, line: &str) -> bool {
        let has_any = |names: &[&str]| names.iter().any(|name| self.has_word(line, name));
        match self {
            Self::C | Self::Rust => {
                line.contains('}') || has_any(&["abort", "exit", "_exit", "terminate", "throw", "__builtin_trap"])
            }
            Self::Fortran => has_any(&["end", "endsubroutine", "endfunction", "endprogram", "stop", "abort"]),
            Self::Python | Self::Assembly => true,
        }
    }

    /// Whether a token is at that column, counted from 1. `None` where a compiler may rightly count otherwise.
    pub fn has_token_at(self, line: &str, column: u32) -> Option<bool> {
        let (bytes, at) = (line.as_bytes(), column.checked_sub(1)? as usize);
        let is_ink = |at: usize| bytes.get(at).is_some_and(|byte| !byte.is_ascii_whitespace());
        let joins_next = |at: usize| matches!(bytes.get(at..at + 2), Some(&[a, b]) if is_in_word(a) && is_in_word(b));
        let starts_token = is_ink(at) && (at == 0 || !joins_next(at - 1));
        let ends_token = |at: usize| is_ink(at) && !joins_next(at);
        let is_there = match self {
            // clang puts the end of a defaulted function on the word's last letter.
            Self::C => starts_token || ends_token(at) && bytes[..=at].ends_with(b"default"),
            // rustc puts what happens at the end of a block or statement just past it.
            Self::Rust => starts_token || ends_token(at) || at > 0 && ends_token(at - 1),
            // gfortran points at either end of a token, or beside it.
            Self::Fortran => {
                starts_token || ends_token(at) || !is_ink(at) && (is_ink(at + 1) || at > 0 && is_ink(at - 1))
            }
            Self::Python | Self::Assembly => return None,
        };
        // gfortran may point at the end of the card.
        let is_past_card = self == Self::Fortran && column >= 72 && at >= bytes.len();
        (is_there || !is_past_card && !self.may_shift_before(line, at)).then_some(is_there)
    }

    /// A compiler that is given preprocessed text, as by distcc, counts columns after macros and spaces were replaced.
    fn may_shift_before(self, line: &str, at: usize) -> bool {
        let indent = line.len() - line.trim_start().len();
        let before = line.get(indent..(at + 2).min(line.len())).unwrap_or_default();
        let is_macro = |word: Word<'_>| {
            let prefix = Word { text: word.text.split('_').next().unwrap_or_default(), ..word };
            let is_usual =
                matches!(word.text, "assert" | "likely" | "unlikely" | "true" | "false" | "errno" | "offsetof");
            word.start <= at + 1 && (word.is_in_capitals() || prefix.is_in_capitals() || is_usual)
        };
        !line.is_ascii()
            || self == Self::C
                && (words(line).any(is_macro) || ["  ", "\t", "/*"].iter().any(|gap| before.contains(gap)))
    }
}
