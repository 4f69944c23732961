//! Registers as values, with the types that GDB and cuda-gdb give them.

use super::Scope;
use crate::isa::Content;
use crate::stack::NamedRegister;
use crate::value::{Builtin, Type, Value};

impl<'p> Scope<'_, 'p> {
    pub(super) fn register(&self, name: &str) -> Option<Value<'p>> {
        let call = self.frame.map(|frame| self.stack.frames[frame].call);
        let NamedRegister { content, size, location } = self.stack.register_named(call, name)?;
        let ty = match (content, size) {
            (Content::CodeAddress, _) if self.is_in_c() => Type::alias("void (*)()", Builtin::Void, 1),
            (Content::CodeAddress, _) => Type::alias("void (*)(void)", Builtin::Void, 1),
            (Content::DataAddress, _) => Type::from(Builtin::Void).pointer_to(),
            // As a character type it would print with its glyph.
            (Content::Signed | Content::Unsigned, 1) => Builtin::Byte { is_signed: content == Content::Signed }.into(),
            (Content::Signed, _) => Type::well_known(&format!("int{}_t", size * 8))?,
            (Content::Unsigned, _) => Type::well_known(&format!("uint{}_t", size * 8))?,
            (Content::Float, 2) => Type::well_known("__half")?,
            (Content::Float, 4) => Builtin::Float.into(),
            (Content::Float, 8) => Builtin::Double.into(),
            (Content::Float, _) => Builtin::LongDouble.into(),
            (Content::Vector, _) => Builtin::Opaque(size).into(),
        };
        Some(Value::new(self.stack.thread, ty, location))
    }
}
