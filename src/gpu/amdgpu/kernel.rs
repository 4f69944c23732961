//! Kernels, and the arguments that they were launched with.

use crate::address::{Address, Linked};
use crate::dump::amdgpu::{Lane, metadata};
use crate::expr::Location;
use crate::process::{Image, Process};
use crate::stack::{Call, KernelParameter, locate};
use crate::symbols::demangle;

/// The mangled name and descriptor of the kernel whose code holds `address`. Other functions have none.
pub fn at(image: &Image, address: Linked) -> Option<(String, Address)> {
    let module = image.module()?;
    let name = module.function_symbol(address)?;
    let descriptor = module.symbols().named(&format!("{name}.kd"))?.address();
    Some((name, image.loaded(descriptor)))
}

/// The address and size of each argument that the kernel at `address` was launched with.
pub fn launch_arguments(lane: Lane<'_>, image: &Image, address: Linked) -> Option<Vec<(Address, u64)>> {
    let (name, descriptor) = at(image, address)?;
    // A packet for another kernel has taken the place of this one's.
    let dispatch = lane.dispatch().filter(|dispatch| dispatch.kernel == descriptor)?;
    let parse = || metadata::arguments(&image.module()?.debug, &format!("{name}.kd"));
    let arguments = lane.gpu.arguments.get_or_init(descriptor, parse).as_ref()?;
    Some(arguments.iter().map(|argument| (dispatch.arguments.plus(argument.offset), argument.size)).collect())
}

pub fn parameters(process: &Process, lane: Lane<'_>, call: &Call) -> Option<Vec<KernelParameter>> {
    let (image, address) = locate(process, call.pc)?;
    let arguments = launch_arguments(lane, image, address)?;
    let types = demangle::parameters(&at(image, address)?.0);
    let mut types = types.filter(|types| types.len() == arguments.len()).unwrap_or_default().into_iter();
    let parameter = |(address, size): (Address, u64)| KernelParameter {
        type_name: types.next(),
        size,
        location: Location::Memory(address.into()),
    };
    Some(arguments.into_iter().map(parameter).collect())
}
