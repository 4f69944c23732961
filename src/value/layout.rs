//! A type's members with their offsets and sizes, as GDB's `ptype/o` writes them.

use std::fmt::Write;

use gimli::constants as dw;
use serde_json::json;

use super::members::Member;
use super::node::Form;
use super::{Kind, Part, Rendering, Role, Type};
use crate::limits;
use crate::symbols::dwarf::{Die, Language};

const HEADER: &str = "/* offset      |    size */";
const MARGIN: usize = HEADER.len();

impl Type<'_> {
    /// The rendering's children are the members, each with its `offset` and `size` in bytes.
    pub fn layout(self) -> Rendering {
        let (mut core, mut declarator) = (self.plain(), String::new());
        for _ in 0..limits::NESTING {
            declarator = match core.kind() {
                Kind::Pointer if core.target().kind() != Kind::Function => format!("*{declarator}"),
                Kind::Reference => format!("&{declarator}"),
                Kind::Array => {
                    let length = core.length().map_or(String::new(), |length| length.to_string());
                    if declarator.starts_with(['*', '&']) {
                        format!("({declarator})[{length}]")
                    } else {
                        format!("{declarator}[{length}]")
                    }
                }
                _ => break,
            };
            core = core.target().plain();
        }
        let mut root = Part::new(json!(null), Form::Aggregate, json!({ "size": self.size() }));
        let mut writer = Writer { text: String::new(), room: limits::PRINTED_NODES };
        match core.definition().filter(|class| class.kind() == Kind::Record) {
            Some(class) => {
                writer.text = format!("{HEADER}  type = ");
                root.children = writer.class(class, 0, 0);
                writer.text += &format!(" {declarator}");
            }
            None => writer.text = format!("type = {} {declarator}", enumeration(core).unwrap_or_else(|| core.text())),
        }
        root.value = self.text();
        Rendering { pretty: writer.text.trim_end().to_owned(), root }
    }
}

/// `enum class Mode : int {Mode::train, Mode::infer = 5}`
fn enumeration(ty: Type<'_>) -> Option<String> {
    let die = ty.definition()?.entry().filter(|_| ty.kind() == Kind::Enum)?;
    let (name, is_scoped) = (ty.qualified_name(), die.flag(dw::DW_AT_enum_class));
    let scope = if is_scoped { Some(&*name) } else { name.rsplit_once("::").map(|(scope, _)| scope) };
    let mut next = 0;
    let enumerator = |item: Die<'_>| {
        let (own, number) = (item.name()?, item.number(dw::DW_AT_const_value)?);
        let own = scope.map_or(own.clone(), |scope| format!("{scope}::{own}"));
        Some(if std::mem::replace(&mut next, number + 1) == number { own } else { format!("{own} = {number}") })
    };
    let enumerators: Vec<_> = die.children().filter_map(enumerator).collect();
    let base = die.type_die().filter(|_| ty.language() == Language::Cpp);
    let base = base.map_or(String::new(), |base| format!(" : {}", ty.plain().sibling(Some(base)).text()));
    let head = format!("enum {}{name}{base}", if is_scoped { "class " } else { "" });
    Some(format!("{} {{{}}}", head.trim_end(), enumerators.join(", ")))
}

/// What C++ gives an entry of this class that states none is `default`.
fn access(die: Die<'_>, default: &'static str) -> &'static str {
    match die.unsigned(dw::DW_AT_accessibility) {
        Some(1) => "public",
        Some(2) => "protected",
        Some(3) => "private",
        _ => default,
    }
}

struct Writer {
    text: String,
    /// Members that may still be written.
    room: usize,
}

impl Writer {
    fn line(&mut self, margin: &str, indent: usize, text: &str) {
        // Writing to a string cannot fail.
        let _ = write!(self.text, "\n{margin:MARGIN$}{:indent$}{text}", "");
    }

    fn gap(&mut self, bits: u64, what: &str) {
        for (count, unit) in [(bits % 8, "bit"), (bits / 8, "byte")] {
            if count > 0 {
                self.text += &format!("\n{:25}*/", format!("/* XXX {count:2}-{unit} {what} "));
            }
        }
    }

