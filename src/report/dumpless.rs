//! Reports of the deaths under `run` that no file stands for.

use super::signature::signature;
use super::{HostProcess, Report, SCHEMA, verdict, wording};
use crate::diagnose::{Finding, NoDump, Note, Verdict};

impl Report {
    /// For a process of which nothing could be read.
    pub(crate) fn of_bare_death(process: HostProcess, finding: Finding, why: NoDump) -> Self {
        let crash = verdict::crash(&Verdict::bare(finding));
        let mut report = Self { schema: SCHEMA, process: Some(process), crash, ..Self::default() }.without_dumps(why);
        report.crash.signature = signature(&report);
        report
    }

    pub(crate) fn is_of_hung_script(&self) -> bool {
        self.crash.note_codes.iter().any(|code| code == wording::HUNG_SCRIPT)
    }

    /// For a crash whose dumps were read and not kept.
    pub(crate) fn without_dumps(mut self, why: NoDump) -> Self {
        let (code, text) = wording::note(&Note::NoDump(why)).into_pair();
        self.crash.note_codes.push(code);
        self.crash.notes.push(text);
        self.dumps.clear();
        self
    }
}
