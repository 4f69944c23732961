//! The `batch` command, and what `run` shares with it.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Args, ValueEnum};
use indicatif::{ProgressBar, ProgressStyle};

use super::output::{BatchFormat, Output};
use super::shared_args::{DetailArgs, FileArgs};
use crate::error::Result;
use crate::parallel;
use crate::postmortem::{Inspector, View};
use crate::render::detail::Detail;
use crate::render::{html, json::json, junit, markdown, summary};
use crate::report::Secrets;
use crate::triage::{Baseline, Batch, Grouped, Triage, Unusable};

#[derive(Args)]
pub struct BatchArgs {
    /// Dumps, saved JSON reports, or folders to search for them; `-` is standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    triage: TriageArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Triage")]
pub struct TriageArgs {
    /// An earlier JSON report: its groups are known, and all others new; can repeat
    #[arg(long, value_name = "REPORT")]
    baseline: Vec<PathBuf>,
    /// Exit with 1 if there is any crash, or a new one; an unreadable dump or a cancelled job counts as both
    #[arg(long, value_name = "WHICH")]
    fail_on: Option<FailOn>,
    /// Read N dumps at once [default: the number of cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    #[command(flatten)]
    detail: DetailArgs,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    pub output: Output<BatchFormat>,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Any,
    New,
}

impl TriageArgs {
    /// Finds every mistake in the arguments that can be found before the work.
    pub fn with_triage<T>(&self, inputs: &[PathBuf], work: impl FnOnce(Triage) -> Result<T>) -> Result<T> {
        self.output.guard(&[inputs, &self.baseline].concat(), || work(self.triage()?))
    }

    fn triage(&self) -> Result<Triage> {
        let inspector = Inspector::new(self.files.files())?;
        let baseline = Baseline::read(&self.baseline, inspector.unpack)?;
        let style =
            ProgressStyle::with_template("reading dumps {wide_bar} {pos}/{len}").expect("the template is valid");
        // As in the JSON of `show`.
        let view = View { all_variables: true, ..self.detail.view() };
        Ok(Triage {
            inspector,
            secrets: (!view.show_secrets).then(Secrets::default),
            view,
            flags: self.files.flags(),
            baseline,
            jobs: self.jobs.map_or_else(parallel::cores, usize::from),
            progress: ProgressBar::no_length().with_style(style),
        })
    }

    pub fn status(&self, batch: &Batch) -> u8 {
        let matching = match self.fail_on {
            None => return 0,
            Some(FailOn::Any) => batch.groups.len(),
            Some(FailOn::New) => batch.new_groups(),
        };
        u8::from(matching > 0 || !batch.unreadable.is_empty() || batch.was_cut_short())
    }

    pub fn detail(&self) -> Detail {
        Detail::of(&self.detail.view())
    }

    pub fn render(&self, batch: &Batch, format: BatchFormat) -> String {
        match format {
            BatchFormat::Text => summary::text(batch),
            BatchFormat::Json => json(batch),
            BatchFormat::Markdown => markdown::batch(batch, self.detail()),
            BatchFormat::Junit => junit::batch(batch, self.detail()),
            BatchFormat::Html => html::batch(batch, self.detail()),
        }
    }
}

pub fn batch(BatchArgs { paths, triage: args }: &BatchArgs) -> Result<ExitCode> {
    let Grouped { batch, unusable } =
        args.with_triage(paths, |triage| triage.group(paths, args.output.files(), Vec::new()))?;
    args.output.write(|format| args.render(&batch, format))?;
    match (unusable, args.status(&batch)) {
        (Some(Unusable::File(error)), _) | (Some(Unusable::EveryDump(error)), 0) => Err(error),
        (_, status) => Ok(status.into()),
    }
}
