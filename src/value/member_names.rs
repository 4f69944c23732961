//! Finds a member as C++ does, and names one so that it is found.

use std::collections::HashSet;

use super::members::Member;
use super::{Kind, Placeholder, Role, Type, Value};
use crate::expr::Location;
use crate::limits;
use crate::symbols::dwarf::Language;
use crate::symbols::spelling::split_outside_brackets;

/// A name that could mean several things.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ambiguous {
    pub name: String,
    /// A way to write each.
    pub choices: Vec<String>,
}

/// The bases and anonymous members that lead to a part of an object, and last that part.
#[derive(Clone, Default)]
pub(super) struct Route<'p>(Vec<Member<'p>>);

fn label(member: &Member<'_>) -> String {
    if member.is_base() { member.ty.qualified_name().into_owned() } else { member.name.clone() }
}

impl<'p> Route<'p> {
    pub fn then(&self, member: &Member<'p>) -> Self {
        Self([&self.0[..], std::slice::from_ref(member)].concat())
    }

    /// The steps that tell this part from all others. All ways to a virtual base or a static member end at the same one.
    fn identity(&self) -> Vec<String> {
        match self.0.iter().rposition(|step| matches!(step.role, Role::VirtualBase | Role::Static)) {
            Some(shared) if self.0[shared].role == Role::Static => vec![self.0[shared].qualified_name().to_owned()],
            Some(shared) => self.0[shared..].iter().map(label).collect(),
            None => [String::new()].into_iter().chain(self.0.iter().map(label)).collect(),
        }
    }

    /// Whether `other` lies in a virtual base of the class that declares this part.
    fn dominates(&self, other: &Self) -> bool {
        let class = self.0.iter().rev().skip(1).find(|step| step.is_base());
        let shared = other.0.iter().rfind(|step| step.role == Role::VirtualBase);
        class.zip(shared).is_some_and(|(class, shared)| {
            let is_shared = |step: &Member<'p>| step.role == Role::VirtualBase && label(step) == label(shared);
            !routes(class.ty, &is_shared).is_empty()
        })
    }

    /// `Left.Base.member`, which no other part can be taken for.
    fn step_by_step(&self) -> String {
        self.0.iter().map(label).filter(|label| !label.is_empty()).collect::<Vec<_>>().join(".")
    }

    fn follow(&self, object: &Value<'p>) -> Value<'p> {
        self.0.iter().fold(object.clone(), |part, step| part.of_member(step))
    }
}

/// The ways to the `wanted` members that no class on the way hides with one of its own.
fn routes<'p>(class: Type<'p>, wanted: &dyn Fn(&Member<'p>) -> bool) -> Vec<Route<'p>> {
    let (mut found, mut pending) = (Vec::new(), vec![(class, Route::default())]);
    for _ in 0..limits::NESTING {
        let Some((class, route)) = pending.pop() else { break };
        match own_member(class, &route, wanted) {
            Some(own) => found.push(own),
            None => {
                let bases = class.members().into_iter().filter(Member::is_base).rev();
                pending.extend(bases.map(|base| (base.ty, route.then(&base))).take(limits::NESTING));
            }
        }
    }
    found
}

/// The members of an anonymous struct or union count as those of the class around it.
fn own_member<'p>(class: Type<'p>, route: &Route<'p>, wanted: &dyn Fn(&Member<'p>) -> bool) -> Option<Route<'p>> {
    let mut pending = vec![(class, route.clone())];
    for _ in 0..limits::NESTING {
        let (class, route) = pending.pop()?;
        let members = class.members();
        if let Some(member) = members.iter().find(|member| wanted(member)) {
            return Some(route.then(member));
        }
        let anonymous = members.iter().filter(|member| member.role == Role::Field && member.name.is_empty());
        pending.extend(anonymous.map(|member| (member.ty, route.then(member))).take(limits::NESTING));
    }
    None
}

/// A class is named in full, or by any end of that.
fn is_called(class: Type<'_>, written: &str) -> bool {
    class.qualified_name().strip_suffix(written).is_some_and(|start| start.is_empty() || start.ends_with("::"))
}

