//! Makes lines fit one screen: it wraps sentences, leaves out what is needed least, and says how to get that.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::rc::Rc;

use anstyle::Style;

use super::page::{DIM, PLAIN, Page};
use super::words::visible;

pub const WIDTH: usize = 160;
const HEIGHT: usize = 40;
/// It follows the last line that leaves out frames or threads.
pub const THREADS_FLAG: &str = " (--all-threads)";
/// A line is ended after a comma if that wastes no more than this.
const CLAUSE_SLACK: usize = 24;
/// Lines of one sentence that are worth more than frames and values.
const SENTENCE_LINES: usize = 6;

#[derive(Clone)]
pub struct Line {
    style: Style,
    text: String,
    /// What it stands in for.
    pub omits: Option<Omission>,
}

impl Line {
    pub fn new(style: Style, text: impl Into<String>) -> Self {
        Self { style, text: text.into(), omits: None }
    }

    pub fn omitting(self, omits: Option<Omission>) -> Self {
        Self { omits, ..self }
    }

    pub fn write(&self, page: &mut Page) {
        if self.text.is_empty() { page.gap() } else { page.line(self.style, &self.text) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Omission {
    Evidence,
    Text,
    Warnings,
    Arguments,
    Threads,
    Values,
    Batch,
}

/// How much the reader needs an item.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    /// It is left out even where there is room.
    None,
    Spare,
    Useful,
    Important,
    Essential,
}

/// Lines that are printed or left out together.
#[derive(Clone)]
pub struct Item {
    lines: Vec<Line>,
    pub need: Need,
    /// Among items of one need, the highest rank is left out first. So long lists shrink before short ones.
    rank: usize,
    /// How many frames or threads it stands for.
    count: u64,
    is_left_out: bool,
}

impl Item {
    pub fn new(lines: Vec<Line>, need: Need, rank: usize) -> Self {
        Self { lines, need, rank, count: 1, is_left_out: need == Need::None }
    }

    pub fn left_out(count: u64) -> Self {
        Self::new(Vec::new(), Need::None, 0).counting(count)
    }

    pub fn counting(self, count: u64) -> Self {
        Self { count, ..self }
    }
}

/// A list, in which one marking line takes the place of each run of items that are left out.
#[derive(Clone)]
pub struct Part {
    pub items: Vec<Item>,
    omission: Omission,
    mark: Rc<dyn Fn(u64) -> String>,
}

impl Part {
    pub fn new(
        items: impl IntoIterator<Item = Item>,
        omission: Omission,
        mark: impl Fn(u64) -> String + 'static,
    ) -> Self {
        Self { items: items.into_iter().collect(), omission, mark: Rc::new(mark) }
    }

    pub fn fixed(lines: Vec<Line>) -> Self {
        Self::new([Item::new(lines, Need::Essential, 0)], Omission::Text, |_| String::new())
    }

    /// Starts a new paragraph.
    pub fn gap() -> Self {
        Self::fixed(vec![Line::new(PLAIN, "")])
    }

    fn lines(&self) -> impl Iterator<Item = Line> {
        self.items.chunk_by(|a, b| a.is_left_out && b.is_left_out).flat_map(|run| match run {
            // A mark would save nothing.
            [only] if !only.is_left_out || only.lines.len() == 1 => only.lines.clone(),
            _ => {
                let count = run.iter().fold(0_u64, |sum, item| sum.saturating_add(item.count));
                vec![Line::new(DIM, (self.mark)(count)).omitting(Some(self.omission))]
            }
        })
    }
}

#[derive(Default)]
pub struct Layout {
    pub parts: Vec<Part>,
    /// What no line stands in for.
    pub omissions: Vec<Omission>,
    /// A last paragraph, under the line that says what is left out.
    pub closing: Vec<Part>,
}

impl Layout {
    /// Leaves out items up to that need until the rest fits. The error is what is left if it never does.
    pub fn fitted(mut self, most: Need) -> Result<Self, Self> {
        while self.lines().len() > HEIGHT {
            let items = self.parts.iter_mut().chain(&mut self.closing).flat_map(|part| &mut part.items);
            let candidates = items.filter(|item| !item.is_left_out && item.need <= most);
            match candidates.max_by_key(|item| (Reverse(item.need), item.rank)) {
                Some(item) => item.is_left_out = true,
                None => return Err(self),
            }
        }
        Ok(self)
    }

    pub fn write(&self, page: &mut Page) {
        self.lines().iter().for_each(|line| line.write(page));
    }

    fn lines(&self) -> Vec<Line> {
        let mut lines: Vec<_> = self.parts.iter().flat_map(Part::lines).collect();
        let closing: Vec<_> = self.closing.iter().flat_map(Part::lines).collect();
        if let Some(last) = lines.iter_mut().rfind(|line| line.omits == Some(Omission::Threads)) {
            last.text += THREADS_FLAG;
        }
        let marked = lines.iter().chain(&closing).filter_map(|line| line.omits);
        lines.extend(how_to_get(&marked.chain(self.omissions.iter().copied()).collect()));
        lines.extend([Line::new(PLAIN, "")].into_iter().chain(closing));
        lines.dedup_by(|a, b| a.text.is_empty() && b.text.is_empty());
        lines.pop_if(|line| line.text.is_empty());
        lines
    }
}

/// `Left out: the evidence and some warnings (--explain); some arguments (--locals)`
fn how_to_get(omissions: &BTreeSet<Omission>) -> Option<Line> {
    const FLAGS: [(&str, &[(Omission, &str)]); 3] = [
        (
            "--explain",
            &[
                (Omission::Evidence, "the evidence"),
                (Omission::Text, "some text"),
                (Omission::Warnings, "some warnings"),
            ],
        ),
        ("--locals", &[(Omission::Arguments, "some arguments")]),
        ("--format json", &[(Omission::Batch, "some of the job's facts")]),
    ];
    let clause = |(flag, kinds): &(&str, &[(Omission, &str)])| {
        let names: Vec<_> = kinds.iter().filter(|(kind, _)| omissions.contains(kind)).map(|(_, name)| *name).collect();
        (!names.is_empty()).then(|| format!("{} ({flag})", names.join(" and ")))
    };
    let clauses: Vec<_> = FLAGS.iter().filter_map(clause).collect();
    (!clauses.is_empty()).then(|| Line::new(DIM, format!("Left out: {}", clauses.join("; "))))
}

/// A text whose end gives way where it is too long for the screen.
pub fn sentence(style: Style, start: &str, hanging: &str, text: &str) -> Part {
    let item = |(index, line)| {
        let need = match index {
            0 => Need::Essential,
            1..SENTENCE_LINES => Need::Important,
            _ => Need::Spare,
        };
        Item::new(vec![line], need, index)
    };
    let mut lines = wrapped(style, start, hanging, text);
    let beyond_any_screen = lines.split_off(lines.len().min(HEIGHT));
    let rest = (!beyond_any_screen.is_empty()).then(|| Item::new(beyond_any_screen, Need::Spare, usize::MAX));
    let mark = format!("{hanging}…");
    Part::new(lines.into_iter().enumerate().map(item).chain(rest), Omission::Text, move |_| mark.clone())
}

/// The first line begins with `start`, and the others with `hanging`.
pub fn wrapped(style: Style, start: &str, hanging: &str, text: &str) -> Vec<Line> {
    let (text, mut lines) = (visible(text), Vec::new());
    let (mut start, mut rest) = (start, text.trim_end());
    loop {
        let (line, after) = split_line(rest, WIDTH.saturating_sub(start.chars().count()).max(1));
        lines.push(Line::new(style, format!("{start}{line}")));
        (start, rest) = (hanging, after.trim_start());
        if rest.is_empty() {
            return lines;
        }
    }
}

/// Splits after a clause, or else after a word, or else anywhere.
fn split_line(text: &str, room: usize) -> (&str, &str) {
    let Some((end, next)) = text.char_indices().nth(room) else { return (text, "") };
    let reach = &text[..end + next.len_utf8()];
    let clause = [", ", "; "].iter().filter_map(|mark| reach.rfind(mark)).max().map(|at| at + 1);
    let word = reach.rfind(' ').filter(|&at| at > 0);
    text.split_at(clause.filter(|at| end - at <= CLAUSE_SLACK).or(word).unwrap_or(end))
}

/// A command that can still be pasted: it is broken only outside quotes, with backslashes.
pub fn shell_lines(style: Style, command: &str) -> Vec<Line> {
    let (mut lines, mut rest) = (Vec::new(), command);
    while rest.chars().count() > WIDTH {
        let (mut is_quoted, mut is_escaped, mut breaks) = (false, false, Vec::new());
        for (at, character) in rest.char_indices().take(WIDTH) {
            if at > 0 && !is_quoted && !is_escaped && !rest[..at].ends_with('$') {
                breaks.push(at);
            }
            is_quoted ^= character == '\'' && !is_escaped;
            is_escaped = character == '\\' && !is_quoted && !is_escaped;
        }
        let Some(&at) = breaks.iter().rfind(|&&at| rest[..at].ends_with(' ')).or(breaks.last()) else { break };
        lines.push(Line::new(style, format!("{}\\", &rest[..at])));
        rest = &rest[at..];
    }
    lines.push(Line::new(style, rest));
    lines
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn wrapping_loses_only_spaces() {
        for length in 1..400 {
            let text = format!("{0}, {0} {0};{0}", "×".repeat(length));
            let lines = wrapped(PLAIN, "  ", "    ", &text);
            assert!(lines.iter().all(|line| line.text.chars().count() <= WIDTH), "{length}");
            let joined: String = lines.iter().map(|line| line.text.as_str()).collect();
            assert_eq!(joined.replace(' ', ""), text.replace(' ', ""));
        }
    }

    #[test]
    fn a_broken_command_has_the_same_words() {
        let (long, spaced) = ("x".repeat(400), "a b ".repeat(30));
        let lines = shell_lines(PLAIN, &format!(r"printf '%s\n' {long} '{spaced}'\''s' '{spaced}'"));
        assert!(lines.iter().all(|line| line.text.len() <= WIDTH));
        let script = Vec::from_iter(lines.into_iter().map(|line| line.text)).join("\n");
        let output = Command::new("sh").args(["-c", &script]).output().unwrap();
        assert_eq!(String::from_utf8(output.stdout).unwrap(), format!("{long}\n{spaced}'s\n{spaced}\n"));
    }
}
