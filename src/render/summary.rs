//! A batch for a terminal, and the phrases about groups that all formats share.

use anstyle::{AnsiColor, Style};

use super::detail::Detail;
use super::fitting::{Item, Line, Need, Omission, Part, shell_lines, wrapped};
use super::page::{DIM, HEADING, PLAIN, Page, VERDICT, WARNING};
use super::words;
use super::{ranks, text, verdict};
use crate::plural::counted;
use crate::report::signature::{callee, waits_in, was_interrupted};
use crate::report::{Kind, PythonCall, PythonLink, Worker};
use crate::shortening::clipped;
use crate::triage::{Batch, FileFlags, Group, Novelty, Site, Status};

const VERDICT_WIDTH: usize = 300;
const ODD: Style = AnsiColor::Magenta.on_default().bold();

/// `200 crashes in 8 groups, 2 new; 1 unreadable file`
pub fn headline(batch: &Batch) -> String {
    let count = batch.crashes();
    let mut counts = [0_u64; 3];
    for group in &batch.groups {
        let crash = &group.example.crash;
        let is_hang = crash.cause.as_deref() == Some("timed_out") || crash.why.is_some() && was_interrupted(crash);
        let kind = if is_hang {
            1
        } else if crash.kind == Kind::Snapshot {
            2
        } else {
            0
        };
        counts[kind] = counts[kind].saturating_add(group.count);
    }
    let [crashes, hangs, snapshots] = counts;
    let crashes = (crashes, format!("{crashes} crash{}", if crashes == 1 { "" } else { "es" }));
    let kinds = [crashes, (hangs, counted(hangs, "hang")), (snapshots, counted(snapshots, "snapshot"))];
    let found = match count {
        0 if batch.unreadable.is_empty() && !batch.jobs.is_empty() => "No crashes".to_owned(),
        0 if batch.unreadable.is_empty() => "No dumps found".to_owned(),
        0 => "No readable dumps".to_owned(),
        _ => Vec::from_iter(kinds.into_iter().filter(|(count, _)| *count > 0).map(|(_, text)| text)).join(" and "),
    };
    let groups = (count > 1).then(|| format!(" in {}", counted(batch.groups.len() as u64, "group")));
    let new = batch.baseline.as_ref().filter(|_| count > 0).map(|_| match batch.new_groups() {
        0 if count == 1 => ", known".to_owned(),
        _ if count == 1 => ", new".to_owned(),
        0 => ", none new".to_owned(),
        new => format!(", {new} new"),
    });
    let unreadable = batch.unreadable.len() as u64;
    let unreadable = (unreadable > 0).then(|| format!("; {}", counted(unreadable, "unreadable file")));
    let cancelled = batch.cut_short().count() as u64;
    let cancelled = (cancelled > 0).then(|| format!("; {}", counted(cancelled, "cancelled job")));
    [Some(found), groups, new, unreadable, cancelled].into_iter().flatten().collect()
}

pub fn verdict(group: &Group) -> String {
    clipped(&group.summary, VERDICT_WIDTH)
}

/// The cause of its example.
pub fn why(group: &Group) -> Option<String> {
    verdict::unsaid_why(&group.example.crash).map(verdict::why_line)
}

/// `check_value at solver.cpp:4`
pub fn place(group: &Group) -> String {
    if let Some(process) = group.example.process.as_ref().filter(|_| group.example.is_bare_death()) {
        return clipped(&process.command, words::COMMAND_WIDTH);
    }
    if group.example.worker() == Some(Worker::Idle) && was_interrupted(&group.example.crash) {
        return "idle, waiting to be asked for a batch".to_owned();
    }
    if let Some(launch) = group.example.crash.telling_launch() {
        return super::launch::place(launch.kernel_call());
    }
    let call = group.example.crash.python.as_ref();
    let has_own_place =
        group.example.crash.location.is_some() && call.is_some_and(|call| call.link != PythonLink::MainThread);
    if let Some(call) = call.filter(|call| !has_own_place && call.link != PythonLink::HostAfterLaunch) {
        return verdict::python_place(call) + &python_details(group, call);
    }
    let differing = group.telling_thread().filter(|thread| Some(&thread.id) != group.example.crash.thread.as_ref());
    let frame = differing.and_then(|thread| thread.frames.iter().find(|frame| frame.own).or(thread.frames.last()));
    let place = frame.map(words::marked_place).or_else(|| words::crash_place(&group.example));
    let wait = group.telling_thread().filter(|_| was_interrupted(&group.example.crash)).and_then(waits_in);
    let wait = wait.map_or(String::new(), |frame| format!(", waiting in {}", words::function(frame)));
    let wait = call.filter(|_| was_interrupted(&group.example.crash)).map_or(wait, |call| python_wait(group, call));
    place.unwrap_or_else(|| "unknown place".to_owned()) + &wait + &telling_caller(group)
}

