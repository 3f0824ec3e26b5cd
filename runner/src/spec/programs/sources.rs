//! Finds the files that a program's source includes or imports, without running a compiler.
//!
//! Taking too much is harmless, since names that are no file are dropped.

use super::program::ProgramLanguage;
use crate::document::SpannedError;
use crate::spec::located::Located;
use crate::spec::staff_files::{FileRole, StaffFile, StaffFileReader};

/// The files that `source` needs, directly or through each other.
pub fn needed_files(
    source: &StaffFile,
    language: ProgramLanguage,
    reader: &StaffFileReader,
) -> Result<Vec<StaffFile>, SpannedError> {
    let mut files = vec![source.clone()];
    let mut next = 0;
    while let Some(file) = files.get(next) {
        for path in candidates(file, source, language) {
            let is_known = files.iter().any(|file| normalised(&file.path) == path);
            if !is_known && reader.folder().has_file(&path) {
                let span = source.span.clone();
                files.push(reader.read(&Located { value: path, span }, FileRole::Code)?);
            }
        }
        next += 1;
    }
    Ok(files.split_off(1))
}

/// The paths at which the files that `file` names could be: beside it, and beside `source`.
fn candidates(file: &StaffFile, source: &StaffFile, language: ProgramLanguage) -> Vec<String> {
    let text = String::from_utf8_lossy(&file.bytes);
    let mut folders = vec![format!("{}/..", file.path), format!("{}/..", source.path)];
    if language == ProgramLanguage::Rust {
        // The modules of `graph.rs` are in `graph/`.
        folders.extend(file.path.strip_suffix(".rs").map(String::from));
    }

    let mut paths = Vec::new();
    for name in text.lines().flat_map(|line| names_in(line, language)) {
        for folder in &folders {
            paths.push(normalised(&format!("{folder}/{name}")));
        }
    }
    paths
}

/// The relative paths that one line of source may refer to.
fn names_in(line: &str, language: ProgramLanguage) -> Vec<String> {
    let line = line.trim();
    let quoted = line.split(['"', '<', '>']).skip(1).step_by(2);
    let words = line.split([' ', ',', ';']).filter(|word| !word.is_empty());

    let mut names = Vec::new();
    match language {
        ProgramLanguage::Cpp if line.starts_with('#') => names.extend(quoted.map(String::from)),
        ProgramLanguage::Rust if line.contains("include") || line.starts_with("#[path") => {
            names.extend(line.split('"').skip(1).step_by(2).map(String::from));
        }
        ProgramLanguage::Rust if line.contains("mod ") => {
            for word in words {
                names.extend([format!("{word}.rs"), format!("{word}/mod.rs")]);
            }
        }
        ProgramLanguage::Python if line.starts_with("import ") || line.starts_with("from ") => {
            let modules: Vec<String> = words.map(|word| word.replace('.', "/")).collect();
            let package = modules.get(1).cloned().unwrap_or_default();
            for module in modules {
                names.push(format!("{module}.py"));
                names.push(format!("{module}/__init__.py"));
                names.push(format!("{package}/{module}.py"));
            }
        }
        _ => {}
    }
    names
}

/// `path` with no `.`, and with `..` only at its start.
pub fn normalised(path: &str) -> String {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => {
                parts.pop();
            }
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

#[cfg(test)]
mod tests {
    use super::ProgramLanguage::{Cpp, Python, Rust};
    use super::*;

    #[test]
    fn each_language_names_its_files() {
        for (line, language, name) in [
            (" # include \"parts/scene.h\"", Cpp, "parts/scene.h"),
            ("#include <scene.h>", Cpp, "scene.h"),
            ("pub mod graph;", Rust, "graph.rs"),
            ("let x: Vec<u8> = include!(\"table.rs\");", Rust, "table.rs"),
            ("import os, shapes as s", Python, "shapes.py"),
            ("from lab.tools import blur", Python, "lab/tools.py"),
            ("from lab import tools", Python, "lab/tools.py"),
        ] {
            assert!(names_in(line, language).contains(&name.into()), "{line}");
        }
        assert!(names_in("puts(\"scene.h\");", Cpp).is_empty());
    }

    #[test]
    fn a_path_keeps_only_the_steps_up_that_leave_the_folder() {
        assert_eq!(normalised("./bfs/graph.cpp/../a.h"), "bfs/a.h");
        assert_eq!(normalised("bfs/../../handout//a.h"), "../handout/a.h");
    }
}
