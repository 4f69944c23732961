//! The `run` command.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{ExitCode, ExitStatus};
use std::time::Duration;
use std::{env, io};

use clap::Args;

use super::batch::TriageArgs;
use super::output::BatchFormat;
use super::shared_args::byte_count;
use super::{REFUSED, say};
use crate::capture::{Capture, Options, Outcome};
use crate::dump::linux::Signal;
use crate::error::{Error, Result};
use crate::render::summary;
use crate::report::{Crash, Kind, LostOutcome, Secrets};
use crate::triage::{Batch, Job, Unreadable};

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
    /// After T, such as 90s or 30m, take dumps of the command and its children, and end them; SIGXCPU does so at once
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<Duration>,
    /// Record CUDA allocations and launches, so that a GPU fault has its launching line and its allocation
    #[arg(long)]
    record: bool,
    /// Keep all memory in the dumps, which can then be as large as the process and the GPU
    #[arg(long)]
    full: bool,
    /// Keep the dumps in DIR under SIZE, and one of each bug first [default: 10G, or none with --full]
    #[arg(long, value_name = "SIZE", value_parser = byte_count)]
    dump_limit: Option<u64>,
    /// Do not trace the job, and use the kernel's cores; crashes of its children may be missed
    #[arg(long)]
    no_trace: bool,
    /// Take the command to have succeeded if it died of a crash, and every crash is in a --baseline
    #[arg(long, requires = "baseline")]
    pass_known: bool,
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
    let options = Options {
        dump_dir: &args.dump_dir,
        dump_limit: args.dump_limit.unwrap_or(if args.full { u64::MAX } else { DUMP_LIMIT }),
        timeout: args.timeout,
        full: args.full,
        may_trace: !args.no_trace,
        record: args.record,
    };
    // The outputs may go into the dump folder, so that is made first.
    let capture = Capture::prepare(options);
    let (capture, mut triage) = args.triage.with_triage(&[], |triage| Ok((capture?, triage)))?;
    // The job may have put one of our variables on the command line of a process that left no dump.
    let variables = env::vars_os().map(|(name, value)| format!("{}={}", name.display(), value.display()));
    triage.secrets = triage.secrets.map(|_| Secrets::of_environment(variables));
    let say = |mut message: String| {
        triage.secrets.iter().for_each(|secrets| secrets.mask_data(&mut message));
        say(message);
    };
    let tag = capture.tag();
    let (code, has_started, batch) = match capture.run(&args.command, &triage.inspector, &triage.view, &say) {
        Ok(Outcome { status, cancelled, dumps, dumpless, unseen }) => {
            let code = status.map_or(TIMED_OUT, exit_code);
            let signal = status.and_then(|status| status.signal()).map(|number| Signal::bare(number).name());
            let job = Job { id: tag, status: code, signal, timed_out: status.is_none(), cancelled };
            (code, true, triage.group(&dumps, &[], dumpless).map(|grouped| with_job(grouped.batch, job, unseen)))
        }
        Err(cause) => {
            let code = if cause.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_START };
            let program = Path::new(&args.command[0]);
            let error = Error::io(program, &cause);
            // The report says so too, or it would pass for that of a job with no crash.
            let unseen = Unreadable::new(program, format!("could not be started: {}", error.problem()));
            say(error.to_string());
            let job = Job { id: tag, status: code, ..Job::default() };
            (code, false, triage.group(&[], &[], Vec::new()).map(|grouped| with_job(grouped.batch, job, Some(unseen))))
        }
    };
    let output = &args.triage.output;
    let reported = output.or_remove_stale(&[], batch).and_then(|batch| {
        let is_quiet = (code == 0 || batch.was_cut_short()) && output.files().is_empty();
        if has_started || !output.files().is_empty() {
            output.write_aside(|format| report(&args.triage, &batch, format, is_quiet))?;
        }
        if batch.was_cut_short() {
            say("the job was cancelled; to see where one hangs, pass --timeout, or send cudacore SIGXCPU".to_owned());
        }
        let saved = output.files().iter().find(|&path| path != "-");
        if let Some(saved) = saved.filter(|_| has_started && (batch.crashes() > 0 || !batch.unreadable.is_empty())) {
            say(format!("{}; see {}", summary::headline(&batch), saved.display()));
        }
        let excuse = (args.pass_known && died_of_known_crash(&batch, code)).then(|| obstacle_to_excuse(&batch));
        match excuse {
            Some(Some(obstacle)) => say(format!("status {code} is not excused: {obstacle}")),
            Some(None) => say(format!("status {code} is excused as a known crash. Later tests did not run")),
            None => {}
        }
        let is_excused = excuse == Some(None);
        Ok(if code == 0 || is_excused { args.triage.status(&batch) } else { code })
    });
    let on_failure = if code == 0 { REFUSED } else { code };
    Ok(reported.inspect_err(|error| say(error.to_string())).unwrap_or(on_failure).into())
}

fn with_job(mut batch: Batch, job: Job, unseen: Option<Unreadable>) -> Batch {
    batch.jobs.push(job);
    batch.unreadable.extend(unseen);
    batch
}

/// Any other status may be that of a failure which is no crash.
fn died_of_known_crash(batch: &Batch, code: u8) -> bool {
    let signal = code.checked_sub(128).map(|number| Signal::bare(number.into()).name());
    let explains = |crash: &Crash| match code {
        TIMED_OUT => crash.kind == Kind::Snapshot,
        // A GPU's driver aborts the process.
        _ => signal.is_some() && (crash.signal == signal || crash.gpu.is_some() && code == 128 + libc::SIGABRT as u8),
    };
    let are_known = batch.new_groups() == 0 && batch.unreadable.is_empty();
    are_known && batch.groups.iter().any(|group| explains(&group.example.crash))
}

/// A death that tells nothing of a bug, or hides another failure, must not pass for a known one.
fn obstacle_to_excuse(batch: &Batch) -> Option<&'static str> {
    if batch.jobs.iter().any(|job| job.cancelled) {
        Some("the job was cancelled")
    } else if batch.groups.iter().any(|group| group.example.is_of_hung_script()) {
        Some("a shell script hung, and one such hang looks like any other")
    } else {
        batch.groups.iter().find_map(|group| group.example.process.as_ref()?.lost_outcome).map(|lost| match lost {
            LostOutcome::FailedTests => "other tests had failed before the crash",
            LostOutcome::UnknownTests => "other tests may have failed before the crash; run the crashing test alone",
            LostOutcome::UnknownStatus => "the process was exiting, perhaps with a failure of its own",
        })
    }
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}

/// With one bug, its whole report is what the reader would ask for next.
fn report(args: &TriageArgs, batch: &Batch, format: BatchFormat, is_quiet: bool) -> String {
    match (format, &batch.groups[..]) {
        (BatchFormat::Text, []) if batch.unreadable.is_empty() && is_quiet => String::new(),
        (BatchFormat::Text, []) if batch.unreadable.is_empty() && !batch.was_cut_short() => {
            "cudacore: the command left no dumps\n".to_owned()
        }
        (BatchFormat::Text, [only]) => summary::only_group(batch, only, args.detail()),
        _ => args.render(batch, format),
    }
}