/// The ways to what `name`, `Class::name` or `Base` can mean in a class.
fn meanings<'p>(class: Type<'p>, written: &str) -> Vec<Route<'p>> {
    let bases = |written: &str| match class.qualified_name() == written {
        true => vec![Route::default()],
        false => {
            let exact = routes(class, &|member| member.is_base() && member.ty.qualified_name() == written);
            if exact.is_empty() {
                routes(class, &|member| member.is_base() && is_called(member.ty, written))
            } else {
                exact
            }
        }
    };
    let mut qualifier = split_outside_brackets(written, "::");
    let name = qualifier.pop().unwrap_or_default();
    let holders = match qualifier.join("::") {
        qualifier if qualifier.is_empty() => vec![Route::default()],
        qualifier => Some(bases(&qualifier))
            .filter(|bases| !bases.is_empty() || !is_called(class, &qualifier))
            .unwrap_or_else(|| vec![Route::default()]),
    };
    let inside = |holder: &Route<'p>| {
        let class = holder.0.last().map_or(class, |base| base.ty);
        let inner = routes(class, &|member| !member.is_base() && member.name == name);
        inner.into_iter().map(|inner| Route([&holder.0[..], &inner.0].concat())).collect::<Vec<_>>()
    };
    let members: Vec<_> = holders.iter().flat_map(inside).take(limits::NESTING).collect();
    let mut found = if members.is_empty() { bases(written) } else { members };
    let mut seen = HashSet::new();
    found.retain(|route| seen.insert(route.identity()));
    let is_hidden = |route: &Route<'p>| found.iter().take(8).any(|other| other.dominates(route));
    found.iter().filter(|route| found.len() == 1 || !is_hidden(route)).cloned().collect()
}

impl<'p> Value<'p> {
    /// A member or base of the declared class, as an expression names it: `name`, `Class::name` or `Base`.
    pub fn part_named(&self, written: &str) -> Result<Option<Self>, Ambiguous> {
        match &meanings(self.ty, written)[..] {
            [] => Ok(None),
            [route] => Ok(Some(route.follow(self))),
            routes => {
                let choices = routes.iter().map(|route| route.name_in(self.ty, self.ty)).collect();
                Err(Ambiguous { name: written.to_owned(), choices })
            }
        }
    }

    /// For a lambda's closure, the object that it captured with `this` or `*this`.
    pub fn captured_object(&self) -> Option<Self> {
        let this = self.member("this").or_else(|| self.member("__this"))?;
        if this.ty.kind() == Kind::Record { Some(this) } else { this.element(0) }
    }

    /// What the declared class lacks is looked for in the real one, or in the object that a closure captured.
    pub fn member_as_written(&self, written: &str) -> Result<Option<Self>, Ambiguous> {
        if let Some(found) = self.part_named(written)? {
            return Ok(Some(found));
        }
        if self.ty.language() == Language::Fortran {
            return Ok(self.component(&written.to_lowercase()));
        }
        if let Some(members) = self.variant_members() {
            return Ok(match members {
                Ok(members) => self.variant_member(&members, written),
                Err(Placeholder::Missing(why)) => Some(self.at(self.ty, Location::Missing(why))),
                Err(_) => None,
            });
        }
        self.derived().or_else(|| self.captured_object()).map_or(Ok(None), |real| real.part_named(written))
    }

    /// Rust's variant is one member, and has the fields.
    fn variant_member(&self, members: &[Member<'p>], name: &str) -> Option<Self> {
        let own = members.iter().find(|member| member.name == name).map(|member| self.of_member(member));
        own.or_else(|| self.rust_variant()?.ok()?.member(name))
    }

    /// In Fortran, a parent type is a first component that is named as the type. gfortran's `class(t)` points to its object.
    fn component(&self, name: &str) -> Option<Self> {
        let inner = |outer: &Self| {
            let first = outer.ty.members().into_iter().next()?;
            match first.name.as_str() {
                "_data" if first.ty.kind() == Kind::Pointer => outer.of_member(&first).element(0),
                parent => is_called(first.ty, parent).then(|| outer.of_member(&first)),
            }
        };
        std::iter::successors(Some(self.clone()), inner).take(limits::NESTING).find_map(|holder| holder.member(name))
    }
}

impl<'p> Route<'p> {
    /// The shortest name for this part of a `real` class, in an expression whose object is of the `declared` one.
    pub fn name_in(&self, declared: Type<'p>, real: Type<'p>) -> String {
        let Some(part) = self.0.last() else { return String::new() };
        let is_derived = declared.qualified_name() != real.qualified_name();
        let holders = self.0.iter().rev().filter(|step| step.is_base()).map(|step| step.ty).chain([real]);
        let qualified =
            holders.filter(|_| !part.is_base()).map(|class| format!("{}::{}", class.qualified_name(), part.name));
        let is_meant = |written: &String| {
            let only = |class: Type<'p>| <[Self; 1]>::try_from(meanings(class, written)).ok().map(|[route]| route);
            // A name that the declared class has is taken from there, so it must lead on to this part.
            let meant = match is_derived && !meanings(declared, written).is_empty() {
                true => only(declared).and_then(|inner| {
                    let [base] = <[Self; 1]>::try_from(meanings(real, &declared.qualified_name())).ok()?;
                    Some(Self([base.0, inner.0].concat()))
                }),
                false => only(real),
            };
            meant.is_some_and(|meant| meant.identity() == self.identity())
        };
        [label(part)].into_iter().chain(qualified).find(is_meant).unwrap_or_else(|| match is_derived {
            true => format!("{}.{}", real.qualified_name(), self.step_by_step()),
            false => self.step_by_step(),
        })
    }
}
