//! A handle on one debugging information entry.

use std::ops::Range;

use gimli::{
    Abbreviation, AttributeSpecification, AttributeValue, DwAt, DwTag, EndianSlice, LittleEndian, UnitOffset,
    constants as dw,
};

use super::unit::{Entries, Relation};
use super::{Attribute, Dialect, Reader, SourceLine, UnitRef, is_discarded};
use crate::address::Linked;
use crate::bytes::text;

#[derive(Clone, Copy)]
pub struct Die<'a> {
    pub unit: UnitRef<'a>,
    offset: UnitOffset,
    abbreviation: &'a Abbreviation,
}

impl PartialEq for Die<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }
}

impl<'a> UnitRef<'a> {
    pub fn die(self, offset: UnitOffset) -> Option<Die<'a>> {
        let abbreviation = self.unit.entries_from(offset)?.read_abbreviation().ok()??;
        Some(Die { unit: self, offset, abbreviation })
    }

    pub(super) fn dies(self, offsets: &'a [u32]) -> impl Iterator<Item = Die<'a>> {
        offsets.iter().filter_map(move |&offset| self.die(UnitOffset(offset as usize)))
    }

    pub fn root(self) -> Option<Die<'a>> {
        self.die(self.raw.header.root_offset())
    }

    pub fn functions_with_code(self) -> impl Iterator<Item = Die<'a>> {
        self.dies(&self.outline().functions)
    }

    /// Globals, class statics, function statics and thread-locals.
    pub fn static_variables(self) -> impl Iterator<Item = Die<'a>> {
        self.dies(&self.outline().static_variables)
    }
}

impl<'a> Die<'a> {
    /// Distinguishes this entry from all others that are loaded.
    pub fn identity(self) -> (usize, usize) {
        (std::ptr::from_ref(self.unit.unit).addr(), self.offset.0)
    }

    pub fn dialect(self) -> Dialect {
        self.unit.file.dialect
    }

    pub fn offset(self) -> UnitOffset {
        self.offset
    }

    pub fn tag(self) -> DwTag {
        self.abbreviation.tag()
    }

    pub fn is_record(self) -> bool {
        matches!(self.tag(), dw::DW_TAG_structure_type | dw::DW_TAG_class_type | dw::DW_TAG_union_type)
    }

    pub fn has(self, name: DwAt) -> bool {
        self.abbreviation.attributes().iter().any(|attribute| attribute.name() == name)
    }

    /// The entries from that attribute's value on.
    fn seek(self, name: DwAt) -> Option<(Entries<'a>, AttributeSpecification)> {
        let specifications = self.abbreviation.attributes();
        let index = specifications.iter().position(|attribute| attribute.name() == name)?;
        let mut entries = self.unit.unit.entries_from(self.offset)?;
        entries.read_abbreviation().ok()?;
        entries.skip_attributes(&specifications[..index]).ok()?;
        Some((entries, specifications[index]))
    }

