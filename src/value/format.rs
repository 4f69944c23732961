//! Lays values out as GDB does with `print array-indexes` on.

use super::characters::{REPEAT_THRESHOLD, quoted_string};
use super::members::Member;
use super::types::TypeIdentity;
use super::{Child, Children, Entry, Kind, Placeholder, Printers, Role, Value, View, scalars};
use crate::address::Pointer;
use crate::expr::{Location, Missing};
use crate::limits;

/// Bytes of an array that are compared in search of the end of a run.
const LONGEST_RUN: u64 = 64 << 20;

#[derive(Clone, Copy)]
pub struct Format {
    pub printers: Printers,
    pub max_elements: usize,
}

impl Format {
    pub fn one_line(self, value: &Value<'_>) -> String {
        self.write(value, false, String::new())
    }

    /// What `print` writes after `$1 = ` with `print pretty` on.
    pub fn pretty(self, value: &Value<'_>) -> String {
        let ty = value.ty;
        let is_string = ty.text().ends_with('*')
            && matches!(ty.target().text().trim_start_matches("const "), "char" | "wchar_t" | "char16_t" | "char32_t");
        let names_type = matches!(ty.kind(), Kind::Pointer | Kind::Reference)
            && !is_string
            && !matches!(value.absence(), Some(Missing::OptimizedOut | Missing::NotInDump))
            && (ty.kind() == Kind::Pointer || self.printers.view(value).is_none());
        let is_method = ty.kind() == Kind::MemberPointer && self.one_line(value).starts_with("0x");
        self.write(value, true, if names_type || is_method { format!("({}) ", ty.text()) } else { String::new() })
    }

    /// What selects an entry in an expression.
    pub(super) fn key(self, position: usize, entry: &Entry<'_>) -> String {
        match &entry.key {
            Some(key) if key.ty.kind() == Kind::Character => key.integer().unwrap_or_default().to_string(),
            // Whatever `--max-elements` says, since `print` finds an entry by this text.
            Some(key) => Self { max_elements: limits::STRING_BYTES, ..self }.one_line(key),
            None => position.to_string(),
        }
    }

    fn write(self, value: &Value<'_>, pretty: bool, output: String) -> String {
        let budget = limits::PRINTED_NODES.max(self.max_elements.saturating_mul(2));
        let mut writer = Writer { format: self, pretty, output, budget, statics: Vec::new(), runs: Vec::new() };
        writer.value(value, 0);
        writer.output
    }
}

struct Writer {
    format: Format,
    pretty: bool,
    output: String,
    /// Values that may still be printed.
    budget: usize,
    /// The static members that are being printed, which can be of their own class's type.
    statics: Vec<Option<Pointer>>,
    /// The start, length and type of each run of elements that is being printed.
    runs: Vec<(Pointer, u64, TypeIdentity)>,
}

impl Writer {
    fn push(&mut self, text: &str) {
        self.output.push_str(text);
    }

    fn new_line(&mut self, depth: usize) {
        if self.pretty {
            self.push("\n");
            self.push(&"  ".repeat(depth));
        }
    }

    fn is_spent(&self) -> bool {
        self.budget == 0
    }

    fn value(&mut self, value: &Value<'_>, depth: usize) {
        self.any(value, depth, &mut Vec::new());
    }

    /// `virtual_bases` are those of the whole object that were already printed.
    fn any(&mut self, value: &Value<'_>, depth: usize, virtual_bases: &mut Vec<String>) {
        self.budget = self.budget.saturating_sub(1);
        if let Location::Missing(why) = value.location {
            return self.push(&why.to_string());
        }
        let kind = value.ty.kind();
        if depth >= limits::PRINT_DEPTH && matches!(kind, Kind::Record | Kind::Array | Kind::Reference) {
            return self.push("{...}");
        }
        if let Some(view) = self.format.printers.view(value) {
            return self.view(view, depth);
        }
        let is_empty = value.ty.size() == Some(0) || kind == Kind::Record && value.ty.members().is_empty();
        match (kind, value.absence().filter(|_| !is_empty)) {
            (Kind::Reference, None | Some(Missing::Synthetic)) => self.reference(value, depth),
            (_, Some(why)) => self.push(&why.to_string()),
            (Kind::Record, _) => self.record(value, depth, virtual_bases),
            (Kind::Array, _) => self.array(value, depth),
            _ => self.push(&scalars::text(value, self.format.max_elements).unwrap_or_else(|why| why.to_string())),
        }
    }

