//! Functions, and variables that only a symbol table knows.

use super::Scope;
use super::error::Problem;
use crate::address::{Address, CodeAddress};
use crate::expr::{Location, Missing};
use crate::process::{Image, ImageKind};
use crate::stack::function_at;
use crate::symbols::Symbol;
use crate::value::{Builtin, Type, Value};

/// Below this, a cubin's symbol is an offset into shared memory, or was never loaded.
const LOWEST_GPU_ADDRESS: u64 = 1 << 24;

/// A runtime's functions have names such as `index` and `time`, which more often mean a variable that is not there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum RuntimeFunctions {
    Seen,
    Hidden,
}

impl<'p> Scope<'_, 'p> {
    pub(super) fn symbol(&self, written: &str, runtime: RuntimeFunctions) -> Result<Option<Value<'p>>, Problem> {
        let (thread, name) = (self.stack.thread, written.trim_start_matches("::"));
        let address = |&(image, symbol): &(&Image, Symbol<'_>)| match symbol.is_thread_local() {
            true => thread.tls_block(image).map(|block| block.plus(symbol.address().0)),
            false => Some(image.loaded(symbol.address())),
        };
        let found = self.symbols_called(name);
        let Some(first @ &(image, symbol)) = found.first() else { return Ok(None) };
        if symbol.is_function() && image.is_runtime() && runtime == RuntimeFunctions::Hidden {
            return Ok(None);
        }
        if found.len() > 1 {
            let addresses = found.iter().filter_map(address).map(|address| address.to_string()).collect();
            return Err(Problem::SeveralSymbols { name: name.to_owned(), addresses });
        }
        let address = address(first);
        let ty = if symbol.is_function() { self.function_type(address) } else { Builtin::UndescribedData.into() };
        Ok(Some(Value::new(
            thread,
            ty,
            address.map_or(Location::Missing(Missing::NotInDump), |it| Location::Memory(it.into())),
        )))
    }

    /// Where the program or one of its libraries has a symbol of that name.
    pub(super) fn own_symbol(&self, name: &str) -> Option<Address> {
        let (image, symbol) = self.symbols_called(name).first().filter(|(image, _)| !image.is_runtime())?;
        Some(image.loaded(symbol.address()))
    }

    fn function_type(&self, address: Option<Address>) -> Type<'p> {
        let process = self.stack.thread.process;
        let described = address.and_then(|address| function_at(process, CodeAddress::Pc(address)));
        let described = described.filter(|(_, die)| die.declaration().unit.has_types());
        described.map_or(Builtin::UndescribedCode.into(), |(image, die)| Type::new(process, image, Some(die)))
    }

    /// Those of the first image that has any. A GPU thread sees only the modules on its stack, since many have the same names.
    fn symbols_called(&self, name: &str) -> &[(&'p Image, Symbol<'p>)] {
        let thread = self.stack.thread;
        let of_image = |image: &'p Image| {
            let is_placed = |symbol: &Symbol<'_>| {
                image.kind != ImageKind::Gpu || symbol.address().0 >= LOWEST_GPU_ADDRESS || image.bias != 0
            };
            let symbols = image.module()?.symbols().called(name).into_iter().filter(is_placed);
            Some(Vec::from_iter(symbols.map(|symbol| (image, symbol)))).filter(|found| !found.is_empty())
        };
        let kernel = self.stack.frames.last().and_then(|frame| frame.image).filter(|_| thread.is_gpu());
        self.lookups.symbols.get_or_init((self.search(name), kernel.map(Image::start)), || {
            let mut images = thread.process.images_in_load_order();
            // A `__device__` variable has a namesake on the host that does not hold its value.
            images.sort_by_key(|image| (image.kind != ImageKind::Gpu, image.is_runtime()));
            images.retain(|&image| !thread.is_gpu() || kernel.is_some_and(|kernel| std::ptr::eq(kernel, image)));
            images.into_iter().find_map(of_image).unwrap_or_default()
        })
    }
}
