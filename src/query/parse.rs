//! Text to a syntax tree, by recursive descent.
//!
//! ```text
//! unary     = "*" unary | "&" unary | primary step*
//! primary   = "(" unary ")" | name | quoted "::" name
//! step      = ("." | "%" | "->") (name ["()"] | number) | "[" subscript "]" | "(" subscript ")"
//! subscript = index ("," index)* | key ["#" number]
//! index     = number | character | unary
//! ```

use super::error::{Error, Problem, Result, Span};
use super::syntax::{Expression, ExpressionKind, RepeatedKey, Step, StepKind, Subscript, is_name_character};
use crate::limits;
use crate::symbols::spelling::{ANONYMOUS_NAMESPACE, canonical};

pub fn parse(source: &str) -> Result<Expression> {
    Parser { source, unread: 0..0, operands: 0 }.whole(0..source.len(), Parser::unary)
}

struct Parser<'s> {
    source: &'s str,
    /// What is left of the text, or of the subscript that is being read.
    unread: Span,
    /// How often `unary` was entered. Every recursion passes through it, so this bounds both depth and work.
    operands: usize,
}

impl<'s> Parser<'s> {
    /// Applies a rule that must use up `span`.
    fn whole<T>(&mut self, span: Span, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.unread, span);
        let result = rule(self).and_then(|parsed| if self.is_at_end() { Ok(parsed) } else { Err(self.unexpected()) });
        self.unread = outer;
        result
    }

    fn rest(&self) -> &'s str {
        &self.source[self.unread.clone()]
    }

    fn is_at_end(&self) -> bool {
        self.rest().trim_start().is_empty()
    }

    /// Where the next token starts.
    fn next_start(&self) -> usize {
        self.unread.end - self.rest().trim_start().len()
    }

    fn take(&mut self, token: &str) -> bool {
        let is_next = self.rest().trim_start().starts_with(token);
        if is_next {
            self.unread.start = self.next_start() + token.len();
        }
        is_next
    }

    fn take_while(&mut self, wanted: fn(char) -> bool) {
        self.unread.start = self.unread.end - self.rest().trim_start_matches(wanted).len();
    }

    fn unexpected(&self) -> Error {
        Error::syntax(self.source, &(self.next_start()..self.unread.end))
    }

    fn unclosed(&self) -> Error {
        Problem::EndsTooSoon.at(&(self.unread.end..self.unread.end))
    }

    fn unary(&mut self) -> Result<Expression> {
        let start = self.next_start();
        self.operands += 1;
        if self.operands > limits::NESTING {
            return Err(Problem::TooManyOperators.at(&(start..self.unread.end)));
        }
        let kind = if self.take("*") {
            ExpressionKind::Dereference(Box::new(self.unary()?))
        } else if self.take("&") {
            ExpressionKind::AddressOf(Box::new(self.unary()?))
        } else {
            let (operand, mut steps) = (self.primary()?, Vec::new());
            while let Some(step) = self.step()? {
                steps.push(step);
            }
            if steps.is_empty() {
                return Ok(operand);
            }
            ExpressionKind::Postfix { operand: Box::new(operand), steps }
        };
        Ok(Expression { kind, span: start..self.unread.start })
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.next_start();
        let kind = if !self.source[start..self.unread.end].starts_with(ANONYMOUS_NAMESPACE) && self.take("(") {
            let inner = self.unary()?;
            if !self.take(")") {
                return Err(self.unexpected());
            }
            inner.kind
        } else {
            self.variable()?
        };
        Ok(Expression { kind, span: start..self.unread.start })
    }

    fn variable(&mut self) -> Result<ExpressionKind> {
        Ok(match self.quoted()? {
            Some(file) if self.take("::") => {
                let name = self.quoted()?.map_or_else(|| self.name(), Ok)?;
                ExpressionKind::NameInFile { file, name }
            }
            Some(name) => ExpressionKind::Name(name),
            None => ExpressionKind::Name(self.name()?),
        })
    }

    fn step(&mut self) -> Result<Option<Step>> {
        let start = self.next_start();
        let is_arrow = self.take("->");
        let kind = if is_arrow || self.take(".") || self.take("%") {
            let name = self.tuple_field().map_or_else(|| self.name(), Ok)?;
            let after_name = self.next_start()..self.unread.end;
            StepKind::Member { name, is_arrow, call: self.take("()").then_some(after_name) }
        } else if self.take("[") {
            StepKind::Subscript(self.subscript('[', ']')?)
        } else if self.take("(") {
            StepKind::Parenthesized(self.subscript('(', ')')?)
        } else {
            return Ok(None);
        };
        Ok(Some(Step { kind, span: start..self.unread.start }))
    }

    /// Rust's `pair.0` is the member `__0`.
    fn tuple_field(&mut self) -> Option<String> {
        let start = self.unread.start;
        self.take_while(|next| next.is_ascii_digit());
        (self.unread.start > start).then(|| format!("__{}", &self.source[start..self.unread.start]))
    }

    fn subscript(&mut self, open: char, close: char) -> Result<Subscript> {
        let inside = self.up_to_closing(open, close)?;
        let start = inside.end - self.source[inside.clone()].trim_start().len();
        let written = self.source[inside].trim();
        let text = start..start + written.len();
        let indices = self.whole(text.clone(), Self::indices);
        let repeated_key = written.rsplit_once('#').and_then(|(key, ordinal)| {
            let (ordinal, text) = (ordinal.parse().ok()?, start..start + key.len());
            Some(RepeatedKey { index: self.whole(text.clone(), Self::index).ok().map(Box::new), text, ordinal })
        });
        Ok(Subscript { text, indices, repeated_key })
    }

    /// There are none for the one element of an mdspan of rank 0.
    fn indices(&mut self) -> Result<Vec<Expression>> {
        if self.is_at_end() {
            return Ok(Vec::new());
        }
        let mut indices = vec![self.index()?];
        while self.take(",") {
            indices.push(self.index()?);
        }
        Ok(indices)
    }

    fn index(&mut self) -> Result<Expression> {
        let (start, rest) = (self.next_start(), self.rest().trim_start());
        let written = if rest.starts_with("','") { "','" } else { rest.split(',').next().unwrap_or(rest).trim_end() };
        let Some(number) = literal(written) else { return self.unary() };
        self.unread.start = start + written.len();
        // A negative index wraps, and so does the address that it gives.
        Ok(Expression { kind: ExpressionKind::Integer(number as u64), span: start..self.unread.start })
    }

    /// What stands in quotes, if a quote comes next.
    fn quoted(&mut self) -> Result<Option<String>> {
        if !self.take("'") {
            return Ok(None);
        }
        let (quoted, _) = self.rest().split_once('\'').ok_or_else(|| self.unclosed())?;
        self.unread.start += quoted.len() + 1;
        Ok(Some(quoted.to_owned()))
    }

    /// A qualified name, perhaps with template arguments.
    fn name(&mut self) -> Result<String> {
        let start = self.next_start();
        self.take("::");
        loop {
            if !self.take(ANONYMOUS_NAMESPACE) {
                self.unread.start = self.next_start();
                if !self.rest().starts_with(|first: char| is_name_character(first) && !first.is_numeric()) {
                    return Err(self.unexpected());
                }
                self.take_while(is_name_character);
            }
            if self.take("<") {
                self.up_to_closing('<', '>')?;
            }
            if !self.take("::") {
                break;
            }
        }
        // The number of a namesake follows a variable template's arguments.
        if self.rest().starts_with('#') {
            self.unread.start += 1;
            self.take_while(|next| next.is_ascii_digit());
        }
        Ok(canonical(&self.source[start..self.unread.start]))
    }

    /// Takes the text up to the bracket that closes one just taken, and that bracket. Those in quotes do not count.
    fn up_to_closing(&mut self, open: char, close: char) -> Result<Span> {
        let (mut depth, mut quote, mut escaped) = (1usize, None, false);
        for (at, next) in self.rest().char_indices() {
            match quote {
                Some(_) if escaped || next == '\\' => escaped = !escaped,
                Some(mark) => quote = Some(mark).filter(|_| next != mark),
                None if matches!(next, '"' | '\'') => quote = Some(next),
                None => depth = depth + usize::from(next == open) - usize::from(next == close),
            }
            if depth == 0 {
                let inside = self.unread.start..self.unread.start + at;
                self.unread.start = inside.end + 1;
                return Ok(inside);
            }
        }
        Err(self.unclosed())
    }
}

