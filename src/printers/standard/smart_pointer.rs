//! `std::unique_ptr`, `shared_ptr` and `weak_ptr`.

use crate::expr::Missing;
use crate::printers::first_of;
use crate::printers::names::standalone;
use crate::value::{Inner, Kind, Label, Printer, Value, View};

pub static UNIQUE_PTR: Printer = Printer::standard(&["std::unique_ptr"], unique);
pub static SHARED_PTR: Printer = Printer::standard(&["std::shared_ptr", "std::weak_ptr"], shared);

fn name(value: &Value<'_>) -> Option<String> {
    let name = value.ty.name();
    Some(format!("{}<{}>", name.path, standalone(name.arguments.first()?)))
}

fn pointing<'p>(summary: String, pointer: Value<'p>, is_alive: bool) -> View<'p> {
    let target = pointer.element(0).filter(|target| is_alive && target.ty.kind() != Kind::Void);
    View::new(summary).with(Label::Getter("get"), pointer).leading_to(target.map(Inner::Pointee))
}

fn unique<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let pointer = match value.member_path("_M_t._M_t") {
        Some(tuple) => {
            tuple.base(|base| base.name().whole.starts_with("std::_Head_base<0,"))?.member("_M_head_impl")?
        }
        None => first_of(value, &["__ptr_.__value_", "__ptr_"])?,
    };
    pointer.absence().is_none().then_some(pointing(name(value)?, pointer, true))
}

fn shared<'p>(value: &Value<'p>) -> Option<View<'p>> {
    let (pointer, block) =
        (first_of(value, &["_M_ptr", "__ptr_"])?, first_of(value, &["_M_refcount._M_pi", "__cntrl_"])?);
    let (state, is_alive) = match (block.word()?, counts(&block.element(0)?)?) {
        (0, _) => ("empty".to_owned(), true),
        (_, Ok((0, weak))) => (format!("expired, weak count {weak}"), false),
        // All owners together hold one weak reference.
        (_, Ok((owners, weak))) => (format!("use count {owners}, weak count {}", weak - 1), true),
        (_, Err(_)) => ("counts not in dump".to_owned(), true),
    };
    Some(pointing(format!("{} ({state})", name(value)?), pointer, is_alive))
}

/// The owners and weak references of a control block.
fn counts(block: &Value<'_>) -> Option<Result<(i128, i128), Missing>> {
    let both = |owners: Result<i128, Missing>, weak: Result<i128, Missing>| Ok((owners?, weak?));
    if block.ty.name().whole != "std::__shared_weak_count" {
        return Some(both(block.member("_M_use_count")?.integer(), block.member("_M_weak_count")?.integer()));
    }
    // Only libc++'s own debug info defines this class. By its ABI two counts from -1 follow the vtable.
    let count =
        |offset: u64| block.location.plus(offset).number(8, block.thread).map(|bits| i128::from(bits as i64) + 1);
    Some(both(count(8), count(16)))
}
