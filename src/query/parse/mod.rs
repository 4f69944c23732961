//! Text to a syntax tree, by recursive descent.
//!
//! ```text
//! question    = ["/" letters] conditional | ("whatis" | "ptype" ["/o"]) (type | conditional)
//! conditional = binary ["?" conditional ":" conditional]
//! binary      = unary (operator unary)*
//! unary       = prefix unary | ("(" type ")" | "{" type "}") unary | ("sizeof" | "alignof") subject | primary step*
//! primary     = "(" conditional ")" | literal | register | name | quoted "::" name | cast "(" conditional ")"
//! step        = ("." | "%" | "->") (name ["()"] | number) | "[" subscript "]" | "(" subscript ")"
//! subscript   = conditional ("," conditional)* | key ["#" number]
//! ```

mod literals;
mod scanner;
#[cfg(test)]
mod tests;
mod types;

use super::error::{Problem, Result, Span, Wanted};
use super::syntax::{
    Arithmetic, Binary, Cast, Expression, ExpressionKind, Question, RepeatedKey, Step, StepKind, Subject, Subscript,
    TypeName, Unary, is_name_character,
};
use crate::limits;
use crate::symbols::spelling::ANONYMOUS_NAMESPACE;
use crate::value::Letter;
use scanner::NameOf;

/// C++ cannot be parsed without knowing what its names are. Each is asked only where the syntax leaves it open.
pub trait Meanings {
    fn is_variable(&self, name: &str) -> bool;

    /// Whether it names a type, and no variable hides that.
    fn is_type(&self, name: &str) -> bool;

    /// If so, a `%` after it selects a member, as in Fortran.
    fn has_members(&self, operand: &Expression, steps: &[Step]) -> bool;
}

const fn comparison(less: bool, equal: bool, greater: bool) -> Binary {
    Binary::Comparison { less, equal, greater }
}

/// With their precedence. One that starts another comes after it.
const OPERATORS: [(&str, u8, Binary); 19] = [
    ("||", 1, Binary::Or),
    ("&&", 2, Binary::And),
    ("|", 3, Binary::Arithmetic(Arithmetic::Or)),
    ("^", 4, Binary::Arithmetic(Arithmetic::Xor)),
    ("&", 5, Binary::Arithmetic(Arithmetic::And)),
    ("==", 6, comparison(false, true, false)),
    ("!=", 6, comparison(true, false, true)),
    ("<<", 8, Binary::Arithmetic(Arithmetic::ShiftLeft)),
    (">>", 8, Binary::Arithmetic(Arithmetic::ShiftRight)),
    ("<=", 7, comparison(true, true, false)),
    (">=", 7, comparison(false, true, true)),
    ("<", 7, comparison(true, false, false)),
    (">", 7, comparison(false, false, true)),
    ("@", 9, Binary::Repeat),
    ("+", 10, Binary::Arithmetic(Arithmetic::Add)),
    ("-", 10, Binary::Arithmetic(Arithmetic::Subtract)),
    ("*", 11, Binary::Arithmetic(Arithmetic::Multiply)),
    ("/", 11, Binary::Arithmetic(Arithmetic::Divide)),
    ("%", 11, Binary::Arithmetic(Arithmetic::Remainder)),
];

const ASSIGNMENTS: [&str; 13] = ["++", "--", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "="];

const NAMED_CASTS: [(&str, Cast); 4] = [
    ("static_cast", Cast::Plain),
    ("const_cast", Cast::Plain),
    ("reinterpret_cast", Cast::Reinterpret),
    ("dynamic_cast", Cast::Dynamic),
];

pub fn parse(source: &str, meanings: &dyn Meanings) -> Result<Question> {
    Parser { source, meanings, unread: 0..0, operands: 0 }.whole(0..source.len(), Parser::question)
}

/// Whether the text is only a format, such as `/x`.
pub fn is_format(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|letters| matches!(letters.len(), 1 | 2) && format_letters(letters).is_some())
}

