//! `std::pair`, `tuple`, `optional`, `variant` and `atomic`.

use crate::limits;
use crate::printers::names::standalone;
use crate::printers::optional::{flag, holding};
use crate::printers::tuple::{content, leaves, numbered, pair};
use crate::printers::{self, first_of, variant};
use crate::symbols::spelling::split_template;
use crate::value::{Children, Format, Inner, Kind, Label, Printer, Value, View};

pub static PAIR: Printer = Printer::standard(&["std::pair"], |value| pair(View::default(), value));
pub static TUPLE: Printer = Printer::standard(&["std::tuple"], tuple);
pub static ATOMIC: Printer = Printer::standard(&["std::atomic"], atomic);
pub static OPTIONAL: Printer = Printer::standard(&["std::optional"], optional);

pub static VARIANT: Printer = Printer::standard(&["std::variant"], |value| {
    variant::view(value, as_written(&value.ty.name().whole, 0), |name, held| {
        containing(name, Label::Index(vec![0]), held, true)
    })
});

fn tuple<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let head = |index: usize| {
        let name = format!("std::_Head_base<{index},");
        // A tuple that is an empty element is a base too, with heads of its own.
        let holder = format!("std::_Tuple_impl<{index},");
        let holder = value.base(|base| base.name().whole.starts_with(&holder))?;
        content(&holder.base(|base| base.name().whole.starts_with(&name))?, "_M_head_impl")
    };
    let elements = leaves(value).or_else(|| (0..value.ty.name().arguments.len()).map(head).collect())?;
    Some(numbered(View::new(if elements.is_empty() { "empty std::tuple" } else { "std::tuple containing" }), elements))
}

fn optional<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let name = as_written(&value.ty.name().whole, 0);
    let held = first_of(value, &["_M_payload._M_payload._M_value", "__val_"])?;
    Some(match flag(&first_of(value, &["_M_payload._M_engaged", "__engaged_"])?)? {
        Ok(true) => containing(name, Label::Key("contained value".to_owned()), held, false),
        Ok(false) => View::new(name + " [no contained value]"),
        Err(invalid) => View::new(name).with_placeholder(invalid),
    })
}

fn atomic<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let held = first_of(value, &["_M_i", "_M_base._M_i", "_M_b._M_p", "_M_fp", "__a_.__a_value"])?;
    if held.absence().is_some() {
        return None;
    }
    let name = format!("std::atomic<{}>", standalone(value.ty.name().arguments.first()?));
    if matches!(held.ty.kind(), Kind::Record | Kind::Array | Kind::Reference) {
        return Some(holding(name, "value", held));
    }
    let text = Format::new(printers::all(), limits::ELEMENTS).one_line(&held);
    Some(View::new(format!("{name} = {{ {text} }}")).leading_to(Some(Inner::Held(held))))
}

/// A content that has children of its own lends them to its holder.
fn containing<'p>(name: String, label: Label, held: Value<'p>, one_line: bool) -> View<'p> {
    let lends = printers::all()
        .for_type(held.ty)
        .is_some_and(|printer| !printer.cuda && !printer.names.contains(&"std::array"));
    // Looking further into nested holders could go on for ever in damaged debug info.
    let is_holder = matches!(held.ty.name().stem(), "optional" | "variant");
    let own = (lends && !is_holder).then(|| printers::all().view(&held)).flatten();
    match own.filter(|own| !own.summary.is_empty() && !matches!(own.children, Children::Characters(..))) {
        Some(own) => {
            View { summary: format!("{name} containing {}", own.summary), inner: Some(Inner::Held(held)), ..own }
        }
        None => View { one_line, ..holding(name, label, held) },
    }
}

/// A name without the default arguments of the standard containers: `std::vector<std::string>`.
fn as_written(name: &str, depth: usize) -> String {
    const DEFAULTS: [&str; 6] = ["allocator<", "char_traits<", "less<", "hash<", "equal_to<", "default_delete<"];
    const DEEPEST: usize = 16;
    let (path, mut arguments) = split_template(name);
    if arguments.is_empty() || depth > DEEPEST {
        return name.to_owned();
    }
    let is_default = |argument: &str| DEFAULTS.iter().any(|default| argument.starts_with(&format!("std::{default}")));
    while path.starts_with("std::") && arguments.len() > 1 && arguments.pop_if(|last| is_default(last)).is_some() {}
    let arguments: Vec<_> = arguments.into_iter().map(|argument| as_written(argument, depth + 1)).collect();
    match (path.replace("::__cxx11::", "::").as_str(), arguments.join(", ").as_str()) {
        ("std::basic_string", "char") => "std::string".to_owned(),
        ("std::basic_string_view", "char") => "std::string_view".to_owned(),
        (path, arguments) => format!("{path}<{arguments}>"),
    }
}
