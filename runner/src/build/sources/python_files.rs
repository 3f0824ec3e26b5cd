//! Finds the files of a submission's folder that a Python file may use.
//!
//! Python builds paths and imports in too many ways to follow. So a source counts as used if its
//! name, without the extension, stands anywhere in the text or is the Python file's own.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::origin::Origin;
use super::text::{decode_lossy, identifiers};

/// The extensions of the files that Python code may import, or compile for the GPU.
const SOURCE_EXTENSIONS: [&str; 8] = ["py", "cu", "cuh", "c", "cpp", "h", "hpp", "ptx"];

/// A script may be checked where it lies among thousands of others, so only so many of the nearest
/// sources are looked at.
const MAX_SOURCES: usize = 200;

/// The sources in `origin` that its Python file `path` may use, by their paths inside `origin`.
pub(super) fn candidates(origin: &Origin, path: &Path, saved: &[u8]) -> Vec<PathBuf> {
    let text = format!("{} {}", stem_of(path), decode_lossy(saved));
    let mentioned: BTreeSet<_> = identifiers(&text).collect();

    let mut sources = origin.nearest_paths();
    sources.retain(|path| is_source(path));
    sources.truncate(MAX_SOURCES);
    sources.retain(|source| identifiers(&module_name(source)).all(|word| mentioned.contains(word)));
    sources
}

/// The name by which Python code would refer to `source`.
fn module_name(source: &Path) -> String {
    match source.parent() {
        Some(package) if source.ends_with("__init__.py") => stem_of(package),
        _ => stem_of(source),
    }
}

fn stem_of(path: &Path) -> String {
    let stem = path.file_stem().unwrap_or_default();
    stem.to_string_lossy().into_owned()
}

fn is_source(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.iter().any(|known| extension == *known)
}
