//! Qualified names of entries, and the text of types.

use std::cell::Cell;

use gimli::constants as dw;

use super::{Die, Language};
use crate::limits;
use crate::symbols::demangle;
use crate::symbols::spelling::{
    ANONYMOUS_NAMESPACE, TRAP_FUNCTION, canonical, is_abi_namespace, split_outside_brackets,
};

impl<'a> Die<'a> {
    /// `a::b<int>::c`. Empty for an entry with no name.
    pub fn qualified_name(self) -> &'a str {
        Namer::new().qualified(self)
    }

    /// A function's name as GDB gives it.
    pub fn function_name(self) -> Option<String> {
        let (mangled, is_outermost) = (self.linkage_name(), self.is_outermost());
        let is_whole = |mangled: &str| match self.declaration().language() {
            Language::Fortran => is_outermost && !self.inherited_flag(dw::DW_AT_main_subprogram),
            // With `-g1`, GCC describes no classes or namespaces.
            Language::Cpp if is_outermost => !mangled.starts_with("_Z") || demangle::has_scope(mangled),
            _ => !mangled.starts_with("_Z"),
        };
        match mangled {
            Some(mangled) if !self.dialect().has_namespaces() || is_whole(&mangled) => {
                Some(demangle::function(&mangled))
            }
            mangled => match self.qualified_name() {
                "" => mangled.map(|mangled| demangle::function(&mangled)),
                name => Some(name.to_owned()),
            },
        }
    }

    /// Whether no scope is around its declaration.
    pub fn is_outermost(self) -> bool {
        self.lineage().last().and_then(Die::parent).is_some_and(Die::is_root)
    }

    /// The entry's type, behind typedefs and qualifiers, if it states a size.
    pub fn sized_type(self) -> Option<Self> {
        let mut layers = std::iter::successors(self.type_die(), |layer| layer.type_die()).take(limits::NESTING);
        // LLVM states no size for a pointer.
        let sized = layers.find(|layer| layer.has(dw::DW_AT_byte_size) || layer.tag() == dw::DW_TAG_pointer_type);
        sized.filter(|layer| layer.has(dw::DW_AT_byte_size))
    }

    pub fn declared_size(self) -> Option<u64> {
        self.sized_type()?.unsigned(dw::DW_AT_byte_size)
    }

    /// Writes a type as a declaration of `declarator` would: `const char *`, `int (*)[3]`.
    /// `name_of` can overrule the name of a class.
    pub fn type_text(die: Option<Self>, declarator: &str, name_of: &dyn Fn(Self) -> Option<String>) -> String {
        Namer::new().declaration(die, declarator.to_owned(), false, name_of)
    }

    /// A string's length, where it is a constant. Compilers write 0 for one that they cannot describe.
    pub fn string_length(self) -> Option<u64> {
        self.unsigned(dw::DW_AT_byte_size).filter(|&length| length > 0 && !self.has(dw::DW_AT_string_length))
    }

    /// The number of elements in one dimension of an array, where it is a constant.
    pub fn subrange_count(self) -> Option<u64> {
        // GCC gives an array of length 0 the upper bound -1.
        self.unsigned(dw::DW_AT_count).or_else(|| Some((self.number(dw::DW_AT_upper_bound)? as u64).wrapping_add(1)))
    }
}

/// Carries the bounds that keep damaged, cyclic types from taking for ever.
struct Namer {
    steps: Cell<usize>,
    depth: Cell<usize>,
}

impl Namer {
    fn new() -> Self {
        Self { steps: Cell::new(0), depth: Cell::new(0) }
    }

    fn bounded(&self, name: impl FnOnce() -> String) -> String {
        self.steps.set(self.steps.get() + 1);
        if self.steps.get() > limits::EXPRESSION_STEPS || self.depth.get() > limits::NESTING {
            return "?".to_owned();
        }
        self.depth.set(self.depth.get() + 1);
        let mut name = name();
        self.depth.set(self.depth.get() - 1);
        name.truncate(name.floor_char_boundary(limits::STRING_BYTES));
        name
    }

