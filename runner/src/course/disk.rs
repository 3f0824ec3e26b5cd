//! Asks the file system what is at a path.
//!
//! `Path::is_dir` and its like answer "no" on any error. These do too, but log the error.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};

/// Whether `path` is a folder, or a link to one.
pub fn is_folder(path: &Path) -> bool {
    present(path, path.metadata()).is_some_and(|found| found.is_dir())
}

/// Whether `path` is a regular file, or a link to one.
pub fn is_file(path: &Path) -> bool {
    present(path, path.metadata()).is_some_and(|found| found.is_file())
}

/// Whether `path` leads to anything.
pub fn exists(path: &Path) -> bool {
    present(path, path.metadata()).is_some()
}

/// Whether the name `path` is taken, if only by a broken link.
pub fn has_entry(path: &Path) -> bool {
    present(path, path.symlink_metadata()).is_some()
}

/// Whether `path` ends in `.toml`, in any letter case.
pub fn has_toml_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
}

/// The path with no links in it, or `None` if it leads nowhere.
pub fn canonical(path: &Path) -> Option<PathBuf> {
    match path.canonicalize() {
        Ok(real) => Some(real),
        Err(error) => {
            tracing::debug!("cannot resolve {}: {error}", path.display());
            None
        }
    }
}

/// The path with no links in it, as git gives it. Its last parts need not exist.
pub fn real_path(path: &Path) -> Result<PathBuf> {
    if let Some(parent) = path.parent()
        && let Some(name) = path.file_name()
        && !exists(path)
    {
        return Ok(real_path(parent)?.join(name));
    }
    path.canonicalize().or_cannot_read(path)
}

fn present(path: &Path, found: io::Result<Metadata>) -> Option<Metadata> {
    match found {
        Ok(metadata) => Some(metadata),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            None
        }
        Err(error) => {
            tracing::debug!("taking {} to be absent: {error}", path.display());
            None
        }
    }
}
