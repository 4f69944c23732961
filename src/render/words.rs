//! The phrases that all formats share. They are plain text, which each format must still escape.

use super::thread_ranges;
use crate::plural::counted;
use crate::report::{Crash, Form, FoundValue, Frame, FrameKind, Gpu, Kind, Place, PythonLink, Register, Report, Role};
use crate::report::{Thread, Trust, Variable};
use crate::shortening::clipped;
use crate::symbols::spelling::{elide_templates, split_outside_brackets};

/// Characters of a function's name.
const NAME_WIDTH: usize = 100;
/// Characters of an argument's value in a frame's line. A longer one is `...`.
const ARGUMENT_WIDTH: usize = 48;
const OWN_ARGUMENTS_WIDTH: usize = 400;
/// Characters of a command line. JSON has all of it.
pub const COMMAND_WIDTH: usize = 1000;

/// Whether a terminal would act on the character, or it would reorder the text.
pub fn acts(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that act.
pub fn visible(text: &str) -> String {
    with_escapes(text.to_owned(), acts, |character| character.escape_default().to_string())
}

pub fn with_escapes(text: String, needs_escape: impl Fn(char) -> bool, escape: impl Fn(char) -> String) -> String {
    if !text.contains(&needs_escape) {
        return text;
    }
    let mut output = String::with_capacity(text.len());
    for character in text.chars() {
        if needs_escape(character) { output += &escape(character) } else { output.push(character) }
    }
    output
}

/// Drops template arguments, innermost first, and then scopes, until a name is short but still recognisable.
pub fn short_name(name: &str) -> String {
    name_within(name, NAME_WIDTH)
}

pub fn name_within(name: &str, width: usize) -> String {
    let fits = |name: &String| name.chars().count() <= width;
    if fits(&name.to_owned()) {
        return name.to_owned();
    }
    (0..3).rev().map(|levels| elide_templates(name, levels, "<…>")).find(fits).unwrap_or_else(|| {
        let bare = elide_templates(name, 0, "<…>");
        let scopes = split_outside_brackets(&bare, "::");
        let mut tails = (1..scopes.len()).map(|dropped| format!("…::{}", scopes[dropped..].join("::")));
        tails.find(fits).unwrap_or_else(|| clipped(&bare, width))
    })
}

/// `solver.cpp:4`
pub fn file_and_line(file: &str, line: Option<u32>) -> String {
    let name = file.rsplit('/').next().unwrap_or(file);
    line.map_or_else(|| name.to_owned(), |line| format!("{name}:{line}"))
}

/// `check_value at solver.cpp:4`, or as much of that as is known.
pub fn frame_place(frame: &Frame) -> String {
    format!("{}{}", function(frame), whereabouts(frame))
}

/// The same, for a frame that is named apart from its stack and that stack's warnings.
pub fn marked_place(frame: &Frame) -> String {
    format!("{}{}{}", frame_place(frame), if frame.trust.is_guess() { " [guessed]" } else { "" }, alternatives(frame))
}

pub fn function(frame: &Frame) -> String {
    match frame.qualified_name.as_ref().or(frame.function.as_ref()) {
        Some(message) if frame.role == Role::TrapMessage => message.clone(),
        Some(name) => short_name(name),
        None => "??".to_owned(),
    }
}

/// ` at solver.cpp:4`
pub fn whereabouts(frame: &Frame) -> String {
    match (&frame.file, &frame.module, &frame.offset) {
        (Some(file), ..) => format!(" at {}", file_and_line(file, frame.line)),
        // A cubin has no name of its own, and the offset finds the instruction in nvdisasm's listing.
        (None, Some(module), Some(offset)) if module.ends_with(".cubin") => format!(" at offset {offset}"),
        (None, Some(module), _) if frame.function.is_some() => format!(" in {module}"),
        (None, Some(module), Some(offset)) => format!(" in {module}+{offset}"),
        _ => format!(" at {}", frame.pc),
    }
}

fn fits_frame_line(argument: &Variable) -> bool {
    argument.value.chars().count() <= ARGUMENT_WIDTH
}

/// `check_value (value=-1) at solver.cpp:4 [inlined]`
pub fn frame_line(frame: &Frame) -> String {
    match frame.role {
        Role::SignalReturn => function(frame),
        _ if frame.kind == FrameKind::Python => frame_place(frame),
        _ => format!("{} ({}){}", function(frame), arguments(frame, frame.own).join(", "), frame_end(frame)),
    }
}

/// What follows a native frame's arguments: its place and its marks.
pub fn frame_end(frame: &Frame) -> String {
    let guess = match frame.trust {
        Trust::FramePointer => " [guessed: frame pointer]",
        Trust::Scan => " [guessed: stack scan]",
        _ => "",
    };
    let inlined = if frame.inlined { " [inlined]" } else { "" };
    let repeats = frame.repeats.map_or(String::new(), |count| format!(" [repeats {count} times]"));
    format!("{}{inlined}{guess}{}{repeats}", whereabouts(frame), alternatives(frame))
}

/// ` [or twin]`, for a function that may be another with the same code.
fn alternatives(frame: &Frame) -> String {
    match &frame.alternatives[..] {
        [] => String::new(),
        [only] => format!(" [or {}]", short_name(only)),
        [first, ..] => format!(" [or {}, …]", short_name(first)),
    }
}

/// As many as fit, each with its text there. Other people's functions have many arguments, and few that matter.
fn listed_arguments(frame: &Frame, all_matter: bool) -> Vec<(&Variable, String)> {
    let all = frame.variables.iter().filter(|variable| variable.argument && frame.kind != FrameKind::Python);
    let telling = all.filter(|argument| all_matter || argument.form != Form::OptimizedOut);
    let mut room = if all_matter { OWN_ARGUMENTS_WIDTH } else { ARGUMENT_WIDTH + 16 };
    let fitting = telling.map_while(|argument| {
        // A string is worth its start, and so is the reason why a value is missing.
        let has_text = fits_frame_line(argument) || matches!(argument.form, Form::String | Form::Missing);
        let value = if has_text { clipped(&argument.value, ARGUMENT_WIDTH) } else { "...".to_owned() };
        let text = format!("{}={value}", argument.name);
        room = room.checked_sub(text.len())?;
        Some((argument, text))
    });
    fitting.collect()
}

/// Each as `name=value`, and `…` for those that find no room.
pub fn arguments(frame: &Frame, all_matter: bool) -> Vec<String> {
    let mut listed: Vec<_> = listed_arguments(frame, all_matter).into_iter().map(|(_, text)| text).collect();
    let all = frame.variables.iter().filter(|variable| variable.argument).count();
    listed.extend((listed.len() < all).then(|| "…".to_owned()));
    listed
}

/// `name = value`, for each variable that the frame's line does not have whole.
pub fn locals(frame: &Frame) -> impl Iterator<Item = String> {
    let listed = listed_arguments(frame, frame.own);
    let is_whole_there = move |variable| {
        fits_frame_line(variable) && listed.iter().any(|&(argument, _)| std::ptr::eq(argument, variable))
    };
    let rest = frame.variables.iter().filter(move |&variable| !is_whole_there(variable));
    rest.map(|variable| format!("{} = {}", variable.name, variable.value))
}

pub fn registers(frame: &Frame, per_line: usize) -> impl Iterator<Item = String> {
    let cell = |register: &Register| format!("{:<4} {:<20}", register.name, register.value);
    frame.registers.chunks(per_line).map(move |row| row.iter().map(cell).collect())
}

pub fn frame_number(value: &FoundValue) -> String {
    value.frame.map_or("-".to_owned(), |frame| format!("#{frame}"))
}

/// Where the crash is: the program's innermost own frame, or else the innermost of all.
pub fn crash_place(report: &Report) -> Option<String> {
    let location = report.crash.location.as_ref();
    let Some(thread) = report.blamed() else {
        let Place { function, file, line, .. } = location?;
        return Some(format!(
            "{} at {}",
            function.as_deref().unwrap_or("a kernel"),
            file_and_line(file.as_ref()?, *line)
        ));
    };
    if let Some(place) = location.and_then(library_place) {
        return Some(place);
    }
    let frame = thread.frames.get(location.map_or(0, |place| place.frame))?;
    let place = match report.crash.stated_place().filter(|_| frame.file.is_none()) {
        Some((file, line)) => format!("{} at {}", function(frame), file_and_line(file, line)),
        None => frame_place(frame),
    };
    let mark = |applies: bool, text: &'static str| if applies { text } else { "" };
    let is_merged = |code: &String| matches!(code.as_str(), "merged_calls" | "merged_asserts");
    Some(format!(
        "{}{place}{}{}{}",
        mark(location.is_some_and(|place| place.calls_unknown_code), "unknown code, called from "),
        mark(location.is_some_and(|place| place.guessed), " [guessed]"),
        alternatives(frame),
        mark(report.crash.note_codes.iter().any(is_merged), " [line in doubt]"),
    ))
}

/// `main at sort.cu:9, in its call of thrust::sort (inferred)`, or else the algorithm whose kernel failed.
fn library_place(place: &Place) -> Option<String> {
    let kernel = place.library_kernel.as_ref()?;
    let at = place.file.as_ref().map_or(String::new(), |file| format!(" at {}", file_and_line(file, place.line)));
    let function = place.function.as_deref().map_or("??".to_owned(), short_name);
    if let Some(call) = &kernel.call {
        let guessed = if place.guessed { " [guessed]" } else { "" };
        return Some(format!("{function}{at}{guessed}, in its call of {} (inferred)", short_name(&call.function)));
    }
    let launchers = kernel.launchers.join(" and ");
    let launchers = if launchers.is_empty() { launchers } else { format!(" (behind {launchers}, among others)") };
    let whose = if at.is_empty() { "which is the library's code" } else { "which is the library's line" };
    Some(format!("{}{launchers}{at}, {whose}", kernel.algorithm.as_deref().map_or(function, short_name)))
}

/// `core.123: ./solver --steps 4 (pid 123, x86-64, 3 threads)`
pub fn title(report: &Report) -> String {
    if report.dumps.is_empty() { subject(report) } else { format!("{}: {}", report.dumps.join(" + "), subject(report)) }
}

/// The process and its GPU.
pub fn subject(report: &Report) -> String {
    let threads = report.threads.iter().filter(|thread| !thread.is_gpu()).count() as u64;
    let host = report.process.as_ref().map(|process| {
        let pid = process.pid.map_or(String::new(), |pid| format!("pid {pid}, "));
        let host = process.host.as_ref().map_or(String::new(), |host| format!(" on {host}"));
        let pid = process.rank.map_or(pid.clone(), |rank| format!("rank {rank}{host}, {pid}"));
        let of = if process.rank.is_some() { " of" } else { "," };
        let pid = process.worker.map_or(pid.clone(), |_| format!("DataLoader worker{of} {pid}"));
        let threads = if report.is_bare_death() { String::new() } else { format!(", {}", counted(threads, "thread")) };
        format!("{} ({pid}{}{threads})", clipped(&process.command, COMMAND_WIDTH), process.architecture)
    });
    let device = report.crash.gpu.as_ref().and_then(device);
    let parts: Vec<_> = host.into_iter().chain(device).collect();
    if parts.is_empty() { "GPU dump".to_owned() } else { parts.join(" on ") }
}

/// `NVIDIA H200 (sm_90), GPU 3 at PCI 9b:00`
fn device(gpu: &Gpu) -> Option<String> {
    let number = gpu.device_index.map(|index| format!(", GPU {index}"));
    let number = number.or(gpu.kfd_id.map(|id| format!(", KFD ID {id}"))).unwrap_or_default();
    let place = gpu.pci_address.as_ref().map_or(String::new(), |address| format!(" at PCI {address}"));
    Some(format!("{}{number}{place}", gpu.device.as_ref()?))
}

/// Threads with the same stack, in the order of the first of each.
pub fn by_stack<'a>(threads: impl Iterator<Item = &'a Thread>) -> Vec<Vec<&'a Thread>> {
    let mut groups: Vec<Vec<&Thread>> = Vec::new();
    let mut positions = std::collections::HashMap::new();
    for thread in threads {
        let stack: Vec<_> = thread.frames.iter().map(|frame| (&frame.pc, &frame.file, frame.line)).collect();
        let awaited = thread.waits_for.as_ref().map(|wait| &wait.text);
        let position =
            *positions.entry((stack, awaited, thread.is_gpu().then_some(&thread.id))).or_insert(groups.len());
        groups.resize(groups.len().max(position + 1), Vec::new());
        groups[position].push(thread);
    }
    groups
}

