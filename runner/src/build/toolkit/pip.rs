//! Runs pip, and has it download NVIDIA's wheels and unpack them into a scratch folder.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;
use std::{env, fs};

use super::pinned;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::folders::{self, Scratch};
use crate::machine::process::{self, ProcessGroup};

const PIP_SCRIPT: &str = include_str!("../../../glue/python/runner_pip.py");
const PYTHON: &str = "python3";
const TIME_TO_START: Duration = Duration::from_secs(60);

/// How often an install says how far it has got.
pub const TIME_BETWEEN_PROGRESS_EVENTS: Duration = Duration::from_millis(200);

/// An install needs room for the wheels and for their unpacked files.
const DISK_PER_DOWNLOADED_BYTE: u64 = 4;

/// One run of `pip install`.
pub struct Download<'a> {
    /// What messages call the thing that is installed.
    pub title: &'a str,
    pub arguments: Vec<String>,
    /// The size of the wheels that pip will fetch.
    pub bytes: u64,
}

/// Wheels that pip has unpacked. Whatever is not moved away is removed when this is dropped.
pub struct UnpackedWheels {
    /// The folder that pip filled.
    pub folder: PathBuf,
    /// NVIDIA's files, by their paths inside that folder.
    pub names: Vec<PathBuf>,
    _scratch: Scratch,
}

impl Download<'_> {
    /// Downloads and unpacks the wheels. The caller must hold the lock on installing.
    pub fn run(&self, observer: Observer) -> Result<UnpackedWheels> {
        // What a killed install left is cleared.
        let partial = pinned::toolkits_folder()?.join(pinned::PARTIAL_FOLDER);
        remove_folder(&partial)?;
        let scratch = folders::scratch_in(&partial)?;
        let folder = scratch.path().join("unpacked");

        let command = install_command(&self.arguments, &folder, scratch.path());
        let mut pip = ProcessGroup::spawn(command)
            .map_err(|error| self.failure(&format!("{PYTHON}: {error}")))?;
        let mut downloaded = 0;
        while !pip.ends_within(TIME_BETWEEN_PROGRESS_EVENTS) {
            // pip removes the wheels before it ends.
            downloaded = downloaded.max(bytes_of_wheels(scratch.path()));
            observer(Event::Downloading {
                downloaded: downloaded.min(self.bytes),
                total: self.bytes,
                status: last_message(&pip.log()),
            });
        }
        observer(Event::DownloadEnded);
        if !pip.finish().or_cannot("wait for pip")?.success() {
            tracing::debug!("pip failed, and printed:\n{}", pip.log());
            return Err(self.failure(last_message(&pip.log())));
        }

        add_unversioned_names(&folder.join(pinned::LIBRARY_FOLDER))?;
        Ok(UnpackedWheels {
            names: nvidia_files(&folder),
            folder,
            _scratch: scratch,
        })
    }

    /// The error for this install, which failed for `reason`.
    pub fn failure(&self, reason: &str) -> Error {
        let megabytes = self.bytes * DISK_PER_DOWNLOADED_BYTE / 1_000_000;
        Error::machine(
            format!("pip could not install {}: {reason}", self.title),
            format!(
                "it needs python3 with pip (`sudo apt install python3-pip`), a connection and {} \
                 MB of disk; or put a CUDA toolkit's nvcc on PATH. `--verbose` shows all that pip \
                 printed",
                megabytes.next_multiple_of(100)
            ),
        )
    }
}

/// Removes a folder with all that it holds. One that does not exist is no error.
pub fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).or_cannot_write(folder)?;
    }
    Ok(())
}

/// The Python of the environment that the runner's wheel was installed into, which has pip even if
/// the system's lacks it. A runner that came another way uses the one on PATH.
pub fn python_with_pip() -> PathBuf {
    let beside = match env::current_exe() {
        Ok(runner) => runner.with_file_name(PYTHON),
        Err(error) => {
            tracing::debug!("cannot look for a Python beside the runner: {error}");
            return PYTHON.into();
        }
    };
    if !beside.is_file() {
        return PYTHON.into();
    }
    let mut trial = pip_command(&beside);
    trial.arg("--version");
    match process::run(trial, TIME_TO_START) {
        Ok(finished) if finished.succeeded() => return beside,
        Ok(finished) => tracing::debug!("not using {}: {}", beside.display(), finished.log.trim()),
        Err(error) => tracing::debug!("not using {}: {error}", beside.display()),
    }
    PYTHON.into()
}

fn pip_command(python: &Path) -> Command {
    let mut pip = Command::new(python);
    // With -E, PYTHONPATH cannot lead to a course's files.
    pip.args(["-E", "-c", PIP_SCRIPT]);
    pip
}

fn install_command(arguments: &[String], target: &Path, scratch: &Path) -> Command {
    let mut pip = unattended_install(&python_with_pip(), scratch);
    pip.arg("--only-binary=:all:");
    pip.arg("--target").arg(target).args(arguments);
    pip
}

/// The start of a `pip install` by `python`, which asks nothing and keeps its temporary files in
/// `scratch`. The caller says what to install, and where.
pub fn unattended_install(python: &Path, scratch: &Path) -> Command {
    let mut pip = pip_command(python);
    pip.arg("install");
    pip.args(["--no-input", "--no-compile", "--no-cache-dir"]);
    pip.args(["--progress-bar=off", "--disable-pip-version-check"]);
    pip.stdin(Stdio::null());
    pip.env("TMPDIR", scratch);
    // As an option, an old pip would refuse this.
    pip.env("PIP_ROOT_USER_ACTION", "ignore");
    // These two settings of a user's would make pip refuse `--target` and `--prefix`.
    pip.env("PIP_USER", "0").env("PIP_REQUIRE_VIRTUALENV", "0");
    pip
}

/// How much pip has downloaded into its temporary folder. Only its later releases can report that
/// themselves.
pub fn bytes_of_wheels(scratch: &Path) -> u64 {
    let mut bytes = 0;
    for wheel in folders::matching(scratch, "*/*.whl") {
        match wheel.metadata() {
            Ok(file) => bytes += file.len(),
            Err(error) => tracing::debug!("not counting {}: {error}", wheel.display()),
        }
    }
    bytes
}

/// pip's last line, but for its notices about its own updates.
pub fn last_message(log: &str) -> &str {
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
