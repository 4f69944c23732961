//! What a blocked thread waits for.

use crate::diagnose::{Awaited, Blocked};
use crate::report::{Certainty, Resource, WaitsFor, Why};

/// Threads of a cycle that the sentence names.
const LISTED: usize = 4;

pub fn waits_for(blocked: &Blocked) -> WaitsFor {
    let (kind, address, name) = match &blocked.on {
        Awaited::Mutex(address, name) => (Resource::Mutex, Some(address.to_string()), name.clone()),
        Awaited::Gil => (Resource::Gil, None, None),
        Awaited::Join => (Resource::Join, None, None),
    };
    WaitsFor { kind, address, name, holder: blocked.holder.to_string(), text: wait(blocked) }
}

fn wait(Blocked { thread, on, holder, .. }: &Blocked) -> String {
    let what = match on {
        Awaited::Mutex(_, Some(name)) => format!("the mutex {name}"),
        Awaited::Mutex(address, None) => format!("the mutex at {address}"),
        Awaited::Gil => "the GIL".to_owned(),
        Awaited::Join => return format!("waits for thread {holder} to end"),
    };
    let held = if thread == holder { "it holds itself".to_owned() } else { format!("thread {holder} holds") };
    format!("waits for {what}, which {held}")
}

pub fn deadlock(cycle: &[Blocked]) -> Option<Why> {
    let waits = cycle.iter().take(LISTED).map(|blocked| format!("thread {} {}", blocked.thread, wait(blocked)));
    let rest = (cycle.len() > LISTED).then(|| format!("and so on through {} threads", cycle.len()));
    let text = format!("deadlock: {}", Vec::from_iter(waits.chain(rest)).join("; "));
    (!cycle.is_empty()).then(|| Why {
        code: "deadlock".to_owned(),
        text,
        certainty: Certainty::Proven,
        details: Vec::new(),
    })
}
