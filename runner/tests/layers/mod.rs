//! Imports point down the list of layers, and no files import each other in a circle.
//!
//! Code under `#[cfg(test)]` may import anything.

mod graph;
mod tokens;

use std::collections::BTreeSet;
use std::path::Path;

use graph::{ImportGraph, ModulePath};

/// The library's top-level modules. Each may import only those after it.
const LAYERS: [&str; 30] = [
    "cli",
    "grading",
    "remote",
    "platform",
    "report",
    "comparison",
    "similarity",
    "ledger",
    "course",
    "judge",
    "worker",
    "build",
    "backend",
    "emulator",
    "gpu",
    "outcome",
    "answer",
    "timing",
    "spec",
    "formula",
    "card",
    "array",
    "sandbox",
    "lines",
    "machine",
    "verdict",
    "events",
    "document",
    "error",
    "hash",
];

/// Imports that close a circle because the data is recursive: a fault may quote a whole finding,
/// which holds a fault. The first of each pair also stands for the modules under it.
const RECURSIVE: [(&str, &str); 1] = [("outcome::faults", "outcome::finding")];

fn is_recursive(module: &ModulePath, import: &ModulePath) -> bool {
    let module = module.join("::");
    let import = import.join("::");
    RECURSIVE
        .iter()
        .any(|(from, to)| module.starts_with(from) && import == *to)
}

fn library() -> ImportGraph {
    ImportGraph::of_library(&Path::new(env!("CARGO_MANIFEST_DIR")).join("runner/src"))
}

fn layer_of(module: &ModulePath) -> usize {
    let name = &module[0];
    let layer = LAYERS.iter().position(|layer| layer == name);
    layer.unwrap_or_else(|| panic!("add `{name}` to LAYERS"))
}

#[test]
fn imports_point_down_the_layers() {
    let mut upward = Vec::new();
    for (module, imports) in &library().imports {
        for import in imports {
            if layer_of(import) < layer_of(module) {
                upward.push(format!("{} -> {}", module.join("::"), import.join("::")));
            }
        }
    }
    assert!(upward.is_empty(), "these point up:\n{}", upward.join("\n"));
}

#[test]
fn no_files_of_a_module_import_each_other_in_a_circle() {
    let mut graph = library();
    // A circle through several layers has an import that points up, which the other test names.
    for (module, imports) in &mut graph.imports {
        imports.retain(|import| import[0] == module[0] && !is_recursive(module, import));
    }

    let mut circles = BTreeSet::new();
    for module in graph.imports.keys() {
        if let Some(mut circle) = graph.shortest_circle_through(module) {
            // Each of its members finds the same circle, so it is always told from the first.
            let first = (0..circle.len()).min_by_key(|&index| circle[index]);
            circle.rotate_left(first.unwrap());
            circle.push(circle[0]);
            let names: Vec<_> = circle.iter().map(|module| module.join("::")).collect();
            circles.insert(names.join(" -> "));
        }
    }
    let circles = Vec::from_iter(circles);
    assert!(circles.is_empty(), "circles:\n{}", circles.join("\n"));
}
