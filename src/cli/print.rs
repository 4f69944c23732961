//! `print`: its dumps and expressions, and where each answer goes.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use super::args::Print;
use super::inspect::ask;
use super::output::Format;
use super::{REFUSED, say};
use crate::error::{Error, Result};
use crate::postmortem::View;
use crate::query::is_format;
use crate::render::json::json;
use crate::render::page::Page;
use crate::render::{markdown, printed};
use crate::report::{PrintedList, PrintedValue, SCHEMA, Warning};
use crate::triage::{Content, content_of, is_named_like_dump};

/// An operand after the first may be a further dump, or an expression. A variable is often named as the program is.
fn is_input(operand: &Path) -> bool {
    let text = operand.to_string_lossy();
    let is_name = text.chars().all(|character| character.is_alphanumeric() || character == '_');
    match operand.metadata() {
        _ if text == "-" => true,
        Ok(file) if file.is_file() && is_name => {
            matches!(content_of(operand), Content::Core | Content::GpuDump | Content::Record)
        }
        Ok(file) => !file.is_dir() || !is_name,
        // It is a path that is mistyped.
        Err(_) => {
            !is_format(&text)
                && !text.contains(' ')
                && (text.starts_with('/') && text[1..].contains('/') || is_named_like_dump(operand) && !is_name)
        }
    }
}

/// A format that stands alone, as in `print core /x a b`, holds for the expressions after it.
fn expressions(operands: &[PathBuf]) -> Vec<String> {
    let mut format = String::new();
    let with_format = |operand: &PathBuf| match operand.to_string_lossy() {
        text if is_format(&text) => {
            format = format!("{text} ");
            None
        }
        text if text.starts_with('/') => Some(text.into_owned()),
        text => Some(format!("{format}{text}")),
    };
    operands.iter().filter_map(with_format).collect()
}

pub fn print(print: &Print) -> Result<ExitCode> {
    let (operands, output) = (&print.operands[..], &print.common.output);
    let further = operands[1..].split_last().map_or(&[][..], |(_, between)| between);
    let (dumps, rest) = operands.split_at(1 + further.iter().take_while(|operand| is_input(operand)).count());
    let expressions = expressions(rest);
    let view = View { without_children: !output.has(Format::Json), ..print.common.view.view() };
    let values = match &expressions[..] {
        [] => return Err(Error::new("name a dump and then an expression, as in `cudacore print core.123 weights`")),
        [only] => vec![ask(dumps, &print.common, |crash| crash.print(only, &view))?],
        several => ask(dumps, &print.common, |crash| {
            let answer =
                |it: &String| crash.print(it, &view).unwrap_or_else(|why| PrintedValue::failed(it, why.to_string()));
            Ok(several.iter().map(answer).collect())
        })?,
    };
    let list = PrintedList { schema: SCHEMA, values };
    if output.has(Format::Text) {
        let mut page = Page::default();
        page.warnings(&distinct_warnings(&list.values));
        output.write_to_standard_error(&page.finish());
    }
    output.write(|format| match (format, &list.values[..]) {
        (Format::Text, [only]) => printed::value(only),
        (Format::Text, several) => printed::list(several),
        (Format::Json, [only]) => json(only),
        (Format::Json, _) => json(&list),
        (Format::Markdown, values) => markdown::printed(values, &distinct_warnings(values)),
    })?;
    let errors = Vec::from_iter(list.values.iter().filter_map(|it| Some((&it.expression, it.error.as_ref()?))));
    errors.iter().for_each(|(expression, error)| say(format!("`{expression}`: {error}")));
    let status = if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::from(REFUSED) };
    // Freeing a million children would only delay the end.
    std::mem::forget(list);
    Ok(status)
}

fn distinct_warnings(values: &[PrintedValue]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for warning in values.iter().flat_map(|value| &value.warnings) {
        if !warnings.contains(warning) {
            warnings.push(warning.clone());
        }
    }
    warnings
}