/// `Thread 123`, or `Threads 124, 125 (the values are thread 124's)`
pub fn thread_heading(crash: &Crash, group: &[&Thread], is_brief: bool) -> String {
    const LISTED_THREADS: usize = 8;
    let first = group[0];
    if first.count == 0 {
        return "The thread that faulted (exited)".to_owned();
    }
    if first.is_gpu() {
        let mut facts = Vec::from_iter(first.state.clone());
        facts.extend(company(crash, first, is_brief));
        return format!(
            "Thread {}{}",
            first.id,
            if facts.is_empty() { String::new() } else { format!(" ({})", facts.join("; ")) }
        );
    }
    let works_for =
        crash.python.as_ref().is_some_and(|call| call.link == PythonLink::WorksFor && call.thread == first.id);
    let inside = match &first.waits_for {
        Some(wait) => format!(" ({})", wait.text),
        _ if crash.host_threads.contains(&first.id) => " (host, inside a GPU call; inferred)".to_owned(),
        _ if works_for => " (gave it the work; inferred)".to_owned(),
        _ => String::new(),
    };
    let ids: Vec<_> = group.iter().take(LISTED_THREADS).map(|thread| thread.id.as_str()).collect();
    match group.len() {
        1 => format!("Thread {}{inside}", first.id),
        count => {
            let more = if count > LISTED_THREADS { ", …" } else { "" };
            format!("{count} threads: {}{more}{inside} (values from {})", ids.join(", "), first.id)
        }
    }
}

