//! Asks the file system what is at a path.
//!
//! `Path::is_dir` and its like answer "no" on any error. The plain functions here do too, but log
//! the error. Those that start with `try_` pass a failure of the file system on. They are for where
//! "no" would change marks in silence, as when a `.git` on a failing network disk is not found.

use std::fs::Metadata;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::error::{IoContext, Result};

/// Whether `path` is a folder, or a link to one.
pub fn is_folder(path: &Path) -> bool {
    no_on_failure(try_is_folder(path))
}

/// Whether `path` is a regular file, or a link to one.
pub fn is_file(path: &Path) -> bool {
    let found = present(path, path.metadata());
    no_on_failure(found.map(|found| found.is_some_and(|metadata| metadata.is_file())))
}

/// Whether `path` leads to anything.
pub fn exists(path: &Path) -> bool {
    no_on_failure(try_exists(path))
}

/// Whether `path` is a folder, or a link to one. It fails if the file system does.
pub fn try_is_folder(path: &Path) -> Result<bool> {
    let found = present(path, path.metadata())?;
    Ok(found.is_some_and(|metadata| metadata.is_dir()))
}

/// Whether `path` leads to anything. It fails if the file system does.
pub fn try_exists(path: &Path) -> Result<bool> {
    Ok(present(path, path.metadata())?.is_some())
}

/// Whether the name `path` is taken, if only by a broken link. It fails if the file system does.
pub fn try_has_entry(path: &Path) -> Result<bool> {
    Ok(present(path, path.symlink_metadata())?.is_some())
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
        && !try_exists(path)?
    {
        return Ok(real_path(parent)?.join(name));
    }
    path.canonicalize().or_cannot_read(path)
}

/// Tells "nothing can be found at `path`" from a failure to look.
fn present(path: &Path, found: io::Result<Metadata>) -> Result<Option<Metadata>> {
    let error = match found {
        Ok(metadata) => return Ok(Some(metadata)),
        Err(error) => error,
    };
    if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
        return Ok(None);
    }
    if is_unreachable_path(&error) {
        tracing::debug!("taking {} to be absent: {error}", path.display());
        return Ok(None);
    }
    Err(error).or_cannot_read(path)
}

/// Whether the path itself is at fault: it is closed to this user, malformed, or a loop of links.
fn is_unreachable_path(error: &io::Error) -> bool {
    let is_closed_or_malformed = matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::InvalidFilename | ErrorKind::InvalidInput
    );
    is_closed_or_malformed || error.raw_os_error() == Some(libc::ELOOP)
}

fn no_on_failure(answer: Result<bool>) -> bool {
    answer.unwrap_or_else(|error| {
        tracing::debug!("taking a path to be absent: {error}");
        false
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failing_file_system_does_not_pass_for_an_absent_path() {
        for (code, is_failure) in [
            (libc::ENOENT, false),
            (libc::ENOTDIR, false),
            (libc::EACCES, false),
            (libc::ELOOP, false),
            (libc::ENAMETOOLONG, false),
            (libc::EIO, true),
            (libc::ESTALE, true),
            (libc::ENOMEM, true),
        ] {
            let found = present(Path::new(".git"), Err(io::Error::from_raw_os_error(code)));
            assert_eq!(found.is_err(), is_failure, "errno {code}");
        }
    }
}
