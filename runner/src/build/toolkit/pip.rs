//! Has pip download NVIDIA's wheels and unpack them into a scratch folder.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use super::pinned;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::folders::{self, Scratch};
use crate::machine::process::ProcessGroup;

const TIME_BETWEEN_PROGRESS_EVENTS: Duration = Duration::from_millis(200);

/// Wheels that pip has unpacked. Whatever is not moved away is removed when this is dropped.
pub struct UnpackedWheels {
    /// The folder that pip filled.
    pub folder: PathBuf,
    /// NVIDIA's files, by their paths inside that folder.
    pub names: Vec<PathBuf>,
    _scratch: Scratch,
}

/// Runs `pip install` with these `arguments`. An error calls what was to be installed `title`. The
/// caller must hold the lock on installing.
pub fn download(title: &str, arguments: &[&str], observer: Observer) -> Result<UnpackedWheels> {
    // What a killed install left is cleared.
    let partial = pinned::toolkits_folder()?.join("partial");
    remove_folder(&partial)?;
    let scratch = folders::scratch_in(&partial)?;
    let folder = scratch.path().join("unpacked");

    let mut pip = ProcessGroup::spawn(install_command(arguments, &folder, scratch.path()))
        .map_err(|error| failure(title, &format!("python3: {error}")))?;
    while !pip.ends_within(TIME_BETWEEN_PROGRESS_EVENTS) {
        observer(Event::InstallProgress(last_message(&pip.log())));
    }
    if !pip.finish().or_cannot("wait for pip")?.success() {
        return Err(failure(title, last_message(&pip.log())));
    }

    add_unversioned_names(&folder.join(pinned::LIBRARY_FOLDER))?;
    Ok(UnpackedWheels {
        names: nvidia_files(&folder),
        folder,
        _scratch: scratch,
    })
}

/// The error for an install of `title` that failed for `reason`.
pub fn failure(title: &str, reason: &str) -> Error {
    Error::machine(
        format!("pip could not install {title}: {reason}"),
        "it needs python3 with pip, a connection and 2 GB of disk; or put a CUDA toolkit's nvcc on \
         PATH",
    )
}

/// Removes a folder with all that it holds. One that does not exist is no error.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).or_cannot_write(folder)?;
    }
    Ok(())
}

fn install_command(arguments: &[&str], target: &Path, scratch: &Path) -> Command {
    let mut pip = Command::new("python3");
    // With -I, a `pip.py` in the course's folder is not taken for pip.
    pip.args(["-I", "-m", "pip", "install", "--only-binary=:all:"]);
    pip.args(["--no-input", "--no-compile", "--no-cache-dir"]);
    pip.arg("--progress-bar=off");
    pip.arg("--target").arg(target).args(arguments);
    pip.stdin(Stdio::null());
    pip.env("TMPDIR", scratch);
    // These two settings of a user's would make pip refuse `--target`.
    pip.env("PIP_USER", "0").env("PIP_REQUIRE_VIRTUALENV", "0");
    pip
}

/// pip's last line, but for its notices about its own updates.
fn last_message(log: &str) -> &str {
    log.lines()
        .map(str::trim)
        .rfind(|line| !line.is_empty() && !line.starts_with("[notice]"))
        .unwrap_or_default()
}

/// The wheels have only names such as `libcufft.so.12`, which a course's `-lcufft` would not find.
fn add_unversioned_names(folder: &Path) -> Result<()> {
    for library in folders::matching(folder, "lib*.so.*") {
        let versioned = folders::name_of(&library);
        let stem = versioned.split(".so.").next().unwrap_or(&versioned);
        let link = folder.join(format!("{stem}.so"));
        if !link.exists() {
            symlink(&versioned, &link).or_cannot_write(&link)?;
        }
    }
    Ok(())
}

fn nvidia_files(folder: &Path) -> Vec<PathBuf> {
    let mut names = Vec::new();
    for path in folders::matching(folder, "nvidia/**/*") {
        if path.is_file()
            && let Ok(name) = path.strip_prefix(folder)
        {
            names.push(name.to_owned());
        }
    }
    names
}
