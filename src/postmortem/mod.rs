//! One opened crash. It owns its verdict and its stacks, and works each out once.

mod analysis;
mod inspector;
mod records;
mod view;

use std::path::PathBuf;
use std::sync::Arc;

use self_cell::self_cell;

pub use analysis::{Analysis, Chosen};
pub use inspector::{Files, Inspector};
pub use view::View;

use crate::bytes::Bytes;
use crate::diagnose::Gpu;
use crate::dump::unpack::Repacked;
use crate::dump::{Dump, GpuDump};
use crate::error::{Error, Result};
use crate::process::Process;
use crate::stack::refute_files;
use crate::{gpu, mapping};

/// What can fail after a dump was opened.
struct DumpFile {
    path: PathBuf,
    bytes: Bytes,
    repacked: Option<Arc<Repacked>>,
}

impl DumpFile {
    fn of(dump: &Dump) -> Self {
        Self { path: dump.path.clone(), bytes: dump.bytes.clone(), repacked: dump.repacked.clone() }
    }

    fn failure(&self) -> Option<Error> {
        let shrank = self.bytes.has_shrunk(&self.path).then(|| Error::shrank(&self.path));
        shrank.or_else(|| self.repacked.as_ref()?.failure().cloned())
    }
}

/// All that is known before any thread is looked at.
struct Facts {
    dumps: Vec<DumpFile>,
    process: Process,
    gpu: Option<Arc<dyn Gpu>>,
}

self_cell!(
    struct AnalyzedFacts {
        owner: Facts,
        #[not_covariant]
        dependent: Analysis,
    }
);

/// One dead process, with the files that were found for it. It answers any number of questions, from any thread.
pub struct Postmortem(AnalyzedFacts);

impl Postmortem {
    fn new(dumps: Vec<DumpFile>, mut process: Process, gpu: Option<GpuDump>) -> Self {
        refute_files(&mut process);
        let gpu = gpu.map(|dump| gpu::attach(dump, &mut process));
        let facts = Facts { dumps, process, gpu };
        Self(AnalyzedFacts::new(facts, |facts| Analysis::new(&facts.process, facts.gpu.as_deref())))
    }

    /// The answer cannot borrow from the analysis, so it is plain data.
    pub(crate) fn ask<T>(&self, question: impl for<'p> FnOnce(&Analysis<'p>) -> T) -> T {
        self.0.with_dependent(|_, analysis| question(analysis))
    }

    /// The same, but it fails if a file that the answer rests on has lost bytes.
    pub(crate) fn answer<T>(&self, question: impl for<'p> FnOnce(&Analysis<'p>) -> Result<T>) -> Result<T> {
        let (answer, Facts { dumps, process, .. }) = (self.ask(question), self.0.borrow_owner());
        let mut files = process.images.iter().flat_map(|image| image.found.file.iter().chain(&image.found.debug_file));
        let torn = || files.find(|file| mapping::is_torn(file)).map(|path| Error::shrank(path));
        dumps.iter().find_map(DumpFile::failure).or_else(torn).map_or(answer, Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_verdict_and_each_stack_are_worked_out_once() {
        let core = concat!(env!("CARGO_MANIFEST_DIR"), "/testdata/host/solver.core.zst");
        let crash = Inspector::new(Files::default()).unwrap().open(&[core]).unwrap();
        let addresses = || {
            crash.ask(|analysis| {
                let stacks =
                    analysis.process.host_threads().map(|thread| analysis.stack_of(thread).frames.as_ptr().addr());
                let blamed = &analysis.verdict().blamed.as_ref().unwrap().stack;
                (Vec::from_iter(stacks), Arc::strong_count(blamed))
            })
        };
        let (stacks, holders) = addresses();
        assert_eq!(stacks.len(), 3);
        // The verdict shares the blamed stack with the cache, and has not built one of its own.
        assert_eq!(holders, 2);
        crash.report(&View::default()).unwrap();
        assert_eq!(addresses(), (stacks, holders));
    }
}
