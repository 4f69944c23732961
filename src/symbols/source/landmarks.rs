//! What the debug info says must stand where in a source file.

use gimli::{DwAt, constants as dw};

use super::Place;
use crate::bytes::text;
use crate::symbols::dwarf::{Die, Position, UnitRef};
use crate::symbols::plain_name;
use crate::symbols::spelling::split_outside_brackets;

pub struct Declaration {
    /// As the source spells it, without scopes or template arguments.
    pub name: String,
    /// With its scopes, in which a macro's arguments may be found.
    pub full_name: String,
    pub at: Position,
}

/// The function that holds the line.
pub enum Function {
    Declared(Declaration),
    /// Only its symbol is known. The name stands on that line or above it.
    Above {
        name: String,
        full_name: String,
        line: u32,
    },
    /// One that the compiler made, or that starts in another file.
    Nameless,
}

pub struct Landmarks {
    pub line: u32,
    pub function: Function,
    pub is_inlined: bool,
    /// False only where the compiler lists its flags, as GCC does.
    pub is_optimised: bool,
    pub variables: Vec<Declaration>,
    /// Where the code of the function, and of any that it is inlined into, is in this file. In order.
    pub code: Vec<Position>,
    /// The unit's functions in this file, with those that are inlined into this one. In order.
    pub functions: Vec<Declaration>,
}

impl Landmarks {
    pub fn of(place: &Place<'_>) -> Self {
        let (unit, table) = (place.unit(), place.line_table());
        let symbol = || place.module.symbols().all_at(place.address).find(|symbol| symbol.is_function());
        let outermost = unit.and_then(|unit| unit.function_at(place.address));
        let ranges = match outermost {
            Some(function) => function.ranges(),
            // Without a unit, the table has inline chains in place of DWARF entries, and its rows are not plain ones.
            None if unit.is_none() => Vec::new(),
            None => Vec::from_iter(symbol().map(|it| it.address().0..it.address().0.saturating_add(it.size()))),
        };
        let rows = ranges.into_iter().filter_map(|range| Some(table?.positions(range, place.file))).flatten();
        let inlined_calls = outermost.map(inlined_calls).unwrap_or_default();
        let mut code: Vec<_> =
            rows.chain(inlined_calls.iter().filter_map(|&call| call_position(call, place.file))).collect();
        let declared = |die| declaration(die, place.file);
        let functions = unit.into_iter().flat_map(|unit| unit.functions_with_code()).chain(inlined_calls);
        let mut functions: Vec<_> = functions.filter_map(declared).collect();
        let mut variables: Vec<_> =
            place.scope.iter().flat_map(|scope| scope.variables()).filter_map(declared).collect();

        // nvcc rewrites a file's host code for the host compiler, keeping only its lines.
        let unit_name = place.scope.and_then(|scope| scope.function.lineage().last()?.unit.root()?.name());
        if unit_name.is_some_and(|name| name.contains(".cudafe1.")) {
            let declared = variables.iter_mut().chain(&mut functions).map(|declaration| &mut declaration.at);
            code.iter_mut().chain(declared).for_each(|position| position.column = None);
        }
        code.sort_unstable();
        code.dedup();
        functions.sort_by_key(|function| function.at);

        let function = match place.scope.map(|scope| scope.function) {
            Some(die) if die.holder_of(dw::DW_AT_decl_line).is_some() || die.inherited_flag(dw::DW_AT_artificial) => {
                declared(die).or_else(|| implicit_member(die, place.file)).map(Function::Declared)
            }
            _ if place.inlined => named_above(place, place.line),
            _ => {
                let opening = symbol().and_then(|symbol| place.module.frames_at(symbol.address()).pop()?.source);
                let opening = opening.filter(|opening| opening.file == place.file).and_then(|opening| opening.line);
                opening.and_then(|opening| named_above(place, opening))
            }
        };
        let function = function.unwrap_or(Function::Nameless);
        Self {
            line: place.line,
            function,
            is_inlined: place.inlined,
            is_optimised: !unit.is_some_and(is_unoptimised),
            variables,
            code,
            functions,
        }
    }
}

fn is_unoptimised(unit: UnitRef<'_>) -> bool {
    let Some(producer) = unit.root().and_then(|root| root.string_bytes(dw::DW_AT_producer)) else { return false };
    let producer = text(&producer);
    producer.contains(" -g")
        && producer.split(' ').rfind(|flag| flag.starts_with("-O")).is_none_or(|flag| flag == "-O0")
}

fn inlined_calls(function: Die<'_>) -> Vec<Die<'_>> {
    let (mut calls, mut scopes) = (Vec::new(), vec![function]);
    while let Some(scope) = scopes.pop() {
        let is_scope = |die: &Die<'_>| matches!(die.tag(), dw::DW_TAG_inlined_subroutine | dw::DW_TAG_lexical_block);
        scopes.extend(scope.children().filter(is_scope));
        calls.extend(Some(scope).filter(|scope| scope.tag() == dw::DW_TAG_inlined_subroutine));
    }
    calls
}

/// DWARF has 0 for a line or column that is not known.
fn known_number(die: Die<'_>, name: DwAt) -> Option<u32> {
    u32::try_from(die.holder_of(name)?.unsigned(name)?).ok().filter(|&number| number != 0)
}

fn call_position(call: Die<'_>, file: &str) -> Option<Position> {
    let line = call.call_line().filter(|source| source.file == file)?.line?;
    Some(Position { line, column: known_number(call, dw::DW_AT_call_column) })
}

fn named_above(place: &Place<'_>, line: u32) -> Option<Function> {
    let full_name = plain_name(place.function?);
    let name = written_name(split_outside_brackets(&full_name, "::").last()?)?;
    Some(Function::Above { name, full_name, line })
}

/// What the programmer declared in the file.
fn declaration(die: Die<'_>, file: &str) -> Option<Declaration> {
    if die.inherited_flag(dw::DW_AT_artificial) { None } else { placed(die, file) }
}

/// A constructor or destructor that the compiler made stands at the name of its class.
fn implicit_member(die: Die<'_>, file: &str) -> Option<Declaration> {
    let class = written_name(&die.lineage().last()?.parent().filter(|parent| parent.is_record())?.name()?)?;
    placed(die, file).filter(|member| member.name == class)
}

fn placed(die: Die<'_>, file: &str) -> Option<Declaration> {
    if die.declaration_file()? != file {
        return None;
    }
    let at =
        Position { line: known_number(die, dw::DW_AT_decl_line)?, column: known_number(die, dw::DW_AT_decl_column) };
    let name = written_name(&die.name()?)?;
    let is_function = matches!(die.tag(), dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine);
    let full_name = if is_function { plain_name(&die.function_name()?) } else { name.clone() };
    Some(Declaration { name, full_name, at })
}

/// The word by which the source declares something, if it has one: `~Grid<int>` gives `Grid`.
fn written_name(name: &str) -> Option<String> {
    let name = name.trim_start_matches('~');
    let end = name.find(|letter: char| !letter.is_alphanumeric() && letter != '_').unwrap_or(name.len());
    // As is `main.omp_outlined`, which stands at its region.
    let is_made_up = name[end..].starts_with(['.', '$']);
    (end > 0 && !is_made_up).then(|| name[..end].to_owned())
}
