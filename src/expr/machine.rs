//! The stack on which a DWARF expression works.

use super::arithmetic::Number;
use super::{Flaw, Held, Location, Missing};

#[derive(Clone, Debug)]
pub(super) enum Entry {
    Number(Number),
    /// A missing one stands for a number too, so that it costs only the piece that it is in.
    Location(Location),
}

impl Entry {
    pub(super) fn location(self) -> Location {
        match self {
            Self::Number(number) => Location::Memory(number.pointer()),
            Self::Location(location) => location,
        }
    }

    pub(super) fn number(&self) -> Result<Number, Missing> {
        match self {
            Self::Number(number) => Ok(*number),
            Self::Location(Location::Memory(pointer)) => Ok(Number::of_pointer(*pointer)),
            Self::Location(Location::Missing(why)) => Err(*why),
            Self::Location(Location::Held(..)) => Err(Flaw::WrongOperand.into()),
        }
    }
}

impl From<Result<Number, Missing>> for Entry {
    fn from(result: Result<Number, Missing>) -> Self {
        result.map_or_else(|why| Self::Location(Location::Missing(why)), Self::Number)
    }
}

#[derive(Default)]
pub(super) struct Machine {
    pub stack: Vec<Entry>,
    pub pieces: Option<Held>,
    /// The object whose property is being worked out.
    pub object: Option<Location>,
}

impl Machine {
    pub fn pop(&mut self) -> Result<Entry, Missing> {
        self.stack.pop().ok_or(Flaw::EmptyStack.into())
    }

    pub fn peek(&self, depth: usize) -> Result<Entry, Missing> {
        self.stack.iter().rev().nth(depth).cloned().ok_or(Flaw::EmptyStack.into())
    }
}