fn telling_caller(group: &Group) -> String {
    let caller = group.telling_thread().zip(group.frame).and_then(|(thread, frame)| thread.frames.get(frame));
    caller.map_or(String::new(), |frame| format!(", under {}", words::marked_place(frame)))
}

fn python_details(group: &Group, call: &PythonCall) -> String {
    if call.link == PythonLink::WorksFor {
        return " (inferred)".to_owned();
    }
    python_wait(group, call) + &telling_caller(group)
}

fn python_wait(group: &Group, call: &PythonCall) -> String {
    let inner = group.example.python_thread().and_then(|thread| thread.frames.get(..call.frame));
    inner.and_then(callee).map_or(String::new(), |name| format!(", in {name}"))
}

/// `odd`, `parent`, `worker`, and `new` or `known` if there is a baseline to make that worth saying.
pub fn marks(batch: &Batch, group: &Group) -> Vec<&'static str> {
    let status = batch.baseline.as_ref().map(|_| if group.status == Status::New { "new" } else { "known" });
    [
        group.odd.then_some("odd"),
        (group.generations > 0).then_some("parent"),
        group.example.worker().map(|_| "worker"),
        status,
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// The command that opens a group's example, ready to paste. It is `None` if that has no dump.
pub fn command(group: &Group) -> Option<String> {
    let differing = group.thread.as_ref().filter(|&thread| Some(thread) != group.example.crash.thread.as_ref());
    show_command(&group.example.dumps, differing, &group.flags)
}

fn show_command(dumps: &[String], thread: Option<&String>, flags: &FileFlags) -> Option<String> {
    let max_unpacked = flags.max_unpacked.map(|bytes| bytes.to_string());
    let single = [("thread", thread), ("exe", flags.exe.as_ref()), ("sysroot", flags.sysroot.as_ref())];
    let given = single.into_iter().chain([("max-unpacked", max_unpacked.as_ref())]);
    let given = given.filter_map(|(flag, value)| Some((flag, value?)));
    let given = given.chain(flags.debug_dirs.iter().map(|folder| ("debug-dir", folder)));
    let given = given.chain(flags.source_dirs.iter().map(|folder| ("source-dir", folder)));
    let given = given.chain(flags.own.iter().map(|package| ("own", package)));
    let words =
        dumps.iter().map(|dump| quoted(dump)).chain(given.map(|(flag, value)| format!("--{flag} {}", quoted(value))));
    (!dumps.is_empty()).then(|| format!("cudacore show {}", Vec::from_iter(words).join(" ")))
}

/// Who its crashes were, why it is new, and where else they failed: one line each.
pub fn remarks(group: &Group) -> Vec<String> {
    remarks_with(group, true)
}

/// A report names its own rank and test, so `names_example` is false beside one.
fn remarks_with(group: &Group, names_example: bool) -> Vec<String> {
    let (crash, process) = (&group.example.crash, group.example.process.as_ref());
    // The sentence under the headline has the ranks of a hang.
    let has_ranks = !group.ranks.is_empty() && !was_interrupted(crash) && (names_example || group.count > 1);
    let ranks = has_ranks.then(|| ranks::list(&group.ranks));
    let test = process.and_then(|process| process.test.as_ref()).filter(|_| names_example && group.count == 1);
    let peer = peer(group).map(str::to_owned);
    let who: Vec<_> = [ranks, test.map(|test| clipped(test, VERDICT_WIDTH)), peer].into_iter().flatten().collect();
    (!who.is_empty()).then(|| who.join("; ")).into_iter().chain(comparisons(group)).collect()
}

pub fn peer(group: &Group) -> Option<&'static str> {
    group
        .example
        .crash
        .may_follow_peer
        .then_some("the communication library gave up, so the cause may lie with another rank")
}

/// Why it is new, and where else its crashes failed.
pub fn comparisons(group: &Group) -> Vec<String> {
    let why = group.new_because.map(|novelty| match novelty {
        Novelty::OtherLine => "new because the baseline has this function failing only at other lines",
        Novelty::PerhapsSourceMissing => {
            "new because the baseline has this function failing at other lines; if the line only moved, pass --source-dir to both runs"
        }
        Novelty::OtherMessage => "new because the baseline has this line throwing only with other messages",
        Novelty::DebugFilesMissing => {
            "new only because its debug files are missing: the baseline has a crash at this instruction; pass --debug-dir"
        }
        Novelty::BaselineLackedDebugFiles => {
            "new only because its debug files were missing for the baseline, which has a crash at this instruction"
        }
        Novelty::PerhapsDebugFilesMissing => "may be new only because its debug files are missing; pass --debug-dir",
    });
    let has_status =
        matches!(group.new_because, Some(Novelty::OtherLine | Novelty::PerhapsSourceMissing | Novelty::OtherMessage));
    let own = Site::of(&group.example);
    let other = |site: &Site| {
        let place = words::file_and_line(site.file.as_deref().unwrap_or_default(), site.line);
        let status =
            [["", ""], [" (known)", " (new)"]][usize::from(has_status)][usize::from(site.status == Status::New)];
        let command = show_command(&site.dumps, None, &group.flags).map(|command| format!(": {command}"));
        let message =
            if own.as_ref().is_some_and(|own| own.may_be_on_line_of(site)) { " with another message" } else { "" };
        format!("also at {place}{message}{status}{}", command.unwrap_or_default())
    };
    why.into_iter().map(str::to_owned).chain(group.other_places().map(other)).collect()
}

