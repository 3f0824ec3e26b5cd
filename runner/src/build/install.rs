//! Installs NVIDIA's wheels of the CUDA toolkit into the user's cache.
//!
//! An install counts once its inventory is written, which is its last step. So an interrupted one is never used.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::inventory;
use super::libraries::Library;
use crate::error::{Error, IoContext, Result};
use crate::events::{Event, Observer};
use crate::machine::folders;
use crate::machine::lock::Lock;
use crate::machine::process::ProcessGroup;

/// It compiles under GCC 16 and glibc 2.43. `libraries` has the versions of the wheels that go with it.
pub const VERSION: &str = "13.4.3";
const COMPONENTS: &str = "nvcc,cudart,cccl,cublas,curand,crt,nvvm,nvtx,profiler,cupti";
const NVCC: &str = "nvidia/cu13/bin/nvcc";
const LIBRARY_FOLDER: &str = "nvidia/cu13/lib";
/// Every driver for CUDA 13 can compile the PTX of this NVRTC.
const OLDEST_NVRTC: &str = "nvidia-cuda-nvrtc==13.0.88";
/// Its files have the names of the toolkit's own.
const OLDEST_NVRTC_FOLDER: &str = "oldest-nvrtc";
const TOOLKIT: &str = "the CUDA toolkit";

pub enum Installed {
    Nothing,
    /// With a file that is not as it was installed.
    Damaged(PathBuf),
    /// With its nvcc.
    Whole(PathBuf),
}

pub fn toolkits() -> Result<PathBuf> {
    Ok(folders::cache()?.join("toolkits"))
}

fn folder() -> Result<PathBuf> {
    Ok(toolkits()?.join(VERSION))
}

fn inventory_of(requirement: &str) -> Result<PathBuf> {
    let package = requirement.split(['[', '=']).next().unwrap_or(requirement);
    Ok(folder()?.join(format!("{package}.inventory")))
}

fn toolkit_requirement() -> String {
    format!("cuda-toolkit[{COMPONENTS}]=={VERSION}")
}

pub fn installed() -> Result<Installed> {
    if !inventory_of(&toolkit_requirement())?.exists() {
        return Ok(Installed::Nothing);
    }
    for inventory in folders::matching(&folder()?, "*.inventory") {
        if let Some(file) = inventory::first_damaged(&inventory)? {
            return Ok(Installed::Damaged(file));
        }
    }
    Ok(Installed::Whole(folder()?.join(NVCC)))
}

#[derive(Clone, Copy)]
pub struct Installer<'a> {
    pub offline: bool,
    pub observer: Observer<'a>,
}

