//! Linux cores, as the kernel, GDB and QEMU write them.

pub mod own_notes;
mod signal;

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub use own_notes::{KeptFile, Occasion};
pub use signal::{Signal, SignalOrigin};

use super::elf::{EM_AARCH64, EM_X86_64, Note};
use crate::address::Address;
use crate::bytes::{Fields, text};
use crate::isa::{Cpu, Registers, aarch64, x86_64};

pub const NT_PRSTATUS: u32 = 1;
pub const NT_FPREGSET: u32 = 2;
pub const NT_PRPSINFO: u32 = 3;
pub const NT_AUXV: u32 = 6;
pub const NT_X86_XSTATE: u32 = 0x202;
const NT_X86_XSAVE_LAYOUT: u32 = 0x205;
pub const NT_ARM_TLS: u32 = 0x401;
pub const NT_ARM_SVE: u32 = 0x405;
pub const NT_ARM_PAC_MASK: u32 = 0x406;
pub const NT_FILE: u32 = 0x4649_4c45;
pub const NT_SIGINFO: u32 = 0x5349_4749;

/// Keys of the auxiliary vector.
#[derive(Clone, Copy)]
pub enum Auxiliary {
    ProgramHeaders = 3,
    ProgramHeaderCount = 5,
    PageSize = 6,
    Entry = 9,
    ExecutableName = 31,
    Vdso = 33,
}

impl Auxiliary {
    pub fn find_in(self, vector: &[u8]) -> Option<u64> {
        vector.chunks_exact(16).find(|pair| pair.u64_at(0) == Some(self as u64))?.u64_at(8)
    }
}

pub struct HostThread {
    pub tid: u32,
    pub pc: Address,
    pub registers: Registers,
    pub thread_pointer: Option<Address>,
}

pub struct FileMapping {
    pub range: Range<Address>,
    pub file_offset: u64,
    pub path: PathBuf,
    /// The file had been deleted or replaced, or is a memfd.
    pub is_deleted: bool,
}

pub struct LinuxCore {
    pub machine: u16,
    pub cpu: &'static Cpu,
    pub pid: Option<u32>,
    pub parent_pid: Option<u32>,
    /// The first 80 bytes of the command line.
    pub command: String,
    /// The thread that took the signal comes first.
    pub threads: Vec<HostThread>,
    pub signal: Option<Signal>,
    /// Why `run` took it, where the process had not crashed.
    pub occasion: Option<Occasion>,
    pub files: Vec<FileMapping>,
    pub kept_files: Vec<KeptFile>,
    /// The bits of a code address that are not a pointer-authentication code.
    pub code_mask: u64,
    pub written_by_debugger: bool,
    auxiliary: Vec<u8>,
}

pub fn cpu_for(machine: u16) -> Option<&'static Cpu> {
    match machine {
        EM_X86_64 => Some(&x86_64::CPU),
        EM_AARCH64 => Some(&aarch64::CPU),
        _ => None,
    }
}

