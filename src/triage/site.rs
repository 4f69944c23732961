//! What tells two bugs of one signature apart.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::report::signature::{may_hide_other_bugs, wording_of};
use crate::report::{Report, Secrets};

/// A line at which crashes of one signature failed. What is not known is null.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Site {
    /// The source file, as the debug info names it.
    pub file: Option<String>,
    /// The line.
    pub line: Option<u32>,
    /// Whether it is a host's call of Thrust. Only a host core gives that, so it is not compared with a baseline.
    pub inferred: bool,
    /// How far below the start of its function that is. It is compared where a text is missing.
    pub offset: Option<u32>,
    /// What tells that function from others of its name.
    pub function_key: Option<String>,
    /// The line's text, if the source was at hand.
    pub text: Option<String>,
    /// How many earlier lines of its function have the same text.
    pub repeats: u32,
    /// For an exception, a hash of its message's plain words. Numbers, paths and quoted words do not count.
    pub wording: Option<String>,
    /// It is new if its signature is, or if each of the baselines' places for that signature differs in the fields above.
    pub status: Status,
    /// The dumps of one crash there.
    pub dumps: Vec<String>,
}

/// Whether a bug was seen before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The baseline does not have it.
    #[default]
    New,
    /// The baseline has it.
    Known,
}

impl Site {
    /// Only a crash whose signature is no more than a cause and a function has one.
    pub fn of(report: &Report) -> Option<Self> {
        let crash = Some(&report.crash).filter(|crash| may_hide_other_bugs(crash))?;
        let (file, line, start, source) = match (&crash.location, &crash.python) {
            _ if let Some(launch) = crash.telling_launch() => {
                let call = launch.kernel_call();
                (call.file.clone(), call.line, &call.function_start, &launch.source)
            }
            (Some(place), _) => (place.file.clone(), place.line, &place.function_start, &crash.source),
            (None, Some(call)) => (Some(call.file.clone()), call.line, &call.function_start, &call.source),
            (None, None) => return None,
        };
        let quoted =
            source.as_ref().and_then(|excerpt| excerpt.lines.get(line?.checked_sub(excerpt.first_line)? as usize));
        Some(Self {
            file,
            line,
            inferred: crash.telling_launch().is_none() && crash.location.iter().any(|it| it.host_call().is_some()),
            offset: line.zip(start.as_ref()).and_then(|(line, start)| line.checked_sub(start.line)),
            function_key: start.as_ref().map(|start| start.key.clone()),
            text: quoted.map(|text| text.trim().to_owned()),
            repeats: source.as_ref().map_or(0, |excerpt| excerpt.repeats),
            wording: crash.exception.as_ref().and_then(|exception| wording_of(exception.what.as_deref()?)),
            dumps: report.dumps.clone(),
            ..Self::default()
        })
    }

    /// The text without what a formatter or a note changes, and without secrets, which only some reports show.
    pub fn words(&self) -> Option<String> {
        let mut text = self.text.clone()?;
        Secrets::default().mask_code(&mut text);
        let is_python = self.file.as_ref().is_some_and(|file| file.ends_with(".py"));
        Some(before_comment(&text, if is_python { "#" } else { "//" }).split_whitespace().collect())
    }

    pub fn has_sure_line(&self) -> bool {
        self.line.is_some() && !self.inferred
    }

    /// For two builds, between which lines may have moved.
    pub fn is_same_line(&self, other: &Self) -> bool {
        match (self.words().zip(other.words()), self.offset.zip(other.offset)) {
            (Some((a, b)), _) => a == b && (self.repeats == other.repeats || self.position() == other.position()),
            (None, Some((a, b))) => {
                let has_moved = self.function_key == other.function_key && self.position().0 == other.position().0;
                a == b && (has_moved || self.position() == other.position())
            }
            (None, None) => self.position() == other.position(),
        }
    }

    pub fn may_have_same_message(&self, other: &Self) -> bool {
        self.wording.as_ref().zip(other.wording.as_ref()).is_none_or(|(a, b)| a == b)
    }

    /// Machines build in different folders, so only the file's name counts.
    pub fn position(&self) -> (Option<&str>, Option<u32>) {
        (self.file.as_deref().and_then(|file| file.rsplit('/').next()), self.line)
    }

    /// Whether nothing tells the two apart.
    pub fn may_be(&self, other: &Self) -> bool {
        self.may_be_on_line_of(other) && self.may_have_same_message(other)
    }

    pub fn may_be_on_line_of(&self, other: &Self) -> bool {
        self.position() == other.position() && self.words().zip(other.words()).is_none_or(|(a, b)| a == b)
    }
}

/// A mark between quotes starts none.
fn before_comment<'a>(line: &'a str, mark: &str) -> &'a str {
    let is_outside_quotes =
        |code: &&str| ['"', '\''].iter().all(|&quote| code.matches(quote).count().is_multiple_of(2));
    line.match_indices(mark).map(|(at, _)| &line[..at]).find(is_outside_quotes).unwrap_or(line)
}
