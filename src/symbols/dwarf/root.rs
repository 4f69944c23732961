//! Reads just enough of a unit to learn its address ranges.

use std::sync::Arc;

use gimli::{AttributeValue, DebugAbbrev, DebugAbbrevOffset, Section as _, constants as dw};

use super::skipping::leb128;
use super::{Header, Reader, reader};

/// A unit that knows only its root entry, without the cost of its other abbreviations and its line table.
pub fn root_only(sections: &gimli::Dwarf<Reader>, header: &Header) -> Option<gimli::Unit<Reader>> {
    let code = leb128(&mut header.range_from(header.root_offset()..).ok()?.bytes())?;
    let table = sections.debug_abbrev.reader().bytes().get(header.debug_abbrev_offset().0..)?;
    let alone = DebugAbbrev::from(reader([abbreviation(table, code)?, &[0]].concat().into()));
    let abbreviations = Arc::new(alone.abbreviations(DebugAbbrevOffset(0)).ok()?);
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

/// The bytes of a table's entry with that code.
fn abbreviation(mut table: &[u8], wanted: u64) -> Option<&[u8]> {
    loop {
        let start = table;
        let code = leb128(&mut table).filter(|&code| code != 0)?;
        let _tag_and_children = (leb128(&mut table)?, table.split_off_first()?);
        loop {
            match (leb128(&mut table)?, leb128(&mut table)?) {
                (0, 0) => break,
                (_, form) if form == u64::from(dw::DW_FORM_implicit_const.0) => drop(leb128(&mut table)?),
                _ => {}
            }
        }
        if code == wanted {
            return Some(&start[..start.len() - table.len()]);
        }
    }
}
