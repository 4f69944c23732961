//! Which of several definitions of a variable the dynamic loader gave to a library.

use super::{Image, Process, Thread, link_map, tls};
use crate::address::Address;
use crate::symbols::{Binding, Definition};

/// The variable that a library's code uses.
pub enum Bound {
    Own,
    At(Address),
    /// It is another's, or may be, and the dump does not have it.
    Lost,
}

impl Process {
    /// The order in which the loader looks for symbols. Images that it does not list come last.
    pub fn images_in_load_order(&self) -> Vec<&Image> {
        let entries = self.program().map(|program| link_map::host_entries(self, program)).unwrap_or_default();
        let mut images: Vec<_> = self.images.iter().collect();
        images.sort_by_cached_key(|&image| {
            let is_program = self.program().is_some_and(|program| std::ptr::eq(program, image));
            (!is_program, entries.iter().position(|entry| entry.bias == image.bias).unwrap_or(usize::MAX))
        });
        images
    }

    /// The definitions of a symbol in `library` and in the program's own images.
    fn definitions(&self, symbol: &str, library: &Image) -> Vec<(&Image, Definition)> {
        let images = self.images_in_load_order().into_iter();
        let searched = images.filter(|&image| !image.is_runtime() || std::ptr::eq(image, library));
        searched.filter_map(|image| Some((image, *image.module()?.linkage().exports.get(symbol)?))).collect()
    }
}

impl Thread<'_> {
    /// What became of a variable that `library` exports.
    pub fn bound(self, library: &Image, symbol: &str) -> Bound {
        let process = self.process;
        let binding = |image: &Image| image.module()?.linkage().bindings.get(symbol).copied();
        let stored = |slot| process.read_address(library.loaded(slot));
        let address = |&(image, definition): &(&Image, Definition)| match definition {
            Definition::At(place) => Some(image.loaded(place)),
            Definition::PerThread(offset) => Some(self.tls_block(image)?.plus(offset)),
        };
        let (number, offset) = match binding(library) {
            Some(Binding::Slot(slot)) => {
                let first = || address(process.definitions(symbol, library).first()?);
                return stored(slot).filter(|target| target.0 != 0).or_else(first).map_or(Bound::Own, Bound::At);
            }
            Some(Binding::Module(slot)) => (stored(slot), None),
            Some(Binding::Offset(slot)) => (None, stored(slot)),
            Some(Binding::Descriptor(slot)) => {
                let argument = process.read_address(library.loaded(slot).plus(8));
                (argument.and_then(|argument| process.read_address(argument)), argument)
            }
            Some(Binding::Copy(_)) | None => {
                let Some((program, Binding::Copy(place))) = process.program().zip(process.program().and_then(binding))
                else {
                    return Bound::Own;
                };
                // The program took its copy from the first library that has the symbol.
                let source = process.definitions(symbol, library).get(1).map(|found| found.0);
                let is_moved = source.is_some_and(|source| std::ptr::eq(source, library));
                return if is_moved { Bound::At(program.loaded(place)) } else { Bound::Own };
            }
        };
        let definitions = process.definitions(symbol, library);
        if definitions.len() < 2 {
            return Bound::Own;
        }
        let by_offset = offset.zip(self.thread_pointer()).map(|(offset, pointer)| pointer.plus(offset.0));
        let is_chosen = |found: &&(&Image, Definition)| {
            by_offset.is_some() && address(found) == by_offset
                || number.is_some_and(|number| tls::module_number(process, found.0) == Some(number.0))
        };
        definitions.iter().find(is_chosen).and_then(address).map_or(Bound::Lost, Bound::At)
    }
}
