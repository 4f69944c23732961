//! Types, as cheap handles: a DWARF entry or a built-in type, and the pointers and arrays derived from it.

mod alias;
mod arrays;
mod builtin;
mod declarator;
mod encoding;
mod gpu_classes;
mod names;

use std::hash::{Hash, Hasher};

use gimli::constants as dw;

pub use builtin::Builtin;
pub use declarator::MOST_ARRAYS;
pub use names::TypeName;

use super::dialect::NarrowPointer;
use crate::limits;
use crate::process::{Image, ImageKind, Process};
use crate::symbols::dwarf::{Die, Language};
use alias::Alias;
use declarator::{Declarator, Derivation};
use encoding::{encoding, unread_attribute};

/// What a type is, behind its typedefs and qualifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Void,
    Bool,
    Integer,
    Character,
    Float,
    Complex,
    Enum,
    Pointer,
    Reference,
    MemberPointer,
    /// As in C: contiguous, and counted from 0.
    Array,
    /// With bounds, an order, strides or a descriptor of its own.
    ShapedArray,
    /// Characters whose number the type gives.
    String,
    Record,
    Function,
    /// Bytes of which only the number is known.
    Opaque,
    /// An entry that we do not read.
    Unknown,
}

#[derive(Clone, Copy)]
pub struct Type<'p> {
    base: Base<'p>,
    /// What is derived from `base`. The DWARF may have no entry for the result.
    declarator: Declarator,
    /// A cast wrote `const` before `base`.
    is_const: bool,
}

#[derive(Clone, Copy)]
enum Base<'p> {
    Dwarf(DwarfType<'p>),
    Builtin(Builtin),
    Alias(Alias),
}

#[derive(Clone, Copy)]
struct DwarfType<'p> {
    process: &'p Process,
    image: &'p Image,
    die: Die<'p>,
    /// One entry describes all dimensions of an array. So many of them were already indexed.
    indexed: u8,
}

/// Distinguishes a type from all others that are loaded.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct TypeIdentity(BaseIdentity, Declarator);

/// A search hashes every type that it meets, and the entry alone tells nearly all of them apart.
impl Hash for TypeIdentity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        if let BaseIdentity::Dwarf((unit, offset), _) = self.0 {
            state.write_usize(unit ^ offset.rotate_left(32));
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BaseIdentity {
    Dwarf((usize, usize), u8),
    Builtin(Builtin),
    Alias(&'static str),
}

impl From<Builtin> for Type<'_> {
    fn from(builtin: Builtin) -> Self {
        Self::of(Base::Builtin(builtin))
    }
}

impl<'p> Type<'p> {
    /// DWARF writes `void` by giving no entry.
    pub fn new(process: &'p Process, image: &'p Image, die: Option<Die<'p>>) -> Self {
        match die {
            Some(die) => Self::of(Base::Dwarf(DwarfType { process, image, die, indexed: 0 })),
            None => Builtin::Void.into(),
        }
    }

    fn of(base: Base<'p>) -> Self {
        Self { base, declarator: Declarator::default(), is_const: false }
    }

    /// It must not be derived yet.
    pub fn with_const(self) -> Self {
        Self { is_const: true, ..self }
    }

    pub fn pointer_to(self) -> Self {
        Self { declarator: self.declarator.with_pointers(1), ..self }
    }

    /// `None` beyond `MOST_ARRAYS` derived arrays.
    pub fn array_of(self, length: Option<u32>) -> Option<Self> {
        Some(Self { declarator: self.declarator.with_array(length)?, ..self })
    }

    /// The DWARF's own description, unless the type is built in or derived.
    fn dwarf(&self) -> Option<&DwarfType<'p>> {
        match &self.base {
            Base::Dwarf(dwarf) if self.declarator.is_empty() => Some(dwarf),
            Base::Dwarf(_) | Base::Builtin(_) | Base::Alias(_) => None,
        }
    }

    /// The plain type, if it is built in.
    pub fn builtin(self) -> Option<Builtin> {
        match self.plain() {
            Self { base: Base::Builtin(builtin), declarator, .. } if declarator.is_empty() => Some(builtin),
            _ => None,
        }
    }

