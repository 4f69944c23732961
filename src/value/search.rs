//! Finds the values that a printer marks as CUDA's, wherever they lie inside a variable.

use std::collections::{HashMap, HashSet};

use super::member_names::Route;
use super::members::Member;
use super::types::TypeIdentity;
use super::{Child, Children, Entry, Format, Inner, Kind, Label, Role, Type, Value};
use crate::address::Pointer;
use crate::expr::Missing;
use crate::limits;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    /// Also the CUDA values inside other CUDA values.
    Everything,
    /// Only the outermost, and each object once, by whichever path comes first.
    Distinct,
}

type TypeKey = (TypeIdentity, usize);

pub struct Search<'p> {
    format: Format,
    reach: Reach,
    /// Whether a type can lead to a CUDA value, with so many pointers still to be followed.
    leads: HashMap<TypeKey, bool>,
    visited: HashSet<(Pointer, String)>,
    budget: usize,
    found: Vec<(String, Value<'p>)>,
    /// A limit kept some part from being searched.
    pub cut_short: bool,
}

/// `print`'s way to name a value.
struct Path {
    operand: String,
    /// The number of `*` in front of the operand.
    dereferences: usize,
}

impl Path {
    fn new(operand: String) -> Self {
        Self { operand, dereferences: 0 }
    }

    fn text(&self) -> String {
        "*".repeat(self.dereferences) + &self.operand
    }

    fn target(&self) -> Self {
        Self { operand: self.operand.clone(), dereferences: self.dereferences + 1 }
    }

    fn child(&self, label: &Label) -> Self {
        let operand = &self.operand;
        Self::new(match (label, self.dereferences) {
            (Label::Index(_) | Label::Key(_), 0) => format!("{operand}{label}"),
            (Label::Index(_) | Label::Key(_), _) => format!("({}){label}", self.text()),
            (Label::Member(_) | Label::Getter(_), 0) => format!("{operand}.{label}"),
            (Label::Member(_) | Label::Getter(_), 1) => format!("{operand}->{label}"),
            (Label::Member(_) | Label::Getter(_), _) => format!("({}).{label}", self.text()),
        })
    }
}

impl<'p> Search<'p> {
    pub fn new(format: Format, reach: Reach) -> Self {
        Self {
            format,
            reach,
            leads: HashMap::new(),
            visited: HashSet::new(),
            budget: 0,
            found: Vec::new(),
            cut_short: false,
        }
    }

    /// Whether a variable of the type is worth searching.
    pub fn can_lead_to_cuda(&mut self, ty: Type<'p>) -> bool {
        self.leads_to_cuda(ty, limits::SEARCH_POINTERS)
    }

    /// The CUDA values in a variable, each with its path.
    pub fn in_variable(&mut self, name: &str, value: &Value<'p>) -> Vec<(String, Value<'p>)> {
        if self.reach == Reach::Everything {
            self.visited.clear();
        }
        self.budget = limits::SEARCH_NODES;
        self.visit(&Path::new(name.to_owned()), value, limits::SEARCH_POINTERS, 0);
        std::mem::take(&mut self.found)
    }

    fn leads_to_cuda(&mut self, ty: Type<'p>, pointers: usize) -> bool {
        let mut opened = Vec::new();
        let leads = self.explore(ty, pointers, 0, &mut opened);
        // A type counts as a dead end while it is open. Those that led back to one that is not must be asked again.
        for key in opened.iter().filter(|_| leads) {
            if !self.leads[key] {
                self.leads.remove(key);
            }
        }
        leads
    }

    fn explore(&mut self, ty: Type<'p>, pointers: usize, depth: usize, opened: &mut Vec<TypeKey>) -> bool {
        let ty = ty.plain();
        let kind = ty.kind();
        if depth > limits::NESTING
            || !matches!(kind, Kind::Record | Kind::Enum | Kind::Array | Kind::Pointer | Kind::Reference)
        {
            return false;
        }
        let key = (ty.identity(), pointers);
        if let Some(&known) = self.leads.get(&key) {
            return known;
        }
        self.leads.insert(key, false);
        opened.push(key);
        let printer = self.format.printers.for_type(ty);
        // Looking for a definition reads every unit, and no standard class holds a user's type
        // without naming it.
        let is_opaque = || {
            let is_reserved = |name: &str| name.starts_with('_') || name.starts_with("std::") && printer.is_none();
            ty.is_declaration() && is_reserved(&ty.qualified_name())
                || printer.is_some_and(|printer| printer.names.contains(&"std::basic_string"))
        };
        let leads = match kind {
            _ if printer.is_some_and(|printer| printer.cuda) => true,
            Kind::Array | Kind::Reference => self.explore(ty.target(), pointers, depth + 1, opened),
            Kind::Pointer => pointers > 0 && self.explore(ty.target(), pointers - 1, depth + 1, opened),
            _ if kind == Kind::Enum || is_opaque() => false,
            _ if may_be_derived_from(ty) => true,
            _ => {
                // A container holds what it names. GCC lists no arguments for some.
                let arguments = if printer.is_some() { ty.template_types() } else { Vec::new() };
                let mut inner: Vec<_> = arguments.into_iter().flatten().collect();
                if inner.is_empty() {
                    let members = if printer.is_some() { ty.members() } else { self.searched_members(ty) };
                    inner.extend(
                        members.into_iter().filter(|member| member.role != Role::Static).map(|member| member.ty),
                    );
                }
                // A smart pointer can own a handle, whose class it names.
                let is_handle = |inner: Type<'p>| self.is_cuda(inner.pointer_to());
                printer.is_some() && inner.iter().copied().any(is_handle)
                    || inner.into_iter().any(|inner| self.explore(inner, pointers, depth + 1, opened))
            }
        };
        self.leads.insert(key, leads);
        leads
    }

