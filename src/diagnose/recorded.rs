//! The places in the program at which a missed allocation was made and freed.

use super::history::Allocation;
use super::{Miss, RecordedCall};
use crate::stack::{FrameKind, Stacks};

pub struct Missed<'p> {
    pub miss: Miss,
    /// Those of its allocation, and of that one's predecessor.
    pub places: Option<Places<'p>>,
    pub predecessor: Option<Places<'p>>,
}

pub struct Places<'p> {
    pub allocated: RecordedCall<'p>,
    pub freed: Option<RecordedCall<'p>>,
}

impl<'p> Missed<'p> {
    pub fn new(stacks: &Stacks<'p>, miss: Miss) -> Self {
        let at = |site| RecordedCall::at(stacks, site, None);
        let places = |it: &Allocation| Places { allocated: at(it.allocated), freed: it.freed.map(at) };
        Self { places: miss.allocation.as_ref().map(places), predecessor: miss.predecessor.as_ref().map(places), miss }
    }
}

impl Places<'_> {
    /// Whether a package allocated it, as PyTorch, CuPy and JAX do for their pools.
    pub fn is_of_framework(&self) -> bool {
        let Some(stack) = &self.allocated.stack else { return false };
        let inner = &stack.frames[..self.allocated.own_frame().map_or(stack.frames.len(), |(_, own)| own + 1)];
        let is_pool = |name: String| crate::python::is_framework(&name) || name.starts_with("libc10_");
        inner.iter().any(|frame| frame.kind == FrameKind::Python || frame.image.is_some_and(|it| is_pool(it.name())))
    }
}
