//! The searches of whole images that a question has made. Each thread that is asked would repeat them.

use crate::address::Address;
use crate::memo::Memo;
use crate::process::Image;
use crate::symbols::Symbol;
use crate::value::{StaticVariable, Type};

/// Host and GPU threads search the images in different orders.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Search {
    pub name: String,
    pub from_gpu: bool,
}

type ImageSymbol<'p> = (&'p Image, Symbol<'p>);

#[derive(Default)]
pub struct Lookups<'p> {
    /// Also by whether the runtime's images were searched.
    pub(super) statics: Memo<(Search, bool), Vec<StaticVariable<'p>>>,
    /// Also by where the module of a GPU thread's kernel starts.
    pub(super) symbols: Memo<(Search, Option<Address>), Vec<ImageSymbol<'p>>>,
    /// Also by whether a typedef will not do.
    pub(super) types: Memo<(Search, bool), Option<Type<'p>>>,
    /// By the PC in the kernel.
    pub(super) parameter_names: Memo<Address, Vec<String>>,
}
