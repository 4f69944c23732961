//! The commands that look at one crash: `show` and `vars`.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use super::args::{Common, Show, Vars};
use super::output::Format;
use crate::error::{Error, Result};
use crate::postmortem::{Inspector, Postmortem, View};
use crate::render::detail::Detail;
use crate::render::json::json;
use crate::render::{markdown, text};

/// The process is about to end, and freeing a large program's tables would only delay that.
pub fn ask<T>(dumps: &[PathBuf], common: &Common, question: impl FnOnce(&Postmortem) -> Result<T>) -> Result<T> {
    common.output.guard(dumps, || {
        let mut inspector = Inspector::new(common.files.files())?;
        inspector.unpack.progress = true;
        question(&ManuallyDrop::new(inspector.open(dumps)?))
    })
}

pub fn show(show: &Show) -> Result<()> {
    let output = &show.common.output;
    let view = View {
        all_variables: output.has(Format::Json),
        explain: show.explain,
        disassemble: show.disassemble,
        ..show.common.view.view()
    };
    let detail = Detail::of(&view);
    let report = ask(&show.dumps.paths(), &show.common, |crash| {
        show.save_code.iter().try_for_each(|path| save(&crash.code_object(&view)?, path))?;
        crash.report(&view)
    })?;
    output.write(|format| match format {
        Format::Text => text::report(&report, detail),
        Format::Json => json(&report),
        Format::Markdown => markdown::report(&report, detail),
    })
}

/// No other file is replaced, and a write that fails leaves none.
fn save(code: &[u8], path: &Path) -> Result<()> {
    if path.metadata().is_ok_and(|file| file.is_file() && file.len() == code.len() as u64)
        && fs::read(path).is_ok_and(|old| old == code)
    {
        return Ok(());
    }
    let mut file = File::create_new(path).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Error::in_file(path, "exists and is never overwritten; give --save-code another name")
        }
        _ => Error::io(path, &error),
    })?;
    file.write_all(code).inspect_err(|_| drop(fs::remove_file(path))).map_err(|error| Error::io(path, &error))
}

pub fn vars(vars: &Vars) -> Result<()> {
    let mut list = ask(&vars.dumps.paths(), &vars.common, |crash| crash.values(&vars.common.view.view()))?;
    if let Some(wanted) = &vars.type_filter {
        list.values.retain(|value| value.type_name.contains(wanted) || value.plain_type.contains(wanted));
    }
    vars.common.output.write(|format| match format {
        Format::Text => text::value_list(&list),
        Format::Json => json(&list),
        Format::Markdown => markdown::value_list(&list),
    })
}
