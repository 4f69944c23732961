//! Lists static variables by names that `print` cannot take for another's.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::syntax::is_name_character;
use crate::stack::Stack;
use crate::symbols::spelling::{last_stem, split_outside_brackets};
use crate::value::{StaticVariable, Type, Value, distinct, frame_variables, implicit_objects, pick_statics};

/// The static variables of the program's own images whose types are `wanted`, each once and with its name.
/// `wanted` is made anew for each unit. `stacks` are those whose variables could hide one; the first is `print`'s.
pub fn static_variables<'p, F: FnMut(Type<'p>) -> bool>(
    stacks: &[&Stack<'p>],
    wanted: impl Fn() -> F + Sync,
) -> Vec<(String, StaticVariable<'p>)> {
    let (thread, process) = (stacks[0].thread, stacks[0].thread.process);
    let placed = pick_statics(thread, false, || {
        let mut wanted = wanted();
        move |variable: StaticVariable<'p>| variable.is_placed().then(|| (wanted(variable.ty(process)), variable))
    });
    let listed: Vec<_> = placed.iter().filter(|found| found.0).map(|found| (found.1.name(), found.1)).collect();
    if listed.is_empty() {
        return listed;
    }
    let stems: HashSet<_> = listed.iter().map(|(name, _)| last_stem(name)).collect();
    let mut namesakes: HashMap<String, Vec<StaticVariable<'p>>> = HashMap::new();
    for (_, variable) in placed.iter().filter(|found| found.1.die.with_stem(|stem| stems.contains(stem))) {
        namesakes.entry(variable.name()).or_default().push(*variable);
    }
    let hiding = Hiding::new(stacks, namesakes.keys());
    let mut names = HashMap::new();
    for (name, variables) in &namesakes {
        let variables = distinct(variables.iter().copied(), thread);
        let spellings = match variables.len() {
            1 if hiding.hides(name) => vec![quoted(format!("::{name}"))],
            1 => vec![quoted(name.clone())],
            _ => names_with_files(&variables),
        };
        names.extend(variables.iter().map(|variable| variable.die.identity()).zip(spellings));
    }
    let named =
        |&(_, variable): &(String, StaticVariable<'p>)| Some((names.remove(&variable.die.identity())?, variable));
    listed.iter().filter_map(named).collect()
}

/// `'file'::name`, or `'file'::name#2` for the second that this could mean.
pub(super) fn names_with_files(namesakes: &[StaticVariable<'_>]) -> Vec<String> {
    let mut counts: HashMap<PathBuf, usize> = HashMap::new();
    let spelling = |variable: &StaticVariable<'_>| {
        let file = variable.file();
        let parts: Vec<_> = Path::new(&file).components().collect();
        (0..parts.len()).for_each(|start| *counts.entry(parts[start..].iter().collect()).or_default() += 1);
        let number = counts.get(Path::new(&file)).filter(|&&count| count > 1);
        let number = number.map_or(String::new(), |number| format!("#{number}"));
        format!("'{file}'::{}", quoted(variable.name() + &number))
    };
    namesakes.iter().map(spelling).collect()
}

/// The name of a static in an operator, destructor or lambda is no expression until it is in quotes.
fn quoted(name: String) -> String {
    let is_plain = |part: &&str| {
        let stem = part.split('<').next().unwrap_or_default();
        stem != "operator" && stem.chars().all(is_name_character)
    };
    if split_outside_brackets(&name, "::").iter().all(is_plain) { name } else { format!("'{name}'") }
}

/// What a frame could find by a name before it finds the global.
struct Hiding<'p> {
    names: HashSet<String>,
    objects: Vec<Value<'p>>,
}

impl<'p> Hiding<'p> {
    fn new<'a>(stacks: &[&Stack<'p>], statics: impl Iterator<Item = &'a String>) -> Self {
        let (mut names, mut objects, mut seen) = (HashSet::new(), Vec::new(), HashSet::new());
        for name in statics {
            let parts = split_outside_brackets(name, "::");
            names.extend((1..parts.len()).map(|start| parts[start..].join("::")));
        }
        for stack in stacks {
            for (index, frame) in stack.frames.iter().enumerate().filter(|(_, frame)| frame.own) {
                if frame.scope.as_ref().is_some_and(|scope| seen.insert(scope.innermost().identity())) {
                    let locals = frame_variables(stack, index);
                    objects.extend(implicit_objects(&locals));
                    names.extend(locals.into_iter().map(|local| local.name));
                }
            }
        }
        Self { names, objects }
    }

    fn hides(&self, name: &str) -> bool {
        self.names.contains(name) || self.objects.iter().any(|object| !matches!(object.part_named(name), Ok(None)))
    }
}
