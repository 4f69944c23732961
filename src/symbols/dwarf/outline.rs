//! One quick pass over a unit that notes its tree and where things of interest are.

use gimli::{Abbreviation, EntriesRaw, constants as dw};

use super::Reader;

/// An entry that has children.
struct Parent {
    start: u32,
    end: u32,
    /// Its own parent's position in the list.
    outer: u32,
}

const NONE: u32 = u32::MAX;

#[derive(Default)]
pub struct Outline {
    parents: Vec<Parent>,
    /// Functions that have code.
    pub functions: Vec<u32>,
    /// Named classes and enumerations that are defined, not only declared.
    pub types: Vec<u32>,
    pub static_variables: Vec<u32>,
    pub error: Option<gimli::Error>,
}

fn has(abbreviation: &Abbreviation, name: gimli::DwAt) -> bool {
    abbreviation.attributes().iter().any(|attribute| attribute.name() == name)
}

impl Outline {
    pub fn scan(unit: &gimli::Unit<Reader>) -> Self {
        let mut outline = Self::default();
        outline.error = unit.entries_raw(None).and_then(|entries| outline.read(entries)).err();
        outline
    }

    fn read(&mut self, mut entries: EntriesRaw<'_, Reader>) -> gimli::Result<()> {
        let mut open = NONE;
        // The outermost function that we are inside.
        let mut function = NONE;
        while !entries.is_empty() {
            let offset = u32::try_from(entries.next_offset().0).map_err(|_| gimli::Error::UnsupportedOffset)?;
            let Some(abbreviation) = entries.read_abbreviation()? else {
                if let Some(parent) = self.parents.get_mut(open as usize) {
                    parent.end = offset.saturating_add(1);
                    function = if function == open { NONE } else { function };
                    open = parent.outer;
                }
                continue;
            };
            match abbreviation.tag() {
                dw::DW_TAG_subprogram => {
                    if has(abbreviation, dw::DW_AT_low_pc) || has(abbreviation, dw::DW_AT_ranges) {
                        self.functions.push(offset);
                    }
                    if function == NONE && abbreviation.has_children() {
                        function = self.parents.len() as u32;
                    }
                }
                dw::DW_TAG_structure_type
                | dw::DW_TAG_class_type
                | dw::DW_TAG_union_type
                | dw::DW_TAG_enumeration_type
                    if !has(abbreviation, dw::DW_AT_declaration) =>
                {
                    self.types.push(offset);
                }
                dw::DW_TAG_variable if is_static(abbreviation, &entries, function != NONE)? => {
                    self.static_variables.push(offset);
                }
                _ => {}
            }
            if abbreviation.has_children() {
                self.parents.push(Parent { start: offset, end: NONE, outer: open });
                open = self.parents.len() as u32 - 1;
            }
            entries.skip_attributes(abbreviation.attributes())?;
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

fn is_static(abbreviation: &Abbreviation, entries: &EntriesRaw<'_, Reader>, in_function: bool) -> gimli::Result<bool> {
    let attributes = abbreviation.attributes();
    let Some(index) = attributes.iter().position(|attribute| attribute.name() == dw::DW_AT_location) else {
        // Outside functions, a definition with no location is a constant or was optimised out.
        return Ok(
            !in_function && (has(abbreviation, dw::DW_AT_const_value) || !has(abbreviation, dw::DW_AT_declaration))
        );
    };
    if !in_function {
        return Ok(true);
    }
    let mut entries = entries.clone();
    entries.skip_attributes(&attributes[..index])?;
    let Some(expression) = entries.read_attribute(attributes[index])?.exprloc_value() else { return Ok(false) };
    let operation = |byte: Option<&u8>| gimli::DwOp(byte.copied().unwrap_or(0));
    let (first, last) = (operation(expression.0.first()), operation(expression.0.last()));
    let fixed = match first {
        dw::DW_OP_addr => expression.0.len() == 9,
        dw::DW_OP_addrx | dw::DW_OP_GNU_addr_index => last != dw::DW_OP_stack_value,
        _ => false,
    };
    Ok(fixed
        || matches!(first, dw::DW_OP_const8u | dw::DW_OP_constx | dw::DW_OP_GNU_const_index)
            && matches!(last, dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address))
}
