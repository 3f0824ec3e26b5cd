//! Finds which file of the library imports which.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use super::tokens;

/// The names that lead from the crate's root to a module, as in `["course", "roster"]`.
pub type ModulePath = Vec<String>;

/// Each module that has a file, with the others that its code names.
pub struct ImportGraph {
    pub imports: BTreeMap<ModulePath, BTreeSet<ModulePath>>,
}

impl ImportGraph {
    /// Reads `lib.rs` in `folder`, and every module that it leads to.
    pub fn of_library(folder: &Path) -> Self {
        let mut sources = BTreeMap::new();
        read_modules(folder, &[], &mut sources);
        sources.remove(&ModulePath::new());

        let mut imports = BTreeMap::new();
        for (module, code) in &sources {
            let mut imported = BTreeSet::new();
            for path in tokens::paths_in(code) {
                let mut target = made_absolute(module, &path);
                // The last names are those of items, which have no file.
                while !target.is_empty() && !sources.contains_key(&target) {
                    target.pop();
                }
                if !target.is_empty() && target != *module {
                    imported.insert(target);
                }
            }
            imports.insert(module.clone(), imported);
        }
        Self { imports }
    }

    /// The modules on a shortest way from `start` back to it, by a breadth-first search.
    pub fn shortest_circle_through<'a>(
        &'a self,
        start: &'a ModulePath,
    ) -> Option<Vec<&'a ModulePath>> {
        let mut seen = BTreeSet::new();
        let mut ways = VecDeque::from([vec![start]]);
        while let Some(way) = ways.pop_front() {
            for next in &self.imports[way[way.len() - 1]] {
                if next == start {
                    return Some(way);
                }
                if seen.insert(next) {
                    ways.push_back([way.as_slice(), &[next]].concat());
                }
            }
        }
        None
    }
}

/// Adds the tokens of `module` to `sources`, and those of each module that it declares.
fn read_modules(folder: &Path, module: &[String], sources: &mut BTreeMap<ModulePath, Vec<String>>) {
    let text = fs::read_to_string(file_of(folder, module)).unwrap();
    let code = tokens::without_tests(&tokens::split(&text));
    for declaration in code.windows(3) {
        if declaration[0] == "mod" && declaration[2] == ";" {
            read_modules(folder, &[module, &declaration[1..2]].concat(), sources);
        }
    }
    sources.insert(module.to_vec(), code);
}

fn file_of(folder: &Path, module: &[String]) -> PathBuf {
    if module.is_empty() {
        return folder.join("lib.rs");
    }
    let stem = folder.join(module.join("/"));
    let file = stem.with_extension("rs");
    if file.exists() {
        file
    } else {
        stem.join("mod.rs")
    }
}

/// What `path` names, if it is written in `module`.
fn made_absolute(module: &[String], path: &[String]) -> ModulePath {
    let mut absolute = module.to_vec();
    for name in path {
        match name.as_str() {
            "crate" => absolute.clear(),
            "super" => drop(absolute.pop()),
            "self" => {}
            _ => absolute.push(name.clone()),
        }
    }
    absolute
}
