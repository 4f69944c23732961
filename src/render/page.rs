//! Styled lines for a terminal.

use std::mem;

use anstyle::{AnsiColor, Style};
use comfy_table::{Table, presets};

use super::words::visible;
use crate::report::Warning;

/// Characters of a name that a table still aligns with the others.
const NAME_WIDTH: usize = 48;

pub const PLAIN: Style = Style::new();
pub const HEADING: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const VERDICT: Style = AnsiColor::Red.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default();

/// Text with styles, in which nothing from a dump can act on the terminal.
#[derive(Default)]
pub struct Page(String);

impl Page {
    pub fn line(&mut self, style: Style, text: &str) {
        self.0 += &format!("{style}{}{style:#}\n", visible(text).trim_end());
    }

    /// Starts a new paragraph.
    pub fn gap(&mut self) {
        if !self.0.is_empty() && !self.0.ends_with("\n\n") {
            self.0.push('\n');
        }
    }

    pub fn warnings(&mut self, warnings: &[Warning]) {
        warnings.iter().for_each(|warning| self.line(WARNING, &format!("warning: {}", warning.message)));
    }

    /// One line in several styles.
    pub fn spans(&mut self, spans: &[(Style, &str)]) {
        spans.iter().for_each(|(style, text)| self.0 += &format!("{style}{}{style:#}", visible(text)));
        self.0.push('\n');
    }

    pub fn finish(self) -> String {
        self.0.trim_end_matches('\n').to_owned() + if self.0.is_empty() { "" } else { "\n" }
    }
}

/// Columns two spaces apart. Each row, from the header on, comes as the start of its line and its last cell.
pub fn table(header: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<(String, String)> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_row(&header[..header.len() - 1]);
    // The last column is not padded, nor a long name before it, since that would widen every row.
    let mut tails = vec![(None, header[header.len() - 1].to_owned())];
    for mut row in rows {
        let value = row.pop().unwrap_or_default();
        tails.push((row.last_mut().filter(|name| name.chars().count() > NAME_WIDTH).map(mem::take), value));
        table.add_row(row.iter().map(|cell| visible(cell)));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let name_room = table.column_max_content_widths().last().map_or(0, |&width| usize::from(width) + 2);
    let row = |(line, (long_name, value)): (String, (Option<String>, String))| match long_name {
        Some(name) => (format!("{}{name}  ", line.strip_suffix(&" ".repeat(name_room)).unwrap_or(&line)), value),
        None => (line, value),
    };
    table.lines().zip(tails).map(row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_widens_only_its_own_row() {
        let long = "n".repeat(70_000);
        let rows = [["#1", &long, "1"], ["#2", "short", "2"]].map(|row| row.map(str::to_owned).to_vec());
        let lines = table(&["frame", "name", "value"], rows.into_iter()).into_iter().map(|(start, last)| start + &last);
        assert_eq!(Vec::from_iter(lines.skip(1)), [&format!("#1     {long}  1"), "#2     short  2"]);
    }
}