    fn is_cuda(&self, ty: Type<'p>) -> bool {
        self.format.printers.for_type(ty).is_some_and(|printer| printer.cuda)
    }

    /// What a standard class without a printer points to may be no object: an iterator's can be past the end.
    fn searched_members(&self, class: Type<'p>) -> Vec<Member<'p>> {
        let mut members = class.members();
        members.retain(|member| member.role != Role::Static);
        let is_bare_pointer = |member: &Member<'p>| member.ty.kind() == Kind::Pointer && !self.is_cuda(member.ty);
        if members.iter().any(is_bare_pointer) {
            let name = class.qualified_name();
            let is_standard = ["std::", "__gnu_cxx::", "__gnu_debug::"].iter().any(|start| name.starts_with(start));
            if is_standard && !name.starts_with("std::reference_wrapper<") {
                members.retain(|member| !is_bare_pointer(member));
            }
        }
        members
    }

    fn is_new(&mut self, value: &Value<'p>) -> bool {
        let plain = value.referent();
        plain.address().is_none_or(|address| self.visited.insert((address, plain.ty.plain().text())))
    }

    fn visit(&mut self, path: &Path, value: &Value<'p>, pointers: usize, depth: usize) {
        if !self.leads_to_cuda(value.ty, pointers) {
            return;
        }
        if self.budget == 0 || depth > limits::PRINT_DEPTH * 2 {
            self.cut_short = true;
            return;
        }
        self.budget -= 1;
        if !self.is_new(value) {
            return;
        }
        let printer = self.format.printers.for_type(value.ty);
        let (object, limit) = (value.referent(), self.format.max_elements);
        let (mut parts, mut inner, mut has_cuda_keys) = (Vec::new(), None, false);
        let is_there = object.absence().is_none() || object.location.synthetic_target().is_some();
        match (printer, object.ty.kind()) {
            _ if !is_there => {}
            (Some(printer), _) => {
                if let Some(view) = (printer.view)(&object) {
                    (parts, has_cuda_keys) = self.children(view.children);
                    inner = view.inner;
                    // A smart pointer's `get()` counts only as a handle that it owns. An expired one leads nowhere.
                    match parts.first().filter(|part| matches!(part.0, Label::Getter(_))) {
                        Some((_, pointer)) if inner.is_some() && self.is_cuda(pointer.ty) => inner = None,
                        Some(_) => parts.clear(),
                        None => {}
                    }
                }
            }
            (None, Kind::Pointer) => inner = object.element(0).map(Inner::Pointee),
            (None, Kind::Array) => parts = self.elements(&object),
            // Nothing tells which member of a union is alive.
            _ if object.ty.is_union() => {}
            _ => {
                let derived = may_be_derived_from(object.ty).then(|| object.derived()).flatten();
                if derived.as_ref().is_none_or(|derived| self.is_new(derived)) {
                    let real = derived.as_ref().unwrap_or(&object);
                    self.members(
                        &Whole { path, declared: &object, real: real.ty, pointers },
                        &Route::default(),
                        real,
                        depth,
                    );
                }
                return;
            }
        }
        if let Some(Inner::Array(array)) = &inner {
            (parts, inner) = (self.elements(array), None);
        }
        let holds_numbers = inner.is_none() && !parts.is_empty() && parts.iter().all(|part| self.is_numbers(part.1.ty));
        let is_cuda = printer.is_some_and(|printer| printer.cuda);
        if is_cuda || holds_numbers || has_cuda_keys {
            self.found.push((path.text(), value.clone()));
        }
        if holds_numbers || is_cuda && (self.reach == Reach::Distinct || self.is_numbers(object.ty)) {
            return;
        }
        let behind = path.target();
        match inner {
            Some(Inner::Held(held)) => self.visit(&behind, &held, pointers, depth + 1),
            // A CUDA pointer usually leads to many elements, of which the first says little.
            Some(Inner::Pointee(target)) if pointers > 0 && !is_cuda => {
                if target.absence().is_none() && !self.is_numbers(target.ty) {
                    self.visit(&behind, &target, pointers - 1, depth + 1);
                }
            }
            Some(_) => {}
            None => {
                self.cut_short |= parts.len() > limit && self.leads_to_cuda(parts[limit].1.ty, pointers);
                for (label, part) in parts.iter().take(limit) {
                    self.visit(&path.child(label), part, pointers, depth + 1);
                }
            }
        }
    }

    /// Whether the type is one of CUDA's numbers, or a C array of them.
    fn is_numbers(&self, ty: Type<'p>) -> bool {
        let layers = std::iter::successors(Some(ty), |ty| (ty.kind() == Kind::Array).then(|| ty.target()));
        let element = layers.take(limits::NESTING).last().unwrap_or(ty);
        self.format.printers.for_type(element).is_some_and(|printer| printer.is_number)
    }

    /// One more than are searched, to show that there are more.
    fn most_parts(&self) -> usize {
        self.format.max_elements.saturating_add(1).min(limits::SEARCH_NODES)
    }

    fn elements(&self, array: &Value<'p>) -> Vec<(Label, Value<'p>)> {
        let element = |index: u64| Some((Label::Index(vec![index as i64]), array.element(index)?));
        (0..array.ty.length().unwrap_or(0)).map_while(element).take(self.most_parts()).collect()
    }

    /// The children with their labels, and whether they have CUDA values for keys, to which no path leads.
    fn children(&self, children: Children<'p>) -> (Vec<(Label, Value<'p>)>, bool) {
        let (limit, mut has_cuda_keys) = (self.most_parts(), false);
        let as_value = |(label, child): (Label, Child<'p>)| match child {
            Child::Value(value) => Some((label, value)),
            Child::Text(_) => None,
        };
        let parts = match children {
            Children::None | Children::Characters(..) | Children::Placeholder(_) => Vec::new(),
            Children::Named(named) => named.into_iter().filter_map(as_value).collect(),
            Children::Elements(elements) => elements
                .iter()
                .take(limit)
                .take_while(|element| element.1.absence() != Some(Missing::NotInDump))
                .collect(),
            Children::Entries(entries) => {
                let mut counts: HashMap<String, usize> = HashMap::new();
                let labelled = |(position, entry): (usize, Entry<'p>)| {
                    has_cuda_keys |= entry.key.as_ref().is_some_and(|key| self.is_cuda(key.ty));
                    let key = self.format.key(position, &entry);
                    let count = counts.entry(key.clone()).and_modify(|count| *count += 1).or_insert(1);
                    (Label::Key(if *count == 1 { key } else { format!("{key}#{count}") }), entry.value)
                };
                entries.take(limit).map_while(Result::ok).enumerate().map(labelled).collect()
            }
        };
        (parts, has_cuda_keys)
    }

