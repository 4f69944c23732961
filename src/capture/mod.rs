//! Everything that `run` does to a live job: it switches dumps on, watches the job, and collects what it left.

mod faulthandler;
mod hang;
mod harvest;
mod job;
mod pattern;
mod processes;
mod settings;
mod watch;

use std::ffi::OsString;
use std::os::unix::fs::symlink;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{self, Command, ExitStatus};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use tempfile::TempDir;

use crate::diagnose::TimeOut;
use crate::error::{Error, Result};
use hang::{Answer, Asked};
use harvest::{Collected, Harvest};
use job::Job;
use settings::{Kernel, Variables};

pub struct Options<'a> {
    pub dump_dir: &'a Path,
    pub timeout: Option<Duration>,
    /// Keep the GPU's memory in its dumps.
    pub full: bool,
}

/// A place for one job's dumps, and the settings that send them there.
pub struct Capture {
    timeout: Option<Duration>,
    /// What the names of this run's dumps start with.
    tag: OsString,
    variables: Variables,
    kernel: Kernel,
    harvest: Harvest,
    /// The job needs these only while it runs.
    temporary_folders: [Option<TempDir>; 2],
}

pub struct Outcome {
    /// `None` if the job ran out of time.
    pub status: Option<ExitStatus>,
    pub time_out: Option<TimeOut>,
    pub dumps: Vec<PathBuf>,
}

impl Capture {
    pub fn prepare(Options { dump_dir, timeout, full }: Options<'_>) -> Result<Self> {
        let (tag, start) = prepare_folder(dump_dir)?;
        // The dump folder may be on a file system that has no pipes.
        let pipes = timeout.map(|_| temporary_folder()).transpose()?;
        let (folder, alias) = without_fields(dump_dir)?;
        let variables = Variables::new(&folder.join(&tag), full, pipes.as_ref().map(TempDir::path));
        let kernel = Kernel::allow_cores();
        let harvest = Harvest::new(dump_dir.join(&tag), start, kernel.cores(), variables.gpu_dumps());
        Ok(Self { timeout, tag, variables, kernel, harvest, temporary_folders: [pipes, alias] })
    }

    /// Fails only if the command cannot be started. `say` tells the user at once what is happening or was lost.
    pub fn run(self, command_line: &[OsString], say: impl Fn(String)) -> io::Result<Outcome> {
        let Self { timeout, tag, variables, kernel, mut harvest, temporary_folders } = self;
        let mut command = Command::new(&command_line[0]);
        command.args(&command_line[1..]).envs(variables.0.iter().cloned()).env(harvest::MARK, tag);
        let job = Job::start(&mut command)?;
        harvest.add_process(job.pid);
        let status = job.wait(timeout, |members| harvest.observe(members));
        let overdue = timeout.filter(|_| status.is_none());
        let mut asked = Vec::new();
        if let Some(timeout) = overdue.map(humantime::format_duration) {
            say(format!("the command still runs after {timeout}; taking dumps and ending it"));
            asked = hang::dump_and_end(&job, variables.pattern("CUDA_COREDUMP_PIPE").as_ref(), &harvest);
        } else {
            hang::wait_for_cores(&job);
        }
        let pid = job.pid;
        drop((job, temporary_folders));

        let collected = harvest.collect();
        missing_core(&kernel, &collected, pid, status).into_iter().for_each(&say);
        // Where no core can be found, that has been said once for all.
        let is_explained = |asked: &Asked| {
            matches!(asked.answer, Answer::DumpedGpu | Answer::Died | Answer::Handled) && kernel.obstacle().is_some()
        };
        let coreless = asked.iter().filter(|asked| !collected.core_pids.contains(&asked.pid) && !is_explained(asked));
        coreless.map(Asked::why_no_core).for_each(&say);

        let raised_again_by =
            asked.iter().filter(|asked| asked.answer == Answer::Handled).map(|asked| asked.pid).collect();
        let time_out = overdue.map(|after| TimeOut { after, sender: process::id(), raised_again_by });
        Ok(Outcome { status, time_out, dumps: collected.files })
    }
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

/// Why a job that failed may have left fewer cores than it should. A `status` of `None` is a time-out.
fn missing_core(kernel: &Kernel, collected: &Collected, pid: u32, status: Option<ExitStatus>) -> Option<String> {
    let is_lost = status.is_some_and(|status| status.core_dumped()) && !collected.core_pids.contains(&pid);
    let obstacle = kernel.obstacle().filter(|_| status.is_none_or(|status| !status.success()));
    obstacle.or_else(|| {
        let cure = "look in its working folder, or where kernel.core_pattern says, and run `cudacore show` on it";
        is_lost.then(|| format!("process {pid} dumped core, but the file was not found; {cure}"))
    })
}
