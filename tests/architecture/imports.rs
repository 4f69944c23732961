//! Works out which source files import which, following re-exports to the file that defines a name.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Ident, ImplItem, Item, UseTree, Visibility};

/// The text of each file, by its path under `src/`.
pub type Sources = BTreeMap<String, String>;

/// The segments of `a::b::c`.
type Path = Vec<String>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Import {
    pub from: String,
    pub to: String,
    /// `from` only hands the name on with `pub use`.
    pub is_reexport: bool,
    /// `to` is one of the modules that `from` lies inside.
    pub is_of_ancestor: bool,
}

/// The imports between different files of the library, outside `#[cfg(test)]` code.
pub fn imports(sources: &Sources) -> BTreeSet<Import> {
    let mut library = Library { sources, modules: BTreeMap::new() };
    library.read_file(Path::new(), "lib.rs".to_owned());

    let mut imports = BTreeSet::new();
    for (name, module) in &library.modules {
        for (path, usage) in &module.paths {
            let Some(target) = library.resolve(name, path, 0) else { continue };
            // A bare word in code is a variable, even if a module has the same name.
            if *usage == Usage::InCode && path.len() == 1 && target.is_module {
                continue;
            }
            let to = &library.modules[&target.module].file;
            if *to != module.file {
                imports.insert(Import {
                    from: module.file.clone(),
                    to: to.clone(),
                    is_reexport: *usage == Usage::Reexport,
                    is_of_ancestor: name.starts_with(&target.module),
                });
            }
        }
    }
    imports
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Usage {
    Use,
    Reexport,
    InCode,
}

#[derive(Default)]
struct Module {
    file: String,
    defined: BTreeSet<String>,
    /// What each name that a `use` brings in stands for.
    aliases: BTreeMap<String, Path>,
    /// The paths before `::*`.
    globs: Vec<Path>,
    /// Every path that is written in the module.
    paths: BTreeSet<(Path, Usage)>,
    children: Vec<syn::ItemMod>,
}

/// A module, or something that is defined in one.
struct Target {
    module: Path,
    is_module: bool,
}

struct Library<'a> {
    sources: &'a Sources,
    modules: BTreeMap<Path, Module>,
}

impl Library<'_> {
    fn read_file(&mut self, name: Path, file: String) {
        let parsed = syn::parse_file(&self.sources[&file]).unwrap_or_else(|error| panic!("src/{file}: {error}"));
        self.read_module(name, file, &parsed.items);
    }

    fn read_module(&mut self, name: Path, file: String, items: &[Item]) {
        let mut module = Module { file, ..Module::default() };
        items.iter().for_each(|item| module.visit_item(item));
        for child in std::mem::take(&mut module.children) {
            let name = joined(&name, &child.ident);
            if let Some((_, items)) = &child.content {
                self.read_module(name, module.file.clone(), items);
                continue;
            }
            let stem = name.join("/");
            let mut files = [format!("{stem}.rs"), format!("{stem}/mod.rs")].into_iter();
            let file = files.find(|file| self.sources.contains_key(file));
            self.read_file(name, file.unwrap_or_else(|| panic!("there is no src/{stem}.rs or src/{stem}/mod.rs")));
        }
        self.modules.insert(name, module);
    }

    /// What a path that is written in the module `from` leads to. `None` if that is not in this crate.
    fn resolve(&self, from: &Path, path: &[String], depth: usize) -> Option<Target> {
        let mut target = Target { module: from.clone(), is_module: true };
        for (index, segment) in path.iter().enumerate() {
            match segment.as_str() {
                // The rest is a variant or an associated item.
                _ if !target.is_module => break,
                "crate" => target.module.clear(),
                "super" => drop(target.module.pop()),
                "self" => {}
                name => match self.look_up(&target.module, name, depth) {
                    Some(found) => target = found,
                    None if index == 0 || self.modules[&target.module].aliases.contains_key(name) => return None,
                    // A macro must have defined it there.
                    None => target.is_module = false,
                },
            }
        }
        Some(target)
    }

    fn look_up(&self, inside: &Path, name: &str, depth: usize) -> Option<Target> {
        /// Globs may lead round in a circle, and `use quote::quote` leads to itself.
        const LONGEST_CHAIN: usize = 8;
        if depth > LONGEST_CHAIN {
            return None;
        }
        let (module, child) = (&self.modules[inside], joined(inside, name));
        if self.modules.contains_key(&child) {
            return Some(Target { module: child, is_module: true });
        }
        if module.defined.contains(name) {
            return Some(Target { module: inside.clone(), is_module: false });
        }
        if let Some(path) = module.aliases.get(name) {
            return self.resolve(inside, path, depth + 1);
        }
        // Without this filter, each glob's own first segment would be looked for through that glob.
        let globs = module.globs.iter().filter(|glob| glob[0] != name);
        let sources = globs.filter_map(|glob| self.resolve(inside, glob, depth + 1));
        sources.filter(|source| source.is_module).find_map(|source| self.look_up(&source.module, name, depth + 1))
    }
}

