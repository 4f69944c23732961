//! A number with its noun.

/// `1 wave`, `2 waves`
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
