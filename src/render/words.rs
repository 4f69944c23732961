//! The phrases that all formats share. They are plain text, which each format must still escape.

use crate::plural::counted;
use crate::report::{Crash, Form, Frame, FrameKind, Gpu, Place, PythonLink, Register, Report, Role};
use crate::report::{Thread, ThreadRange, Trust, Variable};
use crate::symbols::spelling::{elide_templates, split_outside_brackets};

/// Characters of a function's name.
const NAME_WIDTH: usize = 100;
/// Characters of an argument's value in a frame's line. A longer one is `...`.
const ARGUMENT_WIDTH: usize = 48;
const OWN_ARGUMENTS_WIDTH: usize = 400;
/// Characters of a command line. JSON has all of it.
pub const COMMAND_WIDTH: usize = 1000;
const LISTED_RANGES: usize = 4;

/// Whether a terminal would act on the character, or it would reorder the text.
pub fn acts(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Spells out the characters that act.
pub fn visible(text: &str) -> String {
    let mut output = String::with_capacity(text.len());
    for character in text.chars() {
        if acts(character) { output.extend(character.escape_default()) } else { output.push(character) }
    }
    output
}

/// Cuts text off with an ellipsis.
pub fn clipped(text: &str, width: usize) -> String {
    match text.char_indices().nth(width) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Drops template arguments, innermost first, and then scopes, until a name is short but still recognisable.
pub fn short_name(name: &str) -> String {
    let fits = |name: &String| name.chars().count() <= NAME_WIDTH;
    if fits(&name.to_owned()) {
        return name.to_owned();
    }
    (0..3).rev().map(|levels| elide_templates(name, levels, "<…>")).find(fits).unwrap_or_else(|| {
        let bare = elide_templates(name, 0, "<…>");
        let scopes = split_outside_brackets(&bare, "::");
        let mut tails = (1..scopes.len()).map(|dropped| format!("…::{}", scopes[dropped..].join("::")));
        tails.find(fits).unwrap_or_else(|| clipped(&bare, NAME_WIDTH))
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

fn whereabouts(frame: &Frame) -> String {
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
    let name = function(frame);
    if frame.role == Role::SignalReturn {
        return name;
    }
    if frame.kind == FrameKind::Python {
        return frame_place(frame);
    }
    let guess = match frame.trust {
        Trust::FramePointer => " [guessed: frame pointer]",
        Trust::Scan => " [guessed: stack scan]",
        _ => "",
    };
    let inlined = if frame.inlined { " [inlined]" } else { "" };
    let repeats = frame.repeats.map_or(String::new(), |count| format!(" [repeats {count} times]"));
    format!("{name} ({}){}{inlined}{guess}{}{repeats}", arguments(frame), whereabouts(frame), alternatives(frame))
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
fn listed_arguments(frame: &Frame) -> Vec<(&Variable, String)> {
    let all = frame.variables.iter().filter(|variable| variable.argument && frame.kind != FrameKind::Python);
    let telling = all.filter(|argument| frame.own || argument.form != Form::OptimizedOut);
    let mut room = if frame.own { OWN_ARGUMENTS_WIDTH } else { ARGUMENT_WIDTH + 16 };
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

fn arguments(frame: &Frame) -> String {
    let mut listed: Vec<_> = listed_arguments(frame).into_iter().map(|(_, text)| text).collect();
    let all = frame.variables.iter().filter(|variable| variable.argument).count();
    listed.extend((listed.len() < all).then(|| "…".to_owned()));
    listed.join(", ")
}

/// `name = value`, for each variable that the frame's line does not have whole.
pub fn locals(frame: &Frame) -> impl Iterator<Item = String> {
    let listed = listed_arguments(frame);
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

/// `core.123: ./solver --steps 4 (pid 123, x86-64, 3 threads)`
pub fn title(report: &Report) -> String {
    let threads = report.threads.iter().filter(|thread| !thread.is_gpu()).count() as u64;
    let host = report.process.as_ref().map(|process| {
        let pid = process.pid.map_or(String::new(), |pid| format!("pid {pid}, "));
        let host = process.host.as_ref().map_or(String::new(), |host| format!(" on {host}"));
        let pid = process.rank.map_or(pid.clone(), |rank| format!("rank {rank}{host}, {pid}"));
        let threads = if report.is_bare_death() { String::new() } else { format!(", {}", counted(threads, "thread")) };
        format!("{} ({pid}{}{threads})", clipped(&process.command, COMMAND_WIDTH), process.architecture)
    });
    let device = report.crash.gpu.as_ref().and_then(device);
    let parts: Vec<_> = host.into_iter().chain(device).collect();
    let subject = if parts.is_empty() { "GPU dump".to_owned() } else { parts.join(" on ") };
    if report.dumps.is_empty() { subject } else { format!("{}: {subject}", report.dumps.join(" + ")) }
}

/// `NVIDIA H200 (sm_90), GPU 3 at PCI 9b:00`
fn device(gpu: &Gpu) -> Option<String> {
    let number = gpu.device_index.map(|index| format!(", GPU {index}"));
    let number = number.or(gpu.kfd_id.map(|id| format!(", KFD ID {id}"))).unwrap_or_default();
    let place = gpu.pci_address.as_ref().map_or(String::new(), |address| format!(" at PCI {address}"));
    Some(format!("{}{number}{place}", gpu.device.as_ref()?))
}

/// `5`, or `(5,1,0)` where more than x counts.
fn position([x, y, z]: [u32; 3]) -> String {
    if y == 0 && z == 0 { x.to_string() } else { format!("({x},{y},{z})") }
}

/// `block 2, threads 0-7, 9; blocks 3-5, threads 0-63`
pub fn ranges(ranges: &[ThreadRange]) -> String {
    let listed = |mut items: Vec<String>, separator: &str| {
        if items.len() > LISTED_RANGES {
            items.splice(LISTED_RANGES.., ["…".to_owned()]);
        }
        items.join(separator)
    };
    let span = |first: [u32; 3], last: [u32; 3]| match (first, last) {
        _ if first == last => position(first),
        ([from, 0, 0], [to, 0, 0]) => format!("{from}-{to}"),
        ([x, y, z], _) => format!("({x},{y},{z})-{}", position(last)),
    };
    let of_block = |block: &[ThreadRange]| {
        let noun = if matches!(block, [only] if only.count == 1) { "thread" } else { "threads" };
        (
            block[0].block,
            format!("{noun} {}", listed(block.iter().map(|range| span(range.first, range.last)).collect(), ", ")),
        )
    };
    let blocks: Vec<_> = ranges.chunk_by(|a, b| a.block == b.block).map(of_block).collect();
    let runs = blocks
        .chunk_by(|(a, same), (b, threads)| same == threads && [a[0].wrapping_add(1), a[1], a[2]] == *b)
        .map(|run| {
            format!(
                "{} {}, {}",
                if run.len() == 1 { "block" } else { "blocks" },
                span(run[0].0, run[run.len() - 1].0),
                run[0].1
            )
        });
    listed(runs.collect(), "; ")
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
pub fn thread_heading(crash: &Crash, group: &[&Thread]) -> String {
    const LISTED_THREADS: usize = 8;
    let first = group[0];
    if first.count == 0 {
        return "The thread that faulted (exited)".to_owned();
    }
    if first.is_gpu() {
        let mut facts = Vec::from_iter(first.state.clone());
        let places = if first.ranges.is_empty() { String::new() } else { format!(": {}", ranges(&first.ranges)) };
        facts.extend((first.count > 1).then(|| format!("one of {} with this stack{places}", first.count)));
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

/// One line for each place where the threads that are not shown were, the largest group first.
pub fn other_threads<'a>(threads: impl Iterator<Item = &'a Thread>) -> Vec<String> {
    const LISTED_PLACES: usize = 4;
    let mut places: Vec<(u64, &str, bool, String)> = Vec::new();
    for thread in threads {
        let noun = if thread.is_gpu() { "other GPU thread" } else { "other thread" };
        let own = thread.frames.iter().find(|frame| frame.own);
        let place =
            own.or(thread.frames.last().filter(|_| thread.is_gpu())).map_or("runtime code".to_owned(), marked_place);
        let waits = own.is_some()
            && !thread.is_gpu()
            && thread.frames.iter().take_while(|frame| !frame.own).any(|frame| frame.role == Role::Wait);
        match places.iter_mut().find(|known| (known.1, known.2, &known.3) == (noun, waits, &place)) {
            Some(known) => known.0 += thread.count,
            None => places.push((thread.count, noun, waits, place)),
        }
    }
    places.sort_by_key(|place| std::cmp::Reverse(place.0));
    let elsewhere = places.iter().skip(LISTED_PLACES).map(|place| place.0).sum::<u64>();
    let line = |(count, noun, waits, place): &(u64, &str, bool, String)| {
        let verb = [["are", "is"], ["wait", "waits"]][usize::from(*waits)][usize::from(*count == 1)];
        format!("{} {verb} in {place}", counted(*count, noun))
    };
    places
        .iter()
        .take(LISTED_PLACES)
        .map(line)
        .chain((elsewhere > 0).then(|| format!("{elsewhere} more elsewhere")))
        .collect()
}
