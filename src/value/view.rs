//! What a printer makes of a value: a summary and children.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use super::{Float, Invalid, Kind, Label, Placeholder, Type, Value};
use crate::limits;
use crate::symbols::spelling::split_template;

/// `None` prints the raw value. The value may be a reference, which `Value::member` sees through.
type Viewer = for<'p> fn(&Value<'p>) -> Option<View<'p>>;

/// Prints one family of types.
pub struct Printer {
    /// Qualified names without template arguments. `name*` matches a pointer to the class.
    pub names: &'static [&'static str],
    /// Whether `vars` and `show` list values of the type. Otherwise they only look inside them.
    pub cuda: bool,
    /// A container of these is listed in place of its elements.
    pub(super) is_number: bool,
    pub(super) view: Viewer,
}

impl Printer {
    pub const fn standard(names: &'static [&'static str], view: Viewer) -> Self {
        Self { names, cuda: false, is_number: false, view }
    }

    pub const fn cuda(names: &'static [&'static str], view: Viewer) -> Self {
        Self { cuda: true, ..Self::standard(names, view) }
    }

    pub const fn cuda_number(names: &'static [&'static str], view: Viewer) -> Self {
        Self { is_number: true, ..Self::cuda(names, view) }
    }
}

/// Printers by the last part of their names, which most types can be ruled out by without being spelled out.
#[derive(Default)]
pub struct PrinterIndex(HashMap<&'static str, Vec<&'static Printer>>);

fn last_part(path: &str) -> &str {
    path.rsplit("::").next().unwrap_or(path).trim_end_matches('*')
}

impl FromIterator<&'static Printer> for PrinterIndex {
    fn from_iter<I: IntoIterator<Item = &'static Printer>>(printers: I) -> Self {
        let mut index = Self::default();
        for printer in printers {
            printer.names.iter().for_each(|name| index.0.entry(last_part(name)).or_default().push(printer));
        }
        index
    }
}

/// What a printer calls all of Rust's pointers to slices, and to `str`. They have no name in common.
pub const RUST_SLICE: &str = "&[]";
pub const RUST_STR: &str = "&str";

fn rust_slice(name: &[u8]) -> Option<&'static str> {
    let pointers: [&[u8]; 5] = [b"&mut ", b"&", b"*const ", b"*mut ", b"alloc::boxed::Box<"];
    match pointers.into_iter().find_map(|pointer| name.strip_prefix(pointer))? {
        [b'[', ..] => Some(RUST_SLICE),
        b"str" | [b's', b't', b'r', b',', ..] => Some(RUST_STR),
        _ => None,
    }
}

#[derive(Clone, Copy)]
pub struct Printers(pub &'static PrinterIndex);

impl Printers {
    pub fn none() -> Self {
        static EMPTY: LazyLock<PrinterIndex> = LazyLock::new(PrinterIndex::default);
        Self(&EMPTY)
    }

    pub fn for_type(self, ty: Type<'_>) -> Option<&'static Printer> {
        let ty = ty.referent();
        let (class, suffix) = match ty.kind() {
            Kind::Record | Kind::Enum => (ty, ""),
            Kind::Pointer if ty.target().kind() == Kind::Record => (ty.target(), "*"),
            _ => return None,
        };
        if let Some(die) = class.entry().filter(|die| die.dialect().keeps_type_names()) {
            let written = die.name_bytes()?;
            if let Some(name) = rust_slice(&written).filter(|_| suffix.is_empty()) {
                return self.0.0.get(name)?.first().copied();
            }
            let bare = &written.bytes()[..memchr::memchr(b'<', &written).unwrap_or(written.len())];
            self.0.0.get(str::from_utf8(bare).ok()?)?;
        }
        let name = class.qualified_name();
        // libstdc++ has namespaces for its second ABI and for its debug mode.
        let plain = |path: String, namespace: &str| path.replace(namespace, "::");
        let path =
            ["::__cxx11::", "::__debug::", "::__cxx1998::"].into_iter().fold(split_template(&name).0.to_owned(), plain)
                + suffix;
        self.0.0.get(last_part(&path))?.iter().copied().find(|printer| printer.names.contains(&path.as_str()))
    }

    /// The value, or if it has no printer its first base that has one.
    pub fn printed_part<'p>(self, value: &Value<'p>) -> Value<'p> {
        let has_printer = |ty: Type<'p>| self.for_type(ty).is_some();
        (!has_printer(value.ty)).then(|| value.base(has_printer)).flatten().unwrap_or_else(|| value.clone())
    }

    pub fn view<'p>(self, value: &Value<'p>) -> Option<View<'p>> {
        (self.for_type(value.ty)?.view)(value)
    }
}

