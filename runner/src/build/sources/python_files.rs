//! Finds the files of a submission's folder that a Python file may use.
//!
//! Python builds paths and imports in too many ways to follow. So a source counts as used if its
//! name, without the extension, stands anywhere in the text or is the Python file's own.

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};

use super::origin::Origin;
use super::text::{decode_lossy, identifiers};
use crate::error::Result;
use crate::machine::folders;

/// The extensions of the files that Python code may import, or compile for the GPU.
const SOURCE_EXTENSIONS: [&str; 8] = ["py", "cu", "cuh", "c", "cpp", "h", "hpp", "ptx"];

/// A script may be checked where it lies among thousands of others, so only so many of the nearest
/// folders and sources are looked at.
const MAX_FOLDERS: usize = 200;
const MAX_SOURCES: usize = 200;

/// The sources in `origin` that its Python file `path` may use, by their paths inside `origin`.
pub(super) fn candidates(origin: &Origin, path: &Path, saved: &[u8]) -> Vec<PathBuf> {
    let text = format!("{} {}", stem_of(path), decode_lossy(saved));
    let mentioned: BTreeSet<_> = identifiers(&text).collect();

    let mut sources = sources_in(origin);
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

fn sources_in(origin: &Origin) -> Vec<PathBuf> {
    let files = match origin {
        Origin::BuiltIn(folder) => folder.files().map(|file| file.path().to_owned()).collect(),
        Origin::Folder(_) | Origin::File(_) => entries_nearest_first(origin.folder()),
    };
    let mut sources = Vec::new();
    for file in files {
        if is_source(&file)
            && let Ok(relative) = file.strip_prefix(origin.folder())
        {
            sources.push(relative.to_owned());
        }
    }
    sources.truncate(MAX_SOURCES);
    sources
}

fn is_source(file: &Path) -> bool {
    let extension = file.extension().unwrap_or_default();
    SOURCE_EXTENSIONS.iter().any(|known| extension == *known)
}

/// Lists `top` and its subfolders breadth first, and leaves out virtual environments.
fn entries_nearest_first(top: &Path) -> Vec<PathBuf> {
    let mut entries = Vec::new();
    let mut unvisited = VecDeque::from([top.to_owned()]);
    for _ in 0..MAX_FOLDERS {
        let Some(folder) = unvisited.pop_front() else {
            break;
        };
        if let Err(error) = visit(&folder, &mut entries, &mut unvisited) {
            tracing::debug!("taking no Python files from a folder: {error}");
        }
    }
    entries
}

fn visit(
    folder: &Path,
    entries: &mut Vec<PathBuf>,
    unvisited: &mut VecDeque<PathBuf>,
) -> Result<()> {
    for subfolder in folders::subfolders(folder)? {
        if !subfolder.join("pyvenv.cfg").exists() {
            unvisited.push_back(subfolder);
        }
    }
    entries.extend(folders::entries(folder)?);
    Ok(())
}
