//! The command line.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ContextKind;
use clap::{Args, ColorChoice, Parser, Subcommand};

use super::batch::BatchArgs;
use super::output::{Format, Output};
use super::run::RunArgs;
use super::shared_args::{DetailArgs, FileArgs};
use crate::postmortem::View;

/// Says what crashed, where, and with which values: for Linux cores and NVIDIA and AMD GPU dumps.
///
/// It reads the dump and the program's debug info directly, with no debugger, Python or GPU.
#[derive(Parser)]
#[command(
    name = "cudacore",
    version,
    max_term_width = 100,
    args_override_self = true,
    after_help = "\
Examples:
  cudacore show core.123                    The verdict, the stack and the CUDA values
  cudacore show core.123 gpu.nvcudmp        One crash from its host core and its GPU dump
  cudacore print core.123 'job.inputs[2]'   The value of an expression
  cudacore batch dumps/                     Many dumps, grouped by cause
  cudacore run -- pytest tests/             Run with dumps on, then report on them

Exit status: 0 a report was made, 1 --fail-on matched, 2 wrong usage or unreadable input."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// `--color` may stand alone, so a word after it that is none of its values is the next argument.
    pub fn from_command_line() -> Self {
        let mut words: Vec<_> = env::args_os().collect();
        loop {
            let error = match Self::try_parse_from(&words) {
                Ok(cli) => return cli,
                Err(error) => error,
            };
            // Only after a refusal, since the words may be those of `run`'s command.
            let is_about_color =
                error.get(ContextKind::InvalidArg).is_some_and(|flag| flag.to_string().starts_with("--color"));
            let is_value = |word: &OsString| word.to_str().is_some_and(|word| word.parse::<ColorChoice>().is_ok());
            match words.windows(2).position(|pair| pair[0] == "--color" && !is_value(&pair[1])) {
                Some(flag) if is_about_color => words[flag] = "--color=always".into(),
                _ => error.exit(),
            }
        }
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Report one crash
    #[command(after_help = "\
Examples:
  cudacore show core.123
  cudacore show core.123.zst --exe build/solver --sysroot image/
  cudacore show gpu.nvcudmp --thread gpu:2,0,0/5,0,0 --locals
  cudacore show gpu.nvcudmp --disassemble --save-code kernel.cubin
  cudacore show core.123 --output crash.json --output crash.md")]
    Show(Show),
    /// Print C++ expressions, as GDB would
    #[command(
        override_usage = "cudacore print [OPTIONS] <DUMP> [DUMP2] <EXPR>...",
        after_help = "\
Examples:
  cudacore print core.123 weights 'n * sizeof(float)' '/x flags'
  cudacore print core.123 'job->inputs[2]' --thread 124 --frame 3
  cudacore print core.123 'ptype/o Job'
  cudacore print gpu.nvcudmp '*(__half *)param0@16' '$R4'
  cudacore print gpu.nvcudmp 'param1[threadIdx.x] > 1000' --thread gpu:2/0-31

With a range in --thread, or with --all-threads, each distinct value gets a row with its threads.
An expression that starts with a minus goes after `--`."
    )]
    Print(Print),
    /// List every CUDA-typed value: all threads, globals, thread-locals and members
    #[command(after_help = "\
Examples:
  cudacore vars core.123
  cudacore vars core.123 --type event --format json")]
    Vars(Vars),
    /// Group many dumps or saved JSON reports by cause
    #[command(after_help = "\
Examples:
  cudacore batch dumps/
  cudacore batch dumps/ --baseline main.json --fail-on new
  cudacore batch node*/report.json --output crashes.html --output crashes.xml")]
    Batch(BatchArgs),
    /// Run a program with dumps switched on, then report on what it left
    #[command(after_help = "\
Examples:
  cudacore run -- ./solver --steps 4
  cudacore run --dump-dir dumps --timeout 30m --output crashes.md -- pytest tests/

The report goes to standard error unless --output is given.
Exit status: the command's, or 128 + its signal; 124 on time-out; 1 if it succeeded and --fail-on matched.")]
    Run(RunArgs),
    /// Write a completion script for a shell
    #[command(
        after_help = "Example:\n  cudacore completions bash > ~/.local/share/bash-completion/completions/cudacore"
    )]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Write the manual pages
    #[command(after_help = "Examples:\n  cudacore man | man -l -\n  cudacore man ~/.local/share/man/man1")]
    Man {
        /// The folder for one page per command [default: the main page on standard output]
        folder: Option<PathBuf>,
    },
}

#[derive(Args)]
pub struct Dumps {
    /// A core or GPU dump, compressed or not; `-` is standard input
    #[arg(value_name = "DUMP")]
    first: PathBuf,
    /// The other dump of the same process: its host core or its GPU dump
    #[arg(value_name = "DUMP2")]
    second: Option<PathBuf>,
    /// What `run --record` wrote of that process [default: the one beside the dumps]
    #[arg(value_name = "RECORD")]
    third: Option<PathBuf>,
}

impl Dumps {
    pub fn paths(&self) -> Vec<PathBuf> {
        [&self.first].into_iter().chain(&self.second).chain(&self.third).cloned().collect()
    }
}

#[derive(Args)]
pub struct Show {
    #[command(flatten)]
    pub dumps: Dumps,
    /// Say which files were tried, how each frame was found, and which rule blamed the thread
    #[arg(long)]
    pub explain: bool,
    /// Show the instructions around the fault, or around --frame, with their source lines and operands
    #[arg(long)]
    pub disassemble: bool,
    /// Write the GPU code object of the fault to a new FILE, for nvdisasm or llvm-objdump
    #[arg(long, value_name = "FILE")]
    pub save_code: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Print {
    /// One or two dumps, then expressions, each perhaps after a format such as /x
    #[arg(value_name = "DUMP… EXPR", required = true, num_args = 1.., allow_negative_numbers = true)]
    pub operands: Vec<PathBuf>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Vars {
    #[command(flatten)]
    pub dumps: Dumps,
    /// List only values whose type has TEXT in its name
    #[arg(long = "type", value_name = "TEXT")]
    pub type_filter: Option<String>,
    #[command(flatten)]
    pub common: Common,
}

#[derive(Args)]
pub struct Common {
    #[command(flatten)]
    pub view: ViewArgs,
    #[command(flatten)]
    pub files: FileArgs,
    #[command(flatten)]
    pub output: Output<Format>,
}

#[derive(Args)]
#[command(next_help_heading = "Choosing")]
pub struct ViewArgs {
    /// A host TID, or a GPU thread's id as the report prints it; for `print` also a range, as gpu:2/0-31 [default: the blamed thread]
    #[arg(long, value_name = "ID")]
    thread: Option<String>,
    /// A frame of that thread, by its number
    #[arg(long, value_name = "N")]
    frame: Option<usize>,
    #[command(flatten)]
    detail: DetailArgs,
}

impl ViewArgs {
    pub fn view(&self) -> View {
        View { thread: self.thread.clone(), frame: self.frame, ..self.detail.view() }
    }
}