    fn qualified<'a>(&self, die: Die<'a>) -> &'a str {
        let (names, key) = (&die.unit.unit.names, die.offset().0);
        names.get(&key).unwrap_or_else(|| {
            let name = self.bounded(|| match self.own_name(die) {
                Some(name) if name.starts_with(TRAP_FUNCTION) => name,
                Some(name) => self.prefix(die) + &name,
                None => String::new(),
            });
            names.get_or_init(key, || name)
        })
    }

    fn own_name(&self, die: Die<'_>) -> Option<String> {
        let name = die.name()?;
        if name.starts_with(TRAP_FUNCTION) {
            return Some(name);
        }
        // gfortran calls a submodule `module.submodule`. Its symbols have only the module.
        if let Some((module, _)) = name.split_once('.').filter(|_| die.is_fortran_module()) {
            return Some(module.to_owned());
        }
        // flang writes this one name in capitals.
        if die.inherited_flag(dw::DW_AT_main_subprogram) && die.language() == Language::Fortran {
            return Some(name.to_lowercase());
        }
        // nvcc names a device variable or an enumeration in a namespace by its symbol.
        let may_be_mangled = matches!(die.tag(), dw::DW_TAG_variable | dw::DW_TAG_enumeration_type);
        if !die.dialect().has_namespaces() && may_be_mangled && name.starts_with("_Z") {
            return Some(demangle::symbol(&name));
        }
        if name.contains(['<', ' ']) {
            return Some(canonical(&name));
        }
        // -gsimple-template-names leaves the arguments to be read from the children.
        let is_template = |die: &Die<'_>| {
            let pack = die.children_tagged(dw::DW_TAG_GNU_template_parameter_pack).next();
            pack.is_some() || !die.template_parameters().is_empty()
        };
        let may_be_template = die.is_record()
            || matches!(die.tag(), dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine | dw::DW_TAG_variable);
        let Some(template) = die.lineage().filter(|_| may_be_template).find(is_template) else {
            return variable_template_name(die, &name).or(Some(name));
        };
        let arguments: Vec<_> =
            template.template_parameters().into_iter().map(|parameter| self.argument(parameter)).collect();
        Some(canonical(&format!("{name}<{}>", arguments.join(", "))))
    }

    fn argument(&self, parameter: Die<'_>) -> String {
        let type_text = || self.declaration(parameter.type_die(), String::new(), true, &|_| None);
        match (parameter.tag(), parameter.number(dw::DW_AT_const_value)) {
            (dw::DW_TAG_template_type_parameter, _) => type_text(),
            (dw::DW_TAG_template_value_parameter, Some(number)) => match type_text().as_str() {
                "bool" => (number != 0).to_string(),
                name if parameter.type_die().is_some_and(|die| die.tag() == dw::DW_TAG_enumeration_type) => {
                    format!("({name}){number}")
                }
                _ => number.to_string(),
            },
            _ => parameter
                .string_bytes(dw::DW_AT_GNU_template_name)
                .map_or("?".to_owned(), |name| crate::bytes::text(&name)),
        }
    }

    /// The scopes around the entry, each followed by `::`.
    fn prefix(&self, die: Die<'_>) -> String {
        let Some(parent) = die.lineage().last().and_then(Die::parent) else { return String::new() };
        let is_code = matches!(die.tag(), dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine);
        let is_in_fortran = || parent.language() == Language::Fortran;
        self.bounded(|| match parent.tag() {
            dw::DW_TAG_namespace => match parent.name() {
                Some(name) if is_abi_namespace(&name) => self.prefix(parent),
                // nvcc gives an anonymous namespace a name.
                Some(name) if !name.starts_with("_GLOBAL__N") => format!("{}{name}::", self.prefix(parent)),
                _ => format!("{}{ANONYMOUS_NAMESPACE}::", self.prefix(parent)),
            },
            // What the compiler took out of a procedure is named by its symbol.
            _ if is_code && die.name_bytes().is_some_and(|name| name.contains(&b'.')) && is_in_fortran() => {
                String::new()
            }
            dw::DW_TAG_module if parent.is_fortran_module() => format!("{}::", self.qualified(parent)),
            dw::DW_TAG_common_block => match parent.parent().filter(|holder| holder.is_fortran_module()) {
                Some(module) => format!("{}::", self.qualified(module)),
                None => self.enclosing_function(die),
            },
            dw::DW_TAG_subprogram if is_code && is_in_fortran() => self.enclosing_function(die),
            _ if parent.is_record() => match self.qualified(parent) {
                "" if is_code => format!("{}{{lambda}}::", self.enclosing_function(parent)),
                "" => self.prefix(parent),
                name => format!("{name}::"),
            },
            _ if matches!(die.tag(), dw::DW_TAG_variable | dw::DW_TAG_constant) => self.enclosing_function(die),
            _ => String::new(),
        })
    }

    fn enclosing_function(&self, die: Die<'_>) -> String {
        let outward = std::iter::successors(die.lineage().last().and_then(Die::parent), |scope| scope.parent());
        let function = outward.take(limits::NESTING).find(|scope| scope.tag() == dw::DW_TAG_subprogram);
        function
            .map(|function| self.qualified(function))
            .filter(|name| !name.is_empty())
            .map_or(String::new(), |name| format!("{name}::"))
    }

    fn declaration<'a>(
        &self,
        die: Option<Die<'a>>,
        declarator: String,
        resolve_typedefs: bool,
        name_of: &dyn Fn(Die<'a>) -> Option<String>,
    ) -> String {
        let named = |name: &str| format!("{name} {declarator}").trim_end().to_owned();
        let Some(die) = die else { return named("void") };
        let of_target = |declarator: String| self.declaration(die.type_die(), declarator, resolve_typedefs, name_of);
        let tight = || match declarator.starts_with(['*', '&']) || declarator.contains("::*") {
            true => format!("({declarator})"),
            false => declarator.clone(),
        };
        let qualified = |qualifier: &str| match die.type_die().map(Die::tag) {
            Some(dw::DW_TAG_pointer_type | dw::DW_TAG_ptr_to_member_type) => {
                of_target(format!(" {}", named(qualifier)))
            }
            _ => match of_target(declarator.clone()) {
                // GCC qualifies both an array and its elements.
                text if text.starts_with(&format!("{qualifier} ")) => text,
                text if text.starts_with("const ") => text.replacen("const", &format!("const {qualifier}"), 1),
                text => format!("{qualifier} {text}"),
            },
        };
        self.bounded(|| match die.tag() {
            dw::DW_TAG_pointer_type if die.has(dw::DW_AT_name) && die.language() == Language::Rust => {
                named(self.qualified(die))
            }
            dw::DW_TAG_pointer_type => of_target(format!("*{declarator}")),
            dw::DW_TAG_reference_type => of_target(format!("&{declarator}")),
            dw::DW_TAG_rvalue_reference_type => of_target(format!("&&{declarator}")),
            dw::DW_TAG_ptr_to_member_type => {
                let class = die.reference(dw::DW_AT_containing_type).map_or("?", |class| self.qualified(class));
                of_target(format!("{class}::*{declarator}"))
            }
            dw::DW_TAG_const_type => qualified("const"),
            dw::DW_TAG_volatile_type => qualified("volatile"),
            dw::DW_TAG_atomic_type => qualified("_Atomic"),
            dw::DW_TAG_restrict_type => qualified("restrict"),
            dw::DW_TAG_typedef if resolve_typedefs => of_target(declarator.clone()),
            dw::DW_TAG_string_type => {
                let length = die.string_length();
                named(&format!("character({})", length.map_or(":".to_owned(), |length| length.to_string())))
            }
            dw::DW_TAG_array_type if die.default_lower_bound() == 1 => {
                let bounds: Vec<_> = die.children().map(fortran_bounds).collect();
                named(&format!("{} ({})", of_target(String::new()), bounds.join(",")))
            }
            dw::DW_TAG_array_type => {
                let bound =
                    |subrange: Die<'_>| subrange.subrange_count().map_or("[]".to_owned(), |count| format!("[{count}]"));
                of_target(tight() + &die.children_tagged(dw::DW_TAG_subrange_type).map(bound).collect::<String>())
            }
            dw::DW_TAG_subroutine_type | dw::DW_TAG_subprogram => {
                let parameter = |child: Die<'a>| match child.tag() {
                    dw::DW_TAG_formal_parameter if child.flag(dw::DW_AT_artificial) => {
                        Some(self.declaration(child.type_die(), " const".to_owned(), resolve_typedefs, name_of))
                    }
                    dw::DW_TAG_formal_parameter => {
                        Some(self.declaration(child.type_die(), String::new(), resolve_typedefs, name_of))
                    }
                    dw::DW_TAG_unspecified_parameters => Some("...".to_owned()),
                    _ => None,
                };
                let parameters: Vec<_> = die.children().filter_map(parameter).collect();
                let list =
                    if parameters.is_empty() && !resolve_typedefs { "void".to_owned() } else { parameters.join(", ") };
                of_target(format!("{}({list})", tight()))
            }
            tag => {
                let keyword = match tag {
                    dw::DW_TAG_structure_type | dw::DW_TAG_class_type => "struct ",
                    dw::DW_TAG_union_type => "union ",
                    dw::DW_TAG_enumeration_type => "enum ",
                    _ => "",
                };
                match name_of(die).as_deref().unwrap_or_else(|| self.qualified(die)) {
                    "" => named(&format!("{keyword}{{...}}")),
                    name if die.language() == Language::C => named(&format!("{keyword}{name}")),
                    name => named(name),
                }
            }
        })
    }
}

