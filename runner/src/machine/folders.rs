//! Where the runner keeps its files, and how it writes and lists them.

use std::env;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::cache_folder;
pub use super::scratch::{PREFIX as SCRATCH_PREFIX, Scratch, let_others_pass_to, scratch_in};
pub use crate::document::display_path as shown;
use crate::error::{Error, IoContext, Result};

/// The name under which the runner keeps its files among those of other programs.
pub const APPLICATION: &str = "gpu-course-runner";

/// The mode of a new file, before the umask is applied.
const ORDINARY_MODE: u32 = 0o666;

/// The name under which [`write_under_lock`] writes a file before it moves it into place.
const PARTIAL_FILE: &str = ".runner-partial";

/// The user's cache folder. Everything in it can be made again, and nothing in it is pruned from
/// now until this process ends.
pub fn cache() -> Result<PathBuf> {
    let folder = cache_location()?;
    cache_folder::keep_in_use(&folder);
    Ok(folder)
}

/// Where the user's cache folder is, for code that uses nothing in it.
pub fn cache_location() -> Result<PathBuf> {
    match env::var_os("RUNNER_CACHE") {
        Some(path) if !path.is_empty() => std::path::absolute(path).or_cannot("find RUNNER_CACHE"),
        _ => user_folder("XDG_CACHE_HOME", ".cache"),
    }
}

/// The user's folder for files that must outlast the cache, and that belong in no repository.
pub fn state() -> Result<PathBuf> {
    user_folder("XDG_STATE_HOME", ".local/state")
}

fn user_folder(variable: &str, default_under_home: &str) -> Result<PathBuf> {
    if let Some(chosen) = env::var_os(variable).map(PathBuf::from)
        && chosen.is_absolute()
    {
        return Ok(chosen.join(APPLICATION));
    }
    match env::home_dir() {
        Some(home) => Ok(home.join(default_under_home).join(APPLICATION)),
        None => Err(Error::machine(
            "this user has no home folder",
            format!("set {variable}"),
        )),
    }
}

/// Writes a file, and makes its folder if need be. Whenever the runner or the machine stops, either
/// the old file or the new one is left.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let mut temporary = tempfile::Builder::new();
    temporary.permissions(Permissions::from_mode(ORDINARY_MODE));
    replace(path, bytes, &temporary).or_cannot_write(path)
}

/// Writes a file as [`write_atomically`] does, so that only this user can read it.
pub fn write_privately(path: &Path, bytes: &[u8]) -> Result<()> {
    // A temporary file is private unless it is given other permissions.
    replace(path, bytes, &tempfile::Builder::new()).or_cannot_write(path)
}

/// Writes a file as [`write_atomically`] does, in a folder that has one writer at a time. The file
/// keeps its permissions, and what a killed writer left in the folder is cleared.
pub fn write_under_lock(path: &Path, bytes: &[u8]) -> Result<()> {
    if let Err(error) = remove_if_there(&path.with_file_name(PARTIAL_FILE)) {
        // If this matters, the write below fails too, and names the file that the user knows.
        tracing::debug!("leaving a partial file: {error}");
    }
    let permissions = match path.metadata() {
        Ok(existing) => existing.permissions(),
        Err(_) => Permissions::from_mode(ORDINARY_MODE),
    };
    let mut temporary = tempfile::Builder::new();
    temporary
        .prefix(PARTIAL_FILE)
        .rand_bytes(0)
        .permissions(permissions);
    replace(path, bytes, &temporary).or_cannot_write(path)
}

/// Writes a temporary file beside `path`, and renames it to `path` once it is on the disk.
fn replace(path: &Path, bytes: &[u8], temporary: &tempfile::Builder) -> io::Result<()> {
    let folder = match path.parent() {
        Some(folder) if !folder.as_os_str().is_empty() => folder,
        _ => Path::new("."),
    };
    fs::create_dir_all(folder)?;

    let file = temporary.tempfile_in(folder)?;
    file.as_file().write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}

/// Writes a file unless it exists, and returns whether it did so.
pub fn create_new(path: &Path, bytes: &[u8]) -> Result<bool> {
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).or_cannot_write(path)?;
    }
    let mut file = match File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
        created => created.or_cannot_write(path)?,
    };
    let written = file.write_all(bytes);
    // The next try would keep half a file.
    if written.is_err()
        && let Err(error) = fs::remove_file(path)
    {
        tracing::debug!("cannot remove the unfinished {}: {error}", path.display());
    }
    written.or_cannot_write(path)?;
    Ok(true)
}

/// Removes a file. One that does not exist is no error.
pub fn remove_if_there(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed.or_cannot_write(path),
    }
}

/// The entries of `folder` whose names start with no dot, sorted. An absent folder has none.
pub fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    list(folder, |_| true)
}

/// The folders among the [`entries`] of `folder`. Symbolic links are left out, since one could make
/// a student's folder stand for another's.
pub fn subfolders(folder: &Path) -> Result<Vec<PathBuf>> {
    list(folder, |entry| {
        entry.file_type().is_ok_and(|kind| kind.is_dir())
    })
}

fn list(folder: &Path, is_wanted: impl Fn(&fs::DirEntry) -> bool) -> Result<Vec<PathBuf>> {
    let listing = match fs::read_dir(folder) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        listing => listing.or_cannot_read(folder)?,
    };
    let mut names = Vec::new();
    for entry in listing {
        let entry = entry.or_cannot_read(folder)?;
        let name = entry.file_name();
        let is_hidden = name.as_encoded_bytes().starts_with(b".");
        if !is_hidden && is_wanted(&entry) {
            names.push(name);
        }
    }
    names.sort();
    Ok(names.iter().map(|name| folder.join(name)).collect())
}

/// The paths under `folder` that match a glob pattern, in alphabetical order. The folder's own name
/// is taken literally, and whatever cannot be read is skipped.
pub fn matching(folder: &Path, pattern: &str) -> impl Iterator<Item = PathBuf> + use<> {
    let folder = glob::Pattern::escape(&folder.to_string_lossy());
    let pattern = format!("{folder}/{pattern}");
    let found = glob::glob(&pattern)
        .inspect_err(|error| tracing::debug!("nothing matches the pattern {pattern}: {error}"));
    found.into_iter().flatten().filter_map(|path| match path {
        Ok(path) => Some(path),
        Err(error) => {
            tracing::debug!("skipping a folder in a search: {error}");
            None
        }
    })
}

/// The file called `name` in the first of `folders` that has one, as in a search of PATH.
pub fn first_file_named(name: &str, folders: &[PathBuf]) -> Option<PathBuf> {
    folders
        .iter()
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

/// The last part of `path`, as text. It is empty for a path such as `/` or `..`.
pub fn name_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default();
    name.to_string_lossy().into_owned()
}