/// An integer or a plain character, as C writes them.
fn literal(text: &str) -> Option<i128> {
    match text.as_bytes() {
        [b'\'', character, b'\''] => Some((*character).into()),
        [b'0', b'x', ..] => i128::from_str_radix(&text[2..], 16).ok(),
        [b'0', ..] => i128::from_str_radix(text, 8).ok(),
        _ => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The tree, with each operator and its operands in parentheses.
    fn outline(expression: &Expression) -> String {
        let with_step = |operand: String, step: &Step| match &step.kind {
            StepKind::Member { name, is_arrow, call } => {
                format!(
                    "({operand} {} {name}{})",
                    if *is_arrow { "->" } else { "." },
                    call.as_ref().map_or("", |_| "()")
                )
            }
            StepKind::Subscript(Subscript { indices: Ok(indices), .. })
            | StepKind::Parenthesized(Subscript { indices: Ok(indices), .. }) => {
                format!("({operand} at {})", indices.iter().map(outline).collect::<Vec<_>>().join(" and "))
            }
            StepKind::Subscript(_) | StepKind::Parenthesized(_) => format!("({operand} at key)"),
        };
        match &expression.kind {
            ExpressionKind::Integer(number) => number.to_string(),
            ExpressionKind::Name(name) => name.clone(),
            ExpressionKind::NameInFile { file, name } => format!("({name} in {file})"),
            ExpressionKind::Dereference(operand) => format!("(* {})", outline(operand)),
            ExpressionKind::AddressOf(operand) => format!("(& {})", outline(operand)),
            ExpressionKind::Postfix { operand, steps } => steps.iter().fold(outline(operand), with_step),
        }
    }

    fn steps(source: &str) -> Vec<Step> {
        let ExpressionKind::Postfix { steps, .. } = parse(source).unwrap().kind else {
            panic!("{source} has no steps")
        };
        steps
    }

    #[test]
    fn each_form_has_its_tree() {
        for (source, expected) in [
            ("*a.b->c", "(* ((a . b) -> c))"),
            (" & ( *a ) . b ", "(& ((* a) . b))"),
            ("cells(2, i)%pair.0", "(((cells at 2 and i) . pair) . __0)"),
            ("p.get()[0x10]", "((p . get()) at 16)"),
            ("m[010, ',', n[i,-1]]", "(m at 8 and 44 and (n at i and 18446744073709551615))"),
            ("ages[\"a]\"].x", "((ages at key) . x)"),
            ("::ns::size< const int >#2", "::ns::size<int const>#2"),
            ("(anonymous namespace)::größe", "(anonymous namespace)::größe"),
            ("'a.cpp'::'f()::calls'", "(f()::calls in a.cpp)"),
        ] {
            assert_eq!(outline(&parse(source).unwrap()), expected);
        }
    }

    #[test]
    fn steps_and_keys_keep_their_source_text() {
        let source = "é ->next[ \"a#1\"#2 ]";
        let steps = steps(source);
        assert_eq!(
            steps.iter().map(|step| &source[step.span.clone()]).collect::<Vec<_>>(),
            ["->next", "[ \"a#1\"#2 ]"]
        );
        let StepKind::Subscript(Subscript { text, repeated_key: Some(key), .. }) = &steps[1].kind else { panic!() };
        assert_eq!((&source[text.clone()], &source[key.text.clone()], key.ordinal), ("\"a#1\"#2", "\"a#1\"", 2));
    }

    #[test]
    fn an_error_points_at_what_cannot_be_read() {
        let unreadable = |rest: &str| Problem::Unreadable { rest: rest.to_owned() };
        for (source, problem, span) in [
            ("a + 1", unreadable("+ 1"), 2..5),
            ("a.?", unreadable("?"), 2..3),
            ("(a b)", unreadable("b)"), 3..5),
            ("", Problem::EndsTooSoon, 0..0),
            ("a->", Problem::EndsTooSoon, 3..3),
            ("a[1", Problem::EndsTooSoon, 3..3),
            ("'a", Problem::EndsTooSoon, 2..2),
        ] {
            assert_eq!(parse(source), Err(problem.at(&span)), "{source}");
        }
    }

    #[test]
    fn no_input_makes_a_deep_tree() {
        const MANY: usize = 20_000;
        for opening in ["*", "&", "("] {
            assert_eq!(*parse(&(opening.repeat(MANY) + "a")).unwrap_err().problem, Problem::TooManyOperators);
        }
        for closing in ["]", "#1]"] {
            let nested = parse(&("a[".repeat(MANY) + "0" + &closing.repeat(MANY))).unwrap();
            assert!(outline(&nested).matches(" at ").count() <= limits::NESTING);
        }
        assert_eq!(steps(&("a".to_owned() + &"->next".repeat(MANY))).len(), MANY);
    }
}
