use super::elf::{Note, Segment};
pub struct Snapshot;
pub struct AmdGpu;
#[derive(Clone, Copy)]
pub struct Lane<'a>(&'a AmdGpu);
impl Snapshot {
    pub fn find(_notes: &[Note<'_>]) -> Option<Result<Self, String>> {
        None
    }
    pub fn belongs_to(&self, _host: &super::linux::LinuxCore) -> bool {
        false
    }
}
impl AmdGpu {
    pub fn new(_snapshot: Snapshot, _read: crate::isa::ReadMemory<'_>, _warnings: &crate::warning::Warnings) -> Self {
        Self
    }
}
pub fn correct_offsets(_segments: &mut [Segment], _file_size: u64) {}