    fn reference(&mut self, value: &Value<'_>, depth: usize) {
        let target = value.referent();
        if let Some(pointer) = target.address() {
            self.push(&format!("@{}: ", pointer.address));
        }
        // Only damaged debug info has a reference to a reference.
        self.value(&target, depth + usize::from(target.ty.kind() == Kind::Reference));
    }

    fn record(&mut self, value: &Value<'_>, depth: usize, virtual_bases: &mut Vec<String>) {
        if value.ty.definition().is_none() {
            return self.push("<incomplete type>");
        }
        let (bases, fields): (Vec<_>, Vec<_>) = value.ty.members().into_iter().partition(Member::is_base);
        self.push("{");
        for base in &bases {
            let name = base.ty.qualified_name().into_owned();
            if self.is_spent() || base.role == Role::VirtualBase && virtual_bases.contains(&name) {
                continue;
            }
            self.new_line(depth + 1);
            self.push(&format!("<{name}> = "));
            virtual_bases.extend((base.role == Role::VirtualBase).then_some(name));
            self.any(&value.of_member(base), depth + 1, virtual_bases);
            self.push(", ");
        }
        if fields.is_empty() {
            return self.push(if self.is_spent() { "...}" } else { "<No data fields>}" });
        }
        if self.pretty && !bases.is_empty() {
            self.new_line(depth + 1);
            self.push(&format!("members of {}:", value.ty.qualified_name()));
        }
        self.list(fields.iter(), usize::MAX, self.pretty, depth, |writer, field| writer.field(value, field, depth + 1));
    }

    /// A member or child. GDB follows one that is a reference only for a printer.
    fn part(&mut self, value: &Value<'_>, depth: usize) {
        let is_bare_reference = value.ty.kind() == Kind::Reference && self.format.printers.view(value).is_none();
        match value.referent().address().filter(|_| is_bare_reference) {
            Some(target) => self.push(&format!("@{}", target.address)),
            None => self.value(value, depth),
        }
    }

    fn field(&mut self, object: &Value<'_>, field: &Member<'_>, depth: usize) {
        let value = object.of_member(field);
        if field.role == Role::Static {
            self.push("static ");
        }
        if !field.name.is_empty() {
            self.push(&format!("{} = ", field.name));
        }
        if field.role != Role::Static {
            return self.part(&value, depth);
        }
        if value.ty.kind() == Kind::Record && value.address().is_some() && self.statics.contains(&value.address()) {
            return self.push("<same as static member of an already seen type>");
        }
        self.statics.push(value.address());
        self.value(&value, depth);
        self.statics.pop();
    }

    /// Writes up to `limit` items and the closing brace.
    fn list<T>(
        &mut self,
        items: impl Iterator<Item = T>,
        limit: usize,
        broken: bool,
        depth: usize,
        write: impl Fn(&mut Self, T),
    ) {
        for (index, item) in items.enumerate() {
            let elided = index == limit || self.is_spent();
            if index > 0 && !elided {
                self.push(if broken { "," } else { ", " });
            }
            if broken {
                self.new_line(depth + 1);
            }
            if elided {
                self.push("...");
                break;
            }
            write(self, item);
        }
        if broken {
            self.new_line(depth);
        }
        self.push("}");
    }

    fn array(&mut self, value: &Value<'_>, depth: usize) {
        let Some(first) = value.element(0) else { return };
        let (Some(length @ 1..), Some(size @ 1..)) = (value.ty.length(), first.ty.size()) else {
            // GDB prints an array of no known length as a pointer to its start.
            let Some(start) = value.address() else { return self.push("{}") };
            return self.value(&value.pointer(first.ty, start.address), depth + 1);
        };
        let element = |index: u64| first.part(index.wrapping_mul(size), first.ty);
        if first.ty.kind() == Kind::Character {
            let terminated = element(length - 1).bits() == Ok(0);
            return self.push(&quoted_string(&first, Some(length - u64::from(terminated)), self.format.max_elements));
        }
        let contents = |index: u64| {
            let mut bytes = vec![0; size.min(LONGEST_RUN) as usize];
            let read = element(index).location.read(&mut bytes, value.thread);
            read.map(|()| bytes).map_err(|_| element(index).absence())
        };
        self.push("{");
        let (mut index, mut printed) = (0, 0);
        while index < length && printed < self.format.max_elements as u64 && !self.is_spent() {
            let this = contents(index);
            let followers = (index + 1..length).take((LONGEST_RUN / size.max(8)) as usize);
            let run = 1 + followers.take_while(|&other| this != Err(None) && contents(other) == this).count() as u64;
            self.budget = self.budget.saturating_sub((run * size.min(LONGEST_RUN)) as usize >> 14);
            self.push(&format!("{}[{index}] = ", if index > 0 { ", " } else { "" }));
            self.value(&element(index), depth + 1);
            let repeated = run > REPEAT_THRESHOLD;
            if repeated {
                self.push(&format!(" <repeats {run} times>"));
            }
            index += if repeated { run } else { 1 };
            printed += if repeated { REPEAT_THRESHOLD } else { 1 };
        }
        self.push(if index < length { "...}" } else { "}" });
    }

