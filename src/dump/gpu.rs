//! The GPU's part of a dump, whoever made the GPU.

use std::ops::Range;
use std::path::PathBuf;

use super::amdgpu::Snapshot;
use super::linux::{FileMapping, LinuxCore};
use super::memory::Region;
use super::nvidia::NvidiaDump;
use super::record;
use crate::address::Address;

pub enum GpuDump {
    Nvidia(Box<NvidiaDump>),
    Amd(Snapshot),
}

/// As much of a host core as tells whether a GPU dump is of the same process. Thousands are kept at once.
pub struct HostOutline {
    core: LinuxCore,
    may_use_cuda: bool,
    writable: Vec<Range<Address>>,
}

impl HostOutline {
    pub fn new(mut core: LinuxCore, regions: &[Region]) -> Self {
        let is_driver = |mapping: &FileMapping| {
            mapping.path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"libcuda.so"))
        };
        let may_use_cuda = core.files.is_empty() || core.files.iter().any(is_driver);
        core.files.iter_mut().for_each(|mapping| mapping.path = PathBuf::new());
        core.threads.iter_mut().for_each(|thread| thread.registers = Default::default());
        core.threads.shrink_to_fit();
        core.kept_files.clear();
        let writable = regions.iter().filter(|region| region.writable).map(Region::range).collect();
        Self { core, may_use_cuda, writable }
    }
}

impl GpuDump {
    /// It is `None` for a GPU whose launches are not recorded.
    pub fn recordable_grids(&self) -> Option<Vec<record::Grid<'_>>> {
        match self {
            Self::Nvidia(dump) => Some(dump.grids.iter().map(|grid| grid.as_launched(None)).collect()),
            Self::Amd(_) => None,
        }
    }

    /// Whether it can be of that host core's process. `is_named_after` says whether its file's name has a PID.
    pub fn fits(&self, host: &HostOutline, is_named_after: impl Fn(u32) -> bool) -> bool {
        match self {
            Self::Nvidia(dump) => host.may_use_cuda && dump.belongs_to(&host.core),
            // It names no thread. Its runtime's data may lie outside any file, and then only its name can tell.
            Self::Amd(snapshot) => {
                let has_data = host.writable.iter().any(|range| range.contains(&snapshot.debug));
                snapshot.belongs_to(&host.core) || has_data && host.core.pid.is_some_and(is_named_after)
            }
        }
    }
}
