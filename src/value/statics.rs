//! Variables that do not live in a frame: globals, statics and thread-locals.

use std::cell::Cell;
use std::collections::HashSet;
use std::path::Path;

use gimli::constants as dw;

use super::declared::value_of;
use super::{Type, Value};
use crate::address::Pointer;
use crate::expr::{Evaluator, Location, Missing};
use crate::process::{Bound, Image, ImageKind, Process, Thread};
use crate::symbols::Definition;
use crate::symbols::dwarf::{Die, UnitRef};
use crate::symbols::spelling::ANONYMOUS_NAMESPACE;

#[derive(Clone, Copy)]
pub struct StaticVariable<'p> {
    pub image: &'p Image,
    pub die: Die<'p>,
}

/// Tells a variable from its namesakes. Every unit that uses an inline variable describes it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Identity {
    At(Pointer),
    Described((usize, usize)),
}

impl<'p> StaticVariable<'p> {
    /// The variable that defines a class's static member, looked for in the class's own unit first.
    pub(super) fn defining(image: &'p Image, member: Die<'p>) -> Self {
        let (name, unit) = (member.qualified_name(), member.unit);
        let near = || unit.variables_named(name).find(|die| die.has_value());
        let own = Some(member).filter(|member| member.has_value());
        Self { image, die: own.or_else(near).or_else(|| unit.file.variable_named(name)).unwrap_or(member) }
    }

    pub fn name(&self) -> String {
        self.die.qualified_name().replace(&format!("{ANONYMOUS_NAMESPACE}::"), "")
    }

    /// The source file that was compiled. With LTO the variable's own unit has none.
    pub fn file(&self) -> String {
        let origin = self.die.reference(dw::DW_AT_abstract_origin).and_then(|origin| origin.unit.root()?.name());
        origin.or_else(|| self.die.unit.root()?.name()).unwrap_or_default()
    }

    pub fn is_in_file(&self, file: &str) -> bool {
        Path::new(&self.file()).ends_with(file)
    }

    pub fn symbol(&self) -> Option<String> {
        self.die.linkage_name().or_else(|| self.die.name())
    }

    pub fn is_external(&self) -> bool {
        self.die.inherited_flag(dw::DW_AT_external)
    }

    fn is_unplaced_thread_local(&self) -> bool {
        self.image.module().is_some_and(|module| module.unplaced_thread_local(self.die).is_some())
    }

    pub fn is_placed(&self) -> bool {
        self.die.has(dw::DW_AT_location) || self.is_unplaced_thread_local()
    }

    pub fn has_value(&self) -> bool {
        self.die.has_value() || self.is_unplaced_thread_local()
    }

    pub fn is_thread_local(&self) -> bool {
        let code = self.die.expression_at(dw::DW_AT_location, None);
        let last = code.and_then(|code| code.last().copied().filter(|_| code[0] != dw::DW_OP_addr.0));
        matches!(last.map(gimli::DwOp), Some(dw::DW_OP_form_tls_address | dw::DW_OP_GNU_push_tls_address))
            || self.is_unplaced_thread_local()
    }

    pub fn is_on_gpu(&self) -> bool {
        self.image.kind == ImageKind::Gpu
    }

    pub fn ty(&self, process: &'p Process) -> Type<'p> {
        Type::new(process, self.image, self.die.type_die())
    }

    pub fn value(&self, thread: Thread<'p>) -> Value<'p> {
        let steps = Cell::new(0);
        let value =
            value_of(&Evaluator { thread, image: self.image, frame: &(), owner: None, steps: &steps }, self.die);
        match self.exported_symbol(&value).map_or(Bound::Own, |symbol| thread.bound(self.image, &symbol)) {
            Bound::Own => value,
            Bound::At(address) => value.at(value.ty, Location::Memory(address.into())),
            Bound::Lost => value.at(value.ty, Location::Missing(Missing::NotInDump)),
        }
    }

    /// Its symbol, if it is a library's and the loader may have put another in its place.
    /// Clang names none for a function's static, so the place of its `own` definition is asked first.
    fn exported_symbol(&self, own: &Value<'p>) -> Option<String> {
        if self.image.kind != ImageKind::Library || !self.is_external() {
            return None;
        }
        let linkage = self.image.module()?.linkage();
        let Some(place) = own.address() else {
            return self.symbol().filter(|name| linkage.exports.contains_key(name));
        };
        let definition = match self.is_thread_local() {
            true => Definition::PerThread(place.address.0.wrapping_sub(own.thread.tls_block(self.image)?.0)),
            false => Definition::At(self.image.linked(place.address)),
        };
        linkage.export_names.get(&definition).cloned()
    }

    /// `None` if the linker discarded it, or it is otherwise nowhere.
    fn identity(&self, thread: Thread<'p>) -> Option<Identity> {
        match self.value(thread).location {
            Location::Memory(place) => Some(Identity::At(place)),
            Location::Missing(_) if !self.is_thread_local() => None,
            _ => Some(Identity::Described(self.die.identity())),
        }
    }
}

/// The variables that have a place, each once.
pub fn distinct<'p>(
    variables: impl IntoIterator<Item = StaticVariable<'p>>,
    thread: Thread<'p>,
) -> Vec<StaticVariable<'p>> {
    let mut seen = HashSet::new();
    let is_new = |variable: &StaticVariable<'p>| {
        variable.is_placed() && variable.identity(thread).is_some_and(|identity| seen.insert(identity))
    };
    variables.into_iter().filter(is_new).collect()
}

/// What `pick` makes of the static variables of the program's own images, or else of the runtime's. Those on the side
/// of `thread` come first, since a `__device__` variable has a namesake on the host that does not hold its value.
/// `pick` is made anew for each unit, since units are searched in parallel.
pub fn pick_statics<'p, R: Send, F: FnMut(StaticVariable<'p>) -> Option<R>>(
    thread: Thread<'p>,
    of_runtime: bool,
    pick: impl Fn() -> F + Sync,
) -> Vec<R> {
    let mut images = thread.process.images_in_load_order();
    images.retain(|image| image.is_runtime() == of_runtime);
    images.sort_by_key(|image| (image.kind == ImageKind::Gpu) != thread.is_gpu());
    let of_image = |image: &'p Image| {
        let of_unit = |unit: UnitRef<'p>| {
            unit.static_variables().map(|die| StaticVariable { image, die }).filter_map(pick()).collect::<Vec<_>>()
        };
        Some(image.module()?.dwarf()?.map_units(of_unit))
    };
    images.into_iter().filter_map(of_image).flatten().flatten().collect()
}
