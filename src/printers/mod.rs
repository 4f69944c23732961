//! One small file per type family. A printer finds members by name, never by offset.

mod event;

use std::collections::HashMap;
use std::sync::LazyLock;

use crate::value::{Printer, Printers};

static FAMILIES: &[&Printer] = &[&event::EVENT];

pub const PRINTERS: Printers = Printers(|name| {
    static BY_NAME: LazyLock<HashMap<&str, &Printer>> = LazyLock::new(|| {
        FAMILIES.iter().flat_map(|&printer| printer.names.iter().map(move |&name| (name, printer))).collect()
    });
    BY_NAME.get(name).copied()
});
