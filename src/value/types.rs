//! Types, as cheap handles on DWARF entries.

use std::borrow::Cow;

use gimli::constants as dw;

use super::nvcc_names;
use crate::address::Space;
use crate::isa::amdgcn;
use crate::limits;
use crate::process::{Image, ImageKind, Process};
use crate::symbols::dwarf::Die;
use crate::symbols::spelling::split_template;

/// Dimensions of an array whose lengths can be set at run time.
pub const VARIABLE_DIMENSIONS: usize = 3;

pub type TypeIdentity = ((usize, usize), u8, u8);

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
    Array,
    Record,
    Function,
    Unknown,
}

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

#[derive(Clone, Copy)]
pub struct Type<'p> {
    process: &'p Process,
    pub(super) image: &'p Image,
    /// `None` is `void`.
    pub(super) die: Option<Die<'p>>,
    /// The dimensions of the array `die` that were already indexed.
    dimension: u8,
    /// Levels of pointer on top of `die`, for which the DWARF may have no entry.
    pointers: u8,
    lengths: [Option<u32>; VARIABLE_DIMENSIONS],
}

impl<'p> Type<'p> {
    pub fn new(process: &'p Process, image: &'p Image, die: Option<Die<'p>>) -> Self {
        Self { process, image, die, dimension: 0, pointers: 0, lengths: [None; VARIABLE_DIMENSIONS] }
    }

    pub(super) fn sibling(self, die: Option<Die<'p>>) -> Self {
        Self::new(self.process, self.image, die)
    }

    pub(super) fn with_lengths(self, lengths: [Option<u32>; VARIABLE_DIMENSIONS]) -> Self {
        Self { lengths, ..self }
    }

    pub fn pointer_to(self) -> Self {
        Self { pointers: self.pointers.saturating_add(1), ..self }
    }

    pub fn void(self) -> Self {
        self.sibling(None)
    }

    /// Distinguishes this type from all others that are loaded.
    pub(super) fn identity(self) -> TypeIdentity {
        (self.die.map_or((0, 0), Die::identity), self.dimension, self.pointers)
    }

    /// Without typedefs and qualifiers at the top.
    pub fn plain(mut self) -> Self {
        for _ in 0..limits::NESTING {
            match self.die.filter(|_| self.pointers == 0).map(|die| (die, die.tag())) {
                Some((
                    die,
                    dw::DW_TAG_typedef
                    | dw::DW_TAG_template_alias
                    | dw::DW_TAG_const_type
                    | dw::DW_TAG_volatile_type
                    | dw::DW_TAG_restrict_type
                    | dw::DW_TAG_atomic_type,
                )) => self.die = die.type_die(),
                _ => break,
            }
        }
        self
    }

    /// The plain type's entry, unless this is a pointer that has none.
    pub(super) fn entry(self) -> Option<Die<'p>> {
        self.plain().die.filter(|_| self.pointers == 0)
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
    pub fn named(self, name: &str) -> Option<Self> {
        if let Some(near) = self.die.and_then(|die| die.unit.type_named(name)) {
            return Some(self.sibling(Some(near)));
        }
        let on_gpu = |image: &Image| image.kind == ImageKind::Gpu;
        let others =
            self.process.images.iter().filter(|image| !image.is_runtime() && !on_gpu(image) && !on_gpu(self.image));
        let mut images = [self.image].into_iter().chain(others);
        images.find_map(|image| Some(Self::new(self.process, image, Some(image.module()?.dwarf()?.type_named(name)?))))
    }

    fn encoding(self) -> Option<gimli::DwAte> {
        Some(gimli::DwAte(self.entry()?.unsigned(dw::DW_AT_encoding)? as u8))
    }

    pub fn kind(self) -> Kind {
        if self.pointers > 0 {
            return Kind::Pointer;
        }
        let Some(die) = self.entry() else { return Kind::Void };
        match die.tag() {
            dw::DW_TAG_base_type => match self.encoding() {
                Some(dw::DW_ATE_boolean) => Kind::Bool,
                Some(dw::DW_ATE_float) => Kind::Float,
                Some(dw::DW_ATE_complex_float) => Kind::Complex,
                Some(dw::DW_ATE_signed_char | dw::DW_ATE_unsigned_char | dw::DW_ATE_UTF) => Kind::Character,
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
            dw::DW_TAG_array_type => Kind::Array,
            dw::DW_TAG_subroutine_type | dw::DW_TAG_subprogram => Kind::Function,
            _ if die.is_record() => Kind::Record,
            _ => Kind::Unknown,
        }
    }

    /// For a character type, what its literals start with.
    pub(super) fn character_prefix(self) -> Option<&'static str> {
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
        std::iter::successors(self.die, |die| die.type_die()).take(limits::NESTING)
    }

