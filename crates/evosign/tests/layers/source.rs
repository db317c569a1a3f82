//! Reads the library's source, and finds which file uses an item of which other.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// As in `["log", "seal", "chain"]`. The crate's root is empty.
pub(crate) type Name = Vec<String>;

/// The modules that are not test-only, by name.
pub(crate) struct Library(pub(crate) BTreeMap<Name, Module>);

#[derive(Default)]
pub(crate) struct Module {
    /// What each name that a `use` brings in stands for, as it is written there.
    imports: BTreeMap<String, Name>,
    /// Every path that is written in the file.
    pub(crate) paths: BTreeSet<Name>,
    /// The methods in its inherent `impl` blocks, with their types.
    pub(crate) methods: Vec<(String, String)>,
    /// The methods that it calls on values.
    pub(crate) calls: BTreeSet<String>,
}

impl Library {
    pub(crate) fn read(source: &Path) -> Self {
        let mut modules = BTreeMap::new();
        for path in rust_files(source).iter().filter(|path| !is_test_only(path)) {
            let parts = path.strip_prefix(source).unwrap().with_extension("");
            let name = parts.iter().map(|part| part.to_str().unwrap().to_owned());
            let mut module = Module::default();
            module.visit_file(&syn::parse_file(&std::fs::read_to_string(path).unwrap()).unwrap());
            modules.insert(name.filter(|part| part != "mod" && part != "lib").collect(), module);
        }
        Self(modules)
    }

    /// The other modules that define what `user` names.
    pub(crate) fn used_by(&self, user: &Name) -> BTreeSet<Name> {
        let homes = self.0[user].paths.iter().filter_map(|path| self.home_of(user, path));
        homes.filter(|home| home != user).collect()
    }

    /// The module that defines what `path` means inside `from`, through any re-exports. `None` for
    /// an item of another crate.
    pub(crate) fn home_of(&self, from: &Name, path: &[String]) -> Option<Name> {
        let (first, rest) = path.split_first()?;
        let child = [from.clone(), vec![first.clone()]].concat();
        let mut module = match first.as_str() {
            "crate" => Vec::new(),
            "self" => from.clone(),
            "super" => from[..from.len() - 1].to_vec(),
            _ if self.0.contains_key(&child) => child,
            _ => {
                let written = self.0[from].imports.get(first).filter(|own| own[0] != *first)?;
                return self.home_of(from, &[written, rest].concat());
            }
        };
        for (at, part) in rest.iter().enumerate() {
            let child = [module.clone(), vec![part.clone()]].concat();
            if part == "super" {
                module.pop();
            } else if self.0.contains_key(&child) {
                module = child;
            } else if self.0[&module].imports.contains_key(part) {
                return self.home_of(&module, &rest[at..]);
            } else {
                break;
            }
        }
        Some(module)
    }
}

impl Visit<'_> for Module {
    fn visit_item(&mut self, item: &Item) {
        match item {
            Item::Mod(module) if module.ident == "tests" => {}
            Item::Use(import) => self.add_imports(&import.tree, Vec::new()),
            Item::Impl(block) if block.trait_.is_none() => {
                if let syn::Type::Path(own) = &*block.self_ty {
                    let own = own.path.segments.last().unwrap().ident.to_string();
                    for item in &block.items {
                        if let syn::ImplItem::Fn(method) = item {
                            self.methods.push((own.clone(), method.sig.ident.to_string()));
                        }
                    }
                }
                visit::visit_item(self, item);
            }
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.paths.insert(path.segments.iter().map(|part| part.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_expr_method_call(&mut self, call: &syn::ExprMethodCall) {
        self.calls.insert(call.method.to_string());
        visit::visit_expr_method_call(self, call);
    }

    /// `pub(in crate::log)` uses nothing.
    fn visit_visibility(&mut self, _: &syn::Visibility) {}
}

impl Module {
    fn add_imports(&mut self, tree: &UseTree, mut path: Name) {
        let (item, name) = match tree {
            UseTree::Path(step) => {
                path.push(step.ident.to_string());
                return self.add_imports(&step.tree, path);
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|tree| self.add_imports(tree, path.clone()));
            }
            UseTree::Glob(_) => {
                self.paths.insert(path);
                return;
            }
            UseTree::Name(own) => (&own.ident, None),
            UseTree::Rename(own) => (&own.ident, Some(own.rename.to_string())),
        };
        if item != "self" {
            path.push(item.to_string());
        }
        self.imports.insert(name.unwrap_or_else(|| path.last().unwrap().clone()), path.clone());
        self.paths.insert(path);
    }
}

pub(crate) fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in folder.read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(rust_files(&path));
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
    files
}

/// Whether a file under some `src` is `tests.rs` or lies in a folder `tests`.
pub(crate) fn is_test_only(path: &Path) -> bool {
    let below_source = path.iter().rev().take_while(|part| *part != "src");
    below_source.into_iter().any(|part| part == "tests" || part == "tests.rs")
}
