//! Looks a function up in the table.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::LazyLock;

use super::table::{Meaning, Pattern, TABLE};
use super::{Routine, Wait};
use crate::symbols::plain_name;

/// All that the table says of one function: by its rows in order, and then by its name's words in order.
#[derive(Clone)]
pub struct Meanings(Vec<Meaning>);

impl Meanings {
    /// Threads and dumps repeat the same few functions, so recent answers are kept.
    pub fn of(function: &str, file: Option<&str>) -> Self {
        const KEPT: usize = 4096;
        thread_local! {
            static RECENT: RefCell<HashMap<(String, Option<String>), Meanings>> = RefCell::default();
        }
        RECENT.with_borrow_mut(|recent| {
            if recent.len() == KEPT {
                recent.clear();
            }
            let key = (function.to_owned(), file.map(str::to_owned));
            recent.entry(key).or_insert_with(|| Self::look_up(function, file)).clone()
        })
    }

    fn look_up(function: &str, file: Option<&str>) -> Self {
        static BY_WORD: LazyLock<HashMap<&str, Meaning>> = LazyLock::new(|| {
            let rows = TABLE.iter().filter_map(|(pattern, meaning)| match pattern {
                Pattern::Words(words) => Some(words.iter().map(|&word| (word, *meaning))),
                _ => None,
            });
            rows.flatten().collect()
        });
        // glibc's debug info gives its functions this prefix.
        let public = function.strip_prefix("__GI_").unwrap_or(function);
        let rows = TABLE.iter().filter(|(pattern, _)| pattern.matches(function, public, file));
        let words = spaced_words(function);
        let by_word = words.split_whitespace().filter_map(|word| BY_WORD.get(word).copied());
        Self(rows.map(|&(_, meaning)| meaning).chain(by_word).collect())
    }

    pub fn iter(&self) -> impl Iterator<Item = Meaning> {
        self.0.iter().copied()
    }

    pub fn has(&self, meaning: Meaning) -> bool {
        self.0.contains(&meaning)
    }

    pub fn routine(&self) -> Option<Routine> {
        self.iter().find_map(|meaning| if let Meaning::Does(routine) = meaning { Some(routine) } else { None })
    }

    /// The first specific wait, or else `Other`, or else `Possible`.
    pub fn wait(&self) -> Option<Wait> {
        let waits =
            self.iter().filter_map(|meaning| if let Meaning::Waits(wait) = meaning { Some(wait) } else { None });
        waits.min_by_key(|&wait| (wait == Wait::Possible, wait == Wait::Other))
    }
}

impl Pattern {
    fn matches(&self, function: &str, public: &str, file: Option<&str>) -> bool {
        match *self {
            Self::Names(names) => names.contains(&public),
            Self::Prefixes(prefixes) => {
                prefixes.iter().any(|prefix| function.starts_with(prefix) || public.starts_with(prefix))
            }
            Self::Apis(prefixes) => {
                let mut rests = prefixes.iter().filter_map(|prefix| function.strip_prefix(prefix));
                rests.any(|rest| rest.starts_with(char::is_uppercase))
            }
            Self::Templates(start, end) => {
                function.starts_with(start) && function.split('<').next().is_some_and(|stem| stem.ends_with(end))
            }
            Self::Parts(parts) => parts.iter().any(|part| function.contains(part)),
            Self::Folders(folders) => file.is_some_and(|file| folders.iter().any(|folder| file.contains(folder))),
            // They are looked up one by one.
            Self::Words(_) => false,
        }
    }
}

/// `torchCheckFail<int>` becomes `torch check fail`.
fn spaced_words(function: &str) -> String {
    let mut spaced = String::with_capacity(function.len());
    let mut after_lowercase = false;
    for character in plain_name(function).chars() {
        if after_lowercase && character.is_uppercase() {
            spaced.push(' ');
        }
        after_lowercase = character.is_lowercase();
        spaced.push(if character.is_alphanumeric() { character.to_ascii_lowercase() } else { ' ' });
    }
    spaced
}