    pub fn is_signed(self) -> bool {
        if self.kind() != Kind::Enum {
            return matches!(self.encoding(), Some(dw::DW_ATE_signed | dw::DW_ATE_signed_char));
        }
        let Some(die) = self.definition().and_then(|defined| defined.die) else { return false };
        match self.sibling(die.type_die()) {
            base if matches!(base.kind(), Kind::Void | Kind::Enum) => {
                die.children().any(|item| item.number(dw::DW_AT_const_value) < Some(0))
            }
            base => base.is_signed(),
        }
    }

    pub(super) fn is_union(self) -> bool {
        self.entry().is_some_and(|die| die.tag() == dw::DW_TAG_union_type)
    }

    /// The memory that a pointer of an AMD GPU points into, if that is not the generic space.
    pub(super) fn address_space(self) -> Option<Space> {
        const LLVM_ADDRESS_SPACE: gimli::DwAt = gimli::DwAt(0x3e10);
        let die = self.entry().filter(|die| self.pointers == 0 && die.unit.file.for_amdgpu)?;
        let number = die.unsigned(LLVM_ADDRESS_SPACE).or_else(|| die.unsigned(dw::DW_AT_address_class))?;
        amdgcn::space(number).filter(|&space| space != Space::Generic)
    }

    /// What a pointer or reference points to, or an array's element.
    pub fn target(self) -> Self {
        if self.pointers > 0 {
            return Self { pointers: self.pointers - 1, ..self };
        }
        let plain = self.plain();
        match plain.dimensions().nth(usize::from(plain.dimension) + 1) {
            Some(_) => Self { dimension: plain.dimension.saturating_add(1), ..plain },
            None => self.sibling(plain.die.and_then(Die::type_die)),
        }
    }

    /// The type behind a reference. Any other type is itself.
    pub fn referent(self) -> Self {
        if self.kind() == Kind::Reference { self.target() } else { self }
    }

    pub(super) fn dimensions(self) -> impl Iterator<Item = Die<'p>> {
        let array = self.entry().filter(|die| die.tag() == dw::DW_TAG_array_type);
        array.into_iter().flat_map(|die| die.children_tagged(dw::DW_TAG_subrange_type))
    }

    /// An array's number of elements.
    pub fn length(self) -> Option<u64> {
        let dimension = usize::from(self.dimension);
        let at_run_time = self.lengths.get(dimension).copied().flatten().map(u64::from);
        at_run_time.or_else(|| self.dimensions().nth(dimension)?.subrange_count())
    }

    pub fn size(mut self) -> Option<u64> {
        let mut count = 1u64;
        for _ in 0..limits::NESTING {
            let stated = || self.definition()?.entry()?.unsigned(dw::DW_AT_byte_size);
            let size = match self.kind() {
                Kind::Array => {
                    count = count.checked_mul(self.length()?)?;
                    self = self.target();
                    continue;
                }
                Kind::MemberPointer if self.target().kind() == Kind::Function => 16,
                Kind::Pointer | Kind::Reference if self.address_space().is_some() => 4,
                Kind::Pointer | Kind::Reference | Kind::MemberPointer => stated().unwrap_or(8),
                _ => stated()?,
            };
            return count.checked_mul(size);
        }
        None
    }

    /// The qualified name of the class or enumeration behind references, typedefs and qualifiers.
    pub(super) fn qualified_name(self) -> Cow<'p, str> {
        let Some(die) = self.referent().entry() else { return Cow::Borrowed("") };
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
        let stars = "*".repeat(self.pointers.into());
        let array = Self { pointers: 0, ..self };
        if self.dimension == 0 && self.lengths == [None; VARIABLE_DIMENSIONS] {
            return Die::type_text(self.die, &stars, &rebuilt_name);
        }
        let inner = std::iter::successors(Some(array), |array| {
            Some(array.target()).filter(|inner| inner.dimension > array.dimension)
        });
        let bounds: String =
            inner.map(|array| array.length().map_or("[]".to_owned(), |length| format!("[{length}]"))).collect();
        let declarator = if stars.is_empty() { bounds } else { format!("({stars}){bounds}") };
        Die::type_text(array.entry().and_then(Die::type_die), &declarator, &rebuilt_name)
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
    die.unit.file.from_nvcc.then(|| nvcc_names::rebuilt(die))?
}
