//! The `run` command.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;

use clap::Args;

use super::batch::TriageArgs;
use super::output::BatchFormat;
use super::shared_args::byte_count;
use super::{REFUSED, say};
use crate::capture::{Capture, Options, Outcome};
use crate::dump::linux::Signal;
use crate::error::{Error, Result};
use crate::render::text;
use crate::triage::{Batch, Job};

/// The statuses of `timeout` and the shells.
const TIMED_OUT: u8 = 124;
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

const DUMP_LIMIT: u64 = 10 << 30;

#[derive(Args)]
pub struct RunArgs {
    /// The folder for dumps; it is made if need be
    #[arg(long, value_name = "DIR", default_value = ".")]
    dump_dir: PathBuf,
    /// After T, such as 90s or 30m, take dumps of the command and its children, and end them
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<Duration>,
    /// Keep all memory in the dumps, which can then be as large as the process and the GPU
    #[arg(long)]
    full: bool,
    /// Keep the dumps in DIR under SIZE, and one of each bug first [default: 10G, or none with --full]
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    dump_limit: Option<u64>,
    /// Do not trace the job, and use the kernel's cores; crashes of its children may be missed
    #[arg(long)]
    no_trace: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
    #[command(flatten)]
    triage: TriageArgs,
}

fn duration(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    let duration = seconds.or_else(|| humantime::parse_duration(text).ok());
    duration.filter(|duration| !duration.is_zero()).ok_or("give a time such as 90s or 30m")
}

pub fn run(args: &RunArgs) -> Result<ExitCode> {
    let capture = Capture::prepare(Options {
        dump_dir: &args.dump_dir,
        dump_limit: args.dump_limit.unwrap_or(if args.full { u64::MAX } else { DUMP_LIMIT }),
        timeout: args.timeout,
        full: args.full,
        may_trace: !args.no_trace,
    })?;
    let triage = args.triage.triage(&[])?;
    let Outcome { tag, status, dumps, dumpless, unseen } =
        match capture.run(&args.command, &triage.inspector, &triage.view, &say) {
            Ok(outcome) => outcome,
            Err(error) => {
                say(Error::io(Path::new(&args.command[0]), &error));
                return Ok(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_START }.into());
            }
        };
    let code = status.map_or(TIMED_OUT, exit_code);
    let signal = status.and_then(|status| status.signal()).map(|number| Signal::bare(number).name());
    let reported = triage.group_with(&dumps, &[], dumpless).and_then(|mut batch| {
        batch.jobs.push(Job { id: tag, status: code, signal, timed_out: status.is_none() });
        batch.unreadable.extend(unseen);
        let is_quiet = code == 0 && args.triage.output.files().is_empty();
        args.triage.output.write_aside(|format| report(&args.triage, &batch, format, is_quiet))?;
        Ok(args.triage.status(&batch))
    });
    let own_code = reported.unwrap_or_else(|error| {
        say(error);
        REFUSED
    });
    Ok(if code == 0 { own_code } else { code }.into())
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}

/// With one bug, its whole report is what the reader would ask for next.
fn report(args: &TriageArgs, batch: &Batch, format: BatchFormat, is_quiet: bool) -> String {
    match (format, &batch.groups[..]) {
        (BatchFormat::Text, []) if batch.unreadable.is_empty() => {
            if is_quiet { "" } else { "cudacore: the command left no dumps\n" }.to_owned()
        }
        (BatchFormat::Text, [only]) => text::report(&only.example, args.detail()) + "\n" + &args.render(batch, format),
        _ => args.render(batch, format),
    }
}
