//! Where the runner keeps things, and how it writes them.

use std::env;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub use super::scratch::{Scratch, scratch_in};
use crate::error::{Error, IoContext, Result};

pub const APPLICATION: &str = "gpu-course-runner";

/// Everything here can be made again.
pub fn cache() -> Result<PathBuf> {
    match env::var_os("RUNNER_CACHE").filter(|path| !path.is_empty()) {
        Some(path) => std::path::absolute(path).or_cannot("find RUNNER_CACHE"),
        None => user_folder("XDG_CACHE_HOME", ".cache"),
    }
}

pub fn state() -> Result<PathBuf> {
    user_folder("XDG_STATE_HOME", ".local/state")
}

fn user_folder(variable: &str, under_home: &str) -> Result<PathBuf> {
    let chosen = env::var_os(variable)
        .map(PathBuf::from)
        .filter(|path| path.is_absolute());
    let base = chosen.or_else(|| env::home_dir().map(|home| home.join(under_home)));
    base.map(|base| base.join(APPLICATION))
        .ok_or_else(|| Error::machine("this user has no home folder", format!("set {variable}")))
}

/// Leaves either the old file or the new one, whenever the runner or the machine stops.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(
        path,
        bytes,
        tempfile::Builder::new().permissions(Permissions::from_mode(0o666)),
    )
}

/// The same, for this user's eyes only.
pub fn write_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    replace(path, bytes, &tempfile::Builder::new())
}

/// The same, for a folder that has one writer at a time. What a killed one left there is cleared by the next.
pub fn write_under_lock(path: &Path, bytes: &[u8]) -> Result<()> {
    const PARTIAL: &str = ".runner-partial";
    let _ = fs::remove_file(path.with_file_name(PARTIAL));
    let permissions = path
        .metadata()
        .map_or(Permissions::from_mode(0o666), |file| file.permissions());
    replace(
        path,
        bytes,
        tempfile::Builder::new()
            .prefix(PARTIAL)
            .rand_bytes(0)
            .permissions(permissions),
    )
}

fn replace(path: &Path, bytes: &[u8], temporary: &tempfile::Builder) -> Result<()> {
    let write = || -> io::Result<()> {
        let folder = path
            .parent()
            .filter(|folder| !folder.as_os_str().is_empty())
            .unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let file = temporary.tempfile_in(folder)?;
        file.as_file().write_all(bytes)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        fs::File::open(folder)?.sync_all()
    };
    write().or_cannot_write(path)
}

/// Returns whether it was made. A file that exists is left as it is.
pub fn create_new(path: &Path, bytes: &[u8]) -> Result<bool> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .or_cannot_write(path)?;
    match fs::File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        file => {
            // Half a file would be kept by the next try.
            let written = file.and_then(|mut file| {
                file.write_all(bytes)
                    .inspect_err(|_| drop(fs::remove_file(path)))
            });
            written.or_cannot_write(path).map(|()| true)
        }
    }
}

pub fn remove_if_there(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.or_cannot_write(path),
    }
}

/// The visible entries of `folder`, sorted. A folder that does not exist has none.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    listed(folder, |_| true)
}

/// Leaves out symbolic links, which could make one student's folder stand for another's.
pub fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    listed(folder, |entry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir())
    })
}

fn listed(folder: &Path, is_wanted: impl Fn(&fs::DirEntry) -> bool) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(folder) {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
            ) =>
        {
            return Ok(Vec::new());
        }
        listing => listing
            .and_then(Iterator::collect::<io::Result<Vec<_>>>)
            .or_cannot_read(folder)?,
    };
    let mut names: Vec<_> = listing
        .into_iter()
        .filter(is_wanted)
        .map(|entry| entry.file_name())
        .collect();
    names.retain(|name| !name.as_encoded_bytes().starts_with(b"."));
    names.sort();
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

/// What a glob pattern finds under `folder`, whose own name is no pattern.
pub fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    glob::glob(&format!("{folder}/{pattern}"))
        .into_iter()
        .flatten()
        .flatten()
}

pub fn name_of(path: &Path) -> String {
    path.file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned()
}

/// A path as its user would type it here.
pub fn shown(path: &Path) -> String {
    let relative = env::current_dir()
        .ok()
        .and_then(|here| path.strip_prefix(here).ok())
        .unwrap_or(path);
    if relative.as_os_str().is_empty() {
        ".".into()
    } else {
        relative.display().to_string()
    }
}
