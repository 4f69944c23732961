//! Everything that `run` does to a live job: it switches dumps on, follows the job, and takes its snapshots.

mod bystanders;
mod command;
mod deaths;
mod environment;
mod folder;
mod gpu_dumps;
mod kernel_cores;
mod out_of_memory;
mod pattern;
mod procfs;
mod recorder;
mod signals;
mod snapshot;
mod store;
mod supervisor;
mod trace;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::fs::symlink;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::Duration;
use std::{io, panic, thread};

use tempfile::TempDir;

pub use signals::HeldSignals;

use crate::error::{Error, Result};
use crate::postmortem::{Inspector, View};
use crate::symbols::paths::file_name;
use crate::triage::{Content, Group, Unreadable, content_of, gpu_dumps_of};
use crate::{parallel, process};
use command::Child;
use deaths::Deaths;
use environment::Variables;
use folder::Folder;
use gpu_dumps::GpuDumps;
use kernel_cores::KernelCores;
use procfs::Task;
use recorder::Recorder;
use signals::Inbox;
use store::Store;
use supervisor::{State, Supervisor};
use trace::Tracer;

pub struct Options<'a> {
    pub dump_dir: &'a Path,
    /// The bytes that the dumps in that folder may take.
    pub dump_limit: u64,
    pub timeout: Option<Duration>,
    /// Keep all memory, the GPU's too.
    pub full: bool,
    pub may_trace: bool,
    pub record: bool,
}

/// A place for one job's dumps, and the settings that send them there.
pub struct Capture<'a> {
    options: Options<'a>,
    folder: Folder,
    variables: Variables,
    /// It is `None` unless it was asked for. The error says why there is none.
    recorder: Option<std::result::Result<Recorder, String>>,
    /// The job needs these only while it runs.
    temporary_folders: [Option<TempDir>; 2],
}

pub struct Outcome {
    /// `None` if the job ran out of time.
    pub status: Option<ExitStatus>,
    pub cancelled: bool,
    pub dumps: Vec<PathBuf>,
    /// The crashes that no file stands for.
    pub dumpless: Vec<Group>,
    /// A sign that there were crashes that we could not see.
    pub unseen: Option<Unreadable>,
}

/// Tells the user at once what is happening.
type Say<'a> = &'a (dyn Fn(String) + Sync);

impl<'a> Capture<'a> {
    pub fn prepare(options: Options<'a>) -> Result<Self> {
        let folder = Folder::prepare(options.dump_dir)?;
        // The dump folder may be on a file system that has no pipes.
        // CUDA does not start in a process that cannot make its pipe, so only a job with a time limit gets one.
        let pipes = options.timeout.map(|_| temporary_folder()).transpose()?;
        let (path, alias) = without_fields(options.dump_dir)?;
        let stem = path.join(folder.tag());
        let mut variables = Variables::new(&stem, options.full, pipes.as_ref().map(TempDir::path));
        let recorder = options.record.then(|| Recorder::install(&stem));
        variables.0.extend(recorder.iter().flatten().flat_map(Recorder::variables));
        Ok(Self { options, folder, variables, recorder, temporary_folders: [pipes, alias] })
    }

    /// What the names of this run's dumps start with.
    pub fn tag(&self) -> String {
        self.folder.tag().display().to_string()
    }

    /// Fails only if the command cannot be started. Every other thread of ours must have `HeldSignals`.
    pub fn run(
        mut self,
        command_line: &[OsString],
        inspector: &Inspector,
        view: &View,
        say: Say<'_>,
    ) -> io::Result<Outcome> {
        let signals = HeldSignals::hold();
        // When the tracing thread ends, the kernel lets go of whatever outlives the command.
        let outcome = thread::scope(|scope| {
            let supervise = || self.supervise(command_line, &signals, inspector, view, say);
            let tracer = thread::Builder::new().stack_size(parallel::STACK_SIZE).spawn_scoped(scope, supervise)?;
            tracer.join().unwrap_or_else(|panic| panic::resume_unwind(panic))
        });
        // A process that outlives us may yet start CUDA.
        let has_survivors = !procfs::descendants().is_empty();
        self.temporary_folders.iter_mut().flatten().for_each(|folder| folder.disable_cleanup(has_survivors));
        outcome
    }

