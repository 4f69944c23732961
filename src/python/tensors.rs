//! The GPU tensors that running functions can reach by name.

use std::collections::{HashSet, VecDeque};
use std::ops::Range;

use super::{Activation, Object, Python, Shape};

/// Each object costs a snapshot a page or two.
const OBJECTS: usize = 4096;
const CHILDREN: usize = 64;
/// `self.layers.0.attention.weight`
const DEPTH: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NamedTensor {
    /// Its variable, and the way from there.
    pub name: String,
    pub shape: Vec<u64>,
    pub element: String,
    /// From its first byte to past its last.
    pub range: Range<u64>,
}

impl Python<'_> {
    /// The variables of the first frames come first, and then what they hold.
    pub fn gpu_tensors(&self, frames: impl Iterator<Item = Activation>) -> Vec<NamedTensor> {
        let locals = frames.flat_map(|frame| self.locals(frame)).filter(|local| !local.name.starts_with("__"));
        let mut pending: VecDeque<_> = locals.take(OBJECTS).map(|local| (local.name, local.value, 1)).collect();
        let (mut seen, mut tensors) = (HashSet::new(), Vec::new());
        while let Some((name, object, depth)) = pending.pop_front().filter(|_| seen.len() < OBJECTS) {
            match self.shape(object, CHILDREN).filter(|_| seen.insert(object)) {
                Some(Shape::Array(array)) if array.device != "cpu" => {
                    let range = array
                        .data
                        .zip(array.extent)
                        .and_then(|(start, bytes)| Some(start.0..start.0.checked_add(bytes)?));
                    let range = range.filter(|range| range.start != 0 && !range.is_empty());
                    tensors.extend(range.map(|range| NamedTensor {
                        name,
                        shape: array.shape,
                        element: array.element,
                        range,
                    }));
                }
                Some(shape) if depth < DEPTH && pending.len() < OBJECTS => {
                    let children = self.children(shape).into_iter().take(CHILDREN);
                    pending.extend(children.map(|(step, child)| (format!("{name}{step}"), child, depth + 1)));
                }
                _ => {}
            }
        }
        tensors
    }

    /// Each with what follows its holder's name. A dictionary's keys are data, and may be secrets, so it is not entered.
    fn children(&self, shape: Shape) -> Vec<(String, Object)> {
        match shape {
            Shape::Sequence(super::Sequence::List | super::Sequence::Tuple, items, _) => {
                items.into_iter().enumerate().map(|(index, item)| (format!("[{index}]"), item)).collect()
            }
            Shape::Instance(attributes) => {
                let parts = self.parts_of_module(&attributes);
                let own = attributes.into_iter().filter(|(name, _)| !name.starts_with('_'));
                let step = |(name, value): (String, Object)| match name.parse::<u32>() {
                    Ok(index) => (format!("[{index}]"), value),
                    Err(_) => (format!(".{name}"), value),
                };
                parts.into_iter().chain(own).map(step).collect()
            }
            _ => Vec::new(),
        }
    }
}