/// The letter, and whether printers are off. `s` asks for what is done anyway.
fn format_letters(letters: &str) -> Option<(Option<Letter>, bool)> {
    let letter = match letters.trim_matches('r') {
        "" | "s" if !letters.is_empty() => None,
        letter => Some(Letter::written(letter.parse().ok()?)?),
    };
    Some((letter, letters.contains('r')))
}

struct Parser<'s> {
    source: &'s str,
    meanings: &'s dyn Meanings,
    /// What is left of the text, or of the subscript that is being read.
    unread: Span,
    /// How often `unary` was entered. Every recursion passes through it, so this bounds both depth and work.
    operands: usize,
}

impl Parser<'_> {
    /// Applies a rule that must use up `span`.
    fn whole<T>(&mut self, span: Span, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let outer = std::mem::replace(&mut self.unread, span);
        let result = rule(self).and_then(|parsed| self.end().map(|()| parsed));
        self.unread = outer;
        result
    }

    fn end(&self) -> Result<()> {
        if self.rest().is_empty() { Ok(()) } else { Err(self.unexpected(Wanted::Operator)) }
    }

    fn count_operand(&mut self) -> Result<()> {
        self.operands += 1;
        match self.operands {
            ..=limits::NESTING => Ok(()),
            _ => Err(Problem::TooManyOperators.at(&(self.next_start()..self.unread.end))),
        }
    }

    fn question(&mut self) -> Result<Question> {
        if self.attempt(|parser| parser.command("whatis")).is_some() {
            return self.subject("").map(Question::Type);
        }
        if self.attempt(|parser| parser.command("ptype")).is_some() {
            return self.subject("").map(Question::Layout);
        }
        let start = self.next_start();
        let (letter, is_raw) = match self.take("/").then(|| self.take_while(|next| next.is_ascii_alphanumeric())) {
            Some(letters) => format_letters(letters).ok_or_else(|| Problem::UnknownFormat.at(&self.since(start)))?,
            None => (None, false),
        };
        Ok(Question::Value { expression: self.conditional()?, letter, is_raw })
    }

    /// A variable can have a command's name.
    fn command(&mut self, name: &str) -> Option<()> {
        let has_flag = self.take_word(name).then(|| self.take("/o"))?;
        let has_subject = self.is_operand_next() || self.rest().starts_with('@');
        (has_flag || has_subject || self.may_be_operand_next() && !self.meanings.is_variable(name)).then_some(())
    }

    /// A type or an expression, and then `closing`.
    fn subject(&mut self, closing: &'static str) -> Result<Subject> {
        if let Some(ty) = self.attempt(|parser| parser.declared_type(closing)) {
            return Ok(Subject::Type(ty));
        }
        let expression = self.conditional()?;
        self.expect(closing)?;
        Ok(Subject::Expression(Box::new(expression)))
    }

    fn declared_type(&mut self, closing: &'static str) -> Option<TypeName> {
        self.type_before(closing, |parser, ty| parser.meanings.is_type(&ty.base)).ok()?
    }

    fn conditional(&mut self) -> Result<Expression> {
        let condition = self.binary(0)?;
        if !self.take("?") {
            return Ok(condition);
        }
        let (start, then) = (condition.span.start, self.conditional()?);
        self.expect(":")?;
        let kind = ExpressionKind::Conditional(Box::new([condition, then, self.conditional()?]));
        Ok(Expression { kind, span: self.since(start) })
    }

    /// Operands with the operators between them that bind tighter than `outer`.
    fn binary(&mut self, outer: u8) -> Result<Expression> {
        let mut left = self.unary()?;
        loop {
            self.refuse_assignment()?;
            let next = OPERATORS.into_iter().find(|(token, ..)| self.rest().starts_with(token));
            let Some((token, precedence, operator)) = next.filter(|next| next.1 > outer) else { return Ok(left) };
            let (start, own_start) = (left.span.start, self.next_start());
            self.skip(token.len());
            let kind =
                ExpressionKind::Binary(operator, self.since(own_start), Box::new([left, self.binary(precedence)?]));
            left = Expression { kind, span: self.since(start) };
        }
    }

    fn refuse_assignment(&self) -> Result<()> {
        let found = ASSIGNMENTS.iter().find(|token| self.rest().starts_with(*token) && !self.rest().starts_with("=="));
        found.map_or(Ok(()), |token| Err(Problem::Assignment.at(&(self.next_start()..self.next_start() + token.len()))))
    }

    fn unary(&mut self) -> Result<Expression> {
        let start = self.next_start();
        self.count_operand()?;
        self.refuse_assignment()?;
        let prefixes = [("+", Unary::Plus), ("-", Unary::Minus), ("~", Unary::Complement), ("!", Unary::Not)];
        let kind = if let Some((_, operator)) = prefixes.into_iter().find(|(token, _)| self.take(token)) {
            ExpressionKind::Unary(operator, Box::new(self.unary()?))
        } else if self.take("*") {
            ExpressionKind::Dereference(Box::new(self.unary()?))
        } else if self.take("&") {
            ExpressionKind::AddressOf(Box::new(self.unary()?))
        } else if self.take_word("sizeof") {
            ExpressionKind::SizeOf(self.measured()?)
        } else if self.take_word("alignof") || self.take_word("_Alignof") {
            ExpressionKind::AlignOf(self.measured()?)
        } else if let Some((cast, ty)) = self.cast_prefix()? {
            ExpressionKind::Cast(cast, ty, Box::new(self.unary()?))
        } else {
            return self.postfix();
        };
        Ok(Expression { kind, span: self.since(start) })
    }

    fn measured(&mut self) -> Result<Subject> {
        match self.attempt(|parser| parser.take("(").then(|| parser.declared_type(")"))?) {
            Some(ty) => Ok(Subject::Type(ty)),
            None => Ok(Subject::Expression(Box::new(self.unary()?))),
        }
    }

    /// `(T)` or `{T}`
    fn cast_prefix(&mut self) -> Result<Option<(Cast, TypeName)>> {
        if self.take("{") {
            let ty = self.type_name()?;
            return self.expect("}").map(|()| Some((Cast::At, ty)));
        }
        let unread = self.unread.clone();
        let is_meant = |parser: &Self, ty: &TypeName| {
            parser.is_operand_next() || parser.may_be_operand_next() && parser.meanings.is_type(&ty.base)
        };
        let is_parenthesized = !self.rest().starts_with(ANONYMOUS_NAMESPACE) && self.take("(");
        if is_parenthesized && self.functional_cast_type().is_none() {
            self.unread = unread.clone();
            self.take("(");
            if let Some(ty) = self.type_before(")", is_meant)? {
                return Ok(Some((Cast::Plain, ty)));
            }
        }
        self.unread = unread;
        Ok(None)
    }

    /// The `float` of `float(x)`, which is no `float (*)[2]`.
    fn functional_cast_type(&mut self) -> Option<TypeName> {
        self.attempt(|parser| {
            let (is_certain, ty) = (parser.is_type_next(), parser.base_type().ok()?);
            let inside = parser.rest().strip_prefix('(')?.trim_start_matches(['*', '&', ' ']);
            (!inside.starts_with(')') && (is_certain || parser.meanings.is_type(&ty.base))).then_some(ty)
        })
    }

    fn postfix(&mut self) -> Result<Expression> {
        let (operand, mut steps) = (self.primary()?, Vec::new());
        while let Some(step) = self.step(&operand, &steps)? {
            steps.push(step);
        }
        if steps.is_empty() {
            return Ok(operand);
        }
        let span = self.since(operand.span.start);
        Ok(Expression { kind: ExpressionKind::Postfix { operand: Box::new(operand), steps }, span })
    }

    fn parenthesized(&mut self) -> Result<Expression> {
        self.expect("(")?;
        let inner = self.conditional()?;
        self.expect(")").map(|()| inner)
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.next_start();
        let kind = if self.rest().starts_with('(') && !self.is_name_next() {
            self.parenthesized()?.kind
        } else if let Some(literal) = self.literal()? {
            literal
        } else if self.take("$") {
            ExpressionKind::Register(self.register_name())
        } else if let Some((_, cast)) = NAMED_CASTS.into_iter().find(|(word, _)| self.take_word(word)) {
            self.expect("<")?;
            let ty = self.type_name()?;
            self.expect(">")?;
            ExpressionKind::Cast(cast, ty, Box::new(self.parenthesized()?))
        } else if let Some(ty) = self.functional_cast_type() {
            ExpressionKind::Cast(Cast::Plain, ty, Box::new(self.parenthesized()?))
        } else {
            self.variable()?
        };
        Ok(Expression { kind, span: self.since(start) })
    }

    /// A run of registers is written as its disassembler does: `R2.64`, `v[2:3]`.
    fn register_name(&mut self) -> String {
        let start = self.unread.start;
        self.take_while(is_name_character);
        self.attempt(|parser| {
            let is_digit = |next: char| next.is_ascii_digit();
            let is_run = match parser.take("[") {
                true => {
                    parser.take_while(|next| next.is_ascii_digit() || next == ':').contains(':') && parser.take("]")
                }
                false => parser.take(".") && !parser.take_while(is_digit).is_empty(),
            };
            is_run.then_some(())
        });
        self.source[self.since(start)].to_owned()
    }

    fn variable(&mut self) -> Result<ExpressionKind> {
        Ok(match self.quoted()? {
            Some(file) if self.take("::") => {
                let name = self.quoted()?.map_or_else(|| self.name(NameOf::Variable), Ok)?;
                ExpressionKind::NameInFile { file, name }
            }
            Some(name) => ExpressionKind::Name(name),
            None if self.rest().starts_with('"') => {
                return Err(Problem::StringLiteral.at(&(self.next_start()..self.unread.end)));
            }
            None if self.is_name_next() => ExpressionKind::Name(self.name(NameOf::Variable)?),
            None => return Err(self.unexpected(Wanted::Operand)),
        })
    }

    /// `steps` are those that `operand` has so far.
    fn step(&mut self, operand: &Expression, steps: &[Step]) -> Result<Option<Step>> {
        let start = self.next_start();
        let is_arrow = self.take("->");
        let is_percent = self.rest().starts_with('%') && !is_arrow;
        if is_percent {
            self.count_operand()?;
        }
        let kind = if is_arrow
            || self.take(".")
            || is_percent && self.meanings.has_members(operand, steps) && self.take("%")
        {
            let name = self.tuple_field().map_or_else(|| self.name(NameOf::Member), Ok)?;
            let after_name = self.next_start();
            StepKind::Member { name, is_arrow, call: self.take("()").then(|| self.since(after_name)) }
        } else if self.take("[") {
            StepKind::Subscript(self.subscript('[', ']')?)
        } else if self.take("(") {
            StepKind::Parenthesized(self.subscript('(', ')')?)
        } else {
            return Ok(None);
        };
        Ok(Some(Step { kind, span: self.since(start) }))
    }

    /// Rust's `pair.0` is the member `__0`.
    fn tuple_field(&mut self) -> Option<String> {
        Some(self.take_while(|next| next.is_ascii_digit())).filter(|it| !it.is_empty()).map(|it| format!("__{it}"))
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
        if self.rest().is_empty() {
            return Ok(Vec::new());
        }
        let mut indices = vec![self.index()?];
        while self.take(",") {
            indices.push(self.index()?);
        }
        Ok(indices)
    }

    /// A plain number adds no depth, so a long walk may have any number of them.
    fn index(&mut self) -> Result<Expression> {
        let start = self.next_start();
        let is_alone = |parser: &Self| parser.rest().is_empty() || parser.rest().starts_with(',');
        match self.attempt(|parser| parser.literal().ok()?.filter(|_| is_alone(parser))) {
            Some(kind) => Ok(Expression { kind, span: self.since(start) }),
            None => self.conditional(),
        }
    }
}
