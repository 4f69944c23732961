//! Learns a process's secrets from where they have a name, so that they are masked where they have none.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::names::{Named, Secrecy, is_switch, secrecy};
use super::{Secrets, patterns};
use crate::postmortem::View;
use crate::process::Process;
use crate::stack::Stack;
use crate::value::node::{Item, Node};
use crate::value::{Format, frame_variables};
use crate::{limits, printers};

/// Levels of members that are searched in one variable.
const DEPTH: usize = 4;
/// Characters that are read of one secret.
const LONGEST: usize = 4096;

impl Secrets {
    /// Each variable is `NAME=VALUE`.
    pub fn of_environment(variables: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let mut secrets = Self::default();
        variables
            .into_iter()
            .take(limits::VARIABLES as usize)
            .for_each(|variable| secrets.learn_word(variable.as_ref()));
        secrets
    }

    /// It is `None` if the view shows secrets. Those in the variables of `stacks` count too.
    pub fn for_view<'s, 'p: 's>(
        view: &View,
        process: &Process,
        stacks: impl IntoIterator<Item = &'s Stack<'p>>,
    ) -> Option<Arc<Self>> {
        let mut secrets = (!view.show_secrets).then(|| Self::of_process(process))?;
        stacks.into_iter().for_each(|stack| secrets.learn_variables(stack));
        Some(Arc::new(secrets))
    }

    fn of_process(process: &Process) -> Self {
        let (startup, last) = (process.startup(), process.last_environment());
        let lacks_environment = process.host.is_some() && startup.is_none();
        let first = startup.iter().flat_map(|startup| &startup.environment);
        let mut secrets = Self::of_environment(BTreeSet::from_iter(last.iter().chain(first)));
        let arguments = startup.map_or(&[][..], |startup| &startup.arguments);
        arguments.iter().for_each(|word| secrets.learn_word(word));
        for [flag, value] in arguments.array_windows() {
            if flag.starts_with('-') && !flag.contains('=') && !is_switch(flag) && !value.starts_with("--") {
                secrets.add(value, secrecy(flag, Named::Setting));
            }
        }
        Self { lacks_environment, ..secrets }
    }

    /// A variable or an argument. Its value runs to its end, whatever characters it has.
    fn learn_word(&mut self, word: &str) {
        if let Some((name, value)) = word.split_once('=').filter(|(name, _)| !name.contains([' ', '/'])) {
            self.add(value, secrecy(name, Named::Setting));
        }
        self.learn_prose(word);
    }

    pub(super) fn learn_prose(&mut self, text: &str) {
        let passwords = patterns::in_urls(text).map(|span| (span, Secrecy::Certain));
        passwords.chain(patterns::of_settings(text)).for_each(|(span, secrecy)| self.add(&text[span], secrecy));
    }

    /// A caller's `password` may be its callee's `text`. Locals count even if they are not shown.
    fn learn_variables(&mut self, stack: &Stack<'_>) {
        let format = Format { printers: printers::all(), max_elements: LONGEST };
        let own = (0..stack.frames.len()).filter(|&frame| stack.frames[frame].own);
        for variable in own.flat_map(|frame| frame_variables(stack, frame)) {
            self.learn_value(format.tree(&variable.value), secrecy(&variable.name, Named::Variable), DEPTH);
        }
    }

    fn learn_value(&mut self, node: Node<'_>, of_name: Secrecy, depth: usize) {
        match node {
            Node::String { characters, .. } if of_name != Secrecy::None => self.add(&characters.text(), of_name),
            Node::Reference { target: Some(target), .. } => self.learn_value(*target, of_name, depth),
            Node::Record(record) if depth > 0 => {
                let bases = record.bases.filter_map(Item::shown).map(|(_, base)| (base, of_name));
                let fields = record.fields.into_iter().flatten().filter_map(Item::shown);
                let fields = fields.map(|field| (field.value, secrecy(&field.name, Named::Variable)));
                bases.chain(fields).for_each(|(value, of_name)| self.learn_value(value.node(), of_name, depth - 1));
            }
            _ => {}
        }
    }
}