impl Installer<'_> {
    /// Returns its nvcc.
    pub fn toolkit(&self) -> Result<PathBuf> {
        if let Installed::Whole(nvcc) = installed()? {
            return Ok(nvcc);
        }
        let _lock = self.lock()?;
        let target = folder()?;
        match installed()? {
            Installed::Whole(nvcc) => return Ok(nvcc),
            Installed::Nothing if self.offline => {
                return Err(Error::machine(
                    "no nvcc was found, and --offline forbids installing one",
                    "put a CUDA toolkit's nvcc on PATH, or run once without --offline",
                ));
            }
            Installed::Damaged(file) if self.offline => {
                return Err(Error::machine(
                    format!(
                        "{} is damaged, and --offline forbids installing {TOOLKIT} again",
                        file.display()
                    ),
                    "run once without --offline",
                ));
            }
            Installed::Nothing => (self.observer)(Event::InstallingToolkit {
                version: VERSION,
                into: &target,
            }),
            Installed::Damaged(file) => (self.observer)(Event::RepairingToolkit { damaged: &file }),
        }
        let requirement = toolkit_requirement();
        self.download(TOOLKIT, &[&requirement], |unpacked, names| {
            if !unpacked.join(NVCC).is_file() {
                return Err(pip_failed(TOOLKIT, "its wheels hold no nvcc"));
            }
            remove_folder(&target)?;
            fs::rename(unpacked, &target).or_cannot_write(&target)?;
            inventory::write(&inventory_of(&requirement)?, names)
        })?;
        (self.observer)(Event::Installed(TOOLKIT));
        Ok(target.join(NVCC))
    }

    /// Adds a library to the installed toolkit, unless it is there.
    pub fn add_library(&self, library: &Library) -> Result<()> {
        self.add_once(library.title, library.wheels, Path::new(""))
    }

    /// Adds an NVRTC for a driver that is older than the toolkit. Returns the folder of its libraries.
    pub fn add_oldest_nvrtc(&self) -> Result<PathBuf> {
        self.add_once(
            "NVRTC 13.0",
            &[OLDEST_NVRTC],
            Path::new(OLDEST_NVRTC_FOLDER),
        )?;
        Ok(folder()?.join(OLDEST_NVRTC_FOLDER).join(LIBRARY_FOLDER))
    }

    /// `inside` is the wheels' place in the toolkit's folder.
    fn add_once(&self, title: &'static str, wheels: &[&'static str], inside: &Path) -> Result<()> {
        // A whole class would otherwise wait for the same connection to time out, one after another.
        static FAILURES: Mutex<BTreeMap<&str, Error>> = Mutex::new(BTreeMap::new());
        if missing_wheels(wheels)?.is_empty() {
            return Ok(());
        }
        if self.offline {
            return Err(Error::machine(
                format!("it needs {title}, and --offline forbids installing that"),
                "run once without --offline, or set CUDA_HOME to a toolkit that has it",
            ));
        }
        let mut failures = FAILURES.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(failure) = failures.get(title) {
            return Err(failure.clone());
        }
        let added = self.add(title, wheels, inside);
        if let Err(failure) = &added {
            failures.insert(title, failure.clone());
        }
        added
    }

    fn add(&self, title: &'static str, wheels: &[&'static str], inside: &Path) -> Result<()> {
        let _lock = self.lock()?;
        let wheels = missing_wheels(wheels)?;
        if wheels.is_empty() {
            return Ok(());
        }
        let target = folder()?;
        (self.observer)(Event::InstallingLibrary {
            title,
            into: &target,
        });
        for wheel in wheels {
            self.download(title, &["--no-deps", wheel], |unpacked, names| {
                for name in &names {
                    move_file(&unpacked.join(name), &target.join(inside).join(name))?;
                }
                inventory::write(
                    &inventory_of(wheel)?,
                    names.iter().map(|name| inside.join(name)).collect(),
                )
            })?;
        }
        (self.observer)(Event::Installed(title));
        Ok(())
    }

    fn lock(&self) -> Result<Lock> {
        let toolkits = toolkits()?;
        fs::create_dir_all(&toolkits).or_cannot_write(&toolkits)?;
        Lock::at(
            &toolkits.join("install.lock"),
            "another runner is installing the CUDA toolkit",
            self.observer,
        )
    }

    /// `keep` gets the folder that pip filled, and the names of the files in it. The caller holds the lock.
    fn download(
        &self,
        what: &str,
        arguments: &[&str],
        keep: impl FnOnce(&Path, Vec<PathBuf>) -> Result<()>,
    ) -> Result<()> {
        // What a killed install left is cleared.
        let partial = toolkits()?.join("partial");
        remove_folder(&partial)?;
        let scratch = folders::scratch_in(&partial)?;
        let unpacked = scratch.path().join("unpacked");
        self.run_pip(what, arguments, scratch.path(), &unpacked)?;
        add_unversioned_names(&unpacked.join(LIBRARY_FOLDER))?;
        let files = folders::matching(&unpacked, "nvidia/**/*").filter(|path| path.is_file());
        let names = files
            .filter_map(|path| Some(path.strip_prefix(&unpacked).ok()?.to_owned()))
            .collect();
        keep(&unpacked, names)
    }

    fn run_pip(&self, what: &str, arguments: &[&str], scratch: &Path, target: &Path) -> Result<()> {
        let mut pip = Command::new("python3");
        // With -I, a `pip.py` in the course's folder is not taken for pip.
        pip.args(["-I", "-m", "pip", "install", "--only-binary=:all:"]);
        pip.args([
            "--no-input",
            "--no-compile",
            "--no-cache-dir",
            "--progress-bar=off",
        ]);
        pip.arg("--target").arg(target).args(arguments);
        pip.stdin(Stdio::null())
            .env("TMPDIR", scratch)
            .env("PIP_USER", "0")
            .env("PIP_REQUIRE_VIRTUALENV", "0");
        let mut pip = ProcessGroup::spawn(pip)
            .map_err(|error| pip_failed(what, &format!("python3: {error}")))?;
        while !pip.ends_within(Duration::from_millis(200)) {
            (self.observer)(Event::InstallProgress(last_line(&pip.log())));
        }
        if pip.finish().or_cannot("wait for pip")?.success() {
            return Ok(());
        }
        Err(pip_failed(what, last_line(&pip.log())))
    }
}

fn missing_wheels(wheels: &[&'static str]) -> Result<Vec<&'static str>> {
    let mut missing = Vec::new();
    for &wheel in wheels {
        if !inventory_of(wheel)?.exists() {
            missing.push(wheel);
        }
    }
    Ok(missing)
}

/// The wheels have only `libcufft.so.12`, which a course's `-lcufft` would not find.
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

fn move_file(from: &Path, to: &Path) -> Result<()> {
    let folder = to.parent().unwrap_or(to);
    fs::create_dir_all(folder).or_cannot_write(folder)?;
    fs::rename(from, to).or_cannot_write(to)
}

fn remove_folder(folder: &Path) -> Result<()> {
    if folder.exists() {
        fs::remove_dir_all(folder).or_cannot_write(folder)?;
    }
    Ok(())
}

fn last_line(log: &str) -> &str {
    let mut lines = log.lines().map(str::trim);
    lines
        .rfind(|line| !line.is_empty() && !line.starts_with("[notice]"))
        .unwrap_or_default()
}

fn pip_failed(what: &str, reason: &str) -> Error {
    Error::machine(
        format!("pip could not install {what}: {reason}"),
        "it needs python3 with pip, a connection and 2 GB of disk; or put a CUDA toolkit's nvcc on PATH",
    )
}