    /// Quicker than `value`, for what is read at once.
    fn borrowed(self, name: DwAt) -> Option<gimli::Attribute<EndianSlice<'a, LittleEndian>>> {
        let (mut entries, specification) = self.seek(name)?;
        entries.read_attribute(specification).ok()
    }

    pub fn value(self, name: DwAt) -> Option<Attribute> {
        let (entries, specification) = self.seek(name)?;
        // A value that takes no bytes can lie at the unit's very end.
        let offset =
            if specification.size(&self.unit.raw.header) == Some(0) { self.offset } else { entries.next_offset() };
        Some(self.unit.raw.entries_raw(Some(offset)).ok()?.read_attribute(specification).ok()?.value())
    }

    /// A constant. Only forms that say they are signed are sign-extended.
    pub fn number(self, name: DwAt) -> Option<i128> {
        match self.borrowed(name)?.raw_value() {
            AttributeValue::Sdata(number) => Some(number.into()),
            AttributeValue::Data16(number) => Some(number as i128),
            other => other.udata_value().map(i128::from),
        }
    }

    pub fn unsigned(self, name: DwAt) -> Option<u64> {
        self.number(name)?.try_into().ok()
    }

    pub fn flag(self, name: DwAt) -> bool {
        self.borrowed(name).is_some_and(|flag| flag.value() == AttributeValue::Flag(true))
    }

    pub fn address(self, name: DwAt) -> Option<Linked> {
        match self.borrowed(name)?.value() {
            AttributeValue::Addr(address) => Some(Linked(address)),
            AttributeValue::DebugAddrIndex(index) => self.unit.indexed_address(index.0 as u64).map(Linked),
            _ => None,
        }
    }

    pub fn string_bytes(self, name: DwAt) -> Option<Reader> {
        self.unit.sections.attr_string(&self.unit.raw, self.value(name)?).ok()
    }

    pub fn reference(self, name: DwAt) -> Option<Self> {
        match self.borrowed(name)?.value() {
            AttributeValue::UnitRef(offset) => self.unit.die(offset),
            AttributeValue::DebugInfoRef(offset) => self.at_section_offset(offset.0),
            AttributeValue::DebugInfoRefSup(offset) => self.unit.file.supplement.as_ref()?.die_at(offset),
            AttributeValue::DebugTypesRef(signature) => self.unit.file.type_with_signature(signature, self.unit.unit),
            _ => None,
        }
    }

    /// Another entry of the same section.
    pub fn at_section_offset(self, offset: usize) -> Option<Self> {
        let offset = gimli::DebugInfoOffset(offset);
        match offset.to_unit_offset(&self.unit.raw.header) {
            Some(inside) => self.unit.die(inside),
            None => self.unit.file.die_at(offset),
        }
    }

    /// This entry, then those that it completes or is an instance of.
    pub fn lineage(self) -> impl Iterator<Item = Self> {
        let mut next = Some(self);
        let mut started = false;
        let links = [dw::DW_AT_abstract_origin, dw::DW_AT_specification, dw::DW_AT_signature];
        let chain = std::iter::from_fn(move || {
            if std::mem::replace(&mut started, true) {
                next = next.and_then(|die| links.into_iter().find_map(|link| die.reference(link)));
            }
            next
        });
        chain.take(8)
    }

    /// The entry of the lineage that has the attribute.
    pub fn holder_of(self, name: DwAt) -> Option<Self> {
        self.lineage().find(|die| die.has(name))
    }

    pub fn inherited_flag(self, name: DwAt) -> bool {
        self.holder_of(name).is_some_and(|die| die.flag(name))
    }

    pub fn name_bytes(self) -> Option<Reader> {
        self.holder_of(dw::DW_AT_name)?.string_bytes(dw::DW_AT_name)
    }

    pub fn name(self) -> Option<String> {
        self.name_bytes().map(|name| text(&name))
    }

    pub fn linkage_name(self) -> Option<String> {
        let names = [dw::DW_AT_linkage_name, dw::DW_AT_MIPS_linkage_name];
        self.lineage().find_map(|die| names.into_iter().find_map(|name| die.string_bytes(name))).map(|name| text(&name))
    }

    /// `None` stands for `void`, and for a reference that cannot be followed.
    pub fn type_die(self) -> Option<Self> {
        self.holder_of(dw::DW_AT_type)?.reference(dw::DW_AT_type)
    }

    pub fn declaration_file(self) -> Option<String> {
        let holder = self.holder_of(dw::DW_AT_decl_file)?;
        holder.unit.lines()?.file(holder.unsigned(dw::DW_AT_decl_file)?).map(str::to_owned)
    }

    pub fn declaration_line(self) -> Option<u32> {
        self.holder_of(dw::DW_AT_decl_line)?.unsigned(dw::DW_AT_decl_line)?.try_into().ok()
    }

    /// Where an inlined function was called.
    pub fn call_line(self) -> Option<SourceLine> {
        let file = self.unit.lines()?.file(self.unsigned(dw::DW_AT_call_file)?)?;
        Some(SourceLine::new(file, self.unsigned(dw::DW_AT_call_line)?))
    }

    pub fn parent(self) -> Option<Self> {
        self.unit.die(UnitOffset(self.unit.outline().parent_of(self.offset.0)?))
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let unit = self.unit.unit;
        let mut entries = self.abbreviation.has_children().then_some(()).and_then(|()| {
            let mut entries = unit.entries_from(self.offset)?;
            entries.read_abbreviation().ok()?;
            entries.skip_attributes(self.abbreviation.attributes()).ok()?;
            Some(entries)
        });
        std::iter::from_fn(move || {
            let mut cursor = entries.take()?;
            let offset = cursor.next_offset();
            let abbreviation = cursor.read_abbreviation().ok()??;
            entries = if abbreviation.has_children() {
                self.unit.outline().end_of(offset.0).and_then(|end| unit.entries_from(UnitOffset(end)))
            } else {
                cursor.skip_attributes(abbreviation.attributes()).ok().map(|()| cursor)
            };
            Some(Self { unit: self.unit, offset, abbreviation })
        })
    }

    pub fn children_tagged(self, tag: DwTag) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.tag() == tag)
    }

    /// `find` is asked once, and its entries must be of this one's unit.
    pub fn relatives<I: IntoIterator<Item = Self>>(
        self,
        relation: Relation,
        find: impl FnOnce() -> I,
    ) -> impl Iterator<Item = Self> {
        let offsets = || find().into_iter().map(|die| die.offset.0 as u32).collect();
        self.unit.dies(self.unit.unit.relatives.get_or_init((self.offset.0, relation), offsets))
    }

    /// A class's bases and data members, without the many methods between them.
    pub fn fields(self) -> impl Iterator<Item = Self> {
        let is_field =
            |die: &Self| matches!(die.tag(), dw::DW_TAG_member | dw::DW_TAG_inheritance | dw::DW_TAG_variable);
        self.relatives(Relation::Fields, move || self.children().filter(is_field))
    }

    /// Template parameters in order, with packs spread out.
    pub fn template_parameters(self) -> Vec<Self> {
        let spread = |child: Self| match child.tag() {
            dw::DW_TAG_GNU_template_parameter_pack => child.children().collect(),
            dw::DW_TAG_template_type_parameter
            | dw::DW_TAG_template_value_parameter
            | dw::DW_TAG_GNU_template_template_param => vec![child],
            _ => Vec::new(),
        };
        self.children().flat_map(spread).collect()
    }

    /// The code that belongs to this entry.
    pub fn ranges(self) -> Vec<Range<u64>> {
        let (sections, raw) = (&self.unit.sections, &self.unit.raw);
        let mut ranges = Vec::new();
        if let Some(list) = self.value(dw::DW_AT_ranges) {
            if let Ok(Some(mut list)) = sections.attr_ranges(raw, list) {
                ranges.extend(std::iter::from_fn(|| list.next().ok()?).map(|range| range.begin..range.end));
            }
        } else if let Some(Linked(start)) = self.address(dw::DW_AT_low_pc) {
            let end = self.address(dw::DW_AT_high_pc).map(|end| end.0);
            ranges.extend(end.or_else(|| start.checked_add(self.unsigned(dw::DW_AT_high_pc)?)).map(|end| start..end));
        }
        ranges.retain(|range| !is_discarded(range.start));
        ranges
    }

    /// The expression that the attribute gives for `pc`. Without a `pc`, a list gives none.
    pub fn read_expression(self, name: DwAt, pc: Option<Linked>) -> gimli::Result<Option<Reader>> {
        let (list, pc) = match (self.value(name), pc) {
            (Some(AttributeValue::Exprloc(gimli::Expression(code)) | AttributeValue::Block(code)), _) => {
                return Ok(Some(code));
            }
            (Some(list), Some(pc)) => (list, pc),
            _ => return Ok(None),
        };
        let Some(mut list) = self.unit.sections.attr_locations(&self.unit.raw, list)? else { return Ok(None) };
        while let Some(entry) = list.next()? {
            if (entry.range.begin..entry.range.end).contains(&pc.0) {
                return Ok(Some(entry.data.0));
            }
        }
        Ok(None)
    }

    /// The same, for those who only look at its form and report no value.
    pub fn expression_at(self, name: DwAt, pc: Option<Linked>) -> Option<Reader> {
        self.read_expression(name, pc).ok()?
    }
}
