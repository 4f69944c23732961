//! Where results go, and in which formats.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anstream::AutoStream;
use clap::{Args, ColorChoice, ValueEnum};
use serde::Serialize;

use crate::dump::{elf, unpack};
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    fn of_file(path: &Path) -> Option<Self> {
        match path.extension()?.to_ascii_lowercase().to_str()? {
            "txt" | "log" => Some(Self::Text),
            "json" => Some(Self::Json),
            _ => None,
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The format [default: by the extension of --output, or else text]
    #[arg(long)]
    format: Option<Format>,
    /// Write to FILE instead of standard output; can repeat
    #[arg(long, short, value_name = "FILE")]
    output: Vec<PathBuf>,
    /// When to colour text
    #[arg(long, value_name = "WHEN", default_value_t, num_args = 0..=1, default_missing_value = "always")]
    color: ColorChoice,
}

impl Output {
    /// Each format with its file, or with `None` for standard output.
    fn targets(&self) -> Vec<(Format, Option<&Path>)> {
        if self.output.is_empty() {
            return vec![(self.format.unwrap_or(Format::Text), None)];
        }
        let only = self.format.filter(|_| self.output.len() == 1);
        let format = |path: &Path| only.or_else(|| Format::of_file(path)).or(self.format).unwrap_or(Format::Text);
        self.output.iter().map(|path| (format(path), Some(path.as_path()).filter(|&path| path != "-"))).collect()
    }

    pub fn has(&self, wanted: Format) -> bool {
        self.targets().iter().any(|(format, _)| *format == wanted)
    }

    pub fn write(&self, render: impl Fn(Format) -> String) -> Result<()> {
        for (format, path) in self.targets() {
            let color = match self.color {
                _ if format != Format::Text => anstream::ColorChoice::Always,
                ColorChoice::Always => anstream::ColorChoice::Always,
                ColorChoice::Auto => anstream::ColorChoice::Auto,
                ColorChoice::Never => anstream::ColorChoice::Never,
            };
            let text = render(format);
            match path {
                None => to_standard_output(AutoStream::new(io::stdout().lock(), color).write_all(text.as_bytes()))?,
                Some(path) if unpack::peek(path, 4).is_ok_and(|head| head == elf::MAGIC) => {
                    return Err(Error::in_file(
                        path,
                        "is a dump or a program and is never overwritten; give --output another name",
                    ));
                }
                Some(path) => {
                    let written =
                        fs::File::create(path).and_then(|file| AutoStream::new(file, color).write_all(text.as_bytes()));
                    written.map_err(|error| Error::io(path, &error))?;
                }
            }
        }
        Ok(())
    }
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

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports are plain data") + "\n"
}