    /// The plain type's entry.
    pub(super) fn entry(self) -> Option<Die<'p>> {
        Some(self.plain().dwarf()?.die)
    }

    /// The image whose DWARF describes the type.
    pub(super) fn image(self) -> Option<&'p Image> {
        Some(self.dwarf()?.image)
    }

    /// A type that this one's entry refers to.
    pub(super) fn sibling(self, die: Option<Die<'p>>) -> Self {
        self.dwarf().map_or(Builtin::Void.into(), |dwarf| Self::new(dwarf.process, dwarf.image, die))
    }

    pub(super) fn identity(self) -> TypeIdentity {
        let base = match self.base {
            Base::Dwarf(dwarf) => BaseIdentity::Dwarf(dwarf.die.identity(), dwarf.indexed),
            Base::Builtin(builtin) => BaseIdentity::Builtin(builtin),
            Base::Alias(alias) => BaseIdentity::Alias(alias.name),
        };
        TypeIdentity(base, self.declarator)
    }

    /// Without typedefs and qualifiers at the top.
    pub fn plain(mut self) -> Self {
        if !self.declarator.is_empty() {
            return self;
        }
        self.is_const = false;
        match &mut self.base {
            Base::Builtin(_) => {}
            Base::Alias(alias) => {
                return Self { declarator: self.declarator.with_pointers(alias.pointers), ..alias.builtin.into() };
            }
            Base::Dwarf(dwarf) => {
                for _ in 0..limits::NESTING {
                    if !is_alias(dwarf.die) {
                        break;
                    }
                    let Some(inner) = dwarf.die.type_die() else { return Builtin::Void.into() };
                    dwarf.die = inner;
                }
            }
        }
        self
    }

    /// Whether this unit only declares the type.
    pub fn is_declaration(self) -> bool {
        self.entry().is_some_and(|die| die.has(dw::DW_AT_declaration) || die.has(dw::DW_AT_signature))
    }

    /// The plain type, from whichever unit or image defines it.
    pub fn definition(self) -> Option<Self> {
        if !self.is_declaration() {
            return Some(self.plain());
        }
        let declared = self.entry()?;
        if let Some(defined) = declared.reference(dw::DW_AT_signature) {
            return Some(self.sibling(Some(defined)));
        }
        self.named(declared.qualified_name())
    }

    /// The class or enumeration of that name, looked for near this type first.
    fn named(self, name: &str) -> Option<Self> {
        let &DwarfType { process, image: own, die, .. } = self.dwarf()?;
        if let Some(near) = die.unit.type_named(name) {
            return Some(self.sibling(Some(near)));
        }
        let on_gpu = |image: &Image| image.kind == ImageKind::Gpu;
        let others = process.images.iter().filter(|image| !image.is_runtime() && !on_gpu(image) && !on_gpu(own));
        let mut images = [own].into_iter().chain(others);
        images.find_map(|image| Some(Self::new(process, image, Some(image.module()?.dwarf()?.type_named(name)?))))
    }

    pub fn kind(self) -> Kind {
        let plain = self.plain();
        let die = match (plain.declarator.split(), plain.base) {
            (Some((Derivation::Pointer, _)), _) => return Kind::Pointer,
            (Some((Derivation::Array(_), _)), _) => return Kind::Array,
            (None, Base::Builtin(builtin) | Base::Alias(Alias { builtin, .. })) => return builtin.kind(),
            (None, Base::Dwarf(dwarf)) => dwarf.die,
        };
        match die.tag() {
            _ if unread_attribute(die).is_some() => Kind::Unknown,
            dw::DW_TAG_base_type => match encoding(die) {
                Some(dw::DW_ATE_boolean) => Kind::Bool,
                Some(dw::DW_ATE_float) => Kind::Float,
                Some(dw::DW_ATE_complex_float) => Kind::Complex,
                Some(
                    dw::DW_ATE_signed_char
                    | dw::DW_ATE_unsigned_char
                    | dw::DW_ATE_UTF
                    | dw::DW_ATE_ASCII
                    | dw::DW_ATE_UCS,
                ) => Kind::Character,
                Some(dw::DW_ATE_signed | dw::DW_ATE_unsigned) if self.character_prefix().is_some() => Kind::Character,
                Some(dw::DW_ATE_signed | dw::DW_ATE_unsigned | dw::DW_ATE_address) => Kind::Integer,
                _ => Kind::Unknown,
            },
            dw::DW_TAG_enumeration_type => Kind::Enum,
            dw::DW_TAG_pointer_type => Kind::Pointer,
            dw::DW_TAG_unspecified_type if die.name().is_some_and(|name| name.contains("nullptr")) => Kind::Pointer,
            dw::DW_TAG_unspecified_type => Kind::Void,
            dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type => Kind::Reference,
            dw::DW_TAG_ptr_to_member_type => Kind::MemberPointer,
            dw::DW_TAG_array_type if arrays::is_as_in_c(die) => Kind::Array,
            dw::DW_TAG_array_type => Kind::ShapedArray,
            dw::DW_TAG_string_type => Kind::String,
            dw::DW_TAG_subroutine_type | dw::DW_TAG_subprogram => Kind::Function,
            _ if die.is_record() => Kind::Record,
            _ => Kind::Unknown,
        }
    }

    /// For a wide or narrow character type, what its literals start with.
    pub(super) fn character_prefix(self) -> Option<&'static str> {
        if let Some(builtin) = self.builtin() {
            return builtin.character_prefix();
        }
        self.entry().filter(|die| die.tag() == dw::DW_TAG_base_type)?;
        // In C the wide characters are typedefs.
        self.layers().find_map(|die| match &*die.name_bytes()? {
            b"wchar_t" => Some("L"),
            b"char16_t" => Some("u"),
            b"char32_t" => Some("U"),
            b"char" | b"signed char" | b"unsigned char" | b"char8_t" => Some(""),
            _ => None,
        })
    }

    /// The entry and those that it refers to in turn.
    fn layers(self) -> impl Iterator<Item = Die<'p>> {
        std::iter::successors(self.dwarf().map(|dwarf| dwarf.die), |die| die.type_die()).take(limits::NESTING)
    }

    pub fn is_signed(self) -> bool {
        let Some(die) = self.entry() else { return self.builtin().is_some_and(Builtin::is_signed) };
        if die.tag() != dw::DW_TAG_enumeration_type {
            return matches!(encoding(die), Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char));
        }
        let Some(die) = self.definition().and_then(Self::entry) else { return false };
        match self.sibling(die.type_die()) {
            base if matches!(base.kind(), Kind::Void | Kind::Enum) => {
                die.children().any(|item| item.number(dw::DW_AT_const_value) < Some(0))
            }
            base => base.is_signed(),
        }
    }

    /// Whether C++ computes with this enumeration as with an `int`, though it is stored without a sign.
    pub fn is_enum_within_int(self) -> bool {
        let fits = |item: Die<'_>| item.number(dw::DW_AT_const_value).is_none_or(|value| i32::try_from(value).is_ok());
        self.definition().and_then(Self::entry).is_some_and(|die| {
            let is_unscoped = die.tag() == dw::DW_TAG_enumeration_type && !die.flag(dw::DW_AT_enum_class);
            is_unscoped && die.language() == Language::Cpp && self.size() == Some(4) && die.children().all(fits)
        })
    }

    pub(super) fn is_union(self) -> bool {
        self.entry().is_some_and(|die| die.tag() == dw::DW_TAG_union_type)
    }

    /// `None` unless this is a pointer or reference into one memory of a GPU.
    pub(super) fn narrow_pointer(self) -> Option<NarrowPointer> {
        let die = self.entry()?;
        die.dialect().narrow_pointer(die)
    }

    /// What a pointer or reference points to, or an array's element.
    pub fn target(self) -> Self {
        let plain = self.plain();
        if let Some((_, declarator)) = plain.declarator.split() {
            return Self { declarator, ..plain };
        }
        let Some(&dwarf) = plain.dwarf() else { return Builtin::Void.into() };
        match plain.dimensions().nth(1) {
            Some(_) => Self::of(Base::Dwarf(DwarfType { indexed: dwarf.indexed.saturating_add(1), ..dwarf })),
            None => plain.sibling(dwarf.die.type_die()),
        }
    }

    /// The type behind a reference. Any other type is itself.
    pub fn referent(self) -> Self {
        if self.kind() == Kind::Reference { self.target() } else { self }
    }

    /// The entries for those dimensions of a C array that are not yet indexed.
    pub(super) fn dimensions(self) -> impl Iterator<Item = Die<'p>> {
        let array = self
            .plain()
            .dwarf()
            .copied()
            .filter(|dwarf| dwarf.die.tag() == dw::DW_TAG_array_type && arrays::is_as_in_c(dwarf.die));
        array
            .into_iter()
            .flat_map(|array| array.die.children_tagged(dw::DW_TAG_subrange_type).skip(array.indexed.into()))
    }

    /// An array's number of elements.
    pub fn length(self) -> Option<u64> {
        match self.declarator.split() {
            Some((Derivation::Array(length), _)) => length.map(u64::from),
            Some((Derivation::Pointer, _)) => None,
            None => self.dimensions().next()?.subrange_count(),
        }
    }

    pub fn size(mut self) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..limits::NESTING {
            let stated = || match self.definition()?.entry() {
                Some(die) => die.unsigned(dw::DW_AT_byte_size),
                None => self.builtin()?.size(),
            };
            let size = match self.kind() {
                // A vector of three is padded to four.
                Kind::Array if self.entry().is_some_and(|die| die.has(dw::DW_AT_GNU_vector)) && stated().is_some() => {
                    stated()?
                }
                kind @ (Kind::Array | Kind::ShapedArray) => {
                    let length =
                        if kind == Kind::Array { self.length() } else { arrays::constant_count(self.entry()?) };
                    count = count.checked_mul(length?)?;
                    self = self.target();
                    continue;
                }
                Kind::MemberPointer if self.target().kind() == Kind::Function => 16,
                Kind::MemberPointer => stated().unwrap_or(8),
                Kind::Pointer | Kind::Reference => {
                    self.narrow_pointer().map(|pointer| pointer.size).or_else(stated).unwrap_or(8)
                }
                Kind::String => self.entry()?.string_length()?,
                // flang leaves out the padding of an x87 number.
                Kind::Float | Kind::Complex if matches!(stated(), Some(10 | 20)) => stated()?.next_power_of_two(),
                _ => stated()?,
            };
            return count.checked_mul(size);
        }
        None
    }
}

/// Whether the entry only renames or qualifies another type.
fn is_alias(die: Die<'_>) -> bool {
    matches!(
        die.tag(),
        dw::DW_TAG_typedef
            | dw::DW_TAG_template_alias
            | dw::DW_TAG_const_type
            | dw::DW_TAG_volatile_type
            | dw::DW_TAG_restrict_type
            | dw::DW_TAG_atomic_type
            | dw::DW_TAG_immutable_type
    )
}

#[cfg(test)]
mod tests;
