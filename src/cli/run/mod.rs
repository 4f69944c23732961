//! The `run` command.

mod faulthandler;
mod hang;
mod harvest;
mod job;
mod pattern;
mod processes;
mod settings;
mod watch;

use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use clap::Args;
use tempfile::TempDir;

use super::batch::TriageArgs;
use super::output::BatchFormat;
use super::{REFUSED, say};
use crate::error::{Error, Result};
use crate::render::text;
use crate::triage::{Batch, Group};
use hang::{Answer, Asked};
use harvest::{Crop, Harvest};
use job::Job;
use settings::{Kernel, Variables};

/// The statuses of `timeout` and the shells.
const TIMED_OUT: u8 = 124;
const CANNOT_START: u8 = 126;
const NOT_FOUND: u8 = 127;

#[derive(Args)]
pub struct RunArgs {
    /// The folder for dumps; it is made if need be
    #[arg(long, value_name = "DIR", default_value = ".")]
    dump_dir: PathBuf,
    /// After T, such as 90s or 30m, take dumps of the command and its children, and end them
    #[arg(long, value_name = "T", value_parser = duration)]
    timeout: Option<Duration>,
    /// Keep the GPU's memory in its dumps, which can be as large as the GPU
    #[arg(long)]
    full: bool,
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
    let (tag, start) = prepare_folder(&args.dump_dir)?;
    let triage = args.triage.triage(&[])?;
    let stem = args.dump_dir.join(&tag);
    // The dump folder may be on a file system that has no pipes.
    let pipes = args.timeout.map(|_| temporary_folder()).transpose()?;
    let (folder, alias) = without_fields(&args.dump_dir)?;
    let variables = Variables::new(&folder.join(&tag), args.full, pipes.as_ref().map(TempDir::path));
    let kernel = Kernel::allow_cores();
    let mut harvest = Harvest::new(stem, start, kernel.cores(), variables.gpu_dumps());

    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).envs(variables.0.iter().cloned()).env(harvest::MARK, tag);
    let job = match Job::start(&mut command) {
        Ok(job) => job,
        Err(error) => {
            say(Error::io(Path::new(&args.command[0]), &error));
            return Ok(if error.kind() == io::ErrorKind::NotFound { NOT_FOUND } else { CANNOT_START }.into());
        }
    };
    harvest.add_process(job.pid);
    let status = job.wait(args.timeout, |members| harvest.observe(members));
    let overdue = args.timeout.filter(|_| status.is_none()).map(humantime::format_duration);
    let mut asked = Vec::new();
    if let Some(timeout) = &overdue {
        say(format!("the command still runs after {timeout}; taking dumps and ending it"));
        asked = hang::dump_and_end(&job, variables.pattern("CUDA_COREDUMP_PIPE").as_ref(), &harvest);
    } else {
        hang::wait_for_cores(&job);
    }
    let (pid, code) = (job.pid, status.map_or(TIMED_OUT, exit_code));
    drop((job, pipes, alias));

    let crop = harvest.collect();
    missing_core(&kernel, &crop, pid, status).into_iter().for_each(say);
    // Where no core can be found, that has been said once for all.
    let is_explained = |asked: &Asked| {
        matches!(asked.answer, Answer::DumpedGpu | Answer::Died | Answer::Handled) && kernel.obstacle().is_some()
    };
    let coreless = asked.iter().filter(|asked| !crop.core_pids.contains(&asked.pid) && !is_explained(asked));
    coreless.map(Asked::why_no_core).for_each(say);
    let reported = triage.group(&crop.files, &[]).and_then(|mut batch| {
        overdue.into_iter().for_each(|timeout| name_the_time_out(&mut batch, timeout, &asked));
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

/// Returns the name that this run's dumps start with, and the time by the clock that will stamp them.
fn prepare_folder(folder: &Path) -> Result<(OsString, SystemTime)> {
    let probe = || {
        fs::create_dir_all(folder)?;
        let file = tempfile::Builder::new().prefix(harvest::PREFIX).tempfile_in(folder)?;
        io::Result::Ok((file.path().file_name().unwrap_or_default().to_owned(), file.as_file().metadata()?.modified()?))
    };
    probe().map_err(|error| {
        Error::in_file(folder, format!("cannot hold dumps ({}); pass another --dump-dir", error.kind()))
    })
}

fn temporary_folder() -> Result<TempDir> {
    TempDir::new().map_err(|error| Error::new(format!("cannot make a temporary folder: {error}; set TMPDIR")))
}

/// An absolute name for the folder. The runtimes would read a `%` as a field, so then it is a link in a temporary folder.
fn without_fields(folder: &Path) -> Result<(PathBuf, Option<TempDir>)> {
    let absolute = path::absolute(folder).map_err(|error| Error::io(folder, &error))?;
    if !absolute.as_os_str().as_encoded_bytes().contains(&b'%') {
        return Ok((absolute, None));
    }
    let holder = temporary_folder()?;
    let link = holder.path().join("dumps");
    symlink(absolute, &link).map_err(|error| Error::io(&link, &error))?;
    Ok((link, Some(holder)))
}

fn exit_code(status: ExitStatus) -> u8 {
    status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)) as u8
}

/// Why a job that failed may have left fewer cores than it should. A `status` of `None` is a time-out.
fn missing_core(kernel: &Kernel, crop: &Crop, pid: u32, status: Option<ExitStatus>) -> Option<String> {
    let is_lost = status.is_some_and(|status| status.core_dumped()) && !crop.core_pids.contains(&pid);
    let obstacle = kernel.obstacle().filter(|_| status.is_none_or(|status| !status.success()));
    obstacle.or_else(|| {
        let cure = "look in its working folder, or where kernel.core_pattern says, and run `cudacore show` on it";
        is_lost.then(|| format!("process {pid} dumped core, but the file was not found; {cure}"))
    })
}

/// A core tells only which process sent its signal, and a saved report is read without this run's messages.
fn name_the_time_out(batch: &mut Batch, timeout: impl Display, asked: &[Asked]) {
    let sent_by_us = format!("sent by process {}", process::id());
    // A handler that raises the signal again makes it look like the process's own.
    let passed_on = |group: &Group| {
        let pid = group.example.process.as_ref().and_then(|process| process.pid);
        group.summary == "abort" && asked.iter().any(|asked| Some(asked.pid) == pid && asked.answer == Answer::Handled)
    };
    for group in batch.groups.iter_mut().filter(|group| group.summary.ends_with(&sent_by_us) || passed_on(group)) {
        group.summary = format!("timed out after {timeout}");
        group.example.crash.summary.clone_from(&group.summary);
    }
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