#[derive(Default)]
pub struct View<'p> {
    /// Empty where only the children are printed.
    pub summary: String,
    pub children: Children<'p>,
    /// The children go on one line, as GDB prints a C array or a `std::vector`.
    pub one_line: bool,
    pub inner: Option<Inner<'p>>,
}

/// Where `*`, `->` and `[]` lead, beyond the children.
pub enum Inner<'p> {
    /// The content of an optional.
    Held(Value<'p>),
    /// The target of a smart pointer, which may be the first of many.
    Pointee(Value<'p>),
    /// The C array that a class stands for.
    Array(Value<'p>),
    /// What an iterator gives at each distance, where its elements are not simply in a row.
    Sequence(Rc<dyn Fn(i64) -> Dereferenced<'p> + 'p>),
    /// The number that a class such as `__half` stands for.
    Number(Float),
}

/// What an iterator leads to.
pub enum Dereferenced<'p> {
    Value(Value<'p>),
    /// One of each iterator of a zip. The debug info may have no type for that.
    Tuple(Vec<Self>),
    /// Only the program's code can tell.
    Computed,
}

#[derive(Default)]
pub enum Children<'p> {
    #[default]
    None,
    /// `name = value`
    Named(Vec<(Label, Child<'p>)>),
    Elements(Elements<'p>),
    /// The nodes of a linked structure. The iterator must end, even on a cyclic one.
    Entries(Box<dyn Iterator<Item = Result<Entry<'p>, Placeholder>> + 'p>),
    /// A string, by its first character and its length. A `void` character is a byte.
    Characters(Value<'p>, u64),
    Placeholder(Placeholder),
}

/// `[key] = value`. An entry without a key is labelled with its position.
pub struct Entry<'p> {
    pub key: Option<Value<'p>>,
    pub value: Value<'p>,
}

pub enum Child<'p> {
    Value(Value<'p>),
    /// A number or phrase that the printer worked out. It is only ever shown.
    Text(String),
}

type ElementAt<'p> = Box<dyn Fn(&[u64]) -> Value<'p> + 'p>;

/// `[i] = value` or `[i,j] = value`.
pub struct Elements<'p> {
    /// The length of each dimension. The last index runs fastest.
    pub shape: Vec<u64>,
    /// The element at indices that are within `shape`.
    pub at: ElementAt<'p>,
}

impl<'p> Elements<'p> {
    /// `count` elements in a row, from a pointer or an array.
    pub fn run(start: &Value<'p>, count: u64) -> Option<Self> {
        Self::from_first(start.element(0)?, count)
    }

    pub fn from_first(first: Value<'p>, count: u64) -> Option<Self> {
        let size = first.ty.size()?;
        let at = Box::new(move |index: &[u64]| first.part(index[0].wrapping_mul(size), first.ty));
        Some(Self { shape: vec![count], at })
    }

    pub fn count(&self) -> u64 {
        self.shape.iter().fold(1, |count, &length| count.saturating_mul(length))
    }

    /// The element at a position below `count`, with its label.
    pub fn nth(&self, mut position: u64) -> (Label, Value<'p>) {
        let mut indices = vec![0; self.shape.len()];
        for (index, length) in indices.iter_mut().zip(&self.shape).rev() {
            (*index, position) = (position % length, position / length);
        }
        let element = (self.at)(&indices);
        (Label::Index(indices.into_iter().map(u64::cast_signed).collect()), element)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Label, Value<'p>)> {
        (0..self.count()).map(|position| self.nth(position))
    }
}

impl<'p> View<'p> {
    pub fn new(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// Adds a named child.
    pub fn with(mut self, label: impl Into<Label>, child: impl Into<Child<'p>>) -> Self {
        let mut named = if let Children::Named(named) = self.children { named } else { Vec::new() };
        named.push((label.into(), child.into()));
        self.children = Children::Named(named);
        self
    }

    pub fn with_children(self, children: Children<'p>) -> Self {
        Self { children, ..self }
    }

    pub fn with_elements(self, elements: Elements<'p>) -> Self {
        match elements.count() {
            count if count > limits::PLAUSIBLE_ELEMENTS => self.with_placeholder(Invalid::Count(count.into())),
            _ => self.with_children(Children::Elements(elements)),
        }
    }

    pub fn with_placeholder(self, placeholder: impl Into<Placeholder>) -> Self {
        self.with_children(Children::Placeholder(placeholder.into()))
    }

    pub fn leading_to(self, inner: Option<Inner<'p>>) -> Self {
        Self { inner, ..self }
    }

    pub fn on_one_line(self) -> Self {
        Self { one_line: true, ..self }
    }
}

impl<'p> From<Value<'p>> for Child<'p> {
    fn from(value: Value<'p>) -> Self {
        Self::Value(value)
    }
}

impl From<String> for Child<'_> {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}
