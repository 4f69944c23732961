use super::CodeFrame;
use crate::{address::Linked, dump::elf::Elf};
pub struct CubinInfo;
impl CubinInfo {
    pub fn new(_elf: &Elf) -> Self {
        Self
    }
    pub fn code_from(&self, _address: Linked) -> Option<&[u8]> {
        None
    }
    pub fn frames_at(&self, _address: Linked) -> Vec<CodeFrame<'_>> {
        Vec::new()
    }
}
