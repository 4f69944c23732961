use super::GpuFinding;
use crate::process::Process;

pub fn diagnose(_process: &Process) -> Option<GpuFinding<'_>> {
    None
}
