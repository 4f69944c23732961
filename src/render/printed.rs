//! The text of `print`. It has only values, so that scripts can use it.

use super::page::table;
use super::thread_ranges;
use super::words::visible;
use crate::plural::counted;
use crate::report::{PrintedValue, ValueRow};

/// Host threads that a row names.
const LISTED_THREADS: usize = 8;

/// The value, or its rows.
pub fn value(printed: &PrintedValue) -> String {
    if printed.rows.is_empty() {
        return as_text(&printed.text);
    }
    let cells = |row: &ValueRow| {
        let value = row.value.clone().or_else(|| row.error.as_ref().map(|error| format!("<{error}>")));
        vec![row.count.to_string(), threads(row), value.unwrap_or_default()]
    };
    let lines = table(&["count", "threads", "value"], printed.rows.iter().map(cells));
    let mut text: String = lines.into_iter().map(|(start, value)| as_text(&(start + &value))).collect();
    if printed.rows_left_out > 0 {
        let more = counted(printed.rows_left_out as u64, "more value");
        text += &format!("… {more}; raise --max-elements, or print a comparison\n");
    }
    text
}

/// Each value after its expression. Those that have none are left to standard error.
pub fn list(values: &[PrintedValue]) -> String {
    let entry = |printed: &PrintedValue| {
        let (expression, text) = (visible(&printed.expression), value(printed));
        let is_sentence = printed.rows.is_empty() && !text.starts_with("type = ") && !text.starts_with("/* offset");
        if is_sentence { format!("{expression} = {text}") } else { format!("{expression}:\n{text}") }
    };
    values.iter().filter(|printed| printed.error.is_none()).map(entry).collect()
}

/// Each line is kept as text.
fn as_text(text: &str) -> String {
    text.split('\n').map(|line| visible(line) + "\n").collect()
}

fn threads(row: &ValueRow) -> String {
    let mut ids = Vec::from_iter(row.threads.iter().take(LISTED_THREADS).cloned());
    ids.extend((row.threads.len() > LISTED_THREADS).then(|| "…".to_owned()));
    ids.extend((!row.ranges.is_empty()).then(|| thread_ranges::list(&row.ranges)));
    let grid = row.grid.map_or(String::new(), |grid| format!("grid {grid}, "));
    format!("{grid}{}{}", ids.join(", "), if row.inactive { " (inactive)" } else { "" })
}
