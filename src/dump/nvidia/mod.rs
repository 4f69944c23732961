use super::{elf::Elf, linux::LinuxCore, memory::Region};
pub struct NvidiaDump;
#[derive(Clone, Copy)]
pub struct Lane<'a>(&'a NvidiaDump);
impl NvidiaDump {
    pub fn parse(_elf: Elf) -> Result<Self, String> {
        Err("is an NVIDIA dump, which this build does not read".to_owned())
    }
    pub fn global_memory(&self) -> Vec<Region> {
        Vec::new()
    }
    pub fn expected_size(&self) -> u64 {
        0
    }
    pub fn belongs_to(&self, _host: &LinuxCore) -> bool {
        false
    }
}
