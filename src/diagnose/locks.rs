//! Which thread each blocked thread waits for, and the cycles among them.

use std::collections::HashMap;
use std::iter::successors;
use std::sync::Arc;

use crate::address::Address;
use crate::process::{Image, Process, ThreadId, ThreadState};
use crate::stack::{Stack, Stacks, Trust, Wait};
use crate::symbols::demangle;

/// A futex's operations, without their flags.
const OPERATION: u64 = 0x7f;
const WAIT: u64 = 0;
const LOCK_INHERITING_PRIORITY: [u64; 2] = [6, 13];
const WAIT_BITSET: u64 = 9;
/// glibc's mutex has this in its first word while threads wait for it, and its owner two words on.
const CONTENDED: u32 = 2;
const OWNER: u64 = 8;
/// A robust mutex has its owner in the first word too, below two flags. The top one says that threads wait.
const WAITERS: u32 = 1 << 31;
const OWNER_BITS: u32 = (1 << 30) - 1;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blocked {
    pub thread: ThreadId,
    pub on: Awaited,
    pub holder: ThreadId,
    /// The wait ends by itself.
    pub has_deadline: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// With the name of the static variable that it is, or is in.
    Mutex(Address, Option<String>),
    Gil,
    /// The end of the thread.
    Join,
}

/// A blocked thread's registers still hold the arguments of its `futex` call.
pub fn blocked(stacks: &Stacks<'_>, stack: &Stack<'_>) -> Option<Blocked> {
    let (process, cpu) = (stacks.process, stack.cpu()?);
    let in_c_library = |image: &Image| image.is_c_runtime() || image.is_static_program();
    let mut stops = stack.calls.iter().filter(|call| call.trust == Trust::Context);
    stops.find_map(|call| {
        process.image_at(call.pc.for_lookup()).filter(|image| in_c_library(image))?;
        let [word, operation, expected] = cpu.system_call_arguments.map(|it| call.registers.word(it));
        let deadline = call.registers.word(cpu.fourth_system_call_argument);
        let (word, operation, expected) = (Address(word?), operation? & OPERATION, expected? as u32);
        let found = |on, holder| {
            // A thread asks for the GIL again each time that its wait ends.
            let has_deadline = deadline != Some(0) && on != Awaited::Gil;
            Some(Blocked { thread: stack.thread.id(), on, holder, has_deadline })
        };
        let is_asleep = [WAIT, WAIT_BITSET].contains(&operation);
        if let Some(gil) = stack.python().and_then(|python| python.gils().find(|gil| gil.range.contains(&word))) {
            let holder = gil.holder.filter(|_| is_asleep)?;
            let holds = |other: &&Arc<Stack<'_>>| {
                matches!(other.thread.state, ThreadState::Host(host, _) if other.has_python_state(host, holder))
            };
            // A holder sleeps there too, while it hands the GIL over.
            let holder = stacks.of_host().find(holds)?.thread.id();
            return found(Awaited::Gil, Some(holder).filter(|&holder| holder != stack.thread.id())?);
        }
        let (state, owner) = (process.read_u32(word)?, process.read_u32(word.plus(OWNER))?);
        let thread = |tid| process.thread(ThreadId::Host(tid)).map(|thread| thread.id());
        let names_owner = state & WAITERS != 0 && state & OWNER_BITS == owner;
        let is_mutex = is_asleep && state == expected && (state == CONTENDED || names_owner)
            || LOCK_INHERITING_PRIORITY.contains(&operation) && names_owner;
        let is_joining = stack.frames.iter().any(|frame| frame.wait == Some(Wait::Join));
        match () {
            () if is_asleep && state == expected && is_joining => found(Awaited::Join, thread(state)?),
            () if is_mutex => found(Awaited::Mutex(word, static_name(process, word)), thread(owner)?),
            () => None,
        }
    })
}

fn static_name(process: &Process, address: Address) -> Option<String> {
    let image = process.image_at(address)?;
    let symbol = image.module()?.symbols().all_at(image.linked(address)).find(|symbol| symbol.is_object())?;
    let offset = image.linked(address).0 - symbol.address().0;
    let name = demangle::symbol(&symbol.name());
    Some(if offset == 0 { name } else { format!("{name}+{offset}") })
}

/// The first cycle of threads of which each waits, with no deadline, for the next.
pub fn deadlock(stacks: &Stacks<'_>) -> Vec<Blocked> {
    let all: Vec<_> =
        stacks.of_host().filter_map(|stack| blocked(stacks, stack)).filter(|it| !it.has_deadline).collect();
    let by_thread: HashMap<_, _> = all.iter().map(|wait| (wait.thread, wait)).collect();
    let mut walk_of = HashMap::new();
    let next = |wait: &&Blocked| by_thread.get(&wait.holder).copied();
    for (walk, start) in all.iter().enumerate() {
        let repeated = successors(Some(start), next).find(|wait| {
            let is_new = !walk_of.contains_key(&wait.thread);
            walk_of.entry(wait.thread).or_insert(walk);
            !is_new
        });
        if let Some(first) = repeated.filter(|wait| walk_of[&wait.thread] == walk) {
            let rest = successors(next(&first), next).take_while(|wait| wait.thread != first.thread);
            let mut cycle: Vec<_> = [first].into_iter().chain(rest).cloned().collect();
            let oldest = (0..cycle.len()).min_by_key(|&index| cycle[index].thread).unwrap_or(0);
            cycle.rotate_left(oldest);
            return cycle;
        }
    }
    Vec::new()
}