impl LinuxCore {
    pub fn parse(machine: u16, notes: &[Note<'_>]) -> Option<Self> {
        let cpu = cpu_for(machine)?;
        let mut core = Self {
            machine,
            cpu,
            pid: None,
            parent_pid: None,
            command: String::new(),
            threads: Vec::new(),
            signal: None,
            occasion: own_notes::occasion(notes),
            files: Vec::new(),
            kept_files: own_notes::kept_files(notes),
            code_mask: cpu.code_mask,
            written_by_debugger: notes.iter().any(|note| note.owner == b"GDB"),
            auxiliary: Vec::new(),
        };
        let layout = notes.iter().find(|note| note.owner == b"LINUX" && note.kind == NT_X86_XSAVE_LAYOUT);
        let layout = layout.and_then(|note| x86_64::Layout::stated(note.data));
        for note in notes.iter().filter(|note| matches!(note.owner, b"CORE" | b"LINUX")) {
            // A note that is too short costs only itself.
            let _ = core.add(note, layout);
        }
        own_notes::unstopped_threads(notes).for_each(|thread| core.add_unstopped(thread));
        Some(core)
    }

    fn add(&mut self, note: &Note<'_>, stated_layout: Option<x86_64::Layout>) -> Option<()> {
        let (data, machine) = (note.data, self.machine);
        match (note.kind, machine) {
            (NT_PRSTATUS, _) => {
                let read = match machine {
                    EM_X86_64 => x86_64::core_registers,
                    _ => aarch64::core_registers,
                };
                let (registers, pc, thread_pointer) = read(data.get(112..)?)?;
                if self.threads.is_empty() {
                    let number = data.u16_at(12).filter(|&number| number != 0);
                    self.signal = number.map(|number| Signal::bare(number.into()));
                }
                let tid = data.u32_at(32)?;
                self.threads.push(HostThread { tid, pc, registers, thread_pointer });
            }
            (NT_SIGINFO, _) if self.threads.len() == 1 => {
                if let Some(occasion) = Occasion::of_siginfo(data) {
                    (self.occasion, self.signal) = (Some(occasion), None);
                }
                let detailed = Signal::from_siginfo(data)?;
                self.signal.as_mut().filter(|bare| bare.number == detailed.number)?.clone_from(&detailed);
            }
            (NT_PRPSINFO, _) => {
                self.pid = data.u32_at(24);
                self.parent_pid = data.u32_at(28);
                self.command = text(data.get(56..136)?.c_string_at(0)?.trim_ascii_end());
            }
            (NT_AUXV, _) => self.auxiliary = data.to_vec(),
            (NT_FILE, _) => self.files = file_mappings(data)?,
            (NT_FPREGSET, EM_X86_64) => x86_64::add_float_registers(self.last_registers()?, data),
            (NT_X86_XSTATE, EM_X86_64) => {
                let layout = stated_layout.or_else(|| match self.written_by_debugger {
                    true => x86_64::Layout::written_by_debugger(data),
                    false => x86_64::Layout::by_size(data),
                });
                x86_64::add_vector_registers(self.last_registers()?, data, layout)?;
            }
            (NT_ARM_SVE, EM_AARCH64) => aarch64::add_scalable_registers(self.last_registers()?, data)?,
            (NT_FPREGSET, EM_AARCH64) => aarch64::add_float_registers(self.last_registers()?, data),
            (NT_ARM_TLS, EM_AARCH64) => {
                self.threads.last_mut()?.thread_pointer = data.u64_at(0).map(Address);
            }
            (NT_ARM_PAC_MASK, EM_AARCH64) => self.code_mask = !data.u64_at(8)?,
            _ => {}
        }
        Some(())
    }

    fn add_unstopped(&mut self, own_notes::UnstoppedThread { tid, stack_pointer, pc }: own_notes::UnstoppedThread) {
        let mut registers = Registers::default();
        registers.set_word(self.cpu.stack_pointer, stack_pointer.0);
        let leads = self.signal.is_none() && Some(tid) == self.pid;
        let position = if leads { 0 } else { self.threads.len() };
        self.threads.insert(position, HostThread { tid, pc, registers, thread_pointer: None });
    }

    /// Notes about a thread follow its status note.
    fn last_registers(&mut self) -> Option<&mut Registers> {
        Some(&mut self.threads.last_mut()?.registers)
    }

    pub fn auxiliary(&self, key: Auxiliary) -> Option<u64> {
        key.find_in(&self.auxiliary)
    }
}

fn file_mappings(note: &[u8]) -> Option<Vec<FileMapping>> {
    const DELETED: &[u8] = b" (deleted)";
    let (count, page_size) = (usize::try_from(note.u64_at(0)?).ok()?, note.u64_at(8)?);
    let (table, names) = note[16..].split_at_checked(count.checked_mul(24)?)?;
    let mapping = |(entry, name): (&[u8], &[u8])| {
        Some(FileMapping {
            range: Address(entry.u64_at(0)?)..Address(entry.u64_at(8)?),
            file_offset: entry.u64_at(16)?.checked_mul(page_size)?,
            path: OsStr::from_bytes(name.strip_suffix(DELETED).unwrap_or(name)).into(),
            is_deleted: name.ends_with(DELETED),
        })
    };
    let mut mappings: Vec<_> = table.chunks_exact(24).zip(names.split(|&byte| byte == 0)).filter_map(mapping).collect();
    // Since 6.12 a kernel may write them in order of size.
    mappings.sort_by_key(|mapping| mapping.range.start);
    Some(mappings)
}
