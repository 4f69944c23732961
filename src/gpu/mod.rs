//! Each vendor's implementation of `diagnose::Gpu`. Nothing outside this folder knows which one it has.

mod amdgpu;
mod nvidia;

use std::sync::Arc;

use crate::diagnose::Gpu;
use crate::dump::GpuDump;
use crate::process::Process;

/// Adds a GPU's code and threads to the process.
pub fn attach(dump: GpuDump, process: &mut Process) -> Arc<dyn Gpu> {
    let gpu: Arc<dyn Gpu> = match dump {
        GpuDump::Nvidia(dump) => Arc::new(nvidia::attach(*dump, process)),
        GpuDump::Amd(snapshot) => Arc::new(amdgpu::attach(snapshot, process)),
    };
    process.gpu = Some(gpu.clone());
    gpu
}