    fn supervise(
        &self,
        command_line: &[OsString],
        signals: &HeldSignals,
        inspector: &Inspector,
        view: &View,
        say: Say<'_>,
    ) -> io::Result<Outcome> {
        let Self { options, folder, variables, .. } = self;
        if let Some(Err(why)) = &self.recorder {
            say(format!("the job is not recorded: {why}"));
        }
        let mut command = Command::new(&command_line[0]);
        let mut child = Child::fork(command.args(&command_line[1..]).envs(variables.0.iter().cloned()), signals)?;
        let command = child.process;
        let (tracer, kernel_cores) = self.follow(command, say);
        let mut supervisor = Supervisor {
            command,
            inbox: Inbox::new(signals, command),
            variables,
            store: Store::new(folder, options.dump_limit, inspector, view),
            deaths: Deaths::new(command, process::command_line(command_line.join(OsStr::new(" ")).as_encoded_bytes())),
            gpu_dumps: GpuDumps::new(folder, variables, tracer.is_on()),
            tracer,
            kernel_cores,
            keeps_everything: options.full,
            records: self.recorder.is_some().then_some(folder),
            say,
            state: State::default(),
        };
        supervisor.gpu_dumps.on_start(command);
        child.start();
        let status = supervisor.wait(options.timeout);
        match status.and_then(|_| child.failure()) {
            Some(error) => Err(error),
            None => Ok(self.outcome(supervisor, status)),
        }
    }

    fn follow(&self, command: Task, say: Say<'_>) -> (Tracer, Option<KernelCores<'_>>) {
        let forbidden = match self.options.may_trace.then(|| Tracer::seize(command)) {
            Some(Ok(tracer)) => {
                // ROCm's runtime holds its own dump to the limit on cores.
                if Path::new("/dev/kfd").exists() {
                    command.limit_cores(u64::MAX);
                }
                return (tracer, None);
            }
            Some(Err(error)) => Some(format!("cannot trace the command ({}); allow ptrace", error.kind())),
            None => None,
        };
        let cores = KernelCores::allow(command, &self.folder);
        match (forbidden, &cores) {
            (Some(why), Ok(_)) => say(format!("{why} to see every crash. The kernel's cores are used instead")),
            (Some(why), Err(obstacle)) => say(format!("{why} to see every crash. There will be no cores: {obstacle}")),
            (None, Err(obstacle)) => say(format!("there will be no cores: {obstacle}")),
            (None, Ok(_)) => {}
        }
        (Tracer::default(), cores.ok())
    }

    fn outcome(&self, supervisor: Supervisor<'_>, status: Option<ExitStatus>) -> Outcome {
        let cancelled = supervisor.inbox.was_cancelled();
        let Supervisor { command, tracer, say, mut store, mut deaths, gpu_dumps, mut kernel_cores, state, .. } =
            supervisor;
        kernel_cores.iter_mut().for_each(|cores| cores.take(&[], &[command]));
        let share_a_name = kernel_cores.as_ref().is_some_and(KernelCores::share_a_name);
        let (cores, pids): (Vec<_>, Vec<_>) = kernel_cores.into_iter().flat_map(|cores| cores.taken).unzip();
        let of_child = cores.iter().zip(&pids).find(|&(_, &pid)| pid != command.0 && share_a_name && status.is_some());
        let unseen = of_child.map(|(core, _)| {
            let folder = core.parent().unwrap_or(core);
            Unreadable::new(folder, "may lack crashes, since the kernel gives every core one name; allow ptrace, or set kernel.core_pattern=core.%p")
        });
        status.inspect(|&status| deaths.on_exit_of_command(status, !tracer.is_on() && cores.is_empty()));

        store.add_gpu_dumps();
        let unpack = store.inspector.unpack;
        let (mut dumps, mut dumpless) = store.finish();
        dumps.extend(cores);
        // A program can name its GPU dump itself.
        let untagged =
            self.folder.files().filter(|path| self.folder.has_tag(path).is_none() && self.folder.is_new(path));
        let paired = gpu_dumps_of(&dumps, untagged, unpack);
        dumps.extend(paired.into_iter().chain(gpu_dumps.files()));
        dumpless.extend(deaths.finish(&pids, cancelled));
        if let Some(Ok(_)) = self.recorder {
            self.put_records_away(&dumps, state.lost_dumps, say);
        }
        Outcome { status, cancelled, dumps, dumpless, unseen }
    }

    /// A record is of use only after a GPU fault. A GPU dump that the user has named may be any process's.
    fn put_records_away(&self, dumps: &[PathBuf], mut failed: BTreeSet<u32>, say: &dyn Fn(String)) {
        let is_foreign = |path: &&PathBuf| self.folder.has_tag(path) != Some(true);
        let has_foreign = dumps.iter().filter(is_foreign).any(|path| content_of(path) == Content::GpuDump);
        let of_nvidia = self.folder.gpu_dumps().filter(|(path, _)| file_name(path).contains(".nvcudmp"));
        failed.extend(of_nvidia.filter_map(|(_, pid)| pid));
        let recorded = recorder::put_away(&self.folder, |pid| has_foreign || failed.contains(&pid));
        if let Some(pid) = failed.iter().find(|pid| !recorded.contains(pid)) {
            say(format!(
                "process {pid} was not recorded; check that the job keeps LD_PRELOAD, and that {} has 30 MB free for each process",
                self.folder.path().display()
            ));
        }
    }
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
