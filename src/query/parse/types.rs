//! The names of types, as casts and `sizeof` have them.

use super::Parser;
use super::scanner::NameOf;
use crate::process::Storage;
use crate::query::error::{Problem, Result, Wanted};
use crate::query::syntax::{Derivation, ExpressionKind, TypeName};
use crate::symbols::spelling::canonical;

const BUILTIN_WORDS: [&str; 14] = [
    "void", "bool", "char", "wchar_t", "char16_t", "char32_t", "short", "int", "long", "signed", "unsigned", "float",
    "double", "__int128",
];
const TAGS: [&str; 4] = ["struct", "class", "union", "enum"];
const IGNORED_QUALIFIERS: [&str; 3] = ["volatile", "__restrict__", "__restrict"];
const STORAGES: [(&str, Storage); 6] = [
    ("@generic", Storage::Global),
    ("@global", Storage::Global),
    ("@shared", Storage::Shared),
    ("@local", Storage::Local),
    ("@constant", Storage::Constant),
    ("@parameter", Storage::Parameter),
];

impl Parser<'_> {
    /// Whether the next word can start nothing but a type.
    pub(super) fn is_type_next(&self) -> bool {
        let word = self.next_word();
        self.rest().starts_with('@') || [&BUILTIN_WORDS[..], &TAGS, &["const", "volatile"]].concat().contains(&word)
    }

    /// A type and then `closing`, if that is what stands there. `is_meant` decides for a name that could be a variable's.
    pub(super) fn type_before(
        &mut self,
        closing: &'static str,
        is_meant: impl FnOnce(&Self, &TypeName) -> bool,
    ) -> Result<Option<TypeName>> {
        let whole = |parser: &mut Self| {
            let ty = parser.type_name()?;
            parser.expect(closing)?;
            if closing.is_empty() { parser.end().map(|()| ty) } else { Ok(ty) }
        };
        if self.is_type_next() {
            return whole(self).map(Some);
        }
        Ok(self.attempt(|parser| {
            let ty = whole(parser).ok()?;
            let is_certain = ty.is_reference || ty.storage.is_some() || ty.derivations.contains(&Derivation::Pointer);
            (is_certain || ty.is_const || is_meant(parser, &ty)).then_some(ty)
        }))
    }

    pub(super) fn type_name(&mut self) -> Result<TypeName> {
        let mut ty = self.base_type()?;
        while self.take("*") {
            ty.derivations.push(Derivation::Pointer);
            self.qualifiers(&mut ty)?;
        }
        ty.is_reference = self.take("&&") || self.take("&");
        // In `int (*)[3]` the array is derived first.
        let inner = self.attempt(|parser| {
            let declarator = parser.take("(").then(|| parser.take_while(|next| "*& ".contains(next)))?;
            (!declarator.trim().is_empty() && parser.take(")")).then_some(declarator)
        });
        if inner.is_some() && self.rest().starts_with('(') {
            return Err(Problem::FunctionType.at(&(ty.span.start..self.unread.start)));
        }
        let arrays = ty.derivations.len();
        while self.take("[") {
            let length = match self.literal()? {
                None => None,
                Some(ExpressionKind::Integer(_, length)) if length <= u32::MAX.into() => Some(length as u32),
                Some(_) => return Err(self.unexpected(Wanted::Length)),
            };
            self.take("]").then_some(()).ok_or_else(|| self.unexpected(Wanted::Length))?;
            ty.derivations.insert(arrays, Derivation::Array(length));
        }
        ty.derivations.extend(inner.unwrap_or_default().matches('*').map(|_| Derivation::Pointer));
        ty.is_reference |= inner.is_some_and(|inner| inner.contains('&'));
        Ok(TypeName { span: self.since(ty.span.start), ..ty })
    }

    /// A name with its qualifiers.
    pub(super) fn base_type(&mut self) -> Result<TypeName> {
        let (start, (base, is_tagged, is_const, derivations, storage, is_reference)) =
            (self.next_start(), Default::default());
        let mut ty = TypeName { base, is_tagged, is_const, derivations, storage, is_reference, span: start..start };
        self.qualifiers(&mut ty)?;
        let mut words = Vec::new();
        while let Some(word) = BUILTIN_WORDS.into_iter().find(|word| self.take_word(word)) {
            words.push(word);
            self.qualifiers(&mut ty)?;
        }
        ty.is_tagged = words.is_empty() && TAGS.iter().any(|tag| self.take_word(tag));
        ty.base = if words.is_empty() { self.name(NameOf::Type)? } else { canonical(&words.join(" ")) };
        self.qualifiers(&mut ty)?;
        Ok(TypeName { span: self.since(start), ..ty })
    }

    fn qualifiers(&mut self, ty: &mut TypeName) -> Result<()> {
        loop {
            if self.take_word("const") {
                ty.is_const |= ty.derivations.is_empty();
            } else if self.rest().starts_with('@') {
                let start = self.next_start();
                self.skip(1);
                self.take_while(|next| next.is_ascii_alphabetic());
                let found = STORAGES.iter().find(|(name, _)| *name == &self.source[self.since(start)]);
                let (_, storage) = found.ok_or_else(|| Problem::Expected(Wanted::Storage).at(&self.since(start)))?;
                ty.storage = Some((*storage, ty.derivations.len()));
            } else if !IGNORED_QUALIFIERS.iter().any(|word| self.take_word(word)) {
                return Ok(());
            }
        }
    }
}