    /// Visits the members of `part`, which is the whole object or, by `route`, one of its bases or anonymous members.
    fn members(&mut self, whole: &Whole<'_, 'p>, route: &Route<'p>, part: &Value<'p>, depth: usize) {
        for member in self.searched_members(part.ty) {
            if !self.leads_to_cuda(member.ty, whole.pointers) {
                continue;
            }
            let (value, route) = (part.of_member(&member), route.then(&member));
            let printer = self.format.printers.for_type(member.ty).filter(|_| member.is_base());
            // A class that derives from a container is indexed as that container is.
            let is_implied = printer.is_some_and(|printer| !printer.cuda)
                && self.format.printers.printed_part(whole.declared).ty.identity() == member.ty.identity();
            if is_implied {
                self.visit(whole.path, &value, whole.pointers, depth + 1);
            } else if printer.is_some() || !member.name.is_empty() {
                let path = whole.path.child(&Label::Member(route.name_in(whole.declared.ty, whole.real)));
                self.visit(&path, &value, whole.pointers, depth + 1);
            } else if !member.ty.is_union() && self.budget > 0 && depth < limits::NESTING {
                self.budget -= 1;
                self.members(whole, &route, &value, depth + 1);
            }
        }
    }
}

/// An object whose members are being searched.
struct Whole<'a, 'p> {
    path: &'a Path,
    declared: &'a Value<'p>,
    real: Type<'p>,
    /// How many more may be followed.
    pointers: usize,
}

/// The standard library's own virtual classes, such as streams and control blocks, are everywhere and lead nowhere.
fn may_be_derived_from(class: Type<'_>) -> bool {
    class.is_polymorphic() && !class.qualified_name().starts_with("std::")
}