fn joined(path: &[String], last: impl ToString) -> Path {
    [path, &[last.to_string()]].concat()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    let mut conditions = attributes.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    conditions.any(|condition| condition.parse_args::<Ident>().is_ok_and(|name| name == "test"))
}

/// An item's attributes, and the name that it defines.
fn header(item: &Item) -> (&[Attribute], Option<&Ident>) {
    match item {
        Item::Const(item) => (&item.attrs, Some(&item.ident)),
        Item::Enum(item) => (&item.attrs, Some(&item.ident)),
        Item::Fn(item) => (&item.attrs, Some(&item.sig.ident)),
        Item::Static(item) => (&item.attrs, Some(&item.ident)),
        Item::Struct(item) => (&item.attrs, Some(&item.ident)),
        Item::Trait(item) => (&item.attrs, Some(&item.ident)),
        Item::Type(item) => (&item.attrs, Some(&item.ident)),
        Item::Union(item) => (&item.attrs, Some(&item.ident)),
        Item::Macro(item) => (&item.attrs, item.ident.as_ref()),
        Item::Impl(item) => (&item.attrs, None),
        Item::Mod(item) => (&item.attrs, None),
        Item::Use(item) => (&item.attrs, None),
        _ => (&[], None),
    }
}

impl Module {
    fn add_use(&mut self, prefix: &[String], tree: &UseTree, usage: Usage) {
        let (name, alias) = match tree {
            UseTree::Path(path) => return self.add_use(&joined(prefix, &path.ident), &path.tree, usage),
            UseTree::Group(group) => return group.items.iter().for_each(|item| self.add_use(prefix, item, usage)),
            UseTree::Glob(_) => {
                self.globs.push(prefix.to_vec());
                self.paths.insert((prefix.to_vec(), usage));
                return;
            }
            UseTree::Name(name) => (&name.ident, None),
            UseTree::Rename(rename) => (&rename.ident, Some(rename.rename.to_string())),
        };
        let path = if name == "self" { prefix.to_vec() } else { joined(prefix, name) };
        self.aliases.insert(alias.unwrap_or_else(|| path[path.len() - 1].clone()), path.clone());
        self.paths.insert((path, usage));
    }

    /// syn does not parse the arguments of macros and attributes, so any words joined by `::` count as a path.
    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut paths: Vec<Path> = Vec::new();
        // The punctuation since the last word.
        let mut separator = String::new();
        for token in tokens {
            match token {
                TokenTree::Punct(mark) => {
                    separator.push(mark.as_char());
                    continue;
                }
                TokenTree::Ident(word) => match (separator.as_str(), paths.last_mut()) {
                    ("::", Some(path)) => path.push(word.to_string()),
                    // A field or a method.
                    (".", _) => {}
                    _ => paths.push(vec![word.to_string()]),
                },
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Literal(_) => {}
            }
            separator.clear();
        }
        self.paths.extend(paths.into_iter().map(|path| (path, Usage::InCode)));
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        let (attributes, name) = header(item);
        if is_for_tests(attributes) {
            return;
        }
        self.defined.extend(name.map(Ident::to_string));
        match item {
            Item::Mod(child) => self.children.push(child.clone()),
            Item::Use(item) => {
                let usage = if matches!(item.vis, Visibility::Inherited) { Usage::Use } else { Usage::Reexport };
                self.add_use(&[], &item.tree, usage);
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_impl_item(&mut self, item: &ImplItem) {
        match item {
            ImplItem::Fn(function) if is_for_tests(&function.attrs) => {}
            ImplItem::Const(constant) if is_for_tests(&constant.attrs) => {}
            _ => visit::visit_impl_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let segments = path.segments.iter().map(|segment| segment.ident.to_string());
        self.paths.insert((segments.collect(), Usage::InCode));
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.add_tokens(call.tokens.clone());
    }

    fn visit_meta_list(&mut self, list: &syn::MetaList) {
        self.add_tokens(list.tokens.clone());
    }

    /// The path in `pub(in crate::a)` imports nothing.
    fn visit_visibility(&mut self, _: &Visibility) {}
}
