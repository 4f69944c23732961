//! The notes of a core: its threads' registers, and what identifies the process. They are in the kernel's order.

use std::os::unix::ffi::OsStrExt;

use super::memory::Memory;
use crate::bytes::text;
use crate::capture::procfs::{Status, Task};
use crate::capture::trace::registers::Registers;
use crate::capture::trace::{Dying, Tracer, ptrace};
use crate::diagnose::NoDump;
use crate::dump::linux::own_notes::{self, NT_KEPT_FILE, NT_MAPPINGS, NT_OCCASION, NT_UNSTOPPED_THREADS};
use crate::dump::linux::{NT_ARM_PAC_MASK, NT_ARM_TLS, NT_AUXV, NT_FILE, NT_FPREGSET, NT_PRPSINFO, NT_PRSTATUS};
use crate::dump::linux::{NT_ARM_SVE, NT_SIGINFO, NT_X86_XSTATE, Occasion};

const OTHER_REGISTERS: &[u32] = if cfg!(target_arch = "x86_64") {
    &[NT_FPREGSET, NT_X86_XSTATE]
} else {
    &[NT_FPREGSET, NT_ARM_TLS, NT_ARM_SVE, NT_ARM_PAC_MASK]
};

/// Why a process is dumped.
#[derive(Clone, Copy)]
pub enum Reason {
    Signal(Dying),
    Other(Occasion),
}

/// What only the tracer can read of a process.
pub struct Threads {
    /// One that has not exited, through which `/proc` shows the process.
    pub living: Task,
    pub auxiliary: Vec<u8>,
    process: Task,
    reason: Reason,
    stopped: Vec<Stopped>,
    /// Each one's ID, stack pointer and PC.
    unstopped: Vec<[u64; 3]>,
}

struct Stopped {
    id: u32,
    general: Vec<u8>,
    others: Vec<(u32, Vec<u8>)>,
}

impl Threads {
    pub fn read(process: Task, reason: Reason, tracer: &Tracer) -> Result<Self, NoDump> {
        let first = if let Reason::Signal(dying) = reason { dying.thread } else { process };
        let mut all = process.threads();
        all.retain(|thread| thread.activity().is_some_and(|activity| !activity.has_exited));
        all.sort_by_key(|&thread| thread != first);
        let living = *all.first().ok_or(NoDump::NotStopped)?;
        let (mut stopped, mut unstopped) = (Vec::new(), Vec::new());
        for thread in all {
            let id = thread.status().inner_id();
            if !tracer.is_stopped(thread) {
                let [stack_pointer, pc] = place_in_kernel(thread).unwrap_or_default();
                unstopped.push([id.into(), stack_pointer, pc]);
                continue;
            }
            let general = ptrace::register_set(thread, NT_PRSTATUS).ok_or(NoDump::NotStopped)?;
            if general.len() != Registers::SIZE {
                return Err(NoDump::OtherArchitecture);
            }
            let others = OTHER_REGISTERS.iter().filter_map(|&kind| Some((kind, ptrace::register_set(thread, kind)?)));
            stopped.push(Stopped { id, general, others: others.collect() });
        }
        Ok(Self { living, auxiliary: living.read("auxv"), process, reason, stopped, unstopped })
    }