    fn view(&mut self, view: View<'_>, depth: usize) {
        let (limit, broken) = (self.format.max_elements, self.pretty && !view.one_line);
        let probes = limit.clamp(1, limits::PRINTED_NODES);
        let children = checked(view.children, probes);
        self.push(&view.summary);
        if !view.summary.is_empty() && !matches!(children, Children::None) {
            self.push(" = ");
        }
        let labelled = |writer: &mut Self, (label, child): (String, Child<'_>)| {
            writer.push(&format!("{label} = "));
            match child {
                Child::Value(value) => writer.part(&value, depth + 1),
                Child::Text(text) => writer.push(&text),
            }
        };
        match children {
            Children::None => {}
            Children::Placeholder(placeholder) => {
                // Finding out was not free, and garbage can ask for it again and again.
                self.budget = self.budget.saturating_sub(probes.min(limits::ELEMENTS) / 8);
                self.push(&placeholder.0);
            }
            Children::Characters(first, length) => {
                let shown = length.min(limit as u64);
                let text = quoted_string(&first, Some(shown), limit);
                self.push(&text);
                self.push(if shown < length && !text.ends_with(&Missing::NotInDump.to_string()) { "..." } else { "" });
            }
            Children::Named(named) => {
                self.push("{");
                self.list(named.into_iter(), usize::MAX, broken, depth, labelled);
            }
            Children::Elements(elements) => {
                let first = (elements.at)(&vec![0; elements.shape.len()]);
                let run = first.address().map(|start| (start, elements.count(), first.ty.plain().identity()));
                if run.is_some_and(|run| self.runs.contains(&run)) {
                    return self.push(&Placeholder::invalid("contains itself").0);
                }
                let outer_runs = self.runs.len();
                self.runs.extend(run);
                self.push("{");
                let children = elements.iter().map(|(label, element)| (label, element.into()));
                self.list(children, limit, broken, depth, labelled);
                self.runs.truncate(outer_runs);
            }
            Children::Entries(entries) => {
                let mut entries = entries.peekable();
                // GDB counts keys and values alike.
                let has_keys = matches!(entries.peek(), Some(Ok(Entry { key: Some(_), .. })));
                let limit = if has_keys { limit.div_ceil(2) } else { limit };
                self.push("{");
                self.list(entries.enumerate(), limit, broken, depth, |writer, entry| writer.entry(entry, depth + 1));
            }
        }
    }

    fn entry(&mut self, (position, entry): (usize, Result<Entry<'_>, Placeholder>), depth: usize) {
        let Entry { key, value } = match entry {
            Ok(entry) => entry,
            Err(placeholder) => return self.push(&placeholder.0),
        };
        self.push("[");
        match key {
            Some(key) => self.value(&key, depth),
            None => self.push(&position.to_string()),
        }
        self.push("] = ");
        self.value(&value, depth);
    }
}

/// Puts one placeholder for children of which the first `count` are all absent or lead astray.
fn checked(children: Children<'_>, count: usize) -> Children<'_> {
    match children {
        Children::Elements(elements) if elements.count() == 0 => Children::None,
        Children::Elements(elements) => {
            let all_absent =
                elements.iter().take(count).all(|(_, element)| element.absence() == Some(Missing::NotInDump));
            if all_absent { Children::Placeholder(Missing::NotInDump.into()) } else { Children::Elements(elements) }
        }
        Children::Entries(mut entries) => match entries.by_ref().take(count).collect::<Result<Vec<_>, _>>() {
            Ok(first) if first.is_empty() => Children::None,
            Ok(first) => Children::Entries(Box::new(first.into_iter().map(Ok).chain(entries))),
            Err(placeholder) => Children::Placeholder(placeholder),
        },
        other => other,
    }
}