/// One dimension, as Fortran declares it. `:` stands for bounds that are not constant.
fn fortran_bounds(dimension: Die<'_>) -> String {
    let constant = |name: gimli::DwAt| dimension.number(name).map(|number| number as i64);
    let lower = if dimension.has(dw::DW_AT_lower_bound) { constant(dw::DW_AT_lower_bound) } else { Some(1) };
    let by_count = || lower?.checked_add(constant(dw::DW_AT_count)?)?.checked_sub(1);
    match (lower, constant(dw::DW_AT_upper_bound).or_else(by_count)) {
        _ if dimension.tag() == dw::DW_TAG_generic_subrange => "..".to_owned(),
        (Some(1), Some(upper)) => upper.to_string(),
        (Some(lower), Some(upper)) => format!("{lower}:{upper}"),
        _ => ":".to_owned(),
    }
}

/// GCC gives the arguments of a variable template only in its symbol.
fn variable_template_name(die: Die<'_>, name: &str) -> Option<String> {
    if die.tag() != dw::DW_TAG_variable {
        return None;
    }
    // In a mangled name, `I` opens a list of template arguments.
    let mangled = die.linkage_name().filter(|mangled| mangled.contains(&format!("{name}I")))?;
    let whole = demangle::symbol(&mangled);
    let last = split_outside_brackets(&whole, "::").pop()?;
    last.strip_prefix(name)?.starts_with('<').then(|| canonical(last))
}
