//! Learns a process's secrets from where they have a name, so that they are masked where they have none.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::names::{Named, Secrecy, is_plain_words, is_switch, secrecy};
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
        let (startup, last) = (process.startup(), process.environment());
        let lacks_environment = process.host.is_some() && startup.is_none();
        let first = startup.iter().flat_map(|startup| &startup.environment);
        let mut secrets = Self::of_environment(BTreeSet::from_iter(last.iter().chain(first)));
        let arguments = startup.map_or(&[][..], |startup| &startup.arguments);
        arguments.iter().for_each(|word| secrets.learn_word(word));
        for (position, flag) in
            arguments.iter().enumerate().filter(|(_, word)| word.starts_with('-') && !word.contains('='))
        {
            let mut values = arguments[position + 1..].iter().take_while(|value| !value.starts_with("--"));
            let Some(first) = values.next().filter(|_| !is_switch(flag)) else { continue };
            // A flag may take several keys, which then look alike.
            let others = values.take_while(|value| value.len() == first.len() && !is_plain_words(value));
            [first].into_iter().chain(others).for_each(|value| secrets.add(value, secrecy(flag, Named::Setting)));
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
        let format = Format::new(printers::all(), LONGEST);
        if let Some(python) = stack.python() {
            let frames = stack.frames.iter().filter(|frame| frame.own).filter_map(|frame| frame.python);
            for local in frames.flat_map(|frame| python.locals(frame)) {
                let of_name = Some(secrecy(&local.name, Named::Variable)).filter(|&it| it != Secrecy::None);
                of_name.inspect(|&of_name| {
                    self.add_variable(&python.whole_text(local.value).unwrap_or_default(), of_name)
                });
            }
        }
        let own = (0..stack.frames.len()).filter(|&frame| stack.frames[frame].own);
        for variable in own.flat_map(|frame| frame_variables(stack, frame)) {
            self.learn_value(format.tree(&variable.value), secrecy(&variable.name, Named::Variable), DEPTH);
        }
    }

    /// A tokenizer's `token` is a word of its text, which must stay readable elsewhere.
    fn add_variable(&mut self, value: &str, of_name: Secrecy) {
        if of_name == Secrecy::Certain || !is_plain_words(value) {
            self.add(value, of_name);
        }
    }

    fn learn_value(&mut self, node: Node<'_>, of_name: Secrecy, depth: usize) {
        match node {
            Node::String { characters, .. } if of_name != Secrecy::None => {
                self.add_variable(&characters.text(), of_name)
            }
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
