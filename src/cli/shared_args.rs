//! The flags of every command that reads dumps.

use std::path::PathBuf;

use clap::Args;

use crate::limits;
use crate::postmortem::{Files, View};
use crate::triage::FileFlags;

#[derive(Args)]
#[command(next_help_heading = "Detail")]
pub struct DetailArgs {
    /// Show every thread's stack, and every frame of a long one
    #[arg(long)]
    all_threads: bool,
    /// Show every variable, not only arguments and CUDA values
    #[arg(long)]
    locals: bool,
    /// Show the registers of the innermost frame, or of --frame
    #[arg(long)]
    registers: bool,
    /// Print at most N elements of each array, string or container; 0 is the most, ten million
    #[arg(long, value_name = "N", default_value_t = limits::ELEMENTS)]
    max_elements: usize,
    /// Do not mask passwords, tokens and keys
    #[arg(long)]
    show_secrets: bool,
}

impl DetailArgs {
    pub fn view(&self) -> View {
        let max_elements =
            if self.max_elements == 0 { limits::MOST_ELEMENTS } else { self.max_elements.min(limits::MOST_ELEMENTS) };
        View {
            all_threads: self.all_threads,
            locals: self.locals,
            registers: self.registers,
            max_elements,
            show_secrets: self.show_secrets,
            ..View::default()
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Finding files")]
pub struct FileArgs {
    /// The program that crashed, if it is not at its own path or beside the dump
    #[arg(long, value_name = "FILE")]
    exe: Option<PathBuf>,
    /// The folder that stands for the crashed machine's /
    #[arg(long, value_name = "DIR")]
    sysroot: Option<PathBuf>,
    /// A folder with debug files, libraries or a .build-id tree; can repeat
    #[arg(long, value_name = "DIR")]
    debug_dir: Vec<PathBuf>,
    /// A folder with the source files; can repeat
    #[arg(long, value_name = "DIR")]
    source_dir: Vec<PathBuf>,
    /// An installed package that counts as your own code, by its folder or its name; can repeat
    #[arg(long, value_name = "PATH")]
    own: Vec<PathBuf>,
    /// Refuse a compressed dump that unpacks to more than SIZE, such as 500M or 2T [default: 256G]
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    max_unpacked: Option<u64>,
}

impl FileArgs {
    pub fn files(&self) -> Files {
        Files {
            exe: self.exe.clone(),
            sysroot: self.sysroot.clone(),
            debug_dirs: self.debug_dir.clone(),
            source_dirs: self.source_dir.clone(),
            own: self.own.clone(),
            max_unpacked: self.max_unpacked.unwrap_or(limits::UNPACKED_SIZE),
        }
    }

    pub fn flags(&self) -> FileFlags {
        let text = |path: &PathBuf| path.display().to_string();
        FileFlags {
            exe: self.exe.as_ref().map(text),
            sysroot: self.sysroot.as_ref().map(text),
            debug_dirs: self.debug_dir.iter().map(text).collect(),
            source_dirs: self.source_dir.iter().map(text).collect(),
            own: self.own.iter().map(text).collect(),
            max_unpacked: self.max_unpacked,
        }
    }
}

pub fn byte_count(text: &str) -> Result<u64, String> {
    parse_size::Config::new().with_binary().parse_size(text).map_err(|_| "give a size such as 500M or 2T".to_owned())
}
