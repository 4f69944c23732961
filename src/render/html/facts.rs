//! A group's facts, each beside a label. Those of its head are not said again in its body.

use crate::render::verdict::{self, Topic};
use crate::render::{launch, ranks, summary, words};
use crate::shortening::clipped;
use crate::triage::Group;

pub struct Entry {
    /// It is empty where the entry goes on from the one before.
    pub label: &'static str,
    pub class: &'static str,
    pub text: String,
}

/// The launch has an entry of its own, so it need not stand in for a library's kernel.
fn place(group: &Group) -> String {
    let of_kernel = group.example.crash.telling_launch().and_then(|_| words::crash_place(&group.example));
    of_kernel.unwrap_or_else(|| summary::place(group))
}

/// What shows while the group is closed.
pub fn head(group: &Group) -> Vec<Entry> {
    let (report, crash) = (&group.example, &group.example.crash);
    let test = report.process.as_ref().and_then(|process| process.test.as_ref());
    // The others of the group may have run other tests.
    let whose = if group.count > 1 { " (in the example)" } else { "" };
    let (of_place, of_launch) =
        if crash.telling_launch().is_some() { ("place faint", "launch own") } else { ("place", "launch") };
    let entries = [
        ("Where", of_place, Some(place(group))),
        ("Why", "why", verdict::unsaid_why(crash).map(verdict::cause)),
        ("Launched", of_launch, crash.launch.as_ref().map(launch::whence)),
        ("Test", "test", test.map(|test| clipped(test, words::COMMAND_WIDTH) + whose)),
    ];
    entries.into_iter().filter_map(|(label, class, text)| Some(Entry { label, class, text: text? })).collect()
}

pub fn body(group: &Group) -> Vec<Entry> {
    let report = &group.example;
    let has_place = words::crash_place(report).is_some_and(|it| place(group).starts_with(&it));
    let is_settled = verdict::omission(report, true).is_some();
    let mut facts = verdict::facts(report, false);
    // The grounds belong to the cause, which is in the head.
    facts.sort_by_key(|fact| fact.topic != Topic::Ground);
    let of_verdict = facts.into_iter().filter_map(|fact| {
        let (label, class) = match fact.topic {
            Topic::Why | Topic::Launch | Topic::Test => return None,
            Topic::Place if has_place && !verdict::qualifies_place(&report.crash) => return None,
            Topic::Place => ("Stopped", ""),
            Topic::Ground => ("Details", "ground"),
            Topic::Kernel | Topic::Tensors => ("Kernel", ""),
            Topic::Evidence if is_settled => ("Threads", "faint"),
            Topic::Blame | Topic::Evidence => ("Threads", ""),
            Topic::Python => ("Python", ""),
            Topic::Note => ("Note", ""),
            Topic::Candidate => ("Note", "nested"),
        };
        Some(Entry { label, class, text: fact.text })
    });
    let mut entries = Vec::from_iter(of_verdict);
    let odd = group.odd.then_some("most snapshots of this program are somewhere else");
    let notes = odd.into_iter().chain(summary::peer(group)).map(str::to_owned).chain(summary::comparisons(group));
    entries.extend(notes.map(|text| Entry { label: "Note", class: "", text }));
    entries.extend(ranks::long_list(&group.ranks).map(|text| Entry { label: "Group", class: "", text }));
    let label = if group.count > 1 { "Example" } else { "From" };
    entries.push(Entry { label, class: "faint", text: words::title(report) });
    for index in (1..entries.len()).rev() {
        if entries[index].label == entries[index - 1].label {
            entries[index].label = "";
        }
    }
    entries
}
