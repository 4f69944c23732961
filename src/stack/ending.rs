//! Where a stack ends: at the program's `main`, and not at what is merely named after it.

use std::ops::Range;

use gimli::constants as dw;

use super::{Call, locate};
use crate::process::{ImageKind, Process};
use crate::symbols::dwarf::Die;
use crate::symbols::{CodeFrame, Module};

/// Whether this call is of `main`, and none of the calls `beyond` it is.
pub fn is_last(process: &Process, call: &Call, code: &[CodeFrame<'_>], beyond: &[Call]) -> bool {
    let Some(main) = code.last().and_then(|code| code_of_main(process, call, code)) else { return false };
    let is_inside = |call: &Call| main.iter().any(|range| range.contains(&call.pc.for_lookup().0));
    !beyond.iter().any(|call| !call.trust.is_guess() && is_inside(call))
}

fn code_of_main(process: &Process, call: &Call, code: &CodeFrame<'_>) -> Option<Vec<Range<u64>>> {
    code.function.as_ref().filter(|&function| function == "main")?;
    let (image, address) = locate(process, call.pc).filter(|(image, _)| image.kind == ImageKind::Program)?;
    let named = code.scope.as_ref().map(|scope| scope.function).filter(|die| die.name().as_deref() == Some("main"));
    let is_global = |die: &Die<'_>| die.inherited_flag(dw::DW_AT_external) && die.linkage_name().is_none();
    let symbols = || image.module().map(Module::symbols);
    // An OpenMP region, a static function and a method without its scope can have the name, but not the symbol.
    let ranges = match named.filter(is_global) {
        Some(main) => main.ranges(),
        None => match symbols()?.global_named("main") {
            Some(main) => {
                let here = symbols()?.at(address)?;
                let is_main = here.address() == main.address() || here.name().starts_with("main.cold");
                is_main.then(|| vec![main.range(), here.range()])?
            }
            None => named?.ranges(),
        },
    };
    Some(
        ranges
            .into_iter()
            .map(|range| range.start.wrapping_add(image.bias)..range.end.wrapping_add(image.bias))
            .collect(),
    )
}
