//! Arguments to commands, and their outcomes to exit statuses.

mod args;
mod batch;
mod inspect;
mod output;
mod print;
mod report_file;
mod run;
mod shared_args;

use std::io::{self, Write};
use std::process::ExitCode;
use std::{fs, panic, thread};

use clap::CommandFactory;

use crate::capture::HeldSignals;
use crate::error::{Error, Result};
use crate::parallel;
use crate::render::words::visible;
use args::{Cli, Command};
use output::to_standard_output;

/// Wrong usage, or an input that cannot be read.
const REFUSED: u8 = 2;

/// Runs the `cudacore` command.
pub fn main() -> ExitCode {
    let command = Cli::from_command_line().command;
    // A signal goes to any thread that takes it, and under `run` it is meant for the command.
    let signals = matches!(command, Command::Run(_)).then(HeldSignals::hold);
    let inherited = signals.as_ref().map(HeldSignals::inherited);
    // The limits on nesting assume a known stack, whatever `ulimit -s` says.
    let worker = thread::Builder::new().stack_size(parallel::STACK_SIZE).spawn(move || {
        drop(inherited);
        execute(&command)
    });
    let outcome =
        worker.map_err(Error::new).and_then(|worker| worker.join().unwrap_or_else(|panic| panic::resume_unwind(panic)));
    outcome.unwrap_or_else(|error| {
        say(error);
        ExitCode::from(REFUSED)
    })
}

/// One line on standard error.
fn say(message: impl ToString) {
    drop(io::stderr().write_all(format!("cudacore: {}\n", visible(&message.to_string())).as_bytes()));
}

fn execute(command: &Command) -> Result<ExitCode> {
    match command {
        Command::Show(show) => inspect::show(show)?,
        Command::Print(print) => return print::print(print),
        Command::Vars(vars) => inspect::vars(vars)?,
        Command::Batch(batch) => return batch::batch(batch),
        Command::Run(run) => return run::run(run),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "cudacore", &mut script);
            to_standard_output(io::stdout().write_all(&script))?;
        }
        Command::Man { folder: None } => {
            to_standard_output(clap_mangen::Man::new(Cli::command()).render(&mut io::stdout()))?
        }
        Command::Man { folder: Some(folder) } => {
            let written = fs::create_dir_all(folder).and_then(|()| clap_mangen::generate_to(Cli::command(), folder));
            written.map_err(|error| Error::io(folder, &error))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}
