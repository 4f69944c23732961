//! The commands that look at one crash: `show`, `print` and `vars`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use super::args::{Common, Print, Show, Vars};
use super::output::Format;
use crate::error::{Error, Result};
use crate::postmortem::{Inspector, Postmortem, View};
use crate::render::detail::Detail;
use crate::render::json::json;
use crate::render::page::Page;
use crate::render::{markdown, text};

/// The process is about to end, and freeing a large program's tables would only delay that.
fn ask<T>(dumps: &[PathBuf], common: &Common, question: impl FnOnce(&Postmortem) -> Result<T>) -> Result<T> {
    common.output.guard(dumps, || {
        let mut inspector = Inspector::new(common.files.files())?;
        inspector.unpack.progress = true;
        question(&ManuallyDrop::new(inspector.open(dumps)?))
    })
}

pub fn show(show: &Show) -> Result<()> {
    let output = &show.common.output;
    let view = View { all_variables: output.has(Format::Json), explain: show.explain, ..show.common.view.view() };
    let detail = Detail::of(&view);
    let report = ask(&show.dumps.paths(), &show.common, |crash| crash.report(&view))?;
    output.write(|format| match format {
        Format::Text => text::report(&report, detail),
        Format::Json => json(&report),
        Format::Markdown => markdown::report(&report, detail),
    })
}

pub fn print(print: &Print) -> Result<()> {
    let Some((expression, dumps @ [_, ..])) = print.operands.split_last() else {
        return Err(Error::new("name a dump and then an expression, as in `cudacore print core.123 weights`"));
    };
    let view = print.common.view.view();
    let printed = ask(dumps, &print.common, |crash| crash.print(&expression.to_string_lossy(), &view))?;
    if print.common.output.has(Format::Text) {
        // The text is only the value, so that scripts can use it.
        let mut page = Page::default();
        page.warnings(&printed.warnings);
        print.common.output.write_to_standard_error(&page.finish());
    }
    print.common.output.write(|format| match format {
        Format::Text => text::printed(&printed.text),
        Format::Json => json(&printed),
        Format::Markdown => markdown::printed(&printed),
    })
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
