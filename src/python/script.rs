//! Holds a source file against the code that was compiled from it, since Python keeps no checksum.

use std::collections::BTreeMap;

use super::{Code, Python};
use crate::address::Address;
use crate::symbols::Refusal;

/// Before 3.12 the columns inside an f-string can be wrong, so one line in so many may misfit.
const LINES_PER_MISFIT: usize = 4;

/// One function, and those that are defined in it.
pub struct Script<'a> {
    code: &'a Code,
    inner: Vec<&'a Code>,
}

impl Python<'_> {
    pub fn script(&self, code: Address) -> Option<Script<'_>> {
        Some(Script { code: self.code(code)?, inner: self.codes_in(code) })
    }
}

impl Code {
    /// Without the functions that are defined in it.
    pub fn script(&self) -> Script<'_> {
        Script { code: self, inner: Vec::new() }
    }
}

impl Script<'_> {
    pub fn file(&self) -> &str {
        &self.code.file
    }

    pub fn check(&self, text: &str, quoted: u32) -> Result<(), Refusal> {
        let lines: Vec<_> = text.lines().collect();
        let line = |number: u32| lines.get((number as usize).wrapping_sub(1)).copied().unwrap_or_default();
        for code in [self.code].iter().chain(&self.inner) {
            if !is_defined_at(code, lines.get((code.first_line as usize).saturating_sub(1)..).unwrap_or_default()) {
                return Err(Refusal::NameNotThere { name: code.name.clone(), line: code.first_line });
            }
        }
        let mut fits = BTreeMap::new();
        for (number, columns) in self.code.lines.iter().filter_map(|range| Some((range.line?, range.columns))) {
            let text = line(number);
            let has_code = !text.trim().is_empty() && !text.trim_start().starts_with('#');
            let is_formatted = text.contains("f\"") || text.contains("f'");
            let spans_words = |[start, end]: [u32; 2]| is_formatted || spans_words(text, start as usize, end as usize);
            *fits.entry(number).or_insert(true) &= has_code && columns.is_none_or(spans_words);
        }
        // A module's first instruction is at line 1, whatever stands there.
        fits.retain(|&number, _| number != self.code.first_line || number == quoted);
        let misfits: Vec<_> = fits.iter().filter(|(_, fits)| !**fits).map(|(&number, _)| number).collect();
        let has_too_many = misfits.len() * LINES_PER_MISFIT > fits.len();
        let first = misfits.iter().find(|&&number| number == quoted || has_too_many);
        first.map_or(Ok(()), |&line| Err(Refusal::OtherText { line }))
    }
}

/// `lines` start at the code's first line, which is that of its first decorator.
fn is_defined_at(code: &Code, lines: &[&str]) -> bool {
    let first = lines.first().copied().unwrap_or_default();
    // Modules, comprehensions, annotations and what `torch.compile` splits off a function have no name in the source.
    if code.name.starts_with('<')
        || ["__annotate", "torch_dynamo_resume_in_"].iter().any(|it| code.name.starts_with(it))
    {
        return code.name != "<lambda>" || first.contains("lambda");
    }
    fn defined(line: &str) -> Option<&str> {
        let mut words = line.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| !word.is_empty());
        words.find(|&word| word != "async").filter(|word| ["def", "class", "type"].contains(word))?;
        words.next()
    }
    let reach = if first.trim_start().starts_with('@') { lines.len() } else { 1 };
    lines.iter().take(reach).find_map(|line| defined(line)) == Some(&code.name)
}

/// Whether an expression can start and end at these bytes.
fn spans_words(line: &str, start: usize, end: usize) -> bool {
    let bytes = line.as_bytes();
    let is_in_word = |at: usize| bytes.get(at).is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
    let splits_word = |at: usize| at > 0 && is_in_word(at - 1) && is_in_word(at);
    let is_text = |at: usize| bytes.get(at).is_some_and(|byte| !byte.is_ascii_whitespace());
    // The instruction that starts a function has no extent.
    end <= start.max(1) || is_text(start) && is_text(end - 1) && !splits_word(start) && !splits_word(end)
}

/// The line of a function's one statement, if it has no more. `first_line` is that of its first decorator.
pub fn only_statement(text: &str, first_line: u32) -> Option<u32> {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = (1..).zip(text.lines()).skip((first_line as usize).checked_sub(1)?);
    let mut code = lines.filter(|(_, line)| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
    let (_, head) = code.find(|(_, line)| !line.trim_start().starts_with('@'))?;
    let mut body = code.take_while(|(_, line)| indent(line) > indent(head)).map(|(number, _)| number);
    body.next()
        .filter(|_| head.trim_start().starts_with("def ") && head.trim_end().ends_with(':') && body.next().is_none())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_function_of_one_statement_has_a_line() {
        let text = "@compile\ndef one(x):\n    # why\n    return x\n\ndef two(x):\n    y = x\n    return y\ndef wide(\n    x,\n):\n    pass\n";
        assert_eq!([1, 6, 7, 9].map(|line| only_statement(text, line)), [Some(4), None, None, None]);
    }
}