fn quoted(word: &str) -> String {
    let word = if word.starts_with('-') && word != "-" { format!("./{word}") } else { word.to_owned() };
    let is_plain = word.chars().all(|character| character.is_alphanumeric() || "_-+.,/:@%=".contains(character));
    if is_plain {
        return word;
    }
    let inside = |character: char| match character {
        '\'' => r"'\''".to_owned(),
        // A byte that is not UTF-8 was lost, and the shell can find it again.
        char::REPLACEMENT_CHARACTER => "'?'".to_owned(),
        _ if words::acts(character) => {
            let bytes: Vec<_> = character.to_string().bytes().map(|byte| format!(r"\x{byte:02x}")).collect();
            format!("'$'{}''", bytes.concat())
        }
        _ => character.to_string(),
    };
    format!("'{}'", word.chars().map(inside).collect::<String>())
}

/// The report of a batch's only group, and under it what a table would add.
pub fn only_group(batch: &Batch, group: &Group, detail: Detail) -> String {
    let status = marks(batch, group).iter().map(|mark| format!(", {mark}")).collect::<String>();
    let signature = match group.count {
        1 if !batch.was_cut_short() => format!("signature {}{status}", group.signature),
        _ => format!("{}; signature {}", headline(batch), group.signature),
    };
    let remarks = ranks::sentence(batch).filter(|_| group.count > 1).into_iter().chain(remarks_with(group, false));
    let remarks = remarks.map(|remark| wrapped(PLAIN, "", "  ", &remark));
    let unreadable = batch.unreadable.iter().map(|file| format!("{}: {}", file.path, file.reason));
    let unreadable = unreadable.map(|file| wrapped(WARNING, "unreadable: ", "  ", &file));
    let list = |items: Vec<Vec<Line>>, noun: &'static str| {
        let items = items.into_iter().enumerate().map(|(index, lines)| Item::new(lines, Need::Important, index));
        Part::new(items, Omission::Batch, move |count| format!("… {}", counted(count, noun)))
    };
    let closing = [
        Part::fixed(wrapped(DIM, "", "  ", &signature)),
        Part::fixed(command(group).map_or(Vec::new(), |command| shell_lines(DIM, &command))),
        list(remarks.collect(), "more remark"),
        list(unreadable.collect(), "more unreadable file"),
    ];
    text::report_between(&words::subject(&group.example), &group.example, &closing, detail)
}

/// Each group takes three lines, and a fourth for its cause, so that no verdict or path has to be cut to fit a column.
pub fn text(batch: &Batch) -> String {
    let mut page = Page::default();
    page.line(HEADING, &headline(batch));
    ranks::sentence(batch).iter().for_each(|sentence| page.line(PLAIN, sentence));
    let marks_of = |group| marks(batch, group).join(", ");
    let widest = batch.groups.iter().map(|group| marks_of(group).len()).max().unwrap_or(0);
    let width = if widest == 0 { 0 } else { widest.max("status".len()) + 2 };
    let start = |count: &str, status: &str| (format!("{count:>5}  "), format!("{status:width$.width$}"));
    for (index, group) in batch.groups.iter().enumerate() {
        page.gap();
        if index == 0 {
            let (count, status) = start("count", "status");
            page.line(DIM, &format!("{count}{status}verdict, place and example"));
        }
        let (mark_style, verdict_style) = match group.status {
            _ if group.odd => (ODD, HEADING),
            Status::New => (VERDICT, HEADING),
            Status::Known => (DIM, PLAIN),
        };
        let (count, status) = start(&group.count.to_string(), &marks_of(group));
        let indent = " ".repeat(count.len() + status.len());
        page.spans(&[(HEADING, &count), (mark_style, &status), (verdict_style, &verdict(group))]);
        page.spans(&[(PLAIN, &format!("{indent}{}", place(group))), (DIM, &format!("  [{}]", group.signature))]);
        let why = why(group).map_or(Vec::new(), |why| wrapped(PLAIN, &indent, &format!("{indent}     "), &why));
        why.iter().for_each(|line| line.write(&mut page));
        // The last note of a crash with no dump says why it has none.
        let example = command(group).or_else(|| group.example.crash.notes.last().cloned());
        example.iter().for_each(|example| page.line(DIM, &format!("{indent}{example}")));
        remarks(group).iter().for_each(|remark| page.line(PLAIN, &format!("{indent}{remark}")));
    }
    page.gap();
    for file in &batch.unreadable {
        page.line(WARNING, &format!("unreadable: {}: {}", file.path, file.reason));
    }
    page.finish()
}
