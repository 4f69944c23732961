//! Reads just enough of a unit to learn its address ranges.

use std::sync::Arc;

use gimli::{AttributeValue, DebugAbbrev, DebugAbbrevOffset, Reader as _, Section as _, constants as dw};

use super::{Header, Reader, reader};

/// A unit that knows only its root entry, without the cost of its other abbreviations and its line table.
/// It is `None` unless the root's abbreviation comes first, as clang has it.
pub fn root_only(sections: &gimli::Dwarf<Reader>, header: &Header) -> Option<gimli::Unit<Reader>> {
    const LONGEST: usize = 128;
    let mut table = sections.debug_abbrev.reader().clone();
    table.skip(header.debug_abbrev_offset().0).ok()?;
    let head = &table.bytes()[..table.len().min(LONGEST)];
    // After the code, the tag and the children flag, two zeros end the attributes. A third ends the table.
    let end = 3 + memchr::memmem::find(head.get(3..)?, &[0, 0])?;
    let first = DebugAbbrev::from(reader([&head[..end], &[0; 3]].concat().into()));
    let abbreviations = Arc::new(first.abbreviations(DebugAbbrevOffset(0)).ok()?);
    let root = header.entry(&abbreviations, header.root_offset()).ok()?;
    let mut unit = gimli::Unit {
        header: header.clone(),
        abbreviations,
        name: None,
        comp_dir: None,
        low_pc: 0,
        str_offsets_base: gimli::DebugStrOffsetsBase(0),
        addr_base: gimli::DebugAddrBase(0),
        loclists_base: gimli::DebugLocListsBase(0),
        rnglists_base: gimli::DebugRngListsBase(0),
        line_program: None,
        dwo_id: None,
    };
    for attribute in root.attrs() {
        match attribute.value() {
            AttributeValue::DebugAddrBase(base) => unit.addr_base = base,
            AttributeValue::DebugRngListsBase(base) => unit.rnglists_base = base,
            _ => {}
        }
    }
    if let Some(low_pc) = root.attr_value(dw::DW_AT_low_pc) {
        unit.low_pc = sections.attr_address(&unit, low_pc).ok()??;
    }
    Some(unit)
}
