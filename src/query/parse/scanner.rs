//! Takes tokens, names and bracketed text from the front of what is left.

use super::Parser;
use crate::query::error::{Error, Problem, Result, Span, Wanted};
use crate::query::syntax::is_name_character;
use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, canonical};

/// Where a name stands, which tells what a `<` after it starts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NameOf {
    Type,
    Variable,
    Member,
}

impl<'s> Parser<'s> {
    /// From the next token on.
    pub(super) fn rest(&self) -> &'s str {
        self.source[self.unread.clone()].trim_start()
    }

    pub(super) fn next_start(&self) -> usize {
        self.unread.end - self.rest().len()
    }

    pub(super) fn since(&self, start: usize) -> Span {
        start..self.unread.start
    }

    pub(super) fn skip(&mut self, bytes: usize) {
        self.unread.start = self.next_start() + bytes;
    }

    pub(super) fn take(&mut self, token: &str) -> bool {
        let is_next = self.rest().starts_with(token);
        if is_next {
            self.skip(token.len());
        }
        is_next
    }

    pub(super) fn expect(&mut self, token: &'static str) -> Result<()> {
        if self.take(token) { Ok(()) } else { Err(self.unexpected(Wanted::Token(token))) }
    }

    /// Empty if no word or number comes next.
    pub(super) fn next_word(&self) -> &'s str {
        let rest = self.rest();
        &rest[..rest.len() - rest.trim_start_matches(is_name_character).len()]
    }

    pub(super) fn take_word(&mut self, word: &str) -> bool {
        self.next_word() == word && self.take(word)
    }

    /// It skips no space.
    pub(super) fn take_while(&mut self, wanted: fn(char) -> bool) -> &'s str {
        let (start, rest) = (self.unread.start, &self.source[self.unread.clone()]);
        self.unread.start = self.unread.end - rest.trim_start_matches(wanted).len();
        &self.source[self.since(start)]
    }

    /// What the rule makes of the text. If that is nothing, no text is used up.
    pub(super) fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let unread = self.unread.clone();
        let parsed = rule(self);
        if parsed.is_none() {
            self.unread = unread;
        }
        parsed
    }

    pub(super) fn unexpected(&self, wanted: Wanted) -> Error {
        let token = self.next_word().len().max(self.rest().chars().next().map_or(0, char::len_utf8));
        Problem::Expected(wanted).at(&(self.next_start()..self.next_start() + token))
    }

    pub(super) fn is_name_next(&self) -> bool {
        let rest = self.rest();
        rest.starts_with(|first: char| is_name_character(first) && !first.is_numeric())
            || rest.starts_with("::")
            || rest.starts_with(ANONYMOUS_NAMESPACE)
    }

    /// Whether the next token can only start an operand.
    pub(super) fn is_operand_next(&self) -> bool {
        let mut next = self.rest().chars();
        match (next.next(), next.next()) {
            (Some('!'), second) => second != Some('='),
            (Some('.'), second) => second.is_some_and(|digit| digit.is_ascii_digit()),
            (first, _) => self.is_name_next() || first.is_some_and(|it| it.is_ascii_digit() || "~'\"{".contains(it)),
        }
    }

    /// Whether the next token can start an operand, or else follow one.
    pub(super) fn may_be_operand_next(&self) -> bool {
        self.rest().starts_with(['(', '*', '&', '+', '-']) && !["->", "&&"].iter().any(|it| self.rest().starts_with(it))
    }

    /// What stands in quotes, if a quote comes next.
    pub(super) fn quoted(&mut self) -> Result<Option<String>> {
        let start = self.next_start();
        if !self.take("'") {
            return Ok(None);
        }
        let inside = self.source[self.unread.clone()].split_once('\'');
        let (quoted, _) = inside.ok_or_else(|| Problem::Unclosed.at(&self.since(start)))?;
        self.unread.start += quoted.len() + 1;
        Ok(Some(quoted.to_owned()))
    }

    /// A qualified name, perhaps with template arguments.
    pub(super) fn name(&mut self, of: NameOf) -> Result<String> {
        let start = self.next_start();
        self.take("::");
        loop {
            if !self.take(ANONYMOUS_NAMESPACE) {
                if !self.is_name_next() || self.next_word().is_empty() {
                    return Err(self.unexpected(Wanted::Name));
                }
                self.skip(self.next_word().len());
            }
            self.attempt(|parser| parser.template_arguments(start, of));
            if !self.take("::") {
                break;
            }
        }
        // The number of a namesake follows a variable template's arguments.
        if self.source[self.unread.clone()].starts_with('#') {
            self.take_while(|next| next == '#' || next.is_ascii_digit());
        }
        Ok(canonical(&self.source[self.since(start)]))
    }

    /// In `a < b && c > d` there are none.
    fn template_arguments(&mut self, name_start: usize, of: NameOf) -> Option<()> {
        let bare = &self.source[self.since(name_start)];
        let is_operator = ["<<", "<="].iter().any(|operator| self.rest().starts_with(operator));
        (!is_operator && self.take("<")).then(|| self.up_to_closing('<', '>').ok())??;
        let rest = self.rest();
        let is_template = match () {
            () if of == NameOf::Type || rest.starts_with("::") || rest.starts_with('#') => true,
            () if self.is_operand_next() || rest.starts_with('=') && !rest.starts_with("==") => false,
            () if self.may_be_operand_next() || rest.starts_with('>') => {
                of == NameOf::Variable && !self.meanings.is_variable(&canonical(bare))
            }
            () => true,
        };
        is_template.then_some(())
    }

    /// Takes the text up to the bracket that closes one just taken, and that bracket. Those in quotes do not count.
    pub(super) fn up_to_closing(&mut self, open: char, close: char) -> Result<Span> {
        let (mut depth, mut parentheses, mut quote, mut previous) = (1usize, 0usize, None, ' ');
        let text = &self.source[self.unread.clone()];
        for (at, next) in text.char_indices() {
            let is_digit_separator =
                || previous.is_ascii_hexdigit() && text[at + 1..].starts_with(char::is_alphanumeric);
            match (quote, next) {
                (Some(_), _) if previous == '\\' => {}
                (Some(mark), _) => quote = Some(mark).filter(|_| next != mark),
                (None, '\'') if is_digit_separator() => {}
                (None, '"' | '\'') => quote = Some(next),
                (None, '(' | '[') if open == '<' => parentheses += 1,
                (None, ')' | ']') if open == '<' && parentheses == 0 => break,
                (None, ')' | ']') if open == '<' => parentheses -= 1,
                (None, '>') if previous == '-' => {}
                (None, _) if parentheses == 0 => depth = depth + usize::from(next == open) - usize::from(next == close),
                (None, _) => {}
            }
            if depth == 0 {
                let inside = self.unread.start..self.unread.start + at;
                self.unread.start = inside.end + 1;
                return Ok(inside);
            }
            previous = if previous == '\\' { ' ' } else { next };
        }
        Err(Problem::Unclosed.at(&(self.unread.start - 1..self.unread.start)))
    }
}
