//! The class that an object really has, where a pointer or reference names only its base.

use super::{Role, Type, Value};
use crate::address::{Address, CodeAddress, Space};
use crate::expr::Location;
use crate::limits;
use crate::process::{ImageKind, Process};
use crate::stack::function_at;
use crate::symbols::demangle;

/// Entries of a virtual table among which a method of its class is looked for.
const SEARCHED_SLOTS: u64 = 64;

impl Type<'_> {
    /// Whether the class starts with a pointer to a virtual table, so that its objects tell their own class.
    pub fn is_polymorphic(self) -> bool {
        let mut pending = vec![self];
        for _ in 0..limits::NESTING {
            let Some(class) = pending.pop() else { break };
            for member in class.members() {
                match member.role {
                    Role::VirtualBase => return true,
                    Role::Field if member.name.starts_with("_vptr") => return true,
                    Role::Base => pending.push(member.ty),
                    _ => {}
                }
            }
        }
        false
    }
}

impl Value<'_> {
    /// Whether its virtual table names a class that the debug info describes.
    pub fn has_known_class(&self) -> bool {
        let process = self.thread.process;
        let table = self.address().and_then(|start| process.read_address(start.address));
        table.and_then(|table| class_of_table(process, table)).is_some()
    }

    /// The whole object of which this value is a base, if its virtual table says that it is one.
    pub fn derived(&self) -> Option<Self> {
        const OFFSET_TO_TOP: u64 = 16;
        let (object, process) = (self.referent(), self.thread.process);
        let start = object.address().filter(|pointer| pointer.space == Space::Generic)?.address;
        let table = object.ty.is_polymorphic().then(|| process.read_address(start))??;
        let class = class_of_table(process, table)?;
        let whole = start.plus(process.read_address(table.minus(OFFSET_TO_TOP))?.0);
        let whole = object.at(class, Location::Memory(whole.into()));
        let declared = object.ty.qualified_name();
        whole.base(|base| base.qualified_name() == declared).is_some().then_some(whole)
    }
}

/// The class is found through one of its own methods in the table. A search by name would read every unit, and could
/// find a namesake from another file.
fn class_of_table(process: &Process, table: Address) -> Option<Type<'_>> {
    let image = process.image_at(table).filter(|image| image.kind != ImageKind::Gpu)?;
    let symbol = image.module()?.symbols().at(image.linked(table.minus(1)))?;
    let name = demangle::symbol(&symbol.name());
    let name = name.strip_prefix("vtable for ")?;
    let slots = (0..(symbol.size() / 8).min(SEARCHED_SLOTS)).map(|slot| image.loaded(symbol.address()).plus(slot * 8));
    slots.filter_map(|slot| process.read_address(slot)).find_map(|code| {
        process.image_at(code).filter(|image| image.is_code(code) && !image.is_runtime())?;
        let (image, method) = function_at(process, CodeAddress::Pc(code))?;
        let class = method.lineage().last()?.parent().filter(|class| class.qualified_name() == name)?;
        Some(Type::new(process, image, Some(class)))
    })
}
