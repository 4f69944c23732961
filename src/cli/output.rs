//! Where results go, and in which formats.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use anstream::adapter::strip_str;
use anstream::stream::RawStream;
use clap::{Args, ColorChoice, ValueEnum};

use super::report_file::ReportFile;
use crate::dump::{elf, unpack};
use crate::error::{Error, Result};
use crate::triage::{is_named_like_dump, is_saved_report_in};

/// The formats of one crash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Markdown,
}

/// The formats of many.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum BatchFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Junit,
    Html,
}

/// A command's formats. The default is its text.
pub trait Formats: ValueEnum + Copy + Default + PartialEq + Send + Sync + 'static {}
impl Formats for Format {}
impl Formats for BatchFormat {}

fn format_of_file(path: &Path) -> Option<&'static str> {
    match path.extension()?.to_ascii_lowercase().to_str()? {
        "txt" | "log" => Some("text"),
        "json" => Some("json"),
        "md" | "markdown" => Some("markdown"),
        "xml" | "junit" => Some("junit"),
        "html" | "htm" => Some("html"),
        _ => None,
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output<F: Formats> {
    /// The format [default: by the extension of --output, or else text]
    #[arg(long, value_enum)]
    format: Option<F>,
    /// Write to FILE, or with `-` to standard output; can repeat
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// When to colour text
    #[arg(long, value_name = "WHEN", default_value_t, num_args = 0..=1, default_missing_value = "always")]
    color: ColorChoice,
}

impl<F: Formats> Output<F> {
    pub fn files(&self) -> &[PathBuf] {
        &self.output
    }

    /// Each format with its file, or with `None` for standard output.
    fn targets(&self) -> Result<Vec<(F, Option<&Path>)>> {
        if self.output.is_empty() {
            return Ok(vec![(self.format.unwrap_or_default(), None)]);
        }
        let format = |path: &Path| match format_of_file(path) {
            Some(name) if self.format.is_none() || self.output.len() > 1 => F::from_str(name, false)
                .map_err(|_| Error::in_file(path, format!("only `batch` and `run` write {name}; use .md or .json"))),
            _ => Ok(self.format.unwrap_or_default()),
        };
        self.output.iter().map(|path| Ok((format(path)?, Some(path.as_path()).filter(|&path| path != "-")))).collect()
    }

    pub fn has(&self, wanted: F) -> bool {
        self.targets().is_ok_and(|targets| targets.iter().any(|(format, _)| *format == wanted))
    }

    fn paths(&self) -> impl Iterator<Item = &Path> {
        self.output.iter().map(PathBuf::as_path).filter(|&path| path != "-")
    }

    /// Does the work that the outputs are made from. A file that must not or cannot be written is refused before any
    /// time is spent on it, and if the work fails, no old report is left to pass for its result.
    ///
    /// `inputs` are files, and folders that will be searched.
    pub fn guard<T>(&self, inputs: &[PathBuf], work: impl FnOnce() -> Result<T>) -> Result<T> {
        let checked = self.targets().and_then(|_| self.paths().try_for_each(|path| check(path, inputs).map(drop)));
        self.or_remove_stale(inputs, checked.and_then(|()| work()))
    }

    pub fn or_remove_stale<T>(&self, inputs: &[PathBuf], outcome: Result<T>) -> Result<T> {
        outcome.map_err(|error| {
            let results = self.paths().filter(|path| !is_saved_report_in(path, inputs));
            let removed = results.filter(|path| check(path, inputs).is_ok_and(|file| file.remove_stale()));
            match Vec::from_iter(removed.map(|path| path.display().to_string())).join(", ") {
                names if names.is_empty() => error,
                names => Error::new(format!("{error} (the old report was removed: {names})")),
            }
        })
    }

    /// One output that fails does not cost the others.
    pub fn write(&self, render: impl Fn(F) -> String) -> Result<()> {
        let write = |(format, path): (F, Option<&Path>)| {
            let (text, color) = (render(format), self.color_of(format));
            let Some(path) = path else { return to_standard_output(write_whole(io::stdout(), color, &text)) };
            // The job that ran meanwhile may have made a file of that name.
            let file = ReportFile::at(path)?;
            match file.device() {
                Some(device) => {
                    device.and_then(|it| write_whole(it, color, &text)).map_err(|why| Error::io(path, &why))
                }
                None if color == anstream::ColorChoice::Always => file.write(&text),
                None => file.write(&strip_str(&text).to_string()),
            }
        };
        let outcomes: Vec<_> = self.targets()?.into_iter().map(write).collect();
        outcomes.into_iter().collect()
    }

    /// Leaves standard output to another program, unless `--output -` asks for it.
    pub fn write_aside(&self, render: impl Fn(F) -> String) -> Result<()> {
        if !self.output.is_empty() {
            return self.write(render);
        }
        let format = self.format.unwrap_or_default();
        drop(write_whole(io::stderr(), self.color_of(format), &render(format)));
        Ok(())
    }

    pub fn write_to_standard_error(&self, text: &str) {
        drop(write_whole(io::stderr(), self.color_of(F::default()), text));
    }

    fn color_of(&self, format: F) -> anstream::ColorChoice {
        match self.color {
            // Only text has styles, so the others pass through as they are.
            _ if format != F::default() => anstream::ColorChoice::Always,
            ColorChoice::Always => anstream::ColorChoice::Always,
            ColorChoice::Auto => anstream::ColorChoice::Auto,
            ColorChoice::Never => anstream::ColorChoice::Never,
        }
    }
}

fn check<'a>(path: &'a Path, inputs: &[PathBuf]) -> Result<ReportFile<'a>> {
    let refuse = |what| Err(Error::in_file(path, format!("is {what}; give --output another name")));
    let has_dumps_name = path.is_file() && is_named_like_dump(path);
    if has_dumps_name || unpack::peek(path, 4).is_ok_and(|head| head == elf::MAGIC) {
        return refuse("a dump or a program and is never overwritten");
    }
    if identity(path).is_some_and(|file| inputs.iter().any(|input| identity(input) == Some(file))) {
        return refuse("an input and is never overwritten");
    }
    ReportFile::at(path)
}

/// One write, so that the reports of jobs that share a log do not interleave.
fn write_whole(mut stream: impl RawStream, color: anstream::ColorChoice, text: &str) -> io::Result<()> {
    let color = if color == anstream::ColorChoice::Auto { AutoStream::choice(&stream) } else { color };
    match color {
        anstream::ColorChoice::Never => stream.write_all(strip_str(text).to_string().as_bytes()),
        _ => stream.write_all(text.as_bytes()),
    }
}

/// The same for every name of one regular file.
fn identity(path: &Path) -> Option<(u64, u64)> {
    let file = fs::metadata(if path == "-" { Path::new("/dev/stdin") } else { path }).ok()?;
    file.is_file().then(|| (file.dev(), file.ino()))
}

/// A reader that has seen enough is no error.
pub fn to_standard_output(outcome: io::Result<()>) -> Result<()> {
    match outcome.and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::new(format!("cannot write the output: {error}")))
        }
        _ => Ok(()),
    }
}