/// The GPU threads that one stands for. With `is_brief`, those that the verdict has named are not named again.
fn company(crash: &Crash, thread: &Thread, is_brief: bool) -> Option<String> {
    let count = Some(thread.count).filter(|&count| count > 1)?;
    let gpu = crash.gpu.as_ref().filter(|_| is_brief && Some(&thread.id) == crash.thread.as_ref());
    let gpu = gpu.filter(|_| crash.kind != Kind::Snapshot || crash.why.is_some());
    let named = gpu.map_or(&[][..], |gpu| if gpu.guilty.is_empty() { &gpu.suspects } else { &gpu.guilty });
    let is_whole = thread_ranges::total(&thread.ranges) == count;
    let places = match &thread.ranges[..] {
        _ if thread_ranges::total(named) == count => return None,
        [] => None,
        ranges if is_brief => thread_ranges::brief(ranges).filter(|_| is_whole && named.is_empty()),
        ranges => Some(thread_ranges::list(ranges)),
    };
    Some(format!("one of {count} with this stack{}", places.map_or(String::new(), |places| format!(": {places}"))))
}

/// For each place where the threads that are not shown were, their number and a sentence. The largest group is first.
pub fn other_threads(crash: &Crash, threads: &[&Thread]) -> Vec<(u64, String)> {
    let kernel = crash.gpu.as_ref().and_then(|gpu| gpu.kernel.as_ref());
    let mut places: Vec<(u64, &str, bool, String)> = Vec::new();
    for thread in threads {
        let noun = if thread.is_gpu() { "other GPU thread" } else { "other thread" };
        let own = thread.frames.iter().find(|frame| frame.own);
        let place = match own.or(thread.frames.last().filter(|_| thread.is_gpu())) {
            Some(frame) if thread.is_gpu() && kernel.is_some() && frame.function.as_ref() == kernel => {
                format!("the kernel{}", whereabouts(frame))
            }
            Some(frame) => marked_place(frame),
            None => "runtime code".to_owned(),
        };
        let waits = own.is_some()
            && !thread.is_gpu()
            && thread.frames.iter().take_while(|frame| !frame.own).any(|frame| frame.role == Role::Wait);
        match places.iter_mut().find(|known| (known.1, known.2, &known.3) == (noun, waits, &place)) {
            Some(known) => known.0 = known.0.saturating_add(thread.count),
            None => places.push((thread.count, noun, waits, place)),
        }
    }
    places.sort_by_key(|place| std::cmp::Reverse(place.0));
    let line = |(count, noun, waits, place): (u64, &str, bool, String)| {
        let verb = [["are", "is"], ["wait", "waits"]][usize::from(waits)][usize::from(count == 1)];
        (count, format!("{} {verb} in {place}", counted(count, noun)))
    };
    places.into_iter().map(line).collect()
}
