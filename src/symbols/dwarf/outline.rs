//! One quick pass over a unit that notes its tree and where things of interest are.

use gimli::{Abbreviation, constants as dw};

use super::Reader;
use super::skipping::{Plan, leb128};

/// An entry that has children.
struct Parent {
    start: u32,
    end: u32,
    /// Its own parent's position in the list.
    outer: u32,
}

const NONE: u32 = u32::MAX;
const ROOT: u32 = 0;

#[derive(Default)]
pub struct Outline {
    parents: Vec<Parent>,
    /// Functions that have code.
    pub functions: Vec<u32>,
    /// Definitions at the unit's top level that have no code and were not inlined.
    pub codeless_functions: Vec<u32>,
    /// Named classes and enumerations that are defined, not only declared.
    pub types: Vec<u32>,
    /// Typedefs and base types.
    pub type_names: Vec<u32>,
    pub static_variables: Vec<u32>,
    pub error: Option<gimli::Error>,
}

fn has(abbreviation: &Abbreviation, name: gimli::DwAt) -> bool {
    abbreviation.attributes().iter().any(|attribute| attribute.name() == name)
}

/// What the entries of one abbreviation are to the outline.
#[derive(Clone, Copy)]
enum Interest {
    None,
    Function {
        has_code: bool,
        is_codeless: bool,
    },
    Type,
    TypeName,
    /// Outside functions, a definition with no location is a constant or was optimised out.
    Variable {
        is_definition: bool,
    },
}

struct Shape {
    plan: Plan,
    interest: Interest,
    has_children: bool,
}

impl Shape {
    fn new(unit: &gimli::Unit<Reader>, code: u64) -> gimli::Result<Self> {
        let abbreviation = unit.abbreviations.get(code).ok_or(gimli::Error::InvalidAbbreviationCode(code))?;
        let has = |name: gimli::DwAt| has(abbreviation, name);
        let interest = match abbreviation.tag() {
            dw::DW_TAG_subprogram => {
                let has_code = has(dw::DW_AT_low_pc) || has(dw::DW_AT_ranges);
                Interest::Function {
                    has_code,
                    is_codeless: !has_code && !has(dw::DW_AT_declaration) && !has(dw::DW_AT_inline),
                }
            }
            dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type | dw::DW_TAG_enumeration_type
                if !has(dw::DW_AT_declaration) =>
            {
                Interest::Type
            }
            dw::DW_TAG_typedef | dw::DW_TAG_base_type => Interest::TypeName,
            dw::DW_TAG_variable | dw::DW_TAG_constant => Interest::Variable {
                is_definition: has(dw::DW_AT_location) || has(dw::DW_AT_const_value) || !has(dw::DW_AT_declaration),
            },
            _ => Interest::None,
        };
        Ok(Self { plan: Plan::new(abbreviation, &unit.header)?, interest, has_children: abbreviation.has_children() })
    }
}

impl Outline {
    pub fn scan(unit: &gimli::Unit<Reader>) -> Self {
        let mut outline = Self::default();
        outline.error = outline.read(unit).err();
        outline.parents.shrink_to_fit();
        outline
    }

    fn read(&mut self, unit: &gimli::Unit<Reader>) -> gimli::Result<()> {
        /// Compilers number abbreviations from 1. The shape of a larger code is not kept.
        const KEPT_CODES: u64 = 1 << 16;
        const BYTES_PER_PARENT: usize = 32;
        let entries = unit.header.range_from(unit.header.root_offset()..)?;
        let end =
            u32::try_from(unit.header.root_offset().0 + entries.len()).map_err(|_| gimli::Error::UnsupportedOffset)?;
        let cut_off = || gimli::Error::UnexpectedEof(gimli::Reader::offset_id(&entries));
        let mut input = entries.bytes();
        // Growing it would copy it again and again. Room that is never written costs nothing.
        self.parents.reserve(input.len() / BYTES_PER_PARENT);
        let mut shapes: Vec<Option<Shape>> = Vec::new();
        let mut open = NONE;
        // The outermost function that we are inside.
        let mut function = NONE;
        while !input.is_empty() {
            let offset = end - input.len() as u32;
            let code = leb128(&mut input).ok_or_else(cut_off)?;
            if code == 0 {
                if let Some(parent) = self.parents.get_mut(open as usize) {
                    parent.end = offset + 1;
                    if function == open {
                        function = NONE;
                    }
                    open = parent.outer;
                }
                continue;
            }
            let slot = code.min(KEPT_CODES) as usize;
            if shapes.len() <= slot {
                shapes.resize_with(slot + 1, || None);
            }
            let shape = match &mut shapes[slot] {
                Some(shape) if code < KEPT_CODES => shape,
                empty => empty.insert(Shape::new(unit, code)?),
            };
            let location = shape.plan.skip(&mut input).ok_or_else(cut_off)?;
            match shape.interest {
                Interest::None => {}
                Interest::Function { has_code, is_codeless } => {
                    if has_code {
                        self.functions.push(offset);
                    } else if is_codeless && open == ROOT {
                        self.codeless_functions.push(offset);
                    }
                    if function == NONE && shape.has_children {
                        function = self.parents.len() as u32;
                    }
                }
                Interest::Type => self.types.push(offset),
                Interest::TypeName => self.type_names.push(offset),
                Interest::Variable { is_definition } => {
                    let is_static = if function == NONE { is_definition } else { is_fixed(location) };
                    if is_static {
                        self.static_variables.push(offset);
                    }
                }
            }
            if shape.has_children {
                self.parents.push(Parent { start: offset, end: NONE, outer: open });
                open = self.parents.len() as u32 - 1;
            }
        }
        Ok(())
    }

    /// Where the entry after this one and its descendants begins.
    pub fn end_of(&self, offset: usize) -> Option<usize> {
        let index = self.parents.binary_search_by_key(&offset, |parent| parent.start as usize).ok()?;
        Some(self.parents[index].end as usize)
    }

    pub fn parent_of(&self, offset: usize) -> Option<usize> {
        let before = self.parents.partition_point(|parent| (parent.start as usize) < offset);
        let mut candidate = self.parents[..before].last()?;
        while candidate.end as usize <= offset {
            candidate = self.parents.get(candidate.outer as usize)?;
        }
        Some(candidate.start as usize)
    }
}

/// Whether a location is the same in every call of its function.
fn is_fixed(location: &[u8]) -> bool {
    let operation = |byte: Option<&u8>| gimli::DwOp(byte.copied().unwrap_or(0));
    let last = operation(location.last());
    match operation(location.first()) {
        dw::DW_OP_addr => location.len() == 9,
        dw::DW_OP_addrx | dw::DW_OP_GNU_addr_index => last != dw::DW_OP_stack_value,
        dw::DW_OP_const8u | dw::DW_OP_constx | dw::DW_OP_GNU_const_index => {
            matches!(last, dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address)
        }
        _ => false,
    }
}
