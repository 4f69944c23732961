//! The names that a GPU thread has without debug info: `threadIdx` and its kin, and its kernel's parameters.

use super::scope::Named;
use super::{Doubt, Scope, declared_parameters};
use crate::expr::{Location, Missing};
use crate::process::ThreadId;
use crate::symbols::source;
use crate::value::{Builtin, Type, Value, frame_variables, kernel_parameters};

impl<'p> Scope<'_, 'p> {
    pub(super) fn launch_variable(&self, name: &str) -> Option<Value<'p>> {
        let thread = self.stack.thread;
        let is_known =
            ["threadIdx", "blockIdx", "blockDim", "gridDim", "clusterIdx", "clusterDim", "warpSize"].contains(&name);
        let shape = thread.lane().filter(|_| is_known).map(|(gpu, lane)| gpu.launch_shape(lane))?;
        let place = if let ThreadId::Gpu { block, thread, .. } = thread.id() { Some((block, thread)) } else { None };
        let (block, own) = place.unzip();
        let triple = match name {
            "threadIdx" => own,
            "blockIdx" => block,
            "blockDim" => shape.block_size,
            "gridDim" => shape.grid_size,
            "clusterDim" => shape.cluster_size,
            "clusterIdx" => {
                block.zip(shape.cluster_size).map(|(at, size)| [0, 1, 2].map(|it| at[it] / size[it].max(1)))
            }
            _ => {
                return Some(Value::new(
                    thread,
                    Builtin::Int.into(),
                    Location::of_bytes(&shape.warp_size.to_le_bytes()),
                ));
            }
        };
        let location = triple.map(|triple| Location::of_bytes(triple.map(u32::to_le_bytes).as_flattened()));
        Some(Value::new(thread, Type::well_known("dim3")?, location.unwrap_or(Location::Missing(Missing::NotInDump))))
    }

    /// The kernel is the outermost frame, and its parameters are seen from all frames.
    fn kernel_frame(&self) -> Option<usize> {
        self.stack.frames.len().checked_sub(1).filter(|_| self.stack.thread.is_gpu())
    }

    /// `param0`, `param1` and so on, with the types that are known of them.
    pub fn parameters(&self) -> Vec<Value<'p>> {
        let parameters = self.kernel_frame().map(|frame| kernel_parameters(self.stack, frame));
        parameters.into_iter().flatten().map(|parameter| parameter.value).collect()
    }

    pub(super) fn numbered_parameter(&self, name: &str) -> Option<Value<'p>> {
        let position: usize = name.strip_prefix("param")?.parse().ok()?;
        let parameters = self.parameters();
        let mut declared = frame_variables(self.stack, self.kernel_frame()?);
        declared.retain(|variable| variable.is_argument);
        let parameter = parameters.get(position)?;
        let ty =
            declared.get(position).filter(|_| declared.len() == parameters.len()).map(|argument| argument.value.ty);
        let typed = ty.filter(|ty| ty.size() == parameter.ty.size()).map(|ty| parameter.part(0, ty));
        Some(typed.unwrap_or_else(|| self.with_described_class(parameter.clone())))
    }

    fn with_described_class(&self, parameter: Value<'p>) -> Value<'p> {
        let described = parameter.ty.unknown_class().and_then(|(class, pointers)| {
            Some((0..pointers).fold(self.type_anywhere(class, true)?, |ty, _| ty.pointer_to()))
        });
        let ty = described.filter(|ty| ty.size() == parameter.ty.size()).unwrap_or(parameter.ty);
        parameter.part(0, ty)
    }

    /// What the kernel's source calls its parameters, if no debug info does. Empty if the source is not at hand.
    pub fn parameter_names(&self) -> &[String] {
        let Some(frame) = self.kernel_frame().filter(|&frame| self.stack.frames[frame].scope.is_none()) else {
            return &[];
        };
        let read = || {
            let (place, process) = (self.stack.source_place(frame)?, self.stack.thread.process);
            let text = source::find(&place, &process.finder.paths, process.dump_folder(), &mut Vec::new())?;
            declared_parameters::names(&text, place.function?, place.line)
                .filter(|it| it.len() == self.parameters().len())
        };
        let pc = self.stack.call_of(&self.stack.frames[frame]).pc.address();
        self.lookups.parameter_names.get_or_init(pc, || read().unwrap_or_default())
    }

    pub(super) fn parameter_by_source(&self, name: &str) -> Option<Named<'p>> {
        let position = self.parameter_names().iter().position(|declared| declared == name)?;
        let kernel = self.stack.frames[self.kernel_frame()?].function.clone()?;
        let value = self.with_described_class(self.parameters().into_iter().nth(position)?);
        Some(Named { value, doubt: Some(Doubt::NamedBySource { name: name.to_owned(), position, kernel }) })
    }
}