    /// Writes from the class's keyword to its closing brace. It lies `start` bits into the outermost one.
    fn class(&mut self, class: Type<'_>, start: u64, depth: usize) -> Vec<Part> {
        let (keyword, default) = match class.entry().map(Die::tag) {
            Some(dw::DW_TAG_class_type) => ("class", "private"),
            Some(dw::DW_TAG_union_type) => ("union", "public"),
            _ => ("struct", "public"),
        };
        let access_of = |member: &Member<'_>| member.entry().map_or(default, |die| access(die, default));
        let (bases, mut fields): (Vec<_>, Vec<_>) = class.members().into_iter().partition(Member::is_base);
        let base = |base: &Member<'_>| {
            let shared = if base.role == Role::VirtualBase { "virtual " } else { "" };
            format!("{} {shared}{}", access_of(base), base.ty.qualified_name())
        };
        let head = format!("{keyword} {}", class.qualified_name());
        let base_list = Vec::from_iter(bases.iter().map(base)).join(", ");
        self.text += &format!("{}{}{base_list} {{", head.trim_end(), if bases.is_empty() { "" } else { " : " });

        let is_listed = |die: &Die<'_>| {
            matches!(die.tag(), dw::DW_TAG_member | dw::DW_TAG_variable | dw::DW_TAG_subprogram | dw::DW_TAG_typedef)
                && !die.flag(dw::DW_AT_artificial)
        };
        let mut listed = class.entry().into_iter().flat_map(Die::children).filter(is_listed);
        let has_labels = listed.any(|die| access(die, default) != default);
        fields.retain(|field| !field.name.starts_with("_vptr") && field.name != "_vtable$");
        let (indent, mut label, mut end) = (4 * depth + 4, None, None);
        let mut parts = Vec::from_iter(bases.iter().map(|base| part(base, base.ty.text(), start)));
        for field in &fields {
            let Some(room) = self.room.checked_sub(1) else {
                self.line("", indent, "...");
                break;
            };
            self.room = room;
            if has_labels && label.replace(access_of(field)) != label {
                self.line("", indent - 2, &format!("{}:", access_of(field)));
            }
            if let Some((first, width)) = field.position().filter(|_| !class.is_union()) {
                self.gap(end.map_or(0, |end| first.saturating_sub(end)), "hole");
                end = Some(first.saturating_add(width.unwrap_or(field.ty.size().unwrap_or(0).saturating_mul(8))));
            }
            parts.push(self.field(field, class.is_union(), start, depth));
        }
        let size = class.size().unwrap_or(0);
        // A virtual base lies after the last member.
        if bases.iter().all(|base| base.role != Role::VirtualBase) {
            self.gap(end.map_or(0, |end| size.saturating_mul(8).saturating_sub(end)), "padding");
        }
        if fields.is_empty() {
            self.line("", indent, "<no data fields>");
        }
        self.text.push('\n');
        self.line("", indent, &format!("/* total size (bytes): {size:4} */"));
        self.line("", (indent - 4).max(2), "}");
        parts
    }

    fn field(&mut self, field: &Member<'_>, is_in_union: bool, start: u64, depth: usize) -> Part {
        let mut part = part(field, field.name.clone(), start);
        let size = field.ty.size().unwrap_or(0);
        let position = field.position().map(|(first, width)| (start.saturating_add(first), width));
        let (margin, suffix) = match position {
            None => (String::new(), String::new()),
            Some((first, width)) => {
                let offset = match width {
                    _ if is_in_union => String::new(),
                    Some(_) => format!("{:6}:{:2}   |", first / 8, first % 8),
                    None => format!("{:6}      |", first / 8),
                };
                (format!("/* {offset:13}  {size:6} */"), width.map_or(String::new(), |width| format!(" : {width}")))
            }
        };
        let is_expanded = field.ty.kind() == Kind::Record && !field.ty.is_typedef() && depth < limits::PRINT_DEPTH;
        match field.ty.definition().filter(|_| is_expanded).zip(position) {
            Some((class, (first, _))) => {
                self.line(&margin, 4 * depth + 4, "");
                part.children = self.class(class, first, depth + 1);
                self.text += format!(" {}", field.name).trim_end();
                self.text.push(';');
            }
            None => {
                let keyword = if field.role == Role::Static { "static " } else { "" };
                self.line(&margin, 4 * depth + 4, &format!("{keyword}{}{suffix};", field.ty.declaration(&field.name)));
            }
        }
        part
    }
}

fn part(member: &Member<'_>, key: String, start: u64) -> Part {
    let (first, width) = member.position().map(|(first, width)| (start.saturating_add(first), width)).unzip();
    let mut data = json!({ "offset": first.map(|first| first / 8), "size": member.ty.size() });
    if let Some((first, width)) = first.zip(width.flatten()) {
        (data["bit_offset"], data["bits"]) = (json!(first % 8), json!(width));
    }
    let form = if member.ty.kind() == Kind::Record { Form::Aggregate } else { Form::Scalar };
    Part { value: member.ty.text(), ..Part::new(key.into(), form, data) }
}
