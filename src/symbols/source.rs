//! Source files, for quoting.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::{Attempt, Purpose, Refusal, SearchPaths};
use crate::bytes::text;
use crate::dump::unpack::open_regular;
use crate::limits;

pub struct SourceFile {
    pub path: PathBuf,
    pub text: String,
    pub modified: Option<SystemTime>,
}

/// Debug info can name any file. Only what looks like source is ever quoted into a report.
fn is_source(path: &Path) -> bool {
    const EXTENSIONS: [&str; 26] = [
        "c", "cc", "cpp", "cxx", "c++", "cu", "cuh", "hip", "h", "hh", "hpp", "hxx", "inl", "ipp", "tcc", "inc", "tpp",
        "cl", "py", "pyx", "rs", "s", "f", "f90", "cuf", "ptx",
    ];
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    EXTENSIONS.iter().any(|known| extension == *known)
}

/// Looks for ever shorter tails of the recorded path under each source folder, then for the path
/// itself, then near the dump. Each place that it tries is added to `attempts`.
pub fn find(
    recorded: &str,
    paths: &SearchPaths,
    dump_folder: &Path,
    attempts: &mut Vec<Attempt>,
) -> Option<SourceFile> {
    let mut record =
        |path: &Path, refusal| attempts.push(Attempt { path: path.to_owned(), purpose: Purpose::Source, refusal });
    let recorded = Path::new(recorded);
    if !is_source(recorded) {
        record(recorded, Some(Refusal::NotSource));
        return None;
    }
    let parts: Vec<_> = recorded.iter().filter(|&part| part != "/").collect();
    let tails_under = |folder: &Path| -> Vec<PathBuf> {
        (0..parts.len()).map(|skipped| folder.join(parts[skipped..].iter().collect::<PathBuf>())).collect()
    };
    let given = paths.source_dirs.iter().flat_map(|folder| tails_under(folder));
    let mut candidates = given.chain(paths.sysroot.candidates(recorded)).chain(tails_under(dump_folder));
    candidates.find_map(|path| {
        let file = read(&path);
        record(&path, file.as_ref().err().cloned());
        file.ok()
    })
}

fn read(path: &Path) -> Result<SourceFile, Refusal> {
    let file = open_regular(path)?;
    let metadata = file.metadata()?;
    if metadata.len() > limits::SOURCE_BYTES {
        return Err(Refusal::NotSource);
    }
    let mut bytes = Vec::new();
    file.take(metadata.len()).read_to_end(&mut bytes)?;
    Ok(SourceFile { path: path.to_owned(), text: text(&bytes), modified: metadata.modified().ok() })
}