    pub fn notes(&self, memory: &Memory, kept_files: &[Vec<u8>]) -> Vec<u8> {
        let (mut notes, status) = (Notes::default(), self.process.status());
        let family = family(&status);
        let signal = if let Reason::Signal(dying) = self.reason { dying.signal.number } else { 0 };
        let add_status = |notes: &mut Notes, thread: &Stopped| {
            let mut record = [0; 28];
            (record[0], record[3], record[8]) = (signal.cast_unsigned(), signal.cast_unsigned(), thread.id);
            record[9..12].copy_from_slice(&family);
            let has_float_registers = 1u64.to_le_bytes();
            notes.add(b"CORE", NT_PRSTATUS, &[&words(&record)[..], &thread.general, &has_float_registers].concat());
        };
        let add_others = |notes: &mut Notes, thread: &Stopped| {
            for (kind, registers) in &thread.others {
                notes.add(if *kind == NT_FPREGSET { b"CORE" } else { b"LINUX" }, *kind, registers);
            }
        };
        self.stopped.iter().take(1).for_each(|first| add_status(&mut notes, first));
        notes.add(b"CORE", NT_PRPSINFO, &self.process_record(&status, family));
        match self.reason {
            Reason::Signal(dying) => notes.add(b"CORE", NT_SIGINFO, &dying.siginfo),
            Reason::Other(occasion) => notes.add(own_notes::OWNER, NT_OCCASION, &occasion.to_word().to_le_bytes()),
        }
        notes.add(b"CORE", NT_AUXV, &self.auxiliary);
        notes.add(b"CORE", NT_FILE, &mapped_files(memory));
        self.stopped.iter().take(1).for_each(|first| add_others(&mut notes, first));
        for thread in self.stopped.iter().skip(1) {
            add_status(&mut notes, thread);
            add_others(&mut notes, thread);
        }
        let mappings = memory.areas.iter().map(|area| &area.mapping);
        let mappings = mappings.map(|mapping| [mapping.range.start, mapping.size(), mapping.flags.into()]);
        notes.add(own_notes::OWNER, NT_MAPPINGS, &rows(mappings));
        if !self.unstopped.is_empty() {
            notes.add(own_notes::OWNER, NT_UNSTOPPED_THREADS, &rows(self.unstopped.iter().copied()));
        }
        kept_files.iter().for_each(|record| notes.add(own_notes::OWNER, NT_KEPT_FILE, record));
        notes.0
    }

    /// `struct elf_prpsinfo`.
    fn process_record(&self, status: &Status, [parent, group, session]: [u32; 3]) -> Vec<u8> {
        let [user, users_group] = ["Uid", "Gid"].map(|field| status.numbers(field).first().copied().unwrap_or(0));
        let state = u32::from(b'R') << 8;
        let numbers = words(&[state, 0, 0, 0, user, users_group, status.inner_id(), parent, group, session]);
        let field = |text: &str, size: usize| text.bytes().take(size - 1).chain([0; 80]).take(size).collect::<Vec<_>>();
        [numbers, field(status.name(), 16), field(&self.living.command(), 80)].concat()
    }
}

/// The parent, group and session, as the process itself knows them.
fn family(status: &Status) -> [u32; 3] {
    let depth = status.numbers("NSpid").len();
    let parent = status.parent().map(|parent| match depth {
        0 | 1 => parent.0,
        _ => parent.status().numbers("NSpid").get(depth - 1).copied().unwrap_or(0),
    });
    [parent, status.numbers("NSpgid").pop(), status.numbers("NSsid").pop()].map(Option::unwrap_or_default)
}

/// The stack pointer and PC of a thread that is blocked.
fn place_in_kernel(thread: Task) -> Option<[u64; 2]> {
    let call = text(&thread.read("syscall"));
    let mut numbers = call.split_whitespace().rev().map(|word| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok());
    let pc = numbers.next()??;
    Some([numbers.next()??, pc])
}

fn mapped_files(memory: &Memory) -> Vec<u8> {
    let files = || memory.areas.iter().map(|area| &area.mapping).filter(|mapping| mapping.has_file());
    let mut note = [files().count() as u64, memory.page_size].map(u64::to_le_bytes).concat();
    note.extend(rows(files().map(|file| [file.range.start, file.range.end, file.file_offset / memory.page_size])));
    note.extend(files().flat_map(|file| file.name.as_os_str().as_bytes().iter().chain(&[0])));
    note
}

fn words(numbers: &[u32]) -> Vec<u8> {
    numbers.iter().flat_map(|number| number.to_le_bytes()).collect()
}

fn rows(rows: impl Iterator<Item = [u64; 3]>) -> Vec<u8> {
    rows.flatten().flat_map(u64::to_le_bytes).collect()
}

#[derive(Default)]
struct Notes(Vec<u8>);

impl Notes {
    fn add(&mut self, owner: &[u8], kind: u32, data: &[u8]) {
        self.0.extend(words(&[owner.len() as u32 + 1, data.len() as u32, kind]));
        for part in [&[owner, &[0]].concat(), data] {
            self.0.extend(part);
            self.0.resize(self.0.len().next_multiple_of(4), 0);
        }
    }
}
