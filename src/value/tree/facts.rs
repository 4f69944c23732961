//! What a tree knows of a type. It is worked out once, since an array has a million values of one.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use super::Cursor;
use crate::symbols::dwarf::Language;
use crate::value::members::Member;
use crate::value::scalars::NumberLayout;
use crate::value::{Child, Children, Float, Inner, Kind, Label, Printer, Role, Type, Value, View};

type NumbersByBits = HashMap<u16, Option<Float>>;

pub(super) struct Facts<'p> {
    pub kind: Kind,
    pub printer: Option<&'static Printer>,
    /// Of an integer or a float, and under a format letter of every scalar.
    pub number: Option<NumberLayout>,
    /// Of a class that has only fields.
    pub fields: Option<Rc<[Member<'p>]>>,
    components: Option<Components<'p>>,
    /// The size of a class such as `__half`, and what its printer has made of its bits so far.
    small_numbers: Option<(u64, RefCell<NumbersByBits>)>,
}

/// How a printer shows any value of a class such as `float4`: as parts of it, by their offsets.
struct Components<'p> {
    summary: String,
    one_line: bool,
    parts: Vec<(Label, u64, Type<'p>)>,
}

impl<'p> Components<'p> {
    fn of(value: &Value<'p>, printer: &Printer) -> Option<Self> {
        let View { summary, children: Children::Named(named), one_line, inner: None } = (printer.view)(value)? else {
            return None;
        };
        let start = value.address()?.address;
        let part = |(label, child)| match child {
            Child::Value(part) => Some((label, part.address()?.address.0.wrapping_sub(start.0), part.ty)),
            Child::Text(_) => None,
        };
        Some(Self { summary, one_line, parts: named.into_iter().map(part).collect::<Option<_>>()? })
    }
}

impl<'p> Facts<'p> {
    pub fn view(&self, value: &Value<'p>) -> Option<View<'p>> {
        let Some(known) = self.components.as_ref().filter(|_| value.location.byte(0, value.thread).is_ok()) else {
            return (self.printer?.view)(value);
        };
        let child = |(label, offset, ty): &(Label, u64, Type<'p>)| (label.clone(), value.part(*offset, *ty).into());
        let children = Children::Named(known.parts.iter().map(child).collect());
        Some(View { summary: known.summary.clone(), children, one_line: known.one_line, inner: None })
    }

    /// The number that a class such as `__half` holds, and how it is stored.
    pub fn small_number(&self, value: &Value<'p>) -> Option<(Float, u128, u64)> {
        let (printer, (size, known)) = self.printer.zip(self.small_numbers.as_ref())?;
        let bits = value.location.number(*size as usize, value.thread).ok()?;
        let number = *known.borrow_mut().entry(bits as u16).or_insert_with(|| match (printer.view)(value)?.inner? {
            Inner::Number(number) => Some(number),
            _ => None,
        });
        Some((number?, bits, *size))
    }
}

impl<'p> Cursor<'p> {
    pub(super) fn facts(&self, value: &Value<'p>) -> Rc<Facts<'p>> {
        let mut known = self.tree.facts.borrow_mut();
        known.entry(value.ty.identity()).or_insert_with(|| Rc::new(self.find_facts(value))).clone()
    }

    fn find_facts(&self, value: &Value<'p>) -> Facts<'p> {
        let (ty, kind, format) = (value.ty, value.ty.kind(), self.tree.format);
        let printer = format.printers.for_type(ty);
        let is_number = matches!(kind, Kind::Integer | Kind::Float) || format.letter.is_some();
        let is_plain_record = kind == Kind::Record && printer.is_none() && ty.language() != Language::Rust;
        let fields = is_plain_record.then(|| ty.members()).filter(|members| {
            !members.is_empty()
                && members.iter().all(|member| member.role == Role::Field)
                && value.variant_members().is_none()
        });
        let small_size = ty.size().filter(|&size| size <= 2 && kind == Kind::Record);
        Facts {
            kind,
            printer,
            number: NumberLayout::of(value).filter(|_| is_number),
            fields: fields.map(|fields| fields.into_iter().map(Member::located).collect()),
            components: printer
                .filter(|it| it.is_number && kind == Kind::Record)
                .and_then(|it| Components::of(value, it)),
            small_numbers: small_size.map(|size| (size, RefCell::default())),
        }
    }
}
