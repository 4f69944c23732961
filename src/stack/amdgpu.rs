use super::{Call, KernelParameter, Stack, Walk};
use crate::dump::amdgpu::Lane;
use crate::process::Thread;

pub fn walk(_thread: Thread<'_>, _lane: Lane<'_>) -> Walk {
    Walk::default()
}
pub fn kernel_parameters(_stack: &Stack<'_>, _lane: Lane<'_>, _call: usize) -> Vec<KernelParameter> {
    Vec::new()
}
pub fn named_registers(_lane: Lane<'_>, _call: &Call) -> Vec<(String, u64)> {
    Vec::new()
}
