//! Chooses among the files that an entry's `also` matches.
//!
//! Students keep test programs beside their work, and those often build only on their own machine.
//! So a source with its own `main` is taken only if it defines a function that the rest lack.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::origin::Origin;
use super::text::decode_utf16;
use crate::spec::{CppCode, EntryPoint};

/// The paths in `origin` that the `also` of `entry` matches, and that it can use.
pub(super) fn matching(origin: &Origin, entry: &EntryPoint) -> Vec<PathBuf> {
    if entry.files.also.is_empty() {
        return Vec::new();
    }
    let mut paths = origin.nearest_paths();
    paths.retain(|path| entry.files.is_also_taken(path));
    // A header is taken where it is included.
    if entry.language.is_compiled() {
        paths.retain(|path| entry.compiles(path) && can_be_included(path));
    }
    paths
}

/// Whether the source that was `saved` so has a `main`.
pub fn is_program(saved: &[u8]) -> bool {
    code_of(saved).defines("main")
}

/// Whether `program` defines a function that `entry` calls or the `taken` files declare, and that
/// neither they nor the staff's files define.
pub(super) fn is_needed<'a>(
    program: &[u8],
    taken: impl Iterator<Item = &'a [u8]>,
    entry: &EntryPoint,
) -> bool {
    let mut others: Vec<_> = taken.map(code_of).collect();
    others.extend(entry.files.staff().map(|file| code_of(&file.bytes)));

    let mut lacking: BTreeSet<_> = others
        .iter()
        .flat_map(CppCode::declared_functions)
        .collect();
    lacking.insert(entry.signature.unqualified_name());
    if entry.files.runs_main {
        lacking.insert("main");
    }
    for function in others.iter().flat_map(CppCode::defined_functions) {
        lacking.remove(function);
    }
    let program = code_of(program);
    let mut defined = program.defined_functions();
    defined.any(|function| lacking.contains(function))
}

fn code_of(saved: &[u8]) -> CppCode {
    CppCode::of(&decode_utf16(saved))
}

/// Whether an `#include` can spell `path`.
fn can_be_included(path: &Path) -> bool {
    let is_unspellable = |character: char| character == '"' || character.is_control();
    path.to_str()
        .is_some_and(|path| !path.contains(is_unspellable))
}
