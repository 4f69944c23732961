//! The numbers inside `cuda::std::extents` and layout mappings.

use super::names::DYNAMIC_EXTENT;
use crate::expr::Missing;
use crate::limits;
use crate::symbols::spelling::split_template;
use crate::value::{Kind, Role, Value};

pub type Length = Result<i128, Missing>;

/// The integers that an object stores, in order. Each release of CCCL wraps them in other helper
/// classes to make the empty ones take no room, but keeps them inside `extents` and `mapping`.
#[derive(Default)]
pub struct Stored {
    dynamic_extents: Vec<Length>,
    /// Those of a mapping that are not its extents.
    pub strides: Vec<Length>,
}

#[derive(Clone, Copy)]
enum Within {
    Neither,
    Mapping,
    Extents,
}

impl Stored {
    pub fn of(value: &Value<'_>) -> Option<Self> {
        let mut stored = Self::default();
        stored.collect(&value.referent(), Within::Neither, &mut { limits::NESTING * 2 })?;
        Some(stored)
    }

    fn collect(&mut self, value: &Value<'_>, within: Within, budget: &mut usize) -> Option<()> {
        *budget = budget.checked_sub(1)?;
        match (value.ty.kind(), within) {
            (Kind::Record, _) => {
                let within = match value.ty.name().stem() {
                    "extents" => Within::Extents,
                    "mapping" => Within::Mapping,
                    _ => within,
                };
                // nvcc gives an empty class a member to take up its byte.
                let members = value.ty.members().into_iter();
                for member in members.filter(|member| member.role != Role::Static && !member.name.starts_with("__nv_"))
                {
                    self.collect(&value.of_member(&member), within, budget)?;
                }
            }
            (_, Within::Neither) => {}
            (Kind::Array, _) => {
                (0..value.ty.length()?).try_for_each(|index| self.collect(&value.element(index)?, within, budget))?;
            }
            (_, Within::Mapping) => self.strides.push(value.integer()),
            (_, Within::Extents) => self.dynamic_extents.push(value.integer()),
        }
        Some(())
    }

    /// The length of each dimension of the `extents<…>` of that name.
    pub fn extents(&self, name: &str) -> Option<Vec<Length>> {
        let (path, arguments) = split_template(name);
        let mut dynamic = self.dynamic_extents.iter().copied();
        let length = |argument: &&str| match *argument {
            DYNAMIC_EXTENT => dynamic.next(),
            fixed => fixed.parse().ok().map(Ok),
        };
        let lengths = arguments.get(1..)?.iter().map(length).collect::<Option<_>>()?;
        (path.ends_with("extents") && dynamic.next().is_none()).then_some(lengths)
    }
}

pub fn length_text(length: &Length) -> String {
    length.map_or_else(|why| why.to_string(), |length| length.to_string())
}
