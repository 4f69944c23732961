//! The names of types, and the template arguments in them.

use std::borrow::Cow;

use gimli::constants as dw;

use super::declarator::Derivation;
use super::{Base, Builtin, Type};
use crate::symbols::dwarf::Die;
use crate::symbols::spelling::split_template;

/// A class's name, taken apart.
pub struct TypeName {
    /// `cuda::std::array<int, 3>`
    pub whole: String,
    /// `cuda::std::array`
    pub path: String,
    /// `int` and `3`
    pub arguments: Vec<String>,
}

impl TypeName {
    /// `array`
    pub fn stem(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or_default()
    }
}

impl<'p> Type<'p> {
    /// The qualified name of the class or enumeration behind references, typedefs and qualifiers.
    pub(in crate::value) fn qualified_name(self) -> Cow<'p, str> {
        let Some(die) = self.referent().entry() else {
            return Cow::Borrowed(if let Some(Builtin::Class(class)) = self.builtin() { &class.name } else { "" });
        };
        rebuilt_name(die).map_or_else(|| Cow::Borrowed(die.qualified_name()), Cow::Owned)
    }

    /// The name behind references, typedefs and qualifiers.
    pub fn name(self) -> TypeName {
        let whole = self.qualified_name().into_owned();
        let (path, arguments) = split_template(&whole);
        TypeName { path: path.to_owned(), arguments: arguments.into_iter().map(str::to_owned).collect(), whole }
    }

    /// The type as it was declared: `const Job &`.
    pub fn text(self) -> String {
        let declarator = || self.declarator.text(std::iter::empty());
        let text = match self.base {
            Base::Alias(alias) if alias.is_from_mangled => format!("{}{}", alias.name, declarator()),
            Base::Alias(alias) => format!("{} {}", alias.name, declarator()).trim_end().to_owned(),
            Base::Builtin(builtin) => format!("{} {}", builtin.name(), declarator()).trim_end().to_owned(),
            Base::Dwarf(dwarf) if dwarf.indexed == 0 => Die::type_text(Some(dwarf.die), &declarator(), &rebuilt_name),
            Base::Dwarf(array) => {
                let lengths = Self::of(self.base).dimensions().map(Die::subrange_count);
                Die::type_text(array.die.type_die(), &self.declarator.text(lengths), &rebuilt_name)
            }
        };
        if self.is_const { format!("const {text}") } else { text }
    }

    /// A member's declaration: `int (*rows)[3]`.
    pub(in crate::value) fn declaration(self, name: &str) -> String {
        match self.dwarf() {
            Some(dwarf) => Die::type_text(Some(dwarf.die), name, &rebuilt_name),
            None => format!("{} {name}", self.text()),
        }
    }

    /// Whether a typedef names it.
    pub(in crate::value) fn is_typedef(self) -> bool {
        self.layers().take_while(|&die| super::is_alias(die)).any(|die| die.tag() == dw::DW_TAG_typedef)
    }

    /// What a typedef stands for. Any other type is itself.
    pub fn behind_typedef(self) -> Self {
        match self.dwarf() {
            Some(dwarf) if dwarf.die.tag() == dw::DW_TAG_typedef => self.sibling(dwarf.die.type_die()),
            None if !self.is_from_mangled() => self.plain(),
            _ => self,
        }
    }

    /// Whether `text` has only a size to give, for want of a name.
    pub fn is_nameless(self) -> bool {
        self.declarator.is_empty() && matches!(self.base, Base::Builtin(Builtin::Opaque(_)))
    }

    /// Whether the type is declared as `char *` or `const wchar_t *` is, with no typedef or other qualifier.
    pub(in crate::value) fn is_plain_string(self) -> bool {
        let is_bare_pointer = match self.declarator.split() {
            Some((outermost, _)) => outermost == Derivation::Pointer,
            None => self.dwarf().is_some_and(|dwarf| dwarf.die.tag() == dw::DW_TAG_pointer_type),
        };
        if !is_bare_pointer {
            return false;
        }
        match self.target().layers().find(|die| die.tag() != dw::DW_TAG_const_type) {
            Some(die) => matches!(die.qualified_name(), "char" | "wchar_t" | "char16_t" | "char32_t"),
            None => matches!(
                self.target().text().trim_start_matches("const "),
                "char" | "wchar_t" | "char16_t" | "char32_t"
            ),
        }
    }

    /// The template arguments that are types, where the DWARF lists them. Others are `None`.
    pub fn template_types(self) -> Vec<Option<Self>> {
        let listed_by = |holder: Self| {
            let as_type = |parameter: Die<'p>| {
                (parameter.tag() == dw::DW_TAG_template_type_parameter).then(|| holder.sibling(parameter.type_die()))
            };
            Some(holder.entry()?.template_parameters().into_iter().map(as_type).collect::<Vec<_>>())
                .filter(|listed| !listed.is_empty())
        };
        listed_by(self.referent()).or_else(|| listed_by(self.referent().definition()?)).unwrap_or_default()
    }

    /// The template argument at `index`. Where the DWARF omits it, a class is still found by its name.
    pub fn template_type(self, index: usize) -> Option<Self> {
        let (arguments, listed) = (self.name().arguments, self.template_types());
        let name = arguments.get(index)?;
        let complete = Some(listed).filter(|listed| listed.len() == arguments.len());
        complete.and_then(|listed| listed[index]).or_else(|| self.named(name.trim_end_matches(" const")))
    }

    /// Like `text`, for a class or a reference to one, with typedefs seen through.
    pub fn resolved_text(self) -> String {
        let tags: Vec<_> = self.referent().layers().take_while(|die| !die.is_record()).map(Die::tag).collect();
        let qualifier = |tag: gimli::DwTag, word: &'static str| if tags.contains(&tag) { word } else { "" };
        let reference = match self.entry().map(Die::tag) {
            Some(dw::DW_TAG_reference_type) => " &",
            Some(dw::DW_TAG_rvalue_reference_type) => " &&",
            _ => "",
        };
        let qualifiers = [qualifier(dw::DW_TAG_const_type, "const "), qualifier(dw::DW_TAG_volatile_type, "volatile ")];
        format!("{}{}{reference}", qualifiers.concat(), self.qualified_name())
    }
}

fn rebuilt_name(die: Die<'_>) -> Option<String> {
    die.dialect().rebuilt_type_name(die)
}
